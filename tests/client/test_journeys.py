from dataclasses import replace

import pytest

from m2sim.client.autowalk.journey import CELLS_PER_CALL
from m2sim.client.maps import ClientMaps
from m2sim.definitions import Npc, Place, Portal
from m2sim.formats.text_maps import grid_from_rows
from m2sim.settings.rules import MovementSettings
from m2sim.terrain.directions import chebyshev
from m2sim.world.commands import Relocate
from tests.client.walking import Traveller, finish, travel
from tests.world.drawn import field_with
from tests.world.scene import FIELD, Scene

CORRIDOR = "#########\n.........\n#########"


def portal(source_map, source, target_map, target):
    return Portal(Place(source_map, source), Place(target_map, target))


def give_other_map(scene, drawing, corner_cutting=None):
    world = replace(scene.world.definition, load_grid=lambda _: grid_from_rows(drawing))
    scene.client_maps = ClientMaps(world, MovementSettings(corner_cutting=corner_cutting))


def test_it_runs_the_straight_stretches_and_walks_the_rest():
    scene = Scene(CORRIDOR)
    ann = scene.join()
    trip = travel(scene, ann, 8, 1)
    assert trip.moves == [((3, 1), True), ((5, 1), True), ((7, 1), True), ((8, 1), False)]
    assert (trip.outcome, ann.state.cell) == ("arrived", (8, 1))


def test_a_click_on_a_wall_or_an_npc_ends_beside_it():
    scene = Scene(FIELD, npcs=[Npc("Smith", Place("a", (20, 1)))])
    ann = scene.join()
    assert travel(scene, ann, 20, 1).outcome == "arrived"
    assert ann.state.cell == (19, 1)
    scene = Scene(CORRIDOR)
    ann = scene.join()
    assert travel(scene, ann, 6, 0).outcome == "arrived"
    assert ann.state.cell == (5, 1)


def test_it_opens_doors_on_its_way_and_is_never_refused():
    scene = Scene(CORRIDOR.replace(".........", "...1..2.."))
    ann = scene.join()
    assert travel(scene, ann, 8, 1).outcome == "arrived"
    assert set(scene.verdicts(ann)) == {"accepted"}


@pytest.mark.parametrize("portal_x", [3, 4, 5])
@pytest.mark.parametrize("drawing", [FIELD, CORRIDOR])
def test_it_never_ends_a_move_on_a_portal_by_accident(drawing, portal_x):
    scene = Scene({"a": drawing, "b": FIELD}, portals=[portal("a", (portal_x, 1), "b", (1, 1))])
    ann = scene.join()
    assert travel(scene, ann, 8, 1).outcome == "arrived"
    assert scene.player(ann).place == ("a", (8, 1))


def test_a_click_on_a_portal_goes_through_it():
    scene = Scene({"a": FIELD, "b": FIELD}, portals=[portal("a", (6, 1), "b", (9, 9))])
    ann = scene.join()
    assert travel(scene, ann, 6, 1).outcome == "arrived"
    assert scene.player(ann).place == ("b", (9, 9))


def test_it_crosses_maps_by_the_portals_that_really_lead_there():
    halves = "....#....\n....#....\n....#...."
    scene = Scene(
        {"a": "........1\n.........\n.........", "b": halves, "c": halves},
        portals=[
            portal("a", (2, 2), "c", (0, 0)),  # nearer, but on the wrong side of the wall
            portal("a", (8, 1), "b", (0, 0)),  # beside a door
            portal("b", (0, 0), "c", (8, 0)),  # on the very cell where the last one lands
        ],
    )
    ann = scene.join()
    assert travel(scene, ann, 6, 2, "c").outcome == "arrived"
    assert scene.player(ann).place == ("c", (6, 2))


def test_it_plans_again_after_a_relocation():
    scene = Scene()
    ann = scene.join()
    trip = Traveller(scene, ann, 50, 1)
    scene.run(3000)
    scene.submit(Relocate(ann.state.id, "a", 5, 40))
    assert finish(scene, trip).outcome == "arrived"
    assert (ann.state.cell, scene.kicks(ann)) == ((50, 1), [])


