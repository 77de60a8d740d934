"""Many files: joined on standard output, or into a folder that can be resumed."""

import os
from pathlib import Path

import pytest

from intima_engine import InputError
from intima_streamer.batch.receipts import Slot
from tests.adapters.readers.writers import noise, write_clarius, write_npz, write_ultrasonix
from tests.streamer.batch.results import comparable, statuses

OUT = Path("out")
FIRST, SECOND = "in/a/x.npz", "in/b/x.npz"


@pytest.fixture(autouse=True)
def archive(tmp_path):
    write_npz(tmp_path / FIRST, noise(frames=3))
    write_npz(tmp_path / SECOND, noise(frames=4))
    (tmp_path / "in/notes.txt").write_text("not a scan")
    (tmp_path / "in/._x.npz").write_text("left by macOS")


def frames_in(path):
    return len(Path(path).read_text().splitlines())


def test_joined_results_are_those_of_each_file_in_order(intima):
    apart = intima("segment", SECOND) + intima("segment", FIRST)
    assert comparable(intima("segment", SECOND, FIRST, "--format", "jsonl")) == comparable(apart)
    intima("segment", "in", "--output", "all.csv")
    assert frames_in("all.csv") == 1 + 3 + 4


def test_a_folder_is_mirrored_and_a_second_run_keeps_it(intima):
    table = intima("segment", "in", "-o", OUT).splitlines()
    assert [line.split()[:3] for line in table[1:]] == [[FIRST, "done", "3"], [SECOND, "done", "4"]]
    assert (frames_in("out/a/x.npz.jsonl"), frames_in("out/b/x.npz.jsonl")) == (3, 4)
    Path("out/b/x.npz.jsonl").unlink()
    assert intima("segment", "in", "-o", OUT).splitlines()[1].split()[:3] == [FIRST, "kept", "3"]
    assert statuses(OUT) == {FIRST: "kept", SECOND: "done"}


def test_an_input_changed_behind_its_size_and_date_is_done_again(intima):
    intima("segment", "in", "-o", OUT)
    before = Path(FIRST).stat()
    write_npz(Path(FIRST), noise(frames=3, seed=1))
    os.utime(FIRST, ns=(before.st_atime_ns, before.st_mtime_ns))
    intima("segment", "in", "-o", OUT)
    assert statuses(OUT) == {FIRST: "done", SECOND: "kept"}


@pytest.mark.parametrize(
    "change", ["--seed 1", "--points 1,0.5", "--axial-step-mm 0.03", "--overlay png", "--overwrite"]
)
def test_changed_settings_are_done_again(intima, change):
    intima("segment", "in", "-o", OUT)
    intima("segment", "in", "-o", OUT, *change.split())
    assert statuses(OUT) == {FIRST: "done", SECOND: "done"}


def test_a_changed_side_file_is_done_again(intima):
    side_file = write_clarius(Path("c.raw"), noise()).with_suffix(".yml")
    for _ in range(2):
        intima("segment", "c.raw", "-o", OUT, "--lateral-step-mm", 0.1)
        assert statuses(OUT) == {"c.raw": "done"}
        side_file.write_bytes(side_file.read_bytes().replace(b"30 MHz", b"60 MHz"))


def test_a_namesake_from_another_run_gets_an_output_of_its_own(intima):
    for expected in ("done", "kept"):
        for name in (FIRST, SECOND):
            intima("segment", name, "-o", OUT)
            assert statuses(OUT) == {name: expected}
    assert sorted(map(frames_in, OUT.glob("x.npz*.jsonl"))) == [3, 4]


def test_outputs_among_the_inputs_are_not_taken_for_inputs(intima):
    for expected in ("done", "kept"):
        intima("segment", "in", "-o", "in", "--format", "npz", "--overlay", "png")
        assert statuses(Path("in")) == {FIRST: expected, SECOND: expected}


def test_an_input_with_an_outputs_name_is_never_replaced(intima):
    write_npz(Path(f"{FIRST}.npz"), noise())
    with pytest.raises(InputError, match="is an input"):
        intima("segment", "in", "-o", "in", "--format", "npz", "--overwrite")


def test_an_edited_output_and_a_users_file_stay(intima):
    intima("segment", "in", "-o", OUT)
    mine = [Path("out/a/x.npz.jsonl"), Path("out/b/x.npz.csv")]
    for path in mine:
        path.write_text("mine")
    for format_, failed in (("jsonl", FIRST), ("csv", SECOND)):
        with pytest.raises(InputError, match="1 of 2 files failed"):
            intima("segment", "in", "-o", OUT, "--format", format_)
        assert statuses(OUT)[failed] == "failed"
    assert [path.read_text() for path in mine] == ["mine", "mine"]


def test_a_crash_between_the_receipt_and_the_output_is_mended(intima, monkeypatch):
    intima("segment", "in", "-o", OUT)
    sign = Slot.sign

    def sign_and_crash(slot, part, receipt):
        sign(slot, part, receipt)
        if receipt.source:
            raise MemoryError

    with monkeypatch.context() as patch:
        patch.setattr(Slot, "sign", sign_and_crash)
        with pytest.raises(InputError, match="2 of 2 files failed"):
            intima("segment", "in", "-o", OUT, "--seed", 1)
    intima("segment", "in", "-o", OUT, "--seed", 1)
    assert statuses(OUT) == {FIRST: "done", SECOND: "done"}


def test_bad_files_are_listed_with_their_causes_and_leave_no_output(intima, capsys):
    write_ultrasonix(Path("in/=curved.rf"), noise(), probe=10)
    os.truncate(write_ultrasonix(Path("in/cut.rf"), noise()), 3000)
    late = write_npz(Path("in/late.npz"), noise(frames=50))
    late.write_bytes(late.read_bytes().replace(noise(frames=50)[40].tobytes(), bytes(960)))
    with pytest.raises(InputError, match="3 of 6 files failed"):
        intima("segment", "in", "gone.rf", "-o", OUT)
    rows = {line.split()[0]: line for line in capsys.readouterr().out.splitlines()}
    assert "curved (convex)" in rows["in/=curved.rf"]
    assert "3 whole frames" in rows["in/cut.rf"]
    assert "frame 49: the data is damaged" in rows["in/late.npz"]
    assert "No such file" in rows["gone.rf"]
    written = {path.name for path in OUT.rglob("*") if path.is_file()}
    assert written == {"x.npz.jsonl", "cut.rf.jsonl", "summary.csv", "receipt.json"}


def test_a_blocked_output_is_listed_in_plain_words(intima, capsys):
    OUT.mkdir()
    (OUT / "a").write_text("mine")
    with pytest.raises(InputError, match="1 of 2 files failed"):
        intima("segment", "in", "-o", OUT)
    assert capsys.readouterr().out.splitlines()[1].endswith("x.npz.jsonl: Not a directory")


def test_a_folder_without_scans_is_refused(intima):
    OUT.mkdir()
    with pytest.raises(InputError, match="no supported file"):
        intima("segment", OUT)
