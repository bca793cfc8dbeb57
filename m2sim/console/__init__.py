"""What M2 adds to the operator's page of `admin`: the live map, playing, and monsters' searches.

It only reads the world, and never opens a map to look at it. Whatever it changes goes in through a
gate or through `Discipline`, which logs who did it. So a journal replays the same with or without
anyone watching.
"""

from m2sim.console.site import serving

__all__ = ["serving"]
