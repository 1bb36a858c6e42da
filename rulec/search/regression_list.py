"""The search for a regression list: the moves of the falling list, with values that are free unless an assertion binds.

It starts from a tree's paths, each without the tests that the rules above it make needless.
Its rows are in standard units.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from rulec.core.arrays import Floats, Integers
from rulec.core.constraints import Constraints
from rulec.core.cuts import Cut, cuts_of
from rulec.core.limits import FEW_ROWS
from rulec.core.progress import Progress
from rulec.core.rules import Condition, Rule
from rulec.core.settings import Settings
from rulec.data.bins import CoarseBinner, Groups, Ranges, bins_of
from rulec.data.table import Column, Dataset, OrderedColumn
from rulec.data.units import OUTWEIGHS_FEW
from rulec.evaluate.residuals import number_of
from rulec.search.binned_rows import BinnedRows
from rulec.search.falling_list import FallingList, FallingSearch, SplitFinder
from rulec.search.histogram import Conjunction
from rulec.search.loss import NUMBER_LOSSES

# A condition must save what the best of all tests would by chance (the risk inflation criterion of Foster and George),
# and this share of the loss that the list explains.
_TESTS_PER_INPUT, _LEAST_SAVING = 30, 0.0025
_OPTIMISM = 3.0  # In rows. Leaving one out gives 2, and the search adds to that.
_MOST_EXPLAINED = 5  # x the loss that is left. So rows without noise get every rule that they follow.
_LEAST_PENALTY = 1e-9  # For each row. Less is rounding.
_LUCK_PER_CATEGORY = 0.64  # The chi-square of the best subset of categories that do not matter is 2 / pi for each.
_ROUNDS, _SETTLED = 3, 0.2
_LONGEST = 5
_LEAST_PROGRESS = 0.05  # Of the cost. A pass that saves less is the last.
_CHANGED = 0.2  # In the log of a rule's rows.

_Additions = Callable[[FallingList], Iterator[FallingList | None]]


class Prices(NamedTuple):
    """`chance` is the loss that one degree of freedom saves by luck."""

    condition: float
    chance: float

    @classmethod
    def of(cls, data: Dataset, deciding: Integers, settings: Settings) -> "Prices":
        """From the fit of a list that parts the rows like this."""
        target, weights = number_of(data), data.row_weights
        loss, totals = NUMBER_LOSSES[target.loss], target.summed(data.labels, weights, deciding, deciding.max() + 1)
        means, rows = loss.value(totals)[deciding], float(weights.sum())
        left, whole = (float(weights @ loss.of_rows(data.labels, each)) for each in (means, totals[1].sum() / rows))
        pearson = float(weights @ (np.square(data.labels - means) / target.variance(means)))
        luck = 2 * math.log(_TESTS_PER_INPUT * max(len(data.schema.features), 1))
        chance = pearson / max(rows - luck * np.count_nonzero(totals[0]), rows / 2) / 2
        usual = luck * chance + _LEAST_SAVING * min(whole - left, _MOST_EXPLAINED * left)
        asked = usual if settings.size_penalty is None else settings.size_penalty * 2 * chance
        return cls(settings.brevity * max(asked, _LEAST_PENALTY * rows), chance)


def on_new_rows(losses: Floats, rows: Floats) -> Floats:
    """Each group's loss, raised as leaving one row out would raise it. So one far value cannot pay for a rule."""
    return np.asarray(losses * (1 + _OPTIMISM / np.maximum(rows - 1, 1)))


def _has_settled(before: FallingList, after: FallingList) -> bool:
    return before.cost - after.cost <= _LEAST_PROGRESS * abs(after.cost)


