import contextlib

from intima_adapters.wire import FramePublisher
from tests.streamer.harness import PATIENCE_S, RunningService, free_endpoint, wait_for
from tests.streamer.service.frames import blank


def test_each_stream_is_served_once_and_a_restarted_replica_takes_its_own_back(tmp_path):
    with contextlib.ExitStack() as stack:
        scanners = {
            f"bed{number}": stack.enter_context(FramePublisher(free_endpoint()))
            for number in range(5)
        }
        sources = [scanner.endpoint for scanner in scanners.values()]
        (config := tmp_path / "intima.toml").write_text("replicas = 2")
        replicas = [
            stack.enter_context(
                RunningService(
                    tmp_path,
                    sources=sources,
                    environment={"INTIMA_CONFIG": str(config), "INTIMA_REPLICA": f"intima-{index}"},
                )
            )
            for index in range(2)
        ]

        def served(seq, names):
            """Send a frame on each stream, and say how many of them each replica has received."""
            for name in names:
                assert scanners[name].wait_for_subscriber(name, PATIENCE_S)
                scanners[name].send_frame(name, blank(seq))
                replicas[int(name[-1]) % 2].subscriber.result(name, seq)
            metrics = [replica.metrics() for replica in replicas]
            return [
                [metric("intima_frames_received_total", stream=name) for name in scanners]
                for metric in metrics
            ]

        assert served(0, scanners) == [[1, 0, 1, 0, 1], [0, 1, 0, 1, 0]]
        replicas[1].kill()
        wait_for(lambda: not any(scanners[name].has_subscriber(name) for name in ("bed1", "bed3")))
        assert served(1, ["bed0"])[0] == [2, 0, 1, 0, 1]
        replicas[1].start()
        assert served(2, scanners) == [[3, 0, 2, 0, 2], [0, 1, 0, 1, 0]]
