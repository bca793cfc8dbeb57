"""The phases of a guarded connection, and every way from one to another.

Anyone can send a login line with another player's name. So a connection draws on the character's
budget only once the server has answered that login. Until then it has one that belongs to the name
and the address together, and can get nobody else accused or slowed.

Both sides can send anything at any time, so a cue that a phase does not list changes nothing.
"""

from enum import Enum, auto


class Phase(Enum):
    OPENED = auto()  # no whole frame has come yet
    UNJUDGED = auto()  # it began with something other than a login line, and passes unread
    UNCONFIRMED = auto()  # its moves are judged, under a name that may be anybody's
    CONFIRMED = auto()  # the server has accepted the login
    PLAYING = auto()  # the server has put the character on a map
    KICKED = auto()  # it is not read, and waits for a gap in the server's output to be told why
    CLOSED = auto()  # follows any phase, when the connection ends


class Cue(Enum):
    LOGIN_LINE = auto()  # from the client
    OTHER_BYTES = auto()  # from the client, where a login line was due
    ACCEPTED = auto()  # from the server: its notice, or a place
    PLACED = auto()  # from the server
    KICK = auto()


TRANSITIONS = {
    Phase.OPENED: {Cue.LOGIN_LINE: Phase.UNCONFIRMED, Cue.OTHER_BYTES: Phase.UNJUDGED},
    Phase.UNJUDGED: {Cue.LOGIN_LINE: Phase.UNCONFIRMED},
    Phase.UNCONFIRMED: {Cue.ACCEPTED: Phase.CONFIRMED, Cue.KICK: Phase.KICKED},
    Phase.CONFIRMED: {Cue.PLACED: Phase.PLAYING, Cue.KICK: Phase.KICKED},
    Phase.PLAYING: {Cue.KICK: Phase.KICKED},
    Phase.KICKED: {},
    Phase.CLOSED: {},
}
JUDGED = Phase.PLAYING, Phase.CONFIRMED, Phase.UNCONFIRMED
ENDED = Phase.KICKED, Phase.CLOSED
