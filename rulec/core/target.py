"""What is predicted, and all that learning needs to know of it.

Rows are summed up in sufficient statistics: a vector that adds over rows, and that only the target can read. Where an
array holds many, each runs along the first axis. A row's label is its true outcome, as `Dataset.labels` holds it.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Literal

import numpy as np

from rulec.core.arrays import Floats, Integers, Mask, Outcomes
from rulec.core.estimate import ConfidenceBound
from rulec.core.impurity import gini, independence_p_value

Label = str | int | bool | float
LossName = Literal["squared", "poisson", "gamma"]
_TINY, _ROUNDING = 1e-100, 1e-14


@dataclass(frozen=True)
class Target(ABC):
    """Each row falls in one stratum. For each power below `moments`, and within that for each stratum, the statistics
    have the sum of weight x label to that power. So a bit count, a histogram and a GROUP BY can all give them."""

    name: str
    moments: ClassVar[int]

    @property
    @abstractmethod
    def strata(self) -> int: ...

    @abstractmethod
    def strata_of(self, labels: Outcomes) -> Integers: ...

    @abstractmethod
    def stratum(self, outcome: Label) -> int: ...

    def amounts(self, labels: Outcomes, weights: Floats | None) -> list[Floats | None]:
        """What each row adds to each moment. None stands for ones."""
        powers = (labels.astype(np.float64) ** power for power in range(1, self.moments))
        return [weights, *(each if weights is None else each * weights for each in powers)]

    def summed(self, labels: Outcomes, weights: Floats | None, group: Integers | int = 0, groups: int = 1) -> Floats:
        """The statistics of each group. `group` may be a stack, with a row for each way to group the labels."""
        keys = group + self.strata_of(labels) * groups
        amounts = (
            each if each is None else np.broadcast_to(each, keys.shape).ravel()
            for each in self.amounts(labels, weights)
        )
        sums = [np.bincount(keys.ravel(), each, self.strata * groups) for each in amounts]
        return np.concatenate(sums, dtype=np.float64).reshape(-1, groups)

    def weight(self, statistics: Floats) -> Floats:
        weight: Floats = statistics[: self.strata].sum(axis=0)
        return weight

    @abstractmethod
    def best(self, statistics: Sequence[float]) -> Label:
        """The outcome with the least error."""

    @abstractmethod
    def error(self, statistics: Floats, outcome: Label) -> Floats:
        """Of giving all the rows this outcome, summed over them."""

    @abstractmethod
    def least_error(self, statistics: Floats) -> Floats:
        """That of the best outcome."""

    @abstractmethod
    def estimate(self, statistics: Floats, outcome: Label, bound: ConfidenceBound) -> Floats:
        """A pessimistic estimate of how well the outcome suits such rows. Higher is better."""

    @abstractmethod
    def impurity(self, statistics: Floats) -> Floats:
        """What CART's splits lower, summed over the rows."""

    @abstractmethod
    def p_value(self, branches: Floats) -> float:
        """Of the hypothesis that the label does not depend on the branch."""

    @abstractmethod
    def sort_key(self, categories: Floats, totals: Floats) -> Floats:
        """An order of categories in which to seek a cut. `totals` has, for each, the sum of those it competes with."""

    @abstractmethod
    def sorts_exactly(self, totals: Floats) -> Mask:
        """Whether the best subset of categories is sure to be a cut in that order (Breiman et al., 1984)."""


