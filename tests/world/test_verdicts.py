import itertools

import pytest

from m2sim.client import events
from m2sim.definitions import Npc, PackRules, Place
from m2sim.protocol import CM
from m2sim.settings.lab import Profile
from m2sim.terrain.directions import OFFSETS
from m2sim.world.commands import Relocate
from m2sim.world.events import Accused
from tests.world.drawn import FIELD, ask, simulate, verdicts
from tests.world.scene import Scene, last_words, of_kind

WALLED = """
    ......
    ..#...
    ......
    ......
"""
SLOW_LINK = Profile("slow", round_trip_ms=500)


@pytest.mark.parametrize("run", [False, True])
def test_every_move_near_a_player_gets_the_verdict_of_the_table(run):
    sim = simulate()
    for dx, dy in itertools.product(range(-4, 5), repeat=2):
        player = sim.join(f"p{dx}{dy}", at=(30, 30))
        in_line = dx == 0 or dy == 0 or abs(dx) == abs(dy)
        if (dx, dy) == (0, 0):
            expected = "stale"
        elif in_line and max(abs(dx), abs(dy)) <= 1 + run:
            expected = "accepted"
        else:
            expected = "kick:distance" if abs(dx) + abs(dy) > 3 else "kick:continuity"
        assert ask(sim, player, 30 + dx, 30 + dy, run) == expected, (dx, dy)
        player.leave()
        sim.advance(50)


@pytest.mark.parametrize(
    ("at", "target", "run"),
    [
        ((1, 1), (2, 1), False),  # into the wall
        ((1, 1), (3, 1), True),  # over it
        ((0, 1), (2, 1), True),  # a run that ends in it
        ((1, 1), (2, 2), False),  # past its corner
        ((5, 1), (6, 1), False),  # off each edge of the map
        ((1, 3), (1, 4), False),
        ((0, 1), (-1, 1), False),
        ((1, 1), (1, -1), True),
        ((0, 0), (-1, -1), False),
        ((0, 2), (-1, 0), False),  # -1,1 as it arrives from a client that sends x + 65536 * y
    ],
)
def test_a_legal_step_that_the_terrain_forbids_is_rolled_back(at, target, run):
    scene = Scene(WALLED)
    ann = scene.join(at=at)
    assert scene.ask(ann, *target, run) == "blocked"
    assert ann.state.cell == scene.player(ann).cell == at


@pytest.mark.parametrize(
    "setting", [{"movement.corner_cutting": True}, {"movement.corner_cutting_by_map": {"A": True}}]
)
def test_corners_may_be_cut_where_the_settings_say_so(setting):
    sim = simulate(WALLED, setting)
    assert ask(sim, sim.join("ann"), 2, 2) == "accepted"


def test_nobody_walks_into_or_runs_through_another_player():
    sim = simulate()
    ann, _ = sim.join("ann", at=(5, 5)), sim.join("bob", at=(6, 5))
    assert ask(sim, ann, 6, 5) == "occupied"
    assert ask(sim, ann, 7, 5, run=True) == "occupied"
    assert ask(sim, ann, 6, 6) == "accepted"


def test_of_two_players_who_ask_for_one_cell_at_once_only_one_gets_it():
    sim = simulate()
    ann, bob = sim.join("ann", at=(5, 5)), sim.join("bob", at=(7, 5))
    ann.send_move(6, 5)
    assert ask(sim, bob, 6, 5) == "occupied"
    assert verdicts(sim, ann) == ["accepted"]


@pytest.mark.parametrize(
    ("settings", "world", "expected"),
    [
        ({}, {"flags": {"a": {"RUNHUMAN": ""}}}, "accepted"),
        ({}, {"flags": {"a": {"RUNMON": ""}}}, "occupied"),
        ({}, {"rules": PackRules(run_through=frozenset({"players"}))}, "accepted"),
        ({"movement.run_through": []}, {"flags": {"a": {"RUNHUMAN": ""}}}, "occupied"),
    ],
)
def test_a_run_passes_through_a_player_only_where_allowed_and_never_ends_on_one(
    settings, world, expected
):
    sim = simulate(FIELD, settings, **world)
    ann, _ = sim.join("ann", at=(4, 5)), sim.join("bob", at=(6, 5))
    assert ask(sim, ann, 6, 5, run=True) == "occupied"
    ask(sim, ann, 5, 5)
    assert ask(sim, ann, 7, 5, run=True) == expected