def test_it_walks_round_someone_who_steps_in_its_way():
    scene = Scene()
    ann = scene.join()
    trip = Traveller(scene, ann, 30, 1)
    scene.run(1000)
    scene.join("bob", at=(12, 1))
    assert finish(scene, trip).outcome == "arrived"
    assert set(scene.verdicts(ann)) == {"accepted"}


def test_it_waits_for_someone_in_a_corridor_and_names_one_who_stays():
    scene = Scene(CORRIDOR)
    ann, bob = scene.join(), scene.join("bob", at=(5, 1))
    failure = travel(scene, ann, 8, 1).outcome
    assert (failure.reason, failure.blocker) == ("blocked", "bob")
    assert scene.clock.now_ms < 40_000
    trip = Traveller(scene, ann, 8, 1)
    scene.run(5000)
    bob.hang_up()
    assert finish(scene, trip).outcome == "arrived"


def test_a_goal_that_nothing_leads_to_fails_at_once():
    scene = Scene({"a": CORRIDOR.replace(".........", "....#...."), "b": FIELD})
    ann = scene.join()
    for goal in ((8, 1, "a"), (5, 5, "b")):
        trip = travel(scene, ann, *goal)
        assert (trip.outcome.reason, trip.moves) == ("no_route", [])


def test_a_portal_that_the_server_does_not_have_ends_in_a_named_failure():
    scene = Scene({"a": FIELD, "b": FIELD})
    world = replace(scene.world.definition, portals=[portal("a", (5, 1), "b", (1, 1))])
    scene.client_maps = ClientMaps(world, MovementSettings())
    assert travel(scene, scene.join(), 5, 5, "b").outcome.reason == "no_route"


def test_it_warns_that_its_map_differs_and_finds_a_way_round_the_wall_it_cannot_see(caplog):
    scene = Scene(".........\n....#....\n....#....\n.........")
    give_other_map(scene, "\n".join(["........."] * 4))
    ann = scene.join()
    assert travel(scene, ann, 8, 1).outcome == "arrived"
    assert "refuses 4,1 on map a" in caplog.text
    assert "map differs" in caplog.text


def test_it_stops_cutting_corners_when_the_server_forbids_that(caplog):
    drawing = "..#\n#..\n##."
    scene = Scene(drawing, start=(0, 0))
    give_other_map(scene, drawing, corner_cutting=True)
    assert travel(scene, scene.join(), 2, 2).outcome == "arrived"
    assert "its rule differs" in caplog.text


@pytest.mark.parametrize("goal", [(11, 1), (12, 1)])
def test_someone_in_the_doorway_is_named_even_if_the_goal_is_taken_or_a_wall(goal):
    scene = Scene("........#...#\n............#\n........#...#")
    ann = scene.join()
    scene.join("bob", at=(8, 1))
    scene.join("cat", at=(11, 1))
    assert travel(scene, ann, *goal).outcome.blocker == "bob"


def test_a_crowd_sent_to_one_cell_gathers_round_it():
    scene = Scene()
    clients = [scene.join(f"p{n}") for n in range(15)]
    trips = [Traveller(scene, client, 20, 20) for client in clients]
    finish(scene, *trips)
    assert all(trip.outcome == "arrived" or trip.outcome.blocker for trip in trips)
    assert sum(trip.outcome == "arrived" for trip in trips) >= 9
    assert all(chebyshev(client.state.cell, (20, 20)) <= 3 for client in clients)


def test_with_every_gap_taken_it_does_not_walk_between_them_for_long():
    scene = Scene("\n".join(["." * 30, "##.######################.####", "." * 30]), start=(0, 0))
    ann = scene.join()
    scene.join("bob", at=(2, 1))
    scene.join("cat", at=(25, 1))
    assert travel(scene, ann, 10, 2).outcome.reason == "blocked"
    assert scene.clock.now_ms < 45_000


def test_a_portal_with_no_room_behind_it_is_passed_over_for_another(caplog):
    portals = [portal("a", (3, 1), "b", (0, 0)), portal("a", (9, 9), "b", (20, 0))]
    scene = Scene({"a": FIELD, "b": "......#" + "." * 23}, portals=portals)
    for x in range(6):
        scene.join(f"p{x}", at=(x, 0), map="b")
    ann = scene.join()
    assert travel(scene, ann, 3, 1).outcome.reason == "no_progress"
    assert travel(scene, ann, 10, 0, "b").outcome == "arrived"
    assert "differs" not in caplog.text


