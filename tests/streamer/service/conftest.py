import re

import pytest

from tests.streamer.harness import RunningService, wait_for


@pytest.fixture(scope="package")
def shared_service(tmp_path_factory):
    with RunningService(tmp_path_factory.mktemp("service"), "--workers", 2) as service:
        yield service
        assert service.stop() == 0
        assert "Traceback" not in service.log()


@pytest.fixture
def service(shared_service):
    """After every test that uses it, each frame received must be accounted for."""
    yield shared_service
    assert_accounted_for(shared_service)


@pytest.fixture
def stream(request):
    """A stream name of this test's own."""
    return re.sub(r"\W", "-", request.node.name)[-50:]


def assert_accounted_for(service):
    def settled():
        metric = service.metrics()
        return not metric("intima_frames_pending") and metric

    metric = wait_for(settled)
    outcomes = ("processed", "dropped", "rejected")
    assert metric("intima_frames_received_total") == sum(
        metric(f"intima_frames_{outcome}_total") for outcome in outcomes
    )
