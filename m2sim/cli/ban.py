import json
from typing import Annotated

import typer

from m2sim.cli import options
from m2sim.cli.database import changing, data_folder, note, operator, reading
from m2sim.errors import UserError
from m2sim.runtime.printing import one_line
from m2sim.storage.bans import BanKind, Bans, new_ban, parse_duration_s, refuse_an_address
from m2sim.storage.history import readable_date

app = options.new_app()
app.info.help = "Add, list and lift bans. A running server follows within a second."


@app.command()
def add(
    character: Annotated[str | None, typer.Option(metavar="NAME", help="Ban a character.")] = None,
    account: Annotated[str | None, typer.Option(metavar="NAME", help="Ban an account.")] = None,
    address: Annotated[
        str | None, typer.Option(metavar="IP", help="Ban an address, or a range: 192.0.2.0/24.")
    ] = None,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="The player is told this.")] = "",
    duration: Annotated[
        str | None, typer.Option("--for", metavar="TIME", help="Such as 30m or 7d. Else no end.")
    ] = None,
    data: options.DataOption = None,
    config: options.ConfigOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Ban a character, an account or an address."""
    values: dict[BanKind, str | None] = {
        "character": character,
        "account": account,
        "address": address,
    }
    given = [(kind, value) for kind, value in values.items() if value is not None]
    if len(given) != 1:
        raise UserError("give one of --character, --account and --address.")
    duration_s = None if duration is None else parse_duration_s(duration)
    ban = new_ban(*given[0], by=operator(), reason=reason, duration_s=duration_s)
    with changing(data_folder(data, config, or_guards=True)) as database:
        if not database.knows_name(ban.value):
            refuse_an_address(ban.kind, ban.value)
        database.delete_ended_bans()
        (ban,) = database.add_bans([ban])
        note(database, "ban", f"{ban.id}: {ban}")
    print(json.dumps(ban.to_json()) if as_json else one_line(f"Ban {ban.id}: {ban}"))


@app.command()
def lift(
    id: Annotated[int, typer.Argument(metavar="ID", help="As `m2sim ban list` shows it.")],
    data: options.DataOption = None,
    config: options.ConfigOption = None,
) -> None:
    """End a ban."""
    with changing(data_folder(data, config, or_guards=True)) as database:
        ban = next((ban for ban in database.bans() if ban.id == id), None)
        if ban is None:
            raise UserError(f"there is no ban {id}. `m2sim ban list` shows them all.")
        database.delete_ban(ban)
        note(database, "lift ban", f"{ban.id}: {ban}")
        others = Bans(database.bans()).sharing(ban)
    print(one_line(f"Lifted ban {ban.id}: {ban}"))
    for other in others:
        print(one_line(f"Ban {other.id} still holds: {other}"))


@app.command("list")
def list_bans(
    data: options.DataOption = None,
    config: options.ConfigOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """List the bans in force, newest first. A world's Deny*List.txt files are not among them."""
    with reading(data_folder(data, config, or_guards=True)) as database:
        bans = list(database.bans())
    if as_json:
        print(json.dumps({"bans": [ban.to_json() for ban in bans]}))
    else:
        lines = [f"{ban.id}: {ban}, by {ban.by} on {readable_date(ban.date_s)}" for ban in bans]
        print("\n".join(map(one_line, lines)) or "No ban is in force.")


@app.command()
def log(
    last: Annotated[int, typer.Option(min=1, metavar="N", help="How many to show.")] = 50,
    search: Annotated[str, typer.Option(metavar="TEXT", help="Only entries that hold it.")] = "",
    data: options.DataOption = None,
    config: options.ConfigOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Show what operators and GMs did, and who did it: bans, kicks, moves and the rest."""
    with reading(data_folder(data, config, or_guards=True)) as database:
        actions = database.actions(last, search.strip())[::-1]
    if as_json:
        print(json.dumps({"actions": [action._asdict() for action in actions]}))
    else:
        lines = [f"{action.date} {action}" for action in actions]
        print(
            "\n".join(map(one_line, lines))
            or ("Nothing matches." if search else "Nothing is recorded.")
        )
