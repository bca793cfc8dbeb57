"""Options and parsing that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from m2sim.bundled import DEFAULT_WORLD
from m2sim.errors import UserError
from m2sim.settings.folders import M2_DATA
from m2sim.settings.loading import load_settings
from m2sim.settings.model import Settings

WorldOption = Annotated[
    Path | None,
    typer.Option(
        "--world", metavar="DIR", help="A Mir200 folder, its parent, or a drawing's file."
    ),
]
DataOption = Annotated[
    Path | None,
    typer.Option("--data", metavar="DIR", help=f"The data folder. [default: ./{M2_DATA}]"),
]
NoDataOption = Annotated[
    bool, typer.Option("--no-data", help="Store nothing: all is lost when the server stops.")
]
ConfigOption = Annotated[
    Path | None, typer.Option("--config", metavar="FILE", help="A TOML settings file.")
]
SetOption = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Override one setting.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def port_option(text: str) -> object:
    return typer.Option(min=0, max=65535, metavar="N", help=text)


def new_app() -> typer.Typer:
    return typer.Typer(
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )


def settings_from(
    config: Path | None,
    overrides: list[str] | None,
    *,
    world: Path | None = None,
    data: Path | None = None,
) -> Settings:
    folders = {"world.folder": world, "storage.folder": data}
    flags = [f"{key}={folder}" for key, folder in folders.items() if folder]
    return load_settings(config, [*(overrides or ()), *flags])


def world_folder(settings: Settings) -> Path:
    return Path(settings.world.folder) if settings.world.folder else DEFAULT_WORLD


def parse_cell(text: str) -> tuple[int, int]:
    try:
        x, y = map(int, text.split(","))
    except ValueError:
        raise UserError(f"{text!r} is not a cell. Write it as X,Y, like 12,30.") from None
    return x, y
