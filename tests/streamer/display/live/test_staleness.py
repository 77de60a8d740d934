"""The live page never passes off an old picture as the present, or holds the service up."""

import json
import os
import re
import signal
import socket
from dataclasses import replace

import numpy as np
from playwright.sync_api import expect

from tests.streamer.display.bedside import (
    expect_state,
    one_beat,
)
from tests.streamer.display.live.gestures import capture, ink
from tests.streamer.harness import wait_for


def in_air():
    return [replace(one_beat()[0], data=np.zeros_like(one_beat()[0].data))]


def expect_nothing_measured(page):
    expect(page.locator("#imt")).to_have_text("\N{EN DASH}")
    assert [ink(page, "li"), ink(page, "ma"), ink(page, "li", "magnified")] == [0, 0, 0]
    assert page.locator("#beats tr").count() == 0
    page.keyboard.press("Space")
    expect(page.locator("#notice")).to_contain_text("Not captured")
    assert page.locator("#captures li").count() == 0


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
