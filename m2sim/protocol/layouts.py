"""Every record, message and link header, declared with construct.

`m2sim decode` reads with these, `make docs` writes the tables of docs/protocol.md from them, and
the tests hold the struct code of the per-packet path equal to them. No server imports this module.
"""

from typing import Any

from construct import (
    Bytes,
    Const,
    Construct,
    ExprAdapter,
    FixedSized,
    GreedyBytes,
    Int8ul,
    Int16ul,
    Int32sl,
    Int32ul,
    Padding,
    Prefixed,
    Select,
    Struct,
    abs_,
    this,
)

from m2sim.protocol.link import MAGIC
from m2sim.protocol.records import ENCODED_USER_ENTRY_BYTES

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

_GBK = ExprAdapter(
    GreedyBytes, lambda raw, _: raw.decode("gbk", "replace"), lambda text, _: text.encode("gbk")
)
_SHORT_TEXT = FixedSized(11, Prefixed(Int8ul, _GBK))
USER_ENTRY = Struct("account" / _SHORT_TEXT, "password" / _SHORT_TEXT, Padding(126))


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
_LOOK = "look" / _record(CHAR_DESC, Bytes(11)) * "TCharDesc"
_LONG_LOOK = "look" / _record(BODY_WL, Bytes(22)) * "TMessageBodyWL"
_ANY_ABILITY = "ability" / _record(Select(ABILITY, OLD_ABILITY), GreedyBytes) * "TAbility"
_ACCOUNT = "entry" / _record(USER_ENTRY, Bytes(ENCODED_USER_ENTRY_BYTES)) * "TUserEntry"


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


_BARE = _message()
_CODE = _message("code")
_PLAIN_TEXT = _message(text="text")
_RAW = _message("recog", "param", "tag", "series")
_ACTION = _message("x y", "", "direction")
_ACTOR = _message("actor")
_ACTOR_AT = _message("actor", "x", "y")
_DEED = _message("actor", "x", "y", "direction")
_POSE = _message("actor", "x", "y", "direction", _LOOK)
_STEP = _message("actor", "x", "y", "direction light", _LOOK)
_NAMED_STEP = _message("actor", "x", "y", "direction light", _LOOK, text="name")
_LONG_STEP = _message("actor", "x", "y", "direction light", _LONG_LOOK)
_ARRIVAL = _message("actor", "x", "y", "darkness", text="map")
_LINE = _message("actor", "colour background", text="text")
_CELL = _message("", "x", "y")

