"""Speech, and the commands that start with `@`."""

from m2sim.definitions import WorldDef
from m2sim.settings.rules import MovementSettings
from m2sim.world.actors import Player
from m2sim.world.events import Event, Spoke, Told, Verdict
from m2sim.world.landmarks import LandmarkDistances

MAX_SPEECH_CHARACTERS = 200
SPEECH_MS = 500


class Chat:
    def __init__(self, world: WorldDef, rules: MovementSettings) -> None:
        self._world = world
        self._rules = rules
        self._signposts: dict[str, LandmarkDistances] = {}

    def signpost(self, name: str) -> LandmarkDistances:
        if name not in self._signposts:
            self._signposts[name] = LandmarkDistances(
                self._world.landmarks[name], self._world, self._rules
            )
        return self._signposts[name]

    def hear(self, player: Player, text: str, now_ms: int) -> Event:
        if not player.limits.words.try_take(now_ms, SPEECH_MS):
            return Told(player, "You are talking too fast; that line was not passed on.")
        if text.startswith("@"):
            return Told(player, self._answer(player, text[1:].strip().lower()))
        return Spoke(player, text[:MAX_SPEECH_CHARACTERS], player.occupancy.viewers_of(player.cell))

    def _answer(self, player: Player, command: str) -> str:
        if command == "where":
            (x, y), spec = player.cell, player.occupancy.spec
            return f"You are at {x},{y} on map {spec.id} ({spec.title})."
        if command == "why":
            return _last_refusal(player)
        if command not in self._world.landmarks:
            return "Commands: @" + " @".join(["where", "why", *self._world.landmarks])
        steps = self.signpost(command).steps_from(player.place)
        if steps is None:
            return f"No way from here to {command} is known."
        return f"{command} is {steps} {'step' if steps == 1 else 'steps'} away."


def _last_refusal(player: Player) -> str:
    for action in reversed(player.recent):
        if action.verdict not in (None, Verdict.ACCEPTED):
            x, y = action.target
            return f"Your {action.verb} to {x},{y} was refused: {action.verdict}."
    return "None of your recent actions was refused."
