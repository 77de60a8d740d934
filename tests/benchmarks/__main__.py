"""The speed targets in one table: `python -m tests.benchmarks`. `--wide` times everything else."""

import argparse
from itertools import chain

from tests.benchmarks import (
    bench_display,
    bench_engine,
    bench_readers,
    bench_recording,
    bench_review,
    bench_segment,
    bench_service_latency,
    bench_service_load,
    bench_service_start,
    bench_simulator,
    bench_sonix,
)
from tests.benchmarks.table import print_table


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--wide", action="store_true")
    parser.add_argument("--plot", help="where to save the latency plot")
    options = parser.parse_args()
    if options.wide:
        benchmarks = (
            bench_engine.run_wide,
            bench_readers.run,
            bench_review.run,
            bench_simulator.run,
        )
    else:
        benchmarks = (
            bench_engine.run,
            lambda: bench_service_latency.run(plot=options.plot),
            bench_service_load.run,
            bench_segment.run,
            bench_service_start.run,
            bench_sonix.run,
            bench_recording.run,
            bench_display.run,
        )
    print_table(chain.from_iterable(run() for run in benchmarks))


if __name__ == "__main__":
    main()
