"""A frame at its true proportions, with a result's curves and any references over it."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import cycle

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from intima_adapters.pictures import Picture, grey_picture
from intima_engine import Frame, Result
from intima_engine.evaluation import Outline
from intima_engine.result import Curve, Mask

# Okabe and Ito's colours, which stay apart for colour-blind readers.
# The wall and plaque have the hues that they have on the bedside page and in the report.
LI_COLOUR, MA_COLOUR, NEAR_COLOUR = "#f0e442", "#56b4e9", "#e08fbd"
PLAQUE_COLOUR, UNCLEAR_COLOUR, TEXT_COLOUR = "#e69f00", "#a0a0a0", "#ffffff"
REFERENCE_COLOURS = ("#d55e00", "#009e73")
COLOURS = (LI_COLOUR, MA_COLOUR, NEAR_COLOUR, PLAQUE_COLOUR, *REFERENCE_COLOURS)

# Pillow's lines are not smoothed, so all is drawn this many times larger and then reduced.
OVERSAMPLING = 2
MIN_WIDTH_PX = 560
CAPTION_PX = 76
TEXT_PX = 15
DOT_SPACING_PX = 7
BRACKET_OFFSET_MM = 0.9


def overlay_picture(
    frame: Frame, result: Result, references: Sequence[Outline] = (), size_px: int = 1000
) -> Image.Image:
    """An RGB picture whose frame is `size_px` on its longer side, above a caption."""
    canvas = _Canvas.showing(grey_picture(frame), size_px)
    for colour, reference in zip(cycle(REFERENCE_COLOURS), references):
        for depth_mm in (reference.li_mm, reference.ma_mm):
            canvas.curve(reference.x_mm, depth_mm, np.isfinite(depth_mm), colour, dotted=True)
    if len(result.x_mm):
        _draw_wall(canvas, result)
    _draw_scale(canvas)
    _draw_caption(canvas, result, len(references))
    return canvas.image.reduce(OVERSAMPLING)


@dataclass(frozen=True)
class _Canvas:
    """Draws at places given in mm, with sizes given in the final picture's pixels."""

    image: Image.Image
    draw: ImageDraw.ImageDraw
    picture: Picture
    px_per_mm: float

    @classmethod
    def showing(cls, picture: Picture, size_px: int) -> "_Canvas":
        extent_mm = (picture.right_mm - picture.left_mm, picture.bottom_mm - picture.top_mm)
        px_per_mm = OVERSAMPLING * size_px / max(extent_mm)
        width, height = (max(round(mm * px_per_mm), 1) for mm in extent_mm)
        size = (max(width, OVERSAMPLING * MIN_WIDTH_PX), height + OVERSAMPLING * CAPTION_PX)
        image = Image.new("RGB", size)
        grey = Image.fromarray(picture.pixels)
        image.paste(grey.resize((width, height), Image.Resampling.BILINEAR))
        return cls(image, ImageDraw.Draw(image), picture, px_per_mm)

    def place(self, x_mm: float, depth_mm: float) -> tuple[float, float]:
        # Pillow's coordinates count from the first pixel's centre, half a pixel inside the rim.
        return (
            (x_mm - self.picture.left_mm) * self.px_per_mm - 0.5,
            (depth_mm - self.picture.top_mm) * self.px_per_mm - 0.5,
        )

    def line(self, x_mm: Sequence[float], depth_mm: Sequence[float], colour: str) -> None:
        self.draw.line(list(map(self.place, x_mm, depth_mm)), colour, OVERSAMPLING + 1)

    def curve(
        self, x_mm: Curve, depth_mm: Curve, shown: Mask, colour: str, dotted: bool = False
    ) -> None:
        for run in _runs(shown):
            if not dotted:
                self.line(x_mm[run].tolist(), depth_mm[run].tolist(), colour)
                continue
            spacing_mm = OVERSAMPLING * DOT_SPACING_PX / self.px_per_mm
            first_mm = max(x_mm[run][0], self.picture.left_mm)
            last_mm = min(x_mm[run][-1], self.picture.right_mm)
            dots_mm = np.arange(first_mm, last_mm + spacing_mm / 2, spacing_mm)
            for dot in zip(dots_mm, np.interp(dots_mm, x_mm[run], depth_mm[run]), strict=True):
                x, y = self.place(*dot)
                self.draw.ellipse((x - 3, y - 3, x + 3, y + 3), colour)

    def text(self, at: tuple[float, float], text: str, colour: str, anchor: str = "la") -> None:
        self.draw.text(at, text, colour, _font(), anchor, stroke_width=2, stroke_fill="black")


@cache
def _font() -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(OVERSAMPLING * TEXT_PX)


def _runs(mask: Mask) -> Iterator[slice]:
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return map(slice, edges[::2], edges[1::2])


