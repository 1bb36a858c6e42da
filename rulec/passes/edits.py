"""Ways to change one rule, proposed from histograms of what each row would gain by it."""

from collections.abc import Iterator

import numpy as np

from rulec.core.arrays import Floats, Integers
from rulec.core.rules import Condition, merge
from rulec.core.values import ValueSet, excluding
from rulec.evaluate.match import matches
from rulec.learn.attributes import QUANTILE_BINS, NominalAttribute, OrderedAttribute, encode
from rulec.passes.practice import Practice
from rulec.passes.standing import Candidate, Standing

_NEW_COLUMNS_TRIED = 2
# A category moves in or out of a set only for this share of a condition's price, or sets would fit the noise.
_CATEGORY_PRICE = 0.5
# Where the list's answers do not care, a rule leans to the rows of its own class.
_LEANING = 1e-3
_RANKING_CELLS = 400_000

Variant = tuple[tuple[Condition, ...], Integers]


class Editor:
    def __init__(self, practice: Practice) -> None:
        self._practice = practice
        self._attributes, self._bins = encode(practice.data, QUANTILE_BINS)
        self._by_row = np.ascontiguousarray(self._bins.T)
        self._index = {each.feature.name: index for index, each in enumerate(self._attributes)}
        self._widths = np.array([each.bins for each in self._attributes], np.int64)
        self._starts = np.cumsum(self._widths) - self._widths
        self._is_ordered = np.array([isinstance(each, OrderedAttribute) for each in self._attributes], np.bool_)
        self._least_loss = practice.loss.min(axis=0)
        self._usual_loss = (practice.loss.sum(axis=0) - self._least_loss) / max(len(practice.loss) - 1, 1)

    def variants(self, candidate: Candidate, standing: Standing, price: float, *, may_add: bool) -> Iterator[Variant]:
        """Each test dropped, each column's tests fitted anew, and tests on new columns. `standing` lacks the rule."""
        conditions, covers = candidate.rule.conditions, self._practice.covers
        for place, condition in enumerate(conditions):
            before, after = conditions[:place], conditions[place + 1 :]
            rows = covers.rows(covers.of(before + after))
            if before or after:
                yield before + after, rows
            options = [clause.values for clause in condition.clauses] if len(condition.clauses) == 2 else []
            index = self._index[condition.feature]
            options.append(self._fit(index, condition.values, rows, self._gains(candidate, standing, rows), price))
            for values in options:
                if values != condition.values:
                    yield from self._narrowed(before, Condition(condition.feature, values), after, rows)
        if may_add:
            gains = self._gains(candidate, standing, candidate.rows)
            for index in self._promising(candidate.rows, gains, price, conditions):
                feature = self._attributes[index].feature
                values = self._fit(index, ~feature.set_of(()), candidate.rows, gains, price)
                yield from self._narrowed(conditions, Condition(feature.name, values), (), candidate.rows)

    def _narrowed(
        self, before: tuple[Condition, ...], new: Condition, after: tuple[Condition, ...], rows: Integers
    ) -> Iterator[Variant]:
        if not (new.values.is_empty or new.values.is_everything):
            column = self._practice.data.table.columns[new.feature].take(rows)
            yield merge((*before, new, *after)), rows[matches(new.values, column)]

    def _gains(self, candidate: Candidate, standing: Standing, rows: Integers) -> Floats:
        own = standing.loss[candidate.label].take(rows)
        leaning = self._usual_loss.take(rows) + self._least_loss.take(rows) - 2 * own
        gains: Floats = (standing.cost.take(rows) - own) * (standing.rank.take(rows) < candidate.rank)
        return gains + _LEANING * leaning

    def _promising(self, rows: Integers, gains: Floats, price: float, used: tuple[Condition, ...]) -> list[int]:
        """The unused columns on which one test would shed the most loss."""
        if gains[gains < 0].sum() > -price:
            return []
        stride = len(rows) * len(self._widths) // _RANKING_CELLS + 1
        cells = self._by_row.take(rows[::stride], axis=0) + self._starts
        sums = np.bincount(cells.ravel(), np.repeat(gains[::stride] * stride, len(self._widths)), self._widths.sum())
        by_category = np.add.reduceat(np.maximum(-sums - _CATEGORY_PRICE * price, 0), self._starts)
        missing = np.maximum(-sums[self._starts], 0)
        sums[self._starts] = 0
        running = np.cumsum(sums)
        below = running[self._starts] - np.minimum.reduceat(running, self._starts)
        above = np.maximum.reduceat(running, self._starts) - running[self._starts + self._widths - 1]
        shed = np.where(self._is_ordered, np.maximum(below, above) + missing, by_category + _CATEGORY_PRICE * price)
        shed[[self._index[each.feature] for each in used]] = 0
        best = np.argsort(-shed, kind="stable")[:_NEW_COLUMNS_TRIED]
        return [index for index in best.tolist() if shed[index] > price / 2]

    def _fit(self, index: int, current: ValueSet, rows: Integers, gains: Floats, price: float) -> ValueSet:
        attribute, bins = self._attributes[index], self._bins[index].take(rows)
        sums = np.bincount(bins, gains, attribute.bins).astype(np.float64)
        least = _CATEGORY_PRICE * price
        missing = bool(sums[0] > 0) if abs(sums[0]) > least else current.missing
        if isinstance(attribute, NominalAttribute):
            gained, lost = (
                attribute.feature.set_of(attribute.levels[each] for each in np.flatnonzero(side * sums[1:] > least))
                for side in (1, -1)
            )
            return ((current | gained) & ~lost).with_missing(missing)
        return _best_range(attribute, sums, price).with_missing(missing)


def _best_range(attribute: OrderedAttribute, sums: Floats, price: float) -> ValueSet:
    """The run of bins that gains most, less the price of each bound that it needs."""
    occupied = np.flatnonzero(sums[1:]) + 1
    running = np.concatenate([[0], np.cumsum(sums[occupied])])
    opening, closing = running + price, running - price
    opening[0], closing[-1] = 0, running[-1]
    values: ValueSet = excluding(attribute.feature.set_of(()))
    if len(occupied) > 1:
        stop = 1 + int((closing[1:] - np.minimum.accumulate(opening[:-1])).argmax())
        start = int(opening[:stop].argmin())
        if start > 0:
            values &= ~attribute.up_to(occupied[start - 1], occupied[start])
        if stop < len(occupied):
            values &= attribute.up_to(occupied[stop - 1], occupied[stop])
    return values
