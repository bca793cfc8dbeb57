"""What goes into messages: binary records (raw, still to be encoded) and the login line."""

from struct import Struct
from typing import NamedTuple, Self

from m2sim.language import Text
from m2sim.protocol.dialects import DIALECTS, Dialect
from m2sim.protocol.messages import CM, ENCODED_HEADER_BYTES, HEADER, ProtocolError
from m2sim.protocol.text import to_gbk

ENCODED_CHAR_DESC_BYTES = 11  # where the name starts in the body of SM_TURN
ENCODED_USER_ENTRY_BYTES = 198  # where TUserEntryAdd starts in the body of CM_ADDNEWUSER

_USER_ENTRY = Struct("<11p11p126x")
_CHAR_DESC = Struct("<II")
_BODY_WL = Struct("<IIii")
_ABILITY = Struct("<H10H4H2I6H")
_OLD_ABILITY = Struct("<H10B4H4x2I2H4B")
_LOGIN_FORM = Text(
    "a login line is **account/character/cert/version/code",
    "登录信息的格式是 **账号/角色/认证号/版本/代码",
)
_LAST_OLD_VERSION = 100_000_000
_OPENING_IDENTS = (CM.PROTOCOL, CM.IDPASSWORD, CM.ADDNEWUSER, CM.CHANGEPASSWORD, CM.QUERYCHR)


def cell_recog(x: int, y: int) -> int:
    """The recog of an action: x in the low half, y in the high half."""
    packed = (y & 0xFFFF) << 16 | x & 0xFFFF
    return packed - (packed >> 31 << 32)  # as a signed 32-bit number


def recog_cell(recog: int) -> tuple[int, int]:
    return recog & 0xFFFF, recog >> 16 & 0xFFFF


def player_feature(sex: int = 0, hair: int = 0, dress: int = 0, weapon: int = 0) -> int:
    """Takes shapes from 0 to 127, and sex 0 for male or 1 for female."""
    return (2 * weapon + sex) << 8 | (2 * hair + sex) << 16 | (2 * dress + sex) << 24


def monster_feature(race_image: int, appearance: int, weapon: int = 0) -> int:
    """Also for NPCs (race image 50), castle walls (98) and castle gates (99)."""
    return race_image | weapon << 8 | appearance << 16


def char_desc(feature: int, status: int = 0) -> bytes:
    """TCharDesc."""
    return _CHAR_DESC.pack(feature, status)


def read_char_desc(raw: bytes) -> tuple[int, int]:
    """The feature and status that a TCharDesc or TMessageBodyWL starts with."""
    if len(raw) < _CHAR_DESC.size:
        raise ProtocolError(f"{len(raw)} bytes are too few for an actor's look")
    feature, status = _CHAR_DESC.unpack_from(raw)
    return feature, status


def body_wl(feature: int, status: int = 0, tag1: int = 0, tag2: int = 0) -> bytes:
    """TMessageBodyWL."""
    return _BODY_WL.pack(feature, status, tag1, tag2)


def user_entry(account: str, password: str) -> bytes:
    """TUserEntry, with its personal fields empty. Each text is cut at 10 bytes."""
    return _USER_ENTRY.pack(to_gbk(account), to_gbk(password))


def read_user_entry(dialect: Dialect, body: bytes) -> tuple[str, str]:
    """The account and password in the encoded body of CM_ADDNEWUSER or CM_UPDATEUSER.

    The personal fields are not read. What is not GBK becomes U+FFFD.
    """
    raw = dialect.decode(body[:ENCODED_USER_ENTRY_BYTES])
    if len(raw) < _USER_ENTRY.size:
        raise ProtocolError(f"{len(raw)} bytes are too few for an account record")
    account, password = _USER_ENTRY.unpack(raw)
    return account.decode("gbk", "replace"), password.decode("gbk", "replace")


class Ability(NamedTuple):
    """The body of SM_ABILITY. The defaults let a stock client run: HP above 9, no zero maximum."""

    level: int = 1
    ac: tuple[int, int] = (0, 0)
    mac: tuple[int, int] = (0, 0)
    dc: tuple[int, int] = (0, 0)
    mc: tuple[int, int] = (0, 0)
    sc: tuple[int, int] = (0, 0)
    hp: int = 100
    mp: int = 100
    max_hp: int = 100
    max_mp: int = 100
    exp: int = 0
    max_exp: int = 100
    weight: int = 0
    max_weight: int = 100
    wear_weight: int = 0
    max_wear_weight: int = 100
    hand_weight: int = 0
    max_hand_weight: int = 100

    def pack(self, *, old: bool = False) -> bytes:
        """TAbility (50 bytes), or with `old` TOAbility (40)."""
        ranges = (*self.ac, *self.mac, *self.dc, *self.mc, *self.sc)
        return (_OLD_ABILITY if old else _ABILITY).pack(self.level, *ranges, *self[6:])


def wants_old_ability(version: int, notice_recog: int = 0) -> bool:
    """From the login line's version, and the recog of CM_LOGINNOTICEOK if one came."""
    return version <= _LAST_OLD_VERSION and notice_recog == 0


class LoginLine(NamedTuple):
    """The first frame on the game gate, which is encoded text with no header."""

    account: str
    character: str
    cert: int
    version: int
    code: str

    @classmethod
    def parse(cls, text: str) -> Self:
        """Like the original, this reads a missing or malformed number as 0."""
        account, character, cert, version, code = [*text[2:].split("/"), "", "", "", ""][:5]
        if not (text.startswith("**") and account and character):
            raise ProtocolError(_LOGIN_FORM.cause())
        return cls(account, character, _number(cert), _number(version), code)

    def format(self) -> str:
        return "**" + "/".join(map(str, self))


def dialect_of(payload: bytes) -> Dialect | None:
    """The dialect of a connection's first payload: a login line or a login port's first message."""
    for dialect in DIALECTS.values():
        raw = dialect.decode(payload[:ENCODED_HEADER_BYTES])
        if raw.startswith(b"**") and b"/" in dialect.decode(payload):
            return dialect
        if len(raw) == HEADER.size and HEADER.unpack(raw)[1] in _OPENING_IDENTS:
            return dialect
    return None


def _number(text: str) -> int:
    return int(text) if text.isascii() and text.isdigit() and len(text) <= 10 else 0
