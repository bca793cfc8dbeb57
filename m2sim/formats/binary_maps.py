"""The cells of binary `.map` files. They are stored column by column."""

from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from m2sim.formats import map_headers as headers
from m2sim.formats.files import FormatError
from m2sim.formats.map_headers import Layout
from m2sim.terrain import Grid

MAX_IMAGE = 0x7FFF

_BLOCKS = 0x8000  # in an image number
_GROUND_BLOCKS = 0x2000  # in the upper half of a 32-bit ground image
_IS_DOOR = 0x80  # without it, a door byte marks only the door's picture
_MIR3_FREE = 0b11
_AFTER_DOOR = ("door_offset", "animation_frame", "animation_tick", "area")

_CLASSIC_CELL = np.dtype(
    [(name, "<u2") for name in ("back_image", "middle_image", "front_image")]
    + [(name, "u1") for name in ("door", *_AFTER_DOOR, "light")]
)


def parse_binary_map(raw: bytes, layout: Layout, slow_front_images: Collection[int] = ()) -> Grid:
    variant = layout.variant

    def field(offset: int, dtype: str = "<u2") -> NDArray[Any]:
        strides = (variant.cell_bytes, variant.cell_bytes * layout.height)
        shape = (layout.height, layout.width)
        return np.ndarray(shape, dtype, raw, layout.cells_offset + offset, strides)

    if variant.door is None:
        return Grid(field(0, "u1") & _MIR3_FREE != _MIR3_FREE, variant=variant.name)

    back, front, door = field(variant.back), field(variant.front), field(variant.door, "u1")
    if variant is headers.WEMADE_2010:
        back, front = _decrypt_ground(back), front ^ np.uint16(layout.key)
        ground_blocks = _decrypt_ground(field(variant.back + 2)) & _GROUND_BLOCKS
    elif variant is headers.CRYSTAL:
        ground_blocks = field(variant.back + 2) & _GROUND_BLOCKS
    else:
        ground_blocks = back & _BLOCKS

    art = {"back_image": back & MAX_IMAGE, "front_image": front & MAX_IMAGE}
    # A Crystal cell has no area byte.
    extras = _AFTER_DOOR[:-1] if variant is headers.CRYSTAL else _AFTER_DOOR
    art |= {name: field(offset, "u1") for offset, name in enumerate(extras, variant.door + 1)}
    blocked = (ground_blocks | front & _BLOCKS) != 0
    slow_images = [image for image in slow_front_images if 0 <= image <= MAX_IMAGE]
    return Grid(
        blocked,
        slow=np.isin(art["front_image"], slow_images) & ~blocked if slow_images else None,
        door_numbers=(door & (_IS_DOOR - 1)) * (door > _IS_DOOR),
        # Copies, so that the file's bytes can be freed. A field that is all zero needs none.
        art={name: layer.copy(order="K") for name, layer in art.items() if layer.any()},
        variant=variant.name,
    )


def _decrypt_ground(words: NDArray[np.uint16]) -> NDArray[Any]:
    """Maps that state a false key store open ground as a plain zero."""
    return np.where(words == 0, words, words ^ np.uint16(headers.KEY_2010))


def format_classic_map(grid: Grid, slow_front_image: int | None = None) -> bytes:
    """The grid as a classic map. Slow cells get `slow_front_image`, or become plain floor."""
    cells = np.zeros((grid.height, grid.width), _CLASSIC_CELL)
    for name, layer in grid.art.items():
        cells[name] = layer
    if slow_front_image is not None:
        if not 0 < slow_front_image <= MAX_IMAGE:
            raise FormatError(f"a front image is from 1 to {MAX_IMAGE}, not {slow_front_image}.")
        cells["front_image"][grid.slow] = slow_front_image
    cells["back_image"][grid.blocked] |= _BLOCKS
    cells["door"] = (grid.door_numbers | _IS_DOOR) * (grid.door_numbers > 0)
    title = b"\x0dLegend of mir".ljust(17, b"\0")
    fields = {"width": grid.width, "height": grid.height, "title": title}
    return bytes(headers.CLASSIC_HEADER.build(fields)) + cells.T.tobytes()
