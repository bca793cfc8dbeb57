"""Every record, message and link header, declared with construct.

`m2sim decode` reads with these, and the tests hold the struct code of the per-packet path equal to
them. The servers never import this module.
"""

from typing import Any

from construct import (
    Bytes,
    Const,
    Construct,
    ExprAdapter,
    GreedyBytes,
    Int8ul,
    Int16ul,
    Int32sl,
    Int32ul,
    Padding,
    Select,
    Struct,
    abs_,
    this,
)

from m2sim.protocol.link import MAGIC

HEADER = Struct(recog=Int32sl, ident=Int16ul, param=Int16ul, tag=Int16ul, series=Int16ul)
LINK_PACKET = Struct(
    Const(MAGIC, Int32ul),
    "socket" / Int32sl,
    "slot" / Int16ul,
    "ident" / Int16ul,
    "user_index" / Int16ul,
    Padding(2),
    "length" / Int32sl,
    "payload" / Bytes(abs_(this.length)),
)

PLAYER_FEATURE = Struct(Const(b"\0"), weapon=Int8ul, hair=Int8ul, dress=Int8ul)
MONSTER_FEATURE = Struct(race_image=Int8ul, weapon=Int8ul, appearance=Int16ul)
FEATURE = Select(PLAYER_FEATURE, MONSTER_FEATURE)
CHAR_DESC = Struct(feature=FEATURE, status=Int32ul)
BODY_WL = Struct(feature=FEATURE, status=Int32ul, tag1=Int32sl, tag2=Int32sl)


def _each(names: str, kind: Construct) -> list[Construct]:
    return [name / kind for name in names.split()]


def _ability(small: Construct, gap_bytes: int) -> Construct:
    return Struct(
        "level" / Int16ul,
        *_each("ac mac dc mc sc", small[2]),
        *_each("hp mp max_hp max_mp", Int16ul),
        Padding(gap_bytes),
        *_each("exp max_exp", Int32ul),
        *_each("weight max_weight", Int16ul),
        *_each("wear_weight max_wear_weight hand_weight max_hand_weight", small),
    )


ABILITY = _ability(Int16ul, 0)
OLD_ABILITY = _ability(Int8ul, 4)


def _record(record: Construct, characters: Construct) -> Construct:
    return ExprAdapter(
        characters,
        lambda encoded, context: record.parse(context._params.dialect.decode(encoded)),
        lambda value, context: context._params.dialect.encode(record.build(value)),
    )


_TEXT = ExprAdapter(
    GreedyBytes,
    lambda encoded, context: context._params.dialect.decode_text(encoded),
    lambda text, context: context._params.dialect.encode_text(text),
)
_LOOK = "look" / _record(CHAR_DESC, Bytes(11))
_LONG_LOOK = "look" / _record(BODY_WL, Bytes(22))


def _slot(names: str, whole: Construct, half: Construct) -> list[Construct]:
    """A header field that is unused, or holds one value, or holds two with the low half first."""
    if not names:
        return [Padding(whole.sizeof())]
    return _each(names, half if " " in names else whole)


def _message(
    recog: str = "", param: str = "", tag: str = "", series: str = "", *parts: Any, text: str = ""
) -> Construct:
    return Struct(
        *_slot(recog, Int32sl, Int16ul),
        "ident" / Int16ul,
        *(field for names in (param, tag, series) for field in _slot(names, Int16ul, Int8ul)),
        *parts,
        *_each(text, _TEXT),
    )


