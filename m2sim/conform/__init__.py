"""Plays against a server over the wire alone, and says which of the movement rules it keeps."""
