"""The rules: a command and a time go in, and events come out.

Nothing here does I/O or reads a clock, and all chance is seeded, so the same commands at the same
times always give the same events. Code outside this package sees only plain values: it sends
`commands`, receives `events`, and asks `queries`. Start reading at `world.World`.

movement/        the players, and the verdict on each action: see `movement.validation`
monsters/        spawns, patrols, and each monster's next step: see `monsters.chase`
map_instance.py  one running map, made of the parts in maps/; map_registry.py holds them all
placement.py     where a player is put
chat.py          speech and `@` commands
"""
