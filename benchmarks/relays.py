"""What stands between clients and a server costs: the gate against HAProxy on one thread, and the
guard against a bare proxy and against no proxy.

python -m benchmarks.relays gate|guard [PLAYERS [SECONDS [ROUNDS]]]

Each client walks every 600 ms. A stand-in server acks each move, and for each sends 8 broadcasts,
every one in a packet of its own. A machine's speed drifts, so the contenders take short turns, are
compared within each round, and each figure is the rounds' median. The guard has a data folder, and
is asked all that its open page asks for.
"""

import asyncio
import contextlib
import http.client
import os
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import psutil

from m2sim.bench.generator import Generator, Samples
from m2sim.protocol import CLASSIC, SM, Message, frame, link
from m2sim.protocol.link import GM, LinkReader
from m2sim.runtime import process
from m2sim.runtime.child import running

HOST = "127.0.0.1"
STEP_S, TICK_S, WARM_UP_S = 0.6, 0.01, 0.6
BROADCASTS_PER_MOVE = 8
MAX_GATE_RATIO, MAX_GUARD_RATIO, MAX_ADDED_MS = 1.0, 1.25, 1.0

MAX_GUARD_MB = 100
PAGE_EVERY_S, PAGE_ASKS = 1.5, ("status", "guard", "players?limit=100", "players/1")

ENTRY = CLASSIC.pack(Message(SM.NEWMAP, 1, 30_000, 30_000)), CLASSIC.pack(Message(SM.LOGON, 1))
ACK = CLASSIC.ack(True, 123456)
BROADCAST = CLASSIC.pack(Message(SM.WALK, 2, 100, 100, 2, CLASSIC.encode(bytes(8))))

HAPROXY = """\
global
    nbthread 1
    maxconn {players}
defaults
    mode tcp
    timeout connect 5s
    timeout client 1h
    timeout server 1h
listen players
    bind fd@{fd}
    server stand-in {server}
"""


class StandIn:
    """Serves clients directly, or through a gate's link."""

    def __init__(self):
        self.players = []  # a transport, and a broadcast as that transport carries it
        self.owed = 0

    async def serve(self):
        loop, addresses = asyncio.get_running_loop(), {}
        for name, protocol in ("gate", Direct), ("m2", Linked):
            server = await loop.create_server(lambda new=protocol: new(self), HOST, 0, backlog=4096)
            addresses[name] = process.format_address(*server.sockets[0].getsockname())
        print("ready", *(f"{name}={at}" for name, at in addresses.items()), flush=True)
        turn = 0
        while True:
            await asyncio.sleep(TICK_S)
            writes, count = {}, min(self.owed, len(self.players))
            self.owed -= count
            for _ in range(count):
                turn = (turn + 1) % len(self.players)
                transport, packet = self.players[turn]
                writes.setdefault(transport, []).append(packet)
            for transport, packets in writes.items():
                if not transport.is_closing():
                    transport.write(b"".join(packets))


class Direct(asyncio.Protocol):
    def __init__(self, server):
        self.server, self.has_entered = server, False

    def connection_made(self, transport):
        self.transport = transport

    def data_received(self, data):
        if self.has_entered:
            self.transport.write(frame(ACK))
            self.server.owed += BROADCASTS_PER_MOVE
        else:
            self.has_entered = True
            self.transport.write(b"".join(map(frame, ENTRY)))
            self.server.players.append((self.transport, frame(BROADCAST)))


class Linked(Direct):
    def __init__(self, server):
        self.server, self.reader, self.entered = server, LinkReader(), set()

    def data_received(self, data):
        answers = []
        for ident, client, slot, *_ in self.reader.feed(data):
            if ident == GM.CHECKCLIENT:
                answers.append(link.pack(GM.CHECKSERVER))
            elif ident == GM.DATA and client in self.entered:
                answers.append(link.pack_text(client, slot, ACK))
                self.server.owed += BROADCASTS_PER_MOVE
            elif ident == GM.DATA:
                self.entered.add(client)
                answers += [link.pack_text(client, slot, it) for it in ENTRY]
                packet = link.pack_text(client, slot, BROADCAST)
                self.server.players.append((self.transport, packet))
        self.transport.write(b"".join(answers))


class Run(NamedTuple):
    us_per_message: float  # CPU time, over the moves, acks and broadcasts that got through
    messages_per_move: float
    p50_ms: float
    p99_ms: float
    memory_mb: float


@contextlib.contextmanager
def haproxy(server, players):
    program = shutil.which("haproxy") or shutil.which("haproxy", path="/usr/sbin")
    if not program:
        sys.exit("HAProxy is not installed.")
    with tempfile.TemporaryDirectory() as folder, socket.create_server((HOST, 0)) as listener:
        config, fd = Path(folder, "haproxy.cfg"), listener.fileno()
        config.write_text(HAPROXY.format(players=players + 100, fd=fd, server=server))
        with subprocess.Popen([program, "-db", "-f", config], pass_fds=[fd]) as child:
            try:
                yield listener.getsockname(), child.pid
            finally:
                child.kill()


