import getpass
import json
import sys
from typing import Annotated

import typer

from m2sim.cli import options
from m2sim.cli.database import changing, data_folder, note, reading
from m2sim.errors import UserError
from m2sim.formats.access_lists import read_access_lists
from m2sim.formats.lines import Reader
from m2sim.formats.pack import find_envir
from m2sim.names import find_named, keys_of, name_key
from m2sim.runtime.printing import one_line
from m2sim.server.gms import describe_owner
from m2sim.server.login import fields
from m2sim.server.login.passwords import hash_password
from m2sim.storage.database import AccountRow, CharacterRow, Database

app = options.new_app()
app.info.help = "Manage accounts, their passwords and GMs' characters. A running server follows."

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
    """Set an account's password, and end its sessions. It is asked for, or read from stdin."""
    folder, password_hash = data_folder(data, config), hash_password(_read_password())
    with changing(folder) as database:
        database.set_password(_existing(database, name), password_hash)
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
        note(database, "delete account", account.key)
    print(one_line(f"Deleted {account.name}, with {' and '.join(characters) or 'no characters'}."))


@app.command()
def character(
    name: NameArgument,
    character_name: Annotated[str, typer.Argument(metavar="CHARACTER", help="Its new character.")],
    job: Annotated[int, typer.Option(min=0, max=2, help="0 warrior, 1 wizard, 2 taoist.")] = 0,
    sex: Annotated[int, typer.Option(min=0, max=1, help="0 male, 1 female.")] = 0,
    hair: Annotated[int, typer.Option(min=0, max=127, help="The hairstyle.")] = 0,
    data: options.DataOption = None,
    config: options.ConfigOption = None,
) -> None:
    """Create a character for an account. Only this can create a name in AdminList.txt."""
    if not fields.is_character(character_name):
        raise UserError(
            f"{character_name!r} cannot be a character: a name is letters and digits,"
            f" {fields.MIN_CHARACTER_BYTES} to {fields.MAX_CHARACTER_BYTES} {_GBK}."
        )
    with changing(data_folder(data, config)) as database:
        account, rows = _existing(database, name), _characters(database)
        for key in keys_of(character_name):
            if (row := rows.get(key)) and row.account is not None:
                raise UserError(f"the account {row.account} has {row.name} already.")
        owned_count = sum(row.account == account.key for row in rows.values())
        if owned_count >= fields.CHARACTERS_PER_ACCOUNT:
            raise UserError(f"the account {account.name} has no room for another character.")
        guest = find_named(rows, character_name)
        key = guest.key if guest else name_key(character_name)
        database.add_character(CharacterRow(key, character_name, account.key, job, sex, hair))
        note(database, "add character", f"{character_name} for {account.name}")
    print(f"Created {character_name} for {account.name}.")


@app.command()
def gms(
    data: options.DataOption = None,
    world: options.WorldOption = None,
    config: options.ConfigOption = None,
) -> None:
    """Show which account owns each name in the world's AdminList.txt."""
    settings = options.settings_from(config, None, world=world)
    envir = find_envir(options.world_folder(settings))
    lists = read_access_lists(Reader(envir, settings.world.encoding))
    with reading(data_folder(data, config)) as database:
        rows = _characters(database)
    for line, admin in lists.admins:
        print(f"{line.where}: {describe_owner(admin.name, find_named(rows, admin.name))}.")
    if not lists.admins:
        print(f"{envir} lists no GM. Name the server's world with --world.")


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


def _characters(database: Database) -> dict[str, CharacterRow]:
    return {row.key: row for row in database.characters()}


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
