"""Retakes docs/images/bedside.png: `python -m tests.benchmarks.screenshot`."""

import io
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import expect

from intima_adapters.simulator import Scene, Simulator
from tests.needs import PROJECT
from tests.streamer.display.bedside import (
    RATE_HZ,
    WALL_SCREEN,
    Scanner,
    chromium,
    enter_patient,
    opened,
)
from tests.streamer.harness import RunningService

PATH = PROJECT / "docs" / "images" / "bedside.png"
COLOURS = 128


def take():
    frames = list(Simulator(Scene()).frames(30 * RATE_HZ))
    with (
        tempfile.TemporaryDirectory() as folder,
        RunningService(Path(folder)) as service,
        chromium() as browser,
        Scanner(service, "phantom", frames, 1 / RATE_HZ),
        opened(browser, service.url, WALL_SCREEN) as page,
    ):
        expect(page.locator("#beats tr")).to_have_count(6)
        enter_patient(page, 58, "female", 128, 82)
        for count, angle in enumerate(("Anterior", "Lateral"), 1):
            for choice in ("Right", angle):
                page.get_by_role("button", name=choice).click()
                expect(page.locator("[aria-pressed=true]", has_text=choice)).to_be_visible()
            page.locator("#capture").click()
            expect(page.locator("#captures li")).to_have_count(count)
        page.mouse.move(0, 0)
        expect(page.locator("#notice")).to_be_hidden()
        expect(page.locator("#steadiness")).to_have_text("✓ Stable")
        return page.screenshot()


if __name__ == "__main__":
    PATH.parent.mkdir(exist_ok=True)
    picture = Image.open(io.BytesIO(take())).convert("RGB")
    picture.quantize(COLOURS, Image.Quantize.MAXCOVERAGE, kmeans=3).save(PATH, optimize=True)
    print(f"{PATH}: {PATH.stat().st_size / 1000:.0f} kB")
