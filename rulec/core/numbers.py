"""Choosing and printing numbers."""

import math
import sys

CUT_TOLERANCE = 0.05


def format_number(value: float) -> str:
    """The shortest text that reads back as the same double."""
    return repr(float(value) + 0.0).removesuffix(".0")


def significant_digits(value: float) -> int:
    """Without leading and trailing zeros."""
    return max(len(format_number(abs(value)).partition("e")[0].replace(".", "").strip("0")), 1)


def shortest_near(centre: float, low: float, high: float) -> float:
    """The decimal of fewest digits in [low, high], which holds `centre`; of those, the nearest to `centre`."""
    if low <= 0 <= high:
        return 0.0
    middle = low / 2 + high / 2
    for digits in range(17):
        # Rounding the middle finds a decimal of this length whenever the range holds one.
        for anchor in (centre, middle):
            rounded = float(f"{anchor:.{digits}e}")
            if low <= rounded <= high:
                return rounded
    return centre


def short_mean(mean: float, standard_error: float) -> float:
    """The shortest decimal within half a standard error."""
    slack = max(standard_error / 2, 1e-13 * abs(mean))
    return shortest_near(mean, mean - slack, mean + slack)


def cut_between(low: float, high: float) -> float:
    """A threshold t with low <= t < high: the shortest decimal within 5% of the gap from the midpoint."""
    if math.isinf(high):
        return low if math.isfinite(low) else 0.0
    last = max(math.nextafter(high, -math.inf), -sys.float_info.max)
    if math.isinf(low):
        return shortest_near(last, max(last - 1, -sys.float_info.max), last)
    middle = min(max(low / 2 + high / 2, low), last)
    slack = high * CUT_TOLERANCE - low * CUT_TOLERANCE
    return shortest_near(middle, max(middle - slack, low), min(middle + slack, last))


def round_count(count: float) -> float:
    """A weighted count without the noise of floating-point sums."""
    return float(f"{count:.12g}")
