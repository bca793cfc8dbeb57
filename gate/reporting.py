"""Where the guard's findings go, besides the log: its record file and its Prometheus metrics."""

import json
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from prometheus_client import CollectorRegistry, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from gate.connections import now_ms
from m2sim.errors import UserError
from m2sim.guard import Guard, Offence
from m2sim.relay.connections import ClientConnections
from m2sim.relay.refusals import PROBLEM_LOG_MS, log
from m2sim.runtime import process
from m2sim.runtime.files import private
from m2sim.runtime.log_limit import LogLimit

MAX_RECORD_BYTES = 64 << 20  # then it becomes FILE.1, in place of the last one


class Record:
    """One JSON object a line. The file is opened for each, so it may be moved at any time."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._may_be_torn = False  # after a failed write the file may end in half a line
        self._log_limit = LogLimit(log, lines=1, period_ms=PROBLEM_LOG_MS)
        try:
            open(path, "ab", opener=private).close()
        except OSError as error:
            raise UserError(f"guard.record_file: cannot write {path}: {error.strerror}.") from None

    def add(self, offence: Offence) -> None:
        time = datetime.now().astimezone().isoformat(timespec="seconds")
        line = json.dumps({"time": time, **offence._asdict()})
        try:
            with open(self._path, "ab", opener=private) as file:
                file.write(b"\n" * self._may_be_torn + line.encode() + b"\n")
                is_full = file.tell() > MAX_RECORD_BYTES
            if is_full:
                self._path.replace(f"{self._path}.1")
            self._may_be_torn = False
        except OSError as error:
            self._may_be_torn = True
            if self._log_limit.allows("failed writes to the record", now_ms()):
                log.error("cannot write %s: %s. The log has each offence.", self._path, error)


def serve_metrics(guard: Guard, connections: ClientConnections) -> str:
    """Serves them from a thread until the process ends. Returns the address."""
    host, port = guard.settings.guard.metrics_host, guard.settings.guard.metrics_port
    registry = CollectorRegistry()
    registry.register(_Metrics(guard, connections))
    try:
        server, _ = start_http_server(port, host, registry)
    except (OSError, ValueError) as error:
        raise UserError(
            f"cannot serve metrics on {process.format_address(host, port)}: {error}."
            " Change guard.metrics_host or guard.metrics_port."
        ) from None
    return process.format_address(host, server.server_port)


class _Metrics(Collector):
    def __init__(self, guard: Guard, connections: ClientConnections) -> None:
        self._counts = guard.counts
        self._connections = connections

    def collect(self) -> Iterator[Metric]:
        counts, connections = self._counts, self._connections
        yield GaugeMetricFamily("m2sim_guard_clients", "Connected now", connections.admitted)
        for name, text, value in (
            ("judged_connections", "Connections with a login line", counts.judged_connections),
            ("unjudged_connections", "Connections passed on unread", counts.unjudged_connections),
            ("failed_dials", "Clients for whom the game gate was down", counts.failed_dials),
            ("moves", "Walks, runs and horse runs", counts.moves),
            ("held_moves", "Moves that were passed on late", counts.held_moves),
            ("held_seconds", "How long those waited", counts.held_ms / 1000),
            ("refused_moves", "Moves that the guard answered with +FAIL", counts.refused_moves),
            ("kicks", "Connections that the guard closed", counts.kicks),
        ):
            yield CounterMetricFamily(f"m2sim_guard_{name}", text, value)
        for name, text, by_reason in (
            ("offences", "Offences", list(counts.offences.items())),
            ("refusals", "Clients over a limit", list(connections.refusals.counts.items())),
        ):
            family = CounterMetricFamily(f"m2sim_guard_{name}", text, labels=["reason"])
            for reason, count in by_reason:
                family.add_metric([reason], count)
            yield family
