"""Saves pictures, replacing only those that m2sim drew."""

from contextlib import suppress
from pathlib import Path

from PIL import Image
from PIL.PngImagePlugin import PngImageFile, PngInfo

from m2sim.errors import UserError
from m2sim.formats.files import naming

_KEY, _AUTHOR = "Software", "m2sim"


def save_png(image: Image.Image, path: Path) -> None:
    check_replaceable(path)
    signature = PngInfo()
    signature.add_text(_KEY, _AUTHOR)
    with naming(path):
        image.save(path, "PNG", pnginfo=signature)


def check_replaceable(path: Path) -> None:
    with naming(path):
        if not (path.is_file() and path.stat().st_size):
            return
    with suppress(SyntaxError, ValueError, OSError), PngImageFile(path) as picture:
        if picture.info.get(_KEY) == _AUTHOR:
            return
    raise UserError(f"{path}: m2sim did not draw this file. Remove it, or name another.")
