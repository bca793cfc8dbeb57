"""What clients and servers say to each other, whatever the encoding."""

from enum import IntEnum
from struct import Struct
from typing import NamedTuple

from m2sim.errors import UserError

HEADER = Struct("<iHHHH")  # recog, ident, param, tag, series
ENCODED_HEADER_BYTES = 16


class ProtocolError(UserError):
    """Bytes that do not follow the protocol."""


class CM(IntEnum):
    """What a client sends."""

    QUERYUSERNAME = 80
    QUERYBAGITEMS = 81
    QUERYCHR = 100
    NEWCHR = 101
    SELCHR = 103
    SELECTSERVER = 104
    OPENDOOR = 1002
    SOFTCLOSE = 1009
    LOGINNOTICEOK = 1018
    PROTOCOL = 2000
    IDPASSWORD = 2001
    TURN = 3010
    WALK = 3011
    SITDOWN = 3012
    RUN = 3013
    HIT = 3014
    HEAVYHIT = 3015
    BIGHIT = 3016
    SPELL = 3017
    POWERHIT = 3018
    LONGHIT = 3019
    WIDEHIT = 3024
    FIREHIT = 3025
    SAY = 3030
    HORSERUN = 3035


class SM(IntEnum):
    """What a server sends."""

    TURN = 10
    WALK = 11
    RUN = 13
    HIT = 14
    HEAVYHIT = 15
    BIGHIT = 16
    DIGUP = 20
    DIGDOWN = 21
    ALIVE = 27
    MOVEFAIL = 28
    DISAPPEAR = 30
    STRUCK = 31
    DEATH = 32
    NOWDEATH = 34
    HEAR = 40
    FEATURECHANGED = 41
    USERNAME = 42
    LOGON = 50
    NEWMAP = 51
    ABILITY = 52
    HEALTHSPELLCHANGED = 53
    MAPDESCRIPTION = 54
    SYSMESSAGE = 100
    CERTIFICATION_SUCCESS = 500
    CERTIFICATION_FAIL = 501
    PASSWD_FAIL = 503
    QUERYCHR = 520
    NEWCHR_SUCCESS = 521
    NEWCHR_FAIL = 522
    STARTPLAY = 525
    STARTFAIL = 526
    QUERYCHR_FAIL = 527
    OUTOFCONNECTION = 528
    PASSOK_SELECTSERVER = 529
    SELECTSERVER_OK = 530
    OPENDOOR_OK = 612
    OPENDOOR_LOCK = 613
    CLOSEDOOR = 614
    CLEAROBJECTS = 633
    CHANGEMAP = 634
    SENDNOTICE = 658
    AREASTATE = 766
    RECONNECT = 802
    GHOST = 803
    SERVERCONFIG = 5007
    HORSERUN = 5010
    SERVERCONFIG_OPENMIR2 = 11029


class Colour(IntEnum):
    """The param of SM_SYSMESSAGE and SM_HEAR: text colour + 256 * background."""

    RED = 0x38FF
    GREEN = 0xFFDB
    BLUE = 0xFCFF
    SPEECH = 0xFF00


class Message(NamedTuple):
    """A header and its body. The body stays encoded, since its parts are encoded one by one."""

    ident: int
    recog: int = 0
    param: int = 0
    tag: int = 0
    series: int = 0
    body: bytes = b""


class Ack(NamedTuple):
    """The plain-text answer to an action. `tick` is the server's clock in ms, or 0 if absent."""

    good: bool
    tick: int
