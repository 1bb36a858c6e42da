"""Actual against expected numbers: the sums that every figure of a number is made from."""

import math
from collections.abc import Iterable
from dataclasses import astuple, dataclass
from enum import Enum, auto

import numpy as np

from rulec.core.arrays import Floats, Integers
from rulec.core.baseline import Bias
from rulec.core.estimate import mean_interval
from rulec.core.model import Model
from rulec.core.target import LossName, Number
from rulec.data.table import Dataset

# Poisson and gamma deviance are infinite where a model expects nothing, so it expects at least this share of the mean.
LEAST_EXPECTED = 1e-9


class Time(Enum):
    PERIOD = auto()


# Rows are parted by what decides them in a model, at cuts of the expected number, by a column, or by period.
Parting = Model | tuple[float, ...] | str | Time
Key = int | str | None


@dataclass(frozen=True)
class Residuals:
    """Weighted sums over some `rows`. `null_deviance` is that of expecting the mean of the whole table.

    The last three are of 1, the error and its square, under squared weights.
    """

    rows: float = 0.0
    weight: float = 0.0
    actual: float = 0.0
    expected: float = 0.0
    squared: float = 0.0
    absolute: float = 0.0
    deviance: float = 0.0
    null_deviance: float = 0.0
    reweighed: float = 0.0
    reweighed_error: float = 0.0
    reweighed_squared: float = 0.0

    @classmethod
    def total(cls, parts: Iterable["Residuals"]) -> "Residuals":
        return cls(*map(math.fsum, zip(*map(astuple, parts), strict=True)))

    @property
    def mean(self) -> float:
        return self.actual / self.weight

    @property
    def scatter(self) -> float:
        """The sum of the squared errors about their own mean."""
        return max(self.squared - (self.actual - self.expected) ** 2 / self.weight, 0)

    @property
    def effective_rows(self) -> float:
        """Kish's effective sample size."""
        return round(self.weight**2 / self.reweighed, 9)

    @property
    def robust_scatter(self) -> float:
        """The scatter that gives the effective rows' mean its sandwich variance (Huber and White).

        It holds whether weights are amounts, exposures or a survey's, and errs on the wide side for counts of repeats.
        """
        bias = (self.actual - self.expected) / self.weight
        about_mean = self.reweighed_squared - bias * (2 * self.reweighed_error - bias * self.reweighed)
        return max(about_mean, 0) / self.reweighed * self.weight

    def evidence(self, target: Number) -> float:
        """How many observations a learner counts. A weight counts rows, but an exposure does not."""
        return self.rows if target.exposure else self.weight

    def interval(self, target: Number, design_effect: float = 1.0, prior: float = 0.0) -> tuple[float, float] | None:
        """For the actual mean, at these rows' inputs. `prior` adds to their scatter."""
        if not self.rows:
            return None
        # The chances for an event, which bound a rate that has had none.
        chances = self.weight if target.exposure else self.effective_rows
        scatter = (self.robust_scatter + prior) * (chances / self.weight)
        return mean_interval(self.mean, scatter, chances, self.effective_rows, target.loss, design_effect)

    def bias(self, design_effect: float = 1.0) -> Bias:
        variance = self.robust_scatter / max(self.effective_rows - 1, 1) / self.weight * design_effect
        return Bias(self.weight, (self.actual - self.expected) / self.weight, math.sqrt(variance))


def number_of(model: Model | Dataset) -> Number:
    """For code that is about numbers."""
    assert isinstance(model.schema.target, Number)
    return model.schema.target


def least_expected(mean: float) -> float:
    return LEAST_EXPECTED * (abs(mean) or 1.0)


def unit_deviance(loss: LossName, actual: Floats, expected: Floats | float, least: float) -> Floats:
    """engines/residuals.py has the same in SQL."""
    if loss == "squared":
        return np.square(actual - expected)
    ratio = np.maximum(actual, least) / np.maximum(expected, least)
    if loss == "poisson":
        return np.asarray(2 * (actual * np.log(ratio) - actual + np.maximum(expected, 0)))
    return np.asarray(2 * (ratio - np.log(ratio) - 1))


def row_residuals(target: Number, actual: Floats, expected: Floats, weights: Floats) -> Floats:
    """A row for each field of `Residuals`, and a column for each row."""
    mean, errors = float(np.average(actual, weights=weights)), actual - expected
    deviances = (unit_deviance(target.loss, actual, each, least_expected(mean)) for each in (expected, mean))
    weighed = np.array([actual, expected, np.square(errors), np.abs(errors), *deviances]) * weights
    reweighed = np.array([weights, weights * errors, weighed[2]]) * weights
    return np.vstack([np.ones(len(actual)), weights, weighed, reweighed])


def summed(amounts: Floats, positions: Integers, keys: Iterable[Key]) -> dict[Key, Residuals]:
    """Of the keys that have rows."""
    sums = np.array([np.bincount(positions, each) for each in amounts]).T.tolist()
    return {key: Residuals(*each) for key, each in zip(keys, sums, strict=False) if each[0]}
