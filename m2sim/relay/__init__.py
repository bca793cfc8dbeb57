"""All of the gate's decisions, without sockets or a clock, so that the lab can run them too."""

from m2sim.relay.clock import TICK_MS
from m2sim.relay.core import CLOSE_MS, SPARE_SOCKETS, Relay
from m2sim.relay.peers import GateClient, Peer

__all__ = ["CLOSE_MS", "SPARE_SOCKETS", "TICK_MS", "GateClient", "Peer", "Relay"]
