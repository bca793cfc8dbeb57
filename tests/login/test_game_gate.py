"""From the login ports into the game, and what a stock client needs in order to stay there."""

import struct
import time
import zlib

import pytest

from m2sim.client import Disconnected, LoginRefused, log_in
from m2sim.protocol import SM
from m2sim.runtime.child import running
from tests.login import stock
from tests.login.rig import login_ports, wait_until
from tests.login.stock import Account, Game, try_password

NOTICE = "login.notice=欢迎\nBe kind"


@pytest.fixture(scope="module")
def strict():
    """It demands certs and shows a notice."""
    with login_ports("login.required=true", NOTICE, gate=True) as rig:
        yield rig


def past_notice(game, recog=0):
    notice = game.read()
    assert (notice.code, notice.text) == ((658, 2000), "欢迎 \x1bBe kind \x1b")
    game.send(1018, recog=recog)
    return game.enter()


def test_one_cert_lasts_through_the_notice_and_a_soft_close(strict):
    account = Account(strict, "soft")
    account.create("Softly")
    with past_notice(account.play("Softly")) as first:
        first.walk(2)
        first.log_out()
    with past_notice(account.play("Softly")) as second:
        assert second.cell == first.cell


def test_a_required_cert_must_be_for_that_account_and_one_of_its_characters(strict):
    ann, bob = Account(strict, "ann"), Account(strict, "bob")
    ann.create("Anna")
    bob.create("Bobby")
    for account, name, cert, reason in [
        ("ann", "Anna", 2, "cert is wrong"),
        ("ann", "Anna", bob.cert, "cert is wrong"),
        ("nobody", "Anna", ann.cert, "cert is wrong"),
        ("ann", "Bobby", ann.cert, "no such character"),
        ("ann", "Guest", ann.cert, "no such character"),
    ]:
        with Game(strict.addresses["gate"], name, account, cert) as game:
            assert reason in game.refusal()


@pytest.mark.parametrize(
    ("version", "recog", "size", "hp_offset"),
    [(120040918, 0, 50, 22), (20020522, 0, 40, 12), (20020522, 1234, 50, 22)],
)
def test_the_ability_record_suits_the_version(strict, version, recog, size, hp_offset):
    account = Account(strict, "able")
    account.create("Able")
    with Game(strict.addresses["gate"], "Able", "able", account.cert, version=version) as game:
        ability = past_notice(game, recog).ability
    hp, _, max_hp, max_mp = struct.unpack_from("<4H", ability, hp_offset)
    maxima = struct.unpack("<34xI2xH2xH2xH" if size == 50 else "<28xI2xHxBxB", ability)
    assert len(ability) == size
    assert 10 <= hp <= max_hp
    assert min(max_mp, *maxima) > 0


@pytest.mark.slow
def test_passwords_reach_neither_the_log_nor_the_disk(serve, tmp_path):
    strict = serve("--data", tmp_path, f"--set={NOTICE}", "--set=log.level=debug")
    account = Account(strict, "private", "Zq7Zq7Zq7")
    assert try_password(strict, "private/Zq7Zq7Zq8") == (503, -1)
    assert try_password(strict, "Zq7Zq7Zq7/") == (503, -1)
    account.create("Private")
    with past_notice(account.play("Private")) as game:
        game.log_out()
    (journal,) = (tmp_path / "journal").iterdir()
    wait_until(lambda: b"Private" in zlib.decompressobj(31).decompress(journal.read_bytes()))
    assert b"Zq7" not in zlib.decompressobj(31).decompress(journal.read_bytes())
    assert b"Zq7" not in (tmp_path / "m2sim.sqlite3").read_bytes()
    assert "private" in strict.log
    assert "Zq7" not in strict.log


def test_refusals_show_in_the_metrics(server):
    try_password(server, "")
    assert b'm2sim_refusals_total{reason="login_unknown_account"}' in server.m2.metrics.render()


def test_a_guest_keeps_its_place_and_an_account_may_then_take_the_name(server):
    with Game(server.addresses["gate"], "Wanderer").enter() as guest:
        guest.walk(2)
        guest.log_out()
    account = Account(server, "settler")
    assert account.create("wanderer", hair=2, sex=1) == (521, 0)
    with account.play("WANDERER").enter() as again:
        assert (again.cell, again.hair, again.sex) == (guest.cell, 2, 1)


def test_a_name_query_gets_the_name_or_a_ghost(server):
    with Game(server.addresses["gate"], "问名").enter() as game:
        game.send(81)
        game.send(80, recog=game.id, param=game.cell[0], tag=game.cell[1])
        name = game.until(42)
        assert (name.recog, name.param, name.text) == (game.id, 255, "问名")
        game.send(80, recog=987_654, param=5, tag=6)
        assert game.until(803)[:4] == (987_654, 803, 5, 6)


def test_actions_that_are_not_simulated_unlock_the_client_with_real_ticks(server):
    with Game(server.addresses["gate"], "Caster").enter() as game:
        for ident in (3017, 3035):
            sent_s = time.monotonic()
            word, tick = game.act(ident, game.cell, 2).split("/")
            assert word == "+FAIL"
        time.sleep(0.05)
        gained_ms = game.walk(2) - int(tick)
        assert 49 <= gained_ms <= (time.monotonic() - sent_s) * 1000 + 1


def test_openmir2_is_sent_its_server_config_and_a_bare_rollback():
    with (
        login_ports("protocol.dialect=openmir2", gate=True) as server,
        Game(server.addresses["gate"], "Bot", dialect="openmir2").enter() as game,
    ):
        config = game.until(11029)
        assert (config.recog, config.param) == (0, 5)
        assert len(stock.decode(config.body, "openmir2")) == 24
        assert game.act(3011, game.cell, 2)[:4] == (game.id, 28, *game.cell)


@pytest.mark.slow
def test_m2_alone_hands_out_the_gate_port_of_its_settings():
    with running(["m2", "--port=0", "--set=gate.port=17200"]) as m2:
        account = Account(m2, "ann")
        account.create("Anna")
        with account.select() as select:
            assert select.ask(103, "ann/Anna").text == "127.0.0.1/17200"


@pytest.fixture
def no_wait(monkeypatch):
    monkeypatch.setattr("m2sim.client.login.NEW_CHARACTER_WAIT_S", 0)


async def test_the_library_creates_a_character_and_comes_back_to_it(strict, no_wait):
    login = {"account": "library", "password": "secret"}
    async with await log_in(*strict.addresses["login"], "图书馆", **login, step_ms=600) as first:
        assert (await first.walk(4)).accepted
    async with await log_in(*strict.addresses["login"], "图书馆", **login) as second:
        assert second.cell == first.cell


async def test_the_library_says_why_it_did_not_get_in(server, no_wait):
    address = server.addresses["login"]
    with pytest.raises(LoginRefused, match="name or look") as refusal:
        await log_in(*address, "a-b", account="reasons", password="secret")
    assert (refusal.value.ident, refusal.value.code) == (SM.NEWCHR_FAIL, 0)
    with pytest.raises(LoginRefused, match="password is wrong"):
        await log_in(*address, "Abc", account="reasons", password="other")
    with pytest.raises(Disconnected, match=r"protocol\.dialect is classic"):
        await log_in(*address, "Abc", account="reasons", password="secret", dialect="openmir2")
    with pytest.raises(Disconnected, match="login line"):
        await log_in(*server.addresses["gate"], "Abc", account="reasons", password="secret")