NICHE_LEFT = "###.################\n....................\n####################"
ROOMS = "...##############...\n....................\n...##############..."
TWO_WAYS = "....................\n.##################.\n...................."
FORKS = "##.##############.##\n....................\n##.##############.##"


@pytest.mark.parametrize(
    "drawing",
    [
        NICHE_LEFT,
        NICHE_LEFT[::-1],
        ROOMS,
        FORKS,
        ROOMS.replace("\n" + "." * 20, "\n....1..........2...."),
    ],
)
@pytest.mark.parametrize("is_upright", [False, True])
@pytest.mark.parametrize("delay_ms", [0, 900])
def test_two_walkers_who_meet_in_a_corridor_both_arrive(drawing, is_upright, delay_ms):
    ends = [(0, 1), (19, 1)]
    if is_upright:
        drawing = "\n".join(map("".join, zip(*drawing.split(), strict=True)))
        ends = [end[::-1] for end in ends]
    scene = Scene(drawing)
    ann, bob = scene.join(at=ends[0]), scene.join("bob", at=ends[1])
    trips = [Traveller(scene, ann, *ends[1])]
    scene.run(delay_ms)
    trips.append(Traveller(scene, bob, *ends[0]))
    finish(scene, *trips)
    assert [trip.outcome for trip in trips] == ["arrived"] * 2
    assert [bob.state.cell, ann.state.cell] == ends


def test_of_two_who_meet_only_one_takes_the_long_way_round():
    scene = Scene(TWO_WAYS)
    ann, bob = scene.join(at=(2, 0)), scene.join("bob", at=(17, 0))
    trips = [Traveller(scene, ann, 17, 0), Traveller(scene, bob, 2, 0)]
    finish(scene, *trips)
    assert (ann.state.cell, bob.state.cell) == ((17, 0), (2, 0))
    assert scene.clock.now_ms < 25_000


def test_two_files_of_walkers_get_past_each_other():
    scene = Scene(ROOMS)
    starts = [(x, y) for x in (0, 19) for y in range(3)]
    clients = [scene.join(f"p{x},{y}", at=(x, y)) for x, y in starts]
    trips = [Traveller(scene, it, 19 - it.state.cell[0], it.state.cell[1]) for it in clients]
    finish(scene, *trips)
    assert [trip.outcome for trip in trips] == ["arrived"] * 6


def test_it_does_not_back_far_away_from_someone_who_only_stands_there():
    scene = Scene(ROOMS)
    ann, _ = scene.join(at=(19, 1)), scene.join("bob", at=(4, 1))
    trip = travel(scene, ann, 0, 1)
    assert (trip.outcome.blocker, ann.state.cell) == ("bob", (5, 1))
    assert len(trip.moves) < 14


def test_it_turns_back_from_a_long_detour_when_the_gap_is_clear_again():
    scene = Scene(field_with({(10, y) for y in range(1, 60)} - {(10, 50)}))
    ann, bob = scene.join(at=(12, 50)), scene.join("bob", at=(10, 50))
    trip = Traveller(scene, ann, 8, 50)
    scene.run(1500)
    bob.hang_up()
    assert finish(scene, trip).outcome == "arrived"
    assert len(trip.moves) < 12


def test_a_wall_that_it_guessed_is_doubted_before_it_says_that_there_is_no_route():
    scene = Scene(CORRIDOR)
    ann = scene.join()
    ann.state.surroundings.guess_wall((4, 1))
    assert travel(scene, ann, 8, 1).outcome == "arrived"


@pytest.mark.parametrize("goal", [(250, 250), (204, 250)])
def test_a_walk_to_a_walled_in_cell_searches_the_map_a_few_times_and_in_slices(goal):
    size, vault = 300, {(x, y) for x in range(200, 300) for y in range(200, 300)}
    walls = {(x, y) for x, y in vault if min(x, y) < 206}
    scene = Scene(field_with(walls, size=size), portals=[portal("a", (9, 9), "a", (20, 20))])
    trip = travel(scene, scene.join(), *goal)
    if goal == (250, 250):
        assert trip.outcome.reason == "no_route"
    assert 3 < trip.planning_pauses < 5 * size * size / CELLS_PER_CALL
