"""Plays against somebody's server over the wire alone, and says which of the rules it keeps.

run.py       the list of checks, and what becomes of each
walls.py     the checks of one player against the map
company.py   those that need a second player
timing.py    those of answers, lag and speed
stage.py     what a check is given: players who are logged in, and places for them
player.py    a client that keeps a transcript
"""
