"""Which shares differ between two samples by more than the noise of both."""

import math
from collections.abc import Sequence

# The chance that any share is flagged when both samples come from one population.
FALSE_ALARMS = 0.05
# Less than this change of a share matters to nobody, however many rows show it.
LEAST_CHANGE = 0.001


def drifted(earlier: Sequence[float], present: Sequence[float]) -> list[bool]:
    """For the counts of the same groups in two samples, with Holm's correction for the number of tests."""
    totals = sum(earlier), sum(present)
    chances = [_p_value(counts, totals) for counts in zip(earlier, present, strict=True)]
    flags = [False] * len(chances)
    for passed, at in enumerate(sorted(range(len(chances)), key=chances.__getitem__)):
        if chances[at] > FALSE_ALARMS / (len(chances) - passed):
            break
        flags[at] = abs(earlier[at] / totals[0] - present[at] / totals[1]) >= LEAST_CHANGE
    return flags


def _p_value(counts: tuple[float, float], totals: tuple[float, float]) -> float:
    """The two-sided test of two proportions on the arcsine scale, with a continuity correction.

    The plain normal test raises false alarms on a rare group when one sample is much the smaller.
    """
    (low, low_rows), (high, high_rows) = sorted(zip(counts, totals, strict=True), key=lambda pair: pair[0] / pair[1])
    shares = min((low + 0.5) / low_rows, 1), max((high - 0.5) / high_rows, 0)
    gap = math.asin(math.sqrt(shares[1])) - math.asin(math.sqrt(shares[0]))
    return math.erfc(max(gap, 0) * math.sqrt(2 / (1 / low_rows + 1 / high_rows)))