def _draw_wall(canvas: _Canvas, result: Result) -> None:
    unclear = np.convolve(~result.valid, [1, 1, 1])[1:-1] > 0
    for depth_mm, colour in ((result.li_mm, LI_COLOUR), (result.ma_mm, MA_COLOUR)):
        canvas.curve(result.x_mm, depth_mm, unclear, UNCLEAR_COLOUR, dotted=True)
        canvas.curve(result.x_mm, depth_mm, result.valid, colour)
    canvas.curve(result.x_mm, result.near_mm, np.isfinite(result.near_mm), NEAR_COLOUR)
    for plaque in result.plaques:
        thickness_mm = plaque.max_thickness_mm
        label = "plaque, shadowed" if thickness_mm is None else f"plaque {thickness_mm:.1f} mm"
        _draw_bracket(canvas, result, (plaque.start_mm, plaque.end_mm), label, above=True)
    segment = result.measurements.segment
    if segment and segment.imt_mm is not None:
        label = f"segment {segment.imt_mm:.2f} mm"
        _draw_bracket(canvas, result, (segment.start_mm, segment.end_mm), label, above=False)


def _draw_bracket(
    canvas: _Canvas, result: Result, span_mm: tuple[float, float], label: str, above: bool
) -> None:
    """Mark a stretch of wall from the lumen's side, or from below."""
    x_mm = np.linspace(*span_mm, 21)
    depths_mm = np.interp(x_mm, result.x_mm, result.li_mm if above else result.ma_mm)
    offset_mm = -BRACKET_OFFSET_MM if above else BRACKET_OFFSET_MM
    level_mm = float(depths_mm.min() if above else depths_mm.max()) + offset_mm
    colour = PLAQUE_COLOUR if above else TEXT_COLOUR
    first_mm, last_mm = depths_mm[[0, -1]] + offset_mm / 2
    canvas.line(np.repeat(span_mm, 2).tolist(), (first_mm, level_mm, level_mm, last_mm), colour)
    x, y = canvas.place(sum(span_mm) / 2, level_mm + offset_mm / 6)
    half_width = canvas.draw.textlength(label, _font()) / 2
    x = min(max(x, half_width), canvas.image.width - half_width)
    canvas.text((x, y), label, colour, "md" if above else "ma")


def _draw_scale(canvas: _Canvas) -> None:
    """Ticks in mm along the left and top edges, in the coordinates that points are given in."""
    picture = canvas.picture
    step_mm = 5 * int(np.ceil(20 / canvas.px_per_mm))
    tick = 7 * OVERSAMPLING
    first_mm = step_mm * int(picture.top_mm // step_mm + 1)
    for depth_mm in range(first_mm, int(picture.bottom_mm) + 1, step_mm):
        _, y = canvas.place(0, depth_mm)
        if 4 * tick < y < canvas.image.height - OVERSAMPLING * CAPTION_PX - tick:
            canvas.draw.line((0, y, tick, y), TEXT_COLOUR, OVERSAMPLING)
            canvas.text((1.5 * tick, y), str(depth_mm), TEXT_COLOUR, "lm")
    for x_mm in range(step_mm, int(picture.right_mm - step_mm / 5) + 1, step_mm):
        x, _ = canvas.place(x_mm, 0)
        canvas.draw.line((x, 0, x, tick), TEXT_COLOUR, OVERSAMPLING)
        canvas.text((x, tick), str(x_mm), TEXT_COLOUR, "ma")
    canvas.text((tick / 2, tick), "mm", TEXT_COLOUR)


def _draw_caption(canvas: _Canvas, result: Result, reference_count: int) -> None:
    if result.imt_mm is None:
        verdict = f"No IMT ({result.status}). {result.reason or ''}"
    else:
        verdict = f"IMT {result.imt_mm:.3f} mm"
    if result.diameter_mm is not None:
        verdict += f"   Diameter {result.diameter_mm:.2f} mm"
    margin, line_height = 8 * OVERSAMPLING, 1.4 * TEXT_PX * OVERSAMPLING
    top = canvas.image.height - OVERSAMPLING * CAPTION_PX + margin / 2
    letters = round(canvas.image.width / (0.52 * TEXT_PX * OVERSAMPLING))
    lines = textwrap.wrap(f"Frame {result.seq}   {verdict}", letters, max_lines=2)
    for row, line in enumerate(lines):
        canvas.text((margin, top + row * line_height), line, TEXT_COLOUR)

    legend = [("LI", LI_COLOUR), ("MA", MA_COLOUR), ("near wall", NEAR_COLOUR)]
    legend.append(("unclear", UNCLEAR_COLOUR))
    for number, colour in zip(range(1, reference_count + 1), REFERENCE_COLOURS, strict=False):
        legend.append((f"reference {number}" if reference_count > 1 else "reference", colour))
    x = float(margin)
    for label, colour in (*legend, ("Research use only", TEXT_COLOUR)):
        canvas.text((x, top + 2 * line_height), label, colour)
        x += canvas.draw.textlength(label, _font()) + 1.5 * margin
