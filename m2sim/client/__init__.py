"""A typed asyncio client. `events` holds what its event stream yields."""

from m2sim.client import events
from m2sim.client.connection import Client
from m2sim.client.errors import Disconnected, NavigationError
from m2sim.client.events import Actor, Answer
from m2sim.client.login import LoginRefused, log_in
from m2sim.protocol.text import UnsendableText

__all__ = [
    "Actor",
    "Answer",
    "Client",
    "Disconnected",
    "LoginRefused",
    "NavigationError",
    "UnsendableText",
    "events",
    "log_in",
]
