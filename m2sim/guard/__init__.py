"""The guard: the speed rule and pacing, applied to a stream of bytes for somebody else's server.

A real M2 takes each step itself, so only speed works against it. The guard therefore looks at time
alone, and needs no maps. Start reading at `session`.

proxy.py          `m2gate --guard`: a connection to the real gate for each client
link.py           `m2gate --m2`: the guard in the real gate's place
recordings.py     the same judgement of recorded traffic
core.py           `Guard`: all connections together; shared.py is the part that each one uses
overview.py       what an operator is shown of them; counts.py has the totals

session.py        one connection: who plays on it, and how it ends; phases.py and ends.py go with it
client_stream.py  cuts a client's bytes into frames, and says whether they are plain
server_stream.py  finds the few of the server's frames that matter
judge.py          puts each action on its clocks; actions.py has their times, told.py the server's
characters.py     each character's budget, which outlives a connection; names.py says whose it is
accusing.py       when an offence is reported, with its figures and evidence; offences.py words it
pacer.py          holds actions back, and refuses those that cannot wait
outlet.py         spaces out what is written to the server
"""

from m2sim.guard.core import Guard
from m2sim.guard.link import GuardedRelay
from m2sim.guard.offences import Offence
from m2sim.guard.proxy import GuardProxy, Tunnel

__all__ = ["Guard", "GuardProxy", "GuardedRelay", "Offence", "Tunnel"]
