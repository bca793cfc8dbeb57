"""What a stock client needs besides movement, as it goes over the wire."""

import pytest

from m2sim.definitions import Fortification, Npc, Place
from m2sim.formats.drawing import MAP_ID, write_world
from m2sim.formats.world import load_world
from m2sim.lab.site import SimulatedClient
from m2sim.protocol import CM, Message
from tests.server.raw import decode
from tests.world.scene import Scene, tap


def of_ident(frames, *idents):
    return [frame for frame in frames if getattr(frame, "ident", None) in idents]


def entry(scene):
    frames = tap(SimulatedClient(scene, "newcomer"))
    scene.run(200)
    return frames


def label(turn):
    return decode(turn.body[11:]).decode("gbk")


@pytest.mark.parametrize("ident", [3014, 3015, 3016, 3018, 3019, 3024, 3025, 3036, 3038])
def test_every_kind_of_blow_is_answered(ident):
    scene = Scene()
    assert scene.act(scene.join(), ident, 2) == "accepted"


def test_every_knock_is_answered_and_bystanders_are_told_once():
    scene = Scene("...#.\n...1.\n...#.")
    ann, bob = scene.join(at=(2, 1)), scene.join("bob")
    knocker, bystander = tap(ann), tap(bob)
    for _ in range(3):
        ann.state.open_door((3, 1))
        scene.run(2000)
    assert [(frame.ident, frame.x, frame.y) for frame in knocker] == [(612, 3, 1)] * 3 + [
        (614, 3, 1)
    ]
    assert [frame.ident for frame in bystander] == [612, 614]


@pytest.mark.parametrize(
    ("name", "shown"),
    [("Wolf1", "Wolf"), ("半兽人-2a", "半兽人"), ("Cat9Lives", "Cat"), ("7", "7")],
)
def test_a_monsters_name_ends_before_its_first_digit_or_dash(name, shown):
    scene = Scene()
    ann = scene.join()
    frames = tap(ann)
    monster = scene.spawn(2, 1, name)
    ann.state.send(Message(CM.QUERYUSERNAME, monster.id, 2, 1))
    ann.state.send(Message(CM.QUERYUSERNAME, monster.id, 9, 9))
    scene.run(100)
    assert [label(turn) for turn in of_ident(frames, 10) if turn.body[11:]] == [f"{shown}/255"] * 2
    assert decode(of_ident(frames, 42)[0].body).decode("gbk") == shown


def test_npcs_and_guards_carry_lights_and_players_and_npcs_keep_their_digits():
    guard = Npc("Guard1", Place("a", (4, 4)), facing=3, race_image=12, is_guard=True)
    scene = Scene(npcs=[guard, Npc("Shop2", Place("a", (5, 5)), facing=6)])
    scene.join("ann-3")
    seen = {label(turn): divmod(turn.series, 256) for turn in of_ident(entry(scene), 10)}
    assert seen == {"Guard/255": (4, 3), "Shop2/255": (2, 6), "ann-3/255": (0, 4)}


@pytest.mark.parametrize(("flag", "darkness"), [("DARK", 1), ("DAY", 0)])
def test_a_newcomer_is_told_how_dark_it_is_and_that_they_have_no_torch(flag, darkness):
    frames = entry(Scene(flags={"a": {flag: ""}}))
    arrival, logon = of_ident(frames, 51, 50)
    assert (arrival.series, logon.series >> 8) == (darkness, 0)


def test_a_castle_wall_crumbles_in_four_stages_and_blocks_until_the_last():
    wall = Fortification("Wall", Place("a", (2, 1)), hp=70, is_gate=False)
    scene = Scene(fortifications=[wall])
    ann = scene.join()
    frames = tap(ann)
    for _ in range(7):
        assert not ann.state.surroundings.grid.is_free((2, 1))
        scene.act(ann, CM.HIT, 2)
        scene.run(400)
    changes = [(frame.ident, frame.series) for frame in of_ident(frames, 10, 20, 34)]
    assert changes == [(20, 1), (20, 2), (20, 3), (34, 4), (20, 4)]
    assert ann.state.surroundings.grid.is_free((2, 1))
    assert scene.ask(ann, 2, 1) == "accepted"
    assert [frame.series for frame in of_ident(entry(scene), 32)] == [4]


@pytest.mark.parametrize(
    ("text", "answer", "findings"),
    [
        (f"other 3\r\n{MAP_ID.upper()}\t101 ; the town\r\n{MAP_ID} 7\r\n", (710, 101), []),
        (f"{MAP_ID},102", (710, 102), []),
        ("other 3", (711, 0), []),
        (f"{MAP_ID} 0", (711, 0), []),
        (f"{MAP_ID} 65536", (711, 0), ["minimap_malformed"]),
    ],
)
def test_the_minimap_comes_from_the_folder(tmp_path, text, answer, findings):
    (write_world("P.", tmp_path) / "Envir" / "minimap.txt").write_text(text)
    loaded = load_world(tmp_path)
    scene = Scene(loaded.definition)
    ann = scene.join()
    frames = tap(ann)
    ann.state.send(Message(CM.WANTMINIMAP))
    scene.run(100)
    assert [(frame.ident, frame.x) for frame in frames] == [answer]
    assert [finding.kind for finding in loaded.findings] == findings
