"""Settings of the guard."""

from m2sim.settings.section import Section


class GuardSettings(Section):
    """The guard, which stops speed cheats in front of another server."""
