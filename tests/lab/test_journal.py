import asyncio
import errno
import gzip
import json
import os
import shutil
from contextlib import contextmanager
from pathlib import Path
from random import Random
from types import SimpleNamespace

import pytest

from m2sim.client import Client
from m2sim.client.bots.behaviours import Bot, Teleporter
from m2sim.client.bots.runner import ClientConfig, run_bot
from m2sim.formats.drawing import write_world
from m2sim.formats.world import load_world
from m2sim.lab.cluster import SimulatedCluster
from m2sim.lab.site import SimulatedClient
from m2sim.protocol import CLASSIC
from m2sim.server.journal import writer as journal_module
from m2sim.server.journal.header import recorded_settings
from m2sim.server.journal.records import JournalReader, journals_in
from m2sim.server.journal.space import free_reserve
from m2sim.server.journal.writer import recording
from m2sim.settings.loading import load_settings

YARD = """
    P...........
    ....#...M...
    ....#.......
    ....1....SS.
    M...#....SS.
"""


def record(tmp_path, *overrides, seconds=60, each_second=lambda journal: None):
    """Three honest players and a teleporter, in virtual time."""
    world = write_world(YARD, tmp_path / "world")
    folders = [f"world.folder={world}", f"storage.folder={tmp_path}"]
    settings = load_settings(overrides=[*folders, *overrides], environ={})
    cluster = SimulatedCluster(load_world(world).definition, settings, Random(1))
    with recording(cluster.world) as journal:
        cluster.game.observers.append(journal.observe)
        for name, kind in (("ann", Bot), ("bob", Bot), ("cat", Bot), ("tele", Teleporter)):
            client = SimulatedClient(cluster, name)
            client.bot = kind(client.state, Random(name))
        for _ in range(seconds):
            cluster.clock.run(1000)
            each_second(journal)
    return cluster, max(journals_in(Path(settings.storage.folder, "journal")), default=None)


@contextmanager
def edited(path):
    lines = list(map(json.loads, gzip.decompress(path.read_bytes()).splitlines()))
    yield lines
    path.write_bytes(gzip.compress("".join(f"{json.dumps(it)}\n" for it in lines).encode()))


def replayed(cli, *arguments):
    return json.loads(cli("replay", *arguments, "--json").out)


@pytest.mark.slow
async def test_50_bots_and_a_kick_over_real_sockets_replay_to_identical_verdicts(
    serve, cli, tmp_path
):
    server = serve("--data", tmp_path, "--set=movement.step_ms=150", "--set=monsters.sight=60")
    client_config = ClientConfig(*server.addresses["gate"], CLASSIC, step_ms=150)
    async with await Client.connect(client_config.host, client_config.port, "talker") as talker:
        await talker.say("my secret is swordfish")
        cast = [("honest", f"h{n}") for n in range(50)] + [("teleport", "tele")]
        results = await asyncio.gather(*(run_bot(client_config, *role, seconds=4) for role in cast))
    server.process.terminate()
    server.process.wait()

    result = replayed(cli, tmp_path)
    assert (result["kicks"], result["differences"], result["cut_short"]) == (1, [], False)
    assert (
        result["verdicts"] == sum(result.accepted + result.refused for result in results) + 1 > 500
    )
    assert b"swordfish" not in gzip.decompress(journals_in(tmp_path / "journal")[0].read_bytes())


def test_a_replay_with_other_settings_shows_what_would_differ(cli, tmp_path):
    record(tmp_path)
    assert "identical, 1 of them kicks" in cli("replay", tmp_path).out
    outcome = cli("replay", tmp_path, "--set=anticheat.kick=false")
    assert outcome.code == 1
    assert "'tele': kick:distance -> distance" in outcome.out


def test_explain_shows_the_rule_the_last_moves_and_the_spot(cli, tmp_path):
    record(tmp_path)
    text = cli("explain", tmp_path, "TELE").out
    assert text.startswith("'tele' was kicked for distance")
    assert "(Manhattan), more than 3" in text
    assert text.count("600 ms") >= 3
    assert any("P" in row and set(row) <= set(" .#D~oP") for row in text.splitlines())
    assert "no kick of 'ann'" in cli("explain", tmp_path, "ann").err


