"""A gate's process in virtual time, and the connections that clients make to it."""

import math
from collections import deque
from collections.abc import Callable
from functools import partial
from random import Random

from m2sim.client.bots.behaviours import Bot
from m2sim.client.events import Event
from m2sim.client.maps import ClientMaps
from m2sim.client.state import ClientState
from m2sim.guard import GuardProxy
from m2sim.lab.clock import Clock, Process
from m2sim.lab.network import Pipe, Socket
from m2sim.lab.profiles import LAN
from m2sim.protocol import ProtocolError
from m2sim.protocol.dialects import Dialect
from m2sim.relay import TICK_MS, GateClient, Peer, Relay
from m2sim.settings.lab import Profile

KEPT_EVENTS = 2000


class Site:
    """It does for `core` what the sockets of `m2gate` do."""

    def __init__(
        self,
        core: Relay | GuardProxy,
        random: Random,
        dialect: Dialect,
        client_maps: ClientMaps | None = None,
    ) -> None:
        self.core = core
        self.random = random
        self.dialect = dialect
        self.client_maps = client_maps
        self.clock = Clock()
        self.gate = Process(self.clock, TICK_MS, core.tick)
        self.clients: dict[Peer, SimulatedClient] = {}  # by the gate's socket, while that is open
        self.address_of: Callable[[str], str] = lambda name: "127.0.0.1"

    def pipe(
        self,
        profile: Profile,
        on_data: Callable[[bytes], None],
        on_end: Callable[[], None],
        bytes_per_s: int | None = None,
    ) -> Pipe:
        return Pipe(self.clock, self.random, profile, on_data, on_end, bytes_per_s)


class WireBot(Bot):
    """A bot that needs more of its connection than `ClientState` offers."""

    waits_for_entry = True

    def log_in(self, name: str, write: Callable[[bytes], None]) -> None:
        self.state.log_in(name)

    def hear(self, data: bytes, now_ms: float) -> None:
        """Each read, after `state` has had it. `poll` follows."""


class SimulatedClient:
    """One connection. It logs in at once; `bot`, if there is one, plays once it is in."""

    def __init__(
        self,
        site: Site,
        name: str,
        profile: Profile = LAN,
        new_bot: Callable[[ClientState], Bot | None] = lambda state: None,
    ) -> None:
        self._site = site
        self._wake_ms: float = math.inf
        self._at_gate: GateClient
        self.name = name
        self.clock_rate = 1.0
        self.events: deque[Event] = deque(maxlen=KEPT_EVENTS)
        self.on_event: Callable[[Event], None] = self.events.append
        self.on_end: Callable[[], None] = lambda: None  # the gate has hung up
        self.on_damage: Callable[[ProtocolError], None] | None = None  # None: it is raised
        self.on_gate_read: Callable[[bytes], None] | None = None
        self.is_connected = True
        self.down = site.pipe(profile, self._receive, self._receive_end, profile.down_bytes_per_s)
        read, read_end = (partial(site.gate.call, it) for it in (self._read, self._read_end))
        self.up = site.pipe(profile, read, read_end, profile.up_bytes_per_s)
        self.state = ClientState(self.up.write, site.dialect, site.client_maps)
        self.bot = new_bot(self.state)
        self._socket = Socket(self.up, self.down)
        site.clients[self._socket] = self
        site.gate.call(self._open)
        if isinstance(self.bot, WireBot):
            self.bot.log_in(name, self.up.write)
        else:
            self.state.log_in(name)

    def hang_up(self) -> None:
        self.is_connected = False
        self.up.close()

    def cut(self) -> None:
        """The connection dies, and only this end knows. `notify_gate` tells the other."""
        self.is_connected = False
        self.up.cut()
        self.down.cut()

    def poll(self) -> None:
        clock = self._site.clock
        if clock.now_ms >= self._wake_ms:
            self._wake_ms = math.inf
        bot = self.bot
        may_play = self.state.is_playing or (isinstance(bot, WireBot) and not bot.waits_for_entry)
        if bot and self.is_connected and may_play:
            due_ms = bot.poll(clock.now_ms * self.clock_rate) / self.clock_rate
            due_ms = max(math.ceil(due_ms), clock.now_ms + 1)
            if due_ms < self._wake_ms:
                self._wake_ms = due_ms
                clock.at(due_ms, self.poll)

    def _receive(self, data: bytes) -> None:
        if not self.is_connected:
            return
        unanswered = len(self.state.unanswered)
        try:
            events = self.state.receive(data)
            if isinstance(self.bot, WireBot):
                self.bot.hear(data, self._site.clock.now_ms * self.clock_rate)
        except ProtocolError as error:
            if not self.on_damage:
                raise
            self.on_damage(error)
            self.hang_up()
            return
        for event in events:
            self.on_event(event)
        # Most reads hold only broadcasts, and those never make a bot act sooner.
        is_listening = isinstance(self.bot, WireBot)
        if is_listening or self._wake_ms == math.inf or len(self.state.unanswered) != unanswered:
            self.poll()

    def _receive_end(self) -> None:
        if self.is_connected:
            self.hang_up()
            self.on_end()
        else:
            self.notify_gate()

    # At the gate's end

    def notify_gate(self) -> None:
        self._site.gate.call(self._close)

    def _open(self, now_ms: int) -> None:
        site = self._site
        self._at_gate = site.core.client_opened(self._socket, site.address_of(self.name), now_ms)

    def _read(self, data: bytes, now_ms: int) -> None:
        if self.on_gate_read:
            self.on_gate_read(data)
        self._site.core.client_data(self._at_gate, data, now_ms)

    def _read_end(self, now_ms: int) -> None:
        """A guard keeps its half open until the server has closed too."""
        core = self._site.core
        if not (isinstance(core, GuardProxy) and core.client_finished(self._at_gate)):
            self._close(now_ms)

    def _close(self, now_ms: int) -> None:
        if self._site.clients.pop(self._socket, None):
            self._site.core.client_closed(self._at_gate)
