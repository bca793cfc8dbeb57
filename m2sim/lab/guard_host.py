"""The guard before a stand-in for somebody else's server, as the lab's host."""

import zlib
from functools import partial

from m2sim.guard import Guard, GuardProxy, Offence, Tunnel
from m2sim.lab.cheats import ORIGINAL_SERVER_CHEATS, SPEED_CHEATS
from m2sim.lab.honest import Hopper
from m2sim.lab.host import Experiment, Host
from m2sim.lab.network import Lag, Pipe, Socket
from m2sim.lab.plans import Plan
from m2sim.lab.profiles import link_of
from m2sim.lab.referee import Accusation, Referee
from m2sim.lab.site import SimulatedClient, Site
from m2sim.lab.stand_in import MOVES, RunGateReader, StandInServer
from m2sim.protocol import CLASSIC

# A real socket is full at 64 KiB. These limits are so low that a stall reaches them, and so the
# guard's back-pressure runs.
TO_SERVER_BYTES, TO_CLIENT_BYTES = 512, 1024

_REFUSAL = b"#+FAIL/!"  # the server's acks have a tick, and the guard's have none


class GuardHost(Host):
    modes = "report", "pace", "kick"
    cheats = SPEED_CHEATS | ORIGINAL_SERVER_CHEATS
    # Cheats play on, to show what pacing lets them gain. That is costly, so they join only once.
    cheat_rounds, cheats_stay_ms = 1, 60_000
    ignored_settings = "console", "log", "login", "m2", "monsters", "movement", "storage", "world"

    def __init__(self, experiment: Experiment, plan: Plan) -> None:
        super().__init__(experiment, plan)
        settings = experiment.settings
        in_mode = settings.guard.model_copy(update={"mode": plan.mode})
        guard = Guard(settings.model_copy(update={"guard": in_mode}), self._on_offence)
        self._proxy = GuardProxy(guard, self._dial, Socket.pause_peer)
        self.site = site = Site(self._proxy, self._random, CLASSIC)
        self.step_times_ms = (settings.guard.step_ms,)
        self.referee = Referee(site.clock, settings.guard.step_ms, is_paced=plan.mode != "report")
        self._server_pipes: list[Pipe] = []
        self._server_thaws_ms = 0
        profile = plan.profile
        self._repeat_fault(site.gate.freeze, profile.gate_freeze_ms)
        self._repeat_fault(self._freeze_server, max(profile.m2_freeze_ms, profile.m2_overload_ms))

    def _on_offence(self, offence: Offence) -> None:
        self.referee.on_accusation(Accusation(offence.character, offence.sentence(), offence))

    def _freeze_server(self, duration_ms: int) -> None:
        self._server_thaws_ms = self.site.clock.now_ms + duration_ms
        self._server_pipes = [pipe for pipe in self._server_pipes if pipe.is_open]
        for pipe in self._server_pipes:
            pipe.stall(duration_ms)

    def _dial(self, tunnel: Tunnel) -> None:
        site, proxy, gate = self.site, self._proxy, self.site.gate
        client, link = site.clients[tunnel.client.peer], link_of(self._plan.profile)
        read = proxy.server_reader(tunnel, lambda: site.clock.now_ms)
        down = site.pipe(
            link,
            partial(gate.call, lambda data, now_ms: read(data)),
            partial(gate.call, lambda now_ms: proxy.server_closed(tunnel)),
        )
        server = StandInServer(
            site.clock,
            site.random,
            down,
            on_damage=lambda text: self.referee.fail(f"{client.name}: {text}"),
            gives_horses=bool(client.bot and client.bot.is_honest),
            is_all_portals=isinstance(client.bot, Hopper),
        )
        up = site.pipe(link, server.receive, down.close)
        Lag(site.clock, site.random, link, up, down)
        for pipe in up, down:
            pipe.stall(self._server_thaws_ms - site.clock.now_ms)
            self._server_pipes.append(pipe)
        up.limit(TO_SERVER_BYTES, partial(gate.call, proxy.server_full, tunnel))
        client.down.limit(
            TO_CLIENT_BYTES,
            partial(gate.call, lambda is_full, now_ms: proxy.client_full(tunnel.client, is_full)),
        )
        _Tap(self.referee, client, up)
        site.clock.after(0, gate.call, proxy.server_opened, tunnel, Socket(down, up))


class _Tap:
    """Watches what the guard makes of one client's stream."""

    def __init__(self, referee: Referee, client: SimulatedClient, to_server: Pipe) -> None:
        self._referee = referee
        self._name = client.name
        self._reader = RunGateReader(on_damage=lambda text: None)  # the stand-in reports damage
        self._unpassed_bytes = self._sent_sum = self._passed_sum = 0
        client.on_gate_read = self._on_sent
        client.down.on_write = self._on_answered
        to_server.on_write = self._on_passed

    def _on_sent(self, data: bytes) -> None:
        self._unpassed_bytes += len(data)
        self._sent_sum = zlib.crc32(data, self._sent_sum)

    def _on_passed(self, data: bytes) -> None:
        self._unpassed_bytes -= len(data)
        self._passed_sum = zlib.crc32(data, self._passed_sum)
        if not self._unpassed_bytes and self._passed_sum != self._sent_sum:
            self._referee.fail(f"{self._name}: the guard changed a byte")
        for ident in self._reader.feed(data):
            if ident in MOVES:
                self._referee.count_move(self._name, accepted=True)

    def _on_answered(self, data: bytes) -> None:
        for _ in range(data.count(_REFUSAL)):
            self._referee.count_move(self._name, accepted=False)
