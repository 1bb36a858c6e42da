"""Columns as small integers. Bin 0 is missing.

Fine bins keep every category, and leave the place of a cut to be chosen later. Coarse bins are few, with round
thresholds between them, so that any set of them is a test fit to read.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from rulec.core.arrays import Floats, Integers, Mask
from rulec.core.cuts import Cut, from_cuts
from rulec.core.numbers import cut_between, shortest_near, significant_digits
from rulec.core.schema import Feature, Kind, Value
from rulec.core.threads import in_parallel
from rulec.core.values import NumberSet, ValueSet, excluding
from rulec.data.table import CategoryColumn, Column, Dataset, OrderedColumn, Table

# Up to this size every distinct value is a bin of its own, so every cut is tried.
_EXACT_ROWS, _EXACT_CELLS = 50_000, 1_000_000
QUANTILE_BINS = 255
MANY_CATEGORIES = 16
_LEAST_NAMED = 5  # A category of fewer rows is never named.
_LEAST_GROUPED = 30  # Where categories outnumber the bins, those of so many rows share bins with others of like rate.


@dataclass(frozen=True)
class Binner(ABC):
    """Gives each value of one input its bin."""

    feature: Feature

    @property
    @abstractmethod
    def size(self) -> int:
        """The number of bins, with bin 0."""

    @abstractmethod
    def of(self, column: Column) -> Integers: ...


def bins_of(binners: Sequence[Binner], table: Table) -> Integers:
    """A row per binner, and a column per row of the table."""
    bins = [each.of(table.columns[each.feature.name]) for each in binners]
    return np.array(bins, np.min_scalar_type(width_of(binners) - 1)).reshape(len(binners), table.rows)


def width_of(binners: Sequence[Binner]) -> int:
    return max((each.size for each in binners), default=2)


def levels_of(column: Column) -> tuple[tuple[Value, ...], Integers]:
    """The distinct values, and each row's position among them, which is -1 for a missing one."""
    if isinstance(column, CategoryColumn):
        return column.levels, column.codes
    levels = np.unique(column.values[~column.missing])
    return tuple(levels.tolist()), np.where(column.missing, -1, np.searchsorted(levels, column.values))


def _by_edges(column: Column, edges: Sequence[Value]) -> Integers:
    assert isinstance(column, OrderedColumn)
    return np.where(column.missing, 0, np.searchsorted(np.array(edges, np.float64), column.values) + 1)


@dataclass(frozen=True)
class Quantiles(Binner):
    """Fine bins of a number or a date: the least and the greatest value in each from 1 on."""

    lows: Floats
    highs: Floats

    @property
    def size(self) -> int:
        return len(self.lows) + 1

    def of(self, column: Column) -> Integers:
        return _by_edges(column, self.edges)

    def up_to(self, last_bin: int, next_bin: int) -> ValueSet:
        """The lower side of a cut between two bins."""
        low, high = float(self.highs[last_bin - 1]), float(self.lows[next_bin - 1])
        return lower_side(self.feature, low, high)

    @cached_property
    def edges(self) -> list[float]:
        """The last value of each bin but the last, for rows that the bins were not made from."""
        sides = (
            lower_side(self.feature, *pair) for pair in zip(self.highs.tolist(), self.lows[1:].tolist(), strict=False)
        )
        lasts = [side.intervals[0].last for side in sides]
        return [float(math.floor(each)) for each in lasts] if self.feature.kind is Kind.DATE else lasts


@dataclass(frozen=True)
class Levels(Binner):
    """A bin for each category. They follow the sorted `levels`, even if the feature has an order: see `ranks_of`."""

    levels: tuple[Value, ...]

    @property
    def size(self) -> int:
        return len(self.levels) + 1

    def of(self, column: Column) -> Integers:
        """Every value of the column must be among the levels."""
        if not isinstance(column, CategoryColumn):
            return _by_edges(column, self.levels)
        bins = {level: at for at, level in enumerate(self.levels, 1)}
        return np.array([*(bins[level] for level in column.levels), 0]).take(column.codes)


FineBinner = Quantiles | Levels


def is_cut(binner: FineBinner) -> bool:
    """Whether tests on it are ranges."""
    return isinstance(binner, Quantiles) or bool(binner.feature.order)


def ranks_of(binner: FineBinner) -> Integers:
    """Each bin's place in the order of values. It is -1 for missing, and for a category that is in no order."""
    if isinstance(binner, Quantiles):
        return np.arange(-1, binner.size - 1)
    return np.array([-1, *(binner.feature.ranks.get(level, -1) for level in binner.levels)])


