"""Where M2 and the guard keep what they store."""

from pathlib import Path

from m2sim.errors import UserError
from m2sim.settings.model import Settings

M2_DATA = Path("m2sim-data")
GUARD_DATA = Path("m2gate-data")
RECORD_FILE = "offences.jsonl"  # in the guard's folder


def with_data_folder(
    settings: Settings,
    data: Path | None,
    *,
    no_data: bool,
    port: int | None,
    default: Path = M2_DATA,
) -> Settings:
    """Settles where a server stores. From here on, an empty `storage.folder` means nowhere."""
    if data and no_data:
        raise UserError("--data and --no-data contradict each other. Give one of them.")
    unnamed = "" if port == 0 else str(default)  # on a random port it is a throwaway server
    folder = "" if no_data else settings.storage.folder or unnamed
    storage = settings.storage.model_copy(update={"folder": folder})
    return settings.model_copy(update={"storage": storage})
