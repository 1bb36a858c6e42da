"""Confidence bounds: on a binomial proportion, whose lower one is the pessimistic accuracy, and on a mean."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from rulec.core.arrays import Floats

# Each method with its usual confidence. 0.025 is the textbook's 1.96 standard deviations.
DEFAULT_CONFIDENCE = {"clopper-pearson": 0.25, "wilson": 0.25, "normal": 0.025}
ESTIMATE_CAVEAT = "The estimate ranks rules on the rows that chose them, and is no forecast for new rows."


@dataclass(frozen=True)
class ConfidenceBound:
    """`confidence` is C4.5's: the chance that the true accuracy lies below the bound.

    Where groups repeat, `design_effect` rows are the evidence of one.
    """

    method: str = "clopper-pearson"
    confidence: float = 0.25
    design_effect: float = 1.0

    def __call__(self, right: ArrayLike, total: ArrayLike) -> Floats:
        hits = np.asarray(right, dtype=np.float64)
        supported = hits > 0
        hits = np.where(supported, hits, 1.0)
        rows = np.maximum(np.asarray(total, dtype=np.float64), hits)
        return np.where(supported, np.maximum(self._bound(hits, rows), 0.0), 0.0)

    def of(self, right: float, total: float) -> float:
        """For one rule, without the cost of arrays."""
        return max(float(self._bound(right, max(total, right))), 0.0) if right > 0 else 0.0

    def _bound(self, hits: Floats | float, rows: Floats | float) -> Floats:
        hits, rows = hits / self.design_effect, rows / self.design_effect
        if self.method == "clopper-pearson":
            from scipy.special import betaincinv

            return np.asarray(betaincinv(hits, rows - hits + 1, self.confidence))
        z = -NormalDist().inv_cdf(self.confidence)
        accuracy = hits / rows
        variance = accuracy * (1 - accuracy) / rows
        if self.method == "normal":
            return np.asarray(accuracy - z * np.sqrt(variance))
        spread = z * np.sqrt(variance + (z / (2 * rows)) ** 2)
        return np.asarray((accuracy + z * z / (2 * rows) - spread) / (1 + z * z / rows))


def exact_interval(right: float, total: float, design_effect: float = 1.0) -> tuple[float, float] | None:
    """The two-sided 95% Clopper-Pearson interval."""
    bound = ConfidenceBound("clopper-pearson", 0.025, design_effect).of
    return (bound(right, total), 1 - bound(total - right, total)) if total else None


def mean_interval(
    mean: float, scatter: float, weight: float, rows: float, loss: str, inflation: float = 1.0
) -> tuple[float, float] | None:
    """At 95%, if the variance is `inflation` times what the weighted sum of squares `scatter` shows.

    Student's, or for rates and amounts, which are skewed, the gamma interval (Fay and Feuer, 1997).
    """
    from scipy.special import gammaincinv, stdtrit

    if rows < 2:
        return None
    variance = max(scatter, 0) / (rows - 1) / weight * inflation
    quantile = float(stdtrit(rows - 1, 0.975))
    if loss == "squared" or mean < 0 or not (variance or loss == "poisson"):
        return mean - quantile * math.sqrt(variance), mean + quantile * math.sqrt(variance)
    if not mean:
        return 0.0, float(gammaincinv(1, 0.975)) * inflation / weight
    # What one event adds to the mean. Rows that all agree show no scatter, and are taken to be Poisson counts.
    unit = variance * (quantile / NormalDist().inv_cdf(0.975)) ** 2 / mean or inflation / weight
    low, high = (unit * gammaincinv([mean / unit, mean / unit + 1], [0.025, 0.975])).tolist()
    return low, high


def smoothed(counts: Sequence[float]) -> list[float]:
    """Class shares under Perks's prior, which spreads one more row evenly over the classes."""
    total = sum(counts) + 1
    return [(count + 1 / len(counts)) / total for count in counts]


def rest_of(probability: float) -> float:
    """As short a decimal as the probability is."""
    return float(1 - Decimal(str(probability)))


def around(probability: float, own: int, counts: Sequence[float]) -> tuple[float, ...]:
    """Class `own` gets `probability`, and the others share the rest by their counts, in short decimals."""
    if len(counts) == 1:
        return (1.0,)
    others = shared_out(rest_of(probability), [*counts[:own], *counts[own + 1 :]])
    return (*others[:own], float(probability), *others[own:])


def shared_out(rest: float, counts: Sequence[float]) -> list[float]:
    """By smoothed counts, in short decimals that add up to `rest`."""
    digits = 2 + len(str(len(counts) + 1))  # So many that the largest share can take up the rounding of all others.
    parts = [Decimal(f"{rest * each:.{digits}g}") for each in smoothed(counts)]
    parts[parts.index(max(parts))] += Decimal(str(rest)) - sum(parts)
    return list(map(float, parts))
