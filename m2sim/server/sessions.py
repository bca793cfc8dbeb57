"""The gates that are connected, and the clients behind each."""

from dataclasses import dataclass, field

from m2sim.protocol.link import LinkReader
from m2sim.protocol.records import LoginLine
from m2sim.protocol.stats import GateStats
from m2sim.relay import Peer


@dataclass(eq=False, slots=True)
class GateLink:
    number: int
    peer: Peer
    address: str
    heard_ms: int
    heartbeat_due_ms: int | None = None
    reader: LinkReader = field(default_factory=LinkReader)
    sessions: dict[int, "Session"] = field(default_factory=dict)  # by socket id
    stats: GateStats | None = None  # its last answer to `GameServer.ask_gates_for_stats`
    is_up: bool = True

    def write(self, data: bytes) -> None:
        if self.is_up and data:
            self.peer.write(data)

    def player_ids(self) -> tuple[int, ...]:
        return tuple(session.player_id for session in self.sessions.values() if session.player_id)


@dataclass(eq=False, slots=True)
class Session:
    link: GateLink
    socket: int
    slot: int
    address: str
    opened_ms: int
    login: LoginLine | None = None
    old_ability: bool = False
    job: int = 0
    run_through: frozenset[str] | None = None  # whom the client believes it may run through
    player_id: int = 0  # 0 until it has entered the world
