"""What one tick may do for monsters and patrols, counted and never timed."""

from collections import Counter

import numpy as np
import pytest

from m2sim.definitions import MapDef, MonsterKind, Npc, Place, Portal, Spawn, WorldDef
from m2sim.paths import Router, astar
from m2sim.paths.sliced import SlicedRouter
from m2sim.simulation import Simulation, VisibilityUpdate
from m2sim.terrain import Grid
from m2sim.world import map_instance, map_registry
from m2sim.world.monsters.quota import ROUTE_CELLS_PER_TICK, SPAWNS_PER_TICK, TickQuota
from m2sim.world.monsters.turns import BLOCK_ROWS
from tests.world.drawn import FIELD, happened, simulate, world_of

WOLF = MonsterKind("Wolf")


@pytest.fixture
def quotas(monkeypatch):
    """What each tick left of its quota."""
    made = []

    def recorded(rules):
        made.append(TickQuota(rules))
        return made[-1]

    monkeypatch.setattr(map_registry, "TickQuota", recorded)
    return made


def test_monsters_that_nobody_is_near_take_no_turns_and_wake_before_a_runner_sees_them(quotas):
    sim = simulate("." * 400, start=(0, 0), spawns=[Spawn(Place("a", (250, 0)), WOLF, 140, 100)])
    ann = sim.join("ann")
    sim.advance(5000)
    assert {quota.turns for quota in quotas} == {4000}
    first = min(sim.monsters, key=lambda monster: monster.cell)
    while first.cell[0] - ann.cell[0] > 12:
        assert first.cell[0] - ann.cell[0] <= 16 or sim.monster(first.id).mode == "dozing"
        sim.advance(600)
        ann.run(2)
    assert sim.monster(first.id).mode != "dozing"


def test_with_too_few_turns_for_all_every_monster_on_every_map_still_gets_its_share(quotas):
    spawns = [Spawn(Place(id, (30, 30)), WOLF, 11, 300) for id in "abc"]
    settings = {"monsters.turns_per_tick": 40, "monsters.step_ms": 20}
    sim = simulate(dict.fromkeys("abc", FIELD), settings, spawns=spawns)
    for id in "abc":
        sim.join(id, at=(30, 30), map=id)
    sim.advance(2500)
    assert all(-BLOCK_ROWS < quota.turns <= 0 for quota in quotas[20:])
    chasing = ("astar", "straight", "swinging", "stuck")
    assert Counter(it.map for it in sim.monsters if it.mode in chasing) == dict.fromkeys("abc", 300)


def test_a_first_visit_makes_a_bounded_number_of_monsters_and_the_ticks_make_the_rest(monkeypatch):
    monkeypatch.setattr(map_instance, "FIRST_VISIT_SPAWNS", 100)
    sim = simulate(
        {"a": FIELD, "b": FIELD},
        portals=[Portal(Place("a", (2, 1)), Place("b", (9, 9)))],
        spawns=[Spawn(Place(id, (30, 30)), WOLF, 30, 900) for id in "ab"],
    )
    sim.join("ann").walk(2)
    assert Counter(monster.map for monster in sim.monsters) == {"a": 900, "b": 100}
    sim.advance(20)
    assert 1000 < len(sim.monsters) <= 1000 + SPAWNS_PER_TICK
    sim.advance(200)
    assert len(sim.monsters) == 1800


def test_a_start_map_that_was_built_ahead_of_time_plays_the_same(monkeypatch):
    monkeypatch.setattr(map_registry, "FIRST_VISIT_SPAWNS", 10)
    world, runs = world_of(spawns=[Spawn(Place("a", (9, 9)), WOLF, 9, 50)]), []
    for is_prepared in (False, True):
        sim = Simulation(world)
        if is_prepared:
            sim._world.prepare()
            assert sim._world._maps._prepared
        sim.advance(1234)
        sim.join("ann")
        sim.advance(5000)
        runs.append(happened(sim, VisibilityUpdate))
    assert runs[0] == runs[1]


def test_a_patrol_looks_for_an_unreachable_waypoint_a_little_in_each_tick_and_only_once(quotas):
    walls = np.zeros((500, 500), bool)
    walls[:, 400] = True
    guard = Npc("Guard", Place("a", (5, 5)), waypoints=((450, 450), (5, 8), (5, 5)))
    maps, start = {"a": MapDef("a", "a", "a")}, Place("a", (0, 0))
    sim = Simulation(WorldDef(maps, lambda _: Grid(walls), [start], npcs=[guard]))
    sim.join("ann")
    sim.advance(40_000)
    searched = [ROUTE_CELLS_PER_TICK - quota.route_cells for quota in quotas]
    assert max(searched) < ROUTE_CELLS_PER_TICK + astar.SLICE_CELLS
    assert 200_000 < sum(searched) < 220_000
    assert [update.cell for update in happened(sim, VisibilityUpdate)].count((5, 8)) >= 3


@pytest.mark.parametrize("seed", range(5))
def test_a_search_in_slices_finds_what_a_whole_one_does(seed, monkeypatch):
    monkeypatch.setattr(astar, "SLICE_CELLS", 7)
    random = np.random.default_rng(seed)
    grid = Grid(random.random((40, 40)) < 0.35, slow=random.random((40, 40)) < 0.2)
    whole, sliced = Router(grid, precompute=False), SlicedRouter(grid, False)
    for _ in range(40):
        start, goal, *avoid = map(tuple, random.integers(40, size=(20, 2)).tolist())
        if grid.is_free(start):
            search, expected = (
                sliced.find_in_slices(start, goal, avoid),
                whole.find(start, goal, avoid=avoid),
            )
            with pytest.raises(StopIteration) as end:
                while True:
                    next(search)
            assert (end.value.value and end.value.value.cost) == (expected and expected.cost)
