"""The LoginGate and SelGate, and who gets from them into the game.

`exchanges` is the protocol, without I/O. `accounts` does the slow work that it asks for, and
`ports` joins both to sockets. A password gives one of the `certs`, `admission` holds the game
gate's login line against them, and `access` ends them when the password or the account goes.
"""
