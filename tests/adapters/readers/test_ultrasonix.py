import os

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from intima_adapters.readers import Calibration, open_sequence
from intima_engine import Geometry, InputError
from tests.adapters.phantom import simulator
from tests.adapters.readers.writers import (
    STEPS,
    noise,
    read_all,
    ultrasonix_header,
    write_ultrasonix,
)
from tests.needs import shared

SIDE_FILE = """<?xml version="1.0" encoding="UTF-8"?><object xmlns=""><regions><region name="B">
<DeltaPerPixelX unit="µm">64.0</DeltaPerPixelX><DeltaPerPixelY unit="µm">60.0</DeltaPerPixelY>
</region></regions></object>"""


@pytest.mark.parametrize("tagged", [False, True])
@pytest.mark.parametrize("frames", [1, 2, 9])
def test_rf_with_and_without_tags(tmp_path, caplog, tagged, frames):
    path = write_ultrasonix(tmp_path / "Côté gauche.RF", noise(frames=frames), tagged)
    data, geometry, _ = read_all(path)
    assert np.array_equal(data, noise(frames=frames))
    assert geometry == Geometry("rf", 12, 40, 0.01925, 0.15)
    assert not caplog.records


@given(
    tagged=st.booleans(), whole=st.integers(1, 7), more=st.integers(32, 950), seed=st.integers(0)
)
def test_a_cut_off_file_gives_every_whole_frame(tmp_path_factory, tagged, whole, more, seed):
    frames = noise(frames=8, seed=seed) // 1024  # Quiet samples are the likeliest to pass for tags.
    path = write_ultrasonix(tmp_path_factory.getbasetemp() / "cut.rf", frames, tagged)
    os.truncate(path, 76 + whole * (960 + 4 * tagged) + more)
    assert np.array_equal(read_all(path)[0], frames[:whole])


@pytest.mark.parametrize(("tagged", "size"), [(False, 2 * 960), (True, 2 * 964), (True, 5 * 960)])
def test_a_cut_at_a_telling_size_warns(tmp_path, caplog, tagged, size):
    path = write_ultrasonix(tmp_path / "a.rf", noise(), tagged)
    os.truncate(path, 76 + size)
    whole = size // (964 if tagged else 960)
    assert np.array_equal(read_all(path)[0], noise()[:whole])
    assert f"cut off: reading {whole} whole frames of the 5" in caplog.text


def write_cut_off(path, frames, tags, kept_frames):
    data = b"".join(tag + frame.tobytes() for tag, frame in zip(tags, frames, strict=True))
    path.write_bytes(ultrasonix_header(frames.shape) + data[: int(len(data) * kept_frames / 8)])
    return path


def as_tags(numbers):
    return [np.int32(number).tobytes() for number in numbers]


@pytest.fixture(scope="module")
def scan():
    return np.stack([frame.data for frame in simulator().frames(8)])


@pytest.mark.parametrize("kept_frames", [1.5, 2.001, 6.7])
@pytest.mark.parametrize(
    "numbers", [[0] * 8, [7] * 8, range(8, 0, -1), [90, 0, 1, 2, 3, 4, 5, 6], range(0, 800, 100)]
)
def test_a_cut_off_file_whose_tags_do_not_count_up_is_read_in_step(
    tmp_path, scan, numbers, kept_frames
):
    path = write_cut_off(tmp_path / "a.rf", scan, as_tags(numbers), kept_frames)
    assert np.array_equal(read_all(path)[0], scan[: int(kept_frames)])


def test_blank_first_samples_are_not_taken_for_tags(tmp_path, scan):
    blanked = scan * (np.arange(scan.shape[2]) >= 40)
    path = write_cut_off(tmp_path / "a.rf", blanked, [b""] * 8, 6.7)
    assert np.array_equal(read_all(path)[0], blanked[:6])


