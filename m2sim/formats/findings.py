"""What can be wrong with a world folder, and where."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

Severity = Literal["error", "warning"]

# An error is something that the files ask for and that cannot work.
SEVERITIES: dict[str, Severity] = {
    "file_unreadable": "error",
    "include_failed": "error",
    "stray_line": "warning",
    "map_malformed": "error",
    "map_declared_twice": "warning",
    "map_file_missing": "error",
    "map_unreadable": "error",
    "portal_malformed": "error",
    "portal_undeclared_map": "error",
    "portal_source_blocked": "error",
    "portal_target_blocked": "error",
    "portal_conflict": "warning",
    "portal_unreachable": "warning",
    "portal_needs_corner_cut": "warning",
    "spawn_malformed": "error",
    "spawn_undeclared_map": "error",
    "spawn_no_walkable_cell": "error",
    "spawn_unknown_monster": "warning",
    "spawn_zero_minutes": "warning",
    "spawn_too_large": "warning",
    "monster_malformed": "error",
    "monster_table_missing": "warning",
    "start_malformed": "error",
    "start_undeclared_map": "error",
    "start_blocked": "warning",
    "no_start_point": "error",
    "npc_malformed": "error",
    "npc_undeclared_map": "warning",
    "npc_blocked": "warning",
    "patrol_malformed": "error",
    "patrol_unknown_npc": "error",
    "patrol_blocked": "warning",
    "landmark_malformed": "error",
    "landmark_undeclared_map": "error",
    "landmark_blocked": "warning",
    "minimap_malformed": "warning",
    "castle_undeclared_map": "warning",
    "setting_invalid": "warning",
}


@dataclass(frozen=True, order=True)
class Finding:
    file: str  # relative to Envir
    line: int  # from 1; 0 stands for the whole file
    kind: str
    message: str

    @property
    def severity(self) -> Severity:
        return SEVERITIES[self.kind]

    @property
    def where(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


def by_kind(findings: Iterable[Finding]) -> dict[str, list[Finding]]:
    """The findings of each kind, errors first."""
    groups: dict[str, list[Finding]] = {}
    for finding in sorted(findings, key=lambda found: (found.severity, found.kind, found)):
        groups.setdefault(finding.kind, []).append(finding)
    return groups