def test_a_journal_cut_anywhere_replays_to_its_last_whole_record_and_says_so(cli, tmp_path):
    whole = record(tmp_path)[1].read_bytes()
    cut, counts = tmp_path / "cut.gz", []
    for size in range(1000, len(whole), len(whole) // 15):
        cut.write_bytes(whole[:size])
        result = replayed(cli, cut)
        assert (result["cut_short"], result["differences"]) == (True, [])
        counts.append(result["inputs"])
    assert counts == sorted(set(counts))
    assert "cut short" in cli("replay", cut).out


@pytest.mark.parametrize(
    ("drawing", "words"),
    [(YARD.replace("1", "."), "another version of map 'test'"), (YARD.replace("M", "."), "spawns")],
)
def test_another_world_is_refused_by_name(cli, tmp_path, drawing, words):
    record(tmp_path, seconds=1)
    outcome = cli("replay", tmp_path, "--world", write_world(drawing, tmp_path / "other"))
    assert outcome.code == 2
    assert words in outcome.err


@pytest.mark.parametrize("command", ["replay", "explain"])
@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b'{"format":"m2sim-journal","version":9}\n', "version 9"),
        (b'{"format":"m2sim-journal","version":1,"settings":{}}\n7\n', "damaged"),
        (b"hello", "not an m2sim journal"),
        (None, "No such file"),
    ],
)
def test_a_file_that_cannot_be_used_is_refused_by_name(cli, tmp_path, command, content, words):
    if content:
        (tmp_path / "j.gz").write_bytes(gzip.compress(content) if b"{" in content else content)
    outcome = cli(command, tmp_path / "j.gz")
    assert (outcome.code, "j.gz" in outcome.err, words in outcome.err) == (2, True, True)


def test_a_full_disk_stops_the_journal_and_not_the_server(tmp_path, caplog, monkeypatch):
    def full(journal, data):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(journal_module.Journal, "_write", full)
    cluster, left = record(tmp_path, seconds=5, each_second=lambda journal: journal._thread.join())
    assert left is None  # an empty journal would only be in the way
    query = cluster.world.query
    assert "has stopped, and the server goes on: No space left" in caplog.text
    assert query.speed(query.player_named("ann").id, 5000).recent[-1].arrived_ms > 4000


def test_at_its_disk_bound_it_deletes_older_journals_then_keeps_only_kicks(cli, tmp_path):
    oldest = record(tmp_path, seconds=1)[1]

    def shrink(journal):
        journal._max_bytes = journal._space._max_bytes = 6000  # a megabyte would take hours of play
        while journal._queue:
            journal._closing.wait(0.001)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(journal_module, "WRITE_EVERY_S", 0.001)
        _, newest = record(tmp_path, each_second=shrink)
    assert not oldest.exists()
    assert newest.stat().st_size <= 6000
    result = replayed(cli, newest)
    assert (result["stopped"], result["differences"]) == ("it reached storage.journal_mb", [])


@pytest.mark.parametrize(("version", "verdicts"), [(1, 106), (2, 154), (3, 154)])
def test_a_journal_of_each_version_still_opens_whole(cli, tmp_path, version, verdicts):
    copy = shutil.copy(Path(__file__).with_name(f"version-{version}.jsonl.gz"), tmp_path)
    result = replayed(cli, copy, "--world", write_world(YARD, tmp_path / "world"))
    assert (result["verdicts"], result["kicks"], result["cut_short"]) == (verdicts, 1, False)
    assert (result["differences"], result["other_lists"]) == ([], [])
    assert any("change of map" in change for change in result["changes"]) == (version < 3)
    assert "'tele' was kicked for distance" in cli("explain", copy).out


def test_a_journal_keeps_the_monsters_window_and_an_earlier_one_has_20(tmp_path):
    path = record(tmp_path, "monsters.window=6", seconds=1)[1]
    earlier = Path(__file__).with_name("version-2.jsonl.gz")
    windows = [recorded_settings(JournalReader(it)).monsters.window for it in (path, earlier)]
    assert windows == [6, 20]


def test_a_journal_that_names_retired_settings_still_replays(cli, tmp_path):
    path = record(tmp_path, seconds=2)[1]
    with edited(path) as (header, *_):
        header["settings"]["world"]["encoding"] = "auto"
        header["settings"]["anticheat"] |= {"credit_life_ms": 10_000, "retired_later": 1}
        header["settings"]["retired_section"] = {"size": 1}
    assert "verdicts are identical" in cli("replay", path).out


def test_a_journal_records_its_step_and_an_earlier_one_replays_with_its_folders(cli, tmp_path):
    (tmp_path / "world").mkdir()
    (tmp_path / "world/!Setup.txt").write_text("[Setup]\nWalkIntervalTime=400\nRunIntervalTime=630")
    with edited(record(tmp_path, seconds=1)[1]) as (header, *_):
        assert header["step_ms"] == [600, 630]
    # The last release recorded this one there: a bot that walks every 400 ms, and is not kicked.
    old = [Path(__file__).with_name("version-2-quick-step.jsonl.gz"), "--world", tmp_path / "world"]
    result = replayed(cli, *old)
    assert (result["differences"], result["kicks"], result["other_lists"]) == ([], 0, [])
    assert "kick:speed" in cli("replay", *old, "--set=movement.step_ms=600").out


