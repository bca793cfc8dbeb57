import pytest

from m2sim.client import Client
from m2sim.formats import FormatError
from m2sim.formats.drawing import write_world
from m2sim.formats.world import load_world
from m2sim.simulation import Simulation
from tests.formats.folders import text_map

DRAWING = "P#.S\n.1.M\n"


def contents(path):
    world = load_world(path).definition
    return vars(world) | {"load_grid": world.load_grid("test").fingerprint()}


@pytest.mark.parametrize(
    "saved",
    [
        DRAWING.encode(),
        b"P#.S .1.M",
        "\r\n  P#.S \r\n\r\n  .1.M".encode("utf-8-sig"),
        DRAWING.encode("utf-16"),
    ],
)
def test_a_file_with_a_drawing_is_the_world_that_the_fixture_makes(tmp_path, saved):
    (tmp_path / "arena.txt").write_bytes(saved)
    assert contents(tmp_path / "arena.txt") == contents(write_world(DRAWING, tmp_path / "folder"))


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "not a drawing"),
        (text_map("..."), "not a drawing"),
        ("...", "needs a start point"),
        ("P..\n..", "row 1 of the drawing has 2 cells, not 3"),
        ("P..\n.m.", "row 1 of the drawing has 'm'"),
        ("P . .\n. # .", "spaces inside a row"),
    ],
)
def test_a_faulty_drawing_is_named_with_its_file(tmp_path, text, complaint):
    (tmp_path / "arena.txt").write_text(text)
    with pytest.raises(FormatError, match=rf"arena\.txt: .*{complaint}"):
        load_world(tmp_path / "arena.txt")


@pytest.mark.slow
async def test_a_server_and_a_client_play_on_a_drawings_file(serve, cli, tmp_path):
    (file := tmp_path / "arena.txt").write_text("P#.\n...")
    server = serve("--world", file)
    async with await Client.connect(*server.addresses["gate"], "Ann", world=file) as ann:
        assert not (await ann.send_move(1, 0)).accepted
        await ann.go_to(2, 0)
        assert ann.cell == (2, 0)
    assert "nothing found" in cli("check", file).out


def test_a_path_may_be_given_as_text(tmp_path, monkeypatch, m2sim_server):
    folder = write_world(DRAWING, tmp_path / "w")
    assert m2sim_server(str(folder)).world == folder
    monkeypatch.chdir(tmp_path)
    assert Simulation("w").join("Ann").cell == (0, 0)
    for typo in ("Mir200", "worlds/w"):
        with pytest.raises(FormatError, match="no such folder"):
            Simulation(typo)
