import os
import subprocess
import sys

import pytest

from tests.needs import PROJECT


@pytest.mark.timeout(400)
def test_no_frame_makes_a_kernel_read_out_of_bounds_or_compile_again(tmp_path):
    """In a process and a cache of its own, since numba's cache does not know of bounds checks."""
    checked = {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path), "NUMBA_OPT": "1"}
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-pno:cacheprovider", "tests/engine/any_frame.py"],
        cwd=PROJECT,
        env=os.environ | checked,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout
