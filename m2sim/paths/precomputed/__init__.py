"""Tables that are built once for a map to make long routes fast, and the searches that use them.

`Router` uses tables.py, and `LayeredRouter` uses rooms.py. Doors and walls change, so every table
is built from static_map.py, the part that does not.
"""
