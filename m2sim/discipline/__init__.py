"""Kick history, bans, GMs, and the record of what operators do. `Discipline` is the way in."""

from m2sim.discipline.service import Discipline

__all__ = ["Discipline"]
