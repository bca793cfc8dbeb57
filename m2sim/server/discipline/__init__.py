"""Kick history, bans, GMs, and the record of what operators do. `Discipline` is the way in."""

from m2sim.server.discipline.service import Discipline

__all__ = ["Discipline"]
