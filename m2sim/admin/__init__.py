"""The operator's page and its JSON API: players, history, bans and the log, for both hosts.

It knows a host only through `Discipline`. A host adds routes and panels of its own as `Additions`.
"""

from m2sim.admin.additions import Additions
from m2sim.admin.site import serving

__all__ = ["Additions", "serving"]
