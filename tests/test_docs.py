"""The manual's examples run, and its commands, links and references to the code exist."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from typer.main import get_command

from intima_streamer.cli import build_app
from tests.needs import PROJECT

PAGES = [PROJECT / "README.md", *sorted((PROJECT / "docs").glob("*.md"))]
TESTED = re.compile(r"<!-- tested -->\n```(sh|python)\n(.*?)```", re.DOTALL)
RUNNERS = {"sh": ["bash", "-euo", "pipefail", "-c"], "python": [sys.executable, "-c"]}


def pages(having=""):
    chosen = [page for page in PAGES if having in page.read_text()]
    return pytest.mark.parametrize("page", chosen, ids=lambda page: page.name)


@pages(having="<!-- tested -->")
def test_the_examples_run(page, tmp_path):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for language, code in TESTED.findall(page.read_text()):
        done = subprocess.run(
            [*RUNNERS[language], code],
            cwd=tmp_path,
            env=os.environ | {"PATH": path, "XDG_DATA_HOME": str(tmp_path)},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, f"{code}\n{done.stderr}"


@pages()
def test_every_command_and_option_exists(page):
    commands = get_command(build_app()).commands
    text = page.read_text().replace("\\\n", " ")
    for name, rest in re.findall(r"(?:^|`|/)intima ([a-z]+)([^`\n|]*)", text, re.MULTILINE):
        known = {
            flag for option in commands[name].params for flag in option.opts + option.secondary_opts
        }
        assert set(re.findall(r"--[a-z-]+", rest)) <= known | {"--help"}, f"intima {name}{rest}"


@pages()
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text().lower(), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in headings}


def test_the_method_names_code_that_exists():
    named = re.findall(r"`([\w/]+\.py)(?::(\w+))?`", (PROJECT / "docs/method.md").read_text())
    assert named
    for module, function in named:
        source = (PROJECT / "engine/intima_engine" / module).read_text()
        assert not function or re.search(rf"(def|class) {function}\b", source), (module, function)
