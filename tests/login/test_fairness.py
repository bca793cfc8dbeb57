"""No client keeps another out: not by guessing, by flooding, or by changing its address."""

import threading
from contextlib import ExitStack, closing

import pytest

from m2sim.server.login import accounts
from m2sim.storage.database import ADDRESSES_PER_ACCOUNT, AccountRow, Database
from tests.login.rig import login_ports
from tests.login.stock import Account, Line, try_password

ACCEPTED, WRONG, LATER = (529, 0), (503, -1), (503, -2)


def try_from(rig, address, text):
    rig.peer = address
    return try_password(rig, text)


@pytest.fixture(autouse=True)
def frozen_clock(monkeypatch):
    monkeypatch.setattr("m2sim.server.login.ports._now_ms", lambda: 10**9)


@pytest.mark.parametrize(
    ("home", "back", "strangers"),
    [
        ("192.0.2.1", "192.0.2.1", "198.51.100.{}"),
        ("2001:db8::1", "2001:db8::2", "2001:db8:{}::1"),  # the host has changed its address
    ],
)
def test_strangers_do_not_lock_out_a_known_address_even_after_a_restart(
    tmp_path, home, back, strangers
):
    with login_ports(f"storage.folder={tmp_path}") as rig:
        assert try_from(rig, home, "ann/secret") == ACCEPTED
    with login_ports(f"storage.folder={tmp_path}") as rig:
        for number in range(30):
            assert try_from(rig, strangers.format(1 + number // 5), "ann/guess") == WRONG
        assert try_from(rig, strangers.format(99), "ann/secret") == LATER
        assert try_from(rig, back, "ann/secret") == ACCEPTED
        assert [try_from(rig, back, "ann/typo") for _ in range(6)] == [WRONG] * 5 + [LATER]


def test_a_neighbour_behind_the_same_proxy_does_not_lock_out_an_account():
    with login_ports("login.register_at_first_login=true") as rig:
        rig.peer = "192.0.2.1"
        for name in ["ann", *(f"user{number}" for number in range(6))]:
            assert try_password(rig, f"{name}/secret") == ACCEPTED
        for number in range(30):
            assert try_password(rig, f"user{number // 5}/guess") == WRONG
        assert [try_password(rig, f"{name}/secret") for name in ("new", "ann")] == [LATER, ACCEPTED]


def test_the_next_ipv6_address_gets_no_more_guesses_and_locks_out_no_neighbour():
    with login_ports() as rig:
        assert try_from(rig, "2001:db8::ffff", "ann/secret") == ACCEPTED
        codes = [try_from(rig, f"2001:db8::{number}", "ann/guess") for number in range(1, 8)]
        assert codes == [WRONG] * 5 + [LATER] * 2
        assert try_from(rig, "2001:db8::ffff", "ann/secret") == ACCEPTED


def test_the_next_ipv6_address_gets_no_more_accounts_or_connections():
    limits = "login.registrations_per_address_per_hour=1", "login.max_connections_per_address=2"
    with login_ports(*limits) as rig, ExitStack() as lines:
        for number, code in enumerate([ACCEPTED, LATER], 1):
            rig.peer = f"2001:db8::{number}"
            line = lines.enter_context(Line(rig.addresses["login"]))
            assert line.ask(2001, f"user{number}/secret").code == code
        rig.peer = "2001:db8::3"
        with Line(rig.addresses["select"]) as third:
            assert "login.max_connections_per_address" in third.farewell()
        assert try_from(rig, "2001:db8:0:1::1", "other/secret") == ACCEPTED


def test_an_account_remembers_its_latest_addresses_and_a_namesake_none():
    with closing(Database(None)) as database:
        database.add_account(ann := AccountRow("ann", "Ann", ""))
        for number in range(2, 2 * ADDRESSES_PER_ACCOUNT):
            for address in (f"192.0.2.{number}", "192.0.2.1"):
                database.add_login_address("ann", address)
        known = database.login_addresses("ann")
        assert (known[:2], len(known)) == (["192.0.2.1", "192.0.2.99"], ADDRESSES_PER_ACCOUNT)
        database.delete_account("ann")
        database.add_account(ann)
        assert database.login_addresses("ann") == []


@pytest.fixture
def hashes(monkeypatch):
    """The passwords that were checked. Each check waits for a `release`."""

    class Hashes(list):
        turns = threading.Semaphore(0)

    def verify(password, _stored):
        checked.append(password)
        return checked.turns.acquire(timeout=20)

    checked = Hashes()
    monkeypatch.setattr(accounts, "verify_password", verify)
    return checked


def flood(rig, lines, addresses, name="flood{}"):
    """Each connection sends 90 logins. The server has read the first by the time this returns."""
    for number, rig.peer in enumerate(addresses):
        line = lines.enter_context(Line(rig.addresses["login"]))
        login = line.framed(2001, f"{name.format(number)}/flood")
        line.socket.sendall(line.framed(2000) + login * 90)
        assert line.read().ident == 500


@pytest.mark.parametrize(
    ("addresses", "name", "bystander"),
    [
        (["127.0.0.1"] * 220, "flood0", "127.0.0.1"),
        (["192.0.2.1"] * 220, "flood0", "192.0.2.1"),  # as behind a proxy, with 50 seats
        ([f"198.51.100.{number}" for number in range(220)], "flood0", "192.0.2.1"),
        (["127.0.0.1"] * 220, "flood{}", "192.0.2.1"),
    ],
    ids=["loopback", "proxy", "many addresses", "many accounts"],
)
def test_a_flood_of_correct_logins_delays_a_bystander_by_one_hash(
    hashes, addresses, name, bystander
):
    with login_ports("login.registrations_per_minute=999") as rig, ExitStack() as lines:
        for account in {name.format(number) for number in range(220)} | {"ann", "probe"}:
            Account(rig, account)
        lines.callback(hashes.turns.release, 100_000)
        flood(rig, lines, addresses, name)
        rig.peer = bystander
        ann = lines.enter_context(Line(rig.addresses["login"]))
        ann.socket.sendall(ann.framed(2000) + ann.framed(2001, "ann/secret"))
        assert ann.read().ident == 500
        with Line(rig.addresses["login"]) as probe:  # by its third answer, Ann is in the queue
            assert [probe.ask(2000).ident for _ in range(3)] == [500] * 3
        checked_count = len(hashes)
        hashes.turns.release(checked_count + 1)
        assert ann.read().code == ACCEPTED
        assert hashes.index("secret") <= checked_count
