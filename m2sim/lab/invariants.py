"""What must hold throughout a run. The checks are plain and share no code with the rules."""

from collections import defaultdict, deque
from collections.abc import Sequence

import numpy as np

from m2sim.lab.cluster import SimulatedClient, SimulatedCluster
from m2sim.terrain import Cell, chebyshev
from m2sim.world import events
from m2sim.world.actors import Actor, Player
from m2sim.world.commands import Act, Command, Tick, Verb
from m2sim.world.events import Event, Verdict
from m2sim.world.maps.occupancy import Occupancy

VIEW = 12
MAX_STEPS_AHEAD = 5
FAST_CLOCK = 1.03
MAX_REPORTED = 20
CENSUS_MS = 1000


class Odometer:
    """The most steps by which a character was ever ahead of a clock, over any stretch."""

    def __init__(self, step_ms: float) -> None:
        self._step_ms = step_ms
        self._last_ms = 0
        self._ahead = self.most_ahead = 0.0

    def step(self, now_ms: int) -> None:
        self._ahead = max(self._ahead - (now_ms - self._last_ms) / self._step_ms, 0) + 1
        self._last_ms = now_ms
        self.most_ahead = max(self.most_ahead, self._ahead)


class Invariants:
    def __init__(self, cluster: SimulatedCluster, step_ms: int) -> None:
        self._cluster = cluster
        self._cells: dict[int, Cell] = {}
        self._unanswered: dict[int, deque[Act]] = defaultdict(deque)
        self._in_transit: dict[int, deque[bool]] = defaultdict(deque)  # answers: accepted or not
        self._odometers: dict[str, Odometer] = defaultdict(lambda: Odometer(step_ms / FAST_CLOCK))
        self.broken: list[str] = []
        cluster.game.observers.append(self._observe)
        self._take_census()

    def fail(self, text: str) -> None:
        if len(self.broken) < MAX_REPORTED:
            self.broken.append(f"at {self._cluster.clock.now_ms} ms: {text}")

    # On the server, command by command

    def _observe(self, now_ms: int, command: Command, happened: Sequence[Event]) -> None:
        if isinstance(command, Act):
            self._unanswered[command.player].append(command)
        for event in happened:
            match event:
                case events.Answered():
                    self._check_order(event)
                    # A portal or a later part of the tick may have changed what was there.
                    is_fresh = not isinstance(command, Tick) and len(happened) == 1
                    self._check_move(event, now_ms, is_fresh=is_fresh)
                case events.Entered(player, _, cell):
                    self._cells[player.id] = cell
                case events.Crashed(player, error):
                    self.fail(f"serving {player.name} raised {error!r}")

    def _check_order(self, answer: events.Answered) -> None:
        player, action = answer.player, answer.action
        self._in_transit[player.id].append(answer.verdict is Verdict.ACCEPTED)
        if not self._unanswered[player.id]:
            self.fail(f"{player.name} got an answer to nothing")
            return
        oldest = self._unanswered[player.id].popleft()
        if action.answers == 1 and (oldest.verb, (oldest.x, oldest.y)) != (
            action.verb,
            action.target,
        ):
            self.fail(f"{player.name} was answered out of order")

    def _check_move(self, answer: events.Answered, now_ms: int, *, is_fresh: bool) -> None:
        player, action, verdict, cell, _ = answer
        origin, self._cells[player.id] = self._cells[player.id], cell
        if verdict is not Verdict.ACCEPTED or action.verb not in (Verb.WALK, Verb.RUN):
            if cell != origin:
                self.fail(f"{player.name} moved from {origin} to {cell} without an accepted move")
            return
        dx, dy, length = cell[0] - origin[0], cell[1] - origin[1], chebyshev(origin, cell)
        if not 0 < length <= 1 + (action.verb is Verb.RUN) or {abs(dx), abs(dy)} - {0, length}:
            self.fail(f"{player.name} was allowed a {action.verb} from {origin} to {cell}")
        elif is_fresh:
            self._check_passage(player, (origin[0] + dx // length, origin[1] + dy // length))
        odometer = self._odometers[player.name]
        odometer.step(now_ms)
        if odometer.most_ahead > MAX_STEPS_AHEAD + 1e-9:
            self.fail(f"{player.name} got {odometer.most_ahead:.1f} steps ahead of a fast clock")

    def _check_passage(self, player: Player, first: Cell) -> None:
        if player.occupancy.grid.solid[first[1], first[0]]:
            self.fail(f"{player.name} passed through the wall or door at {first}")
        other, passable = (
            player.occupancy.occupant(first),
            self._cluster.world.maps.region_of(player),
        )
        if other and other is not player and other.group not in passable.run_through:
            self.fail(f"{player.name} passed through {other.name} at {first}")

    def _take_census(self) -> None:
        for region in self._cluster.world.maps.inhabited.values():
            self._check_cells(region.occupancy, {rampart.row for rampart in region.ramparts})
        self._cluster.clock.after(CENSUS_MS, self._take_census)

    def _check_cells(self, occupancy: Occupancy, ramparts: set[int]) -> None:
        rows = [row for row, actor in occupancy.actors.items() if actor.hp and row not in ramparts]
        xs, ys = occupancy.bodies["x"][rows], occupancy.bodies["y"][rows]
        if len(np.unique(ys * occupancy.grid.width + xs)) < len(rows):
            self.fail(f"two actors share a cell on {occupancy.spec.id}")
        if occupancy.grid.solid[ys, xs].any():
            self.fail(f"an actor is in a wall or a closed door on {occupancy.spec.id}")

    # On the clients

    def answer_arrived(self, client: SimulatedClient, *, accepted: bool) -> None:
        sent = self._in_transit[client.state.id]
        if not sent or sent.popleft() != accepted:
            self.fail(f"{client.name} received an answer that the world did not give")

    def check_agreement(self, client: SimulatedClient) -> None:
        """Call it once nothing is in flight."""
        state, player = client.state, self._cluster.world.players.get(client.state.id)
        if player is None:
            self.fail(f"{client.name} believes that it is playing, but is not in the world")
        elif state.unanswered or self._in_transit[player.id]:
            self.fail(f"{client.name} did not get exactly one answer for each action")
        elif (state.map, state.cell) != player.place:
            self.fail(f"{client.name} believes {state.map} {state.cell}, the server {player.place}")
        else:
            seen = {actor.id: actor.cell for actor in state.view.actors.values()}
            if seen != {other.id: other.cell for other in _in_view(player)}:
                self.fail(f"{client.name} sees other actors than there are around it")


def _in_view(player: Player) -> list[Actor]:
    others = (actor for actor in player.occupancy.actors.values() if actor is not player)
    return [actor for actor in others if chebyshev(actor.cell, player.cell) <= VIEW]
