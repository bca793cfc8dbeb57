"""Accounts and characters that last.

`database` is the SQLite file, `characters` the copy in memory that ticks read and change, and
`store` the thread that carries changes from the one to the other.
"""
