"""The life of an action, from its arrival to its one answer.

On arrival a move is counted by the speed check and joins the player's queue. Actions leave the
queue in order, a move only when pacing lets it. `validate_move` then gives its verdict, and it is
carried out, rolled back, or ends in a kick, which also ends the queue. Only accepted moves use up
the player's pace.
"""

from collections.abc import Sequence
from functools import partial

from m2sim.definitions import PackRules, step_times_ms
from m2sim.settings import Settings
from m2sim.terrain import Cell, direction_towards
from m2sim.terrain.directions import ahead
from m2sim.world.commands import MOVES, Act, Verb
from m2sim.world.events import OFFENCES, Answered, Emit, UpdateKind, Verdict
from m2sim.world.movement.accusation import accusation
from m2sim.world.movement.action_queue import Action
from m2sim.world.movement.players import Player, Players
from m2sim.world.movement.validation import validate_move
from m2sim.world.placement import Placement
from m2sim.world.timers import Timers

REPORT_MS = 1000  # between reports of a player who is not kicked, after the first few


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
        self._players = players
        self._placement = placement
        self._emit = emit
        self._wake_ups = Timers()
        self._step_ms = dict(zip(MOVES, step_times_ms(settings.movement, pack), strict=True))

    def receive(self, acts: Sequence[Act], now_ms: int) -> None:
        for act in acts:
            # An action can be on its way when its player is kicked.
            if player := self._players.by_id.get(act.player):
                try:
                    self._receive(player, act, now_ms)
                except Exception:
                    self._players.remove_after_crash(player, now_ms)

    def tick(self, now_ms: int) -> None:
        self._wake_ups.run_due(now_ms)

    def accuse(self, player: Player, move: Action | None, now_ms: int) -> None:
        """Without a move, it is an operator who asks for the kick."""
        rules = self._settings.anticheat
        # Evidence takes time to gather, and an offender who is not kicked can offend without end.
        if move and not rules.kick and not player.limits.reports.try_take(now_ms, REPORT_MS):
            return
        step_ms = self._step_ms[move.verb] if move else 0
        accused = accusation(player, move, self._settings, step_ms, now_ms)
        self._emit(accused)
        if accused.evidence.kicked:
            self._players.remove(player, now_ms)

    # On arrival

    def _receive(self, player: Player, act: Act, now_ms: int) -> None:
        if player.waiting:
            self._drain(player, now_ms)  # what is due already must not count as waiting
            if not player.is_present:
                return
        action = Action(act.verb, (act.x, act.y), act.direction % 8, now_ms)
        player.recent.append(action)
        action.verdict = self._check_rate(player, action, now_ms)
        if action.verdict is Verdict.SPEED:
            self.accuse(player, action, now_ms)
        if player.is_present:
            player.waiting.offer(action)
            self._drain(player, now_ms)

    def _check_rate(self, player: Player, action: Action, now_ms: int) -> Verdict | None:
        """The verdict, if the time of arrival settles it."""
        limits, predicted = player.limits, player.predicted
        if action.verb in MOVES:
            run = action.verb is Verb.RUN
            action.from_predicted_cell = predicted.could_step_to(action.target, run=run)
            predicted.asked(action.target, now_ms)
            action.lead_ms = limits.speed_check.count_move(now_ms, self._step_ms[action.verb])
            action.credit_ms = limits.speed_check.credit_ms
            return Verdict.SPEED if action.lead_ms > self._settings.anticheat.max_lead_ms else None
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
        while player.is_present and player.waiting:
            action = player.waiting.take(may_move=now_ms >= pace.ready_ms)
            if action is None:
                if not player.wake_up_is_set:
                    player.wake_up_is_set = True
                    self._wake_ups.at(pace.ready_ms, partial(self._wake_up, player))
                return
            if action.verdict:
                self._roll_back(player, action, action.verdict, now_ms)
            elif action.verb in MOVES:
                self._move(player, action, now_ms)
            else:
                self._act_on_the_spot(player, action, now_ms)

    def _wake_up(self, player: Player, now_ms: int) -> None:
        player.wake_up_is_set = False
        try:
            self._drain(player, now_ms)
        except Exception:
            self._players.remove_after_crash(player, now_ms)

    def _move(self, player: Player, move: Action, now_ms: int) -> None:
        verdict = move.verdict = validate_move(player, move)
        if verdict in OFFENCES:
            self.accuse(player, move, now_ms)
        if verdict is not Verdict.ACCEPTED:
            self._roll_back(player, move, verdict, now_ms)
        elif not (beyond := player.map.occupancy.portal_at(move.target)):
            self._step(player, move, now_ms)
            player.map.doors.tell_newcomer(player.id, move.target)
        elif landing := self._placement.near(beyond, now_ms):
            self._step(player, move, now_ms)
            self._players.transfer(player, landing, now_ms)
        else:
            self._roll_back(player, move, Verdict.BLOCKED, now_ms)

    def _step(self, player: Player, move: Action, now_ms: int) -> None:
        occupancy, origin, target = player.map.occupancy, player.cell, move.target
        direction = direction_towards(origin, target)
        first = ahead(origin, direction)
        slowed = occupancy.grid.is_slow(first) or occupancy.grid.is_slow(target)
        player.limits.pace.moved(now_ms, self._step_ms[move.verb], slowed=slowed)
        player.predicted.accepted(move.arrived_ms)
        self._answer(player, move, Verdict.ACCEPTED, target, direction)
        kind = UpdateKind.WALK if first == target else UpdateKind.RUN
        occupancy.move(player.actor, target, direction, kind)

    def _act_on_the_spot(self, player: Player, action: Action, now_ms: int) -> None:
        if action.verb is Verb.SIT:  # as in the original, its cell is not checked
            self._answer(player, action, Verdict.ACCEPTED, player.cell, player.actor.facing)
            return
        if action.target != player.cell:
            self._roll_back(player, action, Verdict.STALE, now_ms)
            return
        self._answer(player, action, Verdict.ACCEPTED, action.target, action.direction)
        if action.verb is Verb.TURN:
            player.map.occupancy.show(player.actor, UpdateKind.TURN, action.direction)
        else:
            player.map.strike(player.actor, action.direction, now_ms)

    def _roll_back(self, player: Player, action: Action, reason: Verdict, now_ms: int) -> None:
        if player.is_present:
            cell = player.cell
            player.predicted.corrected(cell, now_ms)
            for _ in range(action.answers):
                self._answer(player, action, reason, cell, player.actor.facing)

    def _answer(
        self, player: Player, action: Action, verdict: Verdict, cell: Cell, facing: int
    ) -> None:
        action.verdict = verdict
        self._emit(
            Answered(
                player.id,
                player.name,
                action.verb,
                action.target,
                verdict,
                player.map.id,
                cell,
                facing,
                action.arrived_ms,
                action.lead_ms,
            )
        )
