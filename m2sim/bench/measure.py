"""One measured stretch of load, on the server or on the bare proxy."""

import contextlib
import gc
import http.client
import socket
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil
from prometheus_client.parser import text_string_to_metric_families

from m2sim.bench.field import Field, Plots
from m2sim.bench.generator import Generator, Samples
from m2sim.bench.link_generator import LinkGenerator
from m2sim.definitions import VIEW
from m2sim.runtime import process
from m2sim.runtime.child import Child, running
from m2sim.terrain import Cell

STEP_S = 0.6
LINK_STEP_S = 0.61
WARM_UP_S = 3
SPARE_FILES = 200


class Timing(NamedTuple):
    moves: int
    p50_ms: float
    p99_ms: float
    max_ms: float
    dropped: int  # kicked, or closed for any other reason
    generator_cores: float


class ServerRun(NamedTuple):
    players: int
    monsters: int
    chasing: int  # at the end, those that are swinging included
    players_in_view: float
    refused_share: float
    messages_per_s: int
    packets_per_s: int  # through the gate's client sockets, in both directions
    bytes_per_packet: int
    timing: Timing
    gate_cores: float
    m2_cores: float
    gate_us_per_move: float
    m2_us_per_move: float
    tick_mean_ms: float
    tick_p99_ms: float  # the upper edge of its histogram bucket
    news_wait_ms: float  # the mean limit on how long a broadcast waits; overload raises it
    gate_mb: int
    m2_mb: int


class LinkRun(NamedTuple):
    players: int
    monsters: int
    chasing: int
    players_in_view: float
    refused_share: float
    messages_per_s: int
    timing: Timing
    broadcast_p50_ms: float  # from sending a step to a bystander's packet with it
    broadcast_p99_ms: float
    broadcast_max_ms: float
    m2_cores: float
    m2_us_per_move: float
    tick_mean_ms: float
    tick_p99_ms: float
    news_wait_ms: float
    journal_kb_per_s: int
    m2_mb: int
    longest_silence_ms: float


class ProxyRun(NamedTuple):
    packets_per_s: int
    timing: Timing
    cores: float


def measure_server(
    field: Field, seconds: float, gates: int = 1, overrides: Sequence[str] = ()
) -> ServerRun:
    with contextlib.ExitStack() as stack:
        world = field.write(Path(stack.enter_context(tempfile.TemporaryDirectory())))
        arguments = ["serve", "--port=0", f"--world={world}", f"--gates={gates}"]
        # A data folder named in the environment is a real server's, and no place for our players.
        arguments += (f"--set={override}" for override in ("storage.folder=", *overrides))
        server = stack.enter_context(running(arguments))
        generator = stack.enter_context(_load(server, field.players + field.siege))
        m2 = psutil.Process(server.process.pid)
        before = _scrape(server)
        timing, (m2_cores, *gate_cores) = _time(generator, seconds, [m2, *m2.children()])
        after, in_view = _scrape(server), _mean_in_view(generator.cells())
        gate_bytes = sum(gate.memory_info().rss for gate in m2.children())
        m2_bytes = m2.memory_info().rss
    grown, moves = after - before, max(timing.moves, 1)
    down = grown["gate_packets_down_total"]
    return ServerRun(
        players=field.players,
        monsters=field.monsters,
        chasing=_chasing(after),
        players_in_view=round(in_view, 1),
        refused_share=round(generator.samples.refused / moves, 3),
        messages_per_s=round(generator.samples.messages / seconds),
        packets_per_s=round((down + timing.moves) / seconds),
        bytes_per_packet=round(grown["gate_bytes_down_total"] / max(down, 1)) - 19,  # link header
        timing=timing,
        gate_cores=round(sum(gate_cores), 3),
        m2_cores=m2_cores,
        gate_us_per_move=round(sum(gate_cores) * seconds / moves * 1e6, 1),
        m2_us_per_move=round(m2_cores * seconds / moves * 1e6, 1),
        tick_mean_ms=_mean_ms(grown, "tick_seconds"),
        tick_p99_ms=_p99_bucket_ms(grown),
        news_wait_ms=_mean_ms(grown, "news_wait_seconds"),
        gate_mb=gate_bytes >> 20,
        m2_mb=m2_bytes >> 20,
    )


def measure_at_link(
    plots: Plots, seconds: float, overrides: Sequence[str] = (), visits_per_s: float = 0
) -> LinkRun:
    """M2 alone, with its journal and database on. A visit is one player leaving for another."""
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        settings = [f"m2.max_players={plots.players}", *overrides]
        world = plots.write(folder / "world")
        arguments = ["m2", "--port=0", f"--world={world}", f"--data={folder / 'data'}"]
        server = stack.enter_context(running([*arguments, *(f"--set={it}" for it in settings)]))
        generator = LinkGenerator(server.addresses["m2"], LINK_STEP_S)
        stack.callback(generator.close)
        generator.log_in(plots.players)
        generator.visits_per_s = visits_per_s
        generator.run(WARM_UP_S)
        m2, before, journal_bytes = (
            psutil.Process(server.process.pid),
            _scrape(server),
            _size(folder),
        )
        timing, (cores,) = _time(generator, seconds, [m2])
        after, m2_bytes = _scrape(server), m2.memory_info().rss
        journal_bytes = _size(folder) - journal_bytes
    grown, moves, samples = after - before, max(timing.moves, 1), generator.samples
    return LinkRun(
        plots.players,
        plots.monsters,
        _chasing(after),
        round(_mean_in_view(generator.cells()), 1),
        round(samples.refused / moves, 3),
        round(samples.messages / seconds),
        timing,
        *_percentiles_ms(samples.broadcast_times_s or [0]),
        m2_cores=cores,
        m2_us_per_move=round(cores * seconds / moves * 1e6, 1),
        tick_mean_ms=_mean_ms(grown, "tick_seconds"),
        tick_p99_ms=_p99_bucket_ms(grown),
        news_wait_ms=_mean_ms(grown, "news_wait_seconds"),
        journal_kb_per_s=round(journal_bytes / 1000 / (seconds + STEP_S)),
        m2_mb=m2_bytes >> 20,
        longest_silence_ms=round(samples.longest_silence_s * 1000, 1),
    )


