"""The gate by which the page's own players and bots come in, like anyone else."""

from functools import cached_property
from typing import TYPE_CHECKING

from m2sim.definitions import step_times_ms
from m2sim.language import Cause, Text
from m2sim.protocol.dialects import DIALECTS
from m2sim.runtime.process import dial_host, parse_address
from m2sim.world.commands import Refused
from m2sim.world.world import World

if TYPE_CHECKING:
    from m2sim.client.bots.runner import ClientConfig

_NEEDS_CERT = Text(
    "This server has login.required set, so its gate admits only clients with a cert "
    "from the LoginGate. The console's players and bots have none.",
    "本服设置了 login.required，网关只接受经登录网关验证的客户端，控制台的角色和机器人无法进入。",
)
_NO_GATE = Text(
    "This M2 runs without a gate of its own. Set console.gate to the HOST:PORT of "
    "a gate or load balancer to play here and to start bots.",
    "这个 M2 没有自带网关。要在此试玩或启动机器人，请把 console.gate 设为网关的地址和端口。",
)


class GateEndpoint:
    def __init__(self, world: World, own_gate: str | None) -> None:
        self._world = world
        self._address = world.settings.console.gate or own_gate or ""
        # Our clients keep one pace, so it is the slower of walking and running.
        self.step_ms = max(step_times_ms(world.settings.movement, world.definition.rules))

    @property
    def obstacle(self) -> Cause | None:
        """Why nobody can come in this way, if so."""
        if self._world.settings.login.required:
            return _NEEDS_CERT.cause()
        if not self._address:
            return _NO_GATE.cause()
        return None

    @cached_property
    def client_config(self) -> "ClientConfig":
        """Raises Refused."""
        # Imported late, because most servers never need a client and all should start quickly.
        from m2sim.client.bots.runner import ClientConfig
        from m2sim.client.maps import ClientMaps

        if self.obstacle:
            raise Refused(self.obstacle)
        (host, port), settings = parse_address(self._address), self._world.settings
        client_maps = ClientMaps(self._world.definition, settings.movement)
        dialect = DIALECTS[settings.protocol.dialect]
        return ClientConfig(dial_host(host), port, dialect, client_maps, self.step_ms)
