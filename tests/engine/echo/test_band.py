import numpy as np
import pytest
from scipy.signal import hilbert

from intima_engine import Frame
from intima_engine.echo.band import Echoes, intensity_of
from intima_engine.echo.grid import ROW_MM, column_lines, column_x_mm
from intima_engine.echo.receiver import tune


def speckle(frequency_mhz, sampling_mhz, lines=40, depth_mm=20):
    """An analytic signal with a bandwidth of 60%."""
    random, samples = np.random.default_rng(0), round(depth_mm * sampling_mhz / 0.77)
    mhz = np.fft.fftfreq(samples, 1 / sampling_mhz)
    spectrum = np.exp(-(((mhz / frequency_mhz - 1) / 0.255) ** 2) / 2) * (mhz > 0)
    signal = np.fft.ifft(np.fft.fft(random.normal(size=(lines, samples))) * spectrum)
    return signal * 3000 / np.abs(signal).std()


def misfit(intensity, amplitude):
    ours, true = np.sqrt(intensity[:, 200:-200]), amplitude[:, 200:-200]
    return (ours / ours.mean() - true / true.mean()).std()


@pytest.mark.parametrize(
    ("frequency_mhz", "sampling_mhz"), [(4, 40), (7, 40), (12, 40), (6, 20), (5, 62.5), (7, 160)]
)
def test_the_envelope_of_rf_is_that_of_the_hilbert_transform(frequency_mhz, sampling_mhz):
    rf = speckle(frequency_mhz, sampling_mhz).real
    frame = Frame.of(rf.astype(np.int16), "rf", 0.77 / sampling_mhz, 0.3)
    # Speckle's own SD is 52% of its mean.
    assert misfit(intensity_of(frame), np.abs(hilbert(rf))) < 0.05


@pytest.mark.parametrize(("frequency_mhz", "sampling_mhz"), [(7, 40), (10, 40), (6, 100)])
def test_a_band_of_rf_is_a_band_of_its_envelope(frequency_mhz, sampling_mhz):
    signal, levels = speckle(frequency_mhz, sampling_mhz), []
    for kind, data in (("rf", signal.real), ("iq", signal)):
        frame = Frame.of(data, kind, 0.77 / sampling_mhz, 0.15)
        levels.append(Echoes(frame, tune(frame)).levels_db(np.linspace(5, 6, 8), 100))
    assert np.std(levels[0] - levels[1]) < 0.3  # the speckle's own SD is 2 dB


def test_an_offset_and_a_drift_leave_the_envelope_alone():
    signal = speckle(7, 40)
    rf = signal.real + 9000 + np.linspace(0, 6000, signal.shape[1])
    assert misfit(intensity_of(Frame.of(rf, "rf", 0.01925, 0.3)), np.abs(signal)) < 0.05


@pytest.mark.parametrize(("kind", "convert"), [("iq", np.asarray), ("envelope", np.abs)])
def test_detected_kinds_are_only_squared(kind, convert):
    signal = speckle(7, 40)
    assert misfit(intensity_of(Frame.of(convert(signal), kind, 0.01925, 0.3)), abs(signal)) < 1e-4


def test_a_band_averages_each_column_along_its_curve():
    amplitude = np.abs(speckle(7, 40, lines=100))
    frame = Frame.of(amplitude, "envelope", 0.01925, 0.15, depth_origin_mm=2.0)
    receiver, depths_mm = tune(frame), 2.0 + np.arange(amplitude.shape[1]) * 0.01925
    band = Echoes(frame, receiver).levels_db(1.0 + 0.3 * column_x_mm(frame.geometry), 50)

    for column, lines in enumerate(column_lines(frame.geometry, 5)[0]):
        wanted_mm = 1.0 + 0.3 * 0.15 * lines[:, None] + np.arange(50) * ROW_MM
        intensity = (amplitude[lines] * receiver.scale) ** 2
        read = [
            np.interp(*pair) for pair in zip(wanted_mm, [depths_mm] * 5, intensity, strict=True)
        ]
        np.testing.assert_allclose(band[column], 10 * np.log10(np.mean(read, axis=0)), atol=0.02)