def test_an_earlier_journal_is_replayed_though_its_lists_now_read_differently(cli, tmp_path):
    world = write_world(YARD, tmp_path)
    spawns = world / "Envir/MonGen.txt"
    spawns.write_text(spawns.read_text().replace("\n", " 50%\n"))  # which was read as 0
    text = cli("replay", Path(__file__).with_name("version-2.jsonl.gz"), "--world", world).out
    assert "percentages in MonGen.txt" in text
    assert "The world's monsters are not as recorded" in text and "154 verdicts" in text


@pytest.mark.skipif(os.name == "nt", reason="Windows has no modes")
def test_journals_and_their_folders_are_the_owners_alone(tmp_path):
    data = tmp_path / "new" / "data"
    older = record(tmp_path, f"storage.folder={data}", seconds=1)[1]
    assert data.stat().st_mode & 0o777 == 0o700
    for path in older, older.parent:  # as an earlier release left them
        path.chmod(0o755)
    newer = record(tmp_path, f"storage.folder={data}", seconds=1)[1]
    assert [path.stat().st_mode & 0o77 for path in (older, newer, newer.parent)] == [0, 0, 0]


def test_a_replay_that_gives_the_same_verdict_on_another_cell_is_a_difference(cli, tmp_path):
    path = record(tmp_path, seconds=5)[1]
    with edited(path) as lines:
        rows = (row for line in lines[1:] if line[1:2] == ["outcomes"] for row in line[2])
        accepted = next(row for row in rows if row[1] == "accepted")
        _, _, _, x, y = accepted
        accepted[3] += 1
    (difference,) = replayed(cli, path)["differences"]
    assert difference["recorded"] == f"accepted at {x + 1},{y} on test"
    assert difference["replayed"] == f"accepted at {x},{y} on test"


def small_disk(monkeypatch, folder, total_bytes):
    def usage(_):
        used = sum(path.stat().st_size for path in folder.glob("journal/*"))
        return SimpleNamespace(total=total_bytes, free=total_bytes - used)

    monkeypatch.setattr(shutil, "disk_usage", usage)


def test_on_a_small_disk_journals_leave_half_to_the_characters(cli, tmp_path, monkeypatch):
    def wait(journal):
        while journal._queue:
            journal._closing.wait(0.001)

    oldest = record(tmp_path, seconds=1)[1]
    small_disk(monkeypatch, tmp_path, 14_000)
    monkeypatch.setattr(journal_module, "WRITE_EVERY_S", 0.001)
    newest = record(tmp_path, each_second=wait)[1]
    assert not oldest.exists()
    assert newest.stat().st_size < 8000
    result = replayed(cli, newest)
    assert (result["stopped"], result["differences"]) == ("the disk is nearly full", [])


def test_a_restart_on_a_full_disk_first_deletes_the_oldest_journals(tmp_path, monkeypatch):
    large, small = record(tmp_path, seconds=20)[1], record(tmp_path, seconds=1)[1]
    small_disk(monkeypatch, tmp_path, large.stat().st_size + small.stat().st_size)
    free_reserve(load_settings(overrides=[f"storage.folder={tmp_path}"], environ={}))
    assert journals_in(tmp_path / "journal") == [small]


@pytest.mark.slow
def test_any_damaged_record_is_named_or_passed_and_never_a_traceback(cli, tmp_path):
    path, random = record(tmp_path, seconds=2)[1], Random(1)
    whole = gzip.decompress(path.read_bytes()).splitlines()
    named = 0
    for _ in range(150):
        lines = list(map(json.loads, whole))
        holder, key = lines, random.randrange(len(lines))
        while isinstance(holder[key], list | dict) and holder[key] and random.random() < 0.8:
            holder = holder[key]
            key = random.choice(list(holder if isinstance(holder, dict) else range(len(holder))))
        holder[key] = random.choice([None, "x", -1, 10**30, 1.5, [], {}, [[]]])
        path.write_bytes(gzip.compress("".join(f"{json.dumps(it)}\n" for it in lines).encode()))
        named += "damaged" in cli("replay", path).err
    assert named > 75
    path.write_bytes(gzip.compress(b"\n".join([*whole[:20], b"[12,", *whole[20:]])))
    assert replayed(cli, path)["damaged"]


def test_a_map_that_failed_to_open_for_a_time_fails_in_the_replay_too(cli, tmp_path):
    world = write_world(YARD, tmp_path / "world")
    folders = [f"world.folder={world}", f"storage.folder={tmp_path}"]
    settings = load_settings(overrides=folders, environ={})
    cluster = SimulatedCluster(load_world(world).definition, settings, Random(1))
    with recording(cluster.world) as journal:
        cluster.game.observers.append(journal.observe)
        for old, new in (("Map", "Away"), ("Away", "Map")):
            (world / old).rename(world / new)
            SimulatedClient(cluster, new)
            cluster.clock.run(1000)
    assert [player.name for player in cluster.world.query.players()] == ["Map"]
    assert replayed(cli, tmp_path)["differences"] == []
