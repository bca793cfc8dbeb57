"""Settings of the guard."""

from typing import Literal

from pydantic import Field

from m2sim.settings.rules import Interval
from m2sim.settings.section import Port, Section


class GuardedGate(Section):
    port: Port  # on which the guard listens for it
    upstream: str


Mode = Literal["report", "pace", "kick"]


class GuardSettings(Section):
    """The guard, which stops speed cheats in front of another server. [anticheat] applies too."""

    upstream: str = Field(
        "", description="The game gate that m2gate stands in front of, as HOST:PORT. Empty: none."
    )
    gates: list[GuardedGate] = Field(
        [],
        description="More game gates, each behind a port of its own:"
        ' [{ port = 7300, upstream = "127.0.0.1:7301" }].',
    )
    enabled: bool | None = Field(
        None,
        description="Whether `m2gate --m2` guards too. Unset: if any guard setting is given."
        " The gates of `m2sim serve` never do.",
        examples=[True],
    )
    mode: Mode = Field(
        "report",
        description="report logs who is too fast; pace also slows them; kick also closes them.",
    )
    attack_mode: Mode = Field("report", description="The same for blows and spells.")
    step_ms: Interval = Field(600, description="Time that a walk, run or horse run takes.")
    refuse_horseless: bool = Field(
        False, description="In pace and kick, refuse the horse runs of a player who has no horse."
    )
    spread_addresses: bool = Field(
        True,
        description="Dial a game gate on 127.0.0.1 from another 127.x.x.x for each client address.",
    )
    record_file: str = Field(
        "",
        description="A file to add each offence to, for `m2sim offenders`."
        " Empty: offences.jsonl in the data folder.",
    )
    metrics_host: str = Field("127.0.0.1", description="Address to serve Prometheus metrics on.")
    metrics_port: Port = Field(0, description="0 picks a free port, which the ready line shows.")

    def is_on_link(self) -> bool:
        return bool(self.model_fields_set) if self.enabled is None else self.enabled

    def only_reports(self) -> bool:
        """Otherwise only plain frames pass."""
        return self.mode == self.attack_mode == "report"
