"""Speech, and the commands that start with `@`."""

from m2sim.definitions import WorldDef
from m2sim.settings import Settings
from m2sim.world.events import Emit, Event, Spoke, Told, Verdict
from m2sim.world.landmarks import LandmarkDistances
from m2sim.world.movement.players import Player, Players

MAX_SPEECH_CHARACTERS = 200
SPEECH_MS = 500


class Chat:
    def __init__(self, world: WorldDef, settings: Settings, players: Players, emit: Emit) -> None:
        self._world = world
        self._rules = settings.movement
        self._players = players
        self._emit = emit
        self._distances: dict[str, LandmarkDistances] = {}

    def distances_to(self, name: str) -> LandmarkDistances:
        if name not in self._distances:
            self._distances[name] = LandmarkDistances(
                self._world.landmarks[name], self._world, self._rules
            )
        return self._distances[name]

    def prepare(self) -> None:
        for name in self._world.landmarks:
            self.distances_to(name)

    def hear(self, player: Player, text: str, now_ms: int) -> None:
        self._emit(self._reply(player, text, now_ms))

    def _reply(self, player: Player, text: str, now_ms: int) -> Event:
        if not player.limits.words.try_take(now_ms, SPEECH_MS):
            return Told(player.id, "You are talking too fast; that line was not passed on.")
        if text.startswith("@"):
            return Told(player.id, self._answer(player, text[1:].strip().lower()))
        viewers = tuple(player.map.occupancy.viewers_of(player.cell))
        return Spoke(player.id, player.name, player.map.id, text[:MAX_SPEECH_CHARACTERS], viewers)

    def _answer(self, player: Player, command: str) -> str:
        if command == "where":
            (x, y), spec = player.cell, player.map.spec
            return f"You are at {x},{y} on map {spec.id} ({spec.title})."
        if command == "why":
            return _last_refusal(player)
        if command not in self._world.landmarks:
            return "Commands: @" + " @".join(["where", "why", *self._world.landmarks])
        steps = self.distances_to(command).steps_from(player.place)
        if steps is None:
            return f"No way from here to {command} is known."
        return f"{command} is {steps} {'step' if steps == 1 else 'steps'} away."


def _last_refusal(player: Player) -> str:
    for action in reversed(player.recent):
        if action.verdict not in (None, Verdict.ACCEPTED):
            x, y = action.target
            return f"Your {action.verb} to {x},{y} was refused: {action.verdict}."
    return "None of your recent actions was refused."
