"""Where the gate's settings come from, and which of them a guard has no use for."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from m2sim.settings.loading import Loaded

log = logging.getLogger(__name__)

# A name that ends in a dot stands for its whole section.
_USED = (
    "gate.",
    "guard.",
    "protocol.",
    "discipline.",
    "console.",
    "log.",
    "anticheat.",
    "storage.folder",
    "storage.max_kicks",
)
_UNUSED = ("console.gate", "anticheat.kick")
_UNUSED_BY_PROXY = (
    "gate.m2",
    "gate.link_timeout_ms",
    "gate.max_link_backlog_bytes",
    "gate.max_frames_per_s",
    "guard.enabled",
)
_UNUSED_ON_LINK = ("guard.upstream", "guard.gates", "guard.spread_addresses")
_INSTEAD = {"anticheat.kick": "guard.mode", "movement.step_ms": "guard.step_ms"}


@dataclass(frozen=True)
class Configuration:
    loaded: Loaded  # at the start
    read: Callable[[], Loaded]  # again, from the file, the variables and the options
    file: Path | None
    reload_wanted: asyncio.Event = field(default_factory=asyncio.Event)  # SIGHUP sets it


def warn_of_unused(loaded: Loaded, *, is_on_link: bool) -> None:
    unused = (*_UNUSED, *(_UNUSED_ON_LINK if is_on_link else _UNUSED_BY_PROXY))
    for key in loaded.chosen():
        if key in unused or not key.startswith(_USED):
            advice = f": set {_INSTEAD[key]}" if key in _INSTEAD else ""
            log.warning("%s has no effect on the guard%s", key, advice)
