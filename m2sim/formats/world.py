"""Turns a world folder into the definition of what can be played in it."""

import logging
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from m2sim.definitions import Place, WorldDef
from m2sim.formats.files import FormatError
from m2sim.formats.findings import Finding, by_kind
from m2sim.formats.maps import load_map, probe_map
from m2sim.formats.pack import Pack, format_place, missing_map_folder, read_pack
from m2sim.settings.world import WorldSettings
from m2sim.terrain import Grid
from m2sim.terrain.grid import NEAREST_RINGS

SUMMARY_KINDS = 8  # lines of findings in the start-up summary
NO_START_POINT = (
    "No start point is usable. Add a line 'map x y' that names a free cell "
    "on a declared map whose file exists."
)

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class LoadedWorld:
    definition: WorldDef
    findings: Sequence[Finding]  # those that need no terrain; `m2sim check` finds the rest
    envir: Path

    def log_summary(self) -> None:
        """A few lines on what was loaded and what was skipped, however large the pack."""
        world, folder = self.definition, self.envir.parent
        _log.info(
            "%s: %d maps, %d portals, %d monsters, %d NPCs, %d start points",
            folder,
            len(world.maps),
            len(world.portals),
            sum(spawn.count for spawn in world.spawns),
            len(world.npcs),
            len(world.start_points),
        )
        for first, *others in by_kind(self.findings)[:SUMMARY_KINDS]:
            more = f" and {len(others)} more" if others else ""
            _log.warning("%s at %s%s: %s", first.kind, first.where, more, first.message)
        if self.findings:
            _log.warning("`m2sim check %s` lists these findings and looks for more", folder)


def load_world_with(folder: Path, settings: WorldSettings) -> LoadedWorld:
    """`load_world`, read as the `[world]` settings say."""
    return load_world(folder, settings.slow_front_images, encoding=settings.encoding)


def load_world(
    folder: str | PathLike[str], slow_front_images: Collection[int] = (), *, encoding: str = ""
) -> LoadedWorld:
    """Reads a Mir200 folder, its parent or a drawing's file. `load_grid` loads the maps later.

    Bad lines and absent maps become findings. A damaged map, or the lack of a usable start
    point, raises FormatError.
    """
    pack = read_pack(Path(folder), encoding)
    files = pack.map_files
    if absent := missing_map_folder(pack):
        raise FormatError(f"{pack.envir.parent}: {absent.message}")
    for path in dict.fromkeys(files.values()):
        probe_map(path)

    def load_grid(map_id: str) -> Grid:
        if map_id not in files:
            raise FormatError(f"{pack.envir.parent} has no map {map_id!r}.")
        return load_map(files[map_id], slow_front_images)

    start_points, unusable = _start_points(pack, load_grid)
    definition = WorldDef(
        maps={map_id: pack.maps[map_id].item for map_id in files},
        load_grid=load_grid,
        start_points=start_points,
        portals=[p for _, p in pack.portals if p.source.map in files and p.target.map in files],
        spawns=[spawn for _, spawn in pack.spawns if spawn.count and spawn.place.map in files],
        npcs=[npc for _, npc in pack.npcs if npc.place.map in files],
        fortifications=[f for _, f in pack.fortifications if f.hp and f.place.map in files],
        landmarks={name: place for name, place in _landmarks(pack).items() if place.map in files},
        monster_kinds=pack.monster_kinds,
        rules=pack.rules,
    )
    return LoadedWorld(definition, sorted(pack.findings + unusable), pack.envir)


def _start_points(
    pack: Pack, load_grid: Callable[[str], Grid]
) -> tuple[list[Place], list[Finding]]:
    map_ids = dict.fromkeys(place.map for _, place in pack.start_points)
    grids = {map_id: load_grid(map_id) for map_id in map_ids if map_id in pack.map_files}
    usable, findings = [], []
    for line, place in pack.start_points:
        if place.map not in grids:
            continue
        if grids[place.map].nearest_free(place.cell):
            usable.append(place)
        else:
            where = format_place(place)
            message = f"No cell within {NEAREST_RINGS} of {where} is free. Move the point."
            findings.append(line.finding("start_blocked", message))
    if not usable:
        raise FormatError(
            f"{pack.envir / 'StartPoint.txt'}: {NO_START_POINT} "
            f"`m2sim check {pack.envir.parent}` lists what is wrong."
        )
    return usable, findings


def _landmarks(pack: Pack) -> dict[str, Place]:
    landmarks = {}
    if gate := next((part for _, part in pack.fortifications if part.is_gate), None):
        # The gate's picture faces down and to the right, so that side is outside.
        x, y = gate.place.cell
        landmarks["castle"] = Place(gate.place.map, (x + 2, y + 2))
    return landmarks | {name.lower(): place for _, (name, place) in pack.landmarks}
