"""PNG, TIFF, JPEG and BMP: a B-mode picture, or one a page, with the skin at the top."""

import ctypes
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, ImageSequence, _imaging

from intima_adapters.readers.contents import Contents
from intima_adapters.readers.storage import refusing_damage
from intima_engine import InputError
from intima_engine.frame import MAX_FRAME_SAMPLES, require_within

_FORMATS = ("PNG", "TIFF", "JPEG", "BMP")
_FORMAT_NAMES = "PNG, TIFF, JPEG or BMP"
_TIFF_SUBFILE_TYPE = 254
_TIFF_PREVIEW = 1

# libtiff prints its own lines for damage that Pillow then raises, and Pillow has no switch for it.
with suppress(OSError, AttributeError):
    ctypes.CDLL(_imaging.__file__).TIFFSetErrorHandler(None)


def read_picture(path: Path, resources: ExitStack) -> Contents:
    file = resources.enter_context(path.open("rb"))
    with refusing_damage(_FORMAT_NAMES):
        image = resources.enter_context(Image.open(file, formats=_FORMATS))
        pages = _pages(image)
        image.seek(pages[0])
        require_within("its number of pixels", image.width * image.height, (1, MAX_FRAME_SAMPLES))
    stored_size = image.size

    def read(index: int) -> NDArray[Any]:
        with refusing_damage(_FORMAT_NAMES):
            image.seek(pages[index])
            if sorted(image.size) != sorted(stored_size):
                raise InputError("its pages differ in size; save those of one size to a file")
            upright = ImageOps.exif_transpose(image)
            deep_grey = upright.mode[0] in "IF"
            return np.asarray(upright if deep_grey else upright.convert("L")).T

    lines, samples = read(0).shape
    return Contents(
        format=f"{image.format} picture",
        kind="bmode",
        frames=len(pages),
        lines=lines,
        samples=samples,
        read=read,
        calibration_hint="a pixel's height and width in the body, which a picture's DPI is not",
    )


def _pages(image: Image.Image) -> Sequence[int]:
    """All but the small previews that a TIFF may keep among its pages."""
    if image.format != "TIFF":
        return range(getattr(image, "n_frames", 1))
    kinds = (page.getexif().get(_TIFF_SUBFILE_TYPE, 0) for page in ImageSequence.Iterator(image))
    return [index for index, kind in enumerate(kinds) if not kind & _TIFF_PREVIEW] or [0]
