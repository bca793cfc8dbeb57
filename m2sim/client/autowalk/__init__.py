"""Walking to a cell on any map, around whatever is in the way. Start reading at `journey`."""
