"""A report or a sweep as a picture: what honest players suffer, and how long each cheat lasts."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from PIL import Image, ImageDraw, ImageFont

from m2sim.lab.study import Catch, Report
from m2sim.maptools.png import save_png

WIDTH, LEFT, RIGHT = 1000, 170, 830
LEGEND_COLUMNS = 6
INK, FAINT, RULE = "#1d2433", "#667085", "#e4e7ec"
COLOURS = ("#0072b2", "#56b4e9", "#009e73", "#e69f00", "#d55e00", "#cc79a7")  # colour-blind safe
CORNERS = (24, 3, 4)  # of the marks, once the colours are used up
CATCH_TICKS_S = (0.1, 0.3, 1, 3, 10, 30, 100, 300)


class _Line(NamedTuple):
    label: str
    values: Mapping[str, float | None]  # by series
    note: str


class _Panel(NamedTuple):
    heading: str
    lines: Sequence[_Line]
    ticks: Sequence[float]
    scale: Callable[[float], float] = float


def plot_report(report: Report, path: Path) -> None:
    honest, cheats = [], []
    for behaviour in dict.fromkeys(row.behaviour for row in report.rows):
        rows = [row for row in report.rows if row.behaviour == behaviour]
        if rows[0].honest:
            rollbacks = {row.group: row.rollbacks_per_1000 for row in rows}
            honest.append(_Line(behaviour, rollbacks, f"{sum(row.kicks for row in rows)} kicks"))
        else:
            times_s = {row.group: row.median_catch_s for row in rows}
            cheats.append(_Line(behaviour, times_s, _share_caught([report.cheats[behaviour]])))
    _draw(
        f"{report.honest_kicks} honest kicks in {report.player_hours:g} player-hours",
        list(dict.fromkeys(row.group for row in report.rows)),
        [_linear_panel("Honest players: rollbacks per 1,000 moves", honest), _cheat_panel(cheats)],
        path,
    )


def plot_sweep(key: str, reports: Mapping[str, Report], path: Path) -> None:
    """`reports` are by the setting's value."""
    honest = [
        _Line(value, {value: it.honest_kicks}, f"{it.honest_kicks} in {it.player_hours:g} hours")
        for value, it in reports.items()
    ]
    cheats = []
    for cheat in next(iter(reports.values())).cheats:
        catches = {value: report.cheats[cheat] for value, report in reports.items()}
        times_s = {value: catch.median_catch_s for value, catch in catches.items()}
        cheats.append(_Line(cheat, times_s, _share_caught(catches.values())))
    _draw(key, list(reports), [_linear_panel("Honest kicks", honest), _cheat_panel(cheats)], path)


def _share_caught(catches: Iterable[Catch]) -> str:
    shares = sorted(catch.caught / catch.cheaters for catch in catches if catch.cheaters)
    extremes = dict.fromkeys(f"{share:.0%}" for share in shares[:1] + shares[-1:])
    return f"{' to '.join(extremes)} caught" if shares else "no chance"


def _linear_panel(heading: str, lines: Sequence[_Line]) -> _Panel:
    fifth = max(5, *(value or 0 for line in lines for value in line.values.values())) / 5
    unit = 10 ** math.floor(math.log10(fifth))
    return _Panel(heading, lines, [n * math.ceil(fifth / unit) * unit for n in range(6)])


def _cheat_panel(lines: Sequence[_Line]) -> _Panel:
    return _Panel("Cheats: median seconds to catch", lines, CATCH_TICKS_S, math.log)


def _draw(title: str, series: Sequence[str], panels: Sequence[_Panel], path: Path) -> None:
    canvas = _Canvas(series, panels)
    canvas.title(title)
    for panel in panels:
        canvas.panel(panel)
    save_png(canvas.image, path)


class _Canvas:
    def __init__(self, series: Sequence[str], panels: Sequence[_Panel]) -> None:
        self._series = series
        self._line_height = 18 + 3 * max(len(series), 4)
        self._y = 58 + 22 * math.ceil(len(series) / LEGEND_COLUMNS)
        height = self._y + sum(70 + len(panel.lines) * self._line_height for panel in panels)
        self.image = Image.new("RGB", (WIDTH, height + 10), "white")
        self._draw = ImageDraw.Draw(self.image)

    def title(self, text: str) -> None:
        self._text(20, 28, text, size=22)
        for index, name in enumerate(self._series):
            row, column = divmod(index, LEGEND_COLUMNS)
            self._mark(26 + 160 * column, 62 + 22 * row, index)
            self._text(38 + 160 * column, 62 + 22 * row, name)

    def panel(self, panel: _Panel) -> None:
        heading, lines, ticks, scale = panel

        def x_of(value: float) -> float:
            low, high = scale(ticks[0]), scale(ticks[-1])
            clamped = min(max(value, ticks[0]), ticks[-1])
            return LEFT + (RIGHT - LEFT) * (scale(clamped) - low) / (high - low)

        self._text(20, self._y + 22, heading, size=16)
        self._y += 40
        bottom = self._y + self._line_height * len(lines)
        for tick in ticks:
            self._draw.line((x_of(tick), self._y, x_of(tick), bottom), RULE)
            self._text(x_of(tick), bottom + 12, f"{tick:g}", FAINT, anchor="mm")
        for label, values, note in lines:
            middle = self._y + self._line_height // 2
            self._draw.line((LEFT, self._y, RIGHT, self._y), RULE)
            self._text(LEFT - 14, middle, label, anchor="rm")
            self._text(RIGHT + 14, middle, note, FAINT)
            for place, (name, value) in enumerate(values.items()):
                if value is not None:
                    y = middle + 3 * (place - (len(values) - 1) / 2)
                    self._mark(x_of(value), y, self._series.index(name))
            self._y += self._line_height
        self._y += 30

    def _mark(self, x: float, y: float, series: int) -> None:
        shape, colour = divmod(series, len(COLOURS))
        corners = CORNERS[shape % len(CORNERS)]
        radius = 7 if corners < 5 else 5
        self._draw.regular_polygon((x, y, radius), corners, 0, COLOURS[colour], "white")

    def _text(
        self, x: float, y: float, text: str, ink: str = INK, size: int = 14, anchor: str = "lm"
    ) -> None:
        self._draw.text((x, y), text, ink, ImageFont.load_default(size), anchor)
