import dataclasses
import json

import msgpack
import numpy as np

from intima_adapters.wire import result_map
from intima_adapters.wire.results import encode_untimed, with_latency
from intima_engine import Beat, Measurements, Plaque, Result, Segment

LATENCY_MS = {"engine": 1.0, "total": 2.0}
RESULT = Result(
    seq=4,
    time_s=0.25,
    status="tracking",
    x_mm=np.array([0.0, 0.1]),
    li_mm=np.array([19.0, 19.1]),
    ma_mm=np.array([19.7, 19.8]),
    valid=np.array([True, False]),
    near_mm=np.array([np.nan, 12.0]),
    imt_mm=np.float64(0.7),
    plaques=(Plaque(np.float64(2), 5.0, None, None, ("ratio",)),),
    guided=np.True_,
    measurements=Measurements(
        Segment(0.0, 10.0, True, 1.0, 0.7, 0.8),
        (Beat(np.int64(1), 2, 0.1, 0.9, 0.7, 0.8, 6.0, 0.5),),
        stable=np.False_,
    ),
)


def test_the_map_carries_all_of_a_result():
    plain = result_map(RESULT, "bed1", "r", 2, LATENCY_MS)
    assert {field.name for field in dataclasses.fields(Result)} - set(plain) == {"stage_s"}
    assert plain["near_mm"] == [None, 12.0]
    assert plain["plaques"][0]["length_mm"] == 3.0
    assert plain["plaques"][0]["criteria"] == ["ratio"]
    assert plain["measurements"]["beats"][0]["distension_mm"] == 0.5


def test_json_msgpack_and_the_workers_encoding_agree_exactly():
    plain = result_map(RESULT, "bed1", "r", 2, LATENCY_MS)
    assert json.loads(json.dumps(plain, allow_nan=False)) == plain
    packed = with_latency(encode_untimed(RESULT, "bed1", "r", 2), LATENCY_MS)
    assert msgpack.unpackb(packed) == plain
