import asyncio
import contextlib
import tempfile
import time
from collections.abc import Awaitable, Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from rich.console import Console
from rich.text import Text

from m2sim.cli import options
from m2sim.client import Client, Disconnected, events
from m2sim.errors import UserError
from m2sim.formats.drawing import write_world
from m2sim.paths.window import WINDOW
from m2sim.runtime.child import running
from m2sim.terrain import Cell
from m2sim.terrain.directions import chebyshev

app = options.new_app()

RIGHT, DOWN_RIGHT = 2, 3
WIDTH = 26
GAP = 25  # rows of wall between scenes, so that nobody sees into the next
SETTINGS = ("monsters.sight=20", "monsters.step_ms=250", "m2.wait_for_kernels=false")
SCENE_TIMEOUT_S = 15

_STYLES = {
    "#": "dim",
    ".": "dim",
    "P": "bold green",
    "M": "bold red",
    "o": "green",
    "X": "bold red",
    "*": "yellow",
    "-": "cyan",
}


class SceneResult(NamedTuple):
    """What happened in a scene: marks to draw on it, and lines to print beside it."""

    marks: dict[Cell, str]
    lines: list[str]


class DemoScene(NamedTuple):
    title: str
    play: Callable[[Client], Awaitable[SceneResult]]
    drawing: str


async def _honest_run(client: Client) -> SceneResult:
    result = SceneResult({}, [])
    for action, direction in ((client.walk, RIGHT), (client.run, RIGHT), (client.run, DOWN_RIGHT)):
        answer = await action(direction)
        result.marks[answer.cell] = "o"
        result.lines.append(f"{action.__name__}: {_describe(answer)}")
    return result


async def _rollback(client: Client) -> SceneResult:
    x, y = client.cell
    answer = await client.run(RIGHT)
    await client.say("@why")
    async for event in client.events():
        if isinstance(event, events.Heard):
            return SceneResult(
                {(x + 2, y): "X"}, [f"run over the wall: {_describe(answer)}", event.text]
            )
    raise Disconnected("the server left")


async def _kicked(client: Client, targets: Iterable[Cell], gap_s: float = 0) -> SceneResult:
    moves: list[asyncio.Task[events.Answer]] = []
    marks = {}
    for target in targets:
        if not any(move.done() and move.exception() for move in moves):
            moves.append(asyncio.create_task(client.send_move(*target)))
            marks[target] = "X"
            await asyncio.sleep(gap_s)
    results = await asyncio.gather(*moves, return_exceptions=True)
    marks |= {result.cell: "o" for result in results if isinstance(result, events.Answer)}
    kicks = [str(result) for result in results if isinstance(result, Disconnected)]
    return SceneResult(marks, kicks[:1] or ["not kicked"])


async def _teleport(client: Client) -> SceneResult:
    return await _kicked(client, [(client.cell[0] + 15, client.cell[1])])


async def _hop(client: Client) -> SceneResult:
    return await _kicked(client, [(client.cell[0] + 2, client.cell[1])])


async def _speed(client: Client) -> SceneResult:
    x, y = client.cell
    return await _kicked(client, [(x + n, y) for n in range(1, 23)], gap_s=0.2)


async def _be_chased(client: Client) -> SceneResult:
    marks: dict[Cell, str] = {}
    last = next(iter(client.actors.values())).cell if client.actors else None
    async for event in client.events():
        if isinstance(event, events.Appeared | events.Moved):
            # What kind of step it was follows from where the step began.
            is_near = last is not None and chebyshev(last, client.cell) <= WINDOW // 2
            last = event.actor.cell
            marks[last] = "*" if is_near or "*" in marks.values() else "-"
        elif isinstance(event, events.Swung):
            break
    straight = sum(mark == "-" for mark in marks.values())
    lines = [f"- {straight} straight steps seen, beyond {WINDOW // 2} cells"] * bool(straight)
    return SceneResult(marks, [*lines, f"* {len(marks) - straight} steps by A*", "then it swings"])


def _describe(answer: events.Answer) -> str:
    return "+GOOD" if answer.accepted else "+FAIL, and back to the true cell"


SCENES = (
    DemoScene("An honest run", _honest_run, ".P........ .......... .........."),
    DemoScene("A rollback", _rollback, "..#....... .P#....... ..#......."),
    DemoScene("A teleport is kicked", _teleport, ".P................"),
    DemoScene("A hop over a wall is kicked", _hop, ".P#......."),
    DemoScene("A clock at 3x is kicked", _speed, ".P......................"),
    DemoScene(
        "A monster nearby finds its way by A*",
        _be_chased,
        """
        ..............
        ....######....
        ....#.........
        .P..#...M.....
        ....#.........
        ....######....
        ..............
        """,
    ),
    DemoScene("One further off first comes straight on", _be_chased, ".P..................M..."),
)


@app.command()
def demo() -> None:
    """Start a server, and watch an honest run, a rollback, each kick and both kinds of chase."""
    console, started_s = Console(highlight=False), time.monotonic()
    panels = [[row.ljust(WIDTH, "#") for row in scene.drawing.split()] for scene in SCENES]
    rows = [row for panel in panels for row in (*panel, *["#" * WIDTH] * GAP)]
    with tempfile.TemporaryDirectory(prefix="m2sim-demo-") as folder:
        world = write_world("\n".join(rows), Path(folder))
        arguments = ["serve", "--port=0", "--no-data", f"--world={world}"]
        arguments += (f"--set={setting}" for setting in SETTINGS)
        console.print("Starting a server.", style="dim")
        with running(arguments) as server:
            console.print(server.ready_line.strip(), style="dim", soft_wrap=True)
            asyncio.run(_play_scenes(console, server.addresses["gate"], world))
    took_s = time.monotonic() - started_s
    console.print(f"\nDone in {took_s:.0f} s. `m2sim serve` starts one for you to play on.")


async def _play_scenes(console: Console, gate: tuple[str, int], world: Path) -> None:
    async with contextlib.AsyncExitStack() as clients:
        results = []
        for number, scene in enumerate(SCENES, 1):  # logins result the start points in turn
            client = await Client.connect(*gate, f"player{number}", world=world)
            await clients.enter_async_context(client)
            results.append(
                asyncio.ensure_future(asyncio.wait_for(scene.play(client), SCENE_TIMEOUT_S))
            )
        top = 0
        for scene, result in zip(SCENES, results, strict=True):
            try:
                _show(console, scene, await result, top)
            except TimeoutError:
                text = f"{scene.title!r} did not end within {SCENE_TIMEOUT_S} s."
                raise UserError(text) from None
            top += len(scene.drawing.split()) + GAP


def _show(console: Console, scene: DemoScene, result: SceneResult, top: int) -> None:
    console.print(f"\n{scene.title}", style="bold")
    for y, row in enumerate(scene.drawing.split(), top):
        marks = (
            mark if mark in "PM" else result.marks.get((x, y), mark) for x, mark in enumerate(row)
        )
        console.print(Text.assemble("    ", *((mark, _STYLES[mark]) for mark in marks)))
    for line in result.lines:
        console.print(Text(f"  {line}"), soft_wrap=True)
