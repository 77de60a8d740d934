"""Why there is no IMT, in words that tell the operator what to do."""

BAD_SAMPLES = "The frame holds NaN or infinite samples: check the source."
NO_SIGNAL = "No echo from tissue: put the probe on the skin, with gel, or raise the gain."
NO_VESSEL = "No artery in view: find the carotid and turn the probe along it."
NO_DOUBLE_LINE = (
    "The far wall's double line is unclear: lay the probe along the artery and square to it, "
    "or raise the frequency if the wall is too thin to resolve."
)
TOO_SHORT = "Under 5 mm of clear, plaque-free wall is in view: slide the probe along the artery."
TOO_THICK = "The wall is too thick throughout for an IMT: move to a stretch without plaque."
NOT_AT_POINTS = "No far wall at the marked points: mark it again, or return to automatic."
OUTSIDE_PICTURE = "The marked points lie outside the picture: give them in mm, as x and depth."
NEEDS_POINTS = "The paper model needs 3 to 5 points in the far wall to start from."
COARSE = "The samples lie too far apart to resolve a wall: reduce the depth, or check the scale."
NARROW = "The picture is under 8 mm wide or deep: enlarge it, or check the scale."
WIDE = "The picture is over 190 mm wide, which no carotid probe gives: check the scale."
