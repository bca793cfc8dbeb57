"""What must hold at M2 throughout a run. The checks are plain and share no code with the rules."""

from collections import defaultdict, deque
from collections.abc import Sequence

from m2sim.definitions import Place
from m2sim.lab.cluster import SimulatedCluster
from m2sim.lab.referee import Accusation, Referee
from m2sim.lab.site import SimulatedClient
from m2sim.terrain import Cell
from m2sim.terrain.directions import chebyshev
from m2sim.world import events
from m2sim.world.commands import MOVES, Act, ActBatch, Command, Tick, Verb
from m2sim.world.events import Event, Verdict
from m2sim.world.queries import ActorInfo, MapInfo

VIEW = 12
CENSUS_MS = 1000


class Invariants(Referee):
    def __init__(self, cluster: SimulatedCluster, step_ms: int) -> None:
        super().__init__(cluster.clock, step_ms)
        self._cluster = cluster
        self._query = cluster.world.query
        self._cells: dict[int, Cell] = {}
        self._run_through: dict[str, frozenset[str]] = {}  # by map
        self._unanswered: dict[int, deque[Act]] = defaultdict(deque)
        self._in_transit: dict[int, deque[bool]] = defaultdict(deque)  # answers: accepted or not
        self._last_answer: events.Answered | None = None
        cluster.game.observers.append(self._observe)
        self._take_census()

    # On the server, command by command

    def _observe(self, now_ms: int, command: Command, happened: Sequence[Event]) -> None:
        for act in command.acts if isinstance(command, ActBatch) else ():
            self._unanswered[act.player].append(act)
        for index, event in enumerate(happened):
            match event:
                case events.Answered():
                    self._check_order(event)
                    if event.verb in MOVES:
                        self.count_move(event.name, accepted=event.verdict is Verdict.ACCEPTED)
                    first = self._check_move(event)
                    # In the rest of a tick, doors close and monsters step without an event.
                    if first and not isinstance(command, Tick):
                        self._check_passage(event.name, first, later=happened[index + 1 :])
                case events.Entered():
                    self._cells[event.player] = event.cell
                    self._run_through[event.map] = event.run_through
                case events.Accused(evidence=evidence):
                    self.on_accusation(Accusation(evidence.player, evidence.rule, evidence))
                case events.Crashed(_, name, traceback):
                    self.fail(f"serving {name} raised {traceback.splitlines()[-1]}")

    def _check_order(self, answer: events.Answered) -> None:
        self._in_transit[answer.player].append(answer.verdict is Verdict.ACCEPTED)
        if not self._unanswered[answer.player]:
            self.fail(f"{answer.name} got an answer to nothing")
            return
        oldest = self._unanswered[answer.player].popleft()
        is_its_own = (oldest.verb, (oldest.x, oldest.y)) == (answer.verb, answer.target)
        # Actions that found the queue full are only counted, so their answers repeat the last.
        is_repeat = answer.verdict is Verdict.OVERFLOW and answer == self._last_answer
        if not (is_its_own or is_repeat):
            self.fail(f"{answer.name} was answered out of order")
        self._last_answer = answer

    def _check_move(self, answer: events.Answered) -> Place | None:
        """Returns the first cell of an accepted step."""
        name, verb, cell = answer.name, answer.verb, answer.cell
        origin, self._cells[answer.player] = self._cells[answer.player], cell
        if answer.verdict is not Verdict.ACCEPTED or verb not in (Verb.WALK, Verb.RUN):
            if cell != origin:
                self.fail(f"{name} moved from {origin} to {cell} without an accepted move")
            return None
        dx, dy, length = cell[0] - origin[0], cell[1] - origin[1], chebyshev(origin, cell)
        if not 0 < length <= 1 + (verb is Verb.RUN) or {abs(dx), abs(dy)} - {0, length}:
            self.fail(f"{name} was allowed a {verb} from {origin} to {cell}")
            return None
        return Place(answer.map, (origin[0] + dx // length, origin[1] + dy // length))

    def _check_passage(self, name: str, first: Place, later: Sequence[Event]) -> None:
        if self._query.is_solid(first):
            self.fail(f"{name} passed through the wall or door at {first.cell}")
        other = self._query.occupant(first)
        if other and other.name != name and other.group not in self._run_through[first.map]:
            moves = (e for e in later if isinstance(e, events.Answered | events.Entered))
            if all(move.player != other.id for move in moves):
                self.fail(f"{name} passed through {other.name} at {first.cell}")

    def _take_census(self) -> None:
        for map_id in self._query.players_by_map():
            if info := self._query.map(map_id):
                self._check_cells(map_id, info)
        if self._cluster.game.dispatcher.fault_count:
            self.fail("the encoder or an observer raised an exception; see the log")
        self._cluster.clock.after(CENSUS_MS, self._take_census)

    def _check_cells(self, map_id: str, info: MapInfo) -> None:
        rows = info.positions[["id", "x", "y", "is_dead"]].tolist()
        cells = [(x, y) for id, x, y, dead in rows if not dead and info.labels[id][1] != "castle"]
        if len(set(cells)) < len(cells):
            self.fail(f"two actors share a cell on {map_id}")
        if any(self._query.is_solid(Place(map_id, cell)) for cell in cells):
            self.fail(f"an actor is in a wall or a closed door on {map_id}")

    # On the clients

    def answer_arrived(self, client: SimulatedClient, *, accepted: bool) -> None:
        sent = self._in_transit[client.state.id]
        if not sent or sent.popleft() != accepted:
            self.fail(f"{client.name} received an answer that the world did not give")

    def check_agreement(self, client: SimulatedClient) -> None:
        """Call it once nothing is in flight."""
        state, player = client.state, self._query.player(client.state.id)
        if player is None:
            self.fail(f"{client.name} believes that it is playing, but is not in the world")
        elif state.unanswered or self._in_transit[player.id]:
            self.fail(f"{client.name} did not get exactly one answer for each action")
        elif (state.map, state.cell) != player.place:
            self.fail(f"{client.name} believes {state.map} {state.cell}, the server {player.place}")
        else:
            seen = {actor.id: actor.cell for actor in state.view.actors.values()}
            if seen != self._cells_in_view(player):
                self.fail(f"{client.name} sees other actors than there are around it")

    def _cells_in_view(self, player: ActorInfo) -> dict[int, Cell]:
        info = self._query.map(player.map)
        rows = info.positions[["id", "x", "y"]].tolist() if info else ()
        others = ((id, (x, y)) for id, x, y in rows if id != player.id)
        return {id: cell for id, cell in others if chebyshev(cell, player.cell) <= VIEW}
