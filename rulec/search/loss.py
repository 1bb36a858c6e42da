"""What a search minimises. `totals` are sums of rows' statistics, with the statistics on the first axis."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from rulec.core.arrays import Floats, Integers
from rulec.core.errors import RulecError, shown
from rulec.core.ranges import NOT_NEGATIVE
from rulec.core.schema import Schema
from rulec.core.target import LossName
from rulec.data.table import Dataset
from rulec.data.weights import class_position

_TINY = 1e-12
_MOST_STEPS = 30
_LEAST_MEAN, _MOST_MARGIN = 1e-100, 230


class Loss(ABC):
    @abstractmethod
    def value(self, totals: Floats) -> Any:
        """The one answer that loses least on each group of rows."""

    @abstractmethod
    def of_rows(self, outcomes: Any, values: Any) -> Floats:
        """What a row of weight 1 with each outcome loses by each answer. The two broadcast."""


@dataclass(frozen=True)
class CostLoss(Loss):
    """The answer is a class, and totals are class counts. `costs` has a row per true class and a column per answer."""

    costs: Floats

    def value(self, totals: Floats) -> Integers:
        return np.asarray((totals.T @ self.costs).argmin(axis=-1))

    def of_rows(self, outcomes: Integers, values: Integers) -> Floats:
        return np.asarray(self.costs[outcomes, values])


class SmoothLoss(Loss):
    """The answer is a number. This is all that the falling list and the additive model know of their target.

    It is a negative log likelihood that is 0 for a perfect fit: half a deviance.
    """

    @abstractmethod
    def statistics(self, weights: Floats, outcomes: Floats) -> Floats:
        """A row per statistic and a column per row. The first is the weight."""

    @abstractmethod
    def of_groups(self, totals: Floats, values: Floats) -> Floats:
        """What each group loses by getting its value."""

    @abstractmethod
    def inverse_link(self, margins: Floats) -> Floats:
        """The value that goes with a sum of an additive model's steps."""

    @abstractmethod
    def derivatives(self, totals: Floats, values: Floats) -> tuple[Floats, Floats]:
        """The gradients and Hessians of `of_groups` with respect to the margins."""

    def evidence(self, totals: Floats) -> float:
        """How many informative rows there are."""
        return float(totals[0])

    def mass(self, statistics: Floats) -> Floats:
        """How much each row counts when numbers are cut into bins."""
        return np.asarray(statistics[0])

    def least(self, totals: Floats) -> Floats:
        """What each group loses by its best value."""
        return self.of_groups(totals, self.value(totals))

    def of_rows(self, outcomes: Floats, values: Floats) -> Floats:
        return self.of_groups(self.statistics(np.ones(np.shape(outcomes)), outcomes), values)


class LogLoss(SmoothLoss):
    """An outcome is the probability of the event: 0, 1 or a soft label. The statistics are weight and events."""

    def statistics(self, weights: Floats, outcomes: Floats) -> Floats:
        return np.array([weights, weights * outcomes])

    def value(self, totals: Floats) -> Floats:
        return np.asarray(totals[1] / np.maximum(totals[0], _TINY))

    def of_groups(self, totals: Floats, values: Floats) -> Floats:
        (weights, events), rates = totals, np.minimum(np.maximum(values, _TINY), 1 - _TINY)
        return np.asarray((events - weights) * np.log(1 - rates) - events * np.log(rates))

    def inverse_link(self, margins: Floats) -> Floats:
        return np.asarray(1 / (1 + np.exp(-margins.clip(-30, 30))))

    def derivatives(self, totals: Floats, values: Floats) -> tuple[Floats, Floats]:
        expected = totals[0] * values
        return expected - totals[1], expected * (1 - values)

    def evidence(self, totals: Floats) -> float:
        """n p (1 - p), which is about the rows of the rarer class."""
        return float(totals[1] * (1 - self.value(totals)))

    def mass(self, statistics: Floats) -> Floats:
        """Half the bins follow the events, which may crowd into a tail."""
        weights, events = statistics
        return np.asarray(sum(each / max(each.sum(), 1e-300) for each in (events, weights - events)))


class MoneyLoss(SmoothLoss):
    """An outcome is money, in units of the price of a review. The statistics are weight and money.

    It is log loss with cost-proportionate weights (Zadrozny, Langford and Abe): the money counts as events, and the
    reviews as other rows. So it attends to groups near the price, and grows only with the log of a large amount.
    """

    def statistics(self, weights: Floats, outcomes: Floats) -> Floats:
        return np.array([weights, weights * outcomes])

    def value(self, totals: Floats) -> Floats:
        return np.asarray(totals[1] / np.maximum(totals[0], _TINY))

    def of_groups(self, totals: Floats, values: Floats) -> Floats:
        (weights, money), means = totals, np.maximum(values, _TINY)
        return np.asarray((weights + money) * np.log1p(means) - money * np.log(means))

    def inverse_link(self, margins: Floats) -> Floats:
        return np.asarray(np.exp(margins.clip(-30, 30)))

    def derivatives(self, totals: Floats, values: Floats) -> tuple[Floats, Floats]:
        expected = (totals[0] + totals[1]) * values / (1 + values)
        return expected - totals[1], expected / (1 + values)

    def evidence(self, totals: Floats) -> float:
        return float(totals[1] / (1 + self.value(totals)))

    def mass(self, statistics: Floats) -> Floats:
        """Half the bins follow the money."""
        return np.asarray(sum(each / max(each.sum(), 1e-300) for each in statistics))


