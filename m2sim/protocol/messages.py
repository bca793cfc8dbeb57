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
    DELCHR = 102
    SELCHR = 103
    SELECTSERVER = 104
    PICKUP = 1001
    OPENDOOR = 1002
    BUTCH = 1007
    SOFTCLOSE = 1009
    LOGINNOTICEOK = 1018
    WANTMINIMAP = 1033
    GUILDUPDATENOTICE = 1040
    GUILDUPDATERANKINFO = 1041
    PROTOCOL = 2000
    IDPASSWORD = 2001
    ADDNEWUSER = 2002
    CHANGEPASSWORD = 2003
    UPDATEUSER = 2004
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
    CRSHIT = 3036
    TWINHIT = 3038


class SM(IntEnum):
    """What a server sends."""

    RUSH = 6
    RUSHKUNG = 7
    BACKSTEP = 9
    TURN = 10
    WALK = 11
    SITDOWN = 12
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
    DAYCHANGING = 46
    LOGON = 50
    NEWMAP = 51
    ABILITY = 52
    HEALTHSPELLCHANGED = 53
    MAPDESCRIPTION = 54
    SYSMESSAGE = 100
    WHISPER = 103
    GUILDMESSAGE = 104
    SENDMYMAGIC = 211
    CERTIFICATION_SUCCESS = 500
    CERTIFICATION_FAIL = 501
    PASSWD_FAIL = 503
    NEWID_SUCCESS = 504
    NEWID_FAIL = 505
    CHGPASSWD_SUCCESS = 506
    CHGPASSWD_FAIL = 507
    QUERYCHR = 520
    NEWCHR_SUCCESS = 521
    NEWCHR_FAIL = 522
    DELCHR_SUCCESS = 523
    DELCHR_FAIL = 524
    STARTPLAY = 525
    STARTFAIL = 526
    QUERYCHR_FAIL = 527
    OUTOFCONNECTION = 528
    PASSOK_SELECTSERVER = 529
    SELECTSERVER_OK = 530
    NEEDUPDATE_ACCOUNT = 531
    UPDATEID_SUCCESS = 532
    UPDATEID_FAIL = 533
    OPENDOOR_OK = 612
    OPENDOOR_LOCK = 613
    CLOSEDOOR = 614
    SENDUSEITEMS = 621
    CLEAROBJECTS = 633
    CHANGEMAP = 634
    MERCHANTSAY = 643
    CHANGELIGHT = 654
    CHARSTATUSCHANGED = 657
    SENDNOTICE = 658
    READMINIMAP_OK = 710
    READMINIMAP_FAIL = 711
    SUBABILITY = 752
    AREASTATE = 766
    SPACEMOVE_HIDE = 800
    SPACEMOVE_SHOW = 801
    RECONNECT = 802
    GHOST = 803
    SPACEMOVE_HIDE2 = 806
    SPACEMOVE_SHOW2 = 807
    ADJUST_BONUS = 811
    SERVERCONFIG = 5007
    GAMEGOLDNAME = 5008
    HORSERUN = 5010
    SERVERCONFIG_OPENMIR2 = 11029


class Colour(IntEnum):
    """The param of a line of chat or a system message: text colour + 256 * background."""

    RED = 0x38FF
    GREEN = 0xFFDB
    BLUE = 0xFCFF
    SPEECH = 0xFF00
    SHOUT = 0x9700
    WHISPER = 0xFFFC
    GROUP = 0xFFC4
    GM_WHISPER = RED
    GUILD = GREEN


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
