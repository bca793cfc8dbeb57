"""Sight, doors, portals, the castle, logins and landmarks."""

from random import Random

import pytest

from m2sim.client import events
from m2sim.client.bots.behaviours import Bot
from m2sim.definitions import Fortification, MonsterKind, Npc, Place, Portal, Spawn
from m2sim.errors import UserError
from m2sim.protocol import CM
from m2sim.world.commands import Refused, Relocate, SetCastleGate, SetDoor
from tests.world.scene import FIELD, Scene, last_words, of_kind

HOUSE = "\n".join(["...#" + "." * 30, "...1" + "." * 30, "...#" + "." * 30])


def portal(source_map, source, target_map, target):
    return Portal(Place(source_map, source), Place(target_map, target))


def doors(client):
    return [change.is_open for change in of_kind(client, events.DoorChanged)]


def test_a_player_is_seen_to_enter_move_and_leave_at_12_cells():
    scene = Scene()
    ann, bob = scene.join(at=(10, 10)), scene.join("bob", at=(23, 10))
    for x in (22, 21, 22, 23):
        scene.ask(bob, x, 10)
    kinds = [type(event) for event in ann.events][1:]
    assert kinds == [events.Appeared, events.Moved, events.Moved, events.Vanished]
    assert [event.actor.name for event in of_kind(bob, events.Appeared)] == ["ann"]
    assert not bob.state.view.actors


def test_in_a_moving_crowd_every_view_equals_the_truth():
    spawn = Spawn(Place("a", (30, 30)), MonsterKind("Wolf", hp=10), 30, 60, respawn_ms=3000)
    scene = Scene(spawns=[spawn], start=(30, 30))
    clients = [scene.join(f"p{n}") for n in range(12)]
    for client in clients:
        client.bot = Bot(client.state, Random(client.name))
        client.poll()
    scene.run(120_000)
    for client in clients:
        client.bot = None
    scene.run(3000)
    assert any(of_kind(client, events.Died) for client in clients)
    assert all(scene.sees_the_truth(client) for client in clients)


def test_no_ghost_is_left_after_going_away_and_coming_back():
    scene = Scene({"a": FIELD, "b": FIELD}, npcs=[Npc("Smith", Place("a", (4, 4)))])
    ann, bob = scene.join(), scene.join("bob")
    scene.spawn(8, 8)
    for place in (("b", 4, 5), ("a", 50, 50), ("a", 4, 5)):
        scene.submit(Relocate(ann.state.id, *place))
        scene.run(2000)
        assert scene.sees_the_truth(ann)
        assert scene.sees_the_truth(bob)
    assert len(ann.state.view.actors) == 3


def test_speech_reaches_those_in_view_at_a_limited_rate():
    scene = Scene()
    ann, bob, cat = scene.join(), scene.join("bob"), scene.join("cat", at=(50, 50))
    for _ in range(20):
        ann.state.say("你好")
    scene.run(100)
    assert [heard.text for heard in of_kind(bob, events.Heard)] == ["ann: 你好"] * 5
    assert "too fast" in last_words(ann)
    assert not of_kind(cat, events.Heard)


def test_a_closed_door_stops_a_walk_and_the_middle_of_a_run_until_it_is_opened():
    scene = Scene(HOUSE)
    ann = scene.join(at=(2, 1))
    assert scene.ask(ann, 3, 1) == scene.ask(ann, 4, 1, run=True) == "blocked"
    ann.state.open_door((3, 1))
    assert scene.ask(ann, 4, 1, run=True) == "accepted"
    scene.run(5000)
    assert doors(ann) == [True, False]
    assert scene.ask(ann, 2, 1, run=True) == "blocked"


def test_a_door_out_of_reach_stays_shut():
    scene = Scene(HOUSE)
    ann = scene.join(at=(7, 1))
    for cell in ((3, 1), (6, 1), (60_000, 1)):
        ann.state.open_door(cell)
    scene.run(200)
    assert doors(ann) == []


