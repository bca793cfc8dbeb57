"""The rules: a command and a time go in, and events come out.

Nothing here does I/O or reads a clock, and all chance is seeded, so the same commands at the same
times always give the same events. Code outside this package sees only plain values: it sends
`commands`, receives `events`, and asks `queries`. Start reading at `world.World`.
"""
