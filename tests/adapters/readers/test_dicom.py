import os

import numpy as np
import pytest
from pydicom import examples, uid

from intima_adapters.readers import Calibration, open_sequence
from intima_engine import Geometry, InputError
from tests.adapters.readers.writers import STEPS, dicom_region, noise, read_all, write_dicom

SCREENS = noise(np.uint8, lines=40, samples=60)


@pytest.mark.parametrize("syntax", [None, uid.ImplicitVRLittleEndian, uid.RLELossless])
def test_a_cine_is_cropped_and_scaled_by_its_tissue_region(tmp_path, syntax):
    regions = [
        dicom_region(0, 50, 39, 59, data_type=10, units=4),
        dicom_region(10, 10, 20, 20, data_type=2, delta_cm=(1, 1)),
        dicom_region(4, 6, 33, 45),
    ]
    path = write_dicom(tmp_path / "1.2.840.1", SCREENS, regions, syntax=syntax)
    data, geometry, times_s = read_all(path)
    assert np.array_equal(data, SCREENS[:, 4:34, 6:46])
    assert geometry == Geometry("bmode", 30, 40, 0.05, 0.1)
    assert times_s == [0, 0.04, 0.08, 0.12, 0.16]


@pytest.mark.parametrize(
    ("stored", "colour"),
    [(np.repeat(SCREENS[:1, ..., None], 3, 3), "RGB"), (255 - SCREENS[:1], "MONOCHROME1")],
)
def test_a_still_in_colour_or_inverted_becomes_the_same_grey(tmp_path, stored, colour):
    path = write_dicom(tmp_path / "IM_0001", stored, colour=colour)
    assert np.array_equal(read_all(path)[0], SCREENS[:1])


def test_uneven_times_and_the_cine_rate(tmp_path):
    path = write_dicom(tmp_path / "a.dcm", SCREENS[:3], FrameTimeVector=[0, 30, 50])
    assert read_all(path)[2] == [0, 0.03, 0.08]
    assert read_all(write_dicom(path, SCREENS[:3], FrameTime=None, CineRate=10))[2] == [0, 0.1, 0.2]


@pytest.mark.parametrize(("syntax", "lost_bytes"), [(None, 1), (uid.RLELossless, 100)])
def test_a_cut_off_cine_gives_every_whole_frame(tmp_path, caplog, syntax, lost_bytes):
    path = write_dicom(tmp_path / "a.dcm", SCREENS, syntax=syntax)
    os.truncate(path, path.stat().st_size - lost_bytes)
    assert np.array_equal(read_all(path)[0], SCREENS[:4])
    assert "4 whole frames of the 5" in caplog.text


def test_nothing_about_the_patient_is_shown(tmp_path):
    with open_sequence(write_dicom(tmp_path / "a.dcm", SCREENS)) as sequence:
        assert "Secret" not in str(sequence.details)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"regions": [], "PixelSpacing": [0.1, 0.1]}, "no ultrasound region"),
        ({"regions": [dicom_region(0, 0, 39, 59, units=4)]}, "no ultrasound region"),
        ({"regions": [dicom_region(0, 0, 30, 70)]}, "resized"),
        ({"Modality": "CT"}, "modality is 'CT'"),
        ({"syntax": uid.DeflatedExplicitVRLittleEndian}, "Deflated"),
    ],
)
def test_refusals(tmp_path, changes, cause):
    with pytest.raises(InputError, match=cause):
        open_sequence(write_dicom(tmp_path / "a.dcm", SCREENS, **changes))


def test_a_scanners_palette_still():
    data, geometry, _ = read_all(examples.get_path("palette_color"))
    assert data.shape == (1, 680, 290)
    assert geometry.axial_step_mm == pytest.approx(0.26229, abs=1e-5)
    assert data.max() > 200 > 20 > np.median(data)


def test_a_scanners_jpeg_cine_that_was_shrunk_needs_its_steps():
    path = examples.get_path("ybr_color")
    with pytest.raises(InputError, match="resized"):
        open_sequence(path)
    data, _, times_s = read_all(path, Calibration(STEPS.axial_step_mm, STEPS.lateral_step_mm))
    assert data.shape == (30, 320, 240)
    assert times_s[1] == 0.033333


@pytest.mark.parametrize(("lost_bytes", "frames"), [(8, 30), (100, 29)])
def test_a_scanners_jpeg_cine_that_was_cut_off(tmp_path, lost_bytes, frames):
    whole, cut = examples.get_path("ybr_color"), tmp_path / "cut.dcm"
    cut.write_bytes(whole.read_bytes()[:-lost_bytes])
    assert np.array_equal(read_all(cut, STEPS)[0], read_all(whole, STEPS)[0][:frames])
