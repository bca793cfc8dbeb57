"""The simulation: a command and a time go in, events come out.

Nothing here does I/O or reads a clock, and all chance is seeded, so the same commands at the same
times always give the same events. The package is internal; start reading at `world.World`.
"""
