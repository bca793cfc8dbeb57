"""A journal's first record: the settings and the world that the run had."""

from pydantic import ValidationError

from m2sim.server.journal.records import JournalError, JournalReader
from m2sim.settings import Settings
from m2sim.settings.loading import FIELDS


def recorded_settings(journal: JournalReader) -> Settings:
    """The run's settings, without those that have been retired since."""
    tables = {
        section: {name: value for name, value in table.items() if f"{section}.{name}" in FIELDS}
        for section, table in journal.header.get("settings", {}).items()
        if isinstance(table, dict)
    }
    if tables.get("world", {}).get("encoding") == "auto":  # an earlier name for the default
        del tables["world"]["encoding"]
    try:
        return Settings.model_validate({name: table for name, table in tables.items() if table})
    except ValidationError as error:
        where = ".".join(map(str, error.errors()[0]["loc"]))
        raise JournalError(f"{journal.path} has a setting that cannot be used: {where}.") from None
