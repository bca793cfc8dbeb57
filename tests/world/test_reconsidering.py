"""Monsters and patrols give a decision up once its reason has gone."""

from itertools import pairwise

import pytest

from m2sim.definitions import MonsterKind, Npc, Place, Portal, Spawn
from m2sim.simulation import VisibilityUpdate
from m2sim.terrain.directions import chebyshev
from m2sim.world.commands import SetDoor, SpawnMonster
from tests.world.drawn import FIELD, field_with, happened, simulate, trail

QUICK = {"monsters.step_ms": 200}
TOUGH = {"monster_kinds": {"monster": MonsterKind("Wolf", hp=1000)}}
FENCE = field_with({(30, y) for y in range(60)})


def swings(sim, monster):
    """The direction of each."""
    updates = happened(sim, VisibilityUpdate)
    return [update.facing for update in updates if (update.kind, update.actor) == ("hit", monster)]


def pace(sim, decoy, steps, each_step=lambda: None):
    """Four steps down, four up, and so on."""
    for step in range(steps):
        decoy.walk(4 if step % 8 < 4 else 0)
        each_step()
        sim.advance(600)


def lead(sim, player, directions):
    for direction in directions:
        assert player.walk(direction).reason == "accepted"
        sim.advance(600)


def test_a_monster_after_a_decoy_swings_back_at_whoever_strikes_it():
    sim = simulate(FENCE, **TOUGH)
    decoy, wolf = sim.join("decoy", at=(31, 30)), sim.spawn_monster(29, 30)
    sim.advance(1000)
    ann = sim.join("ann", at=(28, 30))
    ann.hit(2)
    pace(sim, decoy, 2)
    assert swings(sim, wolf) == [6]


def test_one_that_is_on_its_way_to_someone_else_turns_at_the_second_blow():
    sim = simulate(FIELD, {"monsters.step_ms": 2000}, **TOUGH)
    _, wolf = sim.join("bob", at=(38, 30)), sim.spawn_monster(29, 30)
    while sim.monster(wolf).cell == (29, 30):
        sim.advance(20)
    ann = sim.join("ann", at=(30, 31))
    ann.hit(0)
    ann.hit(0)
    sim.advance(2100)
    assert swings(sim, wolf) == [4]


def test_it_turns_from_one_who_stands_beside_it_to_one_who_strikes():
    sim = simulate(FIELD, **TOUGH)
    _, wolf = sim.join("bob", at=(31, 30)), sim.spawn_monster(30, 30)
    sim.advance(2000)
    sim.join("ann", at=(29, 30)).hit(2)
    sim.advance(2400)
    assert (swings(sim, wolf)[0], swings(sim, wolf)[-1]) == (2, 6)


@pytest.mark.parametrize("decoy_x", [31, 41])  # within the window's reach, and beyond it
@pytest.mark.parametrize("ann_x", [27, 18])
def test_a_decoy_who_paces_behind_a_fence_does_not_keep_it_from_someone_in_the_open(decoy_x, ann_x):
    sim = simulate(FENCE, QUICK)
    decoy, wolf = sim.join("decoy", at=(decoy_x, 28)), sim.spawn_monster(29, 30)
    pace(sim, decoy, 8)
    sim.join("ann", at=(ann_x, 30))
    pace(sim, decoy, 24)
    assert chebyshev(sim.monster(wolf).cell, (ann_x, 30)) == 1


def test_a_monster_that_cannot_catch_a_runner_turns_on_someone_whom_it_passes():
    sim = simulate(FIELD, {"monsters.step_ms": 600})
    runner, wolf = sim.join("runner", at=(13, 30)), sim.spawn_monster(2, 30)
    sim.advance(500)
    sim.join("ann", at=(20, 31))
    lead(sim, runner, [2] * 30)
    assert chebyshev(sim.monster(wolf).cell, (20, 31)) == 1


def test_it_turns_on_a_player_who_blocks_its_way_to_another():
    sim = simulate("." * 20, QUICK, start=(0, 0))
    sim.join("bob", at=(10, 0))
    wolf = sim.spawn_monster(18, 0)
    sim.advance(700)
    sim.join("ann", at=(12, 0))
    sim.advance(5000)
    assert swings(sim, wolf)


def test_a_monster_that_an_operator_set_on_a_runner_passes_others_by():
    sim = simulate(FIELD, {"monsters.step_ms": 600})
    runner = sim.join("runner", at=(15, 30))
    sim.join("ann", at=(20, 31))
    wolf = sim._handle(SpawnMonster("Wolf", "a", 2, 30, runner.id))[-1].monster
    lead(sim, runner, [2] * 30)
    assert sim.monster(wolf).cell[0] > 28


def test_a_stuck_monster_notices_at_once_a_player_who_comes_beside_it_or_a_door_that_opens():
    for is_opened in (False, True):
        sim = simulate("....1.....", QUICK, start=(0, 0))
        ann, wolf = sim.join("ann", at=(2, 0)), sim.spawn_monster(5, 0)
        sim.advance(4500)
        assert sim.monster(wolf).mode == "stuck"
        if is_opened:
            ann.open_door(4, 0)
        else:
            sim.move_player("ann", 6, 0)
        sim.advance(2000)
        assert swings(sim, wolf)


