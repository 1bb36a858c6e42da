"""Seeded, stratified partitions of the rows. A group stays on one side, and where rows have times, tests come later."""

from collections.abc import Iterator

import numpy as np

from rulec.core.arrays import Floats, Integers, Mask
from rulec.core.errors import RulecError, counted
from rulec.core.schema import Schema
from rulec.data.table import Dataset, Rows

_SEARCH_ROWS, _SEARCH_CELLS = 300_000, 20_000_000
_FEWEST_GROUPS = 100


def by_stratum(data: Dataset, rows: Rows = slice(None)) -> Integers:
    """The order that sorts these rows by stratum, and keeps each one's own. Small integers get a radix sort."""
    target = data.schema.target
    return np.argsort(target.strata_of(data.labels[rows]).astype(np.min_scalar_type(target.strata)), kind="stable")


def _turns(data: Dataset, seed: int) -> Integers:
    """Each row's place, or its group's, in a seeded shuffle that is sorted by stratum."""
    firsts, unit = np.arange(data.rows), np.arange(data.rows)
    if data.groups is not None:
        # A group is of its rarest stratum, so that the events spread evenly.
        strata = data.schema.target.strata_of(data.labels)
        rarest_first = np.argsort(np.bincount(strata)[strata], kind="stable")
        firsts = rarest_first[np.unique(data.groups[rarest_first], return_index=True)[1]]
        unit = np.unique(data.groups, return_inverse=True)[1]
    shuffled, turns = np.random.default_rng(seed).permutation(len(firsts)), np.empty(len(firsts), np.intp)
    turns[shuffled[by_stratum(data, firsts[shuffled])]] = np.arange(len(firsts))
    return turns[unit]


def _drawn(data: Dataset, share: float, seed: int) -> Mask:
    turns = _turns(data, seed)
    return np.asarray(np.floor((turns + 1) * share + 0.5) > np.floor(turns * share + 0.5))


def periods_of(times: Floats, count: int, rows: Floats | None = None) -> Integers:
    """At most so many, of about equal rows. Rows of one time stay together, and those with none come first.

    `rows` are how many each entry stands for.
    """
    level = np.unique(np.nan_to_num(times, nan=-np.inf), return_inverse=True)[1]
    sizes = np.bincount(level, rows)
    count = min(count, len(sizes))
    steps = np.arange(1, count)
    starts = np.searchsorted(sizes.cumsum() - sizes / 2, steps * sizes.sum() / count)
    starts = np.maximum.accumulate((starts - steps).clip(0, len(sizes) - count)) + steps  # So that none is empty.
    return np.searchsorted(starts, level, side="right")


def _forward(data: Dataset, is_earlier: Mask, is_later: Mask, is_drawn: Mask) -> tuple[Mask, Mask]:
    """A group with rows on both sides keeps its later ones if it is drawn, and else its earlier ones."""
    if data.groups is None:
        return is_earlier, is_later
    is_astride = np.isin(data.groups, np.intersect1d(data.groups[is_earlier], data.groups[is_later]))
    return is_earlier & ~(is_astride & is_drawn), is_later & ~(is_astride & ~is_drawn)


def _extent(data: Dataset) -> str:
    groups = "" if data.groups is None else f" in {counted(len(np.unique(data.groups)), 'group')}"
    times = "" if data.times is None else f" at {counted(len(np.unique(data.times)), 'time')}"
    return counted(data.rows, "row") + groups + times


def rows_aside(data: Dataset, share: float, seed: int, purpose: str) -> tuple[Integers, Integers]:
    """The rows that stay, and those set aside."""
    aside = _drawn(data, share, seed)
    staying = ~aside
    if data.times is not None:
        moment = periods_of(data.times, data.rows)
        earlier = np.bincount(moment).cumsum()[:-1] / data.rows
        is_later = moment > (abs(earlier - (1 - share)).argmin() if len(earlier) else 0)
        staying, aside = _forward(data, ~is_later, is_later, aside)
    if not (staying.any() and aside.any()):
        raise RulecError(f"A {purpose} share of {share} leaves one part of {_extent(data)} empty.")
    return np.flatnonzero(staying), np.flatnonzero(aside)


def folds(data: Dataset, count: int, seed: int) -> Iterator[tuple[Dataset, Dataset]]:
    """The training and test rows of each fold. Along time, each period but the first tests all before it."""
    turn = _turns(data, seed) % count
    period = None if data.times is None else periods_of(data.times, count + 1)

    def sides(fold: int) -> tuple[Mask, Mask]:
        is_drawn = turn == fold
        return (~is_drawn, is_drawn) if period is None else _forward(data, period <= fold, period == fold + 1, is_drawn)

    if count > data.rows or not all(side.any() for fold in range(count) for side in sides(fold)):
        raise RulecError(f"Cannot make {count} folds of {_extent(data)}. Ask for fewer.")
    parts = (map(np.flatnonzero, sides(fold)) for fold in range(count))
    return ((data.take(training), data.take(test)) for training, test in parts)


def search_size(schema: Schema) -> int:
    """The most rows that growing and the search work on."""
    return min(_SEARCH_ROWS, _SEARCH_CELLS // max(len(schema.features), schema.target.strata))


def search_rows(data: Dataset, seed: int) -> Integers:
    return sampled_rows(data, search_size(data.schema), seed)


def sampled_rows(data: Dataset, most: int, seed: int) -> Integers:
    if data.rows <= most:
        return np.arange(data.rows)
    # A few huge groups cannot be drawn whole, and the search learns more from a part of each.
    if data.groups is not None and np.bincount(data.groups).max() <= most / _FEWEST_GROUPS:
        return np.flatnonzero(_drawn(data, most / data.rows, seed))
    ends = np.bincount(data.schema.target.strata_of(data.labels)).cumsum()
    quotas = np.diff(np.round(ends * most / data.rows).astype(np.int64), prepend=0)
    random, is_drawn = np.random.default_rng(seed), np.zeros(data.rows, np.bool_)
    for rows, quota in zip(np.split(by_stratum(data), ends[:-1]), quotas, strict=True):
        is_drawn[random.choice(rows, quota, replace=False, shuffle=False)] = True
    return np.flatnonzero(is_drawn)


def search_sample(data: Dataset, seed: int) -> Dataset:
    rows = search_rows(data, seed)
    return data if len(rows) == data.rows else data.take(rows)
