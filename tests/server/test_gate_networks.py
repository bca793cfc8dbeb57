"""Loopback is always admitted, so a stand-in transport supplies the other addresses."""

from unittest.mock import Mock

import pytest

from m2sim.protocol import link
from m2sim.protocol.link import GM
from m2sim.server.m2 import M2, _GateConnection
from m2sim.settings.loading import load_settings
from m2sim.world.world import World
from tests.world.drawn import world_of


@pytest.mark.parametrize(
    ("networks", "host", "is_admitted"),
    [
        ("[]", "127.0.0.9", True),
        ("[]", "::1", True),
        ("192.0.2.0/25", "::ffff:192.0.2.7", True),
        ("[]", "192.0.2.7", False),
        ("192.0.2.0/25", "192.0.2.127", True),
        ("192.0.2.0/25", "192.0.2.128", False),
        ("192.0.2.0/25", "2001:db8::7", False),
        ("192.0.2.0/25,2001:db8::/64", "2001:db8::7", True),
    ],
)
def test_m2_hears_only_gates_from_listed_networks(caplog, networks, host, is_admitted):
    settings = load_settings(overrides=[f"m2.gate_networks={networks}"], environ={})
    m2 = M2(World(world_of(), settings), directory=Mock())
    transport = Mock(get_extra_info={"peername": (host, 40_000)}.get)
    connection = _GateConnection(m2)
    connection.connection_made(transport)
    beat = link.pack(GM.CHECKCLIENT)
    connection.get_buffer(-1)[: len(beat)] = beat
    connection.buffer_updated(len(beat))

    assert transport.write.called == bool(m2.game.links) == is_admitted
    assert transport.close.called != is_admitted
    assert m2.game.refusals["gate_address"] == (not is_admitted)
    assert (f"{host}, which is not in m2.gate_networks" in caplog.text) != is_admitted
    connection.connection_lost(None)
    assert m2.game.links == []
