"""What /metrics says. Labels hold only checked stream names and configured endpoints."""

import asyncio
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import get_args

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.metrics import disable_created_metrics

from intima_adapters.wire import SourceState
from intima_engine.result import STAGES as ENGINE_STAGES
from intima_engine.result import Status
from intima_streamer.service.intake import Source
from intima_streamer.service.recordings import Recordings
from intima_streamer.service.roster import Roster
from intima_streamer.service.stream import DropReason, RejectReason
from intima_streamer.service.workers.pool import Pool

STAGES = ("waiting", *ENGINE_STAGES, "engine", "publishing", "total")
BUCKETS_S = (0.00025, 0.0005, 0.001, 0.002, 0.004, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0)
NO_STREAM = "(none)"

Samples = Iterable[tuple[Sequence[str], float]]


class Metrics:
    """Counts are plain integers of the streams, read all at once, so that they always add up."""

    def __init__(
        self,
        roster: Roster,
        sources: Sequence[Source],
        pool: Pool,
        recordings: Recordings,
        is_ready: Callable[[], bool],
        replicas: int,
    ) -> None:
        self._roster, self._sources, self._pool = roster, sources, pool
        self._recordings, self._is_ready, self._replicas = recordings, is_ready, replicas
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self._registry = CollectorRegistry()
        ProcessCollector(registry=self._registry)
        self._latency = Histogram(
            "intima_latency_seconds",
            "Time that a frame spent in each stage; total is from received to published.",
            ("stream", "stage"),
            registry=self._registry,
            buckets=BUCKETS_S,
        )
        self._histograms: dict[str, dict[str, Histogram]] = {}

    def observe(self, stream: str, stage_s: dict[str, float]) -> None:
        if stream not in self._histograms:
            self._histograms[stream] = {each: self._latency.labels(stream, each) for each in STAGES}
        for stage, histogram in self._histograms[stream].items():
            if stage in stage_s:
                histogram.observe(stage_s[stage])

    def forget(self, stream: str) -> None:
        for stage in self._histograms.pop(stream, ()):
            self._latency.remove(stream, stage)

    async def render(self) -> bytes:
        """The text is made in a thread: for many streams that takes longer than several steps."""
        snapshot = [*self._frame_counts(), *self._stream_gauges(), *self._service_figures()]
        return await asyncio.to_thread(generate_latest, _Scrape(snapshot, self._registry))

    def _frame_counts(self) -> Iterator[Metric]:
        counts = {name: stream.counts for name, stream in self._roster.streams.items()}
        counts[NO_STREAM] = self._roster.unattributed
        for field, text in (
            ("received", "Frames received: processed, dropped, rejected or still pending."),
            ("processed", "Frames whose result was published."),
            ("lost", "Frames that never arrived, by the gaps in seq."),
        ):
            samples = (([name], getattr(each, field)) for name, each in counts.items())
            yield _family(f"frames_{field}_total", text, ["stream"], samples)
        for field, text, reasons in (
            ("dropped", "Good frames that were not processed.", get_args(DropReason)),
            ("rejected", "Messages that could not be used.", get_args(RejectReason)),
        ):
            samples = (
                ([name, reason], getattr(each, field)[reason])
                for name, each in counts.items()
                for reason in reasons
            )
            yield _family(f"frames_{field}_total", text, ["stream", "reason"], samples)

    def _stream_gauges(self) -> Iterator[Metric]:
        now_s = time.monotonic()
        to_unix_s = time.time() - now_s
        rows = {
            name: {
                "frames_pending": stream.pending,
                "last_frame_timestamp_seconds": max(0.0, stream.frame_s + to_unix_s),
                "last_tracking_timestamp_seconds": max(0.0, stream.tracked_s + to_unix_s),
                "recording_active": self._recordings.status(name)["recording"],
                "recording_failed": bool(self._recordings.status(name)["recording_failure"]),
            }
            for name, stream in self._roster.streams.items()
        }
        for gauge, text in (
            ("frames_pending", "Frames waiting or in flight."),
            ("last_frame_timestamp_seconds", "When the last good frame arrived; 0 if never."),
            ("last_tracking_timestamp_seconds", "When the wall was last tracked; 0 if never."),
            ("recording_active", "1 while the stream is being recorded."),
            ("recording_failed", "1 when the disk has stopped the stream's recording."),
        ):
            yield _family(gauge, text, ["stream"], (([name], rows[name][gauge]) for name in rows))
        streams = self._roster.streams
        statuses = {name: stream.status for name, stream in streams.items()}
        yield _one_of("tracking_status", "status", get_args(Status), statuses)
        states = {name: stream.condition(now_s)[0] for name, stream in streams.items()}
        yield _one_of("stream_state", "state", get_args(SourceState), states)

    def _service_figures(self) -> Iterator[Metric]:
        pool = self._pool
        connected = (([source.endpoint], source.connected) for source in self._sources)
        yield _family("source_connected", "1 while connected to it.", ["source"], connected)
        restarts = (([reason], count) for reason, count in pool.restarts.items())
        yield _family("worker_restarts_total", "Workers replaced.", ["reason"], restarts)
        for gauge, text, value in (
            ("workers", "Workers that there should be.", pool.size),
            ("workers_ready", "Workers that are warm.", pool.warm_workers),
            ("shared_memory_bytes", "Memory shared with the workers.", pool.shared_bytes),
            ("ready", "1 while /readyz answers 200.", self._is_ready()),
            ("replicas", "Services that share the sources, this one included.", self._replicas),
        ):
            yield _family(gauge, text, [], [([], value)])


class _Scrape:
    def __init__(self, snapshot: list[Metric], registry: CollectorRegistry) -> None:
        self._snapshot, self._registry = snapshot, registry

    def collect(self) -> Iterable[Metric]:
        return [*self._snapshot, *self._registry.collect()]


def _family(name: str, text: str, labels: Sequence[str], samples: Samples) -> Metric:
    kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
    family = kind(f"intima_{name}", text, labels=labels)
    for label_values, value in samples:
        family.add_metric(label_values, float(value))
    return family


def _one_of(name: str, label: str, choices: Sequence[str], current: Mapping[str, object]) -> Metric:
    samples = (
        ([stream, choice], choice == value)
        for stream, value in current.items()
        for choice in choices
    )
    return _family(name, f"1 for the stream's present {label}.", ["stream", label], samples)