class RegressionSearch(FallingSearch):
    def __init__(self, splits: SplitFinder, constraints: Constraints, penalty: float) -> None:
        self._set_up(splits, constraints, penalty)
        self.must_fall, self.longest = any(splits.rows.directions), constraints.max_conditions or _LONGEST
        self._tried: dict[Conjunction, float] = {}

    def judged(self, rules: tuple[Conjunction, ...]) -> FallingList | None:
        """Without the rules that an edit has left no rows. If that is the default, the last rule takes its place."""
        if not (has_rows := self._totals(rules)[1][0] > 0).all():
            rules = tuple(rules[at] for at in np.flatnonzero(has_rows)[:-1])
        is_rising = self.must_fall and (np.diff(self.rows.loss.value(self._totals(rules)[0])) >= 0).any()
        return None if is_rising else self.costed(rules)

    def _confirmed(self, rules: tuple[Conjunction, ...], loss: float) -> FallingList | None:
        """With free values, and weights that count rows, the histogram has told all."""
        is_told = self.rows.real is self.rows.soft and not self.must_fall
        return self._penalised(rules, loss) if is_told else self.judged(rules)

    def _losses(self, totals: Floats, values: Floats) -> Floats:
        return on_new_rows(super()._losses(totals, values), totals[0])

    def run(self, progress: Progress, start: tuple[Conjunction, ...] = ()) -> FallingList:
        """It adds many rules at a time, and only then refits the list."""
        now = self.judged(start)
        assert now
        self._tried.clear()
        now = self._refitted(now)
        while True:
            progress("Adding rules", len(now.rules), len(now.rules) + 1)
            before, now = now, self._refitted(self._extended(now))
            if _has_settled(before, now):
                return now

    def _refitted(self, now: FallingList) -> FallingList:
        """From the last rule up. A rule is tried again only when it has come to decide far more or fewer rows."""
        while True:
            before = now
            for rule in reversed(before.rules):
                if rule not in now.rules:
                    continue
                at = now.rules.index(rule)
                size = math.log(self._totals(now.rules)[1][0, at])
                if abs(size - self._tried.get(rule, math.inf)) > _CHANGED:
                    self._tried[rule] = size
                    now = self._best(now, self._edits(now, at))
            if _has_settled(before, now):
                return now

    def _extended(self, now: FallingList) -> FallingList:
        sources: list[_Additions] = [partial(self._grown_from, seed) for seed in self._seeds(now)]
        sources.append(self._with_offered)
        for options in sources:
            while not self.constraints.is_full(len(now.rules)) and (longer := self._best(now, options(now))) is not now:
                now = longer
        return now

    def _with_offered(self, now: FallingList) -> Iterator[FallingList | None]:
        """The best of the offered rules, at its best place."""
        if not self.offered:
            return
        deciding, groups = self._deciding(now.rules), len(now.rules) + 1
        covers = (np.flatnonzero(self.splits.cover(each)) for each in self.offered)
        covered = np.array([[np.bincount(deciding[at], each[at], groups) for each in self.rows.soft] for at in covers])
        lengths = np.array([[sum(split.length for split in each)] for each in self.offered])
        costs = self._placed(self._totals(now.rules)[0], covered.swapaxes(0, 1)) / self.penalty + lengths
        at, place = divmod(int(costs.round(7).argmin()), groups)
        yield self.judged((*now.rules[:place], self.offered[at], *now.rules[place:]))

    def start_from(self, rules: tuple[Conjunction, ...]) -> tuple[Conjunction, ...]:
        """The first rules, as far as they pay and the limits allow."""
        best = last = self.judged(())
        assert best and last
        for rule in (each for each in rules if len(each) <= self.longest):
            if not self.constraints.is_full(len(last.rules)):
                last = self.judged((*last.rules, rule)) or last
                best = last if last.cost < best.cost else best
        return best.rules


def regression_rules(
    data: Dataset,
    paths: Sequence[Rule],
    offered: Sequence[Rule],
    settings: Settings,
    constraints: Constraints,
    progress: Progress,
) -> list[tuple[Condition, ...]]:
    """The conditions of each rule."""
    rows = _binned(data, paths, constraints)
    if not rows.inputs:
        return []
    must_fall = any(rows.directions)
    splits = SplitFinder(rows, is_two_way=not must_fall)
    rules = _as_first_match([splits.nearest(each.conditions, data.table) for each in paths], splits)
    prices = Prices.of(data, splits.deciding(rules)[: data.rows], settings)
    splits.lengthen_sets(lambda binner, bins: _luck_of_set(binner, bins) * prices.chance / prices.condition)
    candidates = [_priced(splits.nearest(each.conditions, data.table), splits) for each in offered]
    rules = () if must_fall else tuple(_priced(each, splits) for each in rules)
    for _ in range(_ROUNDS):
        search = RegressionSearch(splits, constraints, prices.condition)
        search.offered = [each for each in dict.fromkeys(candidates) if 0 < len(each) <= search.longest]
        found = search.run(progress, search.start_from(rules))
        if constraints.is_full(len(found.rules)):  # The tree's first rules are seldom the best few.
            found = min(found, search.run(progress), key=lambda each: each.cost)
        rules = found.rules
        earlier, prices = prices, Prices.of(data, splits.deciding(rules), settings)
        if abs(math.log(prices.condition / earlier.condition)) < _SETTLED:
            break
    return [splits.conditions(each) for each in rules]


