"""Ways to change one rule, proposed from histograms of what each row would gain by it."""

import math
from collections.abc import Iterator
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from rulec.core.arrays import Bits, Floats, Integers, Mask
from rulec.core.constraints import Constraints
from rulec.core.cuts import cuts_of, from_cuts
from rulec.core.rules import Condition
from rulec.core.values import ValueSet, excluding
from rulec.data.bins import (
    MANY_CATEGORIES,
    Levels,
    Quantiles,
    is_cut,
    ranks_of,
    value_of_each_bin,
)
from rulec.data.table import OrderedColumn
from rulec.evaluate.covers import each_left_out, pack, places, unpack
from rulec.evaluate.match import matches
from rulec.evaluate.profile import is_amount
from rulec.search.accuracy_rows import SearchData
from rulec.search.accuracy_state import SLACK, Candidate, ListState
from rulec.search.histogram import histogram
from rulec.search.thresholds import roundest

# A category moves in or out of a set only for this share of a condition's penalty, or sets would fit the noise.
# Among many categories it takes more.
_CATEGORY_PENALTY = 0.5
# Where the list's answers do not care, a rule leans to the rows of its own class.
TIE_BREAK = 2e-3
# An even sample of about so many rows shows which way, and what lies beyond the rows that are closest to a threshold.
_SAMPLE_ROWS, _CLOSE_ROWS = 10_000, 1000
_RANKING_CELLS = 200_000  # A sample of about so many values is enough to rank the columns.

Variant = tuple[Condition, ...]
_Gap = tuple[int, int]  # The occupied bins on either side of a cut.


class _RowGains(NamedTuple):
    """Some rows, and what each would gain by matching the rule."""

    rows: Integers
    gains: Floats


class Edit(NamedTuple):
    """A column's `new` condition, or None to drop it. The `gain` is at the rule's present rank, less the penalty."""

    feature: str
    new: Condition | None
    gain: float

    def applied_to(self, conditions: Variant) -> Variant:
        place = next((at for at, each in enumerate(conditions) if each.feature == self.feature), len(conditions))
        return (*conditions[:place], *([self.new] if self.new else []), *conditions[place + 1 :])


