"""Clients' IP addresses, and ranges of them as operators write them.

Store, show and compare an address by its `spelling`. Count a client's connections, failures and
offences by its `limit_key`. What an operator typed is an `AddressRange`, which never widens.
"""

from ipaddress import (
    IPv4Address,
    IPv4Network,
    IPv6Address,
    IPv6Network,
    ip_address,
    ip_network,
    summarize_address_range,
)
from typing import NamedTuple, Self

from m2sim.errors import UserError
from m2sim.language import Text

Address = IPv4Address | IPv6Address
Network = IPv4Network | IPv6Network

# One IPv6 subscriber gets a whole network of this size, and may use any address in it.
_SUBSCRIBER_PREFIX = 64

RANGE_FORMS = "192.0.2.7, 192.0.2.*, 192.0.2.0/24 or 192.0.2.7-192.0.2.99"
_NO_RANGE = Text(
    "{text!r} is not an IP address or range. Write it as {forms}.",
    "{text!r} 不是 IP 地址或地址段。格式：{forms}。",
)


def client_address(text: str) -> Address | None:
    """None if it is no address: another program's gate may report anything."""
    try:
        return _address(text)
    except ValueError:
        return None


def spelling(text: str) -> str:
    """The one way to write an address. A text that is no address stays as it is."""
    address = client_address(text)
    return text if address is None else str(address)


def limit_key(text: str) -> str:
    """What limits and automatic bans go by: an IPv4 address, or the /64 of an IPv6 one.

    `AddressRange.parse` reads the result. Loopback, and a text that is no address, stay single.
    """
    address = client_address(text)
    if isinstance(address, IPv6Address) and not address.is_loopback:
        return str(IPv6Network((address, _SUBSCRIBER_PREFIX), strict=False))
    return text if address is None else str(address)


def is_loopback(text: str) -> bool:
    address = client_address(text)
    return address is not None and address.is_loopback


class AddressRange(NamedTuple):
    text: str  # in its usual spelling
    networks: tuple[Network, ...]

    @classmethod
    def parse(cls, text: str) -> Self:
        """One of `RANGE_FORMS`, the like in IPv6, or `*` for every address. Raises UserError."""
        if text.strip() == "*":
            return cls("*", (IPv4Network("0.0.0.0/0"), IPv6Network("::/0")))
        try:
            first, dash, last = (part.strip() for part in text.partition("-"))
            if dash:
                start, end = _address(first), _address(last)
                return cls(f"{start}-{end}", tuple(summarize_address_range(start, end)))
            network = _network(first)
        except (ValueError, TypeError):
            raise UserError(_NO_RANGE.cause(text=text[:60], forms=RANGE_FORMS)) from None
        return cls(str(network if network.num_addresses > 1 else network[0]), (network,))

    def holds(self, text: str) -> bool:
        address = client_address(text)
        return address is not None and any(address in network for network in self.networks)


def _address(text: str) -> Address:
    address = ip_address(_without_scope(text))
    # A listener on `::` sees IPv4 clients in this form.
    return (isinstance(address, IPv6Address) and address.ipv4_mapped) or address


def _network(text: str) -> Network:
    if text.endswith("*"):
        return _wildcard(text)
    if "/" not in text:
        return ip_network(_address(text))
    base, _, prefix = text.partition("/")
    network = ip_network(f"{_without_scope(base)}/{prefix}", strict=False)
    if isinstance(network, IPv6Network) and (mapped := network.network_address.ipv4_mapped):
        return IPv4Network((mapped, network.prefixlen - 96))
    return network


def _wildcard(text: str) -> Network:
    """`192.0.*.*`, `192.0.*` or `2001:db8:*`. After a `::`, the prefix has no certain length."""
    separator, count, bits = (":", 8, 16) if ":" in text else (".", 4, 8)
    parts = text.split(separator)
    known = [part for part in parts if part != "*"]
    if parts[: len(known)] != known or len(parts) > count or "" in known:
        raise ValueError(text)
    return ip_network((separator.join([*known, *"0" * count][:count]), bits * len(known)))


def _without_scope(text: str) -> str:
    """`fe80::1%eth0` and `[fe80::1]` are both `fe80::1`."""
    return text.strip().removeprefix("[").removesuffix("]").partition("%")[0]
