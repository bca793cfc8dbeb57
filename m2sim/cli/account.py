import getpass
import json
import sys
from typing import Annotated

import typer

from m2sim.cli import options
from m2sim.cli.database import changing, data_folder, note, reading
from m2sim.errors import UserError
from m2sim.names import name_key
from m2sim.runtime.printing import one_line
from m2sim.server.login import fields
from m2sim.server.login.passwords import hash_password
from m2sim.storage.database import AccountRow, Database
from m2sim.storage.history import DELETE_ACCOUNT

app = options.new_app()
app.info.help = "Add, list and delete accounts, and set passwords. A running server follows."

NameArgument = Annotated[str, typer.Argument(metavar="NAME", help="The account's name.")]

_GBK = "bytes of GBK (a Chinese character takes two)"


@app.command()
def add(
    name: NameArgument, data: options.DataOption = None, config: options.ConfigOption = None
) -> None:
    """Add an account. Its password is asked for, or read from stdin."""
    folder = data_folder(data, config, must_exist=False)
    row = AccountRow(_key(name), name, hash_password(_read_password()))
    with changing(folder) as database:
        if database.account(name) or not database.add_account(row):
            raise UserError(f"the account {name} exists. `m2sim account password` changes it.")
        note(database, "add account", name)
    print(f"Added {name}.")


@app.command()
def password(
    name: NameArgument, data: options.DataOption = None, config: options.ConfigOption = None
) -> None:
    """Set an account's password. It is asked for, or read from stdin."""
    folder, password_hash = data_folder(data, config), hash_password(_read_password())
    with changing(folder) as database:
        database.set_password(_existing(database, name).key, password_hash)
        note(database, "set password", name)
    print(f"Changed the password of {name}.")


@app.command()
def delete(
    name: NameArgument, data: options.DataOption = None, config: options.ConfigOption = None
) -> None:
    """Delete an account and its characters for good. Its kicks and bans stay."""
    with changing(data_folder(data, config)) as database:
        account = _existing(database, name)
        characters = database.delete_account(account.key)
        note(database, DELETE_ACCOUNT, account.key)
    print(one_line(f"Deleted {account.name}, with {' and '.join(characters) or 'no characters'}."))


@app.command("list")
def list_accounts(
    data: options.DataOption = None,
    config: options.ConfigOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """List accounts, their characters, and where each was last saved."""
    with reading(data_folder(data, config)) as database:
        characters, accounts = database.characters(), database.accounts()
    owned: dict[str | None, list[dict[str, object]]] = {account.key: [] for account in accounts}
    for row in characters:
        if row.account in owned:
            cell = None if row.map is None else [row.x, row.y]
            owned[row.account].append({"name": row.name, "map": row.map, "cell": cell})
    if as_json:
        listing = [{"name": each.name, "characters": owned[each.key]} for each in accounts]
        print(json.dumps({"accounts": listing}))
        return
    for account in accounts:
        places = "; ".join(map(_describe, owned[account.key])) or "no characters"
        print(one_line(f"{account.name}: {places}"))


def _describe(character: dict[str, object]) -> str:
    match character:
        case {"name": name, "map": map_id, "cell": [x, y]}:
            return f"{name} at {map_id} {x},{y}"
    return f"{character['name']} (not yet played)"


def _existing(database: Database, name: str) -> AccountRow:
    if account := database.account(name):
        return account
    raise UserError(f"there is no account {name}. `m2sim account list` shows them all.")


def _key(name: str) -> str:
    if not fields.is_account(name):
        raise UserError(
            f"{name!r} cannot be an account: a name is 1 to {fields.MAX_ACCOUNT_BYTES} {_GBK},"
            " with no space or slash."
        )
    return name_key(name)


def _read_password() -> str:
    try:
        if sys.stdin.isatty():
            typed = getpass.getpass("Password: ")
            if typed != getpass.getpass("Once more: "):
                raise UserError("the two passwords differ.")
        else:
            typed = sys.stdin.readline(1024).rstrip("\r\n")
    except (EOFError, UnicodeDecodeError):
        typed = ""
    if not fields.is_password(typed):
        raise UserError(f"a password is 1 to {fields.MAX_PASSWORD_BYTES} {_GBK}, with no slash.")
    return typed
