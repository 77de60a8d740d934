from concurrent.futures import ThreadPoolExecutor

import pytest

from intima_streamer.batch import request
from intima_streamer.cli import build_app


@pytest.fixture
def intima(tmp_path, monkeypatch, capsys):
    """Runs a command in this process, with threads for workers, and gives its standard output."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(request, "LocalExecutor", ThreadPoolExecutor)
    app = build_app()

    def run(*arguments):
        capsys.readouterr()
        app(list(map(str, arguments)), standalone_mode=False)
        return capsys.readouterr().out

    return run
