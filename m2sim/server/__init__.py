"""M2 itself. `game_server` joins gates to the world without I/O; `m2` gives it sockets.

The package is internal: programs start a server with `m2sim serve` or the pytest plugin.
"""