def test_a_cut_off_file_that_could_be_read_either_way_is_refused(tmp_path, scan):
    unlike_frames = (noise(frames=8), as_tags([7] * 8))
    unlike_tags = (scan, as_tags(np.random.default_rng(0).integers(2**31, size=8)))
    for frames, tags in (unlike_frames, unlike_tags):
        with pytest.raises(InputError, match=r"cut off.*4-byte tag"):
            open_sequence(write_cut_off(tmp_path / "a.rf", frames, tags, 6.7))


@pytest.mark.parametrize("kept_frames", [6.7, 8])
def test_a_compounded_file_is_refused(tmp_path, scan, kept_frames):
    tags = [tag + b"\3\0\0\0" for tag in as_tags(range(8))]
    with pytest.raises(InputError, match="compounding off"):
        open_sequence(write_cut_off(tmp_path / "a.rf", scan, tags, kept_frames))


@pytest.mark.parametrize("name", ["linear-phantom.rf", "linear-phantom.b8", "transverse-neck.bpr"])
def test_a_real_file_that_is_cut_off_gives_its_whole_frames(tmp_path, name):
    whole = shared(f"sonix/{name}")
    (tmp_path / name).write_bytes(whole.read_bytes()[:-1000])
    assert np.array_equal(read_all(tmp_path / name, STEPS)[0], read_all(whole, STEPS)[0][:-1])


def test_a_part_sector_keeps_the_line_spacing_of_the_whole_array(tmp_path):
    path = write_ultrasonix(tmp_path / "a.bpr", noise(np.uint8), probe=7, sf=10**7, ld=128)
    assert read_all(path)[1] == Geometry("bmode", 12, 40, 0.077, 0.46)


def test_pulse_inversion_firings_are_summed_without_overflow(tmp_path):
    firings = noise(lines=128)
    data, geometry, _ = read_all(write_ultrasonix(tmp_path / "a.rf", firings, ld=64))
    assert np.array_equal(data, firings[:, ::2].astype(int) + firings[:, 1::2])
    assert geometry.lateral_step_mm == 0.6


@pytest.mark.parametrize(
    ("header", "cause"),
    [
        ({"probe": 10}, "curved.*C5-2/60.*linear probe"),
        ({"probe": 29}, "phased"),
        ({"probe": 99}, "give --lateral-step-mm .*id 99"),
        ({"ld": 0}, "give --lateral-step-mm"),
        ({"sf": 0}, "give --axial-step-mm"),
        ({"sf": -1}, "impossible"),
        ({"ld": 10}, "steered"),
    ],
)
def test_refusals(tmp_path, header, cause):
    with pytest.raises(InputError, match=cause):
        open_sequence(write_ultrasonix(tmp_path / "a.rf", noise(), **header))


def test_given_steps_replace_the_headers_aloud_but_never_admit_a_curved_probe(tmp_path, caplog):
    path = write_ultrasonix(tmp_path / "a.rf", noise())
    assert read_all(path, Calibration(lateral_step_mm=0.1524))[1].lateral_step_mm == 0.1524
    assert "replaces the file's own 0.15 mm" in caplog.text
    with pytest.raises(InputError, match="curved"):
        open_sequence(write_ultrasonix(path, noise(), probe=5), STEPS)


@pytest.mark.parametrize("tagged", [False, True])
def test_a_picture_is_cropped_and_scaled_by_its_side_file(tmp_path, tagged):
    screens = noise(np.uint8, lines=30, samples=60)
    corners = (5, 10, 25, 10, 25, 50, 5, 50)
    path = write_ultrasonix(tmp_path / "exam.b8", screens, tagged, corners=corners, sf=0, ld=0)
    with pytest.raises(InputError, match="give --axial-step-mm and --lateral-step-mm"):
        open_sequence(path)
    (tmp_path / "EXAM.AVI.XML").write_text(SIDE_FILE, "utf-8")
    data, geometry, _ = read_all(path)
    assert np.array_equal(data, screens[:, 5:25, 10:50])
    assert geometry == Geometry("bmode", 20, 40, 0.06, 0.064)
