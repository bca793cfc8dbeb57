import json
import logging
import time

import pytest

from m2sim.addresses import AddressRange
from m2sim.discipline import enforcer
from m2sim.errors import UserError
from m2sim.runtime.logs import configure_logging
from m2sim.storage.bans import BanList, new_ban
from m2sim.storage.database import Database
from m2sim.storage.file import StorageError
from tests.admin.plain_host import plain_host
from tests.discipline.rig import disciplined, kick_out, player, teleport
from tests.login.rig import wait_until
from tests.login.stock import Account, Game, Line


@pytest.fixture
def ban(cli, server):
    return lambda *arguments: cli("ban", *arguments, "--data", server.data)


@pytest.mark.parametrize(
    ("kind", "value", "told"),
    [
        ("character", "ＣＨＡＲＡＣＴＥＲ", "This character is banned. Reason: 加速 hack"),
        ("account", "Account", "This account is banned. Reason: 加速 hack"),
        ("address", "127.0.0.0/24", "Your address is banned. Reason: 加速 hack"),
    ],
)
@pytest.mark.slow
def test_a_ban_from_the_shell_ends_the_session_and_holds_on_every_port(
    server, ban, kind, value, told
):
    with player(server, kind) as game:
        added = json.loads(ban("add", f"--{kind}", value, "--reason=加速\nhack", "--json").out)
        assert game.farewell() == told
    if kind != "character":  # of which the LoginGate never hears
        with Line(server.addresses["login"]) as login:
            login.send(2001, f"{kind}/secret")
            assert login.refusal() == told
    with Line(server.addresses["select"]) as select:
        listing = select.framed(100, f"{kind}/{game.account.cert}")
        select.socket.sendall(listing + select.framed(103, f"{kind}/{kind}"))
        assert select.refusal() == told
    with Game(server.addresses["gate"], kind, kind, game.account.cert) as again:
        assert again.refusal() == told
    assert f"{added['id']}: {kind} {value} (加速 hack), by shell" in ban("list").out
    assert ban("lift", added["id"]).code == 0
    wait_until(lambda: f"lift ban {added['id']}" in server.log)
    Account(server, kind).play(kind).enter().log_out()
    assert [a["action"] for a in json.loads(ban("log", "--last=2", "--json").out)["actions"]] == [
        "ban",
        "lift ban",
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["add"], "give one of"),
        (["add", "--account=a", "--character=b"], "give one of"),
        (["add", "--character= "], "visible characters"),
        (["add", "--address=1.2.3"], "not an IP address"),
        (["add", "--account=a", "--for=7"], "not a duration"),
        (["add", "--account=a", "--for=0d"], "more than 0 s"),
        (["add", "--account=a", "--for=9999999w"], "100 years"),
        (["add", "--account=a", "--reason=😀"], "U+1F600"),
        (["lift", "9" * 30], "no ban 999"),
    ],
)
def test_a_mistake_gets_one_message(cli, tmp_path, arguments, message):
    Database(tmp_path).close()
    outcome = cli("ban", *arguments, "--data", tmp_path)
    assert (outcome.code, message in outcome.err) == (2, True)


@pytest.mark.parametrize(
    ("text", "inside", "outside"),
    [
        ("192.0.2.7", ["192.0.2.7", "::ffff:192.0.2.7"], ["192.0.2.70", "", "nonsense"]),
        ("192.0.2.*", ["192.0.2.0", "192.0.2.255"], ["192.0.20.1"]),
        ("192.*.*.*", ["192.168.0.1"], ["193.0.0.0"]),
        ("192.0.2.9/30", ["192.0.2.8", "192.0.2.11"], ["192.0.2.7", "192.0.2.12"]),
        ("192.0.2.7 - 192.0.3.9", ["192.0.2.7", "192.0.3.9"], ["192.0.2.6", "192.0.3.10"]),
        ("2001:DB8::/32", ["2001:db8::1"], ["2001:db9::1", "32.1.13.184"]),
    ],
)
def test_a_range_holds_its_addresses_and_no_others(text, inside, outside):
    bans = BanList([new_ban("address", text, by="test")])
    assert [address for address in inside + outside if bans.find(address=address)] == inside


