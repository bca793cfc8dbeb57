"""A playing client's actions, as the world takes them."""

from m2sim.protocol import CM
from m2sim.protocol.link import GM, Packet
from m2sim.protocol.messages import HEADER
from m2sim.protocol.records import recog_cell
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


def decode_act(player_id: int, packet: Packet) -> Act | None:
    """None for a packet that holds no action. Nearly all do, so it reads only the header."""
    if packet.ident != GM.DATA or len(packet.payload) < HEADER.size:
        return None
    recog, ident, _, direction, _ = HEADER.unpack_from(packet.payload)
    if verb := _VERBS.get(ident):
        x, y = recog_cell(recog)
        return Act(player_id, verb, _signed(x), _signed(y), direction)
    return None


def _signed(coordinate: int) -> int:
    """A step off the top or left edge asks for -1, not for 65535."""
    return coordinate - (coordinate >> 15 << 16)
