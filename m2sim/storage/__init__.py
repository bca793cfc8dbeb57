"""What lasts: accounts, characters, bans and history.

`file` opens the SQLite file, `schema` lays it out, and `database` reads and writes it. `characters`
and `bans` are the copies in memory that ticks use, and `store` has the thread between the two.
"""
