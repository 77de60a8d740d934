import pytest

from tests.streamer.display.bedside import chromium


# Not wider: while Playwright runs, its event loop leaves no room for an asyncio test's.
@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser
