"""The kick history, and `m2sim explain` on it and on journals."""

import gzip
import json
import sqlite3
import time
from contextlib import closing

import pytest

from m2sim.storage import file as file_module
from m2sim.storage.database import MAX_ACTIONS, Database, KickSearch
from m2sim.storage.file import FILE_NAME, StorageError
from m2sim.storage.history import OperatorAction
from m2sim.world.commands import RemoveMonster, SpawnMonster
from tests.discipline.rig import disciplined, kick_out, player, teleport
from tests.lab.test_journal import record
from tests.login.rig import wait_until


def explained(cli, *arguments):
    outcome = cli("explain", *arguments, "--json")
    assert outcome.code == 0
    return json.loads(outcome.out)["kicks"]


@pytest.mark.slow
def test_a_kick_is_explained_once_with_its_date_account_and_address(server, cli):
    with player(server, "Jumper") as game:
        game.send(3011, recog=game.cell[0] + 9 + 65536 * game.cell[1])
        game.farewell()
    wait_until(lambda: "id" in (explained(cli, server.data, "jumper") or [{}])[-1])
    (kick,) = explained(cli, server.data, "jumper")
    assert (kick["account"], kick["certified"], kick["address"]) == ("Jumper", True, "127.0.0.1")
    assert kick["date"][:4] == time.strftime("%Y", time.gmtime())
    assert "account 'Jumper', address 127.0.0.1" in cli("explain", server.data, "--search=umpe").out
    assert explained(cli, server.data, "127.0.0.1", "--last=1") == [kick]


async def test_the_history_outlasts_a_restart_and_is_searched_as_plain_text(tmp_path):
    async with disciplined(f"storage.folder={tmp_path}") as scene:
        for name in ("Ann", "100%", "传奇"):
            teleport(scene, name)
    async with disciplined(f"storage.folder={tmp_path}") as scene:
        discipline = scene.discipline
        last = kick_out(scene, "Joanne", by="console")

        async def found(*arguments):
            return [kick.evidence.player for kick in await discipline.kicks(*arguments)]

        assert (last.id, last.by) == (4, "console")
        assert await discipline.find_kick(4) == last
        assert await found("ＡNN") == ["Joanne", "Ann"]
        assert (await found("%"), await found("奇"), await found("' OR 1")) == (
            ["100%"],
            ["传奇"],
            [],
        )
        assert await found("operator") == ["Joanne"]
        assert await found("127.0.0.", 2, 3) == ["100%", "Ann"]
        assert "Joanne" in await found(last.to_json()["date"])
        assert await found("1999-") == []
        assert await discipline.find_kick(1 << 70) is None


async def test_at_its_bound_the_history_gives_up_the_noisiest_address_first():
    async with disciplined() as scene:
        teleport(scene, "Ann")
        (kick,) = await scene.discipline.kicks()
    old = [kick._replace(id=n, address=f"192.0.2.{n}") for n in range(1, 51)]
    flood = [kick._replace(id=n) for n in range(51, 501)]
    later = [kick._replace(id=n, address=f"198.51.100.{n - 500}") for n in range(501, 511)]
    with closing(Database(None)) as database:
        database.add_kicks(old + flood, max_kicks=150)
        assert database.kicks(KickSearch(), 999)[::-1] == old + flood[-100:]
        database.add_kicks(later, max_kicks=150)
        assert database.kicks(KickSearch(), 999)[::-1] == old[10:] + flood[-100:] + later


def test_a_gm_cannot_wash_a_ban_out_of_the_log_by_moving_about():
    ban, move = (OperatorAction.now("GM Boss", action, "") for action in ("ban", "move"))
    with closing(Database(None)) as database:
        database.add_actions([ban])
        database.add_actions([move] * (MAX_ACTIONS + 5))
        assert database.actions(2 * MAX_ACTIONS) == [move] * (MAX_ACTIONS - 1) + [ban]


async def test_the_log_names_the_monster_and_its_target():
    async with disciplined() as scene:
        ann = scene.join("Ann").state.id
        for target in (0, ann):
            wolf = SpawnMonster("Wolf", "a", 2, 2, target)
            spawned = scene.discipline.submit(wolf, by="Zoë")
        scene.discipline.submit(RemoveMonster(spawned[0].monster), by="Zoë")
        assert list(map(str, await scene.discipline.actions())) == [
            "Zoë: remove monster='Wolf'",
            "Zoë: spawn kind='Wolf' map='a' x=2 y=2 target='Ann'",
            "Zoë: spawn kind='Wolf' map='a' x=2 y=2",
        ]


async def test_kicks_wait_out_a_locked_database_and_a_ban_is_not_pretended(tmp_path, monkeypatch):
    monkeypatch.setattr(file_module, "LOCK_WAIT_S", 0.01)
    async with disciplined(f"storage.folder={tmp_path}") as scene:
        with closing(sqlite3.connect(tmp_path / FILE_NAME)) as reader:
            reader.executescript("BEGIN; SELECT count(*) FROM kicks")
            teleport(scene, "Ann")
            assert await scene.discipline.kicks() == []
            with pytest.raises(StorageError, match="locked"):
                await scene.discipline.ban("character", "Ann", by="test")
        assert (len(await scene.discipline.kicks()), scene.discipline.bans()) == (1, [])


@pytest.fixture(scope="module")
def journal_lines(tmp_path_factory):
    """Of a run in which `tele` is kicked."""
    path = record(tmp_path_factory.mktemp("run"), seconds=20)[1]
    return gzip.decompress(path.read_bytes()).splitlines(keepends=True)


def write_journals(folder, *contents):
    (folder / "journal").mkdir()
    for number, content in enumerate(contents):
        (folder / "journal" / f"{number}.jsonl.gz").write_bytes(content and gzip.compress(content))


def test_explain_reads_every_journal_and_passes_over_empty_ones(cli, tmp_path, journal_lines):
    whole = b"".join(journal_lines)
    write_journals(tmp_path, whole, whole.replace(b"tele", b"Other"), journal_lines[0], b"")
    (tmp_path / "journal/9.jsonl.gz").symlink_to("nowhere")
    assert [kick["player"] for kick in explained(cli, tmp_path)] == ["tele", "Other"]
    outcome = cli("explain", tmp_path, "Ｔele")
    assert (outcome.out.count("was kicked"), outcome.err) == (1, "")


@pytest.mark.parametrize(
    "damage",
    [
        lambda line: line.replace(b'"cell":[', b'"cell":["x",'),
        lambda line: line.replace(b'"at_ms":', b'"at_ms":null,"was":'),
        lambda line: line.replace(b'"sketch":[', b'"sketch":[7,'),
        lambda line: line.replace(b'"verb":', b'"noun":'),
        lambda line: b'[1,"evidence"]\n',
        lambda line: line[:50] + b"\n",
    ],
)
def test_a_damaged_record_is_named_and_spoils_no_other(cli, tmp_path, journal_lines, damage):
    evidence = next(line for line in journal_lines if b'"evidence"' in line)
    write_journals(tmp_path, b"".join(journal_lines), journal_lines[0] + damage(evidence), b"junk")
    (tmp_path / FILE_NAME).write_bytes(b"")
    outcome = cli("explain", tmp_path, "tele")
    assert (outcome.code, outcome.out.count("was kicked")) == (0, 1)
    assert all(words in outcome.err for words in ("1.jsonl.gz is damaged", "2.jsonl.gz", "0 bytes"))
