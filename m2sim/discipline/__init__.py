"""Offences, bans and the log of what operators do, for both hosts. `Discipline` is the way in."""

from m2sim.discipline.host import OPERATOR, Host, Player
from m2sim.discipline.service import Discipline

__all__ = ["OPERATOR", "Discipline", "Host", "Player"]
