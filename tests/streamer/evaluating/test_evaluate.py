import csv
import json
from unittest.mock import patch

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from intima_adapters.simulator import Scene, Simulator
from intima_adapters.simulator.saving import save_npz
from intima_engine import InputError
from intima_streamer.cli import build_app
from tests.needs import shared

SMALL = {"lines": 96, "samples": 800, "depth_mm": 11}


def evaluate(*arguments):
    words = ["evaluate", "--fit-frames", "0", *map(str, arguments)]
    with patch("signal.signal"):
        return CliRunner().invoke(build_app(), words, catch_exceptions=False).stdout


def summary_of(*arguments):
    return json.loads(evaluate(*arguments, "--format", "json"))


@pytest.fixture(scope="module")
def necks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("necks")
    paths = [folder / "$thin_$.npz", folder / "=thick.npz"]
    for path, imt_mm, frames in zip(paths, (0.55, 0.9), (3, 1), strict=True):
        save_npz(Simulator(Scene(imt_mm=imt_mm, seed=1, **SMALL)), frames, path)
    return paths


def test_it_reports_agreement_and_saves_pictures_and_tables(necks, tmp_path):
    summary = summary_of(*necks, "--output", tmp_path, "--fit-frames", 1)
    (figures,) = summary["against"]
    assert (figures["frames_traced"], figures["frames_with_imt"]) == (4, 4)
    assert figures["imt"]["by_frame"]["largest_absolute_mm"] < 0.04
    assert -0.15 < figures["offset_mm"]["mean"] < 0
    assert figures["aligned"]["dice"]["mean"] > max(0.93, figures["as_traced"]["dice"]["mean"])
    assert summary["fit"]["gamma"]["strips"] == summary["fit"]["exponential"]["strips"] == 10

    assert json.loads((tmp_path / "summary.json").read_text()) == summary
    rows = list(csv.DictReader((tmp_path / "frames.csv").read_text().splitlines()))
    assert [row["file"] for row in rows] == ["$thin_$.npz"] * 3 + ["'=thick.npz"]
    pictures = {"bland-altman", "histograms", "thin_-by-frame", "thin_-overlay", "thick-overlay"}
    assert {path.stem for path in tmp_path.glob("*.png")} == pictures
    for path in tmp_path.glob("*.png"):
        with Image.open(path) as picture:
            assert np.asarray(picture).std() > 10
    with pytest.raises(InputError, match="not empty"):
        evaluate(*necks, "--output", tmp_path)


def test_frames_without_a_number_are_counted(necks, tmp_path):
    with np.load(necks[0]) as saved:
        arrays = dict(saved)
    arrays["frames"][1:] = 0
    np.savez(tmp_path / "lifted.npz", **arrays)
    text = evaluate(tmp_path / "lifted.npz")
    assert "Traced frames: 3. With curves to compare: 1. With an IMT: 1." in text
    assert "- 2 without an IMT: " in text


def test_two_readers_get_the_welch_test(necks, tmp_path):
    rows = ["file,reader,frame,x_mm,li_mm,ma_mm"]
    for path, apart_mm in zip(necks, (0.3, 0.4), strict=True):
        with np.load(path) as saved:
            x_mm = np.arange(96) * saved["lateral_step_mm"]
            points = np.column_stack((x_mm, saved["li_mm"][0], saved["ma_mm"][0]))[5::10]
        for reader, shift_mm in (("near", 0.0), ("far", apart_mm)):
            rows += [
                f"{path.name},{reader},0,{x},{li + shift_mm},{ma + shift_mm}"
                for x, li, ma in points
            ]
    (tmp_path / "points.csv").write_text("\n".join(rows))
    arguments = (*necks, "--reference", tmp_path / "points.csv")
    tests = {(test["reader"], test["distance"]): test for test in summary_of(*arguments)["welch"]}
    assert tests["near", "mean"]["between_readers_mm"]["mean"] == pytest.approx(0.35, abs=0.01)
    assert tests["near", "mean"]["p_value"] > 0.5 > tests["far", "mean"]["p_value"]
    assert evaluate(*arguments).count("succeeds") == 4


@pytest.mark.parametrize("choice", [("--model", "paper"), ("--start", "outline")])
def test_the_start_can_come_from_the_reference(necks, choice):
    summary = summary_of(necks[1], *choice)
    assert summary["start"].startswith("the reference's")
    assert summary["against"][0]["as_traced"]["li_mean_mm"]["mean"] < 0.4


def test_the_output_never_goes_among_the_inputs(necks):
    with pytest.raises(InputError, match="holds inputs"):
        evaluate(*necks, "--output", necks[0].parent, "--overwrite")


def test_a_real_cine_is_compared_on_its_traced_frame_only():
    summary = summary_of(shared("real/carotid-cine.npz"), "--fit-frames", 1)
    assert (summary["frames"], summary["against"][0]["frames_traced"]) == (50, 1)
    assert summary["against"][0]["imt"]["by_frame"]["mean_absolute_mm"] < 0.12
    assert summary["fit"] == {}
