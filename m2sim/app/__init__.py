"""Puts the M2 process together: the server, the console and the gate children."""
