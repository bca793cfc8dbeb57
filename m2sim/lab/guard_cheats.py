"""Cheats that work against the original server, and those that are aimed at the guard itself."""

from collections.abc import Callable

from m2sim.client.bots.behaviours import BotFactory, Speeder
from m2sim.lab.cheats import Cheat, FastStock
from m2sim.lab.fighters import VICTIM_NAME
from m2sim.lab.honest import Wanderer
from m2sim.lab.site import WireBot
from m2sim.protocol import CLASSIC, CM, OPENMIR2, Message, frame
from m2sim.terrain import Cell
from m2sim.terrain.directions import ahead

NAMESAKE, NAMESAKE_NAME = "namesake", "烵名"  # in GBK, one byte's case from the victim's name
GALLOP_MS = 100


class Alternator(FastStock):
    """Walks and runs in turn, which the original M2 allows every 320 ms."""

    speed = 600 / 350

    def move(self, target: Cell, *, run: bool = False) -> None:
        run = self.move_count % 2 == 1
        super().move(ahead(self.state.cell, self._heading, 1 + run), run=run)


class Horseless(Wanderer, Cheat):
    """Sends horse runs on foot, at an honest pace."""

    def play(self, now_ms: float) -> float:
        self.cheat(now_ms)
        self.step(CM.HORSERUN, self.state.cell, self._heading)
        return self.step_ms


# Blows and spells


class FastBlows(Cheat):
    """Strikes as often as the original M2 lets it."""

    kinds: tuple[CM, ...] = (CM.HIT,)
    gap_ms = 420
    _count = 0

    def play(self, now_ms: float) -> float:
        self.cheat(now_ms)
        self._count += 1
        self.state.act(self.kinds[self._count % len(self.kinds)], (100, 100), self._heading)
        return self.gap_ms


class MixedBlows(FastBlows):
    """The original M2 allows a blow of another kind sooner."""

    kinds, gap_ms = (CM.HIT, CM.LONGHIT, CM.HEAVYHIT, CM.TWINHIT), 350


class FastSpells(FastBlows):
    kinds = (CM.SPELL,)


class SpellsAsSkills(Cheat):
    """Casts in the form of a warrior skill, which has no animation to wait for."""

    def play(self, now_ms: float) -> float:
        self.cheat(now_ms)
        self.state.act(CM.SPELL, (self._heading, 0), 1)
        return 200


class BlowsBetweenRuns(Cheat):
    """Runs at an honest pace and strikes at an honest pace, but does both at once."""

    def play(self, now_ms: float) -> float:
        self.cheat(now_ms)
        self.move(ahead(self.state.cell, self._heading, 2), run=True)
        if self.move_count % 4 == 0:
            self.state.act(CM.HIT, self.state.cell, self._heading)
        return self.step_ms


# Past the guard: it should read one thing, and the server another


def login_frame(name: str, padding: str = "") -> bytes:
    """Its counter is 9, since the client's own frames go on from 1."""
    return frame(CLASSIC.encode_text(f"**{padding}guest/{name}/2/{CLASSIC.login_version}/9"), 9)


class Galloper(Horseless, WireBot):
    def play(self, now_ms: float) -> float:
        super().play(now_ms)
        return GALLOP_MS


class DecoyDialect(Galloper):
    """Opens with a login line in the other dialect, which is too short for the RunGate."""

    def log_in(self, name: str, write: Callable[[bytes], None]) -> None:
        write(frame(OPENMIR2.encode_text("**a/b"), 8) + login_frame(name))


class PaddedLogin(Galloper):
    def log_in(self, name: str, write: Callable[[bytes], None]) -> None:
        write(login_frame(name, padding="/" * 200))


class BrokenHeader(Galloper):
    """Sends the high byte of an ident in one frame, and the low byte in the next."""

    def log_in(self, name: str, write: Callable[[bytes], None]) -> None:
        self._write = write
        super().log_in(name, write)

    def step(self, kind: CM, origin: Cell, direction: int) -> None:
        self.state.send(Message(kind & 0xFF00))
        self._write(frame(CLASSIC.header(kind, 0, 0, 0, 0)[:7] + b"0" * 9, 0))


# Against other players


class DecoyName(Speeder, WireBot):
    """Opens with the victim's name, in a line that is too short for the RunGate."""

    def log_in(self, name: str, write: Callable[[bytes], None]) -> None:
        write(frame(CLASSIC.encode_text(f"**a/{VICTIM_NAME}"), 8) + login_frame(name))


class Stranger(Speeder, WireBot):
    """Claims to be the victim, and moves although the server refuses the login."""

    waits_for_entry = False

    def log_in(self, name: str, write: Callable[[bytes], None]) -> None:
        write(login_frame(VICTIM_NAME))


class BlockFlooder(Cheat):
    """Sends more than a RunGate takes in one read, so that it closes all who share the guard."""

    def play(self, now_ms: float) -> float:
        if self.random.random() < 0.5:
            self.state.say("a" * 5500)
        else:
            for _ in range(60):
                self.state.send(Message(CM.QUERYUSERNAME))
        return self.random.randint(5000, 20_000)


ORIGINAL_SERVER_CHEATS: dict[str, BotFactory] = {
    "alternating": Alternator,
    "horseless": Horseless,
    "fast_blows": FastBlows,
    "mixed_blows": MixedBlows,
    "fast_spells": FastSpells,
    "spells_as_skills": SpellsAsSkills,
    "blows_between_runs": BlowsBetweenRuns,
    "decoy_dialect": DecoyDialect,
    "padded_login": PaddedLogin,
    "broken_header": BrokenHeader,
    "decoy_name": DecoyName,
    "stranger": Stranger,
    NAMESAKE: Speeder,
    "block_flood": BlockFlooder,
}
