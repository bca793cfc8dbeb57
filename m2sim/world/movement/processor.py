"""The life of an action, from arrival to its one answer.

On arrival a move is counted against the speed rule and joins the player's queue. Actions leave the
queue in order, a move only when pacing lets it. Each is then judged and carried out, rolled back,
or ends in a kick, which also ends the queue. Only accepted moves use up the player's pace.
"""

from collections.abc import Callable

from m2sim.definitions import PackRules, step_times_ms
from m2sim.settings import Settings
from m2sim.terrain import direction_towards
from m2sim.terrain.directions import ahead
from m2sim.world.actors import Player
from m2sim.world.commands import Act, Verb
from m2sim.world.events import OFFENCES, Accused, Answered, Crashed, Emit, UpdateKind, Verdict
from m2sim.world.evidence import gather
from m2sim.world.map_registry import MapRegistry
from m2sim.world.movement.action_queue import MOVES, Action
from m2sim.world.movement.validation import validate_move
from m2sim.world.timers import Timers

REPORT_MS = 1000  # between reports of a player who is not kicked, after the first few


class ActionProcessor:
    def __init__(
        self,
        settings: Settings,
        pack: PackRules,
        maps: MapRegistry,
        timers: Timers,
        emit: Emit,
        expel: Callable[[Player], None],
    ) -> None:
        self._settings = settings
        self._maps = maps
        self._timers = timers
        self._emit = emit
        self._expel = expel
        self._step_ms = dict(zip(MOVES, step_times_ms(settings.movement, pack), strict=True))

    def receive(self, player: Player, act: Act) -> None:
        if player.waiting:
            self._advance(player)  # what is due already must not count as waiting
            if not player.is_present:
                return
        action = Action(act.verb, (act.x, act.y), act.direction % 8, self._timers.now_ms)
        player.recent.append(action)
        action.verdict = self._verdict_on_arrival(player, action)
        if action.verdict is Verdict.SPEED:
            self.accuse(player, action)
        if player.is_present:
            player.waiting.offer(action)
            self._advance(player)

    def accuse(self, player: Player, move: Action | None) -> None:
        rules, now_ms = self._settings.anticheat, self._timers.now_ms
        if move and not rules.kick and not player.limits.reports.try_take(now_ms, REPORT_MS):
            return  # evidence is dear, and an offender who stays could ask for any amount
        evidence = gather(player, move, rules, now_ms)
        self._emit(Accused(player, evidence))
        if evidence.kicked:
            self._expel(player)

    def _verdict_on_arrival(self, player: Player, action: Action) -> Verdict | None:
        limits, now_ms = player.limits, action.arrived_ms
        if action.verb in MOVES:
            run = action.verb is Verb.RUN
            action.from_known_cell = player.predicted.could_step_to(action.target, run=run)
            player.predicted.asked(action.target, now_ms)
            action.lead_ms = limits.speed_check.count_move(now_ms, self._step_ms[action.verb])
            action.credit_ms = limits.speed_check.credit_ms
            return Verdict.SPEED if action.lead_ms > self._settings.anticheat.max_lead_ms else None
        if action.verb is Verb.TURN:
            in_time = limits.turns.try_take(now_ms, self._settings.movement.turn_ms)
        elif action.verb is Verb.HIT:
            in_time = limits.blows.try_take(now_ms, self._settings.world.hit_ms)
        else:
            if action.verb is Verb.RIDE:  # it moves the client before it is refused
                player.predicted.asked(action.target, now_ms)
            return Verdict.UNSUPPORTED
        return None if in_time else Verdict.TOO_SOON

    def _advance(self, player: Player) -> None:
        pace, now_ms = player.limits.pace, self._timers.now_ms
        while player.is_present and player.waiting:
            action = player.waiting.take(may_move=now_ms >= pace.ready_ms)
            if action is None:
                self._wake_up(player, pace.ready_ms)
                return
            if action.verdict:
                self._refuse(player, action, action.verdict)
            elif action.verb in MOVES:
                self._move(player, action)
            else:
                self._act_on_the_spot(player, action)

    def _wake_up(self, player: Player, due_ms: int) -> None:
        def wake() -> None:
            player.wake_up_is_set = False
            try:
                self._advance(player)
            except Exception as error:
                self._emit(Crashed(player, error))
                self._expel(player)

        if not player.wake_up_is_set:
            player.wake_up_is_set = True
            self._timers.at(due_ms, wake)

    def _move(self, player: Player, move: Action) -> None:
        region = self._maps.region_of(player)
        verdict = move.verdict = validate_move(player, move, region.run_through)
        if verdict in OFFENCES:
            self.accuse(player, move)
        if verdict is not Verdict.ACCEPTED:
            self._refuse(player, move, verdict)
        elif not (beyond := region.occupancy.portal_at(move.target)):
            self._step(player, move)
            region.doors.greet(player, move.target)
        elif arrival := self._maps.spot_near(beyond):
            self._step(player, move)
            self._maps.relocate(player, arrival)
        else:
            self._refuse(player, move, Verdict.BLOCKED)

    def _step(self, player: Player, move: Action) -> None:
        occupancy, origin, target = player.occupancy, player.cell, move.target
        direction = direction_towards(origin, target)
        first = ahead(origin, direction)
        slowed = occupancy.grid.is_slow(first) or occupancy.grid.is_slow(target)
        player.limits.pace.moved(self._timers.now_ms, self._step_ms[move.verb], slowed=slowed)
        player.predicted.accepted(move.arrived_ms)
        self._emit(Answered(player, move, Verdict.ACCEPTED, target, direction))
        occupancy.move(
            player, target, direction, UpdateKind.WALK if first == target else UpdateKind.RUN
        )

    def _act_on_the_spot(self, player: Player, action: Action) -> None:
        if action.target != player.cell:
            self._refuse(player, action, Verdict.STALE)
            return
        action.verdict = Verdict.ACCEPTED
        self._emit(Answered(player, action, action.verdict, action.target, action.direction))
        if action.verb is Verb.TURN:
            player.occupancy.show(player, UpdateKind.TURN, action.direction)
        else:
            self._maps.region_of(player).strike(player, action.direction)

    def _refuse(self, player: Player, action: Action, reason: Verdict) -> None:
        action.verdict = reason
        if player.is_present:
            player.predicted.corrected(player.cell, self._timers.now_ms)
            for _ in range(action.answers):
                self._emit(Answered(player, action, reason, player.cell, player.facing))
