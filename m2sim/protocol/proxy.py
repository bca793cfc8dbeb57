"""The PROXY header, versions 1 and 2, by which a load balancer names the real client."""

from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import NamedTuple

from m2sim.protocol.messages import ProtocolError

_V1_START = b"PROXY "
_V1_MAX_BYTES = 107
_V2_START = b"\r\n\r\n\0\r\nQUIT\n"
_V2_FIXED_BYTES = 16
_V2_MAX_BYTES = 4096  # room for any extensions, which are passed over
_V2_LOCAL, _V2_PROXY = 0x20, 0x21
_V2_ADDRESS_BYTES = {0x11: 4, 0x21: 16}  # TCP over IPv4 and IPv6


class ProxyHeader(NamedTuple):
    """`client` is None if the balancer speaks for itself, as in a health check."""

    client: IPv4Address | IPv6Address | None
    size: int


def starts_proxy_header(data: bytes) -> bool:
    return data.startswith((_V1_START, _V2_START))


def read_proxy_header(data: bytes) -> ProxyHeader | None:
    """None while the header is unfinished. Raises ProtocolError if `data` cannot start one."""
    if _V1_START.startswith(data[: len(_V1_START)]):
        return _read_v1(data)
    if _V2_START.startswith(data[: len(_V2_START)]):
        return _read_v2(data)
    raise ProtocolError(f"{data[:24]!r} is not a PROXY header")


def _read_v1(data: bytes) -> ProxyHeader | None:
    line, ended, _ = data[:_V1_MAX_BYTES].partition(b"\r\n")
    if not ended and len(data) < _V1_MAX_BYTES:
        return None
    match line.decode("ascii", "replace").split(" "):
        case [_, "UNKNOWN", *_] if ended:
            return ProxyHeader(None, len(line) + 2)
        case [_, "TCP4" | "TCP6", source, _, _, _] if ended and "%" not in source:
            try:
                return ProxyHeader(ip_address(source), len(line) + 2)
            except ValueError:
                pass
    raise ProtocolError(f"{line!r} is a malformed PROXY header")


def _read_v2(data: bytes) -> ProxyHeader | None:
    if len(data) < _V2_FIXED_BYTES:
        return None
    command, family = data[12:14]
    size = _V2_FIXED_BYTES + int.from_bytes(data[14:16], "big")
    width = _V2_ADDRESS_BYTES.get(family, 0) if command == _V2_PROXY else 0
    if command not in (_V2_LOCAL, _V2_PROXY) or not 16 + 2 * width <= size <= _V2_MAX_BYTES:
        raise ProtocolError(f"{data[12:16].hex()} starts a malformed PROXY header")
    if len(data) < size:
        return None
    return ProxyHeader(ip_address(data[16 : 16 + width]) if width else None, size)
