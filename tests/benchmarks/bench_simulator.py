"""What a simulated frame costs, beside the SciPy envelope of a frame of the same size."""

from dataclasses import replace
from functools import partial
from itertools import count

from intima_adapters.simulator import Scene, Simulator
from intima_engine.frame import KINDS
from tests.benchmarks.table import Row, envelope_seconds, median_seconds, print_table, ratio_row

SCENES = {
    "64 x 500": Scene(lines=64, samples=500, sampling_mhz=20, depth_mm=13),
    "256 x 1560": Scene(),
    "512 x 8000": Scene(lines=512, samples=8000),
}


def run() -> list[Row]:
    rows = []
    for size, scene in SCENES.items():
        baseline = "SciPy envelope", envelope_seconds(Simulator(scene).frame(0).data, 10)
        set_up_s = median_seconds(lambda scene=scene: Simulator(scene).frame(0), 3)
        rows.append(ratio_row(f"Simulator set-up, {size}", set_up_s, *baseline))
        for kind in KINDS if scene == Scene() else KINDS[:1]:
            frames = map(Simulator(replace(scene, kind=kind)).frame, count())
            frame_s = median_seconds(partial(next, frames), 20)
            rows.append(ratio_row(f"Simulated {kind} frame, {size}", frame_s, *baseline))
    return rows


if __name__ == "__main__":
    print_table(run())
