"""The live page in Chromium, against a real service. Each test has a stream of its own."""

import contextlib
import json
import os
import re
import signal
import socket
import stat
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect

from intima_adapters.analysis import Method
from intima_adapters.readers import Calibration, open_sequence
from intima_adapters.simulator import Lesion, Shadow
from intima_engine.measurement import percentiles, stiffness
from intima_streamer.display.review.session import open_review
from tests import needs
from tests.streamer.display.bedside import (
    SMALL,
    TABLET,
    UPRIGHT_TABLET,
    WALL_SCREEN,
    Scanner,
    enter_patient,
    expect_state,
    one_beat,
    opened,
    pages_when_printed,
    place_of,
    rows_of,
)
from tests.streamer.harness import RunningService, wait_for

DISEASED = replace(
    SMALL, lines=256, plaques=(Lesion(centre_mm=27),), shadows=(Shadow(centre_mm=4, length_mm=3),)
)


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with RunningService(tmp_path_factory.mktemp("live")) as service:
        yield service


@pytest.fixture
def bedside(service, browser, request):
    """Opens the page on a stream that is being scanned, and gives the page and the scanner."""
    stream = re.sub(r"\W", "_", request.node.name)[-60:]
    with contextlib.ExitStack() as stack:

        def start(frames=None, state="tracking", **options):
            scanner = stack.enter_context(Scanner(service, stream, frames or one_beat()))
            url = f"{service.url}/?stream={stream}"
            page = stack.enter_context(opened(browser, url, **options))
            expect_state(page, state)
            return page, scanner

        yield start


def in_air():
    return [replace(one_beat()[0], data=np.zeros_like(one_beat()[0].data))]


def ink(page, name, canvas="picture"):
    return page.evaluate("([canvas, name]) => countInk(canvas, name)", [canvas, name])


def wait_until_stable(page):
    expect(page.locator("#steadiness")).to_have_text("✓ Stable")


def expect_nothing_measured(page):
    expect(page.locator("#imt")).to_have_text("\N{EN DASH}")
    assert [ink(page, "li"), ink(page, "ma"), ink(page, "li", "magnified")] == [0, 0, 0]
    assert page.locator("#beats tr").count() == 0
    page.keyboard.press("Space")
    expect(page.locator("#notice")).to_contain_text("Not captured")
    assert page.locator("#captures li").count() == 0


def capture(page):
    """Presses the pedal, again if a busy machine let the picture go stale just then."""
    count = page.locator("#captures li").count()

    def pressed():
        page.evaluate("document.getElementById('notice').textContent = ''")
        page.keyboard.press("Space")
        expect(page.locator("#notice")).to_contain_text(re.compile("[Cc]aptured"))
        return "✓" in page.locator("#notice").text_content()

    wait_for(pressed)
    expect(page.locator("#captures li")).to_have_count(count + 1)


def sent_by(page, gesture):
    """The action that the service accepted."""
    with page.expect_response("**/action") as answer:
        gesture()
    assert answer.value.ok
    expect(page.locator("#prompt")).to_be_hidden()
    return answer.value.request.post_data_json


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


def test_a_resent_picture_is_called_still_and_never_reaches_the_next_exam(bedside):
    page, scanner = bedside()
    expect(page.locator("#basis")).to_contain_text("at minimum diameter")
    scanner.frames, scanner.interval_s = one_beat()[:1], 0.2
    expect_state(page, "still")
    expect(page.locator("#stamp")).to_be_visible()
    assert page.locator("#beats tr").count() == 0
    capture(page)
    expect(page.locator("#captures")).to_contain_text("one frame")
    page.keyboard.press("n")
    page.keyboard.press("Enter")
    expect(page.locator("#captures li")).to_have_count(0)

    def refusal():
        page.keyboard.press("Space")
        return "before the exam began" in page.locator("#notice").text_content()

    wait_for(refusal, interval_s=0.1)
    page.get_by_role("link", name="All streams").click()
    tile = page.locator(".tile", has_text=scanner.stream)
    expect(tile).to_contain_text("Still picture")


def test_a_real_frame_is_outlined(bedside):
    with open_sequence(needs.shared("real/carotid-rf.npz")) as sequence:
        page, _ = bedside(list(sequence), state="still")
    expect(page.locator("#imt")).to_have_text(re.compile(r"0\.[678]\d"))
    wait_for(lambda: ink(page, "li") > 50)


