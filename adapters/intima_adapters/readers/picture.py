"""PNG, TIFF, JPEG and BMP: a B-mode picture, or one a page, with the skin at the top."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from intima_adapters.readers.contents import Contents
from intima_adapters.readers.storage import refusing_damage
from intima_engine import InputError
from intima_engine.frame import MAX_FRAME_SAMPLES, require_within

_FORMATS = ("PNG", "TIFF", "JPEG", "BMP")
_FORMAT_NAMES = "PNG, TIFF, JPEG or BMP"


def read_picture(path: Path, resources: ExitStack) -> Contents:
    file = resources.enter_context(path.open("rb"))
    with refusing_damage(_FORMAT_NAMES):
        image = resources.enter_context(Image.open(file, formats=_FORMATS))
        pages = getattr(image, "n_frames", 1)
        require_within("its number of pixels", image.width * image.height, (1, MAX_FRAME_SAMPLES))
    stored_size = image.size

    def read(index: int) -> NDArray[Any]:
        with refusing_damage(_FORMAT_NAMES):
            image.seek(index)
            if sorted(image.size) != sorted(stored_size):
                raise InputError("its pages differ in size; save those of one size to a file")
            upright = ImageOps.exif_transpose(image)
            deep_grey = upright.mode[0] in "IF"
            return np.asarray(upright if deep_grey else upright.convert("L")).T

    lines, samples = read(0).shape
    return Contents(
        format=f"{image.format} picture",
        kind="bmode",
        frames=pages,
        lines=lines,
        samples=samples,
        read=read,
        calibration_hint="a pixel's height and width in the body, which a picture's DPI is not",
    )
