"""One M2, one gate and any number of clients, wired together in virtual time."""

import math
from collections import deque
from collections.abc import Callable
from random import Random

from m2sim.client.bots.behaviours import Bot
from m2sim.client.events import Event
from m2sim.client.maps import ClientMaps
from m2sim.client.state import ClientState
from m2sim.definitions import WorldDef
from m2sim.lab.clock import Clock, Process
from m2sim.lab.network import Pipe
from m2sim.lab.overload import M2Socket
from m2sim.lab.profiles import LAN
from m2sim.protocol import DIALECTS
from m2sim.relay import TICK_MS, GateClient, Relay
from m2sim.server.directory import GuestDirectory
from m2sim.server.game_server import GameServer
from m2sim.settings import Settings, load_settings
from m2sim.settings.lab import Profile
from m2sim.world.commands import Command
from m2sim.world.world import World

KEPT_EVENTS = 2000
_OURS = ("m2.tick_ms", "m2.broadcast_ms")
_NOT_SIMULATED = ("console", "guard", "log", "login", "storage")  # sections


def ignores_setting(key: str) -> bool:
    return key in _OURS or key.partition(".")[0] in _NOT_SIMULATED


class SimulatedCluster:
    def __init__(
        self, definition: WorldDef, settings: Settings, random: Random, tick_ms: int = 50
    ) -> None:
        """M2 ticks less often than a real one, which makes this several times faster."""
        # Each tick sends all its broadcasts, so that none is left waiting when the ticks stop.
        ours = [f"{key}={tick_ms}" for key in _OURS]
        self.settings = settings = load_settings(overrides=ours, environ={}, base=settings)
        self.random = random
        self.clock = Clock()
        self.dialect = DIALECTS[settings.protocol.dialect]
        self.client_maps = ClientMaps(definition, settings.movement)
        self.world = World(definition, settings)
        self.game = game = GameServer(self.world, GuestDirectory())
        self.relay = relay = Relay(
            settings.gate, self.dialect, language=settings.protocol.language, hold=self._hold
        )
        self._is_holding = False
        self._held_reads: list[Callable[[int], object]] | None = None
        self.m2 = m2 = Process(self.clock, tick_ms, game.tick)
        self.gate = gate = Process(self.clock, TICK_MS, relay.tick)
        self.link_down = self.pipe(
            LAN,
            lambda data: gate.call(lambda now: relay.link_data(data, now)),
            lambda: gate.call(lambda _: relay.link_closed()),
        )
        link = game.connect(self.link_down, "gate", 0)
        self.link_up = M2Socket(
            self.clock,
            random,
            m2,
            lambda data: m2.call(lambda now: game.receive(link, data, now)),
            lambda on_data: self.pipe(
                LAN, on_data, lambda: m2.call(lambda now: game.disconnect(link, now))
            ),
        )
        relay.link_opened(self.link_up, 0)

    def pipe(
        self,
        profile: Profile,
        on_data: Callable[[bytes], None],
        on_end: Callable[[], None],
        bytes_per_s: int | None = None,
    ) -> Pipe:
        return Pipe(self.clock, self.random, profile, on_data, on_end, bytes_per_s)

    def read_client(self, read: Callable[[int], object]) -> None:
        """The gate reads from a client's socket, once it has stopped holding clients back."""
        if self._held_reads is None:
            self.gate.call(read)
        else:
            self._held_reads.append(read)

    def _hold(self, held: bool) -> None:
        if held and self._held_reads is None:
            self._held_reads = []
        self._is_holding = held
        if not held:
            self.clock.after(0, self._resume_reading)

    def _resume_reading(self) -> None:
        if not self._is_holding:
            reads, self._held_reads = self._held_reads or [], None
            for read in reads:
                self.gate.call(read)

    def submit(self, command: Command) -> None:
        """An operator's command. Raises Refused."""
        self.game.submit(command, self.clock.now_ms)


class SimulatedClient:
    """One connection. It logs in at once; `bot`, if there is one, plays once it is in."""

    def __init__(self, cluster: SimulatedCluster, name: str, profile: Profile = LAN) -> None:
        self._cluster = cluster
        self._wake_ms: float = math.inf
        self._at_gate: GateClient
        self.name = name
        self.clock_rate = 1.0
        self.bot: Bot | None = None
        self.events: deque[Event] = deque(maxlen=KEPT_EVENTS)
        self.on_event: Callable[[Event], None] = self.events.append
        self.is_connected = True
        self.down = cluster.pipe(profile, self._receive, self.hang_up, profile.down_bytes_per_s)
        self.up = cluster.pipe(profile, self._reach_gate, self.notify_gate, profile.up_bytes_per_s)
        self.state = ClientState(self.up.write, cluster.dialect, cluster.client_maps)
        cluster.gate.call(self._open)
        self.state.log_in(name)

    def hang_up(self) -> None:
        self.is_connected = False
        self.up.close()

    def cut(self) -> None:
        """The connection dies, and only this end knows. `notify_gate` tells the other."""
        self.is_connected = False
        self.up.cut()
        self.down.cut()

    def notify_gate(self) -> None:
        self._cluster.read_client(lambda _: self._cluster.relay.client_closed(self._at_gate))

    def _open(self, now_ms: int) -> None:
        self._at_gate = self._cluster.relay.client_opened(self.down, "127.0.0.1", now_ms)

    def _reach_gate(self, data: bytes) -> None:
        self._cluster.read_client(
            lambda now: self._cluster.relay.client_data(self._at_gate, data, now)
        )

    def _receive(self, data: bytes) -> None:
        if self.is_connected:
            unanswered = len(self.state.unanswered)
            for event in self.state.receive(data):
                self.on_event(event)
            # Most reads hold only broadcasts, and those never make a bot act sooner.
            if self._wake_ms == math.inf or len(self.state.unanswered) != unanswered:
                self.poll()

    def poll(self) -> None:
        clock = self._cluster.clock
        if clock.now_ms >= self._wake_ms:
            self._wake_ms = math.inf
        if self.bot and self.is_connected and self.state.is_playing:
            due_ms = self.bot.poll(clock.now_ms * self.clock_rate) / self.clock_rate
            due_ms = max(math.ceil(due_ms), clock.now_ms + 1)
            if due_ms < self._wake_ms:
                self._wake_ms = due_ms
                clock.at(due_ms, self.poll)
