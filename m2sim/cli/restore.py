from pathlib import Path
from typing import Annotated

import typer

from m2sim.cli import options
from m2sim.cli.database import data_folder
from m2sim.storage import backups

app = options.new_app()


@app.command()
def restore(
    file: Annotated[Path, typer.Argument(help="A backup, or any whole copy of the database.")],
    data: options.DataOption = None,
    config: options.ConfigOption = None,
) -> None:
    """Put a backup in the database's place. Stop the server first.

    The database that was there is kept beside it under another name.
    """
    folder = data_folder(data, config, must_exist=False, or_guards=True)
    kept = backups.restore(folder, file)
    print(f"Restored {file} to {folder.absolute()}.")
    if kept:
        print(f"The database that was there is now {kept}.")
