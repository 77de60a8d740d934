import os
import re
import signal
import subprocess

import psutil

from intima_adapters.simulator import Scene
from tests.streamer.harness import INTIMA, fetch, free_endpoint, wait_for


def test_the_demo_opens_its_page_shows_live_figures_and_stops_cleanly(tmp_path):
    opened = tmp_path / "opened"
    (browser := tmp_path / "browser").write_text(f'#!/bin/sh\necho "$1" > "{opened}"')
    browser.chmod(0o700)
    desktop = {"DISPLAY": ":unused", "BROWSER": str(browser), "XDG_DATA_HOME": str(tmp_path)}
    command = [*INTIMA, "demo", "--http", "127.0.0.1:0", "--publish", free_endpoint()]
    with subprocess.Popen(
        command, env=os.environ | desktop, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as demo:
        try:
            address = re.fullmatch(r"The page is at (\S+)\n", demo.stdout.readline())[1]
            figures = next(line for line in demo.stdout if line.startswith("IMT"))
            assert fetch(address)[0] == 200
            wait_for(lambda: opened.exists() and opened.read_text() == f"{address}\n")
            children = psutil.Process(demo.pid).children()
        finally:
            demo.send_signal(signal.SIGINT)
        log = demo.communicate()[1]
    imt_mm = float(re.match(r"IMT (\S+) mm +latency \S+ ms", figures)[1])
    assert abs(imt_mm - Scene().imt_mm) < 0.05
    assert (demo.returncode, "Traceback" in log) == (0, False)
    assert not any(child.is_running() for child in children)
