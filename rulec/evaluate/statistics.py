"""Labelled rows as a source of exact sufficient statistics, wherever they are kept."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple, Protocol, Self, TypeVar

import numpy as np

from rulec.core import limits
from rulec.core.arrays import Bits, Floats, Integers
from rulec.core.errors import shown
from rulec.core.model import Model
from rulec.core.schema import Label, Schema
from rulec.core.settings import ClassWeights
from rulec.core.values import NumberSet
from rulec.data.samples import search_sample
from rulec.data.table import CategoryColumn, Column, Dataset, OrderedColumn
from rulec.data.weights import class_factors, reweighted
from rulec.evaluate.covers import Covers, size_of
from rulec.evaluate.evaluator import answers_of, deciders_of, numbers_of, predicted_labels, with_total_column
from rulec.evaluate.ledger import Ledger
from rulec.evaluate.match import matches
from rulec.evaluate.periods import periods_of, step_among
from rulec.evaluate.residuals import Key, Parting, Residuals, Time, number_of, row_residuals, summed


class ScoreCounts(NamedTuple):
    """Probabilities of one class, and at each the weight of that class's rows and of the others."""

    scores: Floats
    events: Floats
    others: Floats

    @property
    def rows(self) -> Floats:
        return self.events + self.others


class TotalCounts(NamedTuple):
    """For each deciding rule and total of points that rows have together, a row of their weights by class."""

    deciding: Integers
    totals: Floats
    counts: Floats


class SufficientStatistics(Protocol):
    """Statistics are those of the schema's target. `groups` names the columns that rows can be grouped by.

    `factors` are the class weights, which count beside any row weights.
    """

    schema: Schema
    rows: int
    is_weighted: bool
    has_row_weights: bool
    factors: Floats
    groups: Sequence[str]

    @property
    def has_time_or_value(self) -> bool: ...

    @property
    def has_times(self) -> bool: ...

    @property
    def repeats_groups(self) -> bool:
        """Whether rows belong to customers or the like."""

    def outside(self, times: NumberSet) -> Self:
        """Without the rows of these times."""

    @property
    def sizes(self) -> Floats:
        """The rows of each stratum, whatever their weights."""

    def group_sizes(self, by: str) -> dict[str | None, int]:
        """The rows of each group, whatever their weights."""

    def statistics(self) -> Floats: ...

    def weigh_classes(self, factors: Floats) -> None:
        """The total weight stays."""

    def fingerprint(self) -> str: ...

    def row_hashes(self) -> Bits | None:
        """None for a table that stays in its engine."""

    def sample(self, seed: int) -> Dataset:
        """As many rows as a search can work on."""

    def rule_statistics(self, rules: Model) -> Iterator[tuple[Floats, Floats]]:
        """For each decision rule: the rows that it matches, and those that it decides."""

    def rule_sizes(self, rules: Model) -> Floats:
        """The rows that each decision rule decides, whatever their weights."""

    def match_sizes(self, rules: Model) -> list[int]:
        """The rows that each decision rule but the default matches, whatever their weights."""

    def confusions(self, model: Model, by: str | None = None) -> dict[str | None, Floats]:
        """For each group, a row per true class and a column per predicted one. Ungrouped, the only key is None."""

    def score_counts(self, card: Model, label: Label) -> ScoreCounts:
        """For a model in which the highest sum wins. A score may come more than once."""

    def total_counts(self, card: Model) -> TotalCounts:
        """For a scorecard of points. A pair may come more than once."""

    def ledger(self, models: Sequence[Model]) -> Ledger:
        """Class weights do not count in it."""

    def residuals(self, model: Model, by: Parting = ()) -> dict[Key, Residuals]:
        """For a model of a number, in each part that has rows. A model's parts and those of cuts go by position."""


AnyStatistics = TypeVar("AnyStatistics", bound=SufficientStatistics)


