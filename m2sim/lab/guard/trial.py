"""One run: honest players and one cheat of each kind, through one guard on one network profile."""

import logging
import re
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from random import Random
from typing import NamedTuple

from m2sim.guard import Guard, GuardProxy, Offence, Tunnel
from m2sim.lab.clock import Clock, Process
from m2sim.lab.guard.clients import STYLES, StandInClient
from m2sim.lab.guard.server import MOVES, StandInServer
from m2sim.lab.invariants import FAST_CLOCK, MAX_STEPS_AHEAD, Odometer
from m2sim.lab.network import Lag, Pipe
from m2sim.protocol import CLASSIC
from m2sim.relay import TICK_MS, GateClient
from m2sim.settings import Settings
from m2sim.settings.lab import Profile

CHEAT_MS = 180_000  # how long each cheat plays, from the start of the trial
MEAN_RESET_MS = 300_000
MEAN_HEALTHY_MS = 60_000  # between freezes
MAX_PROBLEMS = 20

_MOVE = re.compile(b"|".join(re.escape(CLASSIC.header(it, 0, 0, 0, 0) + b"!") for it in MOVES))


class GuardPlan(NamedTuple):
    profile: Profile
    mode: str
    seed: int
    number: int
    players: int  # honest ones
    duration_ms: int


@dataclass
class GuardTally:
    """What became of the players of one style."""

    players: int = 0
    played_ms: int = 0
    moves: int = 0
    refused: int = 0  # by the guard
    accused: int = 0  # players
    catch_times_ms: list[int] = field(default_factory=list)
    steps_ahead: float = 0  # of a 3% fast clock, as the guard passed them on

    def add(self, other: "GuardTally") -> None:
        self.players += other.players
        self.played_ms += other.played_ms
        self.moves += other.moves
        self.refused += other.refused
        self.accused += other.accused
        self.catch_times_ms += other.catch_times_ms
        self.steps_ahead = max(self.steps_ahead, other.steps_ahead)


class GuardOutcome(NamedTuple):
    tallies: list[tuple[str, GuardTally]]  # each player's, with the name of their style
    problems: list[str]


def run_guard_trial(settings: Settings, plan: GuardPlan) -> GuardOutcome:
    guard = settings.guard.model_copy(update={"mode": plan.mode})
    logging.disable(logging.WARNING)  # every offence would be logged
    try:
        return _Site(settings.model_copy(update={"guard": guard}), plan).run()
    finally:
        logging.disable(logging.NOTSET)


class _Site:
    """The guard, the server behind it, and the faults of both."""

    def __init__(self, settings: Settings, plan: GuardPlan) -> None:
        self.plan = plan
        self.step_ms = settings.guard.step_ms
        self.random = Random(f"{plan.seed}/{plan.profile.name}/{plan.mode}/{plan.number}")
        self.clock = Clock()
        self.dialled: list[Tunnel] = []
        self.proxy = GuardProxy(Guard(settings, self._on_offence), self.dialled.append)
        self.guard = Process(self.clock, TICK_MS, self.proxy.tick)
        self.m2 = Process(self.clock, plan.duration_ms, lambda now_ms: None)
        self._players: dict[str, _Character] = {}
        self._problems: list[str] = []

    def run(self) -> GuardOutcome:
        plan, profile = self.plan, self.plan.profile
        honest = [name for name, style in STYLES.items() if style.is_honest]
        styles = [honest[number % len(honest)] for number in range(plan.players)]
        for number, style in enumerate(styles + [it for it in STYLES if it not in honest]):
            name = f"{style}-{number}"
            player = self._players[name] = _Character(self, name, style)
            self.clock.at(plan.duration_ms if style in honest else CHEAT_MS, player.stop)
        self._freeze_later(self.guard, profile.gate_freeze_ms)
        self._freeze_later(self.m2, max(profile.m2_freeze_ms, profile.m2_overload_ms))
        self.clock.run(max(plan.duration_ms, CHEAT_MS))
        return GuardOutcome([(it.style, it.tally) for it in self._players.values()], self._problems)

    def note_problem(self, name: str, text: str) -> None:
        if len(self._problems) < MAX_PROBLEMS:
            self._problems.append(f"at {self.clock.now_ms} ms: {name}: {text}")

    def _on_offence(self, offence: Offence) -> None:
        player = self._players[offence.character]
        if STYLES[player.style].is_honest:
            self.note_problem(offence.character, offence.sentence())
        player.accused()

    def _freeze_later(self, process: Process, longest_ms: int, wait_ms: int = 0) -> None:
        def freeze() -> None:
            duration_ms = int(200 * (longest_ms / 200) ** self.random.random())
            process.freeze(duration_ms)
            self._freeze_later(process, longest_ms, duration_ms)

        if longest_ms:
            self.clock.after(wait_ms + int(self.random.expovariate(1 / MEAN_HEALTHY_MS)), freeze)


