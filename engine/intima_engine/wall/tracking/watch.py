"""The default model's step: follow the wall while it is sound, and search when it is not."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from intima_engine import reasons
from intima_engine.actions import Action
from intima_engine.echo.band import Echoes
from intima_engine.echo.receiver import BadSamplesError, tune
from intima_engine.frame import Frame
from intima_engine.model.posterior import MA
from intima_engine.wall.fit.fitting import Scan
from intima_engine.wall.search import finding
from intima_engine.wall.search.doubt import REFUSED
from intima_engine.wall.tracking.lookout import Lookout, glance, has_signal
from intima_engine.wall.tracking.track import Sighting, Track, begin_track, follow

BENEFIT_OF_DOUBT = 0.3
"""What a wall is forgiven for having been accepted in the last frame."""
LEAST_MATCH = 0.6
SURE_MATCH = 0.95
LEAST_KEPT = 0.7
"""The share of the valid wall that must survive from the last frame, unless the match is sure."""

AUDIT_S = 1.0
"""Between the searches that check a track for a better wall, or for a plaque that it misses."""
CALM_AUDIT_S = 4.0
"""The same, while the track explains all of its wall."""
SETTLED_AUDIT_S = 12.0
"""And when it is also too plain for any other wall to replace it."""
MORE_COLUMNS = 3
"""What a search must explain beyond the track, to replace it."""
ELSEWHERE_MM = 1.0
"""Curves this far apart are on different walls."""
LOWER_ECHO_MM = 0.2

ScanOf = Callable[[Echoes], Scan]


@dataclass(frozen=True, slots=True)
class Watch:
    """The default model's state."""

    track: Track | None = None
    lookout: Lookout = field(default_factory=Lookout)
    mark: Action | None = None
    """The operator's points or outline, until a wall is found there."""


def watch_frame(
    watch: Watch, frame: Frame, elapsed_s: float, scan_of: ScanOf
) -> tuple[Watch, Sighting | str]:
    """The new state, and the wall or the reason that there is none."""
    track, lookout = watch.track, watch.lookout.after(elapsed_s)
    if track is None:
        lookout, found = _look(frame, scan_of, lookout, watch.mark)
    else:
        found = followed = follow(scan_of(Echoes(frame, track.receiver)), track, elapsed_s)
        chosen = track if track.guided else None
        if not _is_sound(followed, track):
            lookout, found = _look(frame, scan_of, lookout.alerted(), chosen)
            if isinstance(found, Sighting) and followed.match >= LEAST_MATCH:
                found = replace(found, new_view=_lie_apart(followed, found))
        elif _audit_is_due(followed, lookout):
            try:
                lookout, fresh = _look(frame, scan_of, lookout.alerted(), chosen)
                found = _audited(followed, fresh)
            except BadSamplesError:  # They lie away from the wall, or following had met them.
                lookout = lookout.found(lookout.stagger)
    if isinstance(found, str):
        return Watch(None, lookout, watch.mark), found
    return Watch(found.track, lookout), found


def _is_sound(followed: Sighting, last: Track) -> bool:
    kept = followed.track.valid_columns >= LEAST_KEPT * last.valid_columns
    needed_match = LEAST_MATCH if kept else SURE_MATCH
    return followed.match >= needed_match and followed.doubt < REFUSED + BENEFIT_OF_DOUBT


def _audit_is_due(followed: Sighting, lookout: Lookout) -> bool:
    if lookout.since_search_s < AUDIT_S:
        return False
    outline = followed.outline
    if followed.lumen.changed or np.count_nonzero(outline.ma_seen & ~outline.valid) >= MORE_COLUMNS:
        return True
    settled = followed.doubt < BENEFIT_OF_DOUBT and followed.lumen.diameter_mm is not None
    wait_s = SETTLED_AUDIT_S if settled else CALM_AUDIT_S
    return lookout.since_search_s >= wait_s * (1 + lookout.stagger)


def _audited(followed: Sighting, fresh: Sighting | str) -> Sighting:
    """The better of the two, with what the search has learnt about the vessel and scanner."""
    track = followed.track
    if isinstance(fresh, str):
        doubted = replace(track, vessel_doubt=track.vessel_doubt + BENEFIT_OF_DOUBT)
        return replace(followed, track=doubted)
    if _lie_apart(followed, fresh):
        return fresh if fresh.doubt < followed.doubt - BENEFIT_OF_DOUBT else followed
    gained = fresh.outline.explained - followed.outline.explained
    if gained >= MORE_COLUMNS or fresh.doubt < followed.doubt - BENEFIT_OF_DOUBT:
        return replace(fresh, new_view=False)
    # A change of near wall would break the diameter's waveform, so only a lumen echo under the
    # present one takes its place.
    ours_mm, theirs_mm = followed.lumen.diameter_mm, fresh.lumen.diameter_mm
    if ours_mm is None or (theirs_mm is not None and theirs_mm < ours_mm - LOWER_ECHO_MM):
        track = replace(track, near_wall=fresh.track.near_wall)
    track = replace(track, receiver=fresh.track.receiver, vessel_doubt=fresh.track.vessel_doubt)
    return replace(followed, track=track)


def _lie_apart(followed: Sighting, fresh: Sighting) -> bool:
    apart_mm = np.abs(fresh.outline.curves_mm[MA] - followed.outline.curves_mm[MA])
    return bool(np.median(apart_mm[fresh.outline.valid]) > ELSEWHERE_MM)


def _look(
    frame: Frame, scan_of: ScanOf, lookout: Lookout, hint: Action | Track | None
) -> tuple[Lookout, Sighting | str]:
    """Search, unless there is no signal or this picture has just been searched in vain."""
    glance_db = glance(frame)
    if not has_signal(glance_db):
        return replace(lookout.alerted(), since_search_s=0.0), reasons.NO_SIGNAL
    lookout = lookout.having_seen(glance_db)
    if not lookout.may_search:
        return lookout, lookout.reason
    scan = scan_of(Echoes(frame, tune(frame)))
    if isinstance(hint, Action):
        found = finding.find_marked_wall(scan, hint)
    else:
        found = finding.find_wall(scan, None if hint is None else hint.curves_mm[MA])
    if isinstance(found, str):
        return lookout.searched_in_vain(found), found
    # The curve's last digits serve as dice.
    stagger = float(found.fit.outline.curves_mm[MA, 0]) * 1e6 % 1
    return lookout.found(stagger), begin_track(scan, found)
