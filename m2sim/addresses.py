"""Clients' IP addresses, and ranges of them as operators write them."""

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


class AddressRange(NamedTuple):
    text: str  # in its usual spelling
    networks: tuple[Network, ...]

    @classmethod
    def parse(cls, text: str) -> Self:
        """One of `RANGE_FORMS`, or the like in IPv6. Raises UserError."""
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
    address = ip_address(text.partition("%")[0])
    # A listener on `::` sees IPv4 clients in this form.
    return (isinstance(address, IPv6Address) and address.ipv4_mapped) or address


def _network(text: str) -> Network:
    if text.endswith("*"):
        *octets, rest = text.split(".")
        known = [octet for octet in octets if octet != "*"]
        if rest != "*" or octets[: len(known)] != known or len(octets) > 3:
            raise ValueError(text)
        return ip_network((".".join([*known, "0", "0", "0", "0"][:4]), 8 * len(known)))
    return ip_network(text, strict=False) if "/" in text else ip_network(_address(text))
