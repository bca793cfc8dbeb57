"""The speed rule and pacing. Plain Python with no clock, shared by the world and the gate."""
