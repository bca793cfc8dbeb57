"""The guard's Prometheus metrics."""

from collections import Counter
from collections.abc import Iterator, Sequence

from prometheus_client import CollectorRegistry, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from gate.front import Front
from m2sim.errors import UserError
from m2sim.guard import Guard
from m2sim.runtime import process
from m2sim.settings.guard import GuardSettings


def new_registry(guard: Guard, fronts: Sequence[Front]) -> CollectorRegistry:
    registry = CollectorRegistry()
    registry.register(_Metrics(guard, fronts))
    return registry


def serve_metrics(registry: CollectorRegistry, settings: GuardSettings) -> str:
    """Serves them from a thread until the process ends. Returns the address."""
    host, port = settings.metrics_host, settings.metrics_port
    try:
        server, _ = start_http_server(port, host, registry)
    except (OSError, ValueError) as error:
        raise UserError(
            f"cannot serve metrics on {process.format_address(host, port)}: {error}."
            " Change guard.metrics_host or guard.metrics_port."
        ) from None
    return process.format_address(host, server.server_port)


class _Metrics(Collector):
    def __init__(self, guard: Guard, fronts: Sequence[Front]) -> None:
        self._counts = guard.counts
        self._fronts = fronts

    def collect(self) -> Iterator[Metric]:
        counts, clients, refusals = self._counts, 0, Counter[str]()
        for front in self._fronts:
            clients += front.relay.connections.admitted
            refusals.update(dict(front.relay.connections.refusals.counts))
        yield GaugeMetricFamily("m2sim_guard_clients", "Connected now", clients)
        for name, text, value in (
            ("judged_connections", "Connections with a login line", counts.judged_connections),
            ("unjudged_connections", "Connections passed on unread", counts.unjudged_connections),
            ("failed_dials", "Clients for whom the game gate was down", counts.failed_dials),
            ("moves", "Walks, runs and horse runs", counts.moves),
            ("held_moves", "Moves that were passed on late", counts.held_moves),
            ("held_seconds", "How long those waited", counts.held_ms / 1000),
            ("refused_moves", "Moves that the guard answered with +FAIL", counts.refused_moves),
            ("attacks", "Blows and spells", counts.attacks),
            ("kicks", "Connections that the guard closed", counts.kicks),
        ):
            yield CounterMetricFamily(f"m2sim_guard_{name}", text, value)
        for name, text, by_reason in (
            ("offences", "Offences", list(counts.offences.items())),
            ("refusals", "Clients over a limit", list(refusals.items())),
        ):
            family = CounterMetricFamily(f"m2sim_guard_{name}", text, labels=["reason"])
            for reason, count in by_reason:
                family.add_metric([reason], count)
            yield family
