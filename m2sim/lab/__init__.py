"""The real client, gate, guard and M2 code on a virtual clock and network. One seed gives one run.

A study (study.py) adds up trials (trial.py). In a trial, players (player.py) behave honestly
(honest.py) or cheat (cheats.py) over a bad network (network.py), against one host (host.py): our
M2 behind its gate (m2_host.py), or the guard before a stand-in for another server (guard_host.py).
The guard meets players (fighters.py) and cheats (guard_cheats.py) of its own.

`Behaviour` is the one public name. For the rest, use `m2sim lab` and `m2sim proxy`.
"""

from m2sim.lab.behaviour import Behaviour

__all__ = ["Behaviour"]
