"""The kernels that judge an outline column by column, against twins in numpy."""

import numpy as np
import pytest

from intima_adapters.simulator import Lesion, Shadow
from intima_engine.echo.band import Echoes
from intima_engine.echo.grid import COLUMN_MM
from intima_engine.echo.receiver import tune
from intima_engine.settings import Settings
from intima_engine.timing import Stopwatch
from intima_engine.wall.curves import in_runs, line_through, quantile, smooth
from intima_engine.wall.fit import traits, visibility
from intima_engine.wall.fit.edges import Layers
from intima_engine.wall.fit.fitting import Scan
from intima_engine.wall.search.finding import find_wall
from intima_engine.wall.tracking import track
from tests.engine.scenes import simulator


@pytest.fixture(scope="module")
def sighting():
    """A wall with a plaque and a shadow, so that every flag is both true and false."""
    exam = simulator(lines=256, plaques=(Lesion("mixed", 10, 11, 2.5),), shadows=(Shadow(28, 5),))
    frame = exam.frame(0)
    scan = Scan(Echoes(frame, tune(frame)), Settings(), np.zeros(1, np.uint64), Stopwatch())
    found = track.begin_track(scan, find_wall(scan))
    assert found.outline.plaques
    assert not found.outline.valid.all()
    return found


@pytest.mark.parametrize("limits", [visibility.LINEAR, visibility.COMPRESSED])
def test_visibility_is_its_rules(limits):
    means = np.array([-40, -16, -22, -18, -9, -10, -18, -17, -0.5])[:, None]
    layers = Layers(*np.random.default_rng(0).normal(means, 5, (9, 2000)))
    lumen, intima, media, inside, adventitia, _, core, own, pause = layers
    ma_seen = (adventitia - media >= visibility.LEAST_ADVENTITIA_RISE_DB) & (
        own >= limits.shadow_db
    )
    ma_seen &= adventitia >= np.maximum(lumen + visibility.LEAST_CONTRAST_DB, limits.adventitia_db)
    ma_seen = in_runs(ma_seen, 3)
    li_seen = intima >= np.maximum(lumen + limits.intima_rise_db, limits.intima_db)
    li_seen &= core < intima + visibility.BURIED_DB
    li_seen = in_runs(li_seen & (ma_seen | (intima >= visibility.DIMMEST_CAP_DB)), 3)
    double = li_seen & ma_seen
    double &= (lumen < quantile(lumen, double, 0.4) + limits.murky_db) & (pause < limits.pause)
    double &= inside < adventitia - visibility.DARKER_INSIDE_DB
    fast = visibility.visibility(layers, limits is visibility.COMPRESSED)
    np.testing.assert_array_equal(fast, (li_seen, ma_seen, double))


def test_the_traits_are_typical_values_of_the_usable_wall(sighting):
    outline = sighting.outline
    layers, use, ma_mm = outline.layers, outline.usable, outline.curves_mm[1]

    def typical(values, share=0.5):
        return np.sort(values[use])[int(share * (use.sum() - 1) + 0.5)]

    healthy_mm = np.interp(np.arange(len(use)), np.flatnonzero(use), outline.thickness_mm[use])
    lone = (layers.intima_db - layers.lumen_db > traits.LONE_LINE_DB) & ~outline.in_plaque
    echo_db, backing_db = (
        layers.intima_db - layers.adventitia_db,
        layers.beyond_db - layers.inside_db,
    )
    assert outline.traits == pytest.approx(
        (
            *(flags.sum() for flags in (outline.valid, use, outline.ma_seen | lone)),
            typical(layers.adventitia_db - layers.lumen_db),
            typical(layers.adventitia_db - layers.media_db + backing_db) / 2,
            typical(backing_db),
            typical(layers.intima_db - layers.media_db),
            typical(echo_db),
            typical(abs(echo_db - typical(echo_db)), 0.68),
            typical(abs(healthy_mm - smooth(healthy_mm, 4.0, 1)), 0.6),
            *(typical(abs(mm - smooth(mm, 4.0, 2))) for mm in (ma_mm - healthy_mm, ma_mm)),
        )
    )


def test_thickness_and_diameter_are_square_to_the_wall(sighting):
    outline, lumen = sighting.outline, sighting.lumen
    li_mm, ma_mm = outline.curves_mm
    cosine = np.cos(np.arctan(np.gradient(smooth(ma_mm, 3.0, 1), COLUMN_MM)))
    np.testing.assert_allclose(outline.thickness_mm, (ma_mm - li_mm) * cosine)
    np.testing.assert_array_equal(outline.usable, outline.valid & ~outline.in_plaque)
    seen = ~np.isnan(lumen.near_mm)
    gap_mm = np.interp(np.arange(len(seen)), np.flatnonzero(seen), (ma_mm - lumen.near_mm)[seen])
    across_mm = (li_mm - ma_mm + gap_mm) * cosine
    assert lumen.diameter_mm == pytest.approx(across_mm[outline.usable].mean())


def test_the_prediction_takes_a_share_of_small_news_and_all_of_a_surprise():
    random = np.random.default_rng(0)
    predicted_mm, seen = random.normal(10, 1, (2, 30)), random.random(30) < 0.7
    curves_mm = predicted_mm + random.normal(0.5, 0.2, (2, 30))
    laid_mm = predicted_mm + line_through(curves_mm[1] - predicted_mm[1], seen)
    news_mm = curves_mm - laid_mm
    slow = laid_mm + np.where(abs(news_mm) > track.SURPRISE_MM, news_mm, 0.3 * news_mm)
    np.testing.assert_allclose(track._averaged(predicted_mm, curves_mm, seen, 0.3), slow)