@pytest.mark.parametrize("how", ["logout", "portal", "outrun"])
def test_a_monster_that_was_led_round_a_long_wall_walks_home_however_it_lost_its_target(how):
    wall = {(x, 8) for x in range(45)}
    sim = simulate(
        {"a": field_with(wall), "b": "..."},
        QUICK,
        portals=[Portal(Place("a", (3, 12)), Place("b", (0, 0)))],
    )
    ann, wolf = sim.join("ann", at=(6, 4)), sim.spawn_monster(4, 4)
    lead(sim, ann, [2] * 42 + [4] * 8 + [6] * 44)
    assert chebyshev(sim.monster(wolf).cell, (4, 12)) <= 2
    if how == "logout":
        ann.leave()
    elif how == "portal":
        ann.walk(6)
    else:
        sim.move_player("ann", 4, 58)
    steps = trail(sim, wolf, 30_000)
    assert (steps[-1][0], sim.monster(wolf).mode) == ((4, 4), "dozing")
    assert {mode for _, mode in steps[1:]} == {"returning"}
    assert all(chebyshev(a, b) == 1 and b not in wall for (a, _), (b, _) in pairwise(steps))
    assert sim._world.is_idle == (how == "logout")


def test_a_monster_that_is_stuck_far_from_home_goes_back_and_stays_there():
    sim = simulate(FENCE, QUICK)
    ann, wolf = sim.join("ann", at=(8, 30)), sim.spawn_monster(6, 30)
    lead(sim, ann, [2] * 21)
    sim.move_player("ann", 31, 30)
    sim.advance(15_000)
    assert len(trail(sim, wolf, 30_000)) == 1
    assert sim.monster(wolf).cell == (6, 30)


def test_a_monster_that_a_door_shut_out_goes_home_when_it_opens():
    sim = simulate("....1" + "." * 30, QUICK, start=(2, 0))
    ann, wolf = sim.join("ann"), sim.spawn_monster(0, 0)
    ann.open_door(4, 0)
    lead(sim, ann, [2] * 25)
    ann.leave()
    sim.advance(20_000)
    assert (sim.monster(wolf).cell, sim._world.is_idle) == ((5, 0), True)
    sim._handle(SetDoor("a", 4, 0, True))
    sim.advance(3000)
    assert sim.monster(wolf).cell == (0, 0)


HALLS = "......\n.####.\n.1...."  # from the right, the way to 0,2 is short only through the door


@pytest.mark.parametrize("shut_by", ["operator", "timer"])
def test_a_monster_drops_its_path_as_soon_as_a_door_shuts_on_it(shut_by):
    sim = simulate(HALLS, {"monsters.step_ms": 2000, "world.door_open_ms": 3500}, start=(0, 2))
    sim.join("ann").open_door(1, 2)
    wolf = sim.spawn_monster(5, 2)
    while not sim.monster(wolf).path:
        sim.advance(20)
    assert (1, 2) in sim.monster(wolf).path
    if shut_by == "operator":
        sim._handle(SetDoor("a", 1, 2, False))
    else:
        sim.advance(3500 - sim.now_ms)
    assert sim.monster(wolf).path == []
    cells = [cell for cell, _ in trail(sim, wolf, 25_000)]
    assert (2, 2) not in cells
    assert cells[-1] == (0, 1)


def test_a_monster_on_its_way_home_goes_round_as_soon_as_a_door_shuts_on_its_route():
    rows = ["." * 30, "." + "#" * 28 + ".", ".1" + "." * 28, "#" * 29 + "."]
    sim = simulate("\n".join([*rows, "." * 30]), QUICK, start=(2, 2))
    sim._handle(SetDoor("a", 1, 2, True))
    ann, wolf = sim.join("ann"), sim.spawn_monster(0, 2)
    lead(sim, ann, [2] * 27 + [4] * 2 + [6] * 8)
    ann.leave()
    sim.advance(8000)
    assert {(20, 2), (1, 2)} <= set(sim.monster(wolf).path)
    sim._handle(SetDoor("a", 1, 2, False))
    cells = [cell for cell, _ in trail(sim, wolf, 20_000)]
    assert (20, 2) not in cells
    assert cells[-1] == (0, 2)


def test_a_monster_passes_another_that_dozes_in_its_corridor():
    deer = {"deer": MonsterKind("Deer", hostile=False)}
    sim = simulate("." * 80, QUICK, start=(2, 0), monster_kinds=deer)
    ann, wolf = sim.join("ann"), sim.spawn_monster(0, 0)
    lead(sim, ann, [2] * 50)
    others = [sim.spawn_monster(x, 0, "Deer") for x in (20, 21)]
    ann.leave()
    for _ in range(100):
        sim.advance(200)
        assert len({monster.cell for monster in sim.monsters}) == 3
    assert [sim.monster(monster).cell[0] for monster in (wolf, *others)] == [0, 21, 22]