_GROUPS = {
    "CM_TURN CM_WALK CM_RUN CM_HORSERUN CM_SITDOWN CM_HIT CM_HEAVYHIT CM_BIGHIT CM_POWERHIT"
    " CM_LONGHIT CM_WIDEHIT CM_FIREHIT CM_CRSHIT CM_TWINHIT": _message("x y", "", "direction"),
    "CM_SPELL SM_SERVERCONFIG SM_SERVERCONFIG_OPENMIR2": _message(
        "recog", "param", "tag", "series"
    ),
    "CM_OPENDOOR": _message("door", "x", "y"),
    "CM_QUERYUSERNAME SM_GHOST": _message("actor", "x", "y"),
    "CM_LOGINNOTICEOK": _message("tick"),
    "CM_PROTOCOL": _message("version"),
    "CM_SAY CM_IDPASSWORD CM_SELECTSERVER CM_QUERYCHR CM_NEWCHR CM_SELCHR SM_STARTPLAY"
    " SM_RECONNECT SM_SENDNOTICE": _message(text="text"),
    "CM_QUERYBAGITEMS CM_SOFTCLOSE SM_CERTIFICATION_SUCCESS SM_CERTIFICATION_FAIL SM_STARTFAIL"
    " SM_NEWCHR_SUCCESS SM_QUERYCHR_FAIL SM_OUTOFCONNECTION SM_CLEAROBJECTS": _message(),
    "SM_PASSWD_FAIL SM_NEWCHR_FAIL": _message("code"),
    "SM_PASSOK_SELECTSERVER": _message(series="count", text="servers"),
    "SM_SELECTSERVER_OK": _message("cert", text="address"),
    "SM_QUERYCHR": _message("count", text="characters"),
    "SM_NEWMAP SM_CHANGEMAP": _message("actor", "x", "y", "darkness", text="map"),
    "SM_LOGON SM_DIGUP": _message("actor", "x", "y", "direction light", _LONG_LOOK),
    "SM_TURN": _message("actor", "x", "y", "direction light", _LOOK, text="name"),
    "SM_WALK SM_RUN SM_HORSERUN": _message("actor", "x", "y", "direction light", _LOOK),
    "SM_MOVEFAIL SM_DEATH SM_NOWDEATH SM_ALIVE": _message("actor", "x", "y", "direction", _LOOK),
    "SM_HIT SM_HEAVYHIT SM_BIGHIT": _message("actor", "x", "y", "direction"),
    "SM_DIGDOWN": _message("actor", "x", "y"),
    "SM_DISAPPEAR": _message("actor"),
    "SM_STRUCK": _message("actor", "hp", "max_hp", "damage", _LONG_LOOK),
    "SM_HEALTHSPELLCHANGED": _message("actor", "hp", "mp", "max_hp"),
    "SM_FEATURECHANGED": _message("actor", "feature_low", "feature_high", "horse effect"),
    "SM_USERNAME": _message("actor", "colour", text="name"),
    "SM_SYSMESSAGE SM_HEAR": _message("actor", "colour background", text="text"),
    "SM_AREASTATE": _message("flags"),
    "SM_MAPDESCRIPTION": _message("music", text="title"),
    "SM_ABILITY": _message(
        "gold",
        "job marker",
        "game_gold_low",
        "game_gold_high",
        "ability" / _record(Select(ABILITY, OLD_ABILITY), GreedyBytes),
    ),
    "CM_DELCHR CM_CHANGEPASSWORD CM_GUILDUPDATENOTICE CM_GUILDUPDATERANKINFO": _message(
        text="text"
    ),
    "CM_ADDNEWUSER CM_UPDATEUSER CM_WANTMINIMAP SM_NEWID_SUCCESS SM_CHGPASSWD_SUCCESS"
    " SM_DELCHR_SUCCESS SM_NEEDUPDATE_ACCOUNT SM_UPDATEID_SUCCESS SM_READMINIMAP_FAIL"
    " SM_SENDMYMAGIC SM_SENDUSEITEMS SM_SUBABILITY SM_ADJUST_BONUS": _message(),
    "SM_NEWID_FAIL SM_CHGPASSWD_FAIL SM_DELCHR_FAIL SM_UPDATEID_FAIL": _message("code"),
    "CM_BUTCH SM_SITDOWN": _message("actor", "x", "y", "direction"),
    "SM_RUSH SM_RUSHKUNG SM_BACKSTEP SM_SPACEMOVE_SHOW SM_SPACEMOVE_SHOW2": _message(
        "actor", "x", "y", "direction light", _LOOK, text="name"
    ),
    "SM_SPACEMOVE_HIDE SM_SPACEMOVE_HIDE2": _message("actor"),
    "SM_WHISPER SM_GUILDMESSAGE": _message("actor", "colour background", text="text"),
    "SM_DAYCHANGING": _message("", "time_of_day", "darkness"),
    "SM_CHANGELIGHT": _message("actor", "light"),
    "SM_CHARSTATUSCHANGED": _message("actor", "status_low", "status_high", "hit_speed"),
    "SM_READMINIMAP_OK": _message("", "minimap"),
    "SM_GAMEGOLDNAME": _message("game_gold", "game_points_low", "game_points_high", text="names"),
    "SM_OPENDOOR_OK SM_OPENDOOR_LOCK SM_CLOSEDOOR": _message("", "x", "y"),
}

MESSAGES: dict[str, Construct] = {
    name: layout for names, layout in _GROUPS.items() for name in names.split()
}
"""By name. Each is the raw header, then the encoded body: `parse(data, dialect=CLASSIC)`."""
