"""Settings of the lab and the lag proxy."""

from dataclasses import dataclass, fields
from typing import Annotated, Any

from pydantic import Field, field_validator

from m2sim.settings.section import Section

Delay = Annotated[int, Field(ge=0, le=600_000, strict=True)]
Bandwidth = Annotated[int, Field(ge=1, strict=True)]


@dataclass(frozen=True)
class Profile:
    """A network, and the faults of the processes behind it. Each fault's figure is its longest."""

    name: str
    round_trip_ms: Delay = 2
    jitter_ms: Delay = 0  # up to this much is added in each direction
    split_share: Annotated[float, Field(ge=0, le=1, strict=True)] = 0  # of writes, cut in two
    stall_ms: Delay = 0  # a delay that begins at once
    ramp_ms: Delay = 0  # a delay that builds up
    # Held data catches up at this multiple of its own pace, or faster. None: all at once.
    slowest_drain: Annotated[float, Field(ge=1.01, le=100, strict=True)] | None = None
    up_bytes_per_s: Bandwidth | None = None
    down_bytes_per_s: Bandwidth | None = None
    resets: bool = False
    drift: Annotated[float, Field(ge=0, le=0.5, strict=True)] = 0  # of honest clients' clocks
    gate_freeze_ms: Delay = 0
    m2_freeze_ms: Delay = 0
    m2_overload_ms: Delay = 0
    link_lag_ms: Delay = 0  # stalls and ramps between the gate and M2


class LabSettings(Section):
    """The lab and the lag proxy."""

    profiles: dict[str, Profile] = Field(
        {},
        description="Networks of your own. Write a table [lab.profiles.NAME] for"
        " each, with any of " + ", ".join(field.name for field in fields(Profile)[1:]) + ".",
        examples=[{}],
    )

    @field_validator("profiles", mode="before")
    @classmethod
    def _name_each(cls, tables: Any) -> Any:
        if not isinstance(tables, dict):
            return tables
        for name, table in tables.items():
            if not isinstance(table, dict | Profile):
                raise ValueError(f"{name} must stand in a table [lab.profiles.NAME]")
        return {
            name: {**table, "name": name} if isinstance(table, dict) else table
            for name, table in tables.items()
        }
