"""What each row gains by an edit, and how sure the sum is: against the root of their squares, as in McNemar's test."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from rulec.core.arrays import Floats, Integers, Mask
from rulec.core.model import Model
from rulec.core.rules import Rule
from rulec.core.schema import Label
from rulec.data.table import Dataset, OrderedColumn, Table
from rulec.data.units import Units
from rulec.evaluate.evaluator import scores_on, with_total_column
from rulec.evaluate.match import deciding_rules
from rulec.evaluate.residuals import number_of
from rulec.search.loss import Loss
from rulec.search.money import winsorised

# In standard errors. Each test that was searched for is one more chance to be lucky.
_LEAST_BAR, _PER_TEST = 2.25, 0.5
_LEAST_SCORE = 1e-3  # A score of 0 or 1 must not make one row outweigh all others.


class RowResults(NamedTuple):
    """For each row: its loss, the position of its class, and its score, which is 0 if nothing is ranked."""

    loss: Floats
    classes: Integers
    scores: Floats

    def where(self, holds: Mask, other: "RowResults") -> "RowResults":
        return RowResults(*(np.where(holds, one, another) for one, another in zip(self, other, strict=True)))

    def moved_from(self, other: "RowResults") -> Mask:
        return np.asarray((self.classes != other.classes) | (self.scores != other.scores))


@dataclass(frozen=True)
class RefitRows:
    """In a ranked file the `loss` is of the scores, and else of the classes. A score above any `threshold` gets the
    ranked class. Without one, a new score leaves the class alone. `sizes` say how many rows each row stands for,
    without the class weights. With a `price` for a review, the loss is money instead: that, or the value missed."""

    data: Dataset
    sizes: Floats
    loss: Loss
    ranked: Label | None
    threshold: float | None
    price: float | None = None

    @cached_property
    def is_event(self) -> Mask:
        return np.asarray(self.data.labels == self.data.schema.classes.index(self.ranked))

    @cached_property
    def at_stake(self) -> Floats:
        assert self.data.values is not None
        return np.where(self.is_event, winsorised(self.data.values), 0.0)

    def for_money(self, model: Model, review_cost: float, has_budget: bool) -> "RefitRows":
        """Under a budget, a review costs at least what it would catch on a row that is not flagged."""
        is_left = self.of(model).classes != self.data.schema.classes.index(self.ranked)
        weights = np.where(is_left & has_budget, self.data.row_weights, 0.0)
        return replace(self, price=max(review_cost, float(weights @ self.at_stake / max(weights.sum(), 1e-9))))

    def of_rules(self, rules: Sequence[Rule], deciding: Integers | int, on_scale: Floats | None = None) -> RowResults:
        """`on_scale` has each row's score by a scale, which counts where its rule states none."""
        data = self.data
        if data.schema.is_numeric:
            return self.of_numbers(np.array([rule.label for rule in rules]).take(deciding))
        classes = np.array([data.schema.class_index[rule.label] for rule in rules])
        stated = np.array([rule.score.value if rule.score else 0.0 for rule in rules])
        labels = np.arange(len(data.schema.classes))[:, None]
        if self.ranked is None:
            by_class = self.loss.of_rows(labels, classes)
        else:
            is_ranked = labels == data.schema.class_index[self.ranked]
            by_class = self.loss.of_rows(is_ranked, stated.clip(_LEAST_SCORE, 1 - _LEAST_SCORE))
        loss, scores = by_class[data.labels, deciding], stated.take(deciding)
        if on_scale is not None:
            scores = np.where(np.take([bool(rule.score) for rule in rules], deciding), scores, on_scale)
            loss = self.loss.of_rows(self.is_event, scores.clip(_LEAST_SCORE, 1 - _LEAST_SCORE))
        if self.price is not None:
            is_flagged = np.array([rule.outcome == self.ranked for rule in rules]).take(deciding)
            loss = np.where(is_flagged, self.price, self.at_stake)
        loss = loss if data.weights is None else loss * data.weights
        return RowResults(loss, *(np.broadcast_to(each, data.rows) for each in (classes.take(deciding), scores)))

    @cached_property
    def _units(self) -> Units:
        return Units.of(self.data)

    def of_numbers(self, values: Floats) -> RowResults:
        """A number counts as a score. The loss is in standard units."""
        data, offset, scale = self.data, self._units.offset, self._units.scale
        expected = (values - offset) / scale
        expected = expected if number_of(data).loss == "squared" else np.maximum(expected, _LEAST_SCORE)
        loss = self.loss.of_rows((data.labels - offset) / scale, expected) * data.row_weights
        return RowResults(loss, np.zeros(data.rows, np.int8), np.broadcast_to(values, data.rows))

    def worth_editing(self, now: RowResults) -> float:
        """The loss that an edit's saving is set against. Of a noisy number, most of it is beyond any rules."""
        loss = float(now.loss.sum())
        if not self.data.schema.is_numeric:
            return loss
        mean = np.average(self.data.labels, weights=self.data.weights)
        return min(loss, abs(float(self.of_numbers(np.asarray(mean)).loss.sum()) - loss))

    def of(self, model: Model) -> RowResults:
        return self.of_totalled(model, with_total_column(model, self.data.table))

    def of_totalled(self, model: Model, table: Table) -> RowResults:
        return self.of_rules(model.decision_rules, deciding_rules(model.decision_list, table), on_scale(model, table))


def on_scale(model: Model, table: Table) -> Floats | None:
    """Each row's score by any scale. The table has the total."""
    if model.scale is None:
        return None
    total = table.columns[model.total]
    assert isinstance(total, OrderedColumn)
    return scores_on(model.scale, total.values)


def bar_for(tests: Any) -> Any:
    return _LEAST_BAR + _PER_TEST * tests


def merit_of(gain: Any, squares: Any, bar: Any) -> Any:
    """The gain that is beyond doubt."""
    return gain - bar * np.sqrt(squares)


class Evidence(NamedTuple):
    """`moved` is the change in the weight of the rows that get another class or score than they did at first."""

    gain: float
    squares: float
    moved: float
    bar: float

    @property
    def merit(self) -> float:
        return float(merit_of(self.gain, self.squares, self.bar))

    @property
    def expected_gain(self) -> float:
        """The rows chose the edit, so their gain is shrunk by the luck that a search can find (James and Stein)."""
        return self.gain - self.bar**2 / 2 * self.squares / self.gain


class Gains(NamedTuple):
    """What each row gains by getting one result for another, and by how much that changes `Evidence.moved`."""

    saved: Floats
    moves: Floats

    @classmethod
    def of(cls, old: RowResults, new: RowResults, original: RowResults, sizes: Floats, among: Mask) -> "Gains":
        moves = sizes * (new.moved_from(original).astype(np.float64) - old.moved_from(original))
        return cls(np.where(among, old.loss - new.loss, 0), np.where(among, moves, 0))

    def times(self, signs: Integers) -> "Gains":
        return Gains(self.saved * signs, self.moves * signs)

    def evidence(self, tests: float) -> Evidence:
        return Evidence(
            float(self.saved.sum()), float(np.square(self.saved).sum()), float(self.moves.sum()), bar_for(tests)
        )