def test_without_a_live_wall_nothing_is_shown_or_captured(bedside, service):
    page, scanner = bedside(in_air(), state="searching")
    expect(page.locator("#banner-reason")).to_have_text(scanner.newest["reason"])
    scanner.frames = one_beat()
    expect_state(page, "tracking")
    expect(page.locator("#banner")).to_be_hidden()
    scanner.frames = in_air()
    expect(page.locator("#banner")).to_contain_text("Wall lost")
    expect_nothing_measured(page)

    scanner.frames = one_beat()
    expect_state(page, "tracking")
    scanner.stop()
    picture_id = page.evaluate("drawn.picture_id")
    hostile = "<img src=x onerror=alert(1)> is frozen"
    service.source.send_status(scanner.stream, "frozen", hostile)
    expect_state(page, "frozen")
    expect(page.locator("#banner-reason")).to_have_text(hostile)
    expect_nothing_measured(page)
    seen = json.dumps({"picture_id": picture_id}).encode()
    assert service.get(f"/api/streams/{scanner.stream}/capture", data=seen)[0] == 400

    scanner.start()
    expect_state(page, "tracking")
    scanner.stop()
    expect(page.locator("#banner")).to_contain_text(re.compile("Not live|Disconnected"))
    expect_nothing_measured(page)
    expect(page.locator("#banner")).to_contain_text("Disconnected")
    expect(page.locator("#banner-reason")).to_contain_text("No frames for")


def test_a_hung_service_cannot_leave_its_curves_on_the_screen(bedside, service):
    page, _ = bedside()
    os.kill(service.popen.pid, signal.SIGSTOP)
    try:
        expect_state(page, "offline")
        expect_nothing_measured(page)
    finally:
        os.kill(service.popen.pid, signal.SIGCONT)
    expect_state(page, "tracking")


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


def test_the_overview_shows_every_stream_and_leads_to_each(bedside, service):
    page, scanner = bedside()
    service.source.send_status("idle-room", "frozen", "The scanner is frozen.")
    page.get_by_role("link", name="All streams").click()
    idle, busy = (page.locator(".tile", has_text=name) for name in ("idle-room", scanner.stream))
    expect(idle).to_contain_text(re.compile("Frozen.*The scanner is frozen"))
    expect(busy).to_contain_text(re.compile(r"Tracking0\.\d\d mm"))
    busy.click()
    expect_state(page, "tracking")


@pytest.mark.parametrize("viewport", [TABLET, UPRIGHT_TABLET], ids=["level", "upright"])
def test_a_tablet_needs_no_scrolling_and_no_keyboard(bedside, viewport):
    page, _ = bedside(viewport=viewport, has_touch=True)
    for part in ("picture", "magnified", "imt", "trace-diameter_mm", "beat-table", "capture"):
        expect(page.locator(f"#{part}")).to_be_in_viewport(ratio=0.99)
    assert min(page.locator("#capture").bounding_box()[side] for side in ("width", "height")) >= 44
    tap = lambda: page.touchscreen.tap(*place_of(page, 10, SMALL.depth_mm))  # noqa: E731
    assert sent_by(page, tap)["kind"] == "points"


def test_a_stalled_browser_delays_nobody(bedside, service):
    page, scanner = bedside()
    with socket.create_connection(("127.0.0.1", service.port)) as stalled:
        stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        stalled.sendall(
            f"GET /ws?stream={scanner.stream} HTTP/1.1\r\nHost: localhost\r\n"
            "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n"
            "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n".encode()
        )
        assert b" 101 " in stalled.recv(100)
        # It asks for far more pictures than its connection holds, and reads none.
        stalled.sendall(b"\x81\x84\0\0\0\0next" * 2000)
        seq = scanner.newest["seq"] + 120
        page.wait_for_function("seq => drawn.seq > seq", arg=seq)
    assert scanner.newest["dropped"] == 0


@pytest.mark.parametrize(
    "path",
    [
        "/page/..%2fsite.py",
        "/page/../site.py",
        "/api/exams/..%2foutside/report.html",
        "/api/exams/20270101T000000.000000Z-0000-link/report.html",
    ],
)
def test_no_request_reaches_a_file_outside_the_captures_folder(service, path):
    (outside := service.folder / "outside").mkdir(exist_ok=True)
    (outside / "exam.json").write_text("a secret")
    (service.folder / "captures").mkdir(exist_ok=True)
    with contextlib.suppress(FileExistsError):
        (service.folder / "captures" / "20270101T000000.000000Z-0000-link").symlink_to(outside)
    assert service.get(path)[:2] in ((404, "404: Not Found"), (400, "there is no such exam"))


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"{", "truncated"),
        (b'{"kind": "wipe"}', "wipe"),
        (b'{"kind": "points", "points_mm": [[1e9, 2]]}', "x in mm"),
        (b'{"kind": "automatic"}', "no stream named"),
    ],
)
def test_a_bad_request_is_told_why(service, body, cause):
    status, text, _ = service.get("/api/streams/nobody/action", data=body)
    assert status == 400
    assert cause in text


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
