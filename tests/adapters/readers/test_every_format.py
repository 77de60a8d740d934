"""What holds for all the readers: real files, damage of any kind, and memory."""

import os
import struct
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from intima_adapters.readers import Calibration, open_sequence, stream_name
from intima_engine import InputError
from tests.adapters.readers import writers
from tests.adapters.readers.writers import STEPS, noise, read_all
from tests.needs import shared

WRITERS = {
    "stored.npz": writers.write_npz,
    "deflated.npz": lambda path, frames: writers.write_npz(path, frames, np.savez_compressed),
    "a.bpr": writers.write_ultrasonix,
    "a.b8": writers.write_ultrasonix,
    "plain.mha": writers.write_mha,
    "deflated.mha": lambda path, frames: writers.write_mha(path, frames, compressed=True),
    "a.raw": writers.write_clarius,
    "a.tiff": writers.write_pictures,
    "a.png": writers.write_pictures,
    "a.dcm": writers.write_dicom,
}


@pytest.mark.parametrize(
    ("name", "given_mm", "shape", "kind", "steps_mm"),
    [
        ("sonix/linear-phantom.rf", (), (2, 256, 2864), "rf", (0.01925, 0.15)),
        ("sonix/linear-phantom.b8", (0.107, 0.107), (2, 358, 465), "bmode", (0.107, 0.107)),
        ("sonix/transverse-neck.bpr", (), (20, 256, 520), "bmode", (0.077, 0.15)),
        ("plus/UltrasonixLinearRfData.igs.mha", (0.02, 0.15), (1, 256, 2080), "rf", (0.02, 0.15)),
        ("real/clarius/carotid_env.raw", (None, 0.126), (1, 304, 592), "bmode", (0.0513, 0.126)),
        ("real/cubs-110.tiff", (0.08, 0.08), (1, 800, 652), "bmode", (0.08, 0.08)),
        ("real/carotid-cine.npz", (), (50, 361, 261), "bmode", (0.06, 0.06)),
    ],
)
def test_real_files_are_read(name, given_mm, shape, kind, steps_mm):
    data, geometry, _ = read_all(shared(name), Calibration(*given_mm))
    assert (data.shape, geometry.kind) == (shape, kind)
    assert (geometry.axial_step_mm, geometry.lateral_step_mm) == pytest.approx(steps_mm, rel=1e-3)


def test_the_real_plus_file_has_the_probes_ringing_at_the_top():
    data, _, _ = read_all(shared("plus/UltrasonixLinearRfData.igs.mha"), STEPS)
    assert data[0, :, :200].std() > 5 * data[0, :, -200:].std()


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("sonix/convex.rf", "curved.*C5-2/60"),
        ("sonix/phased.rf", "phased"),
        ("sonix/garbage-header.rf", "header is damaged"),
        ("sonix/header-only.bpr", "no frames"),
        ("sonix/linear-phantom.b8", "calibration is missing"),
        ("plus/UltrasonixLinearRfData.igs.mha", "calibration is missing"),
        ("real/cubs-047.tiff", "calibration is missing"),
    ],
)
def test_real_files_are_refused(name, cause):
    with pytest.raises(InputError, match=cause):
        open_sequence(shared(name))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("gone.rf", None, "No such file"),
        ("a.rf", b"", "empty"),
        ("a.docx", b"text", "not supported; Intima reads .npz"),
        ("a_rf.raw.lzo", b"text", "lzop -d"),
    ],
)
def test_files_that_no_reader_takes(tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        open_sequence(tmp_path / name)


def test_any_file_name_gives_a_stream_name(tmp_path):
    names = ["Côté gauche (2).rf", "頸動脈.rf", "x" * 99 + ".rf"]
    assert [stream_name(tmp_path / n) for n in names] == ["Cote-gauche-2", "file", "x" * 64]


@pytest.fixture(scope="module", params=WRITERS)
def sound(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("sound") / request.param
    return path, WRITERS[request.param](path, noise(np.uint8, frames=3)).read_bytes()


@given(
    changes=st.dictionaries(
        st.integers(-200, 600), st.sampled_from(b"\0\1\x7f\xff9- \n"), max_size=4
    ),
    kept=st.none() | st.integers(1, 1500),
)
def test_damage_gives_frames_or_a_one_line_refusal(sound, changes, kept):
    path, damaged = sound[0], bytearray(sound[1])
    for offset, value in changes.items():
        damaged[offset] = value
    path.write_bytes(damaged[:kept])
    try:
        data, geometry, _ = read_all(path, STEPS)
    except InputError as error:
        verdict = str(error)
    else:
        verdict = f"{path}: read"
        assert data.shape[1:] == (geometry.lines, geometry.samples)
    assert verdict.startswith(f"{path}: ")
    assert "\n" not in verdict


MEMORY_PROBE = """
import resource, sys
import pydicom, PIL.TiffImagePlugin
from intima_adapters.readers import Calibration, open_sequence
for path in sys.argv[1:]:
    with open_sequence(path, Calibration(0.05, 0.1, 20)) as sequence:
        for index in [*range(min(len(sequence), 100)), -1, 0]:
            sequence[index]
    print(len(sequence), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024)
"""


def test_memory_does_not_grow_with_the_file(tmp_path):
    """Files of 4 GB where the format can leave them sparse, and else of 100 frames of 1 MB."""
    shape, one = (4000, 512, 2048), np.zeros((1, 512, 2048), np.uint8)
    headers = {
        "a.bpr": writers.ultrasonix_header(shape, 2, ld=512),
        "a.mha": writers.mha_header(shape, one.dtype),
        "a.raw": struct.pack("<5I", 1, *shape, 1),
        "a.dcm": writers.write_dicom(tmp_path / "a.dcm", one, NumberOfFrames=4000).read_bytes(),
    }
    for name, header in headers.items():
        (tmp_path / name).write_bytes(header)
        os.truncate(tmp_path / name, len(header) + 4000 * (one.nbytes + 8 * (name == "a.raw")))
    hundred = np.broadcast_to(one, (100, *shape[1:]))
    writers.write_mha(tmp_path / "b.mha", hundred, compressed=True)
    writers.write_npz(tmp_path / "a.npz", hundred)
    writers.write_npz(tmp_path / "b.npz", hundred, np.savez_compressed)
    writers.write_pictures(tmp_path / "a.tiff", hundred, compression="packbits")
    paths = [writers.write_npz(tmp_path / "small.npz", one)]
    paths += [tmp_path / name for name in (*headers, "b.mha", "a.npz", "b.npz", "a.tiff")]
    # Through a shell, since a process that is forked from this one starts with its peak.
    command = ["sh", "-c", '"$@"; exit', "sh", sys.executable, "-c", MEMORY_PROBE, *paths]
    output = subprocess.run(command, capture_output=True, check=True).stdout
    frames, peaks_mb = np.array(output.split(), int).reshape(-1, 2).T
    assert frames.tolist() == [1, *[4000] * 4, *[100] * 4]
    assert peaks_mb[-1] - peaks_mb[0] < 25
