"""Reads the monster table of a SQLite database, which later engines have in place of Paradox."""

import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from m2sim.formats.files import FormatError, decode
from m2sim.formats.paradox import Row

SIGNATURE = b"SQLite format 3\0"

_FIND_TABLE = """
    SELECT name FROM sqlite_master WHERE type = 'table' AND lower(name) IN ('monster', 'monsters')
"""


def read_sqlite_monsters(path: Path, encoding_of: Callable[[bytes], str]) -> list[Row]:
    """The rows, by lower-case column name. Nulls are left out."""
    # Opened as immutable, so that SQLite leaves no journal or lock file in the folder.
    uri = f"{path.absolute().as_uri()}?mode=ro&immutable=1"
    try:
        with closing(sqlite3.connect(uri, uri=True)) as database:
            if not (table := database.execute(_FIND_TABLE).fetchone()):
                raise FormatError("this SQLite database has no table called Monster.")
            database.text_factory = bytes  # Delphi programs store GBK in it
            cursor = database.execute(f"SELECT * FROM {table[0]}")
            names, records = [column[0].lower() for column in cursor.description], cursor.fetchall()
    except (sqlite3.Error, UnicodeError) as error:
        raise FormatError(f"this SQLite database is damaged: {error}.") from None
    texts = (value for record in records for value in record if isinstance(value, bytes))
    encoding = encoding_of(b"\n".join(texts))
    return [
        {
            name: decode(value, encoding) if isinstance(value, bytes) else value
            for name, value in zip(names, record, strict=True)
            if value is not None
        }
        for record in records
    ]
