"""Each parser as a function of bytes, with sound inputs to start from.

A target may return or raise `InputError`. Any other exception, or a warning, is a finding.
"""

import contextlib
import io
import struct
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from fastcrc import crc64

from intima_adapters import wire
from intima_adapters.readers import Calibration, UncalibratedError, open_sequence
from intima_adapters.references import References
from intima_adapters.simulator import Scene, Simulator
from intima_adapters.sonix import igtl
from intima_adapters.sonix.preset import Preset
from intima_adapters.sonix.session import Session
from intima_engine import Action, Tracker
from intima_engine.state import dump_state, load_state
from intima_streamer.cli.options.analysis import parse_points
from tests.adapters.readers import writers
from tests.adapters.recording.exams import frame_at
from tests.adapters.sonix import vectors
from tests.adapters.sonix.parsing import parse

SEPARATOR = b"<next>"
RF = writers.noise(frames=2, lines=8, samples=32)
GREY = writers.noise(np.uint8, frames=2, lines=8, samples=32)
SIMULATOR = Simulator(Scene(lines=96, samples=800, depth_mm=11))


@dataclass(frozen=True)
class Target:
    run: Callable[[bytes, Path], None]
    seeds: Callable[[Path], list[bytes]]
    """Both get a folder to work in."""


def read_whole(path):
    try:
        sequence = open_sequence(path)
    except UncalibratedError:
        sequence = open_sequence(path, Calibration(0.05, 0.1, kind="rf"))
    with sequence:
        sequence.reference()
        for index in (0, len(sequence) // 2, len(sequence) - 1):
            assert sequence[index].geometry == sequence.geometry
            sequence.cue(index)


def files(*names):
    """The target for a format whose input is one file, or a file and its side file."""

    def run(data, folder):
        for name, content in zip(
            names, [*data.split(SEPARATOR, len(names) - 1), b""], strict=False
        ):
            (folder / name).write_bytes(content)
        read_whole(folder / names[0])

    return run


def run_openigtlink(data, _):
    """As a stream, and as one body under a right checksum, which chance would never give."""
    session = Session(Preset(0.01925, 0.15), lambda frame: None, lambda state, reason: None)
    for kind, version in [(b"IMAGE", 1), (b"IMAGE", 2), (b"STRING", 2)]:
        header = igtl.HEADER.pack(version, kind, b"DepthMm", 0, len(data), crc64.ecma_182(data))
        session.receive(*parse(header + data), 0.0)
    with contextlib.suppress(igtl.FramingError):
        for message in parse(data):
            session.receive(message, 2.0)
    session.release()


def openigtlink_seeds(_):
    image = igtl.Message("IMAGE", "", 1, igtl.image_content(RF[0]), {"DepthMm": "0.6"}, 2)
    stream = vectors.DEPTH + vectors.IMAGE_VERSION_2 + vectors.KEEP_ALIVE
    return [stream, image.content, igtl.encode(image)[igtl.HEADER.size :]]


def run_wire(data, _):
    parts = data.split(SEPARATOR)
    (wire.decode_status if len(parts) == 2 else wire.decode_frame)(parts)


def wire_seeds(_):
    messages = [wire.encode_frame("a", "r", frame_at(1)), wire.encode_status("a", "frozen", "why")]
    return [SEPARATOR.join(parts) for parts in messages]


def ultrasonix_seeds(folder):
    side_file = b"<a><region><DeltaPerPixelX>90</DeltaPerPixelX></region></a>"
    picture = writers.write_ultrasonix(folder / "s.b8", GREY, corners=(0, 0, 8, 0, 8, 32, 0, 32))
    lines = [writers.write_ultrasonix(folder / "s.rf", RF, tag).read_bytes() for tag in (0, 1)]
    return [*lines, picture.read_bytes() + SEPARATOR + side_file]


def mha_seeds(folder):
    sonix = {"Seq_Frame0000_SonixSamplingFrequency": 40e6, "Seq_Frame0000_ImageStatus": "OK"}
    variants = [{}, {"compressed": True, "UltrasoundImageOrientation": "NU"}, sonix]
    return [writers.write_mha(folder / "s.mha", RF, **each).read_bytes() for each in variants]


def clarius_seeds(folder):
    raw = writers.write_clarius(folder / "s_rf.raw", RF).read_bytes()
    return [raw + SEPARATOR + writers.CLARIUS_YML.encode()]


def npz_seeds(folder):
    curves = {"li_mm": np.full((2, 8), 0.2), "ma_mm": np.full((2, 8), 0.5)}
    savers = (np.savez, np.savez_compressed)
    return [writers.write_npz(folder / "s.npz", RF, save, **curves).read_bytes() for save in savers]


def run_npz_members(data, folder):
    """The members as they are, in a sound archive: a zip's checksums would stop most changes."""
    names = ("frames", *writers.NPZ_FIELDS, "li_mm", "ma_mm")
    with zipfile.ZipFile(folder / "members.npz", "w") as archive:
        for name, member in zip(names, data.split(SEPARATOR), strict=False):
            archive.writestr(f"{name}.npy", member)
    read_whole(folder / "members.npz")


def npz_member_seeds(folder):
    with zipfile.ZipFile(io.BytesIO(npz_seeds(folder)[0])) as archive:
        return [SEPARATOR.join(map(archive.read, archive.namelist()))]


def run_reference(data, folder):
    if not (frames := folder / "traced.npz").exists():
        writers.write_npz(frames, writers.noise(frames=2, lines=64, samples=500))
    (folder / "traced.csv").write_bytes(data)
    with open_sequence(frames) as sequence:
        References().of(sequence)


REFERENCE_SEEDS = [
    b"frame,x_mm,li_mm,ma_mm\n0,1,5,5.6\n0,8,5.1,5.7\n",
    b"Title\r\nFile;Reader;Frame;Curve;X (px);Depth (px)\r\n"
    + b"".join(
        b'traced;"A";1;%s;%d,5;%d\r\n' % (curve, x, depth)
        for curve, depth in [(b"LI", 250), (b"MA", 280)]
        for x in (3, 50)
    ),
]


def run_state(data, _):
    """A state comes from a recording, so from anyone. One that loads must also take a step."""
    description, _, buffers = data.partition(SEPARATOR)
    body, layout = description + buffers, dump_state(Tracker().state)[:4]
    state = load_state(layout + struct.pack("<II", zlib.crc32(body), len(description)) + body)
    Tracker(state=state).process(SIMULATOR.frame(3))


def state_seeds(_):
    tracker, seeds = Tracker(), []
    for frame in SIMULATOR.frames(3):
        tracker.process(frame)
        length = int.from_bytes((dumped := dump_state(tracker.state))[8:12], "little")
        seeds.append(dumped[12 : 12 + length] + SEPARATOR + dumped[12 + length :])
    return seeds


RECORDING = Path(__file__).parents[1] / "adapters/recording/version-1.mcap"

TARGETS = {
    "openigtlink": Target(run_openigtlink, openigtlink_seeds),
    "wire": Target(run_wire, wire_seeds),
    "ultrasonix": Target(files("input.rf", "input.xml"), ultrasonix_seeds),
    "mha": Target(files("input.mha"), mha_seeds),
    "clarius": Target(files("input_rf.raw", "input_rf.yml"), clarius_seeds),
    "npz": Target(files("input.npz"), npz_seeds),
    "npz-members": Target(run_npz_members, npz_member_seeds),
    "recording": Target(files("input.mcap"), lambda _: [RECORDING.read_bytes()]),
    "reference": Target(run_reference, lambda _: REFERENCE_SEEDS),
    "points": Target(
        lambda data, _: Action("points", parse_points(data.decode(errors="surrogateescape"))),
        lambda _: [b"10,18.5 20,19", b"[(1, 2e0), (3, 4)]; 5 ,6"],
    ),
    "state": Target(run_state, state_seeds),
}