def _binned(data: Dataset, paths: Sequence[Rule], constraints: Constraints) -> BinnedRows:
    """The first of its `real` statistics counts rows by weight: with no exposure, and capped so that a few never do."""
    ways = constraints.number_directions(data.schema)
    features = [each for each in data.schema.features if each.name in ways]
    loss = NUMBER_LOSSES[number_of(data).loss]
    rows = BinnedRows.of(features, data.table, loss, loss.statistics(data.row_weights, data.labels), 0)
    tests = [each for rule in paths for each in rule.conditions]
    inputs = [_with_cuts(each, data.table.columns[each.feature.name], tests) for each in rows.inputs]
    counts, bins = data.given_weights, bins_of(inputs, data.table)
    support = constraints.min_support * counts.sum() / data.row_weights.sum()
    fewest, directions = max(rows.fewest, FEW_ROWS, support), list(ways.values())
    counts = np.minimum(counts, fewest / OUTWEIGHS_FEW)
    real = rows.soft if np.array_equal(counts, rows.soft[0]) else counts[None]
    return replace(rows, inputs=inputs, bins=bins, real=real, fewest=fewest, directions=directions)


def _with_cuts(binner: CoarseBinner, column: Column, tests: Sequence[Condition]) -> CoarseBinner:
    """With the tree's own thresholds, where no round one parts the rows alike."""
    found = [each for each in tests if each.feature == binner.feature.name]
    if not (found and isinstance(binner, Ranges) and isinstance(column, OrderedColumn)):
        return binner
    values = np.unique(column.values[np.isfinite(column.values)])
    cuts = [cut for each in found for cut in cuts_of(each.values)]
    if not (np.floor(values) < values).any():
        cuts = [Cut(float(math.floor(each.last_below) + 1), False) for each in cuts]
    by_place = {int(np.searchsorted(values, each.last_below, "right")): each for each in (*cuts, *binner.cuts)}
    return replace(binner, cuts=tuple(by_place[at] for at in sorted(by_place)))


def _luck_of_set(binner: CoarseBinner, bins: int) -> float:
    """The chi-square that a choice among so many sets of categories gains by luck."""
    assert isinstance(binner, Groups)
    categories, fewer = max(sum(map(len, binner.members)), 1), min(bins, max(binner.size - 1 - bins, 1))
    named = fewer * categories / max(len(binner.members), 1)
    return min(_LUCK_PER_CATEGORY * categories, 2 * named * math.log(categories)) if categories > 2 else 0.0


def _priced(rule: Conjunction, splits: SplitFinder) -> Conjunction:
    return tuple(each._replace(length=splits.length_of(each)) for each in rule)


def _as_first_match(paths: Sequence[Conjunction], splits: SplitFinder) -> tuple[Conjunction, ...]:
    """The path that needs the fewest tests goes next. The last needs none, and is the default."""
    undecided, left, rules = np.ones(splits.rows.count, np.bool_), list(filter(None, paths)), []

    def needed(rule: Conjunction) -> Conjunction:
        size = np.count_nonzero(undecided & splits.cover(rule))
        for split in rule:
            rest = tuple(each for each in rule if each != split)
            if rest and np.count_nonzero(undecided & splits.cover(rest)) == size:
                rule = rest
        return rule

    while len(left) > 1:
        left = sorted(map(needed, left), key=len)
        rules.append(left.pop(0))
        undecided &= ~splits.cover(rules[-1])
    return tuple(rules)
