"""A small simulated artery, as a file."""

from functools import cache

import numpy as np

from intima_adapters.simulator import Scene, Simulator
from tests.adapters.readers.writers import write_npz


@cache
def simulator(imt_mm=0.7):
    return Simulator(Scene(lines=96, samples=800, depth_mm=11, imt_mm=imt_mm))


def phantom_file(path, frames, imt_mm=0.7):
    source = simulator(imt_mm)
    steps = {name: getattr(source.geometry, name) for name in ("axial_step_mm", "lateral_step_mm")}
    return write_npz(path, np.stack([frame.data for frame in source.frames(frames)]), **steps)


def wall_points(fraction=0.5):
    """Three points of the first frame, `fraction` of the way from LI to MA."""
    truth = simulator().truth(0)
    depth_mm = truth.li_mm + fraction * (truth.ma_mm - truth.li_mm)
    return tuple((float(truth.x_mm[line]), float(depth_mm[line])) for line in (4, 48, 91))
