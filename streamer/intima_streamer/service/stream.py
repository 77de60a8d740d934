"""What the service knows about one stream. No I/O; time arrives as an argument."""

import math
from collections import Counter, deque
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from intima_adapters.wire import FrameMessage, SourceState, StatusMessage
from intima_engine import Action, InputError
from intima_engine.result import Status

DropReason = Literal["overload", "worker_lost"]
RejectReason = Literal[
    "malformed",
    "oversize",
    "out_of_order",
    "name_taken",
    "too_many_streams",
    "no_shared_memory",
    "engine",
]

SILENCE_S = 2.0
RESTART_FRAMES = 5
RESTART_S = 1.0
MAX_PATIENCE = 64
MAX_WAITING_ACTIONS = 16
POINTS_LIFETIME_S = 10.0
MAX_REASON_CHARACTERS = 1000


class Origin(Protocol):
    """Where a stream's messages come from."""

    endpoint: str
    connected: bool


@dataclass(slots=True)
class Counts:
    """`received` is `processed` + `dropped` + `rejected` + the frames waiting or in flight."""

    received: int = 0
    processed: int = 0
    dropped: Counter[DropReason] = field(default_factory=Counter)
    rejected: Counter[RejectReason] = field(default_factory=Counter)
    lost: int = 0
    """Gaps in `seq`: frames that never arrived."""

    def absorb(self, other: "Counts") -> None:
        self.received += other.received
        self.processed += other.processed
        self.dropped += other.dropped
        self.rejected += other.rejected
        self.lost += other.lost


@dataclass(slots=True, eq=False)
class Run:
    """One unbroken life of a source. A step that ends after a restart updates only its own run."""

    name: str
    first_seq: int
    newest_seq: int
    processed: int = 0
    state: bytes = b""
    failures_in_a_row: int = 0
    patience: int = 1
    """Multiplies the step's timeout. It grows with each lost worker: slow is not hung."""
    step_s: float = math.inf
    """How long the last step took; infinite if it failed."""

    def dropped_before(self, seq: int) -> int:
        return seq - self.first_seq - self.processed


@dataclass(slots=True, eq=False)
class Arrival:
    """An accepted frame, from its receipt until it is published or dropped."""

    stream: "Stream"
    run: Run
    message: FrameMessage
    received_s: float
    dispatched_s: float = 0.0
    actions: tuple[Action, ...] = ()


