"""The GameGate process: client sockets, limits and the link to M2."""
