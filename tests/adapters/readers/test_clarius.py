import os

import numpy as np
import pytest

from intima_adapters.readers import Calibration, open_sequence
from intima_engine import InputError
from tests.adapters.readers.writers import CLARIUS_YML, STEPS, noise, read_all, write_clarius

PITCH = Calibration(lateral_step_mm=0.1)
PAIRS = noise(samples=80).reshape(5, 12, 40, 2)


@pytest.mark.parametrize(
    ("kind", "stored", "expected"),
    [("rf", noise(), noise()), ("bmode", *[noise(np.uint8)] * 2), ("iq", PAIRS, PAIRS @ [1, 1j])],
)
def test_each_kind_with_its_depths_and_times(tmp_path, kind, stored, expected):
    data, geometry, times_s = read_all(write_clarius(tmp_path / "a_x.raw", stored), PITCH)
    assert np.array_equal(data, expected)
    assert geometry.kind == kind
    assert geometry.axial_step_mm == pytest.approx(1.54 / 60)
    assert geometry.depth_origin_mm == pytest.approx(62 * 1.54 / 60)
    assert times_s == [0, 0.05, 0.1, 0.15, 0.2]


def test_a_cut_off_file_without_its_yml_reads_with_given_steps(tmp_path):
    path = write_clarius(tmp_path / "a.raw", noise(), yml=None)
    os.truncate(path, path.stat().st_size - 1)
    assert np.array_equal(read_all(path, STEPS)[0], noise()[:4])


@pytest.mark.parametrize(
    ("yml", "calibration", "cause"),
    [
        (CLARIUS_YML, None, "give --lateral-step-mm .*0.5000 times the probe's element pitch"),
        (None, PITCH, "give --axial-step-mm .*yml"),
        (CLARIUS_YML.replace("angle: 0", "angle: -12.5"), PITCH, "no rectangular grid"),
        (CLARIUS_YML + "probe:\n  radius: 45\n", PITCH, "curved"),
    ],
)
def test_refusals(tmp_path, yml, calibration, cause):
    with pytest.raises(InputError, match=cause):
        open_sequence(write_clarius(tmp_path / "a.raw", noise(), yml), calibration)
