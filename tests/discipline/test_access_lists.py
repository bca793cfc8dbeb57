"""The world folder's Deny*List.txt and AdminList.txt."""

import signal

import pytest

from m2sim.formats import lines
from m2sim.formats.access_lists import read_access_lists
from m2sim.formats.lines import Reader
from tests.discipline.rig import command, disciplined, player
from tests.login.test_restarts import walled_world


def read(folder, name, content):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_access_lists(Reader(folder))


@pytest.mark.parametrize("encoding", ["gbk", "utf-8", "utf-8-sig", "utf-16"])
def test_a_list_reads_alike_however_it_was_saved(tmp_path, encoding):
    text = '; 封号名单\r\n传奇勇士\r\n\r\n  "Ann"\t\r\nBob  ; 加速\r\na;b\r\n'
    lists = read(tmp_path, "denychrnamelist.TXT", text.encode(encoding))
    assert [denied.value for _, denied in lists.denied] == ["传奇勇士", "Ann", "Bob", "a;b"]


@pytest.mark.parametrize(
    ("name", "line", "kind"),
    [
        ("DenyIPAddrList.txt", "192.0.2.1, 192.0.2.2", "deny_malformed"),
        ("DenyIPAddrList.txt", "example.test", "deny_malformed"),
        ("DenyAccountList.txt", "ann,bob", "deny_odd_name"),
        ("DenyChrNameList.txt", "bot*", "deny_odd_name"),
        ("DenyChrNameList.txt", "```txt", "deny_odd_name"),
        ("AdminList.txt", "* Boss", "admin_no_address"),
        ("AdminList.txt", "10 Boss *", "admin_malformed"),
        ("AdminList.txt", "* Boss 192.0.2", "admin_malformed"),
    ],
)
def test_a_line_that_may_not_mean_what_it_says_is_named(tmp_path, name, line, kind):
    lists = read(tmp_path, name, f"\n{line}\n")
    assert [(finding.where, finding.kind) for finding in lists.findings] == [(f"{name}:2", kind)]
    assert not any(admin.addresses.holds("192.0.2.1") for _, admin in lists.admins)
    assert [admin.name for _, admin in lists.admins] == ["Boss"] * line.startswith("*")


def test_check_reports_such_a_line(cli, tmp_path):
    (walled_world(tmp_path) / "Envir/AdminList.txt").write_text("* Boss\n")
    text = cli("check", tmp_path).out
    assert "warning: admin_no_address (1)\n  AdminList.txt:1: '* Boss' makes nobody a GM" in text


@pytest.mark.parametrize("setting", ["", "gbk", "utf-8"])
@pytest.mark.parametrize(
    "saved", [("gbk", "gbk"), ("utf-8", "utf-8"), ("utf-8-sig", "gbk"), ("gbk", "utf-8")]
)
@pytest.mark.parametrize("names", [("小强", "Ann"), ("鹿", "比奇"), ("勇士", "僵尸")])
def test_a_name_counts_in_gbk_and_in_utf8(tmp_path, names, saved, setting):
    for file, line in ("DenyChrNameList.txt", "{}\n"), ("AdminList.txt", "* {} *\n"):
        rows = (line.format(name).encode(it) for name, it in zip(names, saved, strict=True))
        (tmp_path / file).write_bytes(b"".join(rows))
    lists = read_access_lists(Reader(tmp_path, setting))
    assert {denied.value for _, denied in lists.denied} >= set(names)
    assert {admin.name for _, admin in lists.admins} >= set(names)


def test_the_garbled_twin_of_a_gms_name_is_no_gm(tmp_path):
    assert [admin.name for _, admin in read(tmp_path, "AdminList.txt", "* 比奇 *").admins] == [
        "比奇"
    ]


def test_the_marks_count_down(tmp_path):
    lists = read(tmp_path, "AdminList.txt", '* A *\n"1" "B" "*"\n9 C *;comment\n')
    assert [admin[:2] for _, admin in lists.admins] == [(10, "A"), (9, "B"), (1, "C")]


@pytest.mark.slow
def test_sighup_reads_the_lists_again_and_drops_only_the_newly_denied(server):
    with player(server, "Denied") as denied, player(server, "Risen") as risen:
        (server.envir / "DenyChrNameList.txt").write_text("DENIED\n")
        with (server.envir / "AdminList.txt").open("a") as admins:
            admins.write("* Risen 127.0.0.1\n")
        before = {path: path.read_bytes() for path in server.envir.iterdir()}
        server.process.send_signal(signal.SIGHUP)
        assert denied.farewell() == "This character is banned."
        assert "DenyChrNameList.txt:1" in command(risen, "@DelDenyCharNameLogon Denied")
    assert "operator SIGHUP: reload" in server.log
    assert {path: path.read_bytes() for path in server.envir.iterdir()} == before


async def test_a_list_that_cannot_be_read_lets_nobody_in_but_an_emptied_one_does(
    tmp_path, monkeypatch
):
    def fail(_):
        raise OSError(24, "Too many open files")

    (tmp_path / "DenyIPAddrList.txt").write_text("127.0.0.1\n")
    async with disciplined(envir=tmp_path) as scene:
        with monkeypatch.context() as patch:
            patch.setattr(lines, "read_bounded", fail)
            (finding,) = await scene.discipline.reload(by="test")
        assert "Too many open files" in finding.message
        assert scene.join("Ann").state.dismissal == "Your address is banned."
        (tmp_path / "DenyIPAddrList.txt").write_text("")
        await scene.discipline.reload(by="test")
        assert scene.join("Ann").state.is_playing


async def test_a_list_behind_a_link_that_has_broken_still_keeps_players_out(tmp_path):
    (target := tmp_path / "shared.txt").write_text("127.0.0.1\n")
    (tmp_path / "DenyIPAddrList.txt").symlink_to(target)
    async with disciplined(envir=tmp_path) as scene:
        target.unlink()
        (finding,) = await scene.discipline.reload(by="test")
        assert (finding.file, finding.kind) == ("DenyIPAddrList.txt", "file_unreadable")
        assert scene.join("Ann").state.dismissal == "Your address is banned."
