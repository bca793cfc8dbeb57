"""Where logins, arrivals and spawns are put, and what a map that cannot be read does to them."""

from dataclasses import replace
from random import Random

import pytest

from m2sim.client.maps import ClientMaps
from m2sim.definitions import Fortification, MonsterKind, Npc, Place, Portal, Spawn
from m2sim.errors import UserError
from m2sim.formats.text_maps import grid_from_rows
from m2sim.formats.world import load_world
from m2sim.names import name_key
from m2sim.settings.rules import MovementSettings
from m2sim.simulation import Simulation, events
from m2sim.terrain.directions import OFFSETS, chebyshev, ring
from m2sim.world.commands import SetCastleGate
from tests.world.drawn import FIELD, ask, field_with, happened, simulate, world_of

VAULT = "..###........."


def portal(source_map, source, target_map, target):
    return Portal(Place(source_map, source), Place(target_map, target))


def crowd(sim, cells, map="a"):
    for x, y in cells:
        sim.move_player(sim.join(f"{map}{x},{y}").name, x, y, map)


def steps_from(rows, origin):
    """Breadth-first over a drawing, without cutting corners."""
    free = {(x, y) for y, row in enumerate(rows) for x, mark in enumerate(row) if mark == "."}
    steps, queue = {origin: 0}, [origin]
    for x, y in queue:
        for dx, dy in OFFSETS:
            if {(x + dx, y + dy), (x + dx, y), (x, y + dy)} <= free and (
                (x + dx, y + dy) not in steps
            ):
                steps[x + dx, y + dy] = steps[x, y] + 1
                queue.append((x + dx, y + dy))
    return steps


@pytest.mark.parametrize("barrier", ["###", "#1#", "..1"])
def test_a_crowd_on_her_cell_does_not_push_a_login_through_a_wall_or_a_closed_door(barrier):
    sim = simulate(VAULT.replace("###", barrier), start=(13, 0))
    crowd(sim, [(x, 0) for x in range(5, 9)])
    assert sim.join("ann", at=(5, 0)).cell == (9, 0)


def test_nor_an_operators_move_a_spawn_an_npc_or_an_arrival():
    wolves = Spawn(Place("a", (5, 0)), MonsterKind("Wolf", mobile=False), count=3)
    sim = simulate(
        {"a": VAULT, "b": "..."},
        start=(13, 0),
        spawns=[wolves],
        npcs=[Npc("Smith", Place("a", (5, 0)))],
        portals=[portal("b", (1, 0), "a", (5, 0))],
    )
    ann, bob = sim.join("ann", at=(0, 0), map="b"), sim.join("bob")
    sim.spawn_monster(5, 0)
    assert [monster.cell[0] for monster in sim.monsters] == [6, 7, 8, 9]
    sim.move_player("bob", 5, 0)
    ann.walk(2)
    assert (bob.cell, ann.cell) == ((10, 0), (11, 0))


def test_nor_past_a_guard_or_a_portal_that_no_run_can_jump():
    sim = simulate(VAULT.replace("#", "."), start=(13, 0), npcs=[Npc("Guard", Place("a", (4, 0)))])
    crowd(sim, [(x, 0) for x in range(5, 9)])
    assert sim.join("ann", at=(5, 0)).cell == (9, 0)
    bend = ".#######\n" * 3 + "........"
    sim = simulate(bend, start=(7, 3), portals=[portal("a", (0, 3), "a", (7, 3))])
    crowd(sim, [(x, 3) for x in range(1, 5)])
    assert sim.join("ann", at=(1, 3)).cell == (5, 3)


