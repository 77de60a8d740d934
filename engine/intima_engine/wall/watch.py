"""The default model's step: follow the wall while it is sound, and search when it is not."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from intima_engine import reasons
from intima_engine.actions import Action
from intima_engine.arrays import Floats
from intima_engine.echo.band import Echoes
from intima_engine.echo.receiver import tune
from intima_engine.frame import Frame
from intima_engine.model.posterior import MA
from intima_engine.wall import search
from intima_engine.wall.doubt import REFUSED, wall_doubt
from intima_engine.wall.fitting import Fit, Scan
from intima_engine.wall.lookout import IDLE_INTERVAL_S, Lookout, glance, has_signal
from intima_engine.wall.search import Finding
from intima_engine.wall.track import Followed, Track, begin_track, follow

BENEFIT_OF_DOUBT = 0.3
"""What a wall is forgiven for having been accepted in the last frame."""
LEAST_MATCH = 0.6
SURE_MATCH = 0.95
LEAST_KEPT = 0.7
"""The share of the valid wall that must survive from one frame to the next."""
AUDIT_S = (1.0, 5.0)
"""Between searches that check a track: when part of its wall is unexplained, and when none is."""
EAGER_FRAMES = 3
ELSEWHERE_MM = 1.0

ScanOf = Callable[[Echoes], Scan]


@dataclass(frozen=True, slots=True)
class Watch:
    """The default model's state."""

    track: Track | None = None
    lookout: Lookout = field(default_factory=Lookout)
    mark: Action | None = None
    """The operator's points or outline, until a wall is found there."""


@dataclass(frozen=True, slots=True)
class Sighting:
    scan: Scan
    fit: Fit
    continues: bool
    """Whether it is the wall of the last frame, in the same view."""


def watch_frame(
    watch: Watch, frame: Frame, elapsed_s: float, scan_of: ScanOf
) -> tuple[Watch, Sighting | str]:
    """The new state, and the wall or the reason that there is none."""
    lookout = watch.lookout.after(elapsed_s)
    if watch.track is None:
        return _look(Watch(None, lookout, watch.mark), frame, scan_of)
    scan = scan_of(Echoes(frame, watch.track.receiver))
    followed = follow(scan, watch.track, elapsed_s)
    doubt = wall_doubt(followed.fit.outline) + watch.track.vessel_doubt
    sound = followed.match >= LEAST_MATCH and doubt < REFUSED + BENEFIT_OF_DOUBT
    shrunk = followed.track.valid_columns < LEAST_KEPT * watch.track.valid_columns
    shrunk = shrunk and followed.match < SURE_MATCH
    kept = Watch(followed.track, lookout), Sighting(scan, followed.fit, True)
    if sound and not shrunk and not _audit_is_due(lookout, followed):
        return kept
    if not sound or lookout.credit < 1:
        lookout = replace(lookout, eager_frames=EAGER_FRAMES, glance_db=np.empty(0))
    if lookout.credit < 1:
        return Watch(None, replace(lookout, reason=reasons.NO_DOUBLE_LINE)), reasons.NO_DOUBLE_LINE

    chosen_mm = watch.track.curves_mm[MA] if watch.track.guided else None
    fresh, found = _look(Watch(None, lookout), frame, scan_of, chosen_mm)
    if isinstance(found, str):
        still_good = sound and not shrunk
        return (replace(kept[0], lookout=fresh.lookout), kept[1]) if still_good else (fresh, found)
    assert fresh.track is not None
    moved_mm = np.abs(found.fit.outline.curves_mm[MA] - followed.fit.outline.curves_mm[MA])
    same_wall = sound and np.median(moved_mm[found.fit.outline.valid]) < ELSEWHERE_MM
    if sound and not shrunk and not _is_better(found.fit, fresh.track, followed, doubt):
        track = followed.track
        if same_wall:
            track = replace(track, near_gap_mm=fresh.track.near_gap_mm)
        return Watch(track, fresh.lookout), kept[1]
    return fresh, replace(found, continues=bool(same_wall))


def _audit_is_due(lookout: Lookout, followed: Followed) -> bool:
    if lookout.since_search_s < AUDIT_S[0] or lookout.credit < 1:
        return False
    outline = followed.fit.outline
    whole = np.count_nonzero(outline.ma_seen & ~outline.valid) < 3
    return lookout.since_search_s >= AUDIT_S[int(whole)]


def _is_better(fit: Fit, track: Track, followed: Followed, followed_doubt: float) -> bool:
    doubt = wall_doubt(fit.outline) + track.vessel_doubt
    gained = fit.outline.explained_columns - followed.fit.outline.explained_columns
    return doubt < followed_doubt - BENEFIT_OF_DOUBT or (
        gained >= 3 and doubt <= followed_doubt + 0.1
    )


def _look(
    watch: Watch, frame: Frame, scan_of: ScanOf, chosen_mm: Floats | None = None
) -> tuple[Watch, Sighting | str]:
    """Search, unless there is no signal or this picture has just been searched in vain."""
    lookout, glance_db = watch.lookout, glance(frame)
    if not has_signal(glance_db):
        lookout = replace(lookout, glance_db=glance_db, reason=reasons.NO_SIGNAL)
        return replace(watch, lookout=lookout), reasons.NO_SIGNAL
    changed = lookout.reason == reasons.NO_SIGNAL or lookout.sees_change(glance_db)
    eager_frames = EAGER_FRAMES if changed else lookout.eager_frames
    if lookout.credit < 1 or not (eager_frames or lookout.since_search_s >= IDLE_INTERVAL_S):
        reason = reasons.NO_VESSEL if lookout.reason in ("", reasons.NO_SIGNAL) else lookout.reason
        return watch, reason

    scan = scan_of(Echoes(frame, tune(frame)))
    found, guided = _search(scan, watch.mark, chosen_mm)
    if isinstance(found, str):
        lookout = Lookout(lookout.credit - 1, 0.0, max(eager_frames - 1, 0), glance_db, found)
        return replace(watch, lookout=lookout), found
    track = begin_track(scan, found, guided)
    return Watch(track, Lookout(lookout.credit - 1, 0.0)), Sighting(scan, found.fit, False)


def _search(
    scan: Scan, mark: Action | None, chosen_mm: Floats | None
) -> tuple[Finding | str, bool]:
    """What is found, and whether it is the operator's choice."""
    if mark is not None:
        return search.find_marked_wall(scan, mark), True
    if chosen_mm is not None:
        found = search.find_wall_near(scan, chosen_mm)
        if isinstance(found, Finding):
            return found, True
    return search.find_wall(scan), False
