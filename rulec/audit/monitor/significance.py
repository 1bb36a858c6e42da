"""Which shares differ between two samples by more than the noise of both, and by enough to matter."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

Family = Literal["rules", "inputs", "rates", "classes"]
# The chance of any alarm in each family when both samples come from one population. They add up to 5%.
FALSE_ALARMS: dict[Family, float] = {"rules": 0.02, "inputs": 0.015, "rates": 0.01, "classes": 0.005}
# In Cohen's h: from 50% to 52.5%, from 10% to 11.5%, or from 1% to 1.6%. Less matters to nobody, whatever the rows.
LEAST_CHANGE = 0.05
Z_95 = 1.96


class ShareTest(NamedTuple):
    """`chance` is the p-value, and 1 for a change that is too small to matter. `size` is Cohen's h."""

    chance: float = 1.0
    size: float = 0.0


def angle(share: float) -> float:
    """On this scale a share of n rows has the variance 1 / n, whatever the share."""
    return 2 * math.asin(math.sqrt(min(max(share, 0), 1)))


def two_shares(then: float, then_rows: float, now: float, now_rows: float, slack: float = 0) -> ShareTest:
    """The two-sided test of two proportions on the arcsine scale, with a continuity correction.

    The plain normal test raises false alarms on a rare group when one sample is much the smaller. `slack` is how many
    rows the earlier count may owe to having been chosen on those rows.
    """
    if not (then_rows and now_rows):
        return ShareTest()
    change = angle(now / now_rows) - angle(then / then_rows)
    way = math.copysign(1, change)
    gap = way * (angle((now - way / 2) / now_rows) - angle((then + way * (0.5 + slack)) / then_rows))
    return _test(gap, 1 / then_rows + 1 / now_rows, change)


def beyond_interval(stated: float, interval: tuple[float, float], hits: int, rows: int) -> ShareTest:
    """The interval's own width stands for the noise of the rows behind it."""
    if not rows or interval[0] <= hits / rows <= interval[1]:
        return ShareTest()
    way, end = (1, interval[1]) if hits / rows > interval[1] else (-1, interval[0])
    gap = way * (angle((hits - way / 2) / rows) - angle(stated))
    return _test(gap, ((angle(end) - angle(stated)) / Z_95) ** 2 + 1 / rows, angle(hits / rows) - angle(stated))


def _test(gap: float, variance: float, change: float) -> ShareTest:
    matters = abs(change) >= LEAST_CHANGE
    return ShareTest(math.erfc(max(gap, 0) / math.sqrt(2 * variance)) if matters else 1.0, abs(change))


def any_of(tests: Sequence[ShareTest]) -> ShareTest:
    """Several looks at one thing as one test, with Bonferroni's correction."""
    best = min(tests, key=lambda each: (each.chance, -each.size), default=ShareTest())
    return ShareTest(min(best.chance * len(tests), 1.0), best.size) if tests else best


def significant(tests: Sequence[ShareTest], family: Family) -> list[bool]:
    """With Holm's correction for their number."""
    flags = [False] * len(tests)
    for passed, at in enumerate(sorted(range(len(tests)), key=lambda at: tests[at].chance)):
        if tests[at].chance > FALSE_ALARMS[family] / (len(tests) - passed):
            break
        flags[at] = True
    return flags
