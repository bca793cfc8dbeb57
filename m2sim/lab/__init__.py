"""The real client, gate and M2 code on a virtual clock and network. One seed gives one run.

`Behaviour` is the one public name. For the rest, use `m2sim lab` and `m2sim proxy`.
"""

from m2sim.lab.behaviour import Behaviour

__all__ = ["Behaviour"]
