"""A gate's figures. It sends them only when M2 asks: GM_TEST with the payload STATS_REQUEST."""

import json
from dataclasses import asdict, dataclass, field
from typing import Self

STATS_REQUEST = b"stats"
_MAX_REASONS = 32


@dataclass(slots=True)
class GateStats:
    """Up is from clients towards M2. Counts run from the gate's start."""

    clients: int = 0
    """Admitted and still connected, logged in or not."""
    connections: int = 0
    frames_up: int = 0
    bytes_up: int = 0
    packets_down: int = 0
    bytes_down: int = 0
    refusals: dict[str, int] = field(default_factory=dict)
    """Clients that the gate turned away or closed, by reason."""
    link_backlog_bytes: int = 0
    """Waiting now to go to M2."""
    queued_bytes: int = 0
    """Waiting now to go to clients, in all and for the furthest behind."""
    max_queued_bytes: int = 0
    cpu_seconds: float = 0.0

    def to_bytes(self) -> bytes:
        return json.dumps(asdict(self), separators=(",", ":")).encode()

    @classmethod
    def from_bytes(cls, payload: bytes) -> Self | None:
        """None if it is not a JSON object. A figure that is missing or absurd reads as 0."""
        try:
            sent = json.loads(payload)
        except (ValueError, RecursionError):
            return None
        if not isinstance(sent, dict):
            return None
        stats = cls()
        for name, zero in asdict(stats).items():
            if name != "refusals" and _is_figure(sent.get(name)):
                setattr(stats, name, type(zero)(sent[name]))
        if isinstance(refusals := sent.get("refusals"), dict):
            for reason, count in list(refusals.items())[:_MAX_REASONS]:
                if reason.isascii() and reason.isidentifier() and _is_figure(count):
                    stats.refusals[reason] = int(count)
        return stats


def _is_figure(value: object) -> bool:
    return isinstance(value, int | float) and 0 <= value < 2**63
