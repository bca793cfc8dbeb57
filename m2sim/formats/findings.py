"""What can be wrong with a world folder, and where."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, get_args

Severity = Literal["error", "warning", "note"]

# An error is something that the files ask for and that cannot work.
SEVERITIES: dict[str, Severity] = {
    "file_unreadable": "error",
    "include_failed": "error",
    "stray_line": "warning",
    "line_undecodable": "warning",
    "encoding_doubtful": "warning",
    "wide_punctuation": "warning",
    "map_malformed": "error",
    "map_declared_twice": "warning",
    "map_flag_ignored": "warning",
    "map_file_missing": "error",
    "map_unreadable": "error",
    "client_map_missing": "error",
    "client_map_unreadable": "error",
    "client_map_differs": "error",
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
    "value_changed": "warning",
    "monster_malformed": "error",
    "monster_value_changed": "warning",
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
    "deny_malformed": "error",
    "deny_odd_name": "warning",
    "admin_malformed": "error",
    "admin_no_address": "warning",
    "setting_invalid": "warning",
}


@dataclass(frozen=True, order=True)
class Finding:
    file: str  # relative to Envir
    line: int  # from 1; 0 stands for the whole file
    kind: str
    message: str
    is_note: bool = False  # the settings in force make it harmless

    @property
    def severity(self) -> Severity:
        return "note" if self.is_note else SEVERITIES[self.kind]

    @property
    def where(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


def by_kind(findings: Iterable[Finding]) -> list[list[Finding]]:
    """The findings of each kind and severity, errors first."""
    groups: dict[tuple[int, str], list[Finding]] = {}
    for finding in sorted(findings):
        rank = get_args(Severity).index(finding.severity)
        groups.setdefault((rank, finding.kind), []).append(finding)
    return [groups[key] for key in sorted(groups)]
