"""Settings of the world folder, and of doors and blows."""

import codecs

from pydantic import Field, field_validator

from m2sim.settings.rules import Interval
from m2sim.settings.section import Section


class WorldSettings(Section):
    """The world and its doors, blows and chance."""

    folder: str = Field(
        "",
        description="A Mir200 folder, its parent, or a drawing's file. Empty: the default world.",
    )
    encoding: str = Field(
        "",
        description="Of the folder's text files, such as gbk or big5. Empty: found for each file.",
    )
    seed: int = Field(1, ge=0, lt=2**32, description="Seeds spawning and wandering.")
    slow_front_images: list[int] = Field(
        [], description="Front image numbers that count as slow ground on binary maps."
    )
    door_open_ms: Interval = Field(5000, description="A door closes this long after opening.")
    door_reach: int = Field(3, ge=1, le=12, description="Cells from which a door can be opened.")
    hit_ms: Interval = Field(600, description="Time between a player's blows.")
    hit_damage: int = Field(10, ge=0, le=65535, description="Hit points that a blow takes.")

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str) -> str:
        if not name:
            return ""
        try:
            b"\xff".decode(name, "replace")
        except (LookupError, ValueError):
            raise ValueError("give an encoding such as utf-8, gbk or big5") from None
        return codecs.lookup(name).name
