"""What the commands that work on a server's database share."""

import getpass
import os
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from m2sim.cli import options
from m2sim.errors import UserError
from m2sim.settings.folders import GUARD_DATA, M2_DATA
from m2sim.settings.model import Settings
from m2sim.storage.database import Database
from m2sim.storage.file import FILE_NAME
from m2sim.storage.history import OperatorAction


def data_folder(
    data: Path | None, config: Path | None, *, must_exist: bool = True, or_guards: bool = False
) -> Path:
    """`or_guards`: the command is for the guard too, so its folder will do where M2 has none."""
    settings = options.settings_from(config, None, data=data)
    folder = Path(settings.storage.folder or (_either_hosts(settings) if or_guards else M2_DATA))
    if must_exist and not os.path.lexists(folder / FILE_NAME):
        raise UserError(
            f"there is no {folder.absolute() / FILE_NAME}. Name the server's folder with --data."
        )
    return folder


def _either_hosts(settings: Settings) -> Path:
    if not M2_DATA.exists():
        is_guard = GUARD_DATA.exists() or settings.guard.upstream or settings.guard.gates
        return GUARD_DATA if is_guard else M2_DATA
    if GUARD_DATA.exists():
        print(f"note: using ./{M2_DATA}. For the guard, add --data {GUARD_DATA}", file=sys.stderr)
    return M2_DATA


def reading(folder: Path) -> closing[Database]:
    return closing(Database(folder, read_only=True))


@contextmanager
def changing(folder: Path) -> Iterator[Database]:
    """One transaction, which keeps a running server waiting: ask the user nothing inside it."""
    is_new = not os.path.lexists(folder / FILE_NAME)
    with closing(Database(folder)) as database, database.transaction():
        yield database
    if is_new:  # which tells someone who is in the wrong directory
        print(f"note: made a new database in {folder.absolute()}", file=sys.stderr)


def operator() -> str:
    try:
        return f"shell {getpass.getuser()}"
    except (KeyError, OSError, ImportError):  # a container's user may have no name
        return "shell"


def note(database: Database, action: str, detail: str) -> None:
    """Store who did it. A running server sees this, logs it and follows."""
    database.add_actions([OperatorAction.now(operator(), action, detail)], from_shell=True)
