"""The parts of one map: occupancy, area of interest, doors, the castle, finding room."""
