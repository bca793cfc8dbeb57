"""The LoginGate and SelGate, as a stock client meets them."""

import logging
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from m2sim.server.login import ports as ports_module
from m2sim.server.login.ports import MAX_FRAMES
from tests.login.rig import GATE_PORT, login_ports, wait_until
from tests.login.stock import Account, Line, try_password

ACCEPTED, CREATED = (529, 0), (521, 0)


@pytest.fixture(scope="module")
def ports():
    with login_ports() as rig:
        yield rig


@pytest.fixture(scope="module")
def account(ports):
    return Account(ports, "shared")


def test_the_first_login_registers_and_later_ones_need_that_password(ports):
    with Line(ports.addresses["login"]) as login:
        assert login.ask(2000, recog=20020522).ident == 500
        assert login.ask(2001, "Ann/密码 1").text == "m2sim/1/"
        assert login.ask(2001, "ann/other").code == (503, -1)
        assert login.ask(104, "m2sim").ident == 526
        assert login.ask(2001, "ANN/密码 1").code == ACCEPTED
        assert login.ask(104, "m2sim").ident == 530
        assert login.ask(104, "m2sim").ident == 526  # one cert for one password


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("", 0),
        ("/secret", 0),
        ("elevenbytes/secret", 0),
        ("一二三四五六/secret", 0),
        (b"\xff\xfe/secret", 0),
        ("a b/secret", 0),
        ("a\nb/secret", 0),
        ("bob", -1),
        ("bob/", -1),
        ("bob/elevenbytes", -1),
        ("bob/sec/ret", -1),
        (b"bob/\x81", -1),
    ],
)
def test_a_malformed_account_or_password_gets_the_failure_code(ports, text, code):
    assert try_password(ports, text) == (503, code)


def test_characters_are_listed_with_their_look_and_the_last_played_is_marked(ports):
    account = Account(ports, "lister")
    assert account.characters() == ""
    assert account.create("Alba", hair=3, job=2, sex=1) == CREATED
    assert account.create("一二三四五六七") == CREATED
    assert account.create("Third") == (522, 3)
    assert account.characters() == "Alba/2/3/1/1/一二三四五六七/0/0/1/0/"
    with account.select() as select:
        assert select.listing.recog == 2
        assert select.ask(103, "lister/alba").text == f"127.0.0.1/{GATE_PORT}"
    assert account.characters().startswith("*Alba/")
    assert Account(ports, "rival").create("ALBA") == (522, 2)


@pytest.mark.parametrize(
    "rest",
    [
        *(
            f"{name}/0/0/0".encode("gbk")
            for name in ("ab", "a" * 15, "一" * 8, "a-b", "*ab", "一。")
        ),
        b"abc\xff/0/0/0",
        b"ab/cd/0/0/0",
        b"abc/128/0/0",
        b"abc/0/3/0",
        b"abc/0/0/2",
        b"abc/-1/0/0",
        b"abc/x/0/0",
        b"abc",
    ],
)
def test_a_bad_name_or_look_gets_the_failure_code(account, rest):
    with account.select() as select:
        assert select.ask(101, b"shared/" + rest).code == (522, 0)


@pytest.mark.parametrize("port", ["login", "select"])
@pytest.mark.parametrize(("ident", "failure"), [(104, 526), (100, 527), (101, 522), (103, 526)])
def test_a_message_out_of_order_gets_its_own_failure(ports, account, port, ident, failure):
    with Line(ports.addresses[port]) as line:
        line.send(4321, "unknown, so ignored")
        assert line.ask(ident, "shared/Name/0/0/0").code == (failure, 0)


def test_a_cert_gives_nothing_of_another_account(ports, account):
    owner = Account(ports, "owner")
    owner.create("Owned")
    with account.select() as select:
        assert select.ask(103, "shared/Owned").ident == 526
        assert select.ask(103, "owner/Owned").ident == 526
        assert select.ask(101, "owner/Planted/0/0/0").ident == 522
        assert select.ask(100, f"owner/{account.cert}").ident == 527
        assert select.ask(103, "owner/Owned").ident == 526


def test_of_two_who_want_one_name_at_once_only_one_gets_it(ports):
    rivals = [Account(ports, name) for name in ("left", "right")]
    with ThreadPoolExecutor() as pool:
        assert sorted(pool.map(lambda each: each.create("Same"), rivals)) == [CREATED, (522, 2)]


def test_parallel_guesses_are_locked_out_after_five(ports):
    Account(ports, "victim")
    with ThreadPoolExecutor(12) as pool:
        codes = list(pool.map(lambda n: try_password(ports, f"victim/guess{n}"), range(12)))
    assert sorted(codes) == [(503, -2)] * 7 + [(503, -1)] * 5


def test_frames_may_come_a_byte_at_a_time_or_all_at_once(ports):
    with Line(ports.addresses["login"]) as login:
        for byte in login.framed(2000) + b"*":
            login.socket.send(bytes([byte]))
        login.socket.sendall(login.framed(2001, "joined/secret") + login.framed(104, "m2sim"))
        assert [login.read().ident for _ in range(3)] == [500, 529, 530]


