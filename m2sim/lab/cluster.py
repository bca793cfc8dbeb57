"""One M2 and one gate, wired together in virtual time."""

from functools import partial
from random import Random

from m2sim.client.maps import ClientMaps
from m2sim.definitions import WorldDef
from m2sim.lab.clock import Process
from m2sim.lab.network import Socket
from m2sim.lab.overload import M2Socket
from m2sim.lab.profiles import LAN
from m2sim.lab.site import Site
from m2sim.protocol.dialects import DIALECTS
from m2sim.relay import Relay
from m2sim.server.directory import GuestDirectory
from m2sim.server.game_server import GameServer
from m2sim.settings.loading import load_settings
from m2sim.settings.model import Settings
from m2sim.world.commands import Command
from m2sim.world.world import World

TICK_SETTINGS = ("m2.tick_ms", "m2.broadcast_ms")


class SimulatedCluster(Site):
    client_maps: ClientMaps

    def __init__(
        self, definition: WorldDef, settings: Settings, random: Random, tick_ms: int = 50
    ) -> None:
        """M2 ticks less often than a real one, which makes this several times faster."""
        # Each tick sends all its broadcasts, so that none is left waiting when the ticks stop.
        ticks = [f"{key}={tick_ms}" for key in TICK_SETTINGS]
        self.settings = settings = load_settings(overrides=ticks, environ={}, base=settings)
        dialect = DIALECTS[settings.protocol.dialect]
        self.relay = relay = Relay(
            settings.gate,
            dialect,
            defer=lambda flush: self.clock.after(0, flush),
            hold=self._hold_clients,
            pause=Socket.pause_peer,
            language=settings.protocol.language,
        )
        super().__init__(relay, random, dialect, ClientMaps(definition, settings.movement))
        self.world = World(definition, settings)
        self.directory = GuestDirectory()
        self.game = game = GameServer(self.world, self.directory)
        self.m2 = m2 = Process(self.clock, tick_ms, game.tick)
        self.link_down = self.pipe(
            LAN,
            partial(self.gate.call, relay.link_data),
            partial(self.gate.call, lambda now_ms: relay.link_closed()),
        )
        link = game.connect(self.link_down, "gate", 0)
        self.link_up = M2Socket(
            self.clock,
            random,
            m2,
            read=partial(m2.call, game.receive, link),
            on_end=partial(m2.call, game.disconnect, link),
        )
        relay.link_opened(self.link_up, 0)

    def submit(self, command: Command) -> None:
        """An operator's command. Raises Refused."""
        self.game.submit(command, self.clock.now_ms)

    def _hold_clients(self, held: bool) -> None:
        for client in self.clients.values():
            client.up.pause(held, "link")
