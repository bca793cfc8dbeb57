"""The guard before a stand-in for somebody else's server, as the lab's host."""

from collections.abc import Callable, Sequence
from functools import partial
from ipaddress import IPv4Address

from m2sim.guard import Guard, GuardProxy, Offence, Tunnel
from m2sim.lab.cheats import SPEED_CHEATS
from m2sim.lab.fighters import HONEST_AT_GUARD, VICTIM, VICTIM_NAME
from m2sim.lab.guard_cheats import NAMESAKE, NAMESAKE_NAME, ORIGINAL_SERVER_CHEATS
from m2sim.lab.guard_referee import GuardReferee, Tap
from m2sim.lab.honest import HOPPER, Hopper
from m2sim.lab.host import Experiment, Host
from m2sim.lab.network import Lag, Pipe, Socket
from m2sim.lab.plans import Plan
from m2sim.lab.profiles import LAN, link_of
from m2sim.lab.referee import Accusation
from m2sim.lab.site import SimulatedClient, Site
from m2sim.lab.stand_in import READ_TIMERS_MS, RunGateReader, is_too_much
from m2sim.lab.stand_in_m2 import StandInM2, character_of
from m2sim.protocol import CLASSIC
from m2sim.settings.lab import Profile

# A real socket is full at 64 KiB. These limits are so low that a stall reaches them, and so the
# guard's back-pressure runs.
TO_SERVER_BYTES, TO_CLIENT_BYTES = 512, 1024
FIRST_ADDRESS = IPv4Address("198.18.0.1")  # of the range that is set aside for tests