@pytest.mark.parametrize(
    "text",
    [
        "",
        "1.2.3",
        "1.2.3.4:80",
        "1.*.3.*",
        "1.2.3.4.*",
        "1.2.3.9-1.2.3.1",
        "1.2.3.4-::1",
        "01.2.3.4",
    ],
)
def test_what_is_no_range_is_refused(text):
    with pytest.raises(UserError, match="not an IP address"):
        AddressRange.parse(text)


@pytest.mark.parametrize("name", ["A¨n", "A\x1bnn", "Ann\u3000B", "\ufffd\ufffd", "Ann\ud800"])
async def test_no_name_is_too_odd_to_ban(name):
    async with disciplined() as scene:
        ban = await scene.discipline.ban("character", name, by="test")
        assert scene.store.bans.find(name) == ban
        assert list(await scene.store.call(Database.bans)) == [ban]


def test_a_ban_ends_on_time_and_the_player_is_told_of_the_longest():
    short, long = (new_ban("character", "Ann", by="test", duration_s=s) for s in (60, 600))
    now_s = long.ends_s - 1
    bans = BanList([long, short], lambda: now_s)
    assert (bans.find("ann"), list(bans)) == (long, [long])
    assert time.strftime("until %Y-%m-%d %H:%M", time.gmtime(long.ends_s)) in str(long.dismissal())
    now_s += 1
    assert (bans.find("ann"), list(bans)) == (None, [])


async def test_without_a_data_folder_a_ban_hits_only_its_target_in_the_set_language():
    async with disciplined("protocol.language=zh") as scene:
        ann, bob = scene.join("Ann"), scene.join("Bob")
        ban = await scene.discipline.ban("character", "ann", by="test", reason="{speed}")
        scene.run(100)
        assert (ann.state.dismissal, bob.state.dismissal) == (
            "此角色已被封禁 (banned)。原因：{speed}",
            None,
        )
        assert scene.join("Ann ").state.dismissal == ann.state.dismissal
        assert await scene.discipline.lift_ban(ban.id, by="test") == ban
        assert scene.join("Ann").state.is_playing
        assert await scene.discipline.lift_ban(ban.id, by="test") is None


async def test_bans_outlast_a_restart_unless_they_were_only_for_that_run(tmp_path):
    async with disciplined(f"storage.folder={tmp_path}") as scene:
        kept = await scene.discipline.ban("character", "Ann", by="test", duration_s=600)
        await scene.discipline.ban("character", "Bob", by="test", until_restart=True)
    async with disciplined(f"storage.folder={tmp_path}") as scene:
        assert scene.discipline.bans() == [kept]


async def test_kicks_ban_nobody_by_default():
    async with disciplined() as scene:
        assert all(teleport(scene, "Ann").startswith("Kicked") for _ in range(12))


@pytest.mark.parametrize(
    ("by", "banned", "bystander_stays"),
    [
        ("character", "character", True),
        ("account", "character", True),
        ("address", "address", False),
    ],
)
async def test_enough_kicks_ban_at_once_even_across_a_restart(
    tmp_path, by, banned, bystander_stays
):
    settings = [f"storage.folder={tmp_path}", "discipline.auto_ban_kicks=3"]
    settings += [f"discipline.auto_ban_by={by}"]
    async with disciplined(*settings) as scene:
        teleport(scene, "Ann")
        kick_out(scene, "Ann", by="test")  # which does not count
    async with disciplined(*settings) as scene:
        bystander = scene.join("Bob")
        assert [teleport(scene, "Ann")[:6] for _ in range(2)] == ["Kicked"] * 2
        assert "kicked 3 times, last for distance" in teleport(scene, "Ann")
        await scene.discipline.kicks()
        scene.run(100)
        (ban,) = await scene.store.call(Database.bans)
        assert (ban.kind, ban.by, round(ban.ends_s - ban.date_s)) == (banned, "automatic", 3600)
        assert bystander.is_connected == bystander_stays


async def test_an_automatic_ban_that_cannot_be_stored_holds_and_can_be_lifted(monkeypatch):
    monkeypatch.setattr(enforcer, "MAX_AUTOMATIC_BANS", 0)
    async with disciplined("discipline.auto_ban_kicks=1") as scene:
        teleport(scene, "Ann")
        await scene.discipline.kicks()  # which saves what waits
        assert "banned" in teleport(scene, "Ann")
        (ban,) = scene.discipline.bans()
        assert (ban.id, ban.until_restart) == (-1, True)
        assert await scene.discipline.lift_ban(ban.id, by="test") == ban
        assert scene.join("Ann").state.is_playing


