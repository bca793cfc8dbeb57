"""One address in any spelling is one address, and limits go by the subscriber."""

import pytest

from m2sim.addresses import AddressRange, is_loopback, limit_key, spelling
from m2sim.errors import UserError

SPELLINGS = {
    "192.0.2.7": ["::ffff:192.0.2.7", "::FFFF:C000:0207", "0:0:0:0:0:ffff:c000:207", " 192.0.2.7"],
    "2001:db8::a": ["2001:DB8::A", "2001:0db8:0:0:0:0:0:000a", "2001:db8::a%eth0", "[2001:db8::a]"],
}


@pytest.mark.parametrize(("usual", "others"), SPELLINGS.items())
def test_every_spelling_is_the_same_address(usual, others):
    full_prefix = 128
    for other in others:
        assert spelling(other) == AddressRange.parse(other).text == usual
        assert limit_key(other) == limit_key(usual)
        assert AddressRange.parse(usual).holds(other)
        if ":" in other:
            assert AddressRange.parse(f"{other}/{full_prefix}").text == usual


def test_a_mapped_network_is_the_ipv4_network():
    assert AddressRange.parse("::ffff:192.0.2.0/120") == AddressRange.parse("192.0.2.*")


def test_limits_go_by_the_ipv6_network_and_by_the_ipv4_address():
    assert limit_key("2001:db8:0:1::7") == limit_key("2001:db8:0:1:ffff::8") == "2001:db8:0:1::/64"
    assert limit_key("2001:db8:0:2::7") == "2001:db8:0:2::/64"
    assert [limit_key(f"::ffff:192.0.2.{n}") for n in (7, 8)] == ["192.0.2.7", "192.0.2.8"]
    assert limit_key("::1") == "::1"


def test_stars_work_for_ipv6_too():
    assert all(map(AddressRange.parse("*").holds, ["192.0.2.7", "2001:db8::7"]))
    assert not AddressRange.parse("*.*.*.*").holds("2001:db8::7")
    assert AddressRange.parse("2001:DB8:0:1:*").text == "2001:db8:0:1::/64"
    for unclear in ("2001:db8::*", "2001:*:1:*", "2001:d*", "192.0.2.7*"):
        with pytest.raises(UserError):
            AddressRange.parse(unclear)


def test_a_typed_address_does_not_widen():
    assert not AddressRange.parse("2001:db8::7").holds("2001:db8::8")


def test_loopback_is_known_in_every_spelling():
    assert all(map(is_loopback, ["127.0.0.2", "::1", "::ffff:127.0.0.1", "0::0001"]))
    assert not any(map(is_loopback, ["192.0.2.7", "::2", "", "localhost"]))


def test_what_another_gate_reports_in_place_of_an_address_is_kept():
    assert spelling("unknown") == limit_key("unknown") == "unknown"
