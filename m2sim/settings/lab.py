"""Settings of the lab and the lag proxy."""

from m2sim.settings.section import Section


class LabSettings(Section):
    """The lab and the lag proxy."""
