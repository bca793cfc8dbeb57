from itertools import pairwise

import pytest

from m2sim.client import events
from m2sim.definitions import MonsterKind, Npc, Place, Portal, Spawn
from m2sim.protocol import CM
from m2sim.simulation import VisibilityUpdate
from m2sim.terrain.directions import chebyshev
from m2sim.world.commands import Refused, RemoveMonster, SetDoor, SpawnMonster
from m2sim.world.monsters import turns
from tests.world.drawn import FIELD, field_with, happened, simulate, trail
from tests.world.scene import Scene, of_kind

QUICK = {"monsters.step_ms": 200}
FAR_SIGHTED = QUICK | {"monsters.sight": 20}
CHASING = ("astar", "straight", "swinging")


def searches(sim):
    return sim._world._maps.open("a").ai.search_count


def kinds(**fields):
    return {"monster_kinds": {"wolf": MonsterKind("Wolf", **fields)}}


def test_a_monster_goes_round_a_wall_by_the_shortest_way_then_stops_to_swing():
    sim = simulate(field_with({(25, y) for y in range(27, 34)}), QUICK)
    sim.join("ann", at=(22, 30))
    steps = trail(sim, sim.spawn_monster(28, 30), 8000)
    # To 26,26 is 4 steps, past the wall's end 2, and down to the player's side 3.
    assert len(steps) - 1 == 9
    assert {mode for _, mode in steps[1:]} == {"astar"}
    assert chebyshev(steps[-1][0], (22, 30)) == 1
    assert 3 <= sum(update.kind == "hit" for update in happened(sim, VisibilityUpdate)) <= 5


def test_it_comes_straight_on_from_11_cells_and_searches_from_10():
    sim = simulate(FIELD, FAR_SIGHTED)
    sim.join("ann", at=(10, 30))
    steps = trail(sim, sim.spawn_monster(26, 30), 5000)
    modes = {start[0] - 10: mode for (start, _), (_, mode) in pairwise(steps)}
    assert modes == {n: "straight" if n > 10 else "astar" for n in range(2, 17)}
    assert searches(sim) == 1


@pytest.mark.parametrize(("window", "half"), [(4, 2), (9, 4), (64, 32)])
def test_the_switch_to_a_straight_line_comes_at_half_the_window(window, half):
    rules = {"monsters.window": window, "monsters.sight": 50, "monsters.give_up": 50}
    sim = simulate(FIELD, QUICK | rules)
    sim.join("ann", at=(10, 30))
    steps = trail(sim, sim.spawn_monster(46, 30), 9000)
    modes = {start[0] - 10: mode for (start, _), (_, mode) in pairwise(steps)}
    assert modes == {n: "straight" if n > half else "astar" for n in range(2, 37)}


@pytest.mark.parametrize(("window", "arrives"), [(20, False), (40, True)])
def test_a_wider_window_holds_the_way_round_a_longer_wall(window, arrives):
    sim = simulate(
        field_with({(25, y) for y in range(15, 46)}), QUICK | {"monsters.window": window}
    )
    sim.join("ann", at=(22, 30))
    steps = trail(sim, sim.spawn_monster(28, 30), 9000)
    assert (chebyshev(steps[-1][0], (22, 30)) == 1) == arrives


def test_beyond_the_window_a_wall_stops_it_and_it_does_not_search():
    sim = simulate(field_with({(22, y) for y in range(28, 33)}), FAR_SIGHTED)
    sim.join("ann", at=(10, 30))
    wolf = sim.spawn_monster(26, 30)
    sim.advance(3000)
    assert sim.monster(wolf).cell == (23, 30)
    assert searches(sim) == 0


def test_it_keeps_to_a_path_that_leads_beyond_10_cells():
    pocket = {(19, y) for y in range(27, 34)} | {(x, y) for x in range(19, 23) for y in (27, 33)}
    sim = simulate(field_with(pocket), QUICK)
    sim.join("ann", at=(10, 30))
    cells = [cell for cell, _ in trail(sim, sim.spawn_monster(20, 30), 10_000)]
    assert max(x for x, _ in cells) == 23
    assert len(set(cells)) == len(cells)
    assert chebyshev(cells[-1], (10, 30)) == 1


def test_with_the_only_detour_outside_the_window_it_gives_up_and_never_oscillates():
    sim = simulate(field_with({(25, y) for y in range(20, 42)}), QUICK)
    sim.join("ann", at=(22, 30))
    wolf = sim.spawn_monster(29, 30)
    assert [cell for cell, _ in trail(sim, wolf, 6000)] == [(x, 30) for x in (29, 28, 27, 26)]
    assert sim.monster(wolf).mode == "stuck"
    before = searches(sim)
    sim.advance(7000)
    assert searches(sim) == before  # it ignores the player for 10 s
    assert len(trail(sim, wolf, 60_000)) == 1
    assert searches(sim) > before


