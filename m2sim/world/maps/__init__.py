"""The parts of one map: occupancy, area of interest, doors and the castle."""
