"""One client's connection as M2 knows it, and the states that it goes through.

    OPENED ──login line──► READING_NOTICE ──OK──► PLAYING
       └────────login line, with no notice set───────┘

Any state can go to CLOSED, and none comes back. A session has a player in the world exactly while
it is PLAYING. `sessions.Sessions` makes every transition.
"""

from dataclasses import dataclass
from enum import Enum, auto

from m2sim.protocol.records import LoginLine
from m2sim.server.directory import Character
from m2sim.server.links import GateLink

MAX_ACCOUNT_CHARACTERS = 20  # twice what a real one can have


class SessionState(Enum):
    OPENED = auto()
    READING_NOTICE = auto()
    PLAYING = auto()
    CLOSED = auto()


_TRANSITIONS = {
    SessionState.OPENED: {SessionState.READING_NOTICE, SessionState.PLAYING, SessionState.CLOSED},
    SessionState.READING_NOTICE: {SessionState.PLAYING, SessionState.CLOSED},
    SessionState.PLAYING: {SessionState.CLOSED},
    SessionState.CLOSED: set(),
}


@dataclass(eq=False, slots=True)
class Session:
    link: GateLink
    socket: int
    slot: int
    address: str
    opened_ms: int
    serial: int  # never used twice in a run, unlike a socket id or a player id
    state: SessionState = SessionState.OPENED
    login: LoginLine | None = None
    character: Character | None = None  # as it was admitted
    player_id: int = 0  # 0 until it is PLAYING
    # Its share of M2's time: see `intake`
    quota: int = 0
    quota_ms: int = 0  # when it last earned some
    # What the encoder has to know of this client
    old_ability: bool = False
    job: int = 0
    is_gm: bool = False  # as of the last line that it said
    tick_epoch: int = 0  # what the ticks in its acks count from
    look: bytes = b""  # the player's own, encoded
    run_through: frozenset[str] | None = None  # whom the client was told it may run through

    @property
    def account(self) -> str:
        """As the client gave it. Only `character.is_certified` proves it."""
        return self.login.account[:MAX_ACCOUNT_CHARACTERS] if self.login else ""

    def become(self, state: SessionState) -> None:
        assert state in _TRANSITIONS[self.state], f"{self.state} cannot become {state}"
        self.state = state
