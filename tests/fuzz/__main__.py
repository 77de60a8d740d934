"""Fuzz one parser with atheris, outside CI:

    pip install atheris
    python -m tests.fuzz mha -max_total_time=60

The names are in targets.py, and further arguments are libFuzzer's. The first input to fail at each
place in the code is saved in findings/, where test_targets.py runs it from then on.
"""

import contextlib
import logging
import os
import sys
import tempfile
import traceback
import warnings
from pathlib import Path

import atheris

FINDINGS = Path(__file__).with_name("findings")
# Not the whole engine: numba cannot compile instrumented bytecode.
INSTRUMENTED = (
    "intima_adapters.readers",
    "intima_adapters.recording",
    "intima_adapters.references",
    "intima_adapters.sonix",
    "intima_adapters.wire",
    "intima_engine.state",
    "intima_streamer.cli.options",
)


def instrument():
    for name, module in list(sys.modules.items()):
        if name.startswith(INSTRUMENTED):
            for function in functions_in(module):
                atheris.instrument_func(function)


def functions_in(module):
    own = [
        each for each in vars(module).values() if getattr(each, "__module__", 0) == module.__name__
    ]
    methods = [member for each in own if isinstance(each, type) for member in vars(each).values()]
    return [each for each in (*own, *methods) if isinstance(each, type(functions_in))]


def save_if_new(name, data, error):
    ours = [
        each for each in traceback.extract_tb(error.__traceback__) if "intima_" in each.filename
    ]
    place = f"{Path(ours[-1].filename).stem}-{ours[-1].name.strip('_<>')}" if ours else "target"
    if not (path := FINDINGS / name / f"{type(error).__name__}-{place}").exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        print(f"FINDING {path}: {error!r:.200}", flush=True)


def main(name, *libfuzzer_arguments):
    # A wrong index in a kernel must raise. numba's cache does not tell checked code from other.
    scratch = Path(tempfile.gettempdir()) / f"intima-fuzz-{os.getuid()}"
    os.environ |= {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(scratch / "numba")}
    from intima_engine import InputError
    from tests.fuzz.targets import TARGETS

    target, folder, corpus = TARGETS[name], scratch / name, scratch / name / "corpus"
    corpus.mkdir(parents=True, exist_ok=True)
    for index, seed in enumerate(target.seeds(folder)):
        (corpus / f"seed-{index}").write_bytes(seed)
        target.run(seed, folder)  # Also imports the reader.

    def try_one(data):
        try:
            with contextlib.suppress(InputError), warnings.catch_warnings(action="error"):
                target.run(data, folder)
        except Exception as error:
            save_if_new(name, data, error)

    instrument()
    logging.disable()
    limits = ["-timeout=10", "-rss_limit_mb=2000", f"-artifact_prefix={folder}/"]
    atheris.Setup([name, str(corpus), *limits, *libfuzzer_arguments], try_one)
    atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
