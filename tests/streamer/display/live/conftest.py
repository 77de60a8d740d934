"""One real service for all these tests. Each has a stream of its own."""

import contextlib
import re

import pytest

from tests.streamer.display.bedside import (
    Scanner,
    expect_state,
    one_beat,
    opened,
)
from tests.streamer.harness import RunningService


@pytest.fixture(scope="session")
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
