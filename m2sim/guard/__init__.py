"""The guard: the speed rule and pacing, applied to a stream of bytes for somebody else's server.

A real M2 takes each step itself, so only speed works against it. The guard therefore looks at time
alone. It needs no maps, and passes on whatever it does not understand.

core.py        `Guard`: what all connections share, and the reporting of offences
phases.py      the phases of a connection
session.py     one connection: who plays on it, and the verdict on each move
streams.py     finds the few frames that matter, and changes nothing
pacer.py       holds moves back, and refuses those that cannot wait
characters.py  each character's budget, which outlives a connection
offences.py    what is logged and recorded
proxy.py       `m2gate --guard`: a connection to the real gate for each client
link.py        `m2gate --m2`: the guard in the real gate's place
recordings.py  the same judgement of recorded traffic
"""

from m2sim.guard.core import Guard
from m2sim.guard.link import GuardedRelay
from m2sim.guard.offences import Offence
from m2sim.guard.proxy import GuardProxy, Tunnel

__all__ = ["Guard", "GuardProxy", "GuardedRelay", "Offence", "Tunnel"]
