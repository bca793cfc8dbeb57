"""The phases of a guarded connection, and every way from one to another.

Anyone can send a login line with another player's name, and a server may answer it with a notice
before it refuses. So only a plain login line and then SM_LOGON settle who plays. Any other
connection has a budget of its own, and can get nobody else accused or slowed.

Both sides can send anything at any time, so a cue that a phase does not list changes nothing.
"""

from enum import Enum, auto


class Phase(Enum):
    OPENED = auto()  # no whole frame has come yet
    CLAIMED = auto()  # it is judged, under a name that may be anybody's
    UNREAD = auto()  # its login was not plain, so we do not even know its dialect
    CONFIRMED = auto()  # it is in the game, and draws on its character's budget
    UNPROVED = auto()  # it is in the game, and has only the name that the server shows
    KICKED = auto()  # it is not read, and waits for a gap in the server's output to be told why
    CLOSED = auto()  # follows any phase, when the connection ends


class Cue(Enum):
    PLAIN_LOGIN = auto()
    OTHER_LOGIN = auto()  # anything else in its place, or a second one
    LOGON = auto()  # from the server
    KICK = auto()


_KICK = {Cue.KICK: Phase.KICKED}
TRANSITIONS = {
    Phase.OPENED: {Cue.PLAIN_LOGIN: Phase.CLAIMED, Cue.OTHER_LOGIN: Phase.UNREAD, **_KICK},
    Phase.CLAIMED: {Cue.LOGON: Phase.CONFIRMED, Cue.OTHER_LOGIN: Phase.UNREAD, **_KICK},
    Phase.UNREAD: {Cue.LOGON: Phase.UNPROVED, **_KICK},
    Phase.CONFIRMED: _KICK,
    Phase.UNPROVED: _KICK,
    Phase.KICKED: {},
    Phase.CLOSED: {},
}
IN_GAME = Phase.CONFIRMED, Phase.UNPROVED
ENDED = Phase.KICKED, Phase.CLOSED
