"""Spawning, chasing and patrols. Start reading at `chase`.

ai.py                one map's monsters, as the rest of the world sees them
turns.py             who takes a turn in this tick, who searches, and who wakes
chase.py homing.py   what a monster decides on its turn
modes.py             its modes, and every change from one to another
state.py             what it remembers, and the steps that it can take
latest.py            its latest search, kept so that it can be shown
spawner.py           where monsters appear, and when they come back
patrol.py            NPCs that walk between waypoints
quota.py routes.py   the bound on a tick's work, and the long searches that keep to it
"""
