"""What the live page draws, in Chromium: the frame, its wall and its numbers."""

import re
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect

from intima_adapters.readers import open_sequence
from intima_adapters.simulator import Lesion, Shadow
from tests import needs
from tests.streamer.display.bedside import (
    SMALL,
    WALL_SCREEN,
    expect_state,
    one_beat,
    place_of,
)
from tests.streamer.display.live.gestures import capture, ink, wait_until_stable
from tests.streamer.harness import wait_for

DISEASED = replace(
    SMALL, lines=256, plaques=(Lesion(centre_mm=27),), shadows=(Shadow(centre_mm=4, length_mm=3),)
)


def test_the_page_shows_the_published_result_of_the_frame_that_it_draws(bedside):
    page, scanner = bedside(viewport=WALL_SCREEN)
    wait_until_stable(page)
    view, imt = page.evaluate("[drawn, document.getElementById('imt').textContent]")
    result = wait_for(lambda: scanner.results.get(view["seq"]))
    assert view["wall"] == {key: result[key] for key in view["wall"]}
    assert view["beats"] == result["measurements"]["beats"]
    assert imt == f"{result['measurements']['imt_mm']:.2f}"
    assert float(imt) == pytest.approx(SMALL.imt_mm, abs=0.04)
    expect(page.locator("#beats tr")).to_have_count(6)
    expect(page.locator("[data-figure=heart_rate_bpm]")).to_have_text("60")
    expect(page.locator("#health")).to_have_text(re.compile(r"\d+ frames/s .* ms .* \d+ dropped"))
    drawn = [("li", "picture"), ("ma", "picture"), ("near", "picture"), ("li", "magnified")]
    drawn += [("li", "trace-imt_mm"), ("near", "trace-diameter_mm")]
    wait_for(lambda: all(ink(page, *each) > 100 for each in drawn))


def test_the_picture_is_the_measured_frames_own_at_true_proportions(bedside):
    """Frames whose bright square jumps about by `seq`."""
    frames = []
    for corner in range(3):
        data = np.zeros((100, 200), np.uint8)
        data[10 + 25 * corner :][:20, 100:150] = 255
        frames.append(one_beat()[0].of(data, "bmode", 0.1, 0.25))
    page, _ = bedside(frames, state="searching")
    squares = page.evaluate("""async () => {
      const canvas = document.getElementById("picture"), found = [];
      while (new Set(found.map(([seq]) => seq % 3)).size < 3) {
        await new Promise((done) => document.addEventListener("drawn", () => {
          const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
          const [xs, ys] = [new Set(), new Set()];
          for (let i = 0; i < data.length / 4; i++) {
            if (data[4 * i] > 220) xs.add(i % canvas.width), ys.add(Math.floor(i / canvas.width));
          }
          done(found.push([drawn.seq, Math.min(...xs) + canvas.getBoundingClientRect().x,
                           xs.size, ys.size]));
        }, { once: true }));
      }
      return found;
    }""")
    for seq, left, width, height in squares:
        assert left == pytest.approx(place_of(page, (10 + 25 * (seq % 3)) * 0.25, 10)[0], abs=4)
        assert width == pytest.approx(height, rel=0.06)


def test_plaque_and_an_unclear_stretch_are_shown_and_reported(bedside, service):
    page, _ = bedside(one_beat(DISEASED))
    expect(page.locator("#plaques")).to_have_text(re.compile(r"Plaque at .* 2\.\d mm thick"))
    wait_for(lambda: ink(page, "plaque") > 20)
    x, _ = place_of(page, 4, SMALL.depth_mm)
    yellow_in_shadow = page.evaluate(
        """(x) => {
          const canvas = document.getElementById("picture");
          const left = x - canvas.getBoundingClientRect().x;
          const { data } = canvas.getContext("2d").getImageData(left, 0, 1, canvas.height);
          return data.some((red, i) => i % 4 === 0 && red - data[i + 2] > 60 && data[i + 1] > 180);
        }""",
        x,
    )
    assert not yellow_in_shadow
    capture(page)
    report = service.get("/" + page.locator("#report").get_attribute("href"))[1]
    assert re.search(r"Plaque at .* 2\.\d mm thick", report)


def test_a_real_frame_is_outlined(bedside):
    with open_sequence(needs.shared("real/carotid-rf.npz")) as sequence:
        page, _ = bedside(list(sequence), state="still")
    expect(page.locator("#imt")).to_have_text(re.compile(r"0\.[678]\d"))
    wait_for(lambda: ink(page, "li") > 50)


def test_the_overview_shows_every_stream_and_leads_to_each(bedside, service):
    page, scanner = bedside()
    service.source.send_status("idle-room", "frozen", "The scanner is frozen.")
    page.get_by_role("link", name="All streams").click()
    idle, busy = (page.locator(".tile", has_text=name) for name in ("idle-room", scanner.stream))
    expect(idle).to_contain_text(re.compile("Frozen.*The scanner is frozen"))
    expect(busy).to_contain_text(re.compile(r"Tracking0\.\d\d mm"))
    busy.click()
    expect_state(page, "tracking")
