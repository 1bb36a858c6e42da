"""Synthetic rows, each near a real one.

Its numbers move together, along the directions in which its neighbours differ, as in manifold Parzen windows (Vincent
and Bengio). So inputs that go together still do. Its categories and gaps are its own or a neighbour's, as in MUNGE
(Bucila, Caruana and Niculescu-Mizil).
"""

from dataclasses import dataclass

import numpy as np

from rulec.core.arrays import Floats, Integers, Mask
from rulec.data.bins import QUANTILE_BINS, FineBinner, Quantiles, fine_bins
from rulec.data.table import Dataset, Table

_MOST_CELLS = 6_000_000  # Bounds the time and the memory on wide tables.
# A row moves by a random mix of a few of its neighbours. More neighbours would blur the gaps between clusters.
_NEIGHBOURS, _PARTNERS = 10, 6
_DRAWS = 20  # More would give the last few gaps in a full table all the weight.
_GROUP_ROWS = 4000  # The search for neighbours is quadratic in this.
_CATEGORIES_COMPARED = 16  # The commonest; each is a dimension of the distance.
# Two categories are then about as far apart as two numbers with half the rows between them.
_CATEGORY_SCALE = 0.6
_STEPS = 100


@dataclass(frozen=True)
class SyntheticRows:
    """The real rows, then the synthetic ones. `origin` has the real row that each started as, and `sources`, for each
    input, the real row whose value it has."""

    table: Table
    origin: Integers
    sources: dict[str, Integers]
    attributes: list[FineBinner]
    ordered: Mask
    bins: Integers


def munge(data: Dataset, wanted: int, rng: np.random.Generator) -> SyntheticRows:
    attributes, bins = fine_bins(data, QUANTILE_BINS)
    ordered, real = (
        np.array([isinstance(each, Quantiles) for each in attributes], np.bool_),
        np.arange(data.rows),
    )
    count = min(wanted, _MOST_CELLS // len(bins))
    origin = np.resize(rng.permutation(data.rows), count)
    donors = zip(attributes, _new_rows(bins, ordered, origin, rng), strict=True)
    sources = {each.feature.name: np.concatenate([real, rows]) for each, rows in donors}
    table = Table({name: data.table.columns[name].take(rows) for name, rows in sources.items()}, data.rows + count)
    bins = np.stack([column[rows] for column, rows in zip(bins, sources.values(), strict=True)])
    return SyntheticRows(table, np.concatenate([real, origin]), sources, attributes, ordered, bins)


def _new_rows(bins: Integers, ordered: Mask, origin: Integers, rng: np.random.Generator) -> Integers:
    """Where inputs have few values, most draws would repeat a real row, whose class is known. Those are made again."""
    donors, again = np.empty((len(bins), len(origin)), np.int32), np.arange(len(origin))
    shuffled = rng.permutation(bins.shape[1])
    if not len(origin):
        return donors
    near, hashing = _neighbours(bins, ordered, shuffled), rng.integers(1 << 32, size=len(bins))
    for _ in range(_DRAWS):
        if not len(again):
            break
        donors[:, again] = _donors(bins, ordered, origin, near, rng)[:, again]
        again = again[np.isin(hashing @ np.take_along_axis(bins, donors[:, again], axis=1), hashing @ bins)]
    return donors


def _donors(bins: Integers, ordered: Mask, origin: Integers, near: Integers, rng: np.random.Generator) -> Integers:
    """For each column and synthetic row, the real row whose value it takes."""
    partners = near[origin, rng.integers(near.shape[1], size=(_PARTNERS, len(origin)))]
    pulls = rng.normal(scale=(_PARTNERS - 1) ** -0.5, size=partners.shape)
    pulls -= pulls.mean(axis=0)
    found = np.empty((len(bins), len(origin)), np.int32)
    for column, values in enumerate(bins):
        found[column] = np.where(rng.random(len(origin)) < 0.5, partners[0], origin)
        if ordered[column]:
            ranks, donors = np.where(values > 0, _mid_ranks(values), np.nan), found[column]
            own = ranks[np.where(values[origin] > 0, origin, donors)]
            moved = own + np.nansum(pulls * (ranks[partners] - own), axis=0)
            # The column's own values are dealt out in the new order, so it keeps its distribution.
            rows, by_value = np.flatnonzero(values[donors] > 0), np.argsort(ranks, kind="stable")
            dealt = np.arange(len(rows)) * np.count_nonzero(values) // max(len(rows), 1)
            donors[rows[np.argsort(moved[rows].round(9), kind="stable")]] = by_value[dealt]
    return found


def _mid_ranks(column: Integers) -> Floats:
    """From 0 to 1."""
    counts = np.bincount(column)
    return np.asarray(((np.cumsum(counts) - counts / 2) / len(column))[column])


def _neighbours(bins: Integers, ordered: Mask, shuffled: Integers) -> Integers:
    """By the ranks of numbers and the sameness of categories. A large table is searched in `shuffled` groups."""
    rows = bins.shape[1]
    parts = []
    for column, is_ordered in zip(bins, ordered, strict=True):
        if is_ordered:
            parts.append(2 * _mid_ranks(column)[:, None])
        else:
            commonest = np.argsort(-np.bincount(column), kind="stable")[:_CATEGORIES_COMPARED]
            parts.append(np.where(column[:, None] == commonest, _CATEGORY_SCALE, 0.0))
    # Whole numbers add up exactly, and the row's number breaks ties, so every machine finds the same neighbours.
    points = np.rint(np.hstack(parts) * _STEPS)
    wanted = min(_NEIGHBOURS, rows - 1)
    near = np.empty((rows, wanted), np.int64)
    for group in np.array_split(shuffled, -(-rows // _GROUP_ROWS)):
        distance = np.square(points[group]).sum(axis=1) - 2 * points[group] @ points[group].T
        distance += np.arange(len(group)) / len(group)
        np.fill_diagonal(distance, np.inf)
        near[group] = np.sort(group[np.argpartition(distance, wanted - 1, axis=1)[:, :wanted]])
    return near
