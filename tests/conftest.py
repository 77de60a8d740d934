import pytest
from hypothesis import HealthCheck, settings

from intima_engine import Settings
from intima_streamer.terminal import warm_up_aloud

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_sessionstart():
    """Compile before the first test, and once: the main process starts before its workers."""
    for model in ("default", "paper"):
        warm_up_aloud(Settings(model))
