"""Saved exams: what survives, what is refused, and what the report makes of them."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from intima_engine import InputError
from intima_engine.measurement import summarise
from intima_streamer.display.details import Patient, Place, changed
from intima_streamer.display.exams import Exam
from intima_streamer.display.figures import measurements_of, reading_of
from intima_streamer.display.live import desk as desks
from intima_streamer.display.live.desk import Desk
from intima_streamer.display.report import exam_document
from tests.streamer.display.bedside import rows_of

# Written by release 0.1.0. Every later release must open it.
[FIRST_FORMAT] = (Path(__file__).parent / "stored").glob("*-bed")


@pytest.fixture
def folder(tmp_path):
    shutil.copytree(FIRST_FORMAT, tmp_path / FIRST_FORMAT.name)
    return tmp_path


def document(exam, name):
    return b"".join(exam_document(exam, name)).decode()


def test_an_exam_of_the_first_format_opens_whole():
    exam = Exam.read(FIRST_FORMAT)
    [row] = rows_of(document(exam, "captures.csv"))
    assert (row["side"], row["age_years"], row["beats"]) == ("left", "60.0", "6")
    assert float(row["imt_mm"]) == pytest.approx(0.65, abs=0.02)
    assert len(rows_of(document(exam, "beats.csv"))) == 6
    assert "Left common, lateral" in document(exam, "report.html")


async def test_a_restart_takes_up_the_newest_exam_of_that_stream_only(folder):
    desk = Desk(folder)
    assert len((await desk.exam_of("bed")).captures) == 1
    assert (await desk.exam_of("ed")).is_blank
    await desk.start_exam("bed")
    assert (await Desk(folder).exam_of("bed")).is_blank
    assert [exam["id"] for exam in desk.saved()] == [FIRST_FORMAT.name]
    with pytest.raises(InputError, match="That exam is over"):
        await desk.change(FIRST_FORMAT.name, lambda _: {"patient": Patient(30)})


async def test_only_the_operator_ends_a_doubt_about_the_patient(folder, monkeypatch):
    desk = Desk(folder)
    exam_id = (await desk.exam_of("bed")).record.id
    desk.note_scanning("bed")
    await desk.change(exam_id, lambda _: {"place": Place("right")})
    assert desk.in_doubt("bed")
    await desk.change(exam_id, lambda _: {}, same_patient=True)
    assert not desk.in_doubt("bed")
    monkeypatch.setattr(desks, "INTERRUPTION_S", 0)
    assert desk.in_doubt("bed")


async def test_an_exam_dates_from_its_first_entry(tmp_path, monkeypatch):
    desk = Desk(tmp_path)
    opened = (await desk.exam_of("bed")).record
    for hours in (14, 15):
        monkeypatch.setattr(desks.time, "time", lambda hours=hours: opened.started_s + hours * 3600)
        await desk.change(opened.id, lambda _: {"patient": Patient(30)})
    assert desk.read(opened.id).record.started_s == opened.started_s + 14 * 3600


def test_beats_without_an_imt_still_give_the_pulse():
    [capture] = Exam.read(FIRST_FORMAT).captures
    result, full = capture.snapshot.result, capture.reading
    beats = [replace(beat, imt_mm=None, max_imt_mm=None) for beat in measurements_of(result).beats]
    reading = reading_of(result, summarise(beats))
    assert (reading.imt_mm, reading.quality) == (result["imt_mm"], "one frame")
    for name in ("diameter_mm", "distension_mm", "heart_rate_bpm"):
        assert getattr(reading, name) == pytest.approx(getattr(full, name))


async def test_a_change_that_cannot_be_saved_is_refused_and_not_shown(tmp_path):
    (tmp_path / "captures").write_text("a file in the folder's place")
    desk = Desk(tmp_path / "captures")
    exam = await desk.exam_of("bed")
    with pytest.raises(InputError, match=r"cannot save in .* --captures"):
        await desk.change(exam.record.id, lambda _: {"patient": Patient(30)})
    assert await desk.exam_of("bed") is exam


@pytest.mark.parametrize(("text", "cause"), [("{", "is damaged"), ('{"v": 2}', "has format 2")])
async def test_an_unreadable_exam_is_named_and_left_alone(folder, text, cause):
    [path] = folder.glob("*/capture-*.json")
    path.write_text(text)
    desk = Desk(folder)
    assert (await desk.exam_of("bed")).record.id != FIRST_FORMAT.name
    with pytest.raises(InputError, match=f"{path.name} {cause}"):
        desk.read(FIRST_FORMAT.name)
    assert path.read_text() == text


def test_a_corrected_age_reaches_earlier_captures_but_a_later_pressure_does_not(folder):
    path = folder / FIRST_FORMAT.name / "exam.json"
    later = {"age_years": 61, "sex": "male", "systolic_mmhg": 150, "diastolic_mmhg": 90}
    path.write_text(json.dumps(json.loads(path.read_text()) | {"patient": later, "stream": "-A1"}))
    [row] = rows_of(document(Exam.read(path.parent), "captures.csv"))
    assert (row["age_years"], row["systolic_mmhg"], row["stream"]) == ("61.0", "120.0", "'-A1")


@given(
    st.sampled_from([Patient(), Place()]),
    st.dictionaries(
        st.sampled_from([*Patient.__struct_fields__, *Place.__struct_fields__, "name"]),
        st.none() | st.floats() | st.text(max_size=5) | st.lists(st.none()) | st.just("left"),
        max_size=2,
    ),
)
def test_details_take_no_free_text(details, changes):
    try:
        changed(details, changes)
    except InputError:
        return
    assert "name" not in changes
    assert all(value == "left" for value in changes.values() if isinstance(value, str))
