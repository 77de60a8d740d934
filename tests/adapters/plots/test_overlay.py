import io
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageColor

from intima_adapters.plots import OverlayWriter, check_overlay_path, overlay, overlay_picture
from intima_engine import Frame, InputError, Plaque, Result
from intima_engine.evaluation import Outline

# 20 mm wide and 10 mm deep, from a depth of 5 mm.
FRAME = Frame.of(np.zeros((100, 500), np.uint8), "bmode", 0.02, 0.2, depth_origin_mm=5.0)
X_MM = np.arange(0, 19.6, 0.5)
LI_MM = np.full(len(X_MM), 11.0)
RESULT = Result(0, 0.0, "tracking", None, X_MM, LI_MM, LI_MM + 1, X_MM <= 12, LI_MM - 4, 1.0, 4.0)
LOST = Result(0, 0.0, "lost", "No echo. " * 40)


def places_mm(picture, colour):
    """The x and depth of the frame's pixels that have this colour."""
    px_per_mm = picture.width / 20
    pixels = np.asarray(picture.convert("RGB"), int)[: round(10 * px_per_mm)]
    rows, columns = np.nonzero(np.abs(pixels - ImageColor.getrgb(colour)).sum(axis=2) < 20)
    return (columns + 0.5) / px_per_mm - 0.1, (rows + 0.5) / px_per_mm + 4.99


def test_curves_lie_at_their_true_places_and_stop_where_the_wall_is_unclear():
    picture = overlay_picture(FRAME, RESULT)
    assert picture.size == (1000, 500 + overlay.CAPTION_PX)
    for colour, depth_mm in ((overlay.LI_COLOUR, 11), (overlay.MA_COLOUR, 12)):
        x_mm, depths_mm = places_mm(picture, colour)
        assert depths_mm == pytest.approx(depth_mm, abs=0.02)
        assert x_mm.max() == pytest.approx(12, abs=0.05)
    x_mm, depths_mm = places_mm(picture, overlay.UNCLEAR_COLOUR)
    assert x_mm[np.abs(depths_mm - 11) < 0.05].max() > 19


def test_references_and_plaques_are_drawn():
    reference = Outline(X_MM, np.where(X_MM > 8, 13.0, np.nan), LI_MM * np.nan)
    result = replace(RESULT, plaques=(Plaque(3, 9, None, None),))
    picture = overlay_picture(FRAME, result, [reference])
    x_mm, depths_mm = places_mm(picture, overlay.REFERENCE_COLOURS[0])
    assert (x_mm.min(), depths_mm.mean()) == pytest.approx((8.5, 13), abs=0.05)
    x_mm, _ = places_mm(picture, overlay.PLAQUE_COLOUR)
    assert (x_mm.min(), x_mm.max()) == pytest.approx((3, 9), abs=0.05)


def written(suffix, timed_results):
    file = io.BytesIO()
    with OverlayWriter(file, suffix) as writer:
        for time_s, result in timed_results:
            writer.add(replace(FRAME, time_s=time_s), result)
    return Image.open(file)


def test_a_picture_shows_the_last_frame_with_an_imt():
    picture = written(".PNG", [(0, LOST), (1, RESULT), (2, LOST)])
    assert picture.tobytes() == overlay_picture(FRAME, RESULT).tobytes()


def test_an_animation_keeps_the_pace_and_the_colours():
    times_s = [0, 0.01, 0.05, 0.15]
    animation = written(".gif", zip(times_s, [RESULT, RESULT, LOST, RESULT], strict=True))
    shown = []
    for index in range(animation.n_frames):
        animation.seek(index)
        has_wall = len(places_mm(animation, overlay.LI_COLOUR)[0]) > 0
        shown.append((animation.info["duration"], has_wall))
    assert shown == [(50, True), (100, False), (100, True)]


def test_an_unknown_format_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"\.gif for an animation"):
        check_overlay_path(tmp_path / "wall.mp4")
