"""What to expect of a rule on new rows, from its counts on the rows that may have chosen it."""

import math

from rulec.core.rules import Expected

_PRIOR = 0.5
_WIDENING = 1.5


def expected(right: float, rows: float, conditions: int, classes: int, optimism: float) -> Expected:
    from scipy.special import betaincinv

    rate = (right + _PRIOR) / (rows + 2 * _PRIOR)
    lucky = optimism * math.sqrt(conditions * rows * rate * (1 - rate))
    rate = min(max((right - lucky + _PRIOR) / (rows + 2 * _PRIOR), 0.001), 0.999)
    evidence = (rows + 1) / _WIDENING
    low, high = betaincinv(rate * evidence + 0.5, (1 - rate) * evidence + 0.5, [0.025, 0.975]).tolist()
    return Expected(round(rate, 3), math.floor(min(low, rate) * 1000) / 1000, math.ceil(max(high, rate) * 1000) / 1000)