class Stream:
    def __init__(self, name: str, origin: Origin, now_s: float) -> None:
        self.name = name
        self.origin = origin
        self.counts = Counts()
        self.run: Run | None = None
        self.waiting: deque[Arrival] = deque()
        self.in_flight = False
        self.heard_s = now_s
        self.frame_s = -math.inf
        self.tracked_s = -math.inf
        self.status: Status | None = None
        self.newest_result: bytes | None = None
        self.dropped_in_run = 0
        self.latency_ms: float | None = None
        self.rate_hz = 0.0
        self.published_state: SourceState = "live"
        self.refusal: str | None = None
        """Why the operator's last action was not applied."""
        self._actions: list[tuple[float, Action]] = []
        self._declared: tuple[SourceState, str | None] = ("live", None)
        self._expected_s = now_s
        self._fault: tuple[float, str] = (-math.inf, "")
        self._strays: list[int] = []
        self._rate_mark = (now_s, 0)

    @property
    def pending(self) -> int:
        return len(self.waiting) + self.in_flight

    @property
    def has_actions(self) -> bool:
        return bool(self._actions)

    def accept(self, message: FrameMessage, now_s: float) -> Arrival:
        """Place a frame in its run. A repeated or late one is an `InputError`."""
        seq, run = message.frame.seq, self.run
        if run is None or run.name != message.run or self._counts_anew(run, seq, now_s):
            run = self.run = Run(message.run, seq, seq)
        elif seq <= run.newest_seq:
            raise InputError(f"seq {seq} came after {run.newest_seq}; it must rise within a run")
        else:
            self.counts.lost += seq - run.newest_seq - 1
            run.newest_seq = seq
        self.heard_s = self.frame_s = self._expected_s = now_s
        self._declared = ("live", None)
        self._strays.clear()
        return Arrival(self, run, message, now_s)

    def _counts_anew(self, run: Run, seq: int, now_s: float) -> bool:
        """Whether the source restarted without saying so, or once sent an absurdly high `seq`."""
        if seq >= run.newest_seq:
            return False
        rising = bool(self._strays) and seq > self._strays[-1]
        self._strays = [*self._strays[-RESTART_FRAMES:], seq] if rising else [seq]
        return len(self._strays) >= RESTART_FRAMES and now_s - self.frame_s >= RESTART_S

    def declare(self, status: StatusMessage, now_s: float) -> bool:
        """Take the source's word for its state. True if that is news."""
        declared = (status.state, status.reason and status.reason[:MAX_REASON_CHARACTERS])
        changed = status.state != self._declared[0]
        self._declared, self.heard_s = declared, now_s
        if changed:
            self._expected_s = now_s
        return changed

    def note_result(self, arrival: Arrival, status: Status, packed: bytes, now_s: float) -> None:
        run = arrival.run
        self.dropped_in_run = run.dropped_before(arrival.message.frame.seq)
        run.processed += 1
        run.failures_in_a_row = 0
        run.patience = max(1, run.patience // 2)
        self.counts.processed += 1
        self.status, self.newest_result = status, packed
        self.latency_ms = (now_s - arrival.received_s) * 1e3
        if status == "tracking":
            self.tracked_s = now_s

    def note_fault(self, cause: str, now_s: float) -> None:
        self._fault = (now_s, cause)

    def condition(self, now_s: float) -> tuple[SourceState, str | None]:
        """The state to publish, and its reason."""
        if not self.origin.connected:
            return "disconnected", "The connection to the source is lost."
        if self._declared[0] != "live":
            return self._declared
        failing = self.run is not None and self.run.failures_in_a_row > 1
        silent_s = now_s - self._expected_s
        if now_s - self._fault[0] < SILENCE_S and (failing or silent_s >= SILENCE_S):
            return "misconfigured", f"Frames are rejected: {self._fault[1]}."
        if silent_s >= SILENCE_S:
            return "disconnected", f"No frames for {silent_s:.0f} s."
        return self._declared

    def summary(self, now_s: float) -> dict[str, Any]:
        state, reason = self.condition(now_s)
        return {
            "stream": self.name,
            "state": state,
            "reason": reason,
            "run": self.run.name if self.run else None,
            "status": self.status,
            "rate_hz": self.rate_hz,
            "latency_ms": self.latency_ms,
            "received": self.counts.received,
            "processed": self.counts.processed,
            "dropped": self.dropped_in_run,
            "refusal": self.refusal,
        }

    def add_action(self, action: Action, now_s: float) -> None:
        if len(self._actions) >= MAX_WAITING_ACTIONS:
            raise InputError(f"{len(self._actions)} actions are already waiting for a frame")
        self._actions.append((now_s, action))
        self.refusal = None

    def take_actions(self, now_s: float) -> tuple[Action, ...]:
        """The actions for the next step. Old points are not: the probe has moved since."""
        if not self._actions:
            return ()
        waiting, self._actions = self._actions, []
        fresh = tuple(
            action
            for given_s, action in waiting
            if not action.points_mm or now_s - given_s < POINTS_LIFETIME_S
        )
        if len(fresh) < len(waiting):
            self.refusal = "No frame followed the points in time; place them again."
        return fresh

    def note_lost_worker(self, arrival: Arrival) -> None:
        """The frame's actions go with the next one instead."""
        arrival.run.patience = min(2 * arrival.run.patience, MAX_PATIENCE)
        arrival.run.step_s = math.inf
        self._actions[:0] = [(arrival.dispatched_s, action) for action in arrival.actions]

    def measure_rate(self, now_s: float) -> None:
        """Smoothed, since a second holds a whole number of frames."""
        then_s, processed = self._rate_mark
        if now_s - then_s < 0.5:
            return
        rate_hz = (self.counts.processed - processed) / (now_s - then_s)
        steady = abs(rate_hz - self.rate_hz) < 0.1 * self.rate_hz
        self.rate_hz = (rate_hz + 3 * self.rate_hz) / 4 if steady else rate_hz
        self._rate_mark = (now_s, self.counts.processed)