def test_a_door_does_not_close_on_someone():
    scene = Scene(HOUSE)
    ann = scene.join(at=(2, 1))
    ann.state.open_door((3, 1))
    scene.ask(ann, 3, 1)
    scene.run(20_000)
    with pytest.raises(Refused, match="doorway"):
        scene.submit(SetDoor("a", 3, 1, False))
    assert doors(ann) == [True]
    scene.ask(ann, 4, 1)
    assert doors(ann) == [True, False]


def test_a_latecomer_is_told_of_an_open_door_and_of_its_closing_even_from_afar():
    scene = Scene(HOUSE)
    ann, bob = scene.join(at=(2, 1)), scene.join("bob", at=(16, 1))
    ann.state.open_door((3, 1))
    scene.run(100)
    cat = scene.join("cat", at=(5, 1))
    assert (doors(bob), doors(cat)) == ([], [True])
    scene.ask(bob, 15, 1)
    scene.ask(bob, 17, 1, run=True)
    scene.run(5000)
    assert doors(bob) == [True, False]


def test_a_portal_fires_where_a_move_ends_and_not_on_landing():
    portals = [portal("a", (2, 1), "b", (9, 9)), portal("b", (9, 9), "a", (30, 30))]
    scene = Scene({"a": FIELD, "b": FIELD}, portals=portals)
    ann = scene.join()
    scene.ask(ann, 3, 1, run=True)
    assert ann.state.map == "a"
    assert scene.ask(ann, 2, 1) == "accepted"
    assert (ann.state.map, ann.state.title, ann.state.cell) == ("b", "B", (9, 9))


def test_a_portal_lands_beside_a_taken_cell_and_refuses_where_there_is_no_room():
    portals = [portal("a", (2, 1), "b", (9, 9)), portal("a", (1, 2), "b", (900, 9))]
    scene = Scene({"a": FIELD, "b": FIELD}, portals=portals)
    ann, _ = scene.join(), scene.join("bob", at=(9, 9), map="b")
    assert scene.ask(ann, 1, 2) == "blocked"
    scene.ask(ann, 2, 1)
    assert scene.player(ann).place == ("b", (9, 8))


def test_a_portal_to_a_map_that_cannot_be_read_is_a_wall():
    class Maps(dict):
        def __getitem__(self, id):
            if id == "b":
                raise UserError("b.map is truncated")
            return FIELD

    scene = Scene(Maps(a=0, b=0), portals=[portal("a", (2, 1), "b", (9, 9))])
    assert scene.ask(scene.join(), 2, 1) == "blocked"
    assert ("b", "b.map is truncated") in scene.happened


def test_a_portal_beside_a_closed_door_does_not_fire():
    scene = Scene({"a": HOUSE, "b": FIELD}, portals=[portal("a", (2, 1), "b", (9, 9))])
    ann = scene.join()
    assert scene.ask(ann, 2, 1) == "accepted"
    scene.ask(ann, 1, 1)
    assert ann.state.map == "a"
    ann.state.open_door((3, 1))
    scene.ask(ann, 2, 1)
    assert ann.state.map == "b"


PASSAGE = {(0, 0), (0, -1), (-1, 0), (-2, 0), (-1, -1), (-1, 1)}
SIDE = {(0, -2), (1, -1), (1, -2)}


def castle():
    gate = Fortification("Gate", Place("a", (10, 10)), hp=60, is_gate=True)
    wall = Fortification("Wall", Place("a", (12, 11)), hp=10, is_gate=False)
    scene = Scene(fortifications=[gate, wall])
    return scene, scene.join(at=(11, 11))


def gate_walls(scene, client):
    """The offsets that the gate blocks, on which server and client must agree."""
    server, client = scene.instance().occupancy.grid.blocked, client.state.surroundings.grid.blocked
    assert (server == client).all()
    return {(x - 10, y - 10) for x in range(7, 12) for y in range(7, 12) if server[y, x]}


