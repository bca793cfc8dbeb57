"""The speed rule and pacing, shared by the world and the guard. Start reading at `budget`."""
