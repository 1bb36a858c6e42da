"""Seeded, stratified partitions of the rows."""

from collections.abc import Iterator

import numpy as np

from rulec.core.arrays import Integers, Mask
from rulec.core.errors import RulecError, counted
from rulec.data.table import Dataset

_SEARCH_ROWS, _SEARCH_CELLS = 300_000, 20_000_000


def _shuffled_by_class(data: Dataset, seed: int) -> Integers:
    shuffled = np.random.default_rng(seed).permutation(data.rows)
    return shuffled[np.argsort(data.labels[shuffled], kind="stable")]


def _parted(data: Dataset, order: Integers, aside: Mask) -> tuple[Dataset, Dataset]:
    return data.take(np.sort(order[~aside])), data.take(np.sort(order[aside]))


def set_aside(data: Dataset, share: float, seed: int, purpose: str) -> tuple[Dataset, Dataset]:
    """The rows that stay, and those set aside."""
    aside = np.diff(np.floor(np.arange(data.rows + 1) * share + 0.5)) > 0
    if aside.all() or not aside.any():
        raise RulecError(f"A {purpose} share of {share} leaves one part of {counted(data.rows, 'row')} empty.")
    return _parted(data, _shuffled_by_class(data, seed), aside)


def folds(data: Dataset, count: int, seed: int) -> Iterator[tuple[Dataset, Dataset]]:
    """The training and test rows of each fold."""
    if count > data.rows:
        raise RulecError(f"Cannot make {count} folds of {counted(data.rows, 'row')}. Ask for fewer.")
    order = _shuffled_by_class(data, seed)
    return (_parted(data, order, np.arange(data.rows) % count == fold) for fold in range(count))


def search_sample(data: Dataset, seed: int) -> Dataset:
    """The rows that growing and the search work on: all of them, unless the table is very large."""
    width = max(len(data.table.columns), len(data.schema.classes))
    most = min(_SEARCH_ROWS, _SEARCH_CELLS // width)
    return data if data.rows <= most else set_aside(data, most / data.rows, seed, "sample")[1]