@pytest.mark.parametrize(("distance", "noticed"), [(12, True), (17, False)])
def test_it_notices_only_within_its_sight(distance, noticed):
    sim = simulate(FIELD, QUICK)
    sim.join("ann", at=(10, 30))
    wolf = sim.spawn_monster(10 + distance, 30)
    sim.advance(2000)
    assert (sim.monster(wolf).mode in CHASING) == noticed


@pytest.mark.parametrize(("distance", "goes_on"), [(24, True), (25, False)])
def test_it_gives_up_beyond_its_range(distance, goes_on):
    scene = Scene(FIELD, "monsters.step_ms=200")
    bob, wolf = scene.join("bob", at=(50, 30)), scene.spawn(51, 30)
    scene.run(1500)
    player = scene.player(bob)
    player.map.occupancy.move(player.actor, (51 - distance, 30), 0, 3)
    scene.run(250)
    assert (scene.mode(wolf).lower() in CHASING) == goes_on


def test_it_wanders_only_while_someone_is_near_and_stays_near_home():
    sim = simulate(FIELD, QUICK, **kinds(hostile=False))
    sim.join("ann")
    deer = sim.spawn_monster(40, 40, "Wolf")
    assert len(trail(sim, deer, 10_000)) == 1
    sim.move_player("ann", 40, 42)
    cells = [cell for cell, _ in trail(sim, deer, 120_000)]
    assert len(cells) > 50
    assert max(chebyshev(cell, (40, 40)) for cell in cells) < 14


def test_a_pack_surrounds_its_prey_instead_of_queueing():
    sim = simulate(FIELD, QUICK)
    sim.join("ann", at=(20, 30))
    wolves = [sim.spawn_monster(24 + n, 30) for n in range(6)]
    sim.advance(8000)
    assert [chebyshev(sim.monster(wolf).cell, (20, 30)) for wolf in wolves] == [1] * 6


def test_slow_ground_halves_its_pace_and_its_own_rests_count():
    def steps(drawing, **fields):
        sim = simulate(drawing, {"monsters.sight": 24}, **kinds(step_ms=400, **fields))
        sim.join("ann", at=(1, 0))
        wolf = sim.spawn_monster(25, 0, "Wolf")
        sim.advance(1000)
        return len(trail(sim, wolf, 4800)) - 1

    assert steps("." * 30) == 12
    assert steps("S" * 30) == 6
    assert steps("." * 30, rest_after_steps=2, rest_ms=400) == 8


@pytest.mark.parametrize("start_x", [9, 22])  # along a path that it has already; straight on
def test_no_monster_crosses_a_door_that_closes_in_front_of_it(start_x):
    door_x = start_x - 4
    scene = Scene("." * door_x + "1" + "." * 10, "monsters.sight=24", start=(0, 0))
    scene.join()
    scene.submit(SetDoor("a", door_x, 0, True))
    wolf = scene.spawn(start_x, 0)
    while wolf.cell == (start_x, 0):
        scene.run(50)
    scene.submit(SetDoor("a", door_x, 0, False))
    scene.run(10_000)
    assert wolf.cell == (door_x + 1, 0)


def test_a_monster_walks_round_a_portal():
    sim = simulate(FIELD, QUICK, portals=[Portal(Place("a", (5, 1)), Place("a", (50, 50)))])
    sim.join("ann")
    cells = [cell for cell, _ in trail(sim, sim.spawn_monster(9, 1), 5000)]
    assert (5, 1) not in cells
    assert chebyshev(cells[-1], (1, 1)) == 1


def test_200_monsters_after_a_walled_in_player_share_the_quota_of_searches(monkeypatch):
    ring = {(x, y) for x in range(28, 34) for y in range(28, 34)}
    cell = {(x, y) for x in range(29, 33) for y in range(29, 33)}
    scene = Scene(field_with(ring - cell), "monsters.searches_per_tick=5", "monsters.step_ms=100")
    ann, ai = scene.join(at=(30, 30)), scene.instance().ai
    near = [(x, y) for x in range(22, 39) for y in range(22, 39) if (x, y) not in ring]
    wolves = [scene.spawn(*spot) for spot in near[:200]]
    served, run_searches = set(), turns.run_searches

    def recorded(arrays, agenda, rows, *rest):
        served.update(rows.tolist())
        return run_searches(arrays, agenda, rows, *rest)

    monkeypatch.setattr(turns, "run_searches", recorded)
    for _ in range(60):
        before = ai.search_count
        scene.run(50)
        assert ai.search_count - before <= 5
    assert served == {wolf.row for wolf in wolves}
    ann.state.move((31, 30), run=False)
    scene.run(10)
    assert scene.verdicts(ann) == ["accepted"]