@pytest.mark.parametrize(
    "data", [b"GET / HTTP/1.1\r\n", b"#1<<!", b"#+GOOD/1!", b"#" + b"<" * 1023]
)
def test_garbage_closes_the_connection(ports, data):
    before = ports.refusals["login_garbage"]
    with Line(ports.addresses["login"]) as login:
        login.socket.sendall(data)
        assert "frame" in login.farewell()
    assert ports.refusals["login_garbage"] == before + 1


def test_a_client_that_takes_the_login_port_for_the_game_gate_is_told(ports):
    with Line(ports.addresses["login"]) as login:
        login.send(None, "**ann/Ann/2/120040918/9")
        assert "not the game gate" in login.farewell()


def test_one_connection_gets_only_so_many_answers(ports):
    with Line(ports.addresses["login"]) as login:
        for _ in range(MAX_FRAMES):
            assert login.ask(2000).ident == 500
        login.send(2000)
        assert "Too many messages" in login.farewell()


@pytest.mark.parametrize(("ours", "theirs"), [("classic", "openmir2"), ("openmir2", "classic")])
@pytest.mark.parametrize(("port", "ident"), [("login", 2001), ("select", 100)])
def test_the_wrong_dialect_is_logged_with_the_setting(caplog, ours, theirs, port, ident):
    with login_ports(f"protocol.dialect={ours}") as rig, Line(rig.addresses[port], theirs) as line:
        line.send(ident, "ann/secret")
        assert "protocol.dialect" in line.farewell()
    assert f"speaks {theirs}, but protocol.dialect is {ours}" in caplog.text


def test_the_addresses_handed_out_can_be_set():
    settings = ["login.public_host=192.0.2.1", "login.public_select_port=17100"]
    with login_ports(*settings, "login.public_gate_port=17200") as rig:
        assert handed_out(rig) == (["192.0.2.1", "17100"], "192.0.2.1/17200")
    with login_ports(*settings, "login.public_gate_host=192.0.2.2") as rig:
        assert handed_out(rig) == (["192.0.2.1", "17100"], f"192.0.2.2/{GATE_PORT}")


def handed_out(rig):
    """Reads the addresses, and dials none of them."""
    account = Account(rig, "ann")
    told, account.select_address = account.select_address, rig.addresses["select"]
    account.create("Ann")
    with account.select() as select:
        return told, select.ask(103, "ann/Ann").text


def test_a_host_name_cannot_be_handed_out(cli):
    outcome = cli("serve", "--port=0", "--set=login.public_host=mir.example")
    assert outcome.code == 2
    assert "login.public_host cannot be 'mir.example'" in outcome.err


def test_an_unused_cert_expires(monkeypatch):
    now_ms = 0
    monkeypatch.setattr(ports_module, "_now_ms", lambda: now_ms)
    with login_ports("login.cert_ms=100") as rig:
        account = Account(rig, "ann")
        now_ms = 100
        with Line(rig.addresses["select"]) as select:
            assert select.ask(100, f"ann/{account.cert}").ident == 527


def test_registration_stops_at_the_bound():
    with login_ports("login.max_accounts=1") as rig:
        codes = [try_password(rig, f"{name}/secret") for name in ("ann", "bob", "ann")]
    assert codes == [ACCEPTED, (503, 0), ACCEPTED]
    assert rig.refusals == {"login_max_accounts": 1}


def test_logins_beyond_the_pending_hashes_are_told_to_come_back(monkeypatch):
    started, release = threading.Event(), threading.Event()

    def slow_hash(_):
        started.set()
        return str(release.wait(20))

    monkeypatch.setattr("m2sim.server.login.accounts.hash_password", slow_hash)
    with login_ports("login.max_pending_hashes=1") as rig, Line(rig.addresses["login"]) as first:
        first.send(2001, "ann/secret")
        assert started.wait(20)
        assert try_password(rig, "bob/secret") == (503, -2)
        release.set()
        assert first.read().code == ACCEPTED


def test_a_silent_client_is_closed():
    with login_ports("login.idle_ms=100") as rig, Line(rig.addresses["login"]) as login:
        login.socket.sendall(b"#1<<<<")
        assert "login.idle_ms" in login.farewell()


def test_connections_are_bounded_and_a_seat_comes_free_again():
    with login_ports("login.max_connections=2", "login.max_connections_per_address=1") as rig:
        with Line(rig.addresses["login"]) as one, Line(rig.addresses["select"]) as two:
            assert (one.ask(2000).ident, two.ask(2000).ident) == (500, 501)
            with Line(rig.addresses["login"]) as third:
                assert "login.max_connections)" in third.farewell()
        wait_until(lambda: try_password(rig, "") == (503, 0))


def test_an_address_that_is_not_loopback_has_its_own_bound():
    setting = "login.max_connections_per_address"
    with login_ports(f"{setting}=1") as rig:
        rig.peer = "192.0.2.1"
        with Line(rig.addresses["login"]) as one:
            assert one.ask(2000).ident == 500
            with Line(rig.addresses["select"]) as two:
                assert setting in two.farewell()


def test_clients_are_told_of_a_shutdown(caplog):
    with login_ports() as rig:
        login = Line(rig.addresses["login"])
        assert login.ask(2000).ident == 500
    with login:
        assert login.farewell() == "The server is shutting down."
    assert not [record for record in caplog.records if record.levelno >= logging.ERROR]