def test_a_whole_pack_comes_home_through_one_gap():
    spawn = Spawn(Place("a", (10, 30)), MonsterKind("Wolf"), radius=3, count=20)
    sim = simulate(field_with({(30, y) for y in range(60)} - {(30, 30)}), QUICK, spawns=[spawn])
    sim.join("ann", at=(16, 30))
    homes = [monster.cell for monster in sim.monsters]
    for cell in ((22, 30), (28, 30), (34, 30), (38, 34), (40, 42)):
        sim.advance(2500)
        sim.move_player("ann", *cell)
    assert sum(monster.cell[0] > 30 for monster in sim.monsters) >= 10
    sim.move_player("ann", 59, 0)
    sim.advance(30_000)
    assert all(chebyshev(it.cell, home) <= 8 for it, home in zip(sim.monsters, homes, strict=True))
    assert {monster.mode for monster in sim.monsters} == {"dozing"}


def patrol_cells(sim):
    return [update.cell for update in happened(sim, VisibilityUpdate) if update.actor > 1000]


def test_a_patrol_drops_a_long_detour_when_the_gap_is_clear_again():
    wall = {(10, y) for y in range(1, 14)} - {(10, 12)}
    guard = Npc("Guard", Place("a", (8, 12)), waypoints=((12, 12),))
    sim = simulate(field_with(wall | {(10, y) for y in range(14, 60)}), npcs=[guard])
    sim.join("ann", at=(10, 12))
    sim.advance(2000)
    sim.move_player("ann", 4, 12)
    sim.advance(7000)
    assert patrol_cells(sim)[-1] == (12, 12)


def test_a_patrol_turns_back_as_soon_as_a_door_shuts_on_its_way():
    sim = simulate(
        HALLS + "\n" + "#" * 6 + "\n......",
        start=(0, 4),
        npcs=[Npc("Guard", Place("a", (5, 2)), waypoints=((0, 2),))],
    )
    sim._handle(SetDoor("a", 1, 2, True))
    sim.join("ann")
    sim.advance(100)
    sim._handle(SetDoor("a", 1, 2, False))
    sim.advance(15_000)
    assert patrol_cells(sim)[:3] == [(5, 2), (4, 2), (5, 2)]
    assert patrol_cells(sim)[-1] == (0, 2)


def test_a_patrol_goes_to_a_walled_off_waypoint_once_a_door_opens():
    guard = Npc("Guard", Place("a", (3, 0)), waypoints=((8, 0), (2, 0)))
    sim = simulate(".....1...", start=(0, 0), npcs=[guard])
    sim.join("ann")
    sim.advance(20_000)
    sim._handle(SetDoor("a", 5, 0, True))
    sim.advance(12_000)
    assert (8, 0) in patrol_cells(sim)


@pytest.mark.parametrize("screen", [set(), {(26, y) for y in range(28, 33)}])  # round Ann
def test_more_decoys_than_it_can_ignore_do_not_keep_it_from_someone_it_can_reach(screen):
    sim = simulate(field_with({(30, y) for y in range(60)} | screen), QUICK)
    for y in range(27, 33):
        sim.join(f"decoy{y}", at=(31, y))
    ann, wolf = sim.join("ann", at=(22, 30)), sim.spawn_monster(29, 30)
    sim.advance(60_000 if screen else 12_000)
    assert chebyshev(sim.monster(wolf).cell, ann.cell) == 1


def test_nor_does_a_decoy_who_logs_in_again_before_it_gives_up():
    sim = simulate(FENCE, QUICK)
    ann, wolf = sim.join("ann", at=(22, 30)), sim.spawn_monster(29, 30)
    for _ in range(4):
        sim.join("decoy", at=(31, 30))
        sim.advance(2500)
    assert chebyshev(sim.monster(wolf).cell, ann.cell) == 1


def test_a_pack_that_stood_in_each_others_way_comes_home_on_an_empty_map():
    sim = simulate("." * 40)
    ann = sim.join("ann", at=(8, 0))
    pack = [sim.spawn_monster(x, 0) for x in range(4)]
    lead(sim, ann, [2] * 25)
    sim.advance(10_000)
    ann.leave()
    sim.advance(60_000)
    assert max(sim.monster(wolf).cell[0] for wolf in pack) < 8


def test_two_patrols_that_meet_in_a_lane_both_get_through():
    side, ends = "....######....", ((0, 1), (13, 1))
    npcs = [Npc("Watchman", Place("a", way[1]), waypoints=way) for way in (ends, ends[::-1])]
    sim = simulate(f"{side}\n{'.' * len(side)}\n{side}", start=(3, 0), npcs=npcs)
    sim.join("ann")
    sim.advance(90_000)
    steps = [update for update in happened(sim, VisibilityUpdate) if update.kind == "walk"]
    for columns in range(4), range(10, 14):
        assert len({step.actor for step in steps if step.cell[0] in columns}) == 2
