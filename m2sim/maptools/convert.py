"""What a map loses when it is written in another format."""

from collections.abc import Iterator

import numpy as np

from m2sim.formats.text_maps import MAX_TEXT_DOOR
from m2sim.terrain import Grid


def lost_as_text(grid: Grid) -> Iterator[str]:
    if grid.is_binary:
        yield "Text holds no images, animation or light."
    if hidden := np.count_nonzero(grid.door_numbers[grid.blocked]):
        yield f"Door cells on walls become plain walls ({hidden}), so portals beside them stay on."
    if wrapped := np.count_nonzero(grid.door_numbers[~grid.blocked] > MAX_TEXT_DOOR):
        yield f"Door cells with a number above {MAX_TEXT_DOOR} get a lower one ({wrapped})."


def lost_as_classic(grid: Grid, slow_front_image: int | None) -> Iterator[str]:
    if grid.is_binary:
        yield "Middle images, light and the fields of later variants are not carried over."
        yield "Every wall is written as a ground wall, which does not stop projectiles."
    elif (slow := np.count_nonzero(grid.slow)) and slow_front_image is None:
        yield (
            f"A binary map has no slow flag, so slow cells become floor ({slow}). To keep them, "
            "convert and serve with --set world.slow_front_images=N."
        )
