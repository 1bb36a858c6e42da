"""Thresholds of models that round their input to float32, as thresholds on the unrounded double."""

import math

import numpy as np


def last_double_at_most(threshold: float) -> float:
    """The c for which float32(x) <= threshold exactly when x <= c."""
    with np.errstate(over="ignore"):
        below = np.float32(threshold)
        if float(below) > threshold:
            below = np.nextafter(below, np.float32(-np.inf))
        above = np.nextafter(below, np.float32(np.inf))
    if math.isinf(above) or math.isinf(below):
        # Such models refuse what overflows float32, so any threshold out there will do.
        return threshold
    middle = (float(below) + float(above)) / 2
    return middle if np.float32(middle) == below else math.nextafter(middle, -math.inf)
