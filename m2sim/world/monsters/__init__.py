"""Spawning, chasing and patrols. Start reading at `chase`."""
