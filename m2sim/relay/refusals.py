"""Why the gate turns a client away, and how that is counted and logged."""

import logging
from collections import Counter
from enum import Enum

from m2sim.relay.client import Address

log = logging.getLogger("gate")

_LOG_PERIOD_MS = 10_000
_LINES_PER_PERIOD = 20  # for each reason, so that a flood cannot fill the disk


class Refusal(Enum):
    """What the client is told, and the setting that decides it."""

    CONNECTIONS = "The gate is full.", "gate.max_connections"
    PER_ADDRESS = "Too many connections from your address.", "gate.max_connections_per_address"
    LOGIN_TIMEOUT = "No login line came in time.", "gate.login_timeout_ms"
    FRAME_SIZE = "A frame was too large.", "gate.max_frame_bytes"
    FRAME_RATE = "Too many frames.", "gate.max_frames_per_s"
    QUEUED_OUTPUT = "Too much was left unread.", "gate.max_queued_bytes"
    LINK_BACKLOG = "The server is busy. Try again soon.", "gate.max_link_backlog_bytes"
    DEAD_PEER = "The connection stopped answering.", "gate.dead_peer_ms"
    PROXY_HEADER = "A PROXY header must come first.", "gate.proxy_networks"
    UNLISTED_PROXY = "A PROXY header came from an unlisted address.", "gate.proxy_networks"
    DIALECT = "The server speaks another dialect.", "protocol.dialect"
    NO_LOGIN = "The first frame must be a login line.", ""
    GARBAGE = "That was not the Mir2 protocol.", ""
    LINK_DOWN = "The game server is down. Try again soon.", ""
    SHUTDOWN = "The server is shutting down.", ""

    def __init__(self, text: str, setting: str) -> None:
        self.word = self.name.lower()
        self.message = f"Disconnected ({self.word}): {text}"
        self.advice = f"{text} See {setting}." if setting else text


class RefusalLog:
    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self._this_period: Counter[str] = Counter()
        self._period_ends_ms = _LOG_PERIOD_MS

    def record(self, refusal: Refusal, address: Address, detail: str = "") -> None:
        self.counts[refusal.word] += 1
        self._this_period[refusal.word] += 1
        if self._this_period[refusal.word] <= _LINES_PER_PERIOD:
            log.warning(
                "closed %s, %s: %s%s",
                address,
                refusal.word,
                refusal.advice,
                detail and f" ({detail})",
                extra={"fields": {"address": str(address), "reason": refusal.word}},
            )

    def tick(self, awake_ms: int) -> None:
        if awake_ms >= self._period_ends_ms:
            for word, count in self._this_period.items():
                if count > _LINES_PER_PERIOD:
                    log.warning("closed %d more, %s", count - _LINES_PER_PERIOD, word)
            self._this_period.clear()
            self._period_ends_ms = awake_ms + _LOG_PERIOD_MS