@pytest.mark.parametrize("seed", range(6))
def test_in_a_crowded_maze_each_login_is_on_the_nearest_cell_on_foot_that_has_a_step(seed):
    random = Random(seed)
    rows = ["".join(random.choices(".#", (2, 1), k=14)) for _ in range(14)]
    regions = (steps_from(rows, (x, 7)) for x in range(14) if rows[7][x] == ".")
    steps = max(regions, key=len)
    origin, taken = next(iter(steps)), set()
    sim = simulate("\n".join(rows), start=origin)
    beside = {cell: {c for c, n in steps_from(rows, cell).items() if n == 1} for cell in steps}
    for number in range(len(steps)):
        vacant = steps.keys() - taken
        best = {cell for cell in vacant if beside[cell] - taken} or vacant
        cell = sim.join(f"p{number}", at=origin).cell
        assert cell in best
        assert steps[cell] == min(map(steps.get, best))
        taken.add(cell)


def castle():
    """Its inside is up and to the left of the gate at 10,10."""
    walls = {(x, y) for x in range(30) for y in range(30) if x + y in (18, 19)}
    gate = Fortification("Gate", Place("a", (10, 10)), hp=60, is_gate=True)
    return simulate(field_with(walls, size=30), start=(25, 25), fortifications=[gate])


def test_a_crowd_at_a_closed_castle_gate_puts_nobody_inside():
    sim = castle()
    assert all(sum(sim.join(f"p{n}", at=(11, 10)).cell) > 19 for n in range(80))


@pytest.mark.parametrize("cell", [(10, 10), (9, 9), (8, 10)])
def test_one_who_left_in_the_gateway_is_outside_once_it_has_closed(cell):
    sim = castle()
    sim._handle(SetCastleGate("a", True))
    sim.join("ann", at=cell).leave()
    sim._handle(SetCastleGate("a", False))
    assert sum(sim.join("ann").cell) > 19


def test_one_who_left_in_a_doorway_comes_back_by_its_ends_and_not_across_a_corner():
    sim = simulate(".####\n#111.\n####.", start=(4, 2))
    assert sim.join("ann", at=(1, 1)).cell == (4, 1)


def test_a_place_in_a_wall_stands_for_the_open_side_however_crowded_that_is():
    sim = simulate("..#.........", start=(11, 0))
    assert [sim.join(f"p{n}", at=(2, 0)).cell[0] for n in range(6)] == [3, 4, 5, 6, 7, 8]


@pytest.mark.parametrize("radius", [1, 2, 3])
def test_idle_players_round_a_start_point_or_a_portals_end_trap_nobody(radius):
    sim = simulate(FIELD, start=(9, 9), portals=[portal("a", (41, 40), "a", (9, 9))])
    crowd(sim, ring((9, 9), radius))
    bob = sim.join("bob", at=(40, 40))
    bob.walk(2)
    assert chebyshev(sim.join("ann").cell, (9, 9)) == chebyshev(bob.cell, (9, 9)) == radius + 1


def test_a_newcomer_goes_to_another_start_point_than_one_in_a_full_room():
    starts = [Place("a", (1, 1)), Place("a", (6, 1))]
    sim = Simulation(replace(world_of("...#....\n" * 3), start_points=starts))
    for cell in ring((1, 1), 1):
        sim.join(f"{cell}", at=(7, 2))
        sim.move_player(f"{cell}", *cell)
    assert sim.join("ann").cell == (6, 1)


def test_a_saved_place_is_given_up_only_when_no_step_leads_from_it():
    sim = simulate(FIELD)
    *others, last = ring((9, 9), 1)
    crowd(sim, others)
    sim.join("ann", at=(9, 9)).leave()
    assert sim.join("ann").cell == (9, 9)
    crowd(sim, [last])
    assert chebyshev(sim.join("ann").cell, (9, 9)) == 2


def test_idle_players_in_a_lane_do_not_shut_the_portal_that_leads_there():
    sim = simulate({"a": FIELD, "b": "." * 90}, portals=[portal("a", (41, 40), "b", (0, 0))])
    crowd(sim, [(x, 0) for x in range(50)], "b")
    ann = sim.join("ann", at=(40, 40))
    assert (ann.walk(2).reason, ann.map, ann.cell) == ("accepted", "b", (50, 0))


