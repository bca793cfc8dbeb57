"""What a map needs, and what it loses, when it is written in another format."""

from collections.abc import Iterator

import numpy as np

from m2sim.formats.binary_maps import format_classic_map
from m2sim.formats.text_maps import MAX_TEXT_DOOR
from m2sim.terrain import Grid
from m2sim.terrain.steps import exits_of

# Numbers in a stock client's art, taken from how real maps use them.
GROUND_IMAGE = 1451  # the first of the five tiles that cover most open country
WALL_GROUND_IMAGE = 1951  # the first of the five that lie under a cave's rock
WALL_IMAGE = 8654  # an object that stands alone on one blocked cell
TILES_IN_A_SET = 5


def painted(grid: Grid, ground_image: int = GROUND_IMAGE, wall_image: int = WALL_IMAGE) -> Grid:
    """The grid with images, without which a client draws it black.

    A ground tile covers 2x2 cells, from one whose x and y are even, so it cannot show a thin wall.
    Each wall cell that is not deep inside a wall therefore gets an object too.
    """
    height, width = grid.blocked.shape
    blocks = np.pad(grid.blocked, ((0, height % 2), (0, width % 2)), constant_values=True)
    is_all_wall = blocks.reshape(len(blocks) // 2, 2, -1, 2).all(axis=(1, 3))
    variety = np.random.default_rng(0).integers(TILES_IN_A_SET, size=is_all_wall.shape)
    back = np.zeros((height, width), np.uint16)
    back[::2, ::2] = np.where(is_all_wall, WALL_GROUND_IMAGE, ground_image) + variety
    is_beside_floor = exits_of(grid.blocked, corner_cutting=True) > 0
    front = np.where(grid.blocked & is_beside_floor, wall_image, 0).astype(np.uint16)
    art = {"back_image": back, "front_image": front}
    return Grid(grid.blocked, slow=grid.slow, door_numbers=grid.door_numbers, art=art)


def as_classic(
    grid: Grid,
    slow_front_image: int | None,
    ground_image: int = GROUND_IMAGE,
    wall_image: int = WALL_IMAGE,
) -> bytes:
    """The file from which a stock client can draw the grid."""
    pictured = grid if grid.art else painted(grid, ground_image, wall_image)
    return format_classic_map(pictured, slow_front_image)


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
