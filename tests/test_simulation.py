import re
from pathlib import Path
from random import Random

import pytest

from m2sim.errors import UserError
from m2sim.formats.drawing import write_world
from m2sim.simulation import Simulation, events

YARD = """
    P...........
    ....#...M...
    ....#.......
    M...#....SS.
"""


def wander(seed):
    sim, random = Simulation(YARD), Random(seed)
    players = [sim.join(name) for name in ("Ann", "Bob")]
    for _ in range(200):
        for player in players:
            random.choice([player.walk, player.run, player.hit])(random.randrange(8))
        sim.advance(random.randrange(600, 900))
    return sim.events, sim.verdicts, sim.monsters


def test_the_same_calls_give_the_same_history():
    assert wander(1) == wander(1) != wander(2)


def test_the_example_in_the_manual_runs():
    page = (Path(__file__).parents[1] / "docs/simulation.md").read_text()
    names = {}
    exec(re.search(r"```python\n(.*?)```", page, re.S)[1], names)
    assert not names["ann"].is_playing


def test_a_folder_gives_the_same_world_as_its_drawing(tmp_path):
    drawn, loaded = Simulation(YARD), Simulation(write_world(YARD, tmp_path))
    for sim in (drawn, loaded):
        sim.join("Ann").run(2)
        sim.advance(10_000)
    assert drawn.events == loaded.events


def test_a_paced_move_gets_its_verdict_when_its_time_comes():
    sim = Simulation("P....")
    ann = sim.join("Ann")
    assert (ann.walk(2).reason, ann.walk(2), ann.cell) == ("accepted", None, (1, 0))
    sim.advance(600)
    assert [verdict.reason for verdict in sim.verdicts] == ["accepted"] * 2
    assert ann.cell == sim.cell_of("Ann") == (2, 0)


def test_a_chasing_monster_shows_its_mode_and_the_rest_of_its_path():
    sim = Simulation("P.#..\n..#..\n.....")
    sim.join("Ann")
    wolf = sim.spawn_monster(4, 0)
    while sim.monster(wolf).cell == (4, 0):
        sim.advance(50)
    assert sim.monster(wolf).mode == "astar"
    assert (2, 2) in sim.monster(wolf).path


def test_a_player_comes_back_where_they_left():
    sim = Simulation("P....")
    ann = sim.join("Ann")
    ann.run(2)
    ann.leave()
    assert ann.walk(2) is None
    assert sim.join("ann").cell == (2, 0)


def test_a_refused_order_leaves_no_events_behind():
    sim = Simulation("P....")
    ann = sim.join("Ann")
    before = len(sim.events)
    with pytest.raises(UserError):
        sim.spawn_monster(500, 500)
    ann.turn(2)
    assert [type(event) for event in sim.events[before:]] == [
        events.CommandRefused,
        events.Answered,
    ]


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda sim: sim.advance(-1), "whole milliseconds"),
        (lambda sim: sim.advance(0.5), "whole milliseconds"),
        (lambda sim: sim.advance(float("inf")), "whole milliseconds"),
        (lambda sim: sim.join("Bob", (1.5, 0)), "two whole numbers"),
        (lambda sim: sim.join("Bob").send_move(1.9, 0), "two whole numbers"),
        (lambda sim: sim.move_player(sim.join("Bob").name, 1.5, 0), "two whole numbers"),
        (lambda sim: sim.spawn_monster("1", "0"), "two whole numbers"),
        (lambda sim: sim.cell_of("Bob"), "'Bob' is not in the world"),
        (lambda sim: sim.join("Bob").walk(8), "0 to 7"),
        (lambda sim: sim.join("Bob", (0, 0), "cave"), "no map 'cave'"),
        (lambda sim: sim.join("Bob", (5, 0)), "5,0 is outside map .*, which is 5x1"),
        (lambda sim: sim.join("Bob", (0, -1)), "0,-1 is outside"),
        (lambda sim: Simulation("P" + "#" * 9).join("Bob", (9, 0)), "no free cell near 9,0"),
        (lambda sim: sim.monster(99), "no monster 99"),
        (lambda sim: Simulation("P.", {"movement.stepms": 1}), "movement.step_ms"),
    ],
)
def test_a_mistake_is_named(mistake, words):
    with pytest.raises(UserError, match=words):
        mistake(Simulation("P...."))
