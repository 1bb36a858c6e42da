"""Each input in a few bins, with round thresholds between them. Bin 0 is missing."""

import math
from dataclasses import dataclass

import numpy as np

from rulec.core.arrays import Floats, Integers, Mask
from rulec.core.cuts import Cut, from_cuts
from rulec.core.numbers import shortest_near, significant_digits
from rulec.core.schema import Feature, Kind, Value
from rulec.core.values import ValueSet, excluding
from rulec.data.table import CategoryColumn, Column, OrderedColumn

_LEAST_NAMED = 5  # A category of fewer rows is never named.
_LEAST_GROUPED = 30  # Where categories outnumber the bins, those of so many rows share bins with others of like rate.


@dataclass(frozen=True)
class Ranges:
    """A number or a date. Bin i + 1 ends at `cuts[i]`."""

    feature: Feature
    cuts: tuple[Cut, ...]
    is_ordered = True

    @property
    def size(self) -> int:
        return len(self.cuts) + 2

    @property
    def digits(self) -> list[int]:
        return [significant_digits(cut.bound) if self.feature.kind is Kind.NUMBER else 1 for cut in self.cuts]

    def of(self, column: Column) -> Integers:
        assert isinstance(column, OrderedColumn)
        return np.where(column.missing, 0, np.searchsorted([cut.last_below for cut in self.cuts], column.values) + 1)

    def values(self, bins: Mask) -> ValueSet:
        changes = [cut for at, cut in enumerate(self.cuts, 1) if bins[at] != bins[at + 1]]
        if len(changes) == 1 and bins[1] and not changes[0].is_above and self.feature.kind is Kind.NUMBER:
            # Counts read best as "at most".
            (cut,) = changes
            changes = [Cut(cut.bound - 1, True) if abs(cut.bound) < 10 else cut]
        return from_cuts(changes, starts_inside=bool(bins[1]), missing=bool(bins[0]))


@dataclass(frozen=True)
class Groups:
    """Categories. Bin i + 1 holds `members[i]`, and the last bin any others, unseen ones too.

    Those `outside` an order share bin 0 with any missing values, as both may join either side of a cut.
    """

    feature: Feature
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
        levels, codes = _levels(column)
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


Binning = Ranges | Groups


def binning_of(feature: Feature, column: Column, weights: Floats, events: Floats, most: int) -> Binning:
    """At most `most` bins of values. `events` is the part of each row's weight that has the ranked class."""
    if isinstance(column, OrderedColumn) and not feature.categories:
        # Half the bins follow the events, which may crowd into a tail.
        mass = sum(each / max(each.sum(), 1e-300) for each in (events, weights - events))
        finite = np.isfinite(column.values)
        return Ranges(feature, _round_cuts(feature, column.values[finite], np.asarray(mass)[finite], most))
    levels, codes = _levels(column)
    rows, weight, hits = (np.bincount(codes + 1, each, len(levels) + 1)[1:] for each in (None, weights, events))
    present = [level for level, count in zip(levels, rows, strict=True) if count]
    if feature.order:
        runs = np.array_split(np.array(feature.order, object), min(most, len(feature.order)))
        outside = tuple(level for level in present if level not in feature.ranks)
        return Groups(feature, tuple(map(tuple, runs)), True, False, outside, bool(column.missing.any()))
    named = np.flatnonzero(rows >= _LEAST_NAMED)
    if np.count_nonzero(rows >= _LEAST_GROUPED) >= most:
        named = np.flatnonzero(rows >= _LEAST_GROUPED)
        parts = np.array_split(named[np.argsort(hits[named] / weight[named], kind="stable")], most - 1)
    else:
        parts = list(np.sort(named[np.argsort(-rows[named], kind="stable")[: most - 1]])[:, None])
    members = tuple(tuple(levels[at] for at in part) for part in parts)
    return Groups(feature, members, False, not members or sum(map(len, members)) < len(present))


def _levels(column: Column) -> tuple[tuple[Value, ...], Integers]:
    if isinstance(column, CategoryColumn):
        return column.levels, column.codes
    levels = np.unique(column.values[~column.missing])
    return tuple(levels.tolist()), np.where(column.missing, -1, np.searchsorted(levels, column.values))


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
    if abs(found) < 1e300 and significant_digits(found) > 1:
        half = shortest_near(2 * centre, 2 * low, 2 * high) / 2
        if significant_digits(2 * half) < significant_digits(found) and significant_digits(half) <= significant_digits(
            found
        ):
            return half
    return found
