"""Saves pictures, replacing only those that m2sim drew."""

from contextlib import suppress
from pathlib import Path

from PIL import Image
from PIL.PngImagePlugin import PngImageFile, PngInfo

from m2sim.errors import UserError

_KEY, _AUTHOR = "Software", "m2sim"


def save_png(image: Image.Image, path: Path) -> None:
    signature = PngInfo()
    signature.add_text(_KEY, _AUTHOR)
    try:
        if path.is_file() and path.stat().st_size and not _is_ours(path):
            raise UserError(f"{path}: m2sim did not draw this file. Remove it, or name another.")
        image.save(path, "PNG", pnginfo=signature)
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}.") from None


def _is_ours(path: Path) -> bool:
    with suppress(SyntaxError, ValueError, OSError), PngImageFile(path) as picture:
        return picture.info.get(_KEY) == _AUTHOR
    return False