class MemoryStatistics:
    def __init__(self, data: Dataset, groups: Mapping[str, Column] | None = None) -> None:
        self.data, self._groups = data, groups or {}
        self.schema, self.rows, self.is_weighted = data.schema, data.rows, data.weights is not None
        self.groups: Sequence[str] = list(self._groups)
        self._last_residuals: tuple[Model, Floats, Floats] | None = None
        self.has_row_weights, self.factors, self.given = self.is_weighted, np.ones(data.schema.target.strata), data

    def weigh_classes(self, factors: Floats) -> None:
        self.data = reweighted(self.data, factors[self.data.labels])
        self.rows, self.is_weighted, self.factors = self.data.rows, True, self.factors * factors

    @cached_property
    def _covers(self) -> Covers:
        return Covers(self.data)

    @property
    def sizes(self) -> Floats:
        target = self.schema.target
        return np.bincount(target.strata_of(self.data.labels), minlength=target.strata).astype(np.float64)

    @property
    def has_time_or_value(self) -> bool:
        return self.data.times is not None or self.data.values is not None

    @property
    def has_times(self) -> bool:
        return self.data.times is not None

    @property
    def repeats_groups(self) -> bool:
        return self.data.groups is not None

    def outside(self, times: NumberSet) -> Self:
        assert self.given.times is not None
        return self.take(np.flatnonzero(~matches(times, OrderedColumn(self.given.times))))

    def of(self, data: Dataset) -> Self:
        """The same rows, labelled otherwise."""
        return type(self)(data, self._groups)

    def take(self, kept: Integers) -> Self:
        rows = type(self)(self.given.take(kept), {name: each.take(kept) for name, each in self._groups.items()})
        if self.data is not self.given:
            rows.weigh_classes(self.factors)
        return rows

    def ledger(self, models: Sequence[Model]) -> Ledger:
        return Ledger.of(models, self.given)

    def group_sizes(self, by: str) -> dict[str | None, int]:
        return Counter(None if each is None else str(each) for each in self._groups[by].as_list())

    def statistics(self) -> Floats:
        return self.data.statistics()

    def fingerprint(self) -> str:
        return self.given.fingerprint()

    def row_hashes(self) -> Bits | None:
        return self.given.row_hashes

    def sample(self, seed: int) -> Dataset:
        return search_sample(self.data, seed)

    def rule_statistics(self, rules: Model) -> Iterator[tuple[Floats, Floats]]:
        return self._covers_for(rules).rule_statistics(rules.decision_list) if rules.decision_rules else iter(())

    def match_sizes(self, rules: Model) -> list[int]:
        covers = self._covers_for(rules)
        return [size_of(covers.of(rule.conditions)) for rule in rules.decision_list.rules]

    def _covers_for(self, rules: Model) -> Covers:
        table = with_total_column(rules, self.data.table)
        return self._covers if table is self.data.table else Covers(replace(self.data, table=table))

    def rule_sizes(self, rules: Model) -> Floats:
        deciding = deciders_of(rules, self.data.table)
        return np.bincount(deciding, minlength=len(rules.decision_rules)).astype(np.float64)

    def confusions(self, model: Model, by: str | None = None) -> dict[str | None, Floats]:
        column = CategoryColumn(np.full(self.rows, -1), ()) if by is None else self._groups[by]
        assert isinstance(column, CategoryColumn)
        require_few_groups(len(column.levels), by)
        levels, width = [*map(str, column.levels), None], len(self.schema.classes)
        cells = (column.codes.astype(np.int64) % len(levels) * width + self.data.labels) * width
        counts: Any = np.bincount(cells + predicted_labels(model, self.data), self.data.weights, len(levels) * width**2)
        return dict(zip(levels, counts.reshape(-1, width, width), strict=True))

    def residuals(self, model: Model, by: Parting = ()) -> dict[Key, Residuals]:
        data = self.data
        if self._last_residuals is None or self._last_residuals[0] is not model:
            expected = numbers_of(model, data.table).values
            amounts = row_residuals(number_of(data), data.labels.astype(np.float64), expected, data.row_weights)
            self._last_residuals = model, expected, amounts
        _, expected, amounts = self._last_residuals
        match by:
            case Model():
                return summed(amounts, deciders_of(by, data.table), count())
            case tuple():
                return summed(amounts, np.searchsorted(by, expected), count())
            case str():
                column = self._groups[by]
                assert isinstance(column, CategoryColumn)
                require_few_groups(len(column.levels), by)
                return summed(amounts, column.codes % (len(column.levels) + 1), [*map(str, column.levels), None])
            case Time.PERIOD:
                assert data.times is not None
                periods = periods_of(data.times, None if data.is_dated else step_among(data.times))
                return summed(amounts, periods.positions, periods.names)

    def total_counts(self, card: Model) -> TotalCounts:
        answers, rules = answers_of(card, self.data.table), len(card.decision_rules)
        assert answers.totals is not None and answers.deciding is not None
        keys, at = np.unique(answers.totals.sum(axis=1) * rules + answers.deciding, return_inverse=True)
        counts = np.zeros((len(keys), len(self.schema.classes)))
        np.add.at(counts, (at, self.data.labels), self.data.row_weights)
        return TotalCounts((keys % rules).astype(np.intp), keys // rules, counts)

    def score_counts(self, card: Model, label: Label) -> ScoreCounts:
        scores = answers_of(card, self.data.table).probabilities()[:, card.schema.class_index[label]]
        weights = self.data.row_weights
        events = np.where(self.data.labels == self.schema.class_index[label], weights, 0)
        return ScoreCounts(scores.copy(), events, weights - events)


def weighted_by_class(rows: AnyStatistics, class_weight: ClassWeights) -> AnyStatistics:
    if class_weight is not None:
        rows.weigh_classes(class_factors(rows.schema, rows.statistics(), class_weight))
    return rows


def require_few_groups(groups: int, by: str | None) -> None:
    limits.GROUPS.require(groups, f"The column {shown(by)}")
