"""A typed asyncio client. `events` holds what its event stream yields."""

from m2sim.client import events
from m2sim.client.connection import Client
from m2sim.client.errors import Disconnected, NavigationError
from m2sim.client.events import Actor, Answer
from m2sim.client.login import LoginRefused, log_in

__all__ = [
    "Actor",
    "Answer",
    "Client",
    "Disconnected",
    "LoginRefused",
    "NavigationError",
    "events",
    "log_in",
]
