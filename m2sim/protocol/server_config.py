"""SM_SERVERCONFIG, which tells a client whom it may run through, and how fast it may attack."""

from collections.abc import Container
from struct import Struct

from m2sim.protocol.dialects import Dialect
from m2sim.protocol.messages import Message

_GROUPS = ("players", "monsters", "npcs")
# TClientConf: may change settings, four run-through flags, corpse colour, spell ms, blow ms,
# item flash ms, item speed, and eleven switches that we leave off.
_CLIENT_CONF = Struct("<5?B3HB11x")
_STOCK_VALUES = (5, 500, 1400, 500, 25)


def server_config(dialect: Dialect, run_through: Container[str]) -> Message:
    flags = [group in run_through for group in _GROUPS]
    record = _CLIENT_CONF.pack(True, *flags, False, *_STOCK_VALUES)
    body = dialect.encode(dialect.encode(record))  # twice, as the original does
    return Message(dialect.server_config, int.from_bytes(flags, "little"), 5, body=body)


def attack_times(dialect: Dialect, body: bytes) -> tuple[int, int, int] | None:
    """The ms between blows, off that for each point of speed, and between spells."""
    record = dialect.decode(dialect.decode(body))
    if len(record) != _CLIENT_CONF.size:
        return None
    *_, spell_ms, blow_ms, _, speed_ms = _CLIENT_CONF.unpack(record)
    return blow_ms, speed_ms, spell_ms
