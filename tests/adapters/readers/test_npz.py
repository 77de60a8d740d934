import numpy as np
import pytest

from intima_adapters.readers import Calibration, npz, open_sequence
from intima_engine import Geometry, InputError
from tests.adapters.readers.writers import noise, read_all, write_npz

both_ways = pytest.mark.parametrize("save", [np.savez, np.savez_compressed])


@both_ways
@pytest.mark.parametrize("order", "CF")
def test_frames_and_calibration_come_back(tmp_path, monkeypatch, save, order):
    monkeypatch.setattr(npz, "_FORTRAN_BLOCK_BYTES", 2 * 12 * 40 * 2)
    path = write_npz(tmp_path / "a.npz", np.asarray(noise(), order=order), save)
    data, geometry, times_s = read_all(path)
    assert np.array_equal(data, noise())
    assert geometry == Geometry("rf", 12, 40, 0.02, 0.15)
    assert times_s[:3] == [0, 0.052632, 0.105263]


def test_compressed_frames_can_be_read_in_any_order(tmp_path):
    frames = noise(frames=24, lines=128, samples=1200) // 4096
    with open_sequence(write_npz(tmp_path / "a.npz", frames, np.savez_compressed)) as sequence:
        for index in [23, 0, 15, 14, 14, 22, 7, 23]:
            assert np.array_equal(sequence[index].data, frames[index])


@pytest.mark.parametrize(
    ("stored", "read"),
    [(">i2", "i2"), ("i1", "i2"), ("u2", "f4"), ("i8", "f4"), ("f8", "f4"), ("u1", "u1")],
)
def test_samples_take_a_type_of_the_wire(tmp_path, stored, read):
    frames = noise(np.uint8) // 2
    data, _, _ = read_all(write_npz(tmp_path / "a.npz", frames.astype(stored)))
    assert data.dtype == read
    assert np.array_equal(data, frames)


def test_fields_may_be_saved_loosely(tmp_path):
    path = write_npz(tmp_path / "a.npz", noise()[0], kind=b"RF", axial_step_mm=[0.02])
    data, geometry, _ = read_all(path)
    assert np.array_equal(data, noise()[:1])
    assert geometry == Geometry("rf", 12, 40, 0.02, 0.15)


def test_stored_times_beat_the_rate_and_a_given_rate_beats_both(tmp_path):
    path = write_npz(tmp_path / "a.npz", noise(frames=3), time_s=[10, 10.5, 12])
    assert read_all(path)[2] == [0, 0.5, 2]
    assert read_all(path, Calibration(frame_rate_hz=10))[2] == [0, 0.1, 0.2]


@both_ways
def test_reference_curves(tmp_path, save):
    li_mm = np.asfortranarray(np.random.default_rng(0).random((5, 12)))
    li_mm[1:] = np.nan
    path = write_npz(tmp_path / "a.npz", noise(), save, li_mm=li_mm, ma_mm=li_mm + 1)
    with open_sequence(path) as sequence:
        np.testing.assert_array_equal(sequence.reference().li_mm, li_mm)
        np.testing.assert_array_equal(sequence.reference().ma_mm, li_mm + 1)


@pytest.mark.parametrize(
    ("frames", "changes", "cause"),
    [
        (np.array([{}], object), {}, "pickled"),
        (noise(), {"kind": np.array("rf", object)}, "pickled"),
        (noise(), {"kind": "doppler"}, "kind is 'doppler'"),
        (noise(), {"kind": None}, "give --kind"),
        (noise(), {"kind": "iq"}, "iq is complex"),
        (noise(), {"axial_step_mm": None}, "give --axial-step-mm [(]"),
        (noise(), {"axial_step_mm": 1.925e-5}, "axial_step_mm is 1.925e-05"),
        (noise(), {"lateral_step_mm": np.nan}, "lateral_step_mm is nan"),
        (noise(), {"lateral_step_mm": "wide"}, "one number"),
        (noise(), {"frame_rate_hz": 0}, "frame rate"),
        (noise(), {"time_s": [0, 1]}, "one number for each frame"),
        (noise()[:0], {}, "no frames"),
        (noise()[None], {}, r"shape \(1, 5, 12, 40\)"),
        (noise(lines=2), {}, "number of lines"),
    ],
)
def test_refusals_name_the_file_and_the_cause(tmp_path, frames, changes, cause):
    with pytest.raises(InputError, match=f"a.npz: .*{cause}"):
        open_sequence(write_npz(tmp_path / "a.npz", frames, **changes))


@both_ways
def test_a_flipped_bit_is_noticed_by_the_last_frame(tmp_path, save):
    path = write_npz(tmp_path / "a.npz", noise(frames=50), save)
    damaged = bytearray(path.read_bytes())
    damaged[30_000] ^= 1
    path.write_bytes(damaged)
    with pytest.raises(InputError, match="damaged"):
        read_all(path)


@pytest.mark.parametrize("rate_hz", [0, np.nan])
def test_a_still_needs_no_frame_rate(tmp_path, rate_hz):
    path = write_npz(tmp_path / "a.npz", noise(frames=1), frame_rate_hz=rate_hz)
    assert read_all(path)[2] == [0]
