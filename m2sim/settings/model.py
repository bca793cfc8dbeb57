"""The settings of the M2 process, and the whole that all sections make."""

from ipaddress import ip_address
from typing import Literal

from pydantic import Field, IPvAnyNetwork

from m2sim.language import Language
from m2sim.settings.console import ConsoleSettings
from m2sim.settings.gate import GateSettings
from m2sim.settings.guard import GuardSettings
from m2sim.settings.lab import LabSettings
from m2sim.settings.login import DisciplineSettings, LoginSettings, StorageSettings
from m2sim.settings.rules import (
    AnticheatSettings,
    MonstersSettings,
    MovementSettings,
)
from m2sim.settings.section import Port, Section
from m2sim.settings.world import WorldSettings


class M2Settings(Section):
    """The simulator, and the listener that gates dial."""

    host: str = Field("127.0.0.1", description="Address to listen on; 0.0.0.0 for all.")
    port: Port = Field(5000, description="0 picks a free port.")
    gate_networks: list[IPvAnyNetwork] = Field(
        [], description='Networks besides loopback that gates may dial from: ["10.0.0.0/24"].'
    )
    max_players: int = Field(20_000, ge=1, le=65535, description="Further logins are refused.")
    tick_ms: int = Field(
        20, ge=1, le=250, description="Time between ticks; a quarter of it above 500 players."
    )
    broadcast_ms: int = Field(
        50,
        ge=0,
        le=1000,
        description="How long a broadcast may wait to share a packet. A busy gate can triple it.",
    )
    max_link_backlog_bytes: int = Field(
        64 << 20, ge=1 << 16, description="A gate that leaves this much unread is dropped."
    )
    link_timeout_ms: int = Field(
        180_000, ge=3000, description="A gate that is silent for this long is dropped."
    )
    wait_for_kernels: bool = Field(
        False, description="On a first start, compile every kernel before serving a small world."
    )

    def admits_gate(self, host: str) -> bool:
        address = ip_address(host)
        return address.is_loopback or any(address in network for network in self.gate_networks)


class ProtocolSettings(Section):
    """What is spoken on the wire. Gate and M2 must agree."""

    dialect: Literal["classic", "openmir2"] = Field("classic", description="classic or openmir2.")
    language: Language = Field("en", description="Of all that players are told: en, or zh.")


class LogSettings(Section):
    """Logs, which go to stderr."""

    level: Literal["debug", "info", "warning", "error"] = Field(
        "info", description="debug, info, warning or error. debug adds every rollback."
    )
    format: Literal["text", "json"] = Field("text", description="text, or json for one per line.")


class Settings(Section):
    world: WorldSettings = Field(default_factory=WorldSettings)
    movement: MovementSettings = Field(default_factory=MovementSettings)
    anticheat: AnticheatSettings = Field(default_factory=AnticheatSettings)
    monsters: MonstersSettings = Field(default_factory=MonstersSettings)
    protocol: ProtocolSettings = Field(default_factory=ProtocolSettings)
    gate: GateSettings = Field(default_factory=GateSettings)
    guard: GuardSettings = Field(default_factory=GuardSettings)
    m2: M2Settings = Field(default_factory=M2Settings)
    login: LoginSettings = Field(default_factory=LoginSettings)
    storage: StorageSettings = Field(default_factory=StorageSettings)
    discipline: DisciplineSettings = Field(default_factory=DisciplineSettings)
    console: ConsoleSettings = Field(default_factory=ConsoleSettings)
    lab: LabSettings = Field(default_factory=LabSettings)
    log: LogSettings = Field(default_factory=LogSettings)
