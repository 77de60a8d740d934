import os

import numpy as np
import pytest

from intima_adapters.readers import Calibration, open_sequence
from intima_engine import Geometry, InputError
from tests.adapters.readers.writers import STEPS, mha_header, noise, read_all, write_mha

STORED = {
    "FM": lambda frames: frames,
    "NM": lambda frames: frames[:, :, ::-1],
    "FU": lambda frames: frames[:, ::-1],
    "NU": lambda frames: frames[:, ::-1, ::-1],
    "MF": lambda frames: frames.swapaxes(1, 2),
    "UF": lambda frames: frames.swapaxes(1, 2)[:, :, ::-1],
    "MN": lambda frames: frames.swapaxes(1, 2)[:, ::-1],
    "UN": lambda frames: frames.swapaxes(1, 2)[:, ::-1, ::-1],
}


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("orientation", [*STORED, "MFA", "und"])
def test_every_orientation_comes_out_upright(tmp_path, orientation, compressed):
    stored = STORED[orientation[:2].upper()](noise())
    path = tmp_path / "a.igs.mha"
    write_mha(path, stored, compressed, UltrasoundImageOrientation=orientation)
    data, geometry, times_s = read_all(path, Calibration(0.05, 0.1))
    assert np.array_equal(data, noise())
    assert geometry == Geometry("rf", 12, 40, 0.05, 0.1)
    assert times_s == [0, 0.06, 0.14, 0.24, 0.36]


def test_iq_pairs_stay_pairs_when_depth_is_reversed(tmp_path):
    pairs = noise(samples=80).reshape(5, 12, 40, 2)
    stored = pairs[:, :, ::-1].reshape(5, 12, 80)
    fields = {"UltrasoundImageOrientation": "NM", "UltrasoundImageType": "RF_IQ_LINE"}
    data, geometry, _ = read_all(write_mha(tmp_path / "a.mha", stored, **fields), STEPS)
    assert geometry.kind == "iq"
    assert np.array_equal(data, pairs @ [1, 1j])


def test_colour_and_big_endian(tmp_path):
    rgb = np.repeat(noise(np.uint8)[..., None], 3, axis=3)
    fields = {"UltrasoundImageType": "RGB_COLOR", "ElementNumberOfChannels": 3}
    assert np.array_equal(
        read_all(write_mha(tmp_path / "a.mha", rgb, **fields), STEPS)[0], rgb[..., 0]
    )
    path = write_mha(tmp_path / "b.mha", noise().astype(">i2"))
    assert np.array_equal(read_all(path, STEPS)[0], noise())


def test_a_windows_header_with_its_data_beside_it(tmp_path):
    header = mha_header(noise().shape, noise().dtype, ElementDataFile="Exam 1.raw")
    (tmp_path / "a.mhd").write_bytes(header.replace(b"\n", b"\r\n").rstrip())
    noise().tofile(tmp_path / "exam 1.RAW")
    assert np.array_equal(read_all(tmp_path / "a.mhd", STEPS)[0], noise())


def test_invalid_frames_are_left_out_and_the_rest_keep_their_times(tmp_path, caplog):
    path = write_mha(tmp_path / "a.mha", noise(), Seq_Frame0001_ImageStatus="INVALID")
    data, _, times_s = read_all(path, Calibration(0.05, 0.1))
    assert np.array_equal(data, noise()[[0, 2, 3, 4]])
    assert times_s == [0, 0.14, 0.24, 0.36]
    assert "1 frames that Plus marked invalid" in caplog.text


@pytest.mark.parametrize("compressed", [False, True])
def test_a_cut_off_file_gives_every_whole_frame(tmp_path, caplog, compressed):
    path = write_mha(tmp_path / "a.mha", noise(), compressed)
    os.truncate(path, path.stat().st_size - 1200)
    assert np.array_equal(read_all(path, STEPS)[0], noise()[:3])
    assert "3 whole frames of the 5" in caplog.text


def test_calibration_comes_from_sonix_fields_or_a_real_spacing(tmp_path):
    sonix = {"ProbeID": 2, "LineDensity": 128, "SamplingFrequency": 20_000_000}
    fields = {f"Seq_Frame0000_Sonix{name}": value for name, value in sonix.items()}
    path = write_mha(tmp_path / "a.mha", noise(), **fields)
    assert read_all(path)[1] == Geometry("rf", 12, 40, 0.0385, 0.3)
    write_mha(path, noise(), ElementSpacing="0.02 0.2 1")
    assert read_all(path)[1] == Geometry("rf", 12, 40, 0.02, 0.2)
    upright = {"UltrasoundImageOrientation": "MF", "ElementSpacing": "0.2 0.02 1"}
    assert read_all(write_mha(path, STORED["MF"](noise()), **upright))[1].axial_step_mm == 0.02


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({}, "give --axial-step-mm and --lateral-step-mm"),
        ({"UltrasoundImageOrientation": "XX"}, "direction of depth is unknown"),
        ({"DimSize": "40 12 many"}, "DimSize has 'many'"),
        ({"DimSize": "4000000 1200000 5"}, "number of lines"),
        ({"DimSize": "40 12 5 9"}, "2-D frames"),
        ({"ElementType": "MET_STRING"}, "MET_STRING"),
        ({"ElementDataFile": "../a.mha"}, "not beside it"),
        ({"Seq_Frame0000_SonixProbeID": 10}, "curved"),
        ({"CompressedData": True}, "data is damaged"),
    ],
)
def test_refusals(tmp_path, fields, cause):
    with pytest.raises(InputError, match=cause):
        open_sequence(write_mha(tmp_path / "a.mha", noise(), **fields))
