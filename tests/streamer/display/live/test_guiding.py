"""The operator guides the engine from the live page: by pointer, keyboard and touch."""

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.streamer.display.bedside import (
    SMALL,
    TABLET,
    UPRIGHT_TABLET,
    place_of,
)
from tests.streamer.display.live.gestures import sent_by
from tests.streamer.harness import wait_for


def test_the_operator_guides_the_engine_by_pointer_and_by_keyboard(bedside):
    page, scanner = bedside()
    wall = scanner.newest

    def on(curve, x_mm):
        return [x_mm, float(np.interp(x_mm, wall["x_mm"], wall[curve]))]

    def click(point):
        page.mouse.click(*place_of(page, *point))

    def back_to_automatic():
        wait_for(lambda: scanner.newest["guided"])
        assert sent_by(page, lambda: page.keyboard.press("a")) == {"kind": "automatic"}
        wait_for(lambda: not scanner.newest["guided"])

    action = sent_by(page, lambda: click(on("li_mm", 9)))
    assert action == {"kind": "points", "points_mm": [pytest.approx(on("li_mm", 9), abs=0.1)]}
    page.keyboard.press("p")
    for x_mm in (4, 12, 20, 22):
        click(on("li_mm", x_mm))
    page.keyboard.press("Backspace")
    assert len(sent_by(page, lambda: page.keyboard.press("Enter"))["points_mm"]) == 3
    back_to_automatic()

    page.keyboard.press("o")
    page.mouse.move(*place_of(page, *on("li_mm", 4)))
    page.mouse.down()
    page.mouse.move(*place_of(page, *on("li_mm", 20)), steps=4)
    page.mouse.up()
    page.keyboard.press("Enter")
    click(on("ma_mm", 4))
    click(on("ma_mm", 20))
    action = sent_by(page, page.locator("#finish").click)
    assert action["kind"] == "outline"
    assert (len(action["points_mm"]), len(action["ma_points_mm"])) == (5, 2)
    back_to_automatic()

    def segment_centre_is(centre_mm):
        page.wait_for_function(
            "mm => Math.abs(drawn.segment?.end_mm - 5 - mm) < 0.3", arg=centre_mm
        )

    page.keyboard.press("m")
    for key in ("Shift+ArrowLeft", "Shift+ArrowLeft", "Shift+ArrowLeft"):
        page.keyboard.press(key)
    centre_mm = sent_by(page, lambda: page.keyboard.press("x"))["centre_mm"]
    assert centre_mm == pytest.approx(SMALL.geometry.width_mm / 2 - 3)
    segment_centre_is(centre_mm)
    sent_by(page, lambda: page.keyboard.press("]"))
    segment_centre_is(centre_mm + 1)


@pytest.mark.parametrize("viewport", [TABLET, UPRIGHT_TABLET], ids=["level", "upright"])
def test_a_tablet_needs_no_scrolling_and_no_keyboard(bedside, viewport):
    page, _ = bedside(viewport=viewport, has_touch=True)
    for part in ("picture", "magnified", "imt", "trace-diameter_mm", "beat-table", "capture"):
        expect(page.locator(f"#{part}")).to_be_in_viewport(ratio=0.99)
    assert min(page.locator("#capture").bounding_box()[side] for side in ("width", "height")) >= 44
    tap = lambda: page.touchscreen.tap(*place_of(page, 10, SMALL.depth_mm))  # noqa: E731
    assert sent_by(page, tap)["kind"] == "points"
