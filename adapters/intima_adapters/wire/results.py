"""The result message: the one place where a `Result` becomes plain values."""

from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np

from intima_adapters.wire.messages import VERSION
from intima_engine import Plaque, Result

_encoder = msgspec.msgpack.Encoder()
_EMPTY_MAP = _encoder.encode({})


def result_map(
    result: Result, stream: str, run: str, dropped: int, latency_ms: Mapping[str, float]
) -> dict[str, Any]:
    """All of `result`, as values that msgpack and JSON both carry exactly."""
    measurements = _plain(result.measurements)
    return {
        "v": VERSION,
        "stream": stream,
        "run": run,
        "seq": int(result.seq),
        "time_s": float(result.time_s),
        "status": result.status,
        "reason": result.reason,
        "x_mm": result.x_mm.tolist(),
        "li_mm": result.li_mm.tolist(),
        "ma_mm": result.ma_mm.tolist(),
        "valid": result.valid.tolist(),
        # NaN alone differs from itself, and this test is the cheapest for a list.
        "near_mm": [depth if depth == depth else None for depth in result.near_mm.tolist()],
        "imt_mm": _plain(result.imt_mm),
        "diameter_mm": _plain(result.diameter_mm),
        "plaques": [_plaque_map(plaque) for plaque in result.plaques],
        "guided": bool(result.guided),
        "measurements": measurements | {"beats": list(measurements["beats"])},
        "dropped": dropped,
        "latency_ms": dict(latency_ms),  # Last, for `encode_untimed`.
    }


def encode_untimed(result: Result, stream: str, run: str, dropped: int) -> bytes:
    """The encoded map up to the value of `latency_ms`, which only the publisher can know.

    So a worker does the encoding, and the event loop only calls `with_latency`.
    """
    return _encoder.encode(result_map(result, stream, run, dropped, {})).removesuffix(_EMPTY_MAP)


def with_latency(untimed: bytes | memoryview, latency_ms: Mapping[str, float]) -> bytes:
    return b"".join((untimed, _encoder.encode(latency_ms)))


def _plaque_map(plaque: Plaque) -> dict[str, Any]:
    return {
        **_plain(plaque),
        "length_mm": float(plaque.length_mm),
        "criteria": list(plaque.criteria),
    }


def _plain(value: object) -> Any:
    return msgspec.to_builtins(value, enc_hook=_python_number)


def _python_number(value: np.generic) -> Any:
    return value.item()
