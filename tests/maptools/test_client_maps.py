import json
import shutil
import struct

import pytest

from tests.formats.folders import text_map, write_world


def classic(*rows):
    """A client's map, written without our encoder. Cells go column by column."""
    cells = (
        struct.pack("<HHHB5x", 0x8000 * (cell == "#"), 0, 0, 0x81 * (cell == "1"))
        for column in zip(*rows, strict=True)
        for cell in column
    )
    return struct.pack("<HH48x", len(rows[0]), len(rows)) + b"".join(cells)


def contents(folder):
    return {p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*.*")}


def about_the_client(outcome):
    findings = json.loads(outcome.out)["findings"]
    return [(f["kind"], f["message"]) for f in findings if f["kind"].startswith("client_")]


@pytest.fixture
def server(tmp_path):
    files = {"Map/a.map": text_map("..#. .1S."), "Map/b.map": classic("..", "#.")}
    files["Map/unused.map"] = classic("..")
    return write_world(tmp_path / "server", files, MapInfo="[a]\n[b]\n[twin|b]\n")


@pytest.fixture
def client(tmp_path):
    (maps := tmp_path / "client" / "MAP").mkdir(parents=True)
    (maps / "A.MAP").write_bytes(classic("..#.", ".1.."))
    (maps / "b.map").write_bytes(classic("..", "#.") + b"trailing bytes")
    return maps.parent


def test_a_client_with_the_same_walls_passes_and_needs_no_patch(cli, server, client, tmp_path):
    for folder in client, client / "MAP":
        code, out, _ = cli("check", server, "--client", folder, "--patch", tmp_path / "patch")
        assert (code, "No patch is needed" in out) == (0, True)
    assert not (tmp_path / "patch").exists()


@pytest.mark.parametrize(
    ("name", "content", "kind", "words"),
    [
        (
            "A.MAP",
            classic("....", ".1.#"),
            "differs",
            "2,0 (floor, not wall), 3,1 (wall, not floor)",
        ),
        ("A.MAP", classic("..#.", "...."), "differs", "1 cell: 1,1 (floor, not door)."),
        ("b.map", classic("...", "#.."), "differs", "is 3x2, not 2x2."),
        ("b.map", classic("..", "#.")[:-1], "unreadable", "truncated"),
        ("b.map", None, "missing", "MAP/b.map is missing."),
    ],
    ids=["walls", "door", "size", "truncated", "missing"],
)
def test_a_bad_map_is_one_error_and_the_patch_mends_just_it(
    cli, server, client, tmp_path, name, content, kind, words
):
    path, patch = client / "MAP" / name, tmp_path / "patch"
    path.write_bytes(content) if content else path.unlink()
    before = contents(server), contents(client)
    for _ in range(2):
        outcome = cli("check", server, "--client", client, "--patch", patch, "--json")
        [(found, message)] = about_the_client(outcome)
        assert (outcome.code, found, words in message) == (1, f"client_map_{kind}", True)
    assert (contents(server), contents(client)) == before
    assert list(contents(patch)) == [f"MAP/{name}"]
    assert contents(patch)[f"MAP/{name}"][:4] in (b"\4\0\2\0", b"\2\0\2\0")  # a binary map's size
    shutil.copytree(patch, client, dirs_exist_ok=True)
    assert cli("check", server, "--client", client).code == 0


def test_a_client_with_no_maps_gets_the_default_world(cli, tmp_path):
    (client := tmp_path / "client").mkdir()
    assert "Wrote 4 maps" in cli("check", "--client", client, "--patch", tmp_path / "patch").out
    assert cli("check", "--client", tmp_path / "patch").code == 0
    assert (tmp_path / "patch" / "Map" / "town.map").exists()


@pytest.mark.parametrize("place", ["client", "client/new", "server/new", "link/new", "old"])
def test_a_patch_goes_into_neither_folder_and_over_no_file(cli, server, client, tmp_path, place):
    (client / "MAP" / "b.map").write_bytes(classic("##"))
    (tmp_path / "link").symlink_to(client)
    shutil.copytree(client, tmp_path / "old")
    before = contents(tmp_path)
    code, _, error = cli("check", server, "--client", client, "--patch", tmp_path / place)
    assert (code, "--patch" in error, contents(tmp_path)) == (2, True, before)


def test_a_missing_client_folder_is_named(cli, server):
    assert "nope: no such folder" in cli("check", server, "--client", "nope").err
    assert "needs --client" in cli("check", server, "--patch", "patch").err


@pytest.mark.slow
def test_a_real_client_of_another_pack_is_mended(cli, pack, tmp_path):
    server, client, patch = pack("mirserver-1.76"), tmp_path / "client", tmp_path / "patch"
    shutil.copytree(next(pack("mir2-release-en").rglob("Client")), client)
    shutil.copy(client / "Map" / "I002.map", client / "Map" / "0122.map")
    found = about_the_client(cli("check", server, "--client", client, "--patch", patch, "--json"))
    assert "I001" not in str(found)  # it differs from the server's, which does not use it
    assert [words[:28] for kind, words in found if "differs" in kind] == [
        "The client's Map/0122.map is"
    ]
    assert len(found) == len(list(patch.rglob("*.*"))) == 269
    shutil.copytree(patch, client, dirs_exist_ok=True)
    assert about_the_client(cli("check", server, "--client", client, "--json")) == []