class _Character:
    """A player, who connects again whenever their connection ends."""

    def __init__(self, site: _Site, name: str, style: str) -> None:
        self.name, self.style = name, style
        self.tally = GuardTally(players=1)
        self._site = site
        self._odometer = Odometer(site.step_ms / FAST_CLOCK)
        self._first_move_ms: int | None = None
        self._has_stopped = False
        drift = site.plan.profile.drift * site.random.choice((1, 1, -1))
        self.step_ms = site.step_ms / (
            1 + drift if STYLES[style].is_honest else STYLES[style].speed
        )
        self._path: _Path | None = _Path(site, self)
        self._connected_ms = 0
        if site.plan.profile.resets and STYLES[style].is_honest:
            self._reset_later()

    def passed_a_move(self) -> None:
        self._odometer.step(self._site.clock.now_ms)
        ahead = self._odometer.most_ahead
        if self._site.plan.mode != "report" and ahead > MAX_STEPS_AHEAD >= self.tally.steps_ahead:
            self._site.note_problem(self.name, f"got {ahead:.2f} steps ahead")
        self.tally.steps_ahead = ahead

    def accused(self) -> None:
        since_ms = self._first_move_ms or (self._path and self._path.client.first_move_ms)
        if since_ms and not self.tally.accused:
            self.tally.catch_times_ms.append(self._site.clock.now_ms - since_ms)
        self.tally.accused = 1

    def reconnect(self, path: "_Path", after_ms: int = 0) -> None:
        if path is self._path:
            self._disconnect(path)
            self._site.clock.after(after_ms, self._connect)

    def stop(self) -> None:
        self._has_stopped = True
        if self._path:
            self._disconnect(self._path)

    def _connect(self) -> None:
        if not self._has_stopped:
            self._path, self._connected_ms = _Path(self._site, self), self._site.clock.now_ms

    def _disconnect(self, path: "_Path") -> None:
        client, self._path = path.client, None
        self._first_move_ms = self._first_move_ms or client.first_move_ms
        if client.moves:  # or it has put nothing to the test
            self.tally.played_ms += self._site.clock.now_ms - self._connected_ms
        self.tally.moves += client.moves
        self.tally.refused += client.refused_by_guard
        path.hang_up()

    def _reset_later(self) -> None:
        def reset() -> None:
            if path := self._path:
                path.cut(noticed_ms=random.randint(1000, 10_000))
                self.reconnect(path, random.randint(1000, 3000))
            self._reset_later()

        random = self._site.random
        self._site.clock.after(int(random.expovariate(1 / MEAN_RESET_MS)), reset)


class _Tap(Pipe):
    """The guard's connection to the server, on which the moves that it passes are counted."""

    on_write: Callable[[bytes], None]

    def write(self, data: bytes) -> None:
        self.on_write(data)
        super().write(data)


class _Path:
    """One connection, from a client through the guard to the server."""

    _at_guard: GateClient
    _tunnel: Tunnel
    _read_server: Callable[[bytes], None]

    def __init__(self, site: _Site, player: _Character) -> None:
        clock, random, profile = site.clock, site.random, site.plan.profile
        link = Profile("link", stall_ms=profile.link_lag_ms, ramp_ms=profile.link_lag_ms)
        link = replace(link, split_share=profile.split_share, slowest_drain=profile.slowest_drain)
        self._site, self._player = site, player
        self._tail = b""
        self._unpassed = self._sent_sum = self._passed_sum = 0

        def fault(text: str) -> None:
            site.note_problem(player.name, text)

        self._up = Pipe(
            clock, random, profile, self._reach_guard, self._notify_guard, profile.up_bytes_per_s
        )
        self._down = Pipe(
            clock,
            random,
            profile,
            lambda data: self.client.receive(data),
            lambda: player.reconnect(self, 1000),
            profile.down_bytes_per_s,
        )
        self._to_server = _Tap(
            clock,
            random,
            link,
            lambda data: site.m2.call(lambda _: self._server.receive(data)),
            self._close_server,
        )
        self._to_server.on_write = self._watch
        self._from_server = Pipe(
            clock,
            random,
            link,
            lambda data: site.guard.call(lambda _: self._read_server(data)),
            lambda: None,
        )
        Lag(clock, random, profile, self._up, self._down)
        Lag(clock, random, link, self._to_server, self._from_server)
        style = STYLES[player.style]
        self._server = StandInServer(
            clock,
            random,
            lambda data: site.m2.call(lambda _: self._from_server.write(data)),
            fault,
            gives_horses=not style.moves,
        )
        site.guard.call(self._open)
        self.client = StandInClient(
            clock,
            random,
            player.name,
            style,
            player.step_ms,
            self._up.write,
            on_fault=fault,
            on_done=lambda: player.reconnect(self),
        )

    def hang_up(self) -> None:
        self.client.is_open = False
        self._up.close()

    def cut(self, noticed_ms: int) -> None:
        self._up.cut()
        self._down.cut()
        self._site.clock.after(noticed_ms, self._notify_guard)

    def _open(self, now_ms: int) -> None:
        site = self._site
        self._at_guard = site.proxy.client_opened(self._down, "127.0.0.1", now_ms)
        self._tunnel = site.dialled.pop()
        self._read_server = site.proxy.server_reader(self._tunnel, lambda: site.clock.now_ms)
        site.proxy.server_opened(self._tunnel, self._to_server, now_ms)

    def _reach_guard(self, data: bytes) -> None:
        def deliver(now_ms: int) -> None:
            self._unpassed += len(data)
            self._sent_sum = zlib.crc32(data, self._sent_sum)
            self._site.proxy.client_data(self._at_guard, data, now_ms)

        self._site.guard.call(deliver)

    def _watch(self, data: bytes) -> None:
        self._unpassed -= len(data)
        self._passed_sum = zlib.crc32(data, self._passed_sum)
        is_changed = not self._unpassed and self._passed_sum != self._sent_sum
        if is_changed:
            self._site.note_problem(self._player.name, "the guard changed a byte")
        text = self._tail + data
        self._tail = text[text.rfind(b"!") + 1 :]
        for _ in _MOVE.findall(text):
            self._player.passed_a_move()

    def _notify_guard(self) -> None:
        self._site.guard.call(lambda _: self._site.proxy.client_closed(self._at_guard))

    def _close_server(self) -> None:
        self._server.is_open = False
        self._from_server.close()
