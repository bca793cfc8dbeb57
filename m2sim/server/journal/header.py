"""A journal's first record: the settings and the world that the run had."""

import hashlib
import json
from dataclasses import replace
from datetime import datetime
from operator import attrgetter
from pathlib import Path

from pydantic import ValidationError

from m2sim.definitions import WorldDef, step_times_ms
from m2sim.server.journal.records import FORMAT, VERSION, JournalError, JournalReader, Record
from m2sim.settings.loading import FIELDS
from m2sim.settings.model import Settings
from m2sim.world.world import World

RULE_SECTIONS = {"world", "movement", "anticheat", "monsters"}  # no secret is in any of these

# By the first version that has it, each change that can give a replay other verdicts.
CHANGES = {
    2: ["The rules for lag, placement and monsters are new."],
    3: [
        "The speed check forgives 100 ms at a change of map.",
        "A monster or patrol drops its path as soon as a door on it shuts.",
        "More look-alike letters make two names the same character.",
        "Folders are read differently: encodings, the choice of table and folders in !Setup.txt, "
        "percentages in MonGen.txt, and Shanda maps of a wrong size.",
    ],
}

_traits = attrgetter("hp", "hostile", "mobile", "rest_ms")


def header_of(world: World, started: datetime) -> Record:
    settings = world.settings.model_dump(mode="json", include=RULE_SECTIONS)
    if folder := settings["world"]["folder"]:
        settings["world"]["folder"] = str(Path(folder).resolve())
    return {
        "format": FORMAT,
        "version": VERSION,
        "started": started.isoformat(timespec="seconds"),
        "settings": settings,
        "step_ms": step_times_ms(world.settings.movement, world.definition.rules),
        "lists": list_fingerprints(world.definition),
    }


def list_fingerprints(world: WorldDef) -> dict[str, str]:
    """Hashes of what the Envir files say. Maps have their own, recorded as each is opened."""
    rules = world.rules
    lists = {
        "start points": world.start_points,
        "portals": [(portal.source, portal.target) for portal in world.portals],
        "spawns": [(s.place, s.kind.name, s.kind.step_ms, s.radius, s.count) for s in world.spawns],
        "monsters": [(s.respawn_ms, s.cluster_percent, *_traits(s.kind)) for s in world.spawns],
        "map flags": {spec.id: dict(spec.flags) for spec in world.maps.values()},
        "movement rules": (rules.walk_ms, rules.run_ms, sorted(rules.run_through)),
        "NPCs": [(npc.place, npc.waypoints) for npc in world.npcs],
        "castle": [(part.place, part.hp, part.is_open) for part in world.fortifications],
    }
    return {
        name: hashlib.sha256(json.dumps(items, separators=(",", ":")).encode()).hexdigest()[:16]
        for name, items in lists.items()
    }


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


def changes_since(journal: JournalReader) -> list[str]:
    later = range(int(journal.header["version"]) + 1, VERSION + 1)
    return [change for version in later for change in CHANGES[version]]


def other_lists(journal: JournalReader, world: WorldDef) -> list[str]:
    """The names of the lists that do not read as they did in the run."""
    recorded = journal.header.get("lists", {})
    return [name for name, it in list_fingerprints(world).items() if recorded.get(name, it) != it]


def with_recorded_step(journal: JournalReader, world: WorldDef) -> WorldDef:
    """Versions 1 and 2 record no step. They ran with the folder's, however short."""
    match journal.header.get("step_ms", [world.rules.walk_ms, world.rules.run_ms]):
        case [int() | None as walk_ms, int() | None as run_ms]:
            rules = replace(world.rules, walk_ms=walk_ms, run_ms=run_ms, min_step_ms=1)
            return replace(world, rules=rules)
    raise JournalError(f"{journal.path} has a damaged header.")
