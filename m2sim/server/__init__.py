"""The M2 process. `hub.Hub` joins gates to the world without I/O; `app.M2` gives it sockets.

The package is internal: programs start a server with `m2sim serve` or the pytest plugin.
"""
