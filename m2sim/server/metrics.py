"""Prometheus metrics for M2 and its gates."""

import time
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import accumulate, groupby
from operator import attrgetter
from typing import Any

from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector

from m2sim.server.game_server import GameServer
from m2sim.world.commands import Command, Verb
from m2sim.world.events import OFFENCES, Accused, Answered, Event, Verdict

_BUCKETS_S = (0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.03, 0.05, 0.1, 0.25, 0.5, 1, 2.5)

_GATE_GAUGES = {
    "clients": "Clients connected to the gate.",
    "link_backlog_bytes": "Bytes waiting in the gate to go to M2.",
    "queued_bytes": "Bytes waiting in the gate to go to clients.",
    "max_queued_bytes": "Bytes waiting for the gate's furthest-behind client.",
}
_GATE_COUNTERS = {
    "connections": "Connections that the gate has accepted.",
    "frames_up": "Frames from clients.",
    "bytes_up": "Bytes from clients.",
    "packets_down": "Packets to clients.",
    "bytes_down": "Bytes to clients.",
    "cpu_seconds": "CPU time of the gate process.",
}

_VERB_AND_VERDICT, _ARRIVED_MS = attrgetter("verb", "verdict"), attrgetter("arrived_ms")

Samples = Mapping[Any, float]  # by a tuple of label values


class _Histogram:
    """The library's own takes locks, at several times this cost, and this runs for every move."""

    def __init__(self, name: str, text: str) -> None:
        self._name, self._text = f"m2sim_{name}_seconds", text
        self._counts = [0] * (len(_BUCKETS_S) + 1)
        self._sum_s = 0.0

    def observe(self, seconds: float, times: int = 1) -> None:
        self._counts[bisect_left(_BUCKETS_S, seconds)] += times
        self._sum_s += seconds * times

    def family(self) -> Metric:
        edges = [*(str(float(edge)) for edge in _BUCKETS_S), "+Inf"]
        buckets = list(zip(edges, accumulate(self._counts), strict=True))
        return HistogramMetricFamily(self._name, self._text, buckets, self._sum_s)


class Metrics(Collector):
    """Counts as an observer, and reads everything else only when it is scraped."""

    def __init__(self, game: GameServer, clock_ms: Callable[[], float]) -> None:
        self._game = game
        self._clock_ms = clock_ms
        self._verdicts: Counter[tuple[Verb, Verdict]] = Counter()
        self._kicks = Counter(dict.fromkeys(map(str, (*OFFENCES, Verdict.OPERATOR)), 0))
        self._registry = CollectorRegistry()
        self._registry.register(self)
        self._tick_seconds = _Histogram("tick", "Time that one tick takes.")
        self._broadcast_seconds = _Histogram("news_wait", "How long a broadcast might wait.")
        self._answer_seconds = _Histogram(
            "answer", "Time from an action's arrival at M2 to its answer, pacing included."
        )

    def render(self) -> bytes:
        return generate_latest(self._registry)

    def observe_tick(self, took_s: float) -> None:
        self._tick_seconds.observe(took_s)
        self._broadcast_seconds.observe(self._game.tick_rate.broadcast_ms / 1000)

    def observe(self, now_ms: int, command: Command, events: Sequence[Event]) -> None:
        answers = [event for event in events if type(event) is Answered]
        if answers:
            self._verdicts.update(map(_VERB_AND_VERDICT, answers))
            for arrived_ms, alike in groupby(answers, _ARRIVED_MS):
                waited_s = (self._clock_ms() - arrived_ms) / 1000
                self._answer_seconds.observe(waited_s, times=len(list(alike)))
        for event in events if len(answers) < len(events) else ():
            if type(event) is Accused and event.evidence.kicked:
                self._kicks[event.evidence.reason] += 1

    def collect(self) -> Iterator[Metric]:
        for histogram in (self._tick_seconds, self._broadcast_seconds, self._answer_seconds):
            yield histogram.family()
        yield from self._world_metrics()
        yield from self._link_metrics()

    def _world_metrics(self) -> Iterator[Metric]:
        query = self._game.world.query
        stats = query.stats()
        moves: Counter[tuple[str, ...]] = Counter({(Verdict.ACCEPTED,): 0})
        others: Counter[tuple[str, ...]] = Counter()
        for (verb, verdict), count in self._verdicts.items():
            (moves if verb in (Verb.WALK, Verb.RUN) else others)[verdict,] += count
        by_mode = {(mode.name.lower(),): count for mode, count in stats.monsters.items()}
        kicks = {(reason,): count for reason, count in self._kicks.items()}

        yield _gauge("players", "Players in the world.", query.player_count)
        yield _gauge("maps_loaded", "Maps that have been opened.", stats.maps_loaded)
        yield _gauge(
            "waiting_actions", "Actions that wait for their answer.", stats.waiting_actions
        )
        yield _gauge("monsters", "Living monsters on loaded maps.", by_mode, "mode")
        yield _counter("moves", "Walks and runs answered.", moves, "verdict")
        yield _counter("other_actions", "Turns, blows and spells answered.", others, "verdict")
        yield _counter("kicks", "Players kicked.", kicks, "reason")
        yield _counter("searches", "Monsters' A* searches.", stats.searches)
        yield _counter("cpu_seconds", "CPU time of the M2 process.", time.process_time())

    def _link_metrics(self) -> Iterator[Metric]:
        links = self._game.links
        refusals = {(reason,): count for reason, count in self._game.refusals.items()}
        backlog = {(gate.name,): gate.peer.get_write_buffer_size() for gate in links}
        yield _gauge("gates", "Gates connected.", len(links))
        yield _gauge("link_backlog_bytes", "Bytes waiting in M2 to go to a gate.", backlog, "gate")
        yield _counter("refusals", "Clients and gates that M2 turned away.", refusals, "reason")

        stats = {gate.name: gate.stats for gate in links if gate.stats}
        for family, table in ((_gauge, _GATE_GAUGES), (_counter, _GATE_COUNTERS)):
            for name, text in table.items():
                values = {(gate,): getattr(figures, name) for gate, figures in stats.items()}
                yield family(f"gate_{name}", text, values, "gate")
        by_gate = {
            (gate, reason): count
            for gate, figures in stats.items()
            for reason, count in figures.refusals.items()
        }
        yield _counter("gate_refusals", "Clients that a gate closed.", by_gate, "gate", "reason")


def _gauge(name: str, text: str, values: float | Samples, *labels: str) -> Metric:
    return _fill(GaugeMetricFamily(f"m2sim_{name}", text, labels=labels), values)


def _counter(name: str, text: str, values: float | Samples, *labels: str) -> Metric:
    return _fill(CounterMetricFamily(f"m2sim_{name}", text, labels=labels), values)


def _fill(family: GaugeMetricFamily | CounterMetricFamily, values: float | Samples) -> Metric:
    for labels, value in (values if isinstance(values, Mapping) else {(): values}).items():
        family.add_metric(labels, value)
    return family