class NumberLoss(SmoothLoss):
    """An outcome is a number, and the best value a mean. Over an exposure it is a rate, whose weight has the exposure.

    The statistics are the weight, the sum, and the part of the loss that no value changes.
    """

    @abstractmethod
    def link(self, values: Floats) -> Floats:
        """The margin that goes with a value."""

    @abstractmethod
    def _constant(self, outcomes: Floats) -> Floats: ...

    def statistics(self, weights: Floats, outcomes: Floats) -> Floats:
        return np.array([weights, weights * outcomes, weights * self._constant(outcomes)])

    def value(self, totals: Floats) -> Floats:
        return np.asarray(totals[1] / np.maximum(totals[0], _TINY))


class SquaredLoss(NumberLoss):
    """Its sums lose digits to a mean that is far from 0, so centre the outcomes."""

    def _constant(self, outcomes: Floats) -> Floats:
        return np.square(outcomes) / 2

    def of_groups(self, totals: Floats, values: Floats) -> Floats:
        return np.asarray(totals[2] + values * (totals[0] * values / 2 - totals[1]))

    def of_rows(self, outcomes: Floats, values: Floats) -> Floats:
        return np.square(outcomes - values) / 2

    def link(self, values: Floats) -> Floats:
        return values

    def inverse_link(self, margins: Floats) -> Floats:
        return margins

    def derivatives(self, totals: Floats, values: Floats) -> tuple[Floats, Floats]:
        return totals[0] * values - totals[1], totals[0]


class _LogLinkLoss(NumberLoss):
    def link(self, values: Floats) -> Floats:
        return np.log(np.maximum(values, _LEAST_MEAN))

    def inverse_link(self, margins: Floats) -> Floats:
        return np.exp(np.clip(margins, -_MOST_MARGIN, _MOST_MARGIN))


class PoissonLoss(_LogLinkLoss):
    def _constant(self, outcomes: Floats) -> Floats:
        return outcomes * (self.link(outcomes) - 1)

    def of_groups(self, totals: Floats, values: Floats) -> Floats:
        return np.asarray(totals[0] * values - totals[1] * self.link(values) + totals[2])

    def derivatives(self, totals: Floats, values: Floats) -> tuple[Floats, Floats]:
        return totals[0] * values - totals[1], totals[0] * values


class GammaLoss(_LogLinkLoss):
    def _constant(self, outcomes: Floats) -> Floats:
        return -self.link(outcomes) - 1

    def of_groups(self, totals: Floats, values: Floats) -> Floats:
        return np.asarray(totals[1] / np.maximum(values, _LEAST_MEAN) + totals[0] * self.link(values) + totals[2])

    def derivatives(self, totals: Floats, values: Floats) -> tuple[Floats, Floats]:
        ratios = totals[1] / np.maximum(values, _LEAST_MEAN)
        return totals[0] - ratios, ratios


NUMBER_LOSSES: dict[LossName, NumberLoss] = {"squared": SquaredLoss(), "poisson": PoissonLoss(), "gamma": GammaLoss()}


class Regression(NamedTuple):
    coefficients: Floats
    hessian: Floats
    loss: float
    values: Floats


def regression(loss: SmoothLoss, statistics: Floats, design: Floats, start: Floats, ridge: Floats) -> Regression:
    """By Newton's method. `design` has a row per coefficient, and `ridge` is the matrix of the quadratic penalty."""

    def at(coefficients: Floats) -> tuple[float, Floats]:
        values = loss.inverse_link(coefficients @ design)
        return float(loss.of_groups(statistics, values).sum() + coefficients @ ridge @ coefficients / 2), values

    now, (least, values) = start, at(start)
    for _ in range(_MOST_STEPS):
        gradients, hessians = loss.derivatives(statistics, values)
        hessian = (design * hessians) @ design.T + ridge + 1e-9 * np.eye(len(now))
        downhill = -(design @ gradients + ridge @ now)
        move = np.linalg.solve(hessian, downhill)
        if downhill @ move < 1e-5 * least:
            break
        while (found := at(now + move))[0] > least and downhill @ move > 1e-9:
            move /= 2
        now, (least, values) = now + move, found
    return Regression(now, hessian, least, values)


def cost_matrix(data: Dataset, given: Mapping[Any, Any] | None) -> Floats:
    """A row per true class and a column per answer, scaled so that the average row's mistake costs 1."""
    costs = 1 - np.eye(len(data.schema.classes))
    for true, answer, cost in _entries(given or {}, data.schema):
        costs[true, answer] = cost
    stakes = stakes_of(costs) @ data.class_counts() / data.class_counts().sum()
    if stakes <= 0:
        raise RulecError("No mistake costs more than the right answer. Give some mistake a higher cost.")
    return np.asarray(costs / stakes)


def stakes_of(costs: Floats) -> Floats:
    """For each true class, what the average mistake costs beyond the best answer."""
    stakes: Floats = (costs - costs.min(axis=1, keepdims=True)).sum(axis=1) / max(len(costs) - 1, 1)
    return stakes if len(costs) > 1 else np.ones(1)


def _entries(given: Mapping[Any, Any], schema: Schema) -> list[tuple[int, int, float]]:
    if not isinstance(given, Mapping) or not all(isinstance(key, tuple) and len(key) == 2 for key in given):
        raise RulecError("costs maps a true class and an answer to a cost, as in {('fraud', 'fine'): 20}.")
    for pair, cost in given.items():
        NOT_NEGATIVE.require(f"The cost of {shown(pair)}", cost)
    position = partial(class_position, schema, purpose="a cost")
    return [(position(true), position(answer), cost) for (true, answer), cost in given.items()]
