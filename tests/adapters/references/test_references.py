import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from intima_adapters.readers import open_sequence
from intima_adapters.references import References
from intima_engine import InputError

LONG = "frame,curve,x_mm,depth_mm\n1,LI,2,10\n1,LI,12,11\n1,MA,2,10.5\n1,MA,12,11.5\n"
SEMICOLONS = LONG.replace(",", ";").replace(".", ",")
SAME = {
    "long": LONG,
    "wide": "frame,x_mm,li_mm,ma_mm\n1,2,10,10.5\n1,7,,11\n1,12,11,11.5\n",
    "pixels": "frame,x_px,LI (px),MA (px)\n1,10,100,105\n1,60,110,115\n",
    "any order": "Z,X,Note,Curve,Frame\n11.5,12,,ma,1.0\n10,2,a,li,1\n10.5,2,,MA,1\n11,12,,LI,1",
    "spreadsheet": "\ufeffsep=;\r\nTracing; left\r\n\r\n" + SEMICOLONS.replace("\n", ";\r\n;;\r\n"),
    "tabs": LONG.replace(",", "\t"),
    "numpy.savetxt": "# frame x li ma\n1.0e+00 2.0e+00 1.0e+01 1.05e+01\n1.000 12 11 11.5\n",
    "joined": LONG + "# again\n" + LONG,
}


@pytest.fixture(scope="module")
def sequence(tmp_path_factory):
    path = tmp_path_factory.mktemp("study") / "Neck.npz"
    frames = np.zeros((3, 100, 200), np.uint8)
    np.savez(path, frames=frames, kind="bmode", axial_step_mm=0.1, lateral_step_mm=0.2)
    with open_sequence(path) as opened:
        yield opened


def read(sequence, text, several=False):
    path = sequence.path.with_name("points.csv")
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return References([path], several).of(sequence)


@pytest.mark.parametrize("text", SAME.values(), ids=SAME)
def test_every_way_of_saving_gives_the_same_curves(sequence, text):
    (tracings,) = read(sequence, text).values()
    assert list(tracings) == [1]
    outline = tracings[1].at(np.array([1.0, 2.0, 7.0, 12.0]))
    assert outline.li_mm == pytest.approx([np.nan, 10, 10.5, 11], nan_ok=True)
    assert outline.ma_mm == pytest.approx([np.nan, 10.5, 11, 11.5], nan_ok=True)


def test_an_empty_point_breaks_the_curves(sequence):
    text = "frame,x,li,ma\n0,1,9,10\n0,3,9,10\n0,5,,\n0,7,9,10\n0,9,9,10\n2,1,NaN,NaN\n"
    tracings = read(sequence, text)["points"]
    assert list(tracings) == [0]
    assert tracings[0].at(np.array([2.0, 4.0, 8.0])).traced.tolist() == [True, False, True]


def test_one_table_serves_several_readers_and_files(sequence):
    rows = [
        f"{file},{reader},0,{x},{li},12"
        for file, reader, li in (("neck", "A", 9), ("C:\\x\\Neck.npz", "b", 10), ("other", "A", 5))
        for x in (1, 9)
    ]
    readers = read(sequence, "\n".join(["file,reader,frame,x,li,ma", *rows]), several=True)
    assert {name: each[0].li_mm[0] for name, each in readers.items()} == {"a": 9, "b": 10}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no header"),
        (LONG.encode("utf-16"), "UTF-8"),
        (LONG.split("\n")[0], "no points"),
        (LONG.replace("10.5", "10,5"), "line 4 has more cells"),
        (LONG.replace("10.5", "ten"), "line 4: 'ten' is not a number"),
        (LONG.replace("10.5", "inf"), "line 4: 'inf' is too large"),
        (LONG.replace("1,MA,2", "3,MA,2"), "line 4: the frame is '3'.* 0 to 2"),
        (LONG.replace("1,MA,2", "#REF!,MA,2"), "line 4: '#REF!' is not a number"),
        (LONG.replace("MA", "near"), "LI or MA"),
        (LONG.replace("1,MA,2,10.5\n", ""), "two points on MA"),
        (LONG.replace("11.5", "115"), "outside the frame.*_px"),
        (LONG.replace("10.5", "9"), "MA above LI"),
        (LONG + "1,LI,2,9\n", "two depths for LI"),
        ("x,li,ma\n1,9,10\n5,9,10\n", "add a column 'frame'"),
        ("frame,curve,x,y,z\n", "both give the depth"),
    ],
)
def test_a_doubtful_table_is_refused_with_the_cause(sequence, text, cause):
    with pytest.raises(InputError, match=rf"points\.csv: .*{cause}"):
        read(sequence, text)


def test_a_table_for_several_files_must_name_them(sequence):
    with pytest.raises(InputError, match="column 'file'"):
        read(sequence, LONG, several=True)


@given(st.integers(0, len(LONG)), st.integers(0, 5), st.text(',;"\n\r\x00-.e19naLI ', max_size=6))
def test_a_damaged_table_is_read_or_refused(sequence, at, cut, junk):
    try:
        readers = read(sequence, LONG[:at] + junk + LONG[at + cut :])
    except InputError as error:
        readers = {}
        assert "\n" not in str(error)  # noqa: PT017
    assert all(outline.has_stretch for each in readers.values() for outline in each.values())


def test_each_folder_is_a_reader(sequence, tmp_path):
    folders = [tmp_path / "first", tmp_path / "second"]
    for folder in folders:
        folder.mkdir()
    (folders[0] / "neck.CSV").write_text(LONG)
    with pytest.raises(InputError, match=r"second has no \.csv"):
        References(folders).of(sequence)
    li_mm, valid = np.full((3, 100), 9.0), np.ones((3, 100), bool)
    valid[0] = False
    np.savez(folders[1] / "neck.npz", li_mm=li_mm, ma_mm=li_mm + 1, valid=valid)
    readers = References(folders, several=True).of(sequence)
    assert {name: list(each) for name, each in readers.items()} == {"first": [1], "second": [1, 2]}


@pytest.mark.parametrize(
    ("li_mm", "cause"),
    [(np.zeros((100, 3)), r"shape \(100, 3\)"), (np.zeros((3, 100), object), "is object")],
)
def test_arrays_that_do_not_fit_are_refused(sequence, tmp_path, li_mm, cause):
    np.savez(tmp_path / "curves.npz", li_mm=li_mm, ma_mm=li_mm)
    with pytest.raises(InputError, match=cause):
        References([tmp_path / "curves.npz"]).of(sequence)


def test_a_table_beside_the_file_is_found(sequence):
    with pytest.raises(InputError, match="no reference curves; give --reference"):
        References().of(sequence)
    sequence.path.with_name("neck.csv").write_text(LONG)
    assert list(References().of(sequence)["reference"]) == [1]
