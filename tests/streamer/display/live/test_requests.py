"""Requests that the live page would never make."""

import contextlib

import pytest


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