@dataclass(frozen=True)
class Classes(Target):
    """A label is a position in `classes`. Each class is a stratum, so the statistics are weighted class counts."""

    classes: tuple[Label, ...]
    moments = 1

    @cached_property
    def index(self) -> dict[Label, int]:
        return {label: index for index, label in enumerate(self.classes)}

    @property
    def strata(self) -> int:
        return len(self.classes)

    def strata_of(self, labels: Outcomes) -> Integers:
        return labels

    def stratum(self, outcome: Label) -> int:
        return self.index[outcome]

    def best(self, statistics: Sequence[float]) -> Label:
        return self.classes[statistics.index(max(statistics))]

    def error(self, statistics: Floats, outcome: Label) -> Floats:
        return np.asarray(self.weight(statistics) - statistics[self.index[outcome]])

    def least_error(self, statistics: Floats) -> Floats:
        return np.asarray(self.weight(statistics) - statistics.max(axis=0))

    def estimate(self, statistics: Floats, outcome: Label, bound: ConfidenceBound) -> Floats:
        return bound(statistics[self.index[outcome]], self.weight(statistics))

    def impurity(self, statistics: Floats) -> Floats:
        return gini(statistics)

    def p_value(self, branches: Floats) -> float:
        return independence_p_value(branches)

    def sort_key(self, categories: Floats, totals: Floats) -> Floats:
        """The share of the commonest class."""
        return np.asarray(categories[totals.argmax(axis=0), np.arange(totals.shape[1])] / self.weight(categories))

    def sorts_exactly(self, totals: Floats) -> Mask:
        return np.asarray(np.count_nonzero(totals, axis=0) <= 2)


def usual_loss(exposure: str) -> LossName:
    """Where none is named."""
    return "poisson" if exposure else "squared"


@dataclass(frozen=True)
class Number(Target):
    """A label is the number itself. The statistics are the weight, the sum and the sum of squares.

    Over an `exposure`, a label is the rate for one unit, and the row's weight includes its exposure.
    """

    loss: LossName = "squared"
    exposure: str = ""
    moments = 3

    @property
    def strata(self) -> int:
        return 1

    def strata_of(self, labels: Outcomes) -> Integers:
        return np.zeros(len(labels), np.int64)

    def stratum(self, outcome: Label) -> int:
        return 0

    def best(self, statistics: Sequence[float]) -> Label:
        return statistics[1] / statistics[0] if statistics[0] else 0.0

    def error(self, statistics: Floats, outcome: Label) -> Floats:
        """The squared error, whatever the loss: the three sums give a deviance only up to a constant."""
        return np.asarray(self.least_error(statistics) + statistics[0] * (self._mean(statistics) - float(outcome)) ** 2)

    def least_error(self, statistics: Floats) -> Floats:
        """What is within the rounding of the squares is none."""
        error = statistics[2] - statistics[1] * self._mean(statistics)
        return np.where(error > _ROUNDING * statistics[2], error, 0.0)

    def estimate(self, statistics: Floats, outcome: Label, bound: ConfidenceBound) -> Floats:
        """Minus the upper confidence limit of the mean squared error, in units of the loss's `variance` (Pearson)."""
        from scipy.special import chdtri

        rows = np.maximum(statistics[0] / bound.design_effect, 1)
        mean_error = self.error(statistics, outcome) / np.maximum(statistics[0], _TINY)
        mean_error = mean_error / self.variance((self._mean(statistics) + float(outcome)) / 2)
        return np.asarray(-mean_error * rows / chdtri(rows, 1 - bound.confidence))

    def impurity(self, statistics: Floats) -> Floats:
        """The deviance about the mean, less the terms that no split changes."""
        if self.loss == "squared":
            return np.asarray(-statistics[1] * self._mean(statistics))
        logs = np.log(np.maximum(self._mean(statistics), _TINY))
        return np.asarray(-2 * statistics[1] * logs if self.loss == "poisson" else 2 * statistics[0] * logs)

    def p_value(self, branches: Floats) -> float:
        """By the F-test of a one-way analysis of variance."""
        from scipy.special import fdtrc

        total, within, count = branches.sum(axis=1), self.least_error(branches).sum(), branches.shape[1]
        between, left = count - 1, total[0] - count
        if left <= 0 or not within:
            return 1.0 if left <= 0 else 0.0
        return float(fdtrc(between, left, max(self.least_error(total) / within - 1, 0) * left / between))

    def sort_key(self, categories: Floats, totals: Floats) -> Floats:
        return self._mean(categories)

    def sorts_exactly(self, totals: Floats) -> Mask:
        return np.ones(totals.shape[1], bool)

    def variance(self, means: Floats) -> Floats:
        """How the loss takes the variance to grow with the mean."""
        return np.maximum(means, _TINY) ** {"squared": 0, "poisson": 1, "gamma": 2}[self.loss]

    def _mean(self, statistics: Floats) -> Floats:
        return np.asarray(statistics[1] / np.maximum(statistics[0], _TINY))