@pytest.mark.parametrize(
    ("portals", "cells"),
    [
        ([("a", (5, 5), "inn", (7, 0)), ("c", (5, 5), "inn", (9, 0))], [9]),
        ([("a", (5, 5), "inn", (0, 0)), ("a", (5, 5), "inn", (7, 0))], [7]),
        ([("inn", (11, 0), "a", (5, 5))], [10]),
        ([], range(7, 12)),
    ],
)
def test_noreconnect_resumes_on_the_named_map_though_it_has_no_start_point(portals, cells):
    sim = simulate(
        {"a": FIELD, "c": FIELD, "inn": "..#..##....."},
        flags={"c": {"NORECONNECT": "INN"}},
        portals=[portal(*ends) for ends in portals],
    )
    ann = sim.join("ann", at=(1, 1), map="c")
    assert ann.map == "inn"
    assert ann.cell[0] in cells


def resume(sim, name, place):
    """Log in one who left off there. Unlike `at`, that may be anywhere."""
    sim._saved[name_key(name)] = place
    return sim.join(name)


@pytest.mark.parametrize("name", ["mirserver-1.76", "mir2-release-en"])
def test_every_noreconnect_of_a_real_pack_leads_to_its_map(pack, name):
    world = replace(load_world(pack(name)).definition, spawns=())
    sim = Simulation(world)
    for spec in world.maps.values():
        if refuge := world.find_map(spec.flags.get("NORECONNECT", "").split(",")[0]):
            assert resume(sim, spec.id, Place(spec.id, (1, 1))).map == refuge.id
    assert happened(sim, events.Entered)


def failing_world(failures):
    """Map b fails to open while the list is not empty."""

    def load_grid(map_id):
        if map_id == "b" and failures:
            raise UserError("/secret/b.map: Too many open files.")
        return grid_from_rows(FIELD)

    world = world_of(
        {"a": FIELD, "b": FIELD},
        portals=[portal("a", (2, 1), "b", (9, 9))],
        landmarks={"well": Place("b", (9, 12))},
    )
    return replace(world, load_grid=load_grid)


def test_a_map_that_fails_to_open_keeps_its_characters_and_opens_once_it_can():
    failures = ["too many open files"]
    sim = Simulation(failing_world(failures))
    bob = sim.join("bob")
    assert ask(sim, bob, 2, 1) == "blocked"
    bob.say("@well")
    with pytest.raises(UserError, match="cannot read map b at present") as refusal:
        resume(sim, "ann", Place("b", (30, 30)))
    assert "secret" not in str(refusal.value)
    assert not happened(sim, events.Left)
    failures.clear()
    assert sim.join("ann", at=(30, 30), map="b").map == "b"
    bob.say("@well")
    assert happened(sim, events.Told)[-1].text == "well is 4 steps away."
    assert ask(sim, bob, 2, 1) == "accepted"


def test_a_client_reads_a_map_again_that_it_failed_to_read():
    failures = ["too many open files"]
    client_maps = ClientMaps(failing_world(failures), MovementSettings())
    assert client_maps.grid("b") is None
    failures.clear()
    assert client_maps.grid("b").width == 60


def test_a_landmark_is_counted_by_the_portals_as_they_work():
    sim = simulate(
        {"a": "." * 12, "b": "#" + "." * 9, "c": "."},
        start=(0, 0),
        portals=[
            portal("a", (1, 0), "b", (6, 0)),
            portal("a", (1, 0), "c", (0, 0)),  # overrides the line before
            portal("a", (10, 0), "b", (0, 0)),  # into a wall, so it lands on 1,0
        ],
        landmarks={"well": Place("b", (7, 0))},
    )
    sim.join("ann").say("@well")
    assert happened(sim, events.Told)[-1].text == "well is 16 steps away."
