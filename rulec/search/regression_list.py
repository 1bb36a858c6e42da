"""The search for a regression list: that for a falling list, with the values left free unless an assertion binds them.

It starts from a tree's paths, each without the tests that the rules above it make needless.
Its rows are in standard units.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rulec.core.arrays import Floats, Integers
from rulec.core.assertions import Never
from rulec.core.constraints import Constraints
from rulec.core.cuts import Cut, cuts_of
from rulec.core.limits import FEW_ROWS
from rulec.core.progress import Progress
from rulec.core.rules import Condition, Rule
from rulec.core.schema import Kind
from rulec.core.settings import Settings
from rulec.data.bins import CoarseBinner, Groups, Ranges, bins_of
from rulec.data.table import Column, Dataset, OrderedColumn
from rulec.evaluate.residuals import number_of
from rulec.search.binned_rows import BinnedRows
from rulec.search.falling_list import FallingList, FallingSearch, SplitFinder
from rulec.search.histogram import Conjunction
from rulec.search.loss import NUMBER_LOSSES

# A condition must save what the best of all tests would by chance (the risk inflation criterion of Foster and George),
# and this share of the loss that the list explains.
_TESTS_PER_INPUT, _LEAST_SAVING = 30, 0.0005
_OPTIMISM = 3.0  # In rows. Leaving one out gives 2, and the search adds to that.
_MOST_EXPLAINED = 10  # x the loss that is left. So rows without noise get every rule that they follow.
_LEAST_PENALTY = 1e-9  # For each row. Less is rounding.
_LUCK_PER_CATEGORY = 0.64  # The chi-square of the best subset of categories that do not matter is 2 / pi for each.
_ROUNDS, _SETTLED = 3, 0.2
_LONGEST = 5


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


class RegressionSearch(FallingSearch):
    def __init__(self, splits: SplitFinder, constraints: Constraints, penalty: float) -> None:
        self._set_up(splits, constraints, penalty)
        self.must_fall, self.longest = any(splits.rows.directions), constraints.max_conditions or _LONGEST

    def judged(self, rules: tuple[Conjunction, ...]) -> FallingList | None:
        """Without the rules that an edit has left no rows. If that is the default, the last rule takes its place."""
        if not (has_rows := self._totals(rules)[1][0] > 0).all():
            rules = tuple(rules[at] for at in np.flatnonzero(has_rows)[:-1])
        is_rising = self.must_fall and (np.diff(self.rows.loss.value(self._totals(rules)[0])) >= 0).any()
        return None if is_rising else self.costed(rules)

    def _losses(self, totals: Floats, values: Floats) -> Floats:
        return on_new_rows(super()._losses(totals, values), totals[0])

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
        search.offered = list(dict.fromkeys(candidates))
        rules = search.run(progress, search.start_from(rules)).rules
        earlier, prices = prices, Prices.of(data, splits.deciding(rules), settings)
        if abs(math.log(prices.condition / earlier.condition)) < _SETTLED:
            break
    return [splits.conditions(each) for each in rules]


def _binned(data: Dataset, paths: Sequence[Rule], constraints: Constraints) -> BinnedRows:
    """Its `real` statistics only count rows, as an exposure does not."""
    ways = {each.name: constraints.directions(each.name, Never.LOWERS) for each in data.schema.features}
    # Numbers that are codes have no ranges to hold to a direction.
    features = [
        each for each in data.schema.features if len(ways[each.name]) <= (each.kind is Kind.TEXT or not each.categories)
    ]
    loss = NUMBER_LOSSES[number_of(data).loss]
    rows = BinnedRows.of(features, data.table, loss, loss.statistics(data.row_weights, data.labels), 0)
    tests = [each for rule in paths for each in rule.conditions]
    inputs = [_with_cuts(each, data.table.columns[each.feature.name], tests) for each in rows.inputs]
    counts, bins = data.given_weights, bins_of(inputs, data.table)
    support = constraints.min_support * counts.sum() / data.row_weights.sum()
    fewest, directions = max(rows.fewest, FEW_ROWS, support), [sum(ways[each.name]) for each in features]
    return replace(rows, inputs=inputs, bins=bins, real=counts[None], fewest=fewest, directions=directions)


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
