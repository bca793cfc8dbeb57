"""Settings that decide what happens in the world."""

from typing import Annotated, Literal

from pydantic import Field

from m2sim.settings.section import Section

Interval = Annotated[int, Field(ge=1, le=600_000)]


class MovementSettings(Section):
    """How players move."""

    step_ms: Interval | None = Field(
        None,
        description="Time that a walk or run takes. Unset: the folder's own intervals, else 600.",
        examples=[600],
    )
    turn_ms: Interval = Field(200, description="Time between turns on the spot.")
    corner_cutting: bool | None = Field(
        None,
        description="Allow a diagonal step past a wall. Unset: on binary Mir2 maps only.",
        examples=[False],
    )
    corner_cutting_by_map: dict[str, bool] = Field(
        {}, description="Exceptions by map id, such as { D701 = true }."
    )
    run_through: list[Literal["players", "monsters", "npcs", "guards"]] | None = Field(
        None,
        description="Who a run may pass through, but not end on: players, monsters, npcs, guards."
        " Unset: the folder's own flags.",
        examples=[[]],
    )

    def cuts_corners(self, map_id: str, *, is_binary: bool) -> bool:
        for name, allowed in self.corner_cutting_by_map.items():
            if name.lower() == map_id.lower():
                return allowed
        return is_binary if self.corner_cutting is None else self.corner_cutting


class AnticheatSettings(Section):
    """When a player is accused. Try a change with `m2sim lab` before you deploy it."""

    kick: bool = Field(True, description="False: offences are logged and rolled back.")
    max_lead_ms: Interval = Field(
        2000, ge=600, description="A player further ahead of the clock is kicked for speed."
    )
    max_credit_ms: int = Field(
        12_000, ge=0, description="The most silence that can pay for later moves: the longest lag."
    )
    stale_ms: int = Field(
        25_000, ge=0, description="How long after a rollback moves from old cells are excused."
    )


class MonstersSettings(Section):
    """How monsters notice and chase."""

    sight: int = Field(12, ge=0, le=100, description="Cells within which they notice a player.")
    give_up: int = Field(24, ge=1, le=200, description="Cells beyond which they end a chase.")
    window: int = Field(
        20,
        ge=4,
        le=64,
        description="The side of their A* window. Beyond half of it they chase in a straight line.",
    )
    step_ms: Interval = Field(800, description="Time per step, for kinds without their own.")
    swing_ms: Interval = Field(1500, description="Time between swings at an adjacent player.")
    searches_per_tick: int = Field(
        200, ge=1, le=100_000, description="The most A* searches in one tick on one map."
    )
    turns_per_tick: int = Field(
        4000, ge=1, le=1_000_000, description="The most turns in one tick, on all maps together."
    )