def test_a_struck_animal_fights_back_dies_frees_its_cell_and_respawns_on_its_timer():
    spawn = Spawn(Place("a", (1, 0)), MonsterKind("Hen", hp=30, hostile=False), respawn_ms=60_000)
    scene = Scene("..", start=(0, 0), spawns=[spawn])
    ann = scene.join()
    scene.act(ann, CM.HIT, 2)
    scene.run(2000)
    assert of_kind(ann, events.Swung)
    scene.act(ann, CM.HIT, 2)
    scene.act(ann, CM.HIT, 2)
    assert [blow.hp for blow in of_kind(ann, events.Struck)] == [20, 10, 0]
    assert len(of_kind(ann, events.Died)) == 1
    assert scene.ask(ann, 1, 0) == scene.ask(ann, 0, 0) == "accepted"
    scene.run(57_000)
    assert not ann.state.view.actors
    scene.run(2000)
    assert [actor.name for actor in ann.state.view.actors.values()] == ["Hen"]


def test_a_spawn_on_a_blocked_taken_or_absent_cell_moves_nearby_or_is_refused_cleanly():
    scene = Scene(field_with({(x, y) for x in range(20, 40) for y in range(20, 40)}))
    scene.join()
    assert scene.spawn(21, 30).cell == (19, 30)
    assert chebyshev(scene.spawn(1, 1).cell, (1, 1)) == 1
    assert scene.spawn(-2, 10).cell == (0, 10)
    for order in (("a", 30, 30), ("a", 500, 500), ("nowhere", 1, 1)):
        with pytest.raises(Refused):
            scene.submit(SpawnMonster("Wolf", *order))
    assert len(scene.instance().occupancy.actors) == 4


def test_a_spawn_fills_only_the_free_cells_of_a_square_that_overhangs_the_map():
    spawn = Spawn(Place("a", (0, 0)), MonsterKind("Wolf"), radius=500, count=100)
    scene = Scene("..#..\n#####\n...##", spawns=[spawn])
    assert len({actor.cell for actor in scene.instance().occupancy.actors.values()}) == 7


def test_a_patrol_visits_its_waypoints_in_turn_and_walks_round_a_player():
    waypoints = ((20, 10), (20, 20), (10, 10))
    scene = Scene(
        field_with({(x, 15) for x in range(15, 25)}),
        npcs=[Npc("Watchman", Place("a", (10, 10)), waypoints=waypoints)],
    )
    ann = scene.join(at=(15, 10))
    (watchman,) = [actor for actor in scene.instance().occupancy.actors.values() if actor.id != 1]
    cells = [watchman.cell]
    for _ in range(150):
        scene.run(450)
        cells += [watchman.cell] * (watchman.cell != cells[-1])
    assert [cell for cell in cells[1:] if cell in waypoints][:4] == [*waypoints, waypoints[0]]
    assert all(chebyshev(a, b) == 1 for a, b in pairwise(cells))
    assert scene.sees_the_truth(ann)


def test_two_players_out_of_reach_do_not_keep_it_from_a_third():
    cages = {(x + dx, 30 + dy) for x in (27, 34) for dx in (-1, 0, 1) for dy in (-1, 0, 1)}
    sim = simulate(field_with(cages - {(27, 30), (34, 30)}), QUICK)
    for name, cell in (("ann", (27, 30)), ("bob", (34, 30)), ("cat", (30, 40))):
        sim.join(name, at=cell)
    wolf = sim.spawn_monster(30, 30)
    sim.advance(15_000)
    assert chebyshev(sim.monster(wolf).cell, (30, 40)) == 1


def test_a_monster_that_is_set_on_a_player_passes_one_who_is_nearer():
    scene = Scene(FIELD, "monsters.step_ms=200")
    ann, _ = scene.join(at=(20, 30)), scene.join("bob", at=(28, 32))
    with pytest.raises(Refused, match="no player 99"):
        scene.submit(SpawnMonster("Wolf", "a", 30, 30, 99))
    wolf = scene.spawn(30, 30, target=ann.state.id)
    scene.run(4000)
    assert wolf.cell == (21, 30)


@pytest.mark.parametrize("blows", [0, 1])
def test_a_removed_monster_vanishes_dead_or_alive_and_its_spawn_makes_one_more(blows):
    spawn = Spawn(Place("a", (1, 0)), MonsterKind("Hen", hp=10), respawn_ms=20_000)
    scene = Scene("...", start=(0, 0), spawns=[spawn])
    ann = scene.join()
    (hen,) = ann.state.view.actors
    for _ in range(blows):
        scene.act(ann, CM.HIT, 2)
    scene.submit(RemoveMonster(hen))
    scene.run(15_000)
    assert not ann.state.view.actors
    for gone in (hen, ann.state.id):
        with pytest.raises(Refused, match="no monster"):
            scene.submit(RemoveMonster(gone))
    scene.run(30_000)
    assert len(ann.state.view.actors) == 1