# `layout * text` gives a layout its `docs`.
_GROUPS = {
    # To the login ports
    "CM_PROTOCOL": _message("version") * "Optional. Gets 500 or 501",
    "CM_IDPASSWORD": _PLAIN_TEXT * "`account/password`. Gets 529 or 503",
    "CM_ADDNEWUSER": _message("", "", "", "", _ACCOUNT)
    * "A new account, then 191 characters of personal fields. Gets 504 or 505",
    "CM_UPDATEUSER": _message("", "", "", "", _ACCOUNT) * "As 2002, after 531. Gets 532 or 533",
    "CM_CHANGEPASSWORD": _PLAIN_TEXT * "Account, old and new, between tabs. Gets 506 or 507",
    "CM_SELECTSERVER": _PLAIN_TEXT * "A name from 529. Gets 530 or 526",
    "CM_QUERYCHR": _PLAIN_TEXT * "`account/cert`. Gets 520 or 527",
    "CM_NEWCHR": _PLAIN_TEXT * "`account/name/hair/job/sex`. Gets 521 or 522",
    "CM_DELCHR": _PLAIN_TEXT * "A character's name. Gets 523 or 524",
    "CM_SELCHR": _PLAIN_TEXT * "`account/name`. Gets 525 or 526",
    # To the game
    "CM_LOGINNOTICEOK": _message("tick") * "Confirms 658. `tick` may be 0",
    "CM_WALK CM_RUN": _ACTION * "Action: to the cell 1 or 2 away",
    "CM_HORSERUN": _ACTION * "Action: to the cell 3 away. We refuse it",
    "CM_TURN CM_SITDOWN": _ACTION * "Action, on the cell where you stand",
    "CM_HIT CM_HEAVYHIT CM_BIGHIT CM_POWERHIT CM_LONGHIT CM_WIDEHIT CM_FIREHIT CM_CRSHIT"
    " CM_TWINHIT": _ACTION * "Action: a blow, from the cell where you stand",
    "CM_SPELL": _RAW * "Action: `recog` is the target's cell and `tag` the spell. We refuse it",
    "CM_OPENDOOR": _message("door", "x", "y") * "A knock; `door` is unused. Gets 612 or nothing",
    "CM_QUERYUSERNAME": _ACTOR_AT * "Gets 42 if the actor is within 1 cell of there, else 803",
    "CM_SAY": _PLAIN_TEXT * "A line of chat",
    "CM_WANTMINIMAP": _BARE * "Gets 710 or 711",
    "CM_SOFTCLOSE": _BARE * "Logs out",
    "CM_QUERYBAGITEMS": _BARE * "Gets nothing, since the bag is empty",
    "CM_PICKUP": _CELL * "Picks up an item. We ignore it",
    "CM_BUTCH": _DEED * "Carves a corpse. We ignore it",
    "CM_GUILDUPDATENOTICE CM_GUILDUPDATERANKINFO": _PLAIN_TEXT * "We ignore it",
    # From the login ports
    "SM_CERTIFICATION_SUCCESS SM_NEWID_SUCCESS SM_CHGPASSWD_SUCCESS SM_UPDATEID_SUCCESS": _BARE
    * "Done",
    "SM_NEWCHR_SUCCESS SM_DELCHR_SUCCESS": _BARE * "Done. Send CM_QUERYCHR again",
    "SM_CERTIFICATION_FAIL SM_STARTFAIL SM_QUERYCHR_FAIL": _BARE * "Refused",
    "SM_PASSWD_FAIL SM_NEWID_FAIL SM_CHGPASSWD_FAIL SM_UPDATEID_FAIL SM_NEWCHR_FAIL"
    " SM_DELCHR_FAIL": _CODE * "Refused, with a [code](login.md#exchanges)",
    "SM_NEEDUPDATE_ACCOUNT": _BARE * "Asks for the account's personal fields",
    "SM_PASSOK_SELECTSERVER": _message(series="count", text="servers") * "`name/load/` for each",
    "SM_SELECTSERVER_OK": _message("cert", text="address") * "`ip/port/cert` of the SelGate",
    "SM_QUERYCHR": _message("count", text="characters")
    * "`name/job/hair/level/sex/` for each; `*` marks the last played",
    "SM_STARTPLAY": _PLAIN_TEXT * "`ip/port` of the game gate",
    # From the game: about the player
    "SM_SENDNOTICE": _PLAIN_TEXT * "Lines, each ended by bytes 20 1B. Answer 1018",
    "SM_NEWMAP SM_CHANGEMAP": _ARRIVAL
    * "Your id, cell and map file. `darkness` is 0 day, 1 night or 2 dusk",
    "SM_LOGON": _LONG_STEP * "You are in the game",
    "SM_MAPDESCRIPTION": _message("music", text="title") * "Follows 51 and 634. `music` -1 is none",
    "SM_AREASTATE": _message("flags") * "1 fight zone, 2 safe zone, 4 free fighting",
    "SM_ABILITY": _message("gold", "job marker", "game_gold_low", "game_gold_high", _ANY_ABILITY)
    * "`marker` is 99. A stock client runs only with 10 HP or more",
    "SM_SERVERCONFIG SM_SERVERCONFIG_OPENMIR2": _RAW
    * "The low three bytes of `recog` are 1 if a run may pass players, monsters and NPCs. The body"
    " repeats that in a record that is encoded twice",
    "SM_MOVEFAIL": _POSE * "Your true cell, after a refusal",
    "SM_CLEAROBJECTS": _BARE * "Forget every actor, and ignore all but acks until 634",
    "SM_RECONNECT": _PLAIN_TEXT * "`ip/port`: dial that after 0.5 s, and send the login line again",
    "SM_OUTOFCONNECTION": _BARE * "The session is over",
    "SM_READMINIMAP_OK": _message("", "minimap") * "The number of the client's picture, from 1",
    "SM_READMINIMAP_FAIL": _BARE * "This map has no minimap",
    "SM_DAYCHANGING": _message("", "time_of_day", "darkness") * "Dusk or dawn",
    "SM_GAMEGOLDNAME": _message("game_gold", "game_points_low", "game_points_high", text="names")
    * "The original sends it after each walk",
    "SM_SENDMYMAGIC SM_SENDUSEITEMS SM_SUBABILITY SM_ADJUST_BONUS": _BARE
    * "Spells, items and figures, whose fields we do not read",
    # From the game: about anyone in view
    "SM_TURN": _NAMED_STEP * "A turn; with `name/colour`, the actor comes into view",
    "SM_WALK SM_RUN SM_HORSERUN": _STEP * "A move to that cell. An unknown actor comes into view",
    "SM_BACKSTEP SM_RUSH": _NAMED_STEP * "Pushed, or charging, to that cell. It may be you",
    "SM_RUSHKUNG": _NAMED_STEP * "A charge has stopped **before** that cell",
    "SM_SPACEMOVE_HIDE SM_SPACEMOVE_HIDE2": _ACTOR * "Teleports away",
    "SM_SPACEMOVE_SHOW SM_SPACEMOVE_SHOW2": _NAMED_STEP * "Teleports in. It may be you",
    "SM_DISAPPEAR": _ACTOR * "Leaves your view",
    "SM_GHOST": _ACTOR_AT * "Is not where you asked: forget it",
    "SM_HIT SM_HEAVYHIT SM_BIGHIT": _DEED * "Swings",
    "SM_SITDOWN": _DEED * "Crouches",
    "SM_STRUCK": _message("actor", "hp", "max_hp", "damage", _LONG_LOOK) * "Is hit, by `tag1`",
    "SM_NOWDEATH SM_DEATH": _POSE * "Dies, or comes into view dead. A corpse blocks nothing",
    "SM_ALIVE": _POSE * "Revives, or is mended",
    "SM_DIGUP": _LONG_STEP
    * "The castle gate opens; a wall reaches the stage of damage in `direction`; a monster emerges",
    "SM_DIGDOWN": _ACTOR_AT * "The castle gate closes, or a monster burrows",
    "SM_USERNAME": _message("actor", "colour", text="name") * "`colour` 255 is white",
    "SM_HEALTHSPELLCHANGED": _message("actor", "hp", "mp", "max_hp") * "Heals, or casts",
    "SM_FEATURECHANGED": _message("actor", "feature_low", "feature_high", "horse effect")
    * "Looks different",
    "SM_CHARSTATUSCHANGED": _message("actor", "status_low", "status_high", "hit_speed")
    * "Is poisoned, paralysed or the like",
    "SM_CHANGELIGHT": _message("actor", "light") * "Lights this many cells of a dark map",
    "SM_OPENDOOR_OK SM_CLOSEDOOR": _CELL * "The door that holds this cell opens, or closes",
    "SM_OPENDOOR_LOCK": _CELL * "It is locked",
    "SM_HEAR": _LINE * "`name: text`; a shout is `(!)name: text`, with `actor` 0",
    "SM_MERCHANTSAY": _message("actor", text="text") * "`name/text` of an NPC's dialogue",
    "SM_WHISPER": _LINE * "`name=> text`",
    "SM_GUILDMESSAGE": _LINE * "`name: text`",
    "SM_SYSMESSAGE": _LINE * "From the server: red is 255 on 56, and green 219 on 255",
}

MESSAGES: dict[str, Construct] = {
    name: layout for names, layout in _GROUPS.items() for name in names.split()
}
"""By name. Each is the raw header, then the encoded body: `parse(data, dialect=CLASSIC)`."""
