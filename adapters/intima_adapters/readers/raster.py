"""From a picture as it is stored, `(rows, columns)` and perhaps in colour, to a frame."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, slots=True)
class Region:
    """The part of a scanner's screen that holds the ultrasound picture."""

    columns: range
    rows: range
    screen: tuple[int, int]

    @classmethod
    def within(cls, width: int, height: int, left: int, top: int, right: int, bottom: int) -> Self:
        """Up to but without `right` and `bottom`. Empty bounds stand for the whole screen."""
        columns = range(max(left, 0), min(right, width)) or range(width)
        rows = range(max(top, 0), min(bottom, height)) or range(height)
        return cls(columns, rows, (width, height))

    @property
    def lines(self) -> int:
        return len(self.columns)

    @property
    def samples(self) -> int:
        return len(self.rows)

    @property
    def details(self) -> dict[str, str]:
        corner = f"{self.columns.start}, {self.rows.start}"
        return {"region": f"from pixel {corner} of {self.screen[0]} x {self.screen[1]}"}

    def frame(self, screen: NDArray[Any]) -> NDArray[Any]:
        rows, columns = self.rows, self.columns
        return grey(screen[rows.start : rows.stop, columns.start : columns.stop]).T


def grey(picture: NDArray[Any]) -> NDArray[Any]:
    """The luma (ITU-R 601) of a picture whose third axis is red, green, blue; else itself."""
    if picture.ndim == 2:
        return picture
    if picture.dtype == np.uint8:
        from PIL import Image

        return np.asarray(Image.fromarray(picture).convert("L"))
    return np.asarray(picture[..., :3] @ np.array([0.299, 0.587, 0.114], np.float32))
