"""Every setting, and how a file, the environment and `--set` combine to give them."""

from m2sim.settings.loading import SettingsError, load_settings
from m2sim.settings.model import Settings

__all__ = ["Settings", "SettingsError", "load_settings"]
