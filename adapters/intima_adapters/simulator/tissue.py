"""The neck as scatterers: diffuse ones everywhere, and sheets of them at the interfaces.

They fall into three slabs, each of which moves as one body: the skin, all else above the middle of
the lumen, and all below it.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from intima_adapters.simulator.anatomy import Anatomy, Curve, plaque_profile, waves, window
from intima_adapters.simulator.beam import Beam, Field
from intima_adapters.simulator.scene import Purpose, Scene, amplitude

MA_ECHO = amplitude(8)
SKIN_MM = 2.5
CAP_MM = 0.35
ROUGHNESS_MM = 0.02
SHEET_TAPS = 4
FASCIA_PER_MM = 0.5
STREAK_DB = 4.5
WAVE_STEPS = 256
FOCAL_ZONE_MM = 3.0
FADING_DB_PER_MM = 0.7
"""Time-gain compensation makes up for attenuation down to the artery, but not far beyond it."""
DB_PER_NEPER = 20 / math.log(10)
RING_DOWN_MM = 0.9
PLAQUE_DB = {"dark": -21.0, "bright": -3.0, "mixed": -11.0, "calcified": -8.0}


class Slabs(NamedTuple):
    skin: Field
    near: Field
    far: Field


class Sheet(NamedTuple):
    depth_mm: Curve
    echo: Curve


def scatter_neck(scene: Scene, anatomy: Anatomy, beam: Beam) -> Slabs:
    neck = _Neck(scene, anatomy, beam)
    neck.add_fascia()
    for _ in range(scene.muscle_bands):
        neck.add_muscle()
    if scene.vein != "none" or scene.subject == "vein":
        neck.add_vein()
    if anatomy.in_plane.any():
        neck.add_artery()
    return neck.slabs()


def scatter_lens(beam: Beam) -> Field:
    """What a probe in the air sees: its own lens, ringing."""
    field = np.zeros((len(beam.x_mm), len(beam.depth_mm)), np.float32)
    for bounce in range(1, 7):
        depth_mm = np.full_like(beam.x_mm, bounce * RING_DOWN_MM)
        strength = np.full_like(beam.x_mm, beam.mirror_strength * 4 * 0.4**bounce)
        _deposit(field, beam, depth_mm, strength)
    return field


class _Neck:
    """Paints the diffuse level and collects the sheets; later structures cover earlier ones."""

    def __init__(self, scene: Scene, anatomy: Anatomy, beam: Beam) -> None:
        self._scene, self._anatomy, self._beam = scene, anatomy, beam
        self._x_mm = anatomy.x_mm
        self._random = scene.random(Purpose.LAYERS)
        self._tissue = amplitude(scene.tissue_db)
        self._top_mm, self._bottom_mm = anatomy.near_outer_mm, anatomy.ma_mm
        if scene.subject == "cross-section":
            self._top_mm = np.full_like(self._x_mm, self._top_mm.min())
            self._bottom_mm = np.full_like(self._x_mm, self._bottom_mm.max())
        streaks = self._texture(along_mm=9, down_mm=1.1)
        self._level = self._tissue * np.exp(streaks * (STREAK_DB / DB_PER_NEPER))
        self._sheets: list[Sheet] = []

    def add_fascia(self) -> None:
        """Short bright lines between bundles of muscle."""
        random, x_mm = self._random, self._x_mm
        middle_mm = self._bottom_mm[len(x_mm) // 2]
        for _ in range(round(FASCIA_PER_MM * self._beam.bottom_mm)):
            offset_mm = random.uniform(0, self._beam.bottom_mm) - middle_mm
            extent = window(x_mm, random.uniform(x_mm[0], x_mm[-1]), random.uniform(5, 30), 5)
            echo = self._tissue * random.uniform(1, 3.5) * extent
            self._sheets.append(Sheet(self._wander(self._bottom_mm + offset_mm, 0.03), echo))

    def add_muscle(self) -> None:
        """A darker band between two bright sheaths."""
        random = self._random
        thickness_mm, gap_mm = random.uniform(1.5, 5), random.uniform(1.2, 6)
        if random.random() < 0.6:
            top_mm = self._top_mm - gap_mm - thickness_mm
        else:
            top_mm = self._bottom_mm + gap_mm + 1
        edges_mm = self._wander(top_mm, 0.03), self._wander(top_mm + thickness_mm, 0.03)
        self._fill(*edges_mm, amplitude(random.uniform(-11, -5)))
        for edge_mm in edges_mm:
            self._add_sheet(edge_mm, self._tissue * random.uniform(2.5, 6))

    def add_vein(self) -> None:
        """A lumen whose walls are too thin to give more than one echo each."""
        scene, random = self._scene, self._random
        gap_mm = random.uniform(0.9, 2.2)
        taper: Curve = 1 + random.uniform(0.1, 0.5) * waves(random, self._x_mm, 70)
        if scene.vein == "below":
            top_mm = self._wander(self._bottom_mm + gap_mm + 0.6, 0)
            bottom_mm = top_mm + scene.vein_mm * taper
        else:
            floor_mm = self._bottom_mm if scene.subject == "vein" else self._top_mm - gap_mm
            bottom_mm = self._wander(floor_mm, 0)
            top_mm = bottom_mm - scene.vein_mm * taper
        self._fill(top_mm, bottom_mm, 0.0)
        for wall_mm in (top_mm, bottom_mm):
            self._add_sheet(wall_mm, MA_ECHO * random.uniform(0.35, 0.9))

    def add_artery(self) -> None:
        scene, anatomy = self._scene, self._anatomy
        self._random = random = scene.random(Purpose.WALLS)
        adventitia_mm = random.uniform(0.6, 1.3) * (1 + 0.25 * waves(random, self._x_mm, 12))
        rows, depth_mm = self._rows(anatomy.near_outer_mm - 3, anatomy.ma_mm + 3)
        outside_mm = np.maximum(
            _column(anatomy.near_outer_mm) - depth_mm, depth_mm - _column(anatomy.ma_mm)
        )
        adventitia = np.clip((_column(adventitia_mm) - outside_mm) / 0.8 + 0.5, 0, 1)
        level = self._level[:, rows]
        wall = np.where(outside_mm < 0, self._media(rows), level + (1 - level) * adventitia)
        wall *= (depth_mm < _column(anatomy.near_mm)) | (depth_mm > _column(anatomy.li_mm))
        level += (wall - level) * _column(1 - (1 - anatomy.in_plane) ** 2)
        self._clear_sheets(anatomy.near_outer_mm - 0.5, anatomy.ma_mm + 0.5, 1 - anatomy.in_plane)
        facing = anatomy.in_plane**2
        if scene.subject == "cross-section":
            facing = facing * anatomy.cosine**2
        intima = MA_ECHO * amplitude(scene.intima_db) * facing
        self._add_sheet(anatomy.near_outer_mm, 0.7 * MA_ECHO * facing)
        self._add_sheet(anatomy.near_mm, 0.8 * intima)
        self._add_sheet(anatomy.li_mm, intima + 1.5 * MA_ECHO * anatomy.calcium)
        self._add_sheet(anatomy.ma_mm, MA_ECHO * facing)

    def _media(self, rows: slice) -> Field:
        """The level between LI and MA: the media's, and in the far wall the plaques'."""
        scene, anatomy = self._scene, self._anatomy
        level_db = np.full(self._level[:, rows].shape, scene.media_db, np.float32)
        # A plaque grows in the intima, so a thin dark media stays under it.
        depth_mm = self._beam.depth_mm[rows]
        body = (depth_mm > _column(anatomy.near_mm)) & (depth_mm < _column(anatomy.ma_mm - 0.3))
        for plaque in scene.plaques:
            patches = self._texture(along_mm=5, down_mm=2.5)[:, rows]
            plaque_db = PLAQUE_DB[plaque.kind] + (7 if plaque.kind == "mixed" else 1.5) * patches
            share = _column(np.minimum(5 * plaque_profile(plaque, self._x_mm), 1)) * body
            level_db += (np.minimum(plaque_db, 2) - level_db) * share
        return np.exp(level_db / DB_PER_NEPER)

    def slabs(self) -> Slabs:
        anatomy, depth_mm = self._anatomy, self._beam.depth_mm
        random = self._scene.random(Purpose.TISSUE)
        field = random.standard_normal(self._level.shape, np.float32)
        skin = field * np.float32(1.5 * self._tissue)
        field *= self._level
        for sheet in self._sheets:
            self._scatter_sheet(field, sheet, random)
        for skin_mm in (0.3, random.uniform(1.0, 1.8)):
            layer_mm = skin_mm + 0.08 * waves(random, self._x_mm, 20)
            self._scatter_sheet(skin, Sheet(layer_mm, np.full_like(layer_mm, 1.3)), random)
        # The skin reaches down to where a jump takes the rest, or a false lumen would open there.
        sunk_mm = sum(max(jump.down_mm, 0) for jump in self._scene.jumps)
        skin *= np.clip(np.float32(SKIN_MM + 0.5 + sunk_mm) - depth_mm, 0, 1)
        field *= np.clip(depth_mm - np.float32(SKIN_MM - 0.5), 0, 1)
        self._attenuate(field)
        lumen_mm = np.maximum(anatomy.li_mm - anatomy.near_mm, 0.1)
        below = (depth_mm - _column(anatomy.near_mm + 0.25 * lumen_mm)) / _column(0.5 * lumen_mm)
        far = field * np.clip(below, 0, 1, out=below)
        field -= far
        return Slabs(skin, field, far)

    def _attenuate(self, field: Field) -> None:
        anatomy, depth_mm = self._anatomy, self._beam.depth_mm
        beyond_mm = np.maximum(depth_mm - np.float32(self._bottom_mm.max() + FOCAL_ZONE_MM), 0)
        field *= np.exp(-beyond_mm * FADING_DB_PER_MM / DB_PER_NEPER)
        field *= depth_mm < self._beam.bottom_mm
        field *= _column(anatomy.transmission)
        if anatomy.calcium.any():
            shaded = depth_mm > _column(anatomy.li_mm + CAP_MM)
            np.multiply(field, _column(anatomy.under_cap), out=field, where=shaded)

    def _scatter_sheet(self, field: Field, sheet: Sheet, random: np.random.Generator) -> None:
        beam, specular, count = self._beam, self._scene.specular, len(self._x_mm)
        _deposit(field, beam, sheet.depth_mm, sheet.echo * beam.mirror_strength * specular**0.5)
        rough = random.standard_normal(count) * beam.rough_sheet_strength * (1 - specular) ** 0.5
        rough_mm = sheet.depth_mm + random.normal(0, ROUGHNESS_MM, count)
        _deposit(field, beam, rough_mm, sheet.echo * rough)

    def _add_sheet(self, depth_mm: Curve, echo: Curve | float) -> None:
        self._sheets.append(Sheet(depth_mm, echo * (1 + 0.3 * waves(self._random, self._x_mm, 8))))

    def _fill(self, top_mm: Curve, bottom_mm: Curve, factor: float) -> None:
        rows, depth_mm = self._rows(top_mm, bottom_mm)
        inside = (depth_mm > _column(top_mm)) & (depth_mm < _column(bottom_mm))
        level = self._level[:, rows]
        np.multiply(level, np.float32(factor), out=level, where=inside)
        self._clear_sheets(top_mm, bottom_mm, factor)

    def _clear_sheets(self, top_mm: Curve, bottom_mm: Curve, factor: Curve | float) -> None:
        for depth_mm, echo in self._sheets:
            echo *= np.where((depth_mm > top_mm) & (depth_mm < bottom_mm), factor, 1)

    def _rows(self, top_mm: Curve, bottom_mm: Curve) -> tuple[slice, Field]:
        rows = slice(*np.searchsorted(self._beam.depth_mm, (top_mm.min(), bottom_mm.max())))
        return rows, self._beam.depth_mm[rows]

    def _wander(self, depth_mm: Curve, slope: float) -> Curve:
        from_middle_mm = self._x_mm - self._x_mm.mean()
        leaning_mm = self._random.uniform(-slope, slope) * from_middle_mm
        wandering_mm: Curve = leaning_mm + 0.2 * waves(self._random, self._x_mm, 20)
        return depth_mm + wandering_mm

    def _texture(self, along_mm: float, down_mm: float) -> Field:
        """A smooth field of unit variance whose grain follows the artery: a sum of plane waves."""
        random, beam, count = self._random, self._beam, 48
        lowered = np.rint((self._bottom_mm.max() - self._bottom_mm) / beam.row_step_mm).astype(int)
        depth_mm = np.arange(len(beam.depth_mm) + lowered.max()) * beam.row_step_mm
        along = np.outer(self._x_mm, random.normal(0, 1 / along_mm, count)) + random.random(count)
        down = np.outer(random.normal(0, 1 / down_mm, count), depth_mm)
        a, b = ((2 * np.pi * turns).astype(np.float32) for turns in (along, down))
        # cos(a - b), split so that the sum over the waves is one matrix product. Its factors are
        # whole numbers, so it is exact, and the same however many threads BLAS adds it up with.
        left = np.rint(WAVE_STEPS * np.hstack([np.cos(a), np.sin(a)]))
        right = np.rint(WAVE_STEPS * np.vstack([np.cos(b), np.sin(b)]))
        level = (left @ right) * (math.sqrt(2 / count) / WAVE_STEPS**2)
        sheared = sliding_window_view(level, len(beam.depth_mm), axis=1)
        return np.asarray(sheared[np.arange(len(lowered)), lowered], np.float32)


def _column(curve: Curve) -> Field:
    return curve.astype(np.float32)[:, None]


def _deposit(field: Field, beam: Beam, depth_mm: Curve, strength: Curve) -> None:
    """Add one scatterer to each column, between rows: a Lanczos kernel keeps its exact depth."""
    place = depth_mm[:, None] / beam.row_step_mm
    rows = np.floor(place).astype(int) + np.arange(1 - SHEET_TAPS, SHEET_TAPS + 1)
    weights = strength[:, None] * np.sinc(rows - place) * np.sinc((rows - place) / SHEET_TAPS)
    inside = (rows >= 0) & (rows < field.shape[1])
    field[np.nonzero(inside)[0], rows[inside]] += weights[inside]
