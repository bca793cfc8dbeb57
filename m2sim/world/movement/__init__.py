"""From an action's arrival to its one answer. Start reading at `processor`."""
