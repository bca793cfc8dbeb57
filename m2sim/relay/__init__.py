"""All of the gate's decisions, without sockets or a clock, so that the lab can run them too.

core.py         `Relay`, which takes every event, and the life of the link to M2
client.py       a client's state and phases
connections.py  how a connection begins and ends: PROXY headers, limits, timeouts
read_queue.py   large reads wait their turn in fair_queue.py, which M2 uses too
decoder.py      clients' frames to packets for M2, within frame_limit.py
uplink.py       writes to M2
downlink.py     writes to clients
idents.py       recognises messages without decoding them

Only core.py, decoder.py and uplink.py know of the link to M2.
"""

from m2sim.relay.client import GateClient
from m2sim.relay.clock import TICK_MS
from m2sim.relay.connections import CLOSE_MS, SPARE_SOCKETS
from m2sim.relay.core import Relay
from m2sim.relay.peers import Peer

__all__ = ["CLOSE_MS", "SPARE_SOCKETS", "TICK_MS", "GateClient", "Peer", "Relay"]