def test_an_npc_stands_in_the_way():
    scene = Scene(npcs=[Npc("Smith", Place("a", (2, 1)))])
    ann = scene.join()
    assert [actor.name for actor in ann.state.view.actors.values()] == ["Smith"]
    assert scene.ask(ann, 2, 1) == "occupied"


def test_moves_in_flight_behind_a_refused_one_are_stale_but_a_teleport_is_still_a_kick():
    scene = Scene(WALLED.replace("......\n", "..........\n").replace("#...", "#......."))
    ann = scene.join(profile=SLOW_LINK)
    scene.run(2000)
    for x in (2, 3, 4):
        ann.state.move((x, 1), run=False)
    scene.run(1500)
    assert scene.verdicts(ann) == ["blocked", "stale", "stale"]
    assert ann.state.cell == (1, 1)
    assert scene.ask(ann, 9, 3) == "kick:distance"


@pytest.mark.parametrize(("wait_ms", "expected"), [(23_000, "stale"), (25_000, "kick:distance")])
def test_the_allowance_ends_with_a_move_accepted_25_s_after_the_rollback(wait_ms, expected):
    sim = simulate()
    ann = sim.join("ann")
    for x in range(2, 10):
        ask(sim, ann, x, 1)
    ask(sim, ann, 9, 1)
    sim.advance(wait_ms)
    assert ask(sim, ann, 10, 1) == "accepted"
    assert ask(sim, ann, 2, 2) == expected


def test_time_alone_does_not_end_the_allowance():
    sim = simulate(WALLED)
    ann = sim.join("ann")
    ask(sim, ann, 2, 1)
    sim.advance(120_000)
    assert ask(sim, ann, 3, 1) == "stale"


@pytest.mark.parametrize("forgotten", [(8, 2), (0, 2)])
def test_a_cell_asked_for_or_told_more_than_64_moves_ago_excuses_nothing(forgotten):
    sim = simulate("\n".join(["." * 90] * 3))
    ann = sim.join("ann")
    for x in range(2, 80):
        ask(sim, ann, x, 1)
    ask(sim, ann, 79, 1)
    assert ask(sim, ann, 30, 2) == "stale"
    assert ask(sim, ann, *forgotten) == "kick:distance"


@pytest.mark.parametrize(
    ("ident", "expected"), [(CM.HORSERUN, "stale"), (CM.SPELL, "kick:distance")]
)
def test_a_refused_horse_run_excuses_a_step_from_its_cell_but_a_spell_does_not(ident, expected):
    scene = Scene()
    ann = scene.join()
    assert scene.act(ann, ident, 2, (4, 1)) == "unsupported"
    assert scene.ask(ann, 5, 1) == expected


def test_with_kicking_off_a_flood_of_offences_gives_few_reports_and_every_answer():
    scene = Scene(FIELD, "anticheat.kick=false")
    ann = scene.join()
    for _ in range(1400):
        ann.state.move((40, 40), run=False)
    scene.run(500)
    assert len(of_kind(ann, events.Answer)) == 1400
    assert sum(isinstance(event, Accused) for event in scene.happened) == 5


def test_a_player_relocated_with_four_moves_in_flight_is_refused_without_penalty():
    scene = Scene({"a": FIELD, "b": FIELD})
    ann = scene.join(profile=SLOW_LINK)
    scene.run(3000)
    for x in (2, 3, 4, 5):
        ann.state.move((x, 1), run=False)
    scene.submit(Relocate(ann.state.id, "b", 40, 40))
    scene.run(3000)
    assert scene.verdicts(ann) == ["stale"] * 4
    assert (ann.state.map, ann.state.cell) == scene.player(ann).place == ("b", (40, 40))


def test_a_move_that_waits_when_the_player_is_relocated_is_void_even_if_it_would_fit():
    sim = simulate()
    ann = sim.join("ann")
    ann.send_move(2, 1)
    ann.send_move(3, 1)
    sim.advance(100)
    sim.move_player("ann", 4, 1)
    sim.advance(1000)
    assert verdicts(sim, ann) == ["accepted", "stale"]