def lower_side(feature: Feature, low: float, high: float) -> NumberSet:
    """The values up to a readable cut between two neighbouring ones."""
    if feature.kind is Kind.DATE:
        return NumberSet.below(float(math.ceil((low + high) / 2)), closed=False)
    return NumberSet.below(cut_between(low, high), closed=True)


class Binned(NamedTuple):
    """Fine binners, and each one's bin in every row."""

    binners: list[FineBinner]
    bins: Integers


def tries_every_cut(data: Dataset) -> bool:
    ordered = sum(feature.kind.is_ordered for feature in data.schema.features)
    return data.rows <= _EXACT_ROWS and data.rows * ordered <= _EXACT_CELLS


def fine_bins(data: Dataset, most_bins: int | None = None) -> Binned:
    most = most_bins or (data.rows if tries_every_cut(data) else QUANTILE_BINS)
    encoded = in_parallel(
        lambda each: _fine_bins(each, data.table.columns[each.name], most), data.schema.features, data.rows
    )
    bins = np.stack([codes for _, codes in encoded]) if encoded else np.zeros((0, data.rows), np.uint8)
    return Binned([binner for binner, _ in encoded], bins)


def value_of_each_bin(binner: FineBinner) -> Column:
    """A column with a row for each bin, on which a test shows the bins that it takes."""
    if isinstance(binner, Quantiles):
        return OrderedColumn(np.append(np.nan, binner.highs))
    if binner.feature.kind.is_ordered:
        return OrderedColumn(np.array([np.nan, *binner.levels], np.float64))
    levels: Any = binner.levels
    return CategoryColumn(np.arange(-1, len(levels)), levels)


def _fine_bins(feature: Feature, column: Column, most_bins: int) -> tuple[FineBinner, Integers]:
    binner: FineBinner
    if isinstance(column, CategoryColumn):
        binner, codes = Levels(feature, column.levels), column.codes + 1
    else:
        # A sort that meets NaN is several times slower.
        missing = column.missing
        values = np.where(missing, np.inf, column.values) if missing.any() else column.values
        order = np.argsort(values)
        order = order[~missing.take(order)] if missing.any() else order
        ordered = values.take(order) + 0.0  # The order of -0.0 and 0.0 would depend on the processor.
        highs = ordered[np.append(ordered[1:] != ordered[:-1], True)[: len(ordered)]]
        if len(highs) > most_bins and not feature.categories:
            highs = np.unique(ordered[np.linspace(0, len(ordered) - 1, most_bins + 1)[1:].astype(np.int64)])
        sizes = np.diff(np.searchsorted(ordered, highs, side="right"), prepend=0)
        codes = np.zeros(len(column.values), np.min_scalar_type(len(highs)))
        codes[order] = np.repeat(np.arange(1, len(highs) + 1, dtype=codes.dtype), sizes)
        if feature.categories:
            binner = Levels(feature, tuple(highs.tolist()))
        else:
            binner = Quantiles(feature, ordered[np.cumsum(sizes) - sizes], highs)
    return binner, codes.astype(np.min_scalar_type(binner.size - 1))


@dataclass(frozen=True)
class Ranges(Binner):
    """Coarse bins of a number or a date. Bin i + 1 ends at `cuts[i]`."""

    cuts: tuple[Cut, ...]
    is_ordered = True

    @property
    def size(self) -> int:
        return len(self.cuts) + 2

    @cached_property
    def digits(self) -> list[int]:
        return [significant_digits(cut.bound) if self.feature.kind is Kind.NUMBER else 1 for cut in self.cuts]

    def of(self, column: Column) -> Integers:
        return _by_edges(column, [cut.last_below for cut in self.cuts])

    def values(self, bins: Mask) -> ValueSet:
        changes = [cut for at, cut in enumerate(self.cuts, 1) if bins[at] != bins[at + 1]]
        if len(changes) == 1 and bins[1] and not changes[0].is_above and self.feature.kind is Kind.NUMBER:
            # Counts read best as "at most".
            (cut,) = changes
            changes = [Cut(cut.bound - 1, True) if abs(cut.bound) < 10 else cut]
        return from_cuts(changes, starts_inside=bool(bins[1]), missing=bool(bins[0]))