class Editor:
    def __init__(self, data: SearchData, loss: Floats, constraints: Constraints) -> None:
        """Rows are numbered as the bits of a cover are, in `loss` too."""
        self._data = data
        self._binners, bins = data.binned
        # For each class and column: whether a test may have a lower bound, and an upper one.
        pairs = product(data.real.schema.classes, self._binners)
        ways = (constraints.directions(each.feature.name, label) for label, each in pairs)
        allowed = [[side not in each for side in (-1, 1)] for each in ways]
        self._bounds = np.array(allowed, np.bool_).reshape(len(loss), len(self._binners), 2)
        self._bins = data.covers.laid_out(bins)
        self._by_row = np.ascontiguousarray(self._bins.T)
        self._values = [value_of_each_bin(each) for each in self._binners]
        self._index = {each.feature.name: index for index, each in enumerate(self._binners)}
        self._widths = np.array([each.size for each in self._binners], np.int64)
        self._starts = np.cumsum(self._widths) - self._widths
        self._is_ordered = np.array([is_cut(each) for each in self._binners], np.bool_)
        self._ranks = np.concatenate([np.empty(0, np.int64), *map(ranks_of, self._binners)])
        self._by_rank = np.lexsort((self._ranks, np.repeat(self._starts, self._widths)))
        choice = np.where(self._is_ordered, 0, np.log2(np.maximum(self._widths / MANY_CATEGORIES, 1)))
        self._category_penalties = _CATEGORY_PENALTY * (1 + 2 * choice)
        least = loss.min(axis=0)
        middling = (least + (loss.sum(axis=0) - least) / max(len(loss) - 1, 1)) / 2
        self._stride = max(1, data.real.rows // _SAMPLE_ROWS)
        is_sampled = np.zeros(loss.shape[1], np.bool_)
        is_sampled[:: self._stride] = True
        self._tie_breaks = np.where(is_sampled, self._stride * (middling - loss), 0)
        self._sample = pack(is_sampled)
        # The same few tests come up again and again.
        self._passes, self._range = cache(self._bins_passing), cache(self._range_between)
        self._condition = cache(Condition)

    def edits(
        self, candidate: Candidate, state: ListState, penalty: float, purity: float, new_test: float
    ) -> list[Edit]:
        """Each test dropped, each column's tests fitted anew, and tests on new columns. `state` lacks the rule.

        Each matched row also counts `purity` times for the rule's class or against it, whoever decides it. A test on
        a new column has to gain `new_test`. The edits that gain at the rule's present rank are given, the best first.
        """
        conditions, bounds = candidate.rule.conditions, self._bounds[candidate.label]
        indexes = [self._index[each.feature] for each in conditions]
        own, sums, of_near_misses = self._histograms(candidate, indexes, state, purity)
        edits: list[Edit] = []
        for place in self._improvable(conditions, indexes, sums, penalty):
            condition = conditions[place]
            edits.append(Edit(condition.feature, None, float(of_near_misses[place]) + penalty * condition.count))
            edits += self._refits(condition, sums[place, : self._widths[indexes[place]]], penalty, bounds)
        if own.gains[own.gains < 0].sum() <= -new_test:
            edits += self._additions(conditions, own, penalty, new_test, bounds)
        edits = sorted((each for each in edits if each.gain > 0), key=lambda each: -each.gain)
        return [
            each for each in edits if not (each.new and (each.new.values.is_empty or each.new.values.is_everything))
        ]

    def _histograms(
        self, candidate: Candidate, indexes: list[int], state: ListState, purity: float
    ) -> tuple[_RowGains, Floats, Floats]:
        """The rule's own rows; for each condition, the gains by bin of the rows that pass all the others; and the
        total of those that fail only it, its near misses."""
        covers, conditions, at_stake = self._data.covers, candidate.rule.conditions, state.at_stake(candidate)
        count, width = len(indexes), int(self._widths.take(indexes).max())
        near_misses = each_left_out(covers.stack(conditions), covers.everything ^ candidate.cover)
        weights = np.ones((count, width))
        if self._stride > 1:
            _, keys = self._rows_and_keys(near_misses & (at_stake & self._sample), indexes, width)
            sizes = self._stride * np.bincount(keys, minlength=count * width).reshape(count, width)
            for place in np.flatnonzero(sizes.sum(axis=1) > 2 * _CLOSE_ROWS).tolist():
                is_close, close_rows = self._close_to(conditions[place], sizes[place])
                near_misses[place] &= close_rows | self._sample
                weights[place, ~is_close] = self._stride

        is_reached, tie_breaks = unpack(state.reaching(candidate)), self._tie_breaks[candidate.label]
        counted = at_stake | self._sample
        rows, keys = self._rows_and_keys(near_misses & counted, indexes, width)
        gains = np.where(is_reached.take(rows), state.gains(candidate, rows) * weights.take(keys), 0)
        outside = np.bincount(keys, gains + purity * tie_breaks.take(rows), count * width).reshape(count, width)

        rows = places(candidate.cover & counted)
        gains = np.where(is_reached.take(rows), state.gains(candidate, rows), 0) + purity * tie_breaks.take(rows)
        keys = self._by_row.take(rows, axis=0).take(indexes, axis=1) + np.arange(0, count * width, width)
        inside = np.bincount(keys.ravel(), gains.repeat(count), count * width).reshape(count, width)
        return _RowGains(rows, gains), np.add(inside, outside, dtype=np.float64), outside.sum(axis=1, dtype=np.float64)

    def _rows_and_keys(self, stack: Bits, indexes: list[int], width: int) -> tuple[Integers, Integers]:
        """The rows of a cover for each of these columns, and their bins, which are numbered on from one to the next."""
        bits, length = places(stack.ravel()), self._bins.shape[1]
        place = bits // length
        rows = bits - place * length
        return rows, place * width + self._bins.take(np.array(indexes).take(place) * length + rows)

    def _close_to(self, condition: Condition, sizes: Integers) -> tuple[Mask, Bits]:
        """The bins that an edit might add, given the near misses in each, and all rows in those bins."""
        index = self._index[condition.feature]
        binner, is_close = self._binners[index], sizes <= _CLOSE_ROWS
        if isinstance(binner, Levels):
            far = binner.feature.set_of(binner.levels[at] for at in np.flatnonzero(~is_close[1:]))
            values = (~far).with_missing(bool(is_close[0]))
            return is_close, self._data.covers.of_condition(self._condition(condition.feature, values))
        passing, running = self._passes(index, condition.values)[1:].nonzero()[0] + 1, sizes.cumsum()
        low, high = (passing.item(0), passing.item(-1)) if len(passing) else (0, 0)
        first, last = running.searchsorted([running[low] - _CLOSE_ROWS, running[high] + _CLOSE_ROWS]).tolist()
        last = min(last, binner.size - 1)
        is_close[:] = False
        is_close[first : last + 1] = True
        return is_close, pack(self._bins[index] - first <= last - first)

    def _improvable(self, conditions: Variant, indexes: list[int], sums: Floats, penalty: float) -> list[int]:
        """The places of the conditions but those on numbers that no range, less the penalty of its bounds, beats."""
        running = sums[:, 1:].cumsum(axis=1)
        opening = np.minimum(np.minimum.accumulate(running, axis=1) + penalty, 0)
        ranges = running - opening
        best = np.maximum(ranges.max(axis=1) - penalty, ranges[:, -1]) + np.maximum(sums[:, 0], 0)
        return [
            place
            for place, (each, index, most) in enumerate(zip(conditions, indexes, best.tolist(), strict=True))
            if isinstance(self._binners[index], Levels)
            or most > self._passing(index, sums[place], each.values) - penalty * each.count + SLACK
        ]

    def _bins_passing(self, index: int, values: ValueSet) -> Mask:
        return matches(values, self._values[index])

    def _passing(self, index: int, sums: Floats, values: ValueSet) -> float:
        passes = self._passes(index, values)
        return float(sums[: len(passes)].dot(passes))

    def _refits(self, condition: Condition, sums: Floats, penalty: float, bounds: Mask) -> Iterator[Edit]:
        index = self._index[condition.feature]
        options = [condition.values.with_missing(False)] if condition.clauses[0].or_missing else []
        options += [clause.values for clause in condition.clauses] if len(condition.clauses) == 2 else []
        options.append(self._fit(index, condition.values, sums, penalty, bounds))
        for values in (each for each in options if each != condition.values):
            new = self._condition(condition.feature, values)
            gain = self._passing(index, sums, values) - self._passing(index, sums, condition.values)
            yield Edit(new.feature, new, gain - penalty * (new.count - condition.count))

    def _additions(
        self, conditions: Variant, own: _RowGains, penalty: float, least: float, bounds: Mask
    ) -> Iterator[Edit]:
        if (index := self._promising(*own, penalty, least, conditions, bounds)) is not None:
            feature = self._binners[index].feature
            sums = np.bincount(self._bins[index].take(own.rows), own.gains, self._widths[index]).astype(np.float64)
            new = self._condition(feature.name, self._fit(index, ~feature.set_of(()), sums, penalty, bounds))
            gain = self._passing(index, sums, new.values) - float(sums.sum())
            yield Edit(new.feature, new, gain - least - penalty * (new.count - 1))

    def _promising(
        self, rows: Integers, gains: Floats, penalty: float, least: float, used: Variant, bounds: Mask
    ) -> int | None:
        """The unused column on which one test would shed the most loss, if that may be enough."""
        stride = len(rows) * len(self._widths) // _RANKING_CELLS + 1
        (sums,) = histogram(self._by_row.take(rows[::stride], axis=0), self._widths, gains[None, ::stride] * stride)
        by_category = np.add.reduceat(
            np.maximum(-sums - np.repeat(self._category_penalties * penalty, self._widths), 0), self._starts
        )
        is_unranked = self._ranks < 0
        unranked = np.add.reduceat(np.where(is_unranked, np.maximum(-sums, 0), 0), self._starts)
        running = np.cumsum(np.where(is_unranked, 0, sums).take(self._by_rank))
        below = running[self._starts] - np.minimum.reduceat(running, self._starts)
        above = np.maximum.reduceat(running, self._starts) - running[self._starts + self._widths - 1]
        beyond = np.where(bounds.T, [below, above], 0).max(axis=0)
        shed = np.where(self._is_ordered, beyond + unranked, by_category + _CATEGORY_PENALTY * penalty)
        shed[[self._index[each.feature] for each in used]] = 0
        return int(shed.argmax()) if shed.max() > least - penalty / 2 else None

    def _fit(self, index: int, current: ValueSet, sums: Floats, penalty: float, bounds: Mask) -> ValueSet:
        binner = self._binners[index]
        least = self._category_penalties[index] * penalty
        missing = bool(sums[0] > 0) if abs(sums[0]) > least else current.missing
        if isinstance(binner, Levels):
            gained, lost = (
                binner.feature.set_of(binner.levels[each] for each in np.flatnonzero(side * sums[1:] > least))
                for side in (1, -1)
            )
            values = (current | gained) & ~lost
            if order := binner.feature.order:
                ranks = self._ranks[self._starts[index] :][: binner.size]
                run = _best_run(
                    np.bincount(ranks + 1, sums, len(order) + 1)[1:].astype(np.float64), least, bounds[index]
                )
                values = (values & ~binner.feature.set_of(order)) | binner.feature.set_of(order[run])
            return values.with_missing(missing)
        return self._range(index, *_best_gaps(sums, penalty, bounds[index]), missing)

    def _range_between(self, index: int, lower: _Gap | None, upper: _Gap | None, missing: bool) -> ValueSet:
        binner = self._binners[index]
        assert isinstance(binner, Quantiles)
        values: ValueSet = excluding(binner.feature.set_of(()))
        if lower:
            values &= ~binner.up_to(*lower)
        if upper:
            values &= binner.up_to(*upper)
        return values.with_missing(missing)


def _best_bounds(sums: Floats, penalty: float, allowed: Mask) -> tuple[int, int]:
    """The start and stop of the run that gains most, less the penalty of each bound that it needs."""
    running = np.zeros(len(sums) + 1)
    np.add.accumulate(sums, out=running[1:])
    lower, upper = (penalty if each else math.inf for each in allowed.tolist())
    opening, closing = running + lower, running - upper
    opening[0], closing[-1] = 0, running[-1]
    stop = 1 + int((closing[1:] - np.minimum.accumulate(opening[:-1])).argmax())
    return int(opening[:stop].argmin()), stop


def _best_run(sums: Floats, penalty: float, allowed: Mask) -> slice:
    """Of ordered categories. It may be empty, as a test can name only those outside the order."""
    run = slice(*_best_bounds(sums, penalty, allowed))
    return run if sums[run].sum() > 0 or sums.min() >= 0 else slice(0)


def _best_gaps(sums: Floats, penalty: float, allowed: Mask) -> tuple[_Gap | None, _Gap | None]:
    """Where the best range of a number starts and stops. None is an open end."""
    occupied = sums[1:].nonzero()[0] + 1
    if len(occupied) < 2:
        return None, None
    ends = _best_bounds(sums.take(occupied), penalty, allowed)
    lower, upper = ((occupied.item(at - 1), occupied.item(at)) if 0 < at < len(occupied) else None for at in ends)
    return lower, upper


class Rounder:
    def __init__(self, data: SearchData) -> None:
        self._data = data
        self._is_whole, self._span = cache(self._holds_whole_numbers), cache(self._least_and_most)
        self._condition = cache(Condition)

    def rounded(self, candidate: Candidate, state: ListState, penalty: float) -> tuple[tuple[Condition, ...], float]:
        """The conditions, and what their shorter digits are worth. At a penalty of 0, every row stays on its side."""
        conditions, worth, covers = list(candidate.rule.conditions), 0.0, self._data.covers
        counted = state.at_stake(candidate) if penalty else covers.everything
        for place, condition in enumerate(conditions):
            name, values = condition.feature, condition.values
            if not is_amount(self._data.real.schema.by_name[name]):
                continue
            cuts = cuts_of(values)
            rows = places(covers.of((*conditions[:place], *conditions[place + 1 :])) & counted)
            gains = state.gains(candidate, rows) if penalty else None
            # A cut beyond all the values would be a test that tests nothing.
            numbers, (least, most) = self._column(name).take(rows), self._span(name)
            for at, cut in enumerate(cuts):
                ends = (
                    cuts[at - 1].last_below if at else math.nextafter(least, -math.inf),
                    cuts[at + 1].last_below if at + 1 < len(cuts) else most,
                )
                is_upper = (-math.inf in values) == (at % 2 == 0)
                cuts[at], saved = roundest(cut, ends, is_upper, self._is_whole(name), numbers, gains, penalty)
                worth += saved
            moved = from_cuts(cuts, starts_inside=-math.inf in values, missing=values.missing)
            conditions[place] = self._condition(name, moved)
        return tuple(conditions), worth

    def _column(self, name: str) -> Floats:
        column = self._data.covers.column(name)
        assert isinstance(column, OrderedColumn)
        return column.values

    def _least_and_most(self, name: str) -> tuple[float, float]:
        return float(np.fmin.reduce(self._column(name))), float(np.fmax.reduce(self._column(name)))

    def _holds_whole_numbers(self, name: str) -> bool:
        values = self._column(name)
        return not (np.floor(values) < values).any()
