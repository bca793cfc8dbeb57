"""Who holds the connections that the login ports allow.

At a bound a newcomer is refused, unless one account holds more than its share of the connections
that count towards it. Then that account loses its oldest, so it cannot keep others out even from
their own address, as behind a proxy.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from m2sim.addresses import is_loopback, limit_key
from m2sim.dismissal import Dismissal
from m2sim.language import Text
from m2sim.server.login.exchanges import Exchange
from m2sim.settings.login import LoginSettings

SEATS_PER_ACCOUNT = 4  # that it keeps when the ports are full

_FULL = (
    "login_full",
    Text("Too many clients (login.max_connections).", "连接数过多 (login.max_connections)。"),
)
_ADDRESS_FULL = (
    "login_address_full",
    Text(
        "Too many clients from one address (login.max_connections_per_address).",
        "同一地址的连接数过多 (login.max_connections_per_address)。",
    ),
)


class _Seat(NamedTuple):
    source: str  # the address's `limit_key`
    close: Callable[[Dismissal], None]


class Seats:
    def __init__(self, settings: LoginSettings) -> None:
        self._settings = settings
        self._seats: dict[Exchange, _Seat] = {}  # the oldest first

    @contextmanager
    def taken(
        self, exchange: Exchange, address: str, close: Callable[[Dismissal], None]
    ) -> Iterator[None]:
        """Raises Dismissal if there is none. `close` is called if it goes to someone else."""
        settings, source = self._settings, limit_key(address)
        if not is_loopback(address):
            neighbours = [each for each, seat in self._seats.items() if seat.source == source]
            self._make_room(neighbours, settings.max_connections_per_address, *_ADDRESS_FULL)
        self._make_room(self._seats, settings.max_connections, *_FULL)
        self._seats[exchange] = _Seat(source, close)
        try:
            yield
        finally:
            self._seats.pop(exchange, None)

    def _make_room(self, seated: Collection[Exchange], most: int, reason: str, text: Text) -> None:
        if len(seated) < most:
            return
        counts = Counter(each.account for each in seated if each.account)
        if max(counts.values(), default=0) <= SEATS_PER_ACCOUNT:
            raise Dismissal(reason, text)
        [(greediest, _)] = counts.most_common(1)
        oldest = next(each for each in seated if each.account == greediest)
        self._seats.pop(oldest).close(Dismissal(reason, text))
