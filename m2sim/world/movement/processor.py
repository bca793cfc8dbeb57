"""The life of an action, from its arrival to its one answer.

On arrival a move is counted by the speed check and joins the player's queue. Actions leave the
queue in order, a move only when pacing lets it. `validation` then gives its verdict, and it is
carried out, rolled back, or ends in a kick, which also ends the queue. Only accepted moves use up
the player's pace. Legal steps wait in a `StepBatch`, at most until the end of the command, where
they are checked against walls and other actors.
"""

from collections.abc import Iterable, Sequence
from functools import partial

from m2sim.definitions import PackRules, step_times_ms
from m2sim.settings import Settings
from m2sim.world.commands import MOVES, Act, Verb
from m2sim.world.events import OFFENCES, Answered, Emit, UpdateKind, Verdict
from m2sim.world.map_instance import MapInstance
from m2sim.world.movement.accusation import accusation
from m2sim.world.movement.action_queue import Action
from m2sim.world.movement.players import Player, Players
from m2sim.world.movement.step_batch import StepBatch, TakenStep
from m2sim.world.movement.validation import ACCEPTED, PASSAGE_VERDICTS, validate_shape
from m2sim.world.placement import Placement
from m2sim.world.timers import Timers

REPORT_MS = 1000  # between reports of a player who is not kicked, after the first few

# Every move meets these, and looking up an enum's member is slow.
_ACCEPTED, _SPEED, _RUN = Verdict.ACCEPTED, Verdict.SPEED, Verb.RUN


