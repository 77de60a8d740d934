"""A real browser, and a scanner that keeps sending, for the page's tests and benchmarks."""

import contextlib
import csv
import io
import itertools
import os
import re
import subprocess
import threading
import time
from dataclasses import replace
from functools import cache

import numpy as np
from playwright.sync_api import expect, sync_playwright

from intima_adapters.simulator import Scene, Simulator
from tests import needs
from tests.streamer.harness import INTIMA, PATIENCE_S

WALL_SCREEN = {"width": 1920, "height": 1080}
TABLET = {"width": 1180, "height": 820}
UPRIGHT_TABLET = {"width": 820, "height": 1180}
RATE_HZ = 19
CHROMIUM_FLAGS = (
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
)
# One beat a second, exactly, so that a second's frames can be sent round and round.
STEADY = Scene(heart_rate_bpm=60, irregularity=0, drift_mm=0, sweep_mm=0)
SMALL = replace(STEADY, lines=160, samples=880, depth_mm=12)

expect.set_options(timeout=PATIENCE_S * 1000)


@contextlib.contextmanager
def chromium():
    with sync_playwright() as playwright:
        path = needs.program("chromium")
        with playwright.chromium.launch(executable_path=path, args=CHROMIUM_FLAGS) as browser:
            yield browser


@cache
def one_beat(scene=SMALL):
    return list(Simulator(scene).frames(RATE_HZ))


class Scanner:
    """Sends `frames` round and round as 19 Hz, each when the last has been answered.

    So a busy machine slows the exam down but drops nothing, and a quiet one can hurry it.
    """

    def __init__(self, service, stream, frames, interval_s=0.02):
        self.frames, self.interval_s, self.stream = frames, interval_s, stream
        self.results = {}
        self._service = service
        self._seqs = itertools.count()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._send)
        self._thread.start()

    def stop(self):
        self._stopping.set()
        self._thread.join()

    @property
    def newest(self):
        return self.results[max(self.results.copy())]

    def _send(self):
        while not self._stopping.is_set():
            seq, frames, began_s = next(self._seqs), self.frames, time.monotonic()
            frame = replace(frames[seq % len(frames)], seq=seq, time_s=seq / RATE_HZ)
            self._service.source.send_frame(self.stream, frame)
            topic = f"result/{self.stream}/"
            if result := self._service.subscriber.next(topic, timeout_s=2):
                self.results[result["seq"]] = result
            self._stopping.wait(began_s + self.interval_s - time.monotonic())


@contextlib.contextmanager
def reviewing(path, captures, *options):
    """The address of a real `intima review`, which must stop cleanly."""
    command = [*INTIMA, "review", str(path), "--captures", str(captures), *options]
    no_desktop = {k: v for k, v in os.environ.items() if k not in ("DISPLAY", "WAYLAND_DISPLAY")}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=no_desktop) as process:
        try:
            url = process.stdout.readline().strip()
            assert url, "intima review did not start"
            yield url
        finally:
            process.terminate()
    assert process.returncode == 0


# Keeps what the page drew last, and lets a test read the canvas's own pixels.
WATCH_DRAWING = """
document.addEventListener("drawn", ({ detail }) => (window.drawn = { ...detail, bitmap: null }));
window.countInk = (id, name) => {
  const canvas = document.getElementById(id);
  const hex = getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
  const ink = [1, 3, 5].map((i) => parseInt(hex.slice(i, i + 2), 16));
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  let count = 0;
  const matches = (i) => ink.every((value, c) => Math.abs(data[i + c] - value) < 40);
  for (let i = 0; i < data.length; i += 4) count += matches(i);
  return count;
};
"""


@contextlib.contextmanager
def opened(browser, url, viewport=TABLET, **options):
    """A page that must end without a script error, and without having asked another host."""
    with browser.new_context(viewport=viewport, **options) as context:
        context.set_default_timeout(PATIENCE_S * 1000)
        context.add_init_script(WATCH_DRAWING)
        page, errors, asked = context.new_page(), [], set()
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: asked.add(request.url.split("/")[2]))
        page.goto(url)
        yield page
        assert errors == []
        assert asked == {url.split("/")[2]}


def expect_state(page, state):
    expect(page.locator("body")).to_have_attribute("data-state", state)


def place_of(page, x_mm, depth_mm):
    """Where a point lies on the page: the frame is centred between the rulers, at one scale."""
    return page.evaluate(
        """([x, depth]) => {
          const canvas = document.getElementById("picture");
          const rem = parseFloat(getComputedStyle(document.documentElement).fontSize);
          const { left, right, top, bottom } = drawn.edges_mm;
          const box = canvas.getBoundingClientRect();
          const [width, height] = [box.width - 3.2 * rem, box.height - 2.3 * rem];
          const scale = Math.min(width / (right - left), height / (bottom - top));
          return [box.x + 2.6 * rem + width / 2 + (x - (left + right) / 2) * scale,
                  box.y + 0.6 * rem + height / 2 + (depth - (top + bottom) / 2) * scale];
        }""",
        [x_mm, depth_mm],
    )


def enter_patient(page, age, sex, systolic, diastolic):
    page.keyboard.press("d")
    page.get_by_label("Age").fill(str(age))
    page.get_by_label("Sex").select_option(sex)
    page.get_by_label("systolic").fill(str(systolic))
    page.get_by_label("diastolic").fill(str(diastolic))
    page.keyboard.press("Enter")


def pages_when_printed(page, paper):
    return len(re.findall(rb"/Type\s*/Page\b", page.pdf(format=paper)))


def rows_of(csv_text):
    return list(csv.DictReader(io.StringIO(csv_text)))


def save_frames(path, frames, count=None, rate_hz=RATE_HZ):
    """An .npz that goes round `frames` until it has `count`."""
    geometry = frames[0].geometry
    data = itertools.islice(itertools.cycle(frame.data for frame in frames), count or len(frames))
    steps = {"axial_step_mm": geometry.axial_step_mm, "lateral_step_mm": geometry.lateral_step_mm}
    np.savez(path, frames=list(data), kind=geometry.kind, frame_rate_hz=rate_hz, **steps)
    return path
