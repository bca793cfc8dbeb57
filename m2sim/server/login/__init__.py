"""The LoginGate and SelGate, and who gets from them into the game.

`exchanges` is the protocol, without I/O. `accounts` does the slow work that it asks for, `ports`
joins both to sockets, and `admission` is what the game gate's login line is held against.
"""
