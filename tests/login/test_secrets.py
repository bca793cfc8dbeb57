"""Passwords, the throttle and certs, on a hand-set clock."""

import hashlib
from types import SimpleNamespace

import pytest

from m2sim.server.login import throttle as throttle_module
from m2sim.server.login.certs import CERTS_PER_ACCOUNT, Certs
from m2sim.server.login.passwords import hash_password, verify_password
from m2sim.server.login.throttle import MEMORY_MS, RegistrationLimit, Throttle
from m2sim.settings.login import LoginSettings

HOME, AWAY = "192.0.2.1", "192.0.2.2"


def test_a_hash_is_salted_scrypt(monkeypatch):
    monkeypatch.undo()  # the cheap hashes
    stored = hash_password("密码")
    *costs, salt, digest = stored.split("$")
    assert costs == ["scrypt", "16384", "8", "1"]
    expected = hashlib.scrypt(
        "密码".encode(), salt=bytes.fromhex(salt), n=16384, r=8, p=1, dklen=32
    )
    assert digest == expected.hex()
    assert stored != hash_password("密码")


@pytest.mark.parametrize(
    "stored", ["", "secret", "scrypt$3$8$1$00$00", f"scrypt${1 << 40}$8$1$00$00"]
)
def test_nothing_matches_a_malformed_hash(stored):
    assert not verify_password("secret", stored)


def test_each_failure_past_the_fifth_doubles_the_wait_up_to_a_minute():
    throttle, now_s, waits_s = Throttle(), 0, []
    for _ in range(12):
        throttle.failed("ann", AWAY, now_s * 1000)
        waits_s.append(0)
        while throttle.is_locked("ann", AWAY, [], now_s * 1000):
            assert not throttle.is_locked("ann", HOME, [], now_s * 1000)
            now_s, waits_s[-1] = now_s + 1, waits_s[-1] + 1
    assert waits_s == [0, 0, 0, 0, 2, 4, 8, 16, 32, 60, 60, 60]
    throttle.failed("ann", AWAY, later_ms := now_s * 1000 + MEMORY_MS)
    assert not throttle.is_locked("ann", AWAY, [], later_ms)


def test_guesses_spread_over_accounts_or_addresses_are_slowed_too():
    throttle = Throttle()
    for number in range(30):
        throttle.failed(f"user{number}", AWAY, 0)
        throttle.succeeded("own", AWAY)
        throttle.failed(f"user{number}", "127.0.0.1", 0)
        throttle.failed("ann", f"198.51.100.{number}", 0)
    assert throttle.is_locked("bob", AWAY, [], 0)
    assert throttle.is_locked("ann", HOME, [], 0)
    assert not throttle.is_locked("bob", "127.0.0.1", [], 0)


def test_the_throttle_forgets_the_oldest_at_its_bound(monkeypatch):
    monkeypatch.setattr(throttle_module, "MAX_COUNTS", 10)
    throttle = Throttle()
    for _ in range(5):
        throttle.failed("ann", HOME, 0)
    assert throttle.is_locked("ann", HOME, [], 0)
    for number in range(10):
        throttle.failed(f"user{number}", AWAY, 0)
    assert not throttle.is_locked("ann", HOME, [], 0)


def test_no_one_address_can_use_up_everybodys_registrations():
    limit = RegistrationLimit(LoginSettings())

    def granted(addresses, now_ms=0):
        return sum(limit.try_take(address, now_ms) for address in addresses)

    assert granted(["127.0.0.1"] * 500) == 60
    assert granted([AWAY] * 500) == 20
    assert granted(f"198.51.100.{number}" for number in range(200)) == 40
    assert granted([AWAY] * 5 + [HOME], now_ms=180_000) == 2


@pytest.fixture
def world():
    world = SimpleNamespace(now_ms=0, playing=set())
    world.certs = Certs(1000, lambda: world.now_ms, world.playing.__contains__)
    return world


def test_certs_differ_and_fit_an_i32(world):
    numbers = {world.certs.issue("ann") for _ in range(200)}
    assert len(numbers) > 190
    assert all(2 <= number < 2**31 for number in numbers)


def test_a_cert_expires_a_lifetime_after_its_last_use(world):
    cert = world.certs.issue("ann")
    for world.now_ms, is_good in [(999, True), (1998, True), (2998, False)]:
        assert bool(world.certs.use("ann", cert)) == is_good


def test_only_the_cert_that_a_character_entered_with_outlasts_hours_of_play(world):
    earlier, cert = world.certs.issue("ann"), world.certs.issue("ann")
    world.certs.entered("ann", "anna", earlier)
    world.certs.entered("ann", "anna", cert)
    world.playing.add("anna")
    world.now_ms = 5_000_000
    assert world.certs.use("ann", cert)
    world.now_ms = 9_000_000
    world.playing.clear()
    world.certs.left("ann", "anna")
    assert (world.certs.use("ann", earlier), world.certs.use("ann", cert)) == (None, "ann")


def test_further_logins_end_the_oldest_cert_that_is_not_in_play(world):
    certs = []
    world.playing.add("anna")
    for world.now_ms in range(CERTS_PER_ACCOUNT + 1):
        certs.append(world.certs.issue("ann"))
        world.certs.entered("ann", "anna", certs[0])
    assert [world.certs.use("ann", cert) for cert in certs] == ["ann", None, "ann", "ann", "ann"]
