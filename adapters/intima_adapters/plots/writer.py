"""Saving a sequence's overlay as one picture or as an animation, in constant memory."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import BinaryIO, Self

from PIL import GifImagePlugin, Image, ImageColor

from intima_adapters.plots.overlay import COLOURS, overlay_picture
from intima_engine import Frame, InputError, Result
from intima_engine.evaluation import Outline

STILL_FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG", ".tif": "TIFF", ".tiff": "TIFF"}
ANIMATION_SUFFIX = ".gif"
ANIMATION_SIZE_PX = 720
# A GIF counts time in hundredths of a second, and browsers slow down much shorter pictures.
SHORTEST_PICTURE_CS = 3
LONGEST_PICTURE_CS = 200


def check_overlay_path(path: Path) -> None:
    """Refuse a name that says no supported format, before any work is done."""
    if path.suffix.lower() not in (*STILL_FORMATS, ANIMATION_SUFFIX):
        raise InputError(
            f"an overlay cannot be saved as {path.name!r}; end the name in .png, .jpg or .tif "
            "for a picture, or .gif for an animation"
        )


class OverlayWriter:
    """Takes each frame in turn, and writes to `file` in the format that `suffix` names.

    A picture shows the last frame that has an IMT, or else the last of all. An animation plays at
    the frames' own pace, leaving out those that come faster than 33 a second.
    """

    def __init__(self, file: BinaryIO, suffix: str) -> None:
        check_overlay_path(Path(f"overlay{suffix}"))
        self._file = file
        self._still_format = STILL_FORMATS.get(suffix.lower())
        self._held: tuple[Frame, Result, Sequence[Outline]] | None = None
        self._size: tuple[int, int] | None = None
        self._duration_cs = 100

    def add(self, frame: Frame, result: Result, references: Sequence[Outline] = ()) -> None:
        """The frame is kept until a later one replaces it, so its data must not be reused."""
        if self._held and self._still_format:
            if result.imt_mm is None and self._held[1].imt_mm is not None:
                return
        elif self._held:
            duration_cs = abs(round(100 * frame.time_s) - round(100 * self._held[0].time_s))
            if duration_cs < SHORTEST_PICTURE_CS:
                return
            self._duration_cs = min(duration_cs, LONGEST_PICTURE_CS)
            self._append(overlay_picture(*self._held, size_px=ANIMATION_SIZE_PX))
        self._held = (frame, result, references)

    def finish(self) -> None:
        """Write what is left. The file stays open."""
        if self._held and self._still_format:
            overlay_picture(*self._held).save(self._file, self._still_format)
        elif self._held:
            self._append(overlay_picture(*self._held, size_px=ANIMATION_SIZE_PX))
            self._file.write(b";")
        self._held = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        if error_type is None:
            self.finish()

    def _append(self, picture: Image.Image) -> None:
        """Pillow's `save_all` would hold every picture in memory; these two calls do not."""
        if self._size:
            picture = picture.crop((0, 0, *self._size))
        picture = picture.quantize(palette=_palette(), dither=Image.Dither.NONE)
        if not self._size:
            self._size = picture.size
            header, _ = GifImagePlugin.getheader(picture, info={"loop": 0, "optimize": False})
            self._file.writelines(header)
        self._file.writelines(GifImagePlugin.getdata(picture, duration=10 * self._duration_cs))


@cache
def _palette() -> Image.Image:
    """Greys, and each curve's colour fading into dark and light grey, for its smoothed edges."""
    entries = [round(level * 255 / 63) for level in range(64) for _ in "rgb"]
    for colour in map(ImageColor.getrgb, COLOURS):
        for grey in (0, 100, 200):
            for share in (0.25, 0.5, 0.75, 1.0):
                entries += [round(share * value + (1 - share) * grey) for value in colour]
    image = Image.new("P", (1, 1))
    image.putpalette(entries)
    return image
