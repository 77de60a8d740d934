"""An exam on the live page: details, captures, recordings, and a crash in the middle."""

import json
import re
import stat

from playwright.sync_api import expect

from intima_adapters.analysis import Method
from intima_adapters.readers import Calibration
from intima_engine.measurement import percentiles, stiffness
from intima_streamer.display.review.session import open_review
from tests.streamer.display.bedside import (
    Scanner,
    enter_patient,
    expect_state,
    one_beat,
    opened,
    pages_when_printed,
    rows_of,
)
from tests.streamer.display.live.gestures import capture, ink, sent_by, wait_until_stable
from tests.streamer.harness import RunningService, wait_for


def test_an_exam_from_details_to_report_and_then_the_next_patient(bedside, service):
    page, scanner = bedside()
    enter_patient(page, 60, "male", 80, 120)
    expect(page.locator("#patient-error")).to_contain_text("systolic must be above diastolic")
    page.keyboard.press("Escape")
    enter_patient(page, 60, "male", 120, 80)
    wait_until_stable(page)
    expect(page.locator("#derived")).to_contain_text(re.compile("Engelen 2013.*Stiffness index"))
    for choice in ("Left", "Posterior"):
        page.get_by_role("button", name=choice).click()
        expect(page.get_by_role("button", name=choice)).to_have_attribute("aria-pressed", "true")
    capture(page)
    page.keyboard.press("t")
    expect(page.locator("#derived")).not_to_contain_text("Percentile")
    # The pedal captures, and does not press the button that has the focus.
    page.locator("#record").focus()
    capture(page)
    capture(page)
    expect(page.locator("#record")).to_have_attribute("aria-pressed", "false")
    page.locator("#captures button").first.click()
    page.reload()
    expect(page.locator("#captures li.rejected")).to_have_count(1)
    expect(page.locator("#captures li").last).to_contain_text("Left common, posterior")

    with page.expect_download() as download:
        page.locator("#captures-csv").click()
    common, bulb = rows_of(download.value.path().read_text())
    assert (common["side"], common["angle"], bulb["site"]) == ("left", "posterior", "bulb")
    diameter, distension, imt = (
        float(common[f"{n}_mm"]) for n in ("diameter", "distension", "imt")
    )
    assert float(common["beta"]) == stiffness(diameter, distension, imt, 120, 80).beta
    assert float(common["percentile_diaz_2018"]) == percentiles(imt, 60, "male")[0].percentile
    assert bulb["percentile_diaz_2018"] == ""
    with page.expect_popup() as popup:
        page.locator("#report").click()
    expect(popup.value.locator("body")).to_contain_text(bulb["frame_sha256"])
    assert pages_when_printed(popup.value, "A4") == 1
    popup.value.close()

    page.keyboard.press("n")
    page.keyboard.press("Enter")
    expect(page.locator("#patient")).to_contain_text("No age")
    expect(page.locator("#captures li")).to_have_count(0)
    expect(page.get_by_role("button", name="Left")).to_have_attribute("aria-pressed", "false")
    page.get_by_role("link", name="All streams").click()
    expect(page.locator("#exams")).to_contain_text(f"{scanner.stream} · 2 captured")
    beats = [len(result["measurements"]["beats"]) for result in list(scanner.results.values())]
    assert 0 in beats[beats.index(4) :]


def test_a_recording_made_from_the_page_is_reviewed_as_it_was_live(bedside, service):
    page, scanner = bedside()
    page.keyboard.press("r")
    expect(page.locator("#record")).to_contain_text("Stop recording")
    [path] = wait_for(lambda: list(service.folder.rglob(f"*{scanner.stream}*.mcap")))
    sent_by(page, lambda: page.keyboard.press("]"))
    page.wait_for_function("() => drawn.segment?.automatic === false")
    page.locator("#record").click()
    expect(page.locator("#record")).to_have_attribute("aria-pressed", "false")
    wait_for(lambda: path.read_bytes().endswith(b"MCAP0\r\n") and path.stat().st_size > 1000)
    with open_review(path, Calibration(), Method(), service.folder) as review:
        review.work()
        reviewed = review.edited.result(len(review.sequence) - 1)
    live = wait_for(lambda: scanner.results.get(reviewed["seq"]))
    assert (reviewed["li_mm"], reviewed["measurements"]) == (live["li_mm"], live["measurements"])


def test_a_new_exam_is_recorded_in_a_new_file(bedside, service):
    page, scanner = bedside()

    def files():
        return list(service.folder.rglob(f"*{scanner.stream}*.mcap"))

    page.keyboard.press("r")
    wait_for(files)
    page.keyboard.press("n")
    page.keyboard.press("Enter")
    wait_for(lambda: len(files()) == 2)
    expect(page.locator("#record")).to_contain_text("Stop recording")


def test_sign_in_then_a_crash_a_restart_and_a_long_pause(tmp_path, browser):
    token = "correct-horse-battery"
    service = RunningService(tmp_path, environment={"INTIMA_TOKEN": token})
    service.headers = {"Authorization": f"Bearer {token}"}
    with service, Scanner(service, "bed", one_beat()) as scanner:
        assert service.get("/api/exams", headers={})[0] == 401
        with opened(browser, service.url) as page:
            page.get_by_label("token").fill(token)
            page.keyboard.press("Enter")
            expect_state(page, "tracking")
            enter_patient(page, 45, "female", 120, 80)
            expect(page.locator("#derived")).to_contain_text("Percentile")
            capture(page)
            scanner.stop()
            service.kill()
            expect_state(page, "offline")
            assert ink(page, "li") == 0

            [folder] = (tmp_path / "captures").iterdir()
            assert stat.S_IMODE(folder.stat().st_mode) == 0o700
            for path in folder.iterdir():
                stored = json.loads(path.read_text())
                assert (stored["v"], stat.S_IMODE(path.stat().st_mode)) == (1, 0o600)
                earlier = {key: stored[key] - 3600 for key in stored if key.endswith("ed_s")}
                path.write_text(json.dumps(stored | earlier))
            service.start()
            page.reload()
            expect(page.locator("#banner-reason")).to_contain_text("No source is sending")
            expect(page.locator("#captures li")).to_have_count(1)
            scanner.start()
            expect_state(page, "tracking")
            expect(page.locator("#patient-question")).to_be_visible()
            expect(page.locator("#captures li")).to_have_count(1)
            expect(page.locator("#derived")).to_be_hidden()
            page.keyboard.press("Space")
            expect(page.locator("#notice")).to_contain_text("Not captured")
            page.keyboard.press("y")
            expect(page.locator("#derived")).to_contain_text("Percentile")
            capture(page)
            scanner.stop()
            assert service.stop() == 0


def test_saved_exams_that_cannot_be_listed_are_not_called_none(service, browser):
    with opened(browser, f"{service.url}/?all") as page:
        page.route("**/api/exams", lambda route: route.fulfill(status=500, body="Unreadable."))
        page.reload()
        expect(page.locator("#exams:empty")).to_have_attribute("data-empty", "Unreadable.")
