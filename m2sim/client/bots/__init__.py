"""Players that play by themselves, honestly or not."""