class GuardHost(Host):
    modes = "report", "pace", "kick"  # of moves and of attacks alike
    honest = HONEST_AT_GUARD
    loners = HOPPER, VICTIM
    names = {VICTIM: VICTIM_NAME, NAMESAKE: NAMESAKE_NAME}  # noqa: RUF012
    name_letters = 9  # with a number, that makes as long a name as the original takes
    cheats = SPEED_CHEATS | ORIGINAL_SERVER_CHEATS
    # Cheats play on, to show what pacing lets them gain. That is costly, so they join only once.
    cheat_rounds, cheats_stay_ms = 1, 60_000
    ignored_settings = "console", "log", "login", "m2", "monsters", "movement", "storage", "world"

    referee: GuardReferee

    def __init__(self, experiment: Experiment, plan: Plan, attack_mode: str = "") -> None:
        super().__init__(experiment, plan)
        settings, profile = experiment.settings, plan.profile
        modes = {"mode": plan.mode, "attack_mode": attack_mode or plan.mode}
        in_mode = settings.guard.model_copy(update=modes)
        guard = Guard(
            settings.model_copy(update={"guard": in_mode}), self._on_offence, self._call_at
        )
        self._proxy = GuardProxy(guard, self._dial, Socket.pause_peer)
        self.site = site = Site(self._proxy, self._random, CLASSIC)
        self.step_times_ms = (settings.guard.step_ms,)
        self.referee = GuardReferee(
            site.clock,
            settings.guard.step_ms,
            is_paced=plan.mode != "report",
            paces_attacks=modes["attack_mode"] != "report",
        )
        self._addresses: dict[str, str] = {}  # by the player's name
        site.address_of = self._address_of
        self._server_pipes: list[Pipe] = []
        self._server_thaws_ms = 0
        server_freeze_ms = max(profile.m2_freeze_ms, profile.m2_overload_ms)
        # A RunGate that stalls merges what any guard has spaced, so it must not block addresses.
        self._has_read_limits = not (server_freeze_ms or profile.link_lag_ms)
        self._is_victim_unhindered = self._has_read_limits and not profile.gate_freeze_ms
        self._repeat_fault(site.gate.freeze, profile.gate_freeze_ms)
        self._repeat_fault(self._freeze_server, server_freeze_ms)

    def profile_of(self, behaviour: str) -> Profile:
        return LAN if behaviour == VICTIM else self._plan.profile

    def finish(self, clients: Sequence[SimulatedClient]) -> None:
        self.referee.add_up()

    def _call_at(self, at_ms: int, call: Callable[[int], None]) -> None:
        self.site.clock.at(at_ms, self.site.gate.call, call)

    def _on_offence(self, offence: Offence) -> None:
        """It falls on whoever has its address. If the guard is sure of a name, that must agree."""
        name = next(name for name, its in self._addresses.items() if its == offence.address)
        own, named = (character_of(it.encode("gbk", "replace")) for it in (name, offence.character))
        if offence.confirmed and named != own:
            self.referee.fail(f"another name got the blame for {name}: {offence.sentence()}")
        self.referee.on_accusation(Accusation(name, offence.sentence(), offence))

    def _address_of(self, name: str) -> str:
        return self._addresses.setdefault(name, str(FIRST_ADDRESS + len(self._addresses)))

    def _freeze_server(self, duration_ms: int) -> None:
        self._server_thaws_ms = self.site.clock.now_ms + duration_ms
        self._server_pipes = [pipe for pipe in self._server_pipes if pipe.is_open]
        for pipe in self._server_pipes:
            pipe.stall(duration_ms)

    def _block_the_guard(self, name: str, read: bytes) -> None:
        self.referee.fail(
            f"{name} got {len(read)} bytes with {read.count(b'!')} '!' into one read, "
            "so the RunGate closed everybody"
        )
        for pipe in self._server_pipes:
            pipe.close()

    def _dial(self, tunnel: Tunnel) -> None:
        site, proxy, gate = self.site, self._proxy, self.site.gate
        client, link = site.clients[tunnel.client.peer], link_of(self._plan.profile)
        name, is_honest = client.name, bool(client.bot and client.bot.is_honest)
        is_victim = name == self.names[VICTIM]
        must_not_wait = is_victim and self._is_victim_unhindered
        tap = Tap(self.referee, site.clock, name, is_honest=is_honest, must_not_wait=must_not_wait)
        guard_reads = proxy.server_reader(tunnel, lambda: site.clock.now_ms)

        def read_server(data: bytes, now_ms: int) -> None:
            tap.server_said(data)
            guard_reads(data)

        def on_damage(text: str) -> None:
            if is_honest:
                self.referee.fail(f"{name}: {text}")

        def read_client(read: bytes) -> None:
            if self._has_read_limits and down.is_open and is_too_much(read):
                self._block_the_guard(name, read)
            for message in reader.feed(read) if down.is_open else ():
                tap.server_took(message, m2)
                if message:
                    m2.receive(message)

        end = partial(gate.call, lambda now_ms: proxy.server_closed(tunnel))
        down = site.pipe(link, partial(gate.call, read_server), end)
        up = site.pipe(link, read_client, down.close)
        up.read_every_ms = site.random.choice(READ_TIMERS_MS)
        reader = RunGateReader(on_damage)
        m2 = StandInM2(
            site.clock,
            site.random,
            down,
            name,
            has_luck=is_honest and not is_victim,
            is_all_portals=isinstance(client.bot, Hopper),
        )
        Lag(site.clock, site.random, link, up, down)
        for pipe in up, down:
            pipe.stall(self._server_thaws_ms - site.clock.now_ms)
            self._server_pipes.append(pipe)
        up.limit(TO_SERVER_BYTES, partial(gate.call, proxy.server_full, tunnel))
        client.down.limit(
            TO_CLIENT_BYTES,
            partial(gate.call, lambda is_full, now_ms: proxy.client_full(tunnel.client, is_full)),
        )
        client.on_gate_read, client.down.on_write = tap.client_sent, tap.guard_answered
        up.on_write = tap.guard_passed
        site.clock.after(0, gate.call, proxy.server_opened, tunnel, Socket(down, up))
