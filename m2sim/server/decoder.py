"""A playing client's actions, as the world takes them."""

from struct import Struct

from m2sim.protocol import CM
from m2sim.protocol.link import GM, Packet
from m2sim.world.commands import Act, Verb

_BLOWS = [ident for ident in CM if ident.name.endswith("HIT")]
_VERBS: dict[int, Verb] = {
    CM.WALK: Verb.WALK,
    CM.RUN: Verb.RUN,
    CM.TURN: Verb.TURN,
    **dict.fromkeys(_BLOWS, Verb.HIT),
    CM.HORSERUN: Verb.RIDE,
    CM.SITDOWN: Verb.SIT,
    CM.SPELL: Verb.OTHER,
}
# A header whose recog is a cell. Signed, since a step off the top or left edge asks for -1.
_ACTION = Struct("<hhH2xH2x")  # x, y, ident, direction
_DATA = GM.DATA.value


def decode_act(player_id: int, packet: Packet) -> Act | None:
    """None for a packet that holds no action. Nearly all do, so it reads only the header."""
    if packet.ident != _DATA or len(packet.payload) < _ACTION.size:
        return None
    x, y, ident, direction = _ACTION.unpack_from(packet.payload)
    verb = _VERBS.get(ident)
    return tuple.__new__(Act, (player_id, verb, x, y, direction)) if verb else None
