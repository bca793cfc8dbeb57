"""The speed rule against delays of any shape, with no network and no world."""

from itertools import accumulate
from random import Random

import pytest

from m2sim.anticheat.budget import Budget
from m2sim.settings.rules import AnticheatSettings

RULES = AnticheatSettings()
HONEST_GAP_MS = 594  # a clock that runs 1% fast
LONGEST_DELAY_MS = 10_000 + 500 + 200  # a stall, a round trip and jitter


def honest_sends(random, count):
    idle_share = random.choice((0, 0.01, 0.2))
    idles = (random.randrange(30_000) * (random.random() < idle_share) for _ in range(count))
    return list(accumulate(HONEST_GAP_MS + idle_ms for idle_ms in idles))


def any_delays(random, longest_ms):
    """Jumps, plateaus, and ramps of any slope."""
    delay_ms = 0
    while True:
        slope_ms = random.choice((-1, 0, 1)) * int(600 ** random.random())
        delay_ms = random.choice((delay_ms, 0, longest_ms, random.randrange(longest_ms)))
        for _ in range(int(300 ** random.random())):
            delay_ms = min(max(delay_ms + slope_ms, 0), longest_ms)
            yield delay_ms


def in_order(sends, delays):
    return list(accumulate(map(sum, zip(sends, delays, strict=False)), max))


def is_accused(arrivals, rules=RULES):
    budget = Budget(rules, 0)
    return any(budget.count_move(now_ms, 600) for now_ms in arrivals)


def lagged_walks():
    for seed in range(200):
        random = Random(seed)
        yield in_order(honest_sends(random, 1000), any_delays(random, LONGEST_DELAY_MS))


def test_no_pattern_of_delays_within_the_promise_gets_an_honest_player_accused():
    assert not any(map(is_accused, lagged_walks()))


def test_those_delays_do_get_them_accused_with_less_credit_than_the_delay_needs():
    stingy = AnticheatSettings(max_credit_ms=9000)
    assert any(is_accused(walk, stingy) for walk in lagged_walks())


@pytest.mark.parametrize("frozen_ms", [3000, 60_000, 3_600_000])
def test_a_freeze_of_ours_is_excused_on_top_of_any_such_delay(frozen_ms):
    for seed in range(20):
        random, budget = Random(seed), Budget(RULES, 0)
        sends = honest_sends(random, 300 + frozen_ms // 600)
        began_ms = random.choice(sends[:100])
        thawed_ms = began_ms + frozen_ms
        arrivals = in_order(sends, any_delays(random, LONGEST_DELAY_MS))
        fast = [budget.count_move(at_ms, 600) for at_ms in arrivals if at_ms < began_ms]
        budget.credit_freeze(thawed_ms, frozen_ms)
        fast += [budget.count_move(max(at, thawed_ms), 600) for at in arrivals if at >= began_ms]
        assert not any(fast)


def test_a_link_that_is_always_a_little_behind_does_not_let_credit_grow_without_end():
    budget = Budget(RULES, 0)
    for now_ms in range(5000, 3_600_001, 5000):
        budget.credit_freeze(now_ms, 800)
    budget.count_move(3_600_000, 600)
    assert budget.speed.credit_ms < 45_000
