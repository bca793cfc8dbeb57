from pathlib import Path
from typing import Annotated

import typer

from m2sim.cli import options
from m2sim.cli.database import data_folder
from m2sim.storage.backups import back_up

app = options.new_app()


@app.command()
def backup(
    file: Annotated[Path, typer.Argument(help="The file to write.")],
    data: options.DataOption = None,
    config: options.ConfigOption = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
) -> None:
    """Copy the accounts, characters, bans and history to one file, even while the server runs."""
    folder = data_folder(data, config, or_guards=True)
    back_up(folder, file, replace=force)
    print(f"Copied the database of {folder} to {file}.")