class ActionProcessor:
    def __init__(
        self,
        settings: Settings,
        pack: PackRules,
        players: Players,
        placement: Placement,
        emit: Emit,
    ) -> None:
        self._settings = settings
        self._max_lead_ms = settings.anticheat.max_lead_ms
        self._players = players
        self._placement = placement
        self._emit = emit
        self._wake_ups = Timers()
        self._batches: dict[MapInstance, StepBatch] = {}
        self._step_ms = dict(zip(MOVES, step_times_ms(settings.movement, pack), strict=True))

    def receive(self, acts: Sequence[Act], now_ms: int) -> None:
        for player_id, verb, x, y, direction in acts:
            # An action can be on its way when its player is kicked.
            if player := self._players.by_id.get(player_id):
                try:
                    self._receive(player, Action(verb, (x, y), direction % 8, now_ms), now_ms)
                except Exception:
                    self._remove_after_crash(player, now_ms)
        self._take_steps(now_ms)

    def tick(self, now_ms: int) -> None:
        self._wake_ups.run_due(now_ms)
        self._take_steps(now_ms)

    def accuse(self, player: Player, move: Action | None, now_ms: int) -> None:
        """Without a move, it is an operator who asks for the kick."""
        rules = self._settings.anticheat
        # Evidence takes time to gather, and an offender who is not kicked can offend without end.
        if move and not rules.kick and not player.limits.reports.try_take(now_ms, REPORT_MS):
            return
        self._take_steps(now_ms)
        step_ms = self._step_ms[move.verb] if move else 0
        accused = accusation(player, move, self._settings, step_ms, now_ms)
        self._emit(accused)
        if accused.evidence.kicked:
            self._players.remove(player, now_ms)

    # On arrival

    def _receive(self, player: Player, action: Action, now_ms: int) -> None:
        if player.waiting or player.is_stepping:
            self._drain(player, now_ms)  # what is due already must not count as waiting
            if player.is_stepping:
                self._take_steps(now_ms)
            if not player.is_present:
                return
        player.recent.append(action)
        action.verdict = self._check_rate(player, action, now_ms)
        if action.verdict is _SPEED:
            self.accuse(player, action, now_ms)
        if player.waiting or now_ms < player.limits.pace.ready_ms:
            player.waiting.offer(action)
            self._drain(player, now_ms)
        else:
            self._carry_out(player, action, now_ms)

    def _check_rate(self, player: Player, action: Action, now_ms: int) -> Verdict | None:
        """The verdict, if the time of arrival settles it."""
        limits, predicted = player.limits, player.predicted
        if action.verb in MOVES:
            run = action.verb is _RUN
            action.from_predicted_cell = predicted.could_step_to(action.target, run=run)
            predicted.asked(action.target, now_ms)
            action.lead_ms = limits.speed_check.count_move(now_ms, self._step_ms[action.verb])
            action.credit_ms = limits.speed_check.credit_ms
            return _SPEED if action.lead_ms > self._max_lead_ms else None
        if action.verb in (Verb.TURN, Verb.SIT):
            in_time = limits.turns.try_take(now_ms, self._settings.movement.turn_ms)
        elif action.verb is Verb.HIT:
            in_time = limits.blows.try_take(now_ms, self._settings.world.hit_ms)
        else:
            if action.verb is Verb.RIDE:  # it moves the client before it is refused
                predicted.asked(action.target, now_ms)
            return Verdict.UNSUPPORTED
        return None if in_time else Verdict.TOO_SOON

    # In its turn

    def _drain(self, player: Player, now_ms: int) -> None:
        """Answer the waiting actions, up to the first move that pacing holds back."""
        pace = player.limits.pace
        while player.waiting:
            if player.is_stepping:
                self._take_steps(now_ms)
            if not player.is_present:
                return
            action = player.waiting.take(may_move=now_ms >= pace.ready_ms)
            if action is None:
                if not player.wake_up_is_set:
                    player.wake_up_is_set = True
                    self._wake_ups.at(pace.ready_ms, partial(self._wake_up, player))
                return
            self._carry_out(player, action, now_ms)

    def _wake_up(self, player: Player, now_ms: int) -> None:
        player.wake_up_is_set = False
        try:
            self._drain(player, now_ms)
        except Exception:
            self._remove_after_crash(player, now_ms)

    def _carry_out(self, player: Player, action: Action, now_ms: int) -> None:
        if action.verdict:
            self._roll_back(player, action, action.verdict, now_ms)
        elif action.verb not in MOVES:
            self._act_on_the_spot(player, action, now_ms)
        elif not isinstance(step := validate_shape(player, action), tuple):
            self._refuse_shape(player, action, step, now_ms)
        elif action.target in player.map.occupancy.portals:
            self._step_onto_portal(player, action, step, now_ms)
        else:
            self._add_step(player, action, step)

    def _refuse_shape(self, player: Player, move: Action, verdict: Verdict, now_ms: int) -> None:
        """The move is no step from the player's cell."""
        move.verdict = verdict
        if verdict in OFFENCES:
            self.accuse(player, move, now_ms)
        self._roll_back(player, move, verdict, now_ms)

    def _step_onto_portal(
        self, player: Player, move: Action, step: tuple[int, int], now_ms: int
    ) -> None:
        self._take_steps(now_ms)
        beyond, landing = player.map.occupancy.portal_at(move.target), None
        if beyond and StepBatch(player.map).passage(player, step) == ACCEPTED:
            landing = self._placement.near(beyond)
            if landing is None:
                self._roll_back(player, move, Verdict.BLOCKED, now_ms)
                return
        self._add_step(player, move, step)
        self._take_steps(now_ms)
        if landing and player.is_present:
            self._players.transfer(player, landing, now_ms)

    def _add_step(self, player: Player, move: Action, step: tuple[int, int]) -> None:
        if (batch := self._batches.get(player.map)) is None:
            batch = self._batches[player.map] = StepBatch(player.map)
        batch.add(player, move, step)
        player.is_stepping = True

    def _take_steps(self, now_ms: int) -> None:
        """Call it before anything else that depends on who stands where, or changes that."""
        batches, self._batches = self._batches, {}
        for batch in batches.values():
            try:
                for steps in batch.take():
                    self._answer_steps(steps, now_ms)
            except Exception:
                for player, _ in batch.moves:
                    if player.is_stepping:
                        self._players.remove_after_crash(player, now_ms)

    def _answer_steps(self, steps: Iterable[TakenStep], now_ms: int) -> None:
        for (player, move), verdict, facing, is_slow in steps:
            if verdict == ACCEPTED:
                player.cell = move.target
                player.limits.pace.moved(now_ms, self._step_ms[move.verb], slowed=is_slow > 0)
                player.predicted.accepted(move.arrived_ms)
                self._answer(player, move, _ACCEPTED, facing)
                player.map.doors.tell_newcomer(player.id, move.target)
            else:
                player.predicted.corrected(player.cell, now_ms)
                self._answer(player, move, PASSAGE_VERDICTS[verdict], facing)
            player.is_stepping = False

    def _act_on_the_spot(self, player: Player, action: Action, now_ms: int) -> None:
        if action.verb is Verb.SIT:  # as in the original, its cell is not checked
            self._answer(player, action, _ACCEPTED, player.actor.facing)
        elif action.target != player.cell:
            self._roll_back(player, action, Verdict.STALE, now_ms)
        elif action.verb is Verb.TURN:
            self._answer(player, action, _ACCEPTED, action.direction)
            player.map.occupancy.show(player.actor, UpdateKind.TURN, action.direction)
        else:
            self._take_steps(now_ms)
            self._answer(player, action, _ACCEPTED, action.direction)
            player.map.strike(player.actor, action.direction, now_ms)

    def _roll_back(self, player: Player, action: Action, reason: Verdict, now_ms: int) -> None:
        if player.is_present:
            player.predicted.corrected(player.cell, now_ms)
            for _ in range(action.answers):
                self._answer(player, action, reason, player.actor.facing)

    def _answer(self, player: Player, action: Action, verdict: Verdict, facing: int) -> None:
        action.verdict = verdict
        asked = player.id, player.name, action.verb, action.target
        outcome = verdict, player.map.id, player.cell, facing, action.arrived_ms, action.lead_ms
        self._emit(tuple.__new__(Answered, asked + outcome))  # twice as fast as Answered(...)

    def _remove_after_crash(self, player: Player, now_ms: int) -> None:
        self._take_steps(now_ms)
        self._players.remove_after_crash(player, now_ms)