def measure_bare_proxy(like: ServerRun, seconds: float) -> ProxyRun:
    """The same clients, moves, packet rate and packet size as in that run."""
    broadcasts_per_s = max(like.packets_per_s / like.players - 2 / STEP_S, 0)
    files, module = 2 * like.players + SPARE_FILES, "m2sim.bench.bare"
    with (
        running(["server", files, broadcasts_per_s, like.bytes_per_packet], module) as server,
        running(["proxy", files, server.addresses["server"][1]], module) as proxy,
        _load(proxy, like.players) as generator,
    ):
        before = _count_writes(proxy)
        timing, (cores,) = _time(generator, seconds, [psutil.Process(proxy.process.pid)])
        return ProxyRun(round((_count_writes(proxy) - before) / seconds), timing, cores)


def cpu_ratio(server: ServerRun, bare: ProxyRun) -> float | None:
    """Per client-side packet. None if the run was too light for the system's CPU clock to show."""
    if not (bare.cores and server.packets_per_s):
        return None
    return round(server.gate_cores / server.packets_per_s * bare.packets_per_s / bare.cores, 2)


@contextlib.contextmanager
def _load(server: Child, players: int) -> Iterator[Generator]:
    process.raise_open_file_limit(players + SPARE_FILES)
    with contextlib.closing(Generator(server.addresses["gate"], STEP_S)) as generator:
        generator.log_in(players)
        generator.run(WARM_UP_S)
        yield generator


def _time(
    generator: Generator | LinkGenerator, seconds: float, processes: Sequence[psutil.Process]
) -> tuple[Timing, list[float]]:
    generator.run(STEP_S)  # catch up on what came due while the figures were being fetched
    generator.samples = Samples()
    watched = [psutil.Process(), *processes]
    before, started_s = [sum(p.cpu_times()[:2]) for p in watched], time.perf_counter()
    gc.disable()  # a full collection here takes 0.2 s, which would be blamed on the server
    try:
        generator.run(seconds)
        unanswered_s = generator.longest_wait_s()  # at once, since nobody reads answers from here
    finally:
        gc.enable()
    elapsed_s = time.perf_counter() - started_s
    own, *cores = (
        round((sum(p.cpu_times()[:2]) - used) / elapsed_s, 3)
        for p, used in zip(watched, before, strict=True)
    )
    times_s = generator.samples.answer_times_s
    percentiles = _percentiles_ms([*times_s, unanswered_s])
    return Timing(len(times_s), *percentiles, generator.dropped, own), cores


def _percentiles_ms(times_s: Sequence[float]) -> tuple[float, float, float]:
    p50, p99, longest = (round(float(s) * 1000, 2) for s in np.percentile(times_s, (50, 99, 100)))
    return p50, p99, longest


def _size(folder: Path) -> int:
    return sum(journal.stat().st_size for journal in folder.glob("data/journal/*"))


def _chasing(figures: Counter[str]) -> int:
    return sum(figures[f"monsters:{mode}"] for mode in ("astar", "straight", "swinging"))


def _scrape(server: Child) -> Counter[str]:
    """Each metric summed over gates, as `name` or `name:label`. Times are in microseconds."""
    with contextlib.closing(http.client.HTTPConnection(*server.addresses["console"], 30)) as web:
        web.request("GET", "/metrics")
        text = web.getresponse().read().decode()
    figures: Counter[str] = Counter()
    for family in text_string_to_metric_families(text):
        for name, labels, value, *_ in family.samples:
            key = [name.removeprefix("m2sim_"), *(v for k, v in labels.items() if k != "gate")]
            figures[":".join(key)] += round(value * 1e6 if name.endswith("_sum") else value)
    return figures


def _mean_ms(grown: Counter[str], histogram: str) -> float:
    return round(grown[f"{histogram}_sum"] / 1000 / max(grown[f"{histogram}_count"], 1), 2)


def _p99_bucket_ms(grown: Counter[str]) -> float:
    edges_s = (
        float(key.partition(":")[2])
        for key, count in grown.items()
        if key.startswith("tick_seconds_bucket") and count >= 0.99 * grown["tick_seconds_count"]
    )
    return min(min(edges_s, default=60), 60) * 1000  # the last edge is infinite, which JSON lacks


def _count_writes(proxy: Child) -> int:
    with socket.create_connection(proxy.addresses["counter"], timeout=30) as connection:
        return int(connection.recv(32))


def _mean_in_view(cells: list[Cell]) -> float:
    everyone = np.array(cells).reshape(-1, 2)
    sample = everyone[:: len(everyone) // 500 + 1]
    near = [(np.abs(everyone - cell).max(1) <= VIEW).sum() - 1 for cell in sample]
    return float(np.mean(near)) if near else 0
