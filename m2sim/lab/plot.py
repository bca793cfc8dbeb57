"""A report as a picture: honest players' rollbacks, and how long each cheat lasts."""

import itertools
import math
from collections.abc import Callable, Sequence
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from m2sim.errors import UserError
from m2sim.lab.study import Report, Row

WIDTH, LEFT, RIGHT, ROW = 1000, 170, 850, 30
INK, FAINT, RULE = "#1d2433", "#667085", "#e4e7ec"
COLOURS = ("#0072b2", "#56b4e9", "#009e73", "#e69f00", "#d55e00", "#cc79a7")  # colour-blind safe
CATCH_TICKS_S = (0.1, 0.3, 1, 3, 10, 30, 100, 300)


def plot(report: Report, path: Path) -> None:
    honest = [row for row in report.rows if row.honest]
    cheats = [row for row in report.rows if not row.honest]
    row_count = len({row.behaviour for row in report.rows})
    canvas = _Canvas(230 + row_count * ROW, [row.profile for row in report.rows])
    canvas.title(f"{report.honest_kicks} honest kicks in {report.player_hours:g} player-hours")

    step = max(math.ceil(max(row.rollbacks_per_1000 for row in honest) / 50) * 10, 10)
    ticks = [step * n for n in range(6)]
    canvas.heading("Honest players: rollbacks per 1,000 moves")
    canvas.panel(honest, lambda row: row.rollbacks_per_1000, ticks, lambda value: value)
    canvas.heading("Cheats: median seconds until the kick")
    canvas.panel(cheats, lambda row: row.median_catch_s, CATCH_TICKS_S, math.log)
    try:
        canvas.image.save(path, "PNG")
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}.") from None


class _Canvas:
    def __init__(self, height: int, profiles: Sequence[str]) -> None:
        self.image = Image.new("RGB", (WIDTH, height), "white")
        self._draw = ImageDraw.Draw(self.image)
        self._colours = dict(zip(dict.fromkeys(profiles), itertools.cycle(COLOURS)))
        self._y = 0

    def title(self, text: str) -> None:
        self._text(20, 28, text, size=22)
        for index, (profile, colour) in enumerate(self._colours.items()):
            self._dot(26 + 130 * index, 62, colour)
            self._text(38 + 130 * index, 62, profile)
        self._y = 80

    def heading(self, text: str) -> None:
        self._text(20, self._y + 22, text, size=16)
        self._y += 40

    def panel(
        self,
        rows: Sequence[Row],
        value_of: Callable[[Row], float | None],
        ticks: Sequence[float],
        scale: Callable[[float], float],
    ) -> None:
        def x_of(value: float) -> float:
            low, high = scale(ticks[0]), scale(ticks[-1])
            clamped = min(max(value, ticks[0]), ticks[-1])
            return LEFT + (RIGHT - LEFT) * (scale(clamped) - low) / (high - low)

        behaviours = list(dict.fromkeys(row.behaviour for row in rows))
        bottom = self._y + ROW * len(behaviours)
        for tick in ticks:
            self._draw.line((x_of(tick), self._y, x_of(tick), bottom), RULE)
            self._text(x_of(tick), bottom + 12, f"{tick:g}", FAINT, anchor="mm")
        for behaviour in behaviours:
            own, middle = [row for row in rows if row.behaviour == behaviour], self._y + ROW // 2
            self._draw.line((LEFT, self._y, RIGHT, self._y), RULE)
            self._text(LEFT - 14, middle, behaviour, anchor="rm")
            self._text(RIGHT + 14, middle, _note(own), FAINT)
            for index, row in enumerate(own):
                if (value := value_of(row)) is not None:
                    self._dot(x_of(value), middle - 8 + 3 * index, self._colours[row.profile])
            self._y += ROW
        self._y += 30

    def _dot(self, x: float, y: float, colour: str) -> None:
        self._draw.ellipse((x - 5, y - 5, x + 5, y + 5), colour, "white")

    def _text(
        self, x: float, y: float, text: str, ink: str = INK, size: int = 14, anchor: str = "lm"
    ) -> None:
        self._draw.text((x, y), text, ink, ImageFont.load_default(size), anchor)


def _note(rows: Sequence[Row]) -> str:
    if rows[0].honest:
        return f"{sum(row.kicks for row in rows)} kicks"
    cheaters = sum(row.cheaters for row in rows)
    return f"{sum(row.caught for row in rows) / cheaters:.0%} caught" if cheaters else "no chance"
