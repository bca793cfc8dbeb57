"""A user's own cheat or honest client: the class to derive from, and the file that holds it."""

import math
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Real
from pathlib import Path
from random import Random
from types import ModuleType
from typing import NamedTuple, Self

from m2sim.client.bots.behaviours import Bot
from m2sim.client.state import ClientState
from m2sim.errors import UserError
from m2sim.terrain import Cell

LONGEST_WAIT_MS = 86_400_000  # outlasts any trial


class Behaviour:
    """How one simulated player plays. Each connection gets a new instance, with no arguments."""

    is_honest = False
    """Whether a kick of this player is a failure, or a catch."""

    _bot: Bot

    def play(self, now_ms: float) -> float:
        """Send any moves, and return how many milliseconds to wait until the next call."""
        raise NotImplementedError(f"{type(self).__name__} needs a method play(self, now_ms)")

    @property
    def cell(self) -> Cell:
        """Where the client believes that it is, its unanswered moves included."""
        return self._bot.state.cell

    @property
    def unanswered(self) -> int:
        """How many moves wait for their answer."""
        return len(self._bot.state.unanswered)

    @property
    def step_ms(self) -> float:
        """The time that a step should take in this world."""
        return self._bot.step_ms

    @property
    def random(self) -> Random:
        """Seeded, so that a trial can be run again. Take chance from nowhere else."""
        return self._bot.random

    def wander(self) -> None:
        """Send one walk or run that looks legal to the client."""
        self._bot.wander()

    def send_move(self, x: int, y: int, run: bool = False) -> None:
        """Ask for any cell, legal or not."""
        self._bot.move((x, y), run=run)


class BehaviourFile(NamedTuple):
    """The source itself, so that it can travel to other machines."""

    path: str
    source: bytes
    class_name: str  # or empty, for all that it defines

    @classmethod
    def read(cls, text: str) -> Self:
        """`text` is FILE or FILE:CLASS."""
        path, _, class_name = text.rpartition(":")
        if not (path and class_name.isidentifier()):
            path, class_name = text, ""
        try:
            return cls(path, Path(path).read_bytes(), class_name)
        except OSError as error:
            raise UserError(
                f"{path}: {error.strerror}. Name a behaviour as FILE.py or FILE.py:CLASS."
            ) from None

    def load(self) -> dict[str, type[Behaviour]]:
        """Runs the source afresh, so that no trial sees what another left in its variables."""
        module = sys.modules["m2sim_behaviour"] = ModuleType("m2sim_behaviour")
        module.__file__ = self.path
        if (folder := str(Path(self.path).resolve().parent)) not in sys.path:
            sys.path.append(folder)
        with _blaming(self.path):
            exec(compile(self.source, self.path, "exec"), vars(module))
        classes = {
            name: value
            for name, value in vars(module).items()
            if isinstance(value, type)
            and issubclass(value, Behaviour)
            and value.play is not Behaviour.play
        }
        if self.class_name:
            chosen = [name for name in classes if name == self.class_name]
        else:
            chosen = [
                name for name, value in classes.items() if value.__module__ == module.__name__
            ]
        if not chosen:
            others = f" It has {', '.join(classes)}." if classes else ""
            raise UserError(
                f"{self.path} has no class {self.class_name + ' ' if self.class_name else ''}"
                f"that derives from m2sim.lab.Behaviour and has a method play.{others}"
            )
        return {name: classes[name] for name in chosen}


class UserBot(Bot):
    """Plays the class `kind`, from the file at `path`."""

    def __init__(
        self, kind: type[Behaviour], path: str, state: ClientState, random: Random, step_ms: float
    ) -> None:
        super().__init__(state, random, step_ms)
        self._path = path
        self.is_honest = kind.is_honest
        # `_bot` is set first, so that the user's __init__ can use `random` and `step_ms`.
        self._behaviour = kind.__new__(kind)
        self._behaviour._bot = self
        with _blaming(path):
            kind.__init__(self._behaviour)

    def play(self, now_ms: float) -> float:
        with _blaming(self._path):
            wait_ms: object = self._behaviour.play(now_ms)
        if not isinstance(wait_ms, Real) or math.isnan(wait_ms) or wait_ms < 0:
            raise UserError(
                f"{self._path}: {type(self._behaviour).__name__}.play returned {wait_ms!r}. "
                "It must return the milliseconds to wait, such as self.step_ms."
            )
        if self.move_count and not self.is_honest:
            self.cheat(now_ms)
        return min(float(wait_ms), LONGEST_WAIT_MS)


@contextmanager
def _blaming(path: str) -> Iterator[None]:
    """Turns an exception in the user's code into one message that names the line."""
    try:
        yield
    except SyntaxError as error:
        line = f", line {error.lineno}" if error.lineno else ""
        raise UserError(f"{error.filename or path}{line}: {error.msg}.") from None
    except (Exception, SystemExit) as error:
        frames = [it for it in traceback.extract_tb(error.__traceback__) if it.filename == path]
        line = f", line {frames[-1].lineno}" if frames else ""
        raise UserError(f"{path}{line}: {type(error).__name__}: {error}") from None
