"""M2 itself. `game_server` joins gates to the world without I/O; `m2` gives it sockets.

links.py            each gate's link, and how far behind it M2 is
intake.py           which packets are served now, and which wait
session.py          one client's connection, which sessions.py begins and ends
roster.py           player ids, and the session that has each
directory.py        who may enter, and where
decoder.py          a client's actions; player_messages.py has all else that it sends
dispatcher.py       commands into the world; events to the encoder, the log and the metrics
encoder.py          events to frames, with visibility_encoder.py
output.py           frames to gates, through send_buffers.py
login/ journal/

The package is internal: programs start a server with `m2sim serve` or the pytest plugin.
"""
