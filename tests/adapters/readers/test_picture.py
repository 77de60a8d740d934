import numpy as np
import pytest
from PIL import Image, TiffImagePlugin

from intima_adapters.readers import Calibration, open_sequence
from intima_engine import Geometry, InputError
from tests.adapters.readers.writers import STEPS, noise, read_all, write_pictures


@pytest.mark.parametrize("name", ["a.png", "a.TIF", "a.bmp"])
@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA", "P"])
def test_columns_become_lines_in_any_colour_mode(tmp_path, name, mode):
    frames = noise(np.uint8, frames=1)
    Image.fromarray(frames[0].T).convert(mode).save(tmp_path / name)
    data, geometry, _ = read_all(tmp_path / name, STEPS)
    assert np.array_equal(data, frames)
    assert geometry == Geometry("bmode", 12, 40, 0.05, 0.1)


@pytest.mark.parametrize("name", ["a.png", "a.tiff"])
def test_sixteen_bits_are_all_kept(tmp_path, name):
    frames = noise(np.uint16, frames=1)
    assert np.array_equal(read_all(write_pictures(tmp_path / name, frames), STEPS)[0], frames)


@pytest.mark.parametrize("compression", [None, "tiff_lzw"])
def test_pages_are_frames_in_any_order(tmp_path, compression):
    path = write_pictures(tmp_path / "a.tiff", noise(np.uint8), compression=compression)
    with open_sequence(path, STEPS) as sequence:
        frames = [sequence[index] for index in (4, 0, 2)]
    assert np.array_equal([frame.data for frame in frames], noise(np.uint8)[[4, 0, 2]])
    assert frames[0].time_s == 0.2


@pytest.mark.parametrize("name", ["a.png", "a.tiff"])
def test_a_picture_is_read_the_way_up_that_viewers_show_it(tmp_path, name):
    frames, exif = noise(np.uint8, frames=1), Image.Exif()
    exif[0x0112] = 6  # Stored a quarter turn anticlockwise.
    Image.fromarray(np.rot90(frames[0].T)).save(tmp_path / name, exif=exif)
    assert np.array_equal(read_all(tmp_path / name, STEPS)[0], frames)


def test_dpi_is_no_calibration(tmp_path):
    path = write_pictures(tmp_path / "a.png", noise(np.uint8, frames=1), dpi=(300, 300))
    with pytest.raises(InputError, match="give --axial-step-mm and --lateral-step-mm"):
        open_sequence(path)


def test_pages_without_a_rate_are_marked_untimed(tmp_path, caplog):
    path = write_pictures(tmp_path / "a.tiff", noise(np.uint8))
    with open_sequence(path, Calibration(0.05, 0.1)) as sequence:
        assert not sequence.timed
    assert "give --frame-rate-hz" in caplog.text


def test_a_page_of_another_size_is_named(tmp_path):
    pages = [noise(np.uint8)[0], noise(np.uint8, lines=20)[0]]
    with pytest.raises(InputError, match="frame 1: its pages differ in size"):
        read_all(write_pictures(tmp_path / "a.tiff", pages), STEPS)


@pytest.mark.parametrize("preview_place", [0, 1, 2])
def test_a_tiffs_preview_is_no_frame(tmp_path, preview_place):
    frames = noise(np.uint8, frames=2)
    pages = [(Image.fromarray(frame.T), {}) for frame in frames]
    pages.insert(preview_place, (Image.new("L", (3, 10)), {254: 1}))
    with TiffImagePlugin.AppendingTiffWriter(tmp_path / "a.tif", new=True) as file:
        for page, tags in pages:
            page.save(file, "TIFF", tiffinfo=tags)
            file.newFrame()
    assert np.array_equal(read_all(tmp_path / "a.tif", STEPS)[0], frames)


def test_a_damaged_tiff_is_refused_and_prints_nothing(tmp_path, capfd):
    path = write_pictures(tmp_path / "a.tif", noise(np.uint8, frames=1), compression="tiff_lzw")
    data = path.read_bytes()
    path.write_bytes(data[:20] + b"\xff" * 100 + data[120:])
    with pytest.raises(InputError, match="damaged"):
        open_sequence(path, STEPS)
    assert capfd.readouterr().err == ""
