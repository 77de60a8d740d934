"""`intima review` in Chromium, and the report as it prints."""

import re
from dataclasses import replace

import msgspec
import pytest
from playwright.sync_api import expect

from intima_adapters.simulator import Simulator
from intima_streamer.display.details import Place
from intima_streamer.display.exams import Exam
from intima_streamer.display.figures import NO_VALUE, SPARSE_FRAMES
from intima_streamer.display.report.sheet import exam_report
from tests.streamer.display.bedside import (
    SMALL,
    enter_patient,
    expect_state,
    one_beat,
    opened,
    pages_when_printed,
    place_of,
    reviewing,
    rows_of,
    save_frames,
)
from tests.streamer.display.test_exams import FIRST_FORMAT

HOSTILE_NAME = '=é <img src=x onerror="alert(1)">.npz'


def expect_frame(page, index):
    expect(page.locator("#position")).to_contain_text(f"Frame {index} of 299")


def test_a_file_is_played_corrected_and_reported_and_the_edits_survive(tmp_path, browser):
    clip = save_frames(tmp_path / HOSTILE_NAME, one_beat(), 300)
    with browser.new_context() as context, reviewing(clip, tmp_path / "edits") as url:
        assert context.request.get(f"{url}api/review/frames/300").status == 400
        with opened(browser, url) as page:
            expect(page.locator("#health")).to_have_text("Automatic result")
            expect(page.locator("h1")).to_have_text(HOSTILE_NAME)
            moves_through_the_file(page)
            corrects_and_rejects(page)
            exports(page)
    with reviewing(clip, tmp_path / "edits") as url, opened(browser, url) as page:
        expect(page.locator("#health")).to_have_text("Corrections: 1 · Rejected beats: 1")
        expect(page.locator("#patient")).to_contain_text("Female, 45 years")
        page.locator("#scrubber").fill("40")
        expect(page.locator("#beats .rejected")).to_have_count(1)
        page.keyboard.press("u")
        expect(page.locator("#health")).to_have_text("Rejected beats: 1")


def moves_through_the_file(page):
    page.keyboard.press("Space")
    page.wait_for_function("() => window.drawn?.index > 5")
    page.keyboard.press("Space")
    expect(page.locator("#play")).to_have_text("Play")
    for key, index in (("End", 299), ("ArrowLeft", 298), ("Home", 0), ("ArrowRight", 1)):
        page.keyboard.press(key)
        expect_frame(page, index)
    page.locator("#scrubber").fill("150")
    expect_frame(page, 150)
    beat_frame = page.evaluate("drawn.next_beat")
    page.keyboard.press("ArrowDown")
    expect_frame(page, beat_frame)
    assert page.evaluate("drawn.beats.find((beat) => beat.current).seq") == beat_frame
    page.keyboard.press("ArrowUp")
    expect_frame(page, beat_frame - 19)


def corrects_and_rejects(page):
    page.locator("#scrubber").fill("40")
    expect_frame(page, 40)
    page.keyboard.press("m")
    page.mouse.click(*place_of(page, 7, 12))
    page.wait_for_function("() => Math.abs(drawn.segment?.start_mm - 2) < 0.3")
    assert page.evaluate("drawn.automatic.wall.li_mm.length") > 0
    expect(page.locator("#automatic-imt")).to_have_text(re.compile(r"Automatic: 0\.6\d mm"))
    expect(page.locator("#health")).to_have_text("Corrections: 1")
    count = page.evaluate("drawn.reading.beats")
    page.keyboard.press("b")
    expect(page.locator("#beats .rejected")).to_have_count(1)
    page.wait_for_function("count => drawn.reading.beats === count - 1", arg=count)
    enter_patient(page, 45, "female", 120, 80)
    expect(page.locator("#derived")).to_contain_text(re.compile("Percentile.*Stiffness"))
    expect_state(page, "tracking")


def exports(page):
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV by frame").click()
    assert re.fullmatch(r"\w[\w-]*-frames\.csv", download.value.suggested_filename, re.ASCII)
    assert len(rows_of(download.value.path().read_text())) == 300
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV by beat").click()
    assert [row["rejected"] for row in rows_of(download.value.path().read_text())].count(
        "True"
    ) == 1
    with page.expect_popup() as popup:
        page.locator("#report").click()
    report = popup.value
    expect(report.locator("#imt")).to_have_text(page.locator("#imt").text_content())
    expect(report.locator("footer")).to_contain_text(HOSTILE_NAME)
    expect(report.locator("footer")).to_contain_text("corrections: 1; rejected beats: 1")
    expect(report.locator("#beats tr")).to_have_count(13)
    assert pages_when_printed(report, "A4") == pages_when_printed(report, "Letter") == 1


def test_sparse_frames_give_no_distension_anywhere_and_the_page_says_why(tmp_path, browser):
    frames = list(Simulator(replace(SMALL, frame_rate_hz=9)).frames(9))
    clip = save_frames(tmp_path / "sparse.npz", frames, 90, rate_hz=9)
    with reviewing(clip, tmp_path / "edits") as url, opened(browser, url) as page:
        expect(page.locator("#health")).to_have_text("Automatic result")
        enter_patient(page, 45, "female", 120, 80)
        expect(page.locator("#derived")).to_contain_text("Percentile")
        expect(page.locator("#derived")).not_to_contain_text("Strain")
        expect(page.locator("#withheld")).to_have_text(SPARSE_FRAMES)
        expect(page.locator("[data-figure=distension_mm]")).to_have_text(NO_VALUE)
        expect(page.locator("[data-figure=heart_rate_bpm]")).to_have_text("60")
        for name in ("frames.csv", "beats.csv"):
            rows = rows_of(page.request.get(f"{url}api/review/{name}").text())
            assert {row["distension_mm"] for row in rows} == {""}
        report = page.request.get(f"{url}api/review/report.html").text()
        assert SPARSE_FRAMES in report
        assert "Strain" not in report


@pytest.mark.parametrize("paper", ["A4", "Letter"])
def test_the_fullest_report_is_still_one_page(browser, paper):
    exam = Exam.read(FIRST_FORMAT)
    [capture] = exam.captures
    plaque = {"start_mm": 10, "end_mm": 21, "length_mm": 11, "max_thickness_mm": None}
    capture.snapshot.result["plaques"] = [plaque] * 5
    places = [
        Place(side, "posterior", site)
        for side in (None, "left", "right")
        for site in ("bulb", "internal", "common")
    ]
    captures = [msgspec.structs.replace(capture, place=place) for place in places * 5]
    with browser.new_page() as page:
        page.set_content(exam_report(replace(exam, captures=captures)).decode())
        expect(page.locator("body")).to_contain_text("thickness not measurable")
        assert pages_when_printed(page, paper) == 1
