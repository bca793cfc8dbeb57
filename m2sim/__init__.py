"""An authoritative movement server for Legend of Mir 2."""
