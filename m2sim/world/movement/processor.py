"""The life of an action, from its arrival to its one answer.

On arrival a move is counted by the speed check and joins the player's queue. Actions leave the
queue in order, a move only when pacing lets it. `validation` then gives its verdict, and it is
carried out, rolled back, or ends in a kick, which also ends the queue. Only accepted moves use up
the player's pace.

For speed, plain steps are collected in a `StepBatch` and taken together, at the latest when the
command ends. One rule keeps everything in order of arrival: whatever is not a plain step, and
whatever follows a player's own step, goes through `_after_steps`.
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain
from typing import Any

from m2sim.definitions import PackRules, step_times_ms
from m2sim.settings.model import Settings
from m2sim.world.commands import MOVES, Act, Verb
from m2sim.world.events import OFFENCES, Answered, Emit, UpdateKind, Verdict
from m2sim.world.map_instance import MapInstance
from m2sim.world.movement.accusation import accusation
from m2sim.world.movement.action_queue import Action
from m2sim.world.movement.players import Player, Players
from m2sim.world.movement.step_batch import StepBatch
from m2sim.world.movement.validation import ACCEPTED, PASSAGE_VERDICTS, Shape, validate_shape
from m2sim.world.timers import Timers

REPORT_MS = 1000  # between reports of a player who is not kicked, after the first few

# Every move meets these, and looking up an enum's member is slow.
_ACCEPTED, _RUN = Verdict.ACCEPTED, Verb.RUN
_Handler = Callable[[Player, Any, int], None]


class ActionProcessor:
    def __init__(self, settings: Settings, pack: PackRules, players: Players, emit: Emit) -> None:
        self._settings = settings
        self._players = players
        self._emit = emit
        self._wake_ups = Timers()
        self._batches: dict[MapInstance, StepBatch] = {}
        self._step_ms = dict(zip(MOVES, step_times_ms(settings.movement, pack), strict=True))

    def receive(self, acts: Sequence[Act], now_ms: int) -> None:
        for player_id, verb, x, y, direction in acts:
            # The player may have been kicked while the action was on its way.
            if player := self._players.by_id.get(player_id):
                try:
                    action = Action(verb, (x, y), direction % 8, now_ms)
                    if player.waiting or player.is_stepping:
                        self._drain(player, action, now_ms)
                    else:
                        self._receive(player, action, now_ms)
                except Exception:
                    self._players.remove_after_crash(player, now_ms)
        self._take_steps(now_ms)

    def tick(self, now_ms: int) -> None:
        self._wake_ups.run_due(now_ms)
        self._take_steps(now_ms)

    def accuse(self, player: Player, move: Action | None, now_ms: int) -> None:
        """Without a move, it is an operator who asks for the kick."""
        rules = self._settings.anticheat
        if move:
            player.history.note(move)
        # Evidence takes time to gather, and an offender who is not kicked can offend without end.
        if move and not rules.kick and not player.limits.reports.try_take(now_ms, REPORT_MS):
            return
        step_ms = self._step_ms[move.verb] if move else 0
        accused = accusation(player, move, self._settings, step_ms, now_ms)
        self._emit(accused)
        if accused.evidence.kicked:
            self._players.remove(player, now_ms)

    # On arrival

    def _receive(self, player: Player, action: Action, now_ms: int) -> None:
        budget, history, shape = player.limits.budget, player.history, None
        action.number = history.count
        history.count += 1
        must_wait = player.waiting or now_ms < budget.pace.ready_ms
        if action.verb in MOVES:
            predicted, target = player.predicted, action.target
            shape = None if must_wait else validate_shape(player, action)
            if type(shape) is not tuple:  # a step from the true cell needs no excuse
                action.from_predicted_cell = predicted.could_step_to(
                    target, run=action.verb is _RUN
                )
            predicted.asked(target, now_ms)
            is_fast = budget.count_move(now_ms, self._step_ms[action.verb])
            action.lead_ms, action.credit_ms = budget.speed.lead_ms, budget.speed.credit_ms
            if is_fast:
                action.verdict, shape = Verdict.SPEED, None
                self._after_steps(self.accuse, player, action, now_ms)
        else:
            action.verdict = self._check_rate(player, action, now_ms)
        if must_wait:
            player.waiting.offer(action)
            history.note(action)
            self._drain(player, None, now_ms)
        else:
            self._carry_out(player, action, shape, now_ms)

    def _check_rate(self, player: Player, action: Action, now_ms: int) -> Verdict | None:
        """The verdict on anything but a move, if the time of arrival settles it."""
        limits, predicted = player.limits, player.predicted
        if action.verb in (Verb.TURN, Verb.SIT):
            in_time = limits.turns.try_take(now_ms, self._settings.movement.turn_ms)
        elif action.verb is Verb.HIT:
            in_time = limits.blows.try_take(now_ms, self._settings.world.hit_ms)
        else:
            if action.verb is Verb.RIDE:  # the client moves before it hears the refusal
                predicted.asked(action.target, now_ms)
            return Verdict.UNSUPPORTED
        return None if in_time else Verdict.TOO_SOON

    # In its turn

    def _drain(self, player: Player, arriving: Action | None, now_ms: int) -> None:
        """Answer the waiting actions, up to the first move that pacing holds back.

        Only then is `arriving` received, so that actions which are due do not fill its queue.
        """
        pace = player.limits.budget.pace
        while player.is_present and (player.waiting or arriving):
            if player.is_stepping:
                self._after_steps(self._drain, player, arriving, now_ms)
            elif action := player.waiting.take(may_move=now_ms >= pace.ready_ms):
                is_open = action.verb in MOVES and not action.verdict
                shape = validate_shape(player, action) if is_open else None
                self._carry_out(player, action, shape, now_ms)
                continue
            elif arriving:
                self._receive(player, arriving, now_ms)
            elif not player.wake_up_is_set:
                player.wake_up_is_set = True
                self._wake_ups.at(pace.ready_ms, partial(self._wake_up, player))
            return

    def _wake_up(self, player: Player, now_ms: int) -> None:
        player.wake_up_is_set = False
        try:
            self._drain(player, None, now_ms)
        except Exception:
            self._players.remove_after_crash(player, now_ms)

    def _carry_out(self, player: Player, action: Action, shape: Shape | None, now_ms: int) -> None:
        if type(shape) is tuple and action.target not in player.map.occupancy.portals:
            if (batch := self._batches.get(player.map)) is None:
                batch = self._batches[player.map] = StepBatch(player.map)
            batch.add(player, action, shape)
        else:
            self._after_steps(self._act, player, action, now_ms)

    def _after_steps(self, then: _Handler, player: Player, action: Any, now_ms: int) -> None:
        self._take_steps(now_ms)
        if player.is_present:
            then(player, action, now_ms)

    def _take_steps(self, now_ms: int) -> None:
        batches, self._batches = self._batches, {}
        for batch in batches.values():
            self._take(batch, now_ms)

    def _take(self, batch: StepBatch, now_ms: int) -> None:
        try:
            for player, move, verdict, facing, slow in chain.from_iterable(batch.take()):
                if verdict == ACCEPTED:
                    player.cell, pace = move.target, player.limits.budget.pace
                    pace.moved(now_ms, self._step_ms[move.verb], slowed=slow > 0)
                    player.predicted.accepted(move.arrived_ms)
                    self._answer(player, move, _ACCEPTED, facing)
                    player.map.doors.tell_newcomer(player.id, move.target)
                else:
                    player.predicted.corrected(player.cell, now_ms)
                    self._answer(player, move, PASSAGE_VERDICTS[verdict], facing)
                player.is_stepping = False
        except Exception:
            for player in batch.players:
                if player.is_stepping:
                    self._players.remove_after_crash(player, now_ms)

    # Everything but a plain step. All earlier steps have been taken by now.

    def _act(self, player: Player, action: Action, now_ms: int) -> None:
        if action.verdict:
            self._roll_back(player, action, action.verdict, now_ms)
        elif action.verb not in MOVES:
            self._act_on_the_spot(player, action, now_ms)
        elif isinstance(shape := validate_shape(player, action), tuple):
            self._step_onto_portal(player, action, shape, now_ms)
        else:
            action.verdict = shape
            if shape in OFFENCES:
                self.accuse(player, action, now_ms)
            self._roll_back(player, action, shape, now_ms)

    def _step_onto_portal(
        self, player: Player, move: Action, step: tuple[int, int], now_ms: int
    ) -> None:
        alone = StepBatch(player.map)
        beyond, landing = player.map.occupancy.portal_at(move.target), None
        if beyond and alone.passage(player, step) == ACCEPTED:
            landing = self._players.placement.near(beyond)
            if landing is None:
                self._roll_back(player, move, Verdict.BLOCKED, now_ms)
                return
        alone.add(player, move, step)
        self._take(alone, now_ms)
        if landing and player.is_present:
            self._players.transfer(player, landing, now_ms)

    def _act_on_the_spot(self, player: Player, action: Action, now_ms: int) -> None:
        if action.verb is Verb.SIT:  # as in the original, its cell is not checked
            self._answer(player, action, _ACCEPTED, player.actor.facing)
        elif action.target != player.cell:
            self._roll_back(player, action, Verdict.STALE, now_ms)
        elif action.verb is Verb.TURN:
            self._answer(player, action, _ACCEPTED, action.direction)
            player.map.occupancy.show(player.actor, UpdateKind.TURN, action.direction)
        else:
            self._answer(player, action, _ACCEPTED, action.direction)
            player.map.strike(player.actor, action.direction, now_ms)

    def _roll_back(self, player: Player, action: Action, reason: Verdict, now_ms: int) -> None:
        if player.is_present:
            player.predicted.corrected(player.cell, now_ms)
            for _ in range(action.answers):
                self._answer(player, action, reason, player.actor.facing)

    def _answer(self, player: Player, action: Action, verdict: Verdict, facing: int) -> None:
        action.verdict = verdict
        player.history.note(action)
        answer = Answered(
            player.id, player.name, action.verb, action.target, verdict, player.map.id, player.cell,
            facing, action.arrived_ms, action.lead_ms,
        )  # fmt: skip
        self._emit(answer)
