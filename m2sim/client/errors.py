from enum import StrEnum

from m2sim.errors import UserError


class Disconnected(UserError, ConnectionError):
    """The connection failed or has ended. The text holds the server's reason, if it gave one."""


class Unreachable(Disconnected):
    """Nothing took the connection."""


class Failure(StrEnum):
    NO_MAP = "no_map"  # the client does not have that map, or the cell is not on it
    NO_ROUTE = "no_route"
    BLOCKED = "blocked"  # by an actor, whom `blocker` names
    NO_PROGRESS = "no_progress"  # a door stays shut, a portal does not fire, or moves are refused


class NavigationError(UserError):
    """`go_to` did not arrive."""

    def __init__(self, reason: Failure, message: str, blocker: str | None = None) -> None:
        super().__init__(message)
        self.reason = reason
        self.blocker = blocker
