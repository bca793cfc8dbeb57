import asyncio
import json
import socket
from collections.abc import Iterator
from typing import Annotated

import typer
from rich.console import Console
from rich.table import Table
from rich.text import Text

from m2sim.cli import options
from m2sim.client.bots.runner import BotResult, ClientConfig, run_guest
from m2sim.client.maps import ClientMaps
from m2sim.client.wire import unreachable
from m2sim.definitions import step_times_ms
from m2sim.formats.world import load_world_with
from m2sim.protocol.dialects import DIALECTS
from m2sim.runtime import process
from m2sim.runtime.printing import one_line

app = options.new_app()

MAX_BOTS = 2000


def _count(text: str) -> object:
    return typer.Option(min=0, max=MAX_BOTS, metavar="N", help=text)


@app.command()
def bot(
    address: Annotated[
        str, typer.Argument(metavar="HOST:PORT", help="The game gate.")
    ] = "127.0.0.1:7200",
    honest: Annotated[int, _count("Walkers who behave like the stock client.")] = 5,
    speed: Annotated[int, _count("Cheats whose clock runs at 2x.")] = 1,
    teleport: Annotated[int, _count("Cheats who jump across the map.")] = 1,
    wall: Annotated[int, _count("Cheats who hop over what stops them.")] = 1,
    seconds: Annotated[float, typer.Option(min=0, max=86_400, help="How long to play.")] = 20,
    prefix: Annotated[str, typer.Option(help="Goes before each name.")] = "",
    seed: int = 1,
    world: options.WorldOption = None,
    config: options.ConfigOption = None,
    overrides: options.SetOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Send honest walkers and cheats to a server, and print what became of each.

    Give it the server's world and settings, so that it knows the walls, the pace and the dialect.
    It exits with 1 if an honest bot was thrown out.
    """
    settings = options.settings_from(config, overrides, world=world)
    definition = load_world_with(options.world_folder(settings), settings.world).definition
    host, port = process.parse_address(address)
    try:
        socket.getaddrinfo(host, port)  # so that a mistyped name fails once, not for every bot
    except (OSError, UnicodeError) as error:
        raise unreachable(host, port, error) from None
    client_config = ClientConfig(
        host,
        port,
        DIALECTS[settings.protocol.dialect],
        ClientMaps(definition, settings.movement),
        max(step_times_ms(settings.movement, definition.rules)),
    )
    counts = {"honest": honest, "speed": speed, "teleport": teleport, "wall": wall}
    bots = [kind for kind, count in counts.items() for _ in range(count)]
    names = {kind: _names(prefix + kind) for kind in counts}
    process.raise_open_file_limit(len(bots) + 64)

    async def play() -> list[BotResult]:
        return await asyncio.gather(
            *(run_guest(client_config, kind, names[kind], seconds, seed) for kind in bots)
        )

    results = process.run(play())
    if as_json:
        print(json.dumps({"bots": [result._asdict() for result in results]}))
    else:
        Console().print(_table(results))
    if any(result.kind == "honest" and result.ending for result in results):
        raise typer.Exit(1)


def _names(stem: str) -> Iterator[str]:
    return (f"{stem}{number}" for number in range(1, 2 * MAX_BOTS))


def _table(results: list[BotResult]) -> Table:
    table = Table("Bot", "Played", "Accepted", "Refused", "Last seen", "Result", box=None)
    for column in table.columns[1:4]:
        column.justify = "right"
    table.columns[-1].overflow = "fold"  # Chinese has no spaces to break at
    for result in results:
        table.add_row(
            Text(result.name),
            f"{result.played_s:.1f} s",
            str(result.accepted),
            str(result.refused),
            Text(one_line(f"{result.map} {result.cell[0]},{result.cell[1]}")),
            Text(one_line(result.ending), "red")
            if result.ending
            else Text("played to the end", "green"),
        )
    return table