def test_the_castle_gate_rewrites_the_terrain_as_it_opens_closes_breaks_and_is_mended():
    scene, ann = castle()
    assert gate_walls(scene, ann) == PASSAGE | SIDE
    scene.submit(SetCastleGate("a", True))
    assert scene.ask(ann, 10, 10) == "accepted"
    assert gate_walls(scene, ann) == SIDE
    with pytest.raises(Refused, match="ann stands in the gateway"):
        scene.submit(SetCastleGate("a", False))
    scene.ask(ann, 11, 11)
    scene.submit(SetCastleGate("a", False))
    assert scene.ask(ann, 10, 10) == "blocked"
    for _ in range(6):
        scene.act(ann, CM.HIT, 7)
    assert [event.actor.facing for event in of_kind(ann, events.Moved)] == [1, 2]
    assert gate_walls(scene, ann) == gate_walls(scene, scene.join("bob", at=(15, 15))) == set()
    scene.submit(SetCastleGate("a", False))
    scene.run(100)
    assert gate_walls(scene, ann) == PASSAGE | SIDE


def test_a_castle_wall_blocks_its_cell_until_it_is_broken():
    scene, ann = castle()
    assert scene.ask(ann, 12, 11) == "blocked"
    scene.act(ann, CM.HIT, 2)
    assert scene.ask(ann, 12, 11) == "accepted"


def test_a_second_login_replaces_the_first_on_its_cell():
    scene = Scene()
    first, bob = scene.join("ann"), scene.join("bob")
    scene.ask(first, 2, 2)
    second = scene.join("ANN")
    assert "elsewhere" in first.state.dismissal
    assert second.state.cell == (2, 2)
    assert scene.sees_the_truth(bob)
    assert scene.world.query.player_count == 2


def test_a_crowd_of_logins_spreads_out_and_a_full_map_refuses_with_a_reason():
    scene = Scene("\n".join(["." * 15] * 10))
    clients = [scene.join(f"p{n}") for n in range(151)]
    assert len({client.state.cell for client in clients[:150]}) == 150
    assert "no free cell" in clients[150].state.dismissal


@pytest.mark.parametrize(("flag", "expected"), [("a", ("a", (1, 1))), ("a,7,8", ("a", (7, 8)))])
def test_a_map_that_forbids_reconnecting_sends_the_player_on(flag, expected):
    scene = Scene({"a": FIELD, "b": FIELD}, flags={"b": {"NORECONNECT": flag}})
    assert scene.player(scene.join(at=(5, 5), map="b")).place == expected


def test_a_chat_command_counts_the_steps_to_a_landmark_through_portals():
    scene = Scene(
        {"a": "......\n####..\n......", "b": "." * 10, "c": "."},
        start=(0, 0),
        portals=[portal("a", (0, 2), "b", (0, 0))],
        landmarks={"castle": Place("b", (7, 0)), "isle": Place("c", (0, 0))},
    )
    ann = scene.join()
    for text in ("@Castle", "@isle", "@nonsense"):
        ann.state.say(text)
    scene.run(100)
    assert [heard.text for heard in of_kind(ann, events.Heard)] == [
        "castle is 17 steps away.",  # 4 along, 2 down, 4 back, then 7
        "No way from here to isle is known.",
        "There is no command @nonsense. Commands: @where @why @castle @isle",
    ]


def test_our_own_fault_in_one_players_move_costs_that_player_alone(monkeypatch):
    from m2sim.world.movement import processor

    judge = processor.validate_shape

    def faulty(player, move):
        return 1 / 0 if move.target == (3, 1) else judge(player, move)

    monkeypatch.setattr(processor, "validate_shape", faulty)
    scene = Scene()
    ann, bob, cat = scene.join(), scene.join("bob", at=(4, 1)), scene.join("cat", at=(9, 9))
    bob.state.move((3, 1), run=False)  # fails on arrival
    ann.state.move((2, 1), run=False)
    ann.state.move((3, 1), run=False)  # fails in a later tick
    scene.run(1000)
    assert "server failed" in ann.state.dismissal
    assert "server failed" in bob.state.dismissal
    assert scene.ask(cat, 10, 9) == "accepted"
    assert not cat.state.view.actors


def test_a_long_door_is_seen_to_open_from_its_far_end():
    scene = Scene("\n".join(["." * 30, "1" * 30, "." * 30]), start=(0, 0))
    ann, bob = scene.join(), scene.join("bob", at=(29, 0))
    ann.state.open_door((0, 1))
    assert scene.ask(bob, 29, 1) == "accepted"
    assert doors(bob) == [True]