@contextlib.contextmanager
def contender(name, server, players):
    """The address to play through, the process whose CPU time counts, and any page's address."""
    direct, m2 = (process.format_address(*server.addresses[it]) for it in ("gate", "m2"))
    if name == "no proxy":
        yield server.addresses["gate"], None, None
    elif name == "HAProxy":
        with haproxy(direct, players) as found:
            yield *found, None
    elif name.startswith("guard"):
        arguments = "--port=0", f"--guard={direct}", f"--set=guard.mode={name.split()[1]}"
        with (
            tempfile.TemporaryDirectory() as folder,
            running([*arguments, f"--data={folder}"], "gate") as child,
        ):
            yield child.addresses["gate"], child.process.pid, child.addresses["console"]
    else:
        module, *arguments = {
            "bare proxy": ["m2sim.bench.bare", "proxy", 2 * players + 200, direct.split(":")[1]],
            "gate": ["gate", "--port=0", f"--m2={m2}"],
        }[name]
        with running(arguments, module) as child:
            yield child.addresses["gate"], child.process.pid, None


@contextlib.contextmanager
def page_open(address):
    def keep_asking():
        with contextlib.closing(http.client.HTTPConnection(*address)) as connection:
            while not closed.wait(PAGE_EVERY_S):
                for route in PAGE_ASKS:
                    connection.request("GET", f"/api/{route}")
                    answer = connection.getresponse()
                    body = answer.read()
                    assert answer.status == 200, body

    closed = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        asking = pool.submit(keep_asking)
        try:
            yield
        finally:
            closed.set()
        asking.result()


@contextlib.contextmanager
def logged_in(name, players):
    """A generator whose clients play through the contender, and that one's process id."""
    environ = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    with (
        running(["server"], "benchmarks.relays", environ) as server,
        contender(name, server, players) as (address, pid, page),
        contextlib.closing(Generator(address, STEP_S)) as generator,
    ):
        generator.log_in(players)
        with page_open(page) if page else contextlib.nullcontext():
            yield generator, pid
        if generator.dropped:
            sys.exit(f"{name}: {generator.dropped} clients dropped.")


def take_turn(generator, pid, seconds):
    generator.resume()
    generator.run(WARM_UP_S)
    samples = generator.samples = Samples()
    before_s = cpu_s(pid)
    generator.run(seconds)
    used_s = cpu_s(pid) - before_s
    if samples.refused:
        sys.exit(f"{samples.refused} moves were refused.")
    moves = len(samples.answer_times_s)
    centiles = statistics.quantiles(samples.answer_times_s, n=100)
    messages = moves + samples.messages
    times_ms = centiles[49] * 1e3, centiles[98] * 1e3
    memory_mb = psutil.Process(pid).memory_info().rss / 1e6 if pid else 0
    return Run(used_s * 1e6 / messages, messages / moves, *times_ms, memory_mb)


def cpu_s(pid):
    return sum(psutil.Process(pid).cpu_times()[:2]) if pid else 0


def compare(names, players=1000, seconds=1, rounds=30):
    """Each contender's runs, one for each round."""
    process.raise_open_file_limit(len(names) * players + 200)
    runs = {name: [] for name in names}
    with contextlib.ExitStack() as stack:
        loads = {name: stack.enter_context(logged_in(name, players)) for name in names}
        for _ in range(rounds):
            for name, load in loads.items():
                runs[name].append(take_turn(*load, seconds))
    print(f"{'':14} CPU us/message  messages/move  p50 ms  p99 ms     MB")
    for name, own in runs.items():
        cpu, messages, p50, p99, mb = map(statistics.median, zip(*own, strict=True))
        print(f"{name:14} {cpu:14.2f} {messages:14.2f} {p50:7.2f} {p99:7.2f} {mb:6.0f}")
    return runs


def cpu_ratio(runs, others):
    pairs = zip(runs, others, strict=True)
    return statistics.median(own.us_per_message / other.us_per_message for own, other in pairs)


def gate(*sizes):
    runs = compare(["HAProxy", "gate"], *sizes)
    ratio = cpu_ratio(runs["gate"], runs["HAProxy"])
    print(f"The gate takes {ratio:.2f} times HAProxy's CPU.")
    return ratio < MAX_GATE_RATIO


def guard(*sizes):
    runs, holds = compare(["no proxy", "bare proxy", "guard, report", "guard, pace"], *sizes), True
    for name in "guard, report", "guard, pace":
        ratio = cpu_ratio(runs[name], runs["bare proxy"])
        pairs = zip(runs[name], runs["no proxy"], strict=True)
        added_ms = statistics.median(own.p50_ms - direct.p50_ms for own, direct in pairs)
        print(f"{name}: {ratio:.2f} times the bare proxy's CPU, and {added_ms:.2f} ms added.")
        holds &= ratio <= MAX_GUARD_RATIO and added_ms <= MAX_ADDED_MS
        holds &= runs[name][-1].memory_mb < MAX_GUARD_MB
    return holds


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["server"]:
            process.raise_open_file_limit(65_536)
            process.run(StandIn().serve())
        case ["gate" | "guard" as which, *sizes] if len(sizes) <= 3 and all(
            map(str.isdigit, sizes)
        ):
            holds = {"gate": gate, "guard": guard}[which](*map(int, sizes))
            sys.exit(0 if holds else "The target is missed.")
        case _:
            sys.exit(__doc__)