def test_the_fifth_waiting_move_overflows_and_is_answered_in_its_turn():
    scene = Scene()
    ann = scene.join()
    scene.run(10_000)
    for x in range(2, 9):
        ann.state.move((x, 1), run=False)
    ann.state.act(CM.SPELL, (8, 1), 0)
    scene.run(3000)
    assert scene.verdicts(ann) == ["accepted"] * 5 + ["overflow"] * 2 + ["unsupported"]
    assert ann.state.cell == (6, 1)


def test_hundreds_of_actions_behind_a_waiting_move_all_get_answers_from_a_bounded_queue():
    scene = Scene()
    ann = scene.join()
    ann.state.move((2, 1), run=False)
    ann.state.move((3, 1), run=False)
    for _ in range(500):
        ann.state.act(CM.SPELL, (3, 1), 0)
    scene.run(100)
    assert len(scene.player(ann).waiting) == 33
    scene.run(1000)
    assert len(of_kind(ann, events.Answer)) == 502
    assert scene.verdicts(ann) == ["accepted"] * 2 + ["unsupported"] * 31 + ["overflow"] * 469


def test_turns_and_blows_too_soon_or_from_the_wrong_cell_are_rolled_back_and_never_kicked():
    scene = Scene()
    ann = scene.join()
    assert scene.act(ann, CM.TURN, 2) == scene.act(ann, CM.HIT, 2) == "accepted"
    assert scene.act(ann, CM.TURN, 2, (50, 50)) == scene.act(ann, CM.HIT, 2, (50, 50)) == "stale"
    for ident in (CM.TURN, CM.HIT):
        for _ in range(50):
            ann.state.act(ident, (1, 1), 3)
        scene.run(100)
        assert scene.verdicts(ann)[-40:] == ["too_soon"] * 40


def test_with_kicking_off_offences_are_rolled_back():
    scene = Scene(FIELD, "anticheat.kick=false")
    ann = scene.join()
    assert scene.ask(ann, 30, 30) == "distance"
    assert scene.ask(ann, 1, 3) == "continuity"
    assert ann.state.is_playing
    assert ann.state.cell == (1, 1)


def test_a_player_can_ask_why_a_move_was_refused():
    scene = Scene(WALLED)
    ann = scene.join()
    scene.ask(ann, 2, 1)
    ann.state.say("@why")
    scene.run(100)
    assert last_words(ann).startswith("Your walk to 2,1 was refused: blocked. A wall")


@pytest.mark.parametrize("corner_cutting", ["true", "false"])
def test_client_and_server_agree_on_every_diagonal_past_walls_and_doors(corner_cutting):
    # A step depends on three cells of the 3x3 square: its target and the two beside it.
    for direction, cells in itertools.product((1, 3, 5, 7), itertools.product(".#1", repeat=3)):
        (dx, dy), rows = OFFSETS[direction], [list("...") for _ in range(3)]
        rows[1 + dy][1 + dx], rows[1][1 + dx], rows[1 + dy][1] = cells
        scene = Scene("\n".join(map("".join, rows)), f"movement.corner_cutting={corner_cutting}")
        ann = scene.join()
        expected = cells[0] == "." and (corner_cutting == "true" or cells[1:] == (".", "."))
        assert ann.state.surroundings.can_step((1, 1), direction) == expected
        assert (scene.ask(ann, 1 + dx, 1 + dy) == "accepted") == expected


def test_sitting_is_accepted_from_any_cell_on_the_timer_of_turns():
    scene = Scene()
    ann = scene.join()
    assert scene.act(ann, CM.SITDOWN, 2, (9, 9)) == "accepted"
    assert scene.player(ann).cell == (1, 1)
    for ident in [CM.TURN] * 4 + [CM.SITDOWN]:
        ann.state.act(ident, (1, 1), 3)
    scene.run(100)
    assert scene.verdicts(ann)[-2:] == ["accepted", "too_soon"]


@pytest.mark.parametrize(("language", "words"), [("en", "covers 58 cells"), ("zh", "共 58 格")])
def test_a_kicked_player_reads_why_in_the_servers_language(language, words):
    scene = Scene(FIELD, f"protocol.language={language}")
    ann = scene.join()
    scene.ask(ann, 30, 30)
    assert words in ann.state.dismissal
    assert "distance" in ann.state.dismissal
