import json
from random import Random
from types import SimpleNamespace

import pytest

from m2sim.bench import measure
from m2sim.bench.field import Field, side_for
from m2sim.formats.world import load_world
from m2sim.terrain.directions import chebyshev


@pytest.mark.parametrize("players", [100, 1000])
def test_the_field_is_sized_so_that_each_player_sees_about_20_others(tmp_path, players):
    world = load_world(Field(players, 50, side_for(players, 50, 20)).write(tmp_path)).definition
    cells = [place.cell for place in world.start_points]
    seen = [sum(chebyshev(a, b) <= 12 for b in cells) - 1 for a in Random(1).sample(cells, 100)]
    assert (len(cells), len(world.spawns)) == (players, 50)
    assert 18 < sum(seen) / 100 < 22


def test_a_short_run_reports_the_server_and_both_baselines(cli, monkeypatch):
    monkeypatch.setattr(measure, "WARM_UP_S", 0.5)
    outcome = cli("bench", "--players=40", "--monsters=40", "--seconds=1.2", "--json")
    report = json.loads(outcome.out)
    loaded, bare = report["loaded"], report["bare_proxy"]
    assert (outcome.code, loaded["dropped"], bare["dropped"]) == (0, 0, 0)
    assert loaded["chasing"] > 20
    assert loaded["messages_per_s"] > loaded["packets_per_s"] > loaded["moves"] > 0
    assert bare["packets_per_s"] > bare["moves"] > 0
    assert 0 < report["empty"]["p50_ms"] <= report["empty"]["p99_ms"] <= report["empty"]["max_ms"]


def test_a_short_run_at_the_link_times_answers_and_broadcasts_with_the_journal_on(cli):
    outcome = cli("bench", "--link", "--players=200", "--monsters=50", "--seconds=1", "--json")
    loaded = json.loads(outcome.out)["loaded"]
    assert (outcome.code, loaded["dropped"]) == (0, 0)
    assert loaded["moves"] > 100
    assert loaded["refused_share"] < 0.5
    assert 0 < loaded["p50_ms"] < loaded["broadcast_p50_ms"]
    assert loaded["journal_kb_per_s"] > 0


def test_the_time_that_summing_up_takes_is_not_blamed_on_a_move_in_flight():
    class Generator:
        dropped, waited_s = 0, 0.002

        def run(self, seconds):
            self.samples = SimpleNamespace(answer_times_s=SlowToRead([0.001]))

        def longest_wait_s(self):
            return self.waited_s

    class SlowToRead(list):
        def __iter__(self):
            generator.waited_s += 1
            return super().__iter__()

    timing, _ = measure._time(generator := Generator(), 1, [])
    assert timing.max_ms == 2