async def test_kicks_outside_the_period_do_not_add_up():
    async with disciplined(
        "discipline.auto_ban_kicks=2", "discipline.auto_ban_window_ms=1"
    ) as scene:
        for _ in range(3):
            assert teleport(scene, "Ann").startswith("Kicked")
            time.sleep(0.002)


async def test_an_automatic_ban_takes_the_whole_64_of_an_ipv6_address_but_a_typed_one_does_not():
    async with plain_host("discipline.auto_ban_kicks=2", "discipline.auto_ban_by=address") as host:
        for address in "2001:db8::1", "2001:DB8::2":
            host.accuse(host.join("Hopper", address=address))
        await host.discipline.ban("address", "2001:db8:0:1::1", by="test")
        tried = "2001:db8::ffff", "2001:db8:0:1::1", "2001:db8:0:1::2"
        assert [bool(host.store.bans.find(address=it)) for it in tried] == [True, True, False]


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("address", "*"),
        ("address", "::ffff:192.0.2.1"),
        ("character", "ＢＯＳＳ"),
        ("account", "Chief"),
    ],
)
async def test_a_gms_ban_that_would_hit_that_gm_is_refused(kind, value):
    async with plain_host() as host:
        boss = host.join("Boss", "chief", "192.0.2.1")
        with pytest.raises(UserError, match="would lock you out too"):
            await host.discipline.ban(kind, value, by="GM", sparing=boss)
        assert (host.discipline.bans(), host.players) == ([], [boss])


async def test_on_a_full_disk_the_server_starts_and_ended_bans_stay_ended(tmp_path, monkeypatch):
    def fail(*arguments):
        raise StorageError("the disk is full")

    async with plain_host(f"storage.folder={tmp_path}") as host:
        kept = await host.discipline.ban("character", "Ann", by="test")
        await host.discipline.ban("character", "Bob", by="test", until_restart=True)
        await host.discipline.ban("character", "Eve", by="test", duration_s=1e-6)
    monkeypatch.setattr(Database, "transaction", fail)
    async with plain_host(f"storage.folder={tmp_path}") as host:
        assert host.discipline.bans() == [kept]
        monkeypatch.undo()
        host.store.bans.replace_stored(await host.store.call(Database.bans))  # as after `ban add`
        later = await host.discipline.ban("character", "Joe", by="test")
        assert host.discipline.bans() == list(await host.store.call(Database.bans)) == [later, kept]


async def test_a_name_with_escape_codes_is_never_printed_raw(cli, tmp_path):
    name = "\x1b[2J\n9: fake\x9b"
    async with plain_host(f"storage.folder={tmp_path}", "discipline.auto_ban_kicks=1") as host:
        host.accuse(host.join(name, account=name, address=name))
    for arguments in ["ban", "list"], ["ban", "lift", 1], ["ban", "log"], ["explain"]:
        out = cli(*arguments, "--data", tmp_path).out
        assert r"\x1b[2J\n9: fake\x9b" in out
        assert out.replace("\n", "").isprintable() and "\n9: fake" not in out


def test_nor_is_it_in_a_traceback_in_the_log(cli, capsys):  # `cli` restores the logging
    configure_logging("info", "text")
    logging.getLogger("m2sim").error("failed", exc_info=ValueError("\x1b[2J\n12:00:00 fake"))
    assert capsys.readouterr().err.endswith("ValueError: \\x1b[2J\n  12:00:00 fake\n")


async def test_a_deny_list_that_cannot_be_read_at_the_start_lets_nobody_in(tmp_path, monkeypatch):
    def fail(_):
        raise PermissionError(13, "Permission denied")

    (tmp_path / "DenyIPAddrList.txt").write_text("127.0.0.1\n")
    monkeypatch.setattr("m2sim.formats.lines.read_bounded", fail)
    with pytest.raises(UserError, match=r"DenyIPAddrList\.txt.*Permission denied"):
        async with disciplined(envir=tmp_path):
            pass