@dataclass(frozen=True)
class Groups(Binner):
    """Coarse bins of categories. Bin i + 1 holds `members[i]`, and the last bin any others, unseen ones too.

    Those `outside` an order share bin 0 with any missing values, as both may join either side of a cut.
    """

    members: tuple[tuple[Value, ...], ...]
    is_ordered: bool
    has_others: bool
    outside: tuple[Value, ...] = ()
    has_missing: bool = True

    @property
    def size(self) -> int:
        return len(self.members) + 1 + self.has_others

    @property
    def digits(self) -> list[int]:
        return [1] * (self.size - 2)

    def of(self, column: Column) -> Integers:
        levels, codes = levels_of(column)
        bins = {value: at for at, each in enumerate((self.outside, *self.members)) for value in each}
        return np.array([*(bins.get(level, self.size - 1) for level in levels), 0]).take(codes)

    def values(self, bins: Mask) -> ValueSet:
        passing, failing = (
            [value for at, each in enumerate((self.outside, *self.members)) if bins[at] == side for value in each]
            for side in (True, False)
        )
        is_shorter_negated = not failing or (len(failing) < len(passing) and not self.is_ordered)
        missing = bool(bins[0]) and self.has_missing
        if bins[self.size - 1] if self.has_others else is_shorter_negated:
            return excluding(self.feature.set_of(failing)).with_missing(missing)
        return self.feature.set_of(passing).with_missing(missing)


CoarseBinner = Ranges | Groups


def coarse_binner(
    feature: Feature, column: Column, most: int, mass: Floats, rates: Callable[[Integers, int], Floats] | None = None
) -> CoarseBinner:
    """At most `most` bins of values. Numbers are cut by each row's `mass`. Too many categories share bins with others
    of like `rates`, which takes each row's group and the number of groups."""
    if isinstance(column, OrderedColumn) and not feature.categories:
        finite = np.isfinite(column.values)
        return Ranges(feature, _round_cuts(feature, column.values[finite], mass[finite], most))
    levels, codes = levels_of(column)
    rows = np.bincount(codes + 1, minlength=len(levels) + 1)[1:]
    present = [level for level, count in zip(levels, rows, strict=True) if count]
    if feature.order:
        runs = np.array_split(np.array(feature.order, object), min(most, len(feature.order)))
        outside = tuple(level for level in present if level not in feature.ranks)
        return Groups(feature, tuple(map(tuple, runs)), True, False, outside, bool(column.missing.any()))
    named = np.flatnonzero(rows >= _LEAST_NAMED)
    if np.count_nonzero(rows >= _LEAST_GROUPED) >= most:
        named = np.flatnonzero(rows >= _LEAST_GROUPED)
        if rates:
            named = named[np.argsort(rates(codes + 1, len(levels) + 1)[named + 1], kind="stable")]
        parts = np.array_split(named, most - 1)
    else:
        parts = list(np.sort(named[np.argsort(-rows[named], kind="stable")[: most - 1]])[:, None])
    members = tuple(tuple(levels[at] for at in part) for part in parts)
    return Groups(feature, members, False, not members or sum(map(len, members)) < len(present))


def _round_cuts(feature: Feature, values: Floats, mass: Floats, most: int) -> tuple[Cut, ...]:
    """The shortest number within each of a row of quantile windows, which narrow towards the tails."""
    distinct, which = np.unique(values, return_inverse=True)
    is_whole = not (np.floor(distinct) < distinct).any() and not (np.abs(distinct) > 2**52).any()
    edges = np.arange(len(distinct))
    if len(distinct) > most:
        share = np.bincount(which, mass)
        for _ in range(3):  # One common value must not use up the windows.
            share = np.minimum(share / share.sum(), 1.5 / most)
        even = np.linspace(0, 1, most)
        quantiles = (even + (1 - np.cos(np.pi * even)) / 2) / 2
        edges = np.unique(np.searchsorted(np.cumsum(share) / share.sum(), quantiles).clip(0, len(distinct) - 1))
        edges[0] = 0
    cuts = []
    for low, high in zip(distinct[edges[:-1]].tolist(), distinct[edges[1:]].tolist(), strict=True):
        middle = low / 2 + high / 2
        if feature.kind is Kind.DATE:
            cuts.append(Cut(float(math.ceil(middle)), False))
        elif is_whole:
            cuts.append(Cut(_shortest(max(math.ceil(middle), low + 1), low + 1, high), False))
        else:
            last = math.nextafter(high, -math.inf)
            cuts.append(Cut(_shortest(min(middle, last), low, last), True))
    return tuple(cuts)


def _shortest(centre: float, low: float, high: float) -> float:
    """Of two as short, the one that ends in 5."""
    found = shortest_near(centre, low, high)
    if abs(found) < 1e300 and (digits := significant_digits(found)) > 1:
        half = shortest_near(2 * centre, 2 * low, 2 * high) / 2
        if significant_digits(2 * half) < digits and significant_digits(half) <= digits:
            return half
    return found
