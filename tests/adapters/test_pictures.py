import numpy as np
import pytest
import scipy.signal

from intima_adapters.pictures import grey_picture
from intima_engine import Frame

AXIAL_STEP_MM = 0.02


def echo(kind, samples, at_sample):
    offsets = np.arange(samples) - at_sample
    analytic = 200 * np.exp(-((offsets / 12) ** 2) + 1j * offsets)
    line = {
        "rf": (analytic.real + 500).astype(np.int16),
        "iq": analytic.astype(np.complex64),
        "envelope": abs(analytic).astype(np.float32),
        "bmode": abs(analytic).astype(np.uint8),
    }[kind]
    return Frame.of(np.tile(line, (16, 1)), kind, AXIAL_STEP_MM, 0.2, depth_origin_mm=3)


@pytest.mark.parametrize("kind", ["rf", "iq", "envelope", "bmode"])
@pytest.mark.parametrize("samples", [501, 1560, 8000])
def test_an_echo_is_drawn_at_its_own_depth(kind, samples):
    picture = grey_picture(echo(kind, samples, at_sample=400))
    rows, lines = picture.pixels.shape
    edges_mm = np.linspace(picture.top_mm, picture.bottom_mm, rows + 1)
    column = picture.pixels[:, 0].astype(float)
    centre_mm = np.average((edges_mm[1:] + edges_mm[:-1]) / 2, weights=(column - 128).clip(0))
    assert centre_mm == pytest.approx(3 + 400 * AXIAL_STEP_MM, abs=0.02)
    assert (lines, picture.left_mm, picture.right_mm) == pytest.approx((16, -0.1, 3.1))
    assert rows <= 1200


def test_rf_looks_like_its_plain_envelope():
    noise = np.random.default_rng(0).normal(size=(32, 1000))
    rf = scipy.signal.filtfilt(*scipy.signal.butter(4, (0.2, 0.4), "bandpass"), noise)
    envelope = abs(scipy.signal.hilbert(rf))[:, ::2]
    fast = grey_picture(Frame.of(rf, "rf", 0.02, 0.2)).pixels
    plain = grey_picture(Frame.of(envelope, "envelope", 0.04, 0.2)).pixels
    assert np.abs(fast.astype(int) - plain).mean() < 1


def test_a_scanners_own_grey_is_left_alone():
    grey = np.random.default_rng(0).integers(20, 200, (16, 64), np.uint8)
    assert np.array_equal(grey_picture(Frame.of(grey, "bmode", 0.1, 0.1)).pixels, grey.T)


@pytest.mark.parametrize("kind", ["rf", "envelope", "bmode"])
@pytest.mark.parametrize("value", [0, np.nan, np.inf])
def test_a_blank_or_damaged_frame_gives_a_flat_picture(kind, value):
    pixels = grey_picture(Frame.of(np.full((16, 64), value, np.float32), kind, 0.1, 0.1)).pixels
    assert np.ptp(pixels) == 0
