"""The probes that an Ultrasonix header names by number, from the vendor's probe list."""

from typing import NamedTuple

from intima_engine import InputError


class Probe(NamedTuple):
    name: str
    pitch_mm: float
    elements: int = 128

    @property
    def width_mm(self) -> float:
        return self.pitch_mm * self.elements


_LINEAR = {
    0: Probe("4DL14-5/38", 0.3),
    1: Probe("LAP9-4/38", 0.3),
    2: Probe("L14-5/38", 0.3),
    3: Probe("HST15-8", 0.2),
    7: Probe("L14-5W/60", 0.46),
    11: Probe("L9-4/38", 0.3),
    12: Probe("BPL9-5/55", 0.429),
    30: Probe("L40-8/12", 0.1),
}
_CURVED = {5, 8, 9, 10, 13, 15, 16, 19, 21, 22, 24, 26, 27}
_PHASED = {4, 14, 20, 23, 28, 29}
_OTHER_NAMES = {5: "C5-2/60", 8: "EC9-5/10", 10: "C5-2/60", 13: "BPC8-4/10", 21: "C7-3/50"}


def linear_probe(probe_id: int) -> Probe | None:
    """The probe, or None if it is unknown. One that is known not to be linear is refused."""
    if probe_id not in _CURVED | _PHASED:
        return _LINEAR.get(probe_id)
    shape = "curved (convex)" if probe_id in _CURVED else "phased-array"
    name = f"{_OTHER_NAMES[probe_id]}, " if probe_id in _OTHER_NAMES else ""
    raise InputError(
        f"it comes from a {shape} probe ({name}id {probe_id}), whose lines form no rectangular "
        "grid; scan with a linear probe, such as the L14-5/38"
    )
