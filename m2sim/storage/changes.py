"""The settings that were changed on the guard's page."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from m2sim.storage.database import Database


class Change(NamedTuple):
    value: Any
    configured: Any  # what the file, a variable or an option said at the time. None: nothing
    by: str
    date: str


def read_changes(database: Database) -> dict[str, Change]:
    """By the setting's name."""
    return {
        key: Change(json.loads(value), json.loads(configured), by, date)
        for key, value, configured, by, date in database.read("SELECT * FROM changed_settings")
    }


def write_changes(database: Database, changes: Mapping[str, Change]) -> None:
    """In place of all that were there."""
    rows = [
        (key, json.dumps(it.value), json.dumps(it.configured), it.by, it.date)
        for key, it in changes.items()
    ]
    with database.transaction() as sql:
        sql.execute("DELETE FROM changed_settings")
        sql.executemany("INSERT INTO changed_settings VALUES (?, ?, ?, ?, ?)", rows)
