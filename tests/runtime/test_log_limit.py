import logging

from m2sim.runtime.log_limit import LogLimit

log = logging.getLogger("gate")


def test_a_flood_of_one_kind_is_counted_and_hides_no_other_kind(caplog):
    limit = LogLimit(log, lines=2, period_ms=1000)
    assert [limit.allows("flood", 5000 + ms) for ms in range(5)] == [True] * 2 + [False] * 3
    assert limit.allows("rare", 5500)
    limit.tick(5999)
    assert caplog.messages == []
    limit.tick(6000)
    assert caplog.messages == ["3 more not logged: flood"]


def test_lines_are_allowed_again_after_the_period_or_a_reset_without_any_tick():
    limit = LogLimit(log, lines=1, period_ms=1000)
    assert [limit.allows("down", ms) for ms in (0, 999, 1000, 1001)] == [True, False, True, False]
    limit.reset()
    assert limit.allows("down", 1002)
