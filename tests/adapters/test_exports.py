import csv
import io
import json
from dataclasses import replace

import numpy as np
import pytest

from intima_adapters.analysis import Analysed
from intima_adapters.exports import atomic_path, csv_line, write_results
from intima_adapters.readers import Cue
from intima_engine import Frame, Plaque, Result

FRAME = Frame.of(np.zeros((12, 100), np.int16), "rf", 0.1, 0.5, depth_origin_mm=2.0)
TRACKING = Result(
    seq=1,
    time_s=0.05,
    status="tracking",
    x_mm=np.array([0.5, 1.5, 2.5, 3.5, 4.5]),
    li_mm=np.array([5.03, 5.23, 5.43, 5.63, 5.83]),
    ma_mm=np.array([5.73, 5.93, 6.13, 6.33, 6.53]),
    valid=np.array([True, True, True, False, True]),
    near_mm=np.array([np.nan, 3, 3, 3, 3]),
    imt_mm=0.7,
    plaques=(Plaque(1, 2, 1.6, 1.2), Plaque(3, 4, 2.1, 1.5)),
)
SEARCHING = Result(0, 0.0, "searching", 'No wall, "yet"')


def exported(format_, results=(SEARCHING, TRACKING)):
    items = [Analysed(r.seq, FRAME, r, Cue("a", "=cmd|é"), None, 0.001, 0.002) for r in results]
    output = io.BytesIO()
    write_results(output, format_, items, len(items))
    return output.getvalue()


def test_json_lines_are_strict_json():
    lines = exported("jsonl").splitlines()
    first, second = (json.loads(line, parse_constant=pytest.fail) for line in lines)
    assert (first["seq"], first["imt_mm"], first["x_mm"]) == (0, None, [])
    assert second["li_mm"] == TRACKING.li_mm.tolist()
    assert second["near_mm"][0] is None
    assert second["latency_ms"] == {"engine": 1, "total": 2}


def test_csv_has_a_row_a_frame_and_claims_nothing_unseen():
    shadowed = replace(TRACKING, plaques=(Plaque(1, 2, 1.6, 1.2), Plaque(3, 4, None, None)))
    text = exported("csv", (SEARCHING, TRACKING, shadowed)).decode()
    rows = list(csv.DictReader(io.StringIO(text)))
    columns = ("imt_mm", "plaques", "plaque_max_thickness_mm", "reason")
    assert [[row[column] for column in columns] for row in rows] == [
        ["", "", "", 'No wall, "yet"'],
        ["0.7", "2", "2.1", ""],
        ["0.7", "2", "", ""],
    ]
    assert rows[0]["run"] == "'=cmd|é"


def test_text_never_becomes_a_formula_and_numbers_stay_numbers():
    assert csv_line(["+1", "-x", "@a", -1.5, None]) == b"'+1,'-x,'@a,-1.5,\r\n"


def test_npz_holds_curves_by_line_and_the_mask_between_them():
    with np.load(io.BytesIO(exported("npz"))) as saved:
        saved = dict(saved)
    assert (saved["v"], saved["kind"], saved["depth_origin_mm"]) == (1, "rf", 2.0)
    assert saved["status"].tolist() == ["searching", "tracking"]
    np.testing.assert_array_equal(saved["imt_mm"], [np.nan, 0.7])
    np.testing.assert_allclose(saved["li_mm"][1, :4], [np.nan, 5.03, 5.13, 5.23])
    assert np.isnan(saved["li_mm"][0]).all()
    assert np.flatnonzero(saved["valid"][1]).tolist() == [1, 2, 3, 4, 5, 9]
    expected = np.zeros((2, 12, 100), bool)
    for line in (1, 2, 3, 4, 5, 9):
        expected[1, line, 30 + line : 37 + line] = True
    assert np.array_equal(saved["mask"], expected)


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("old")

    def interrupted():
        with atomic_path(path) as part:
            part.write_text("half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("a.csv", "old")]
