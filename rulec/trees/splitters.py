"""Ways to part each group's cells into branches, for all groups at once.

Each returns a branch number per cell. A group that cannot be split has all its cells in one branch.
"""

from dataclasses import replace

import numpy as np

from rulec.core.arrays import Floats, Integers, Mask
from rulec.trees.counts import Cells
from rulec.trees.criteria import Impurity

# With more classes than two, every subset is tried up to this many categories.
_EXHAUSTIVE_CATEGORIES = 8
# A lookup table has more categories than this, so many rows in each, and leaves at most this share of the errors.
_LOOKUP_CATEGORIES, _LOOKUP_ROWS, _LOOKUP_ERRORS = 100, 5, 0.25
_SLACK = 1e-9


def _cost(left: Floats, right: Floats, impurity: Impurity, min_leaf: float) -> Floats:
    big_enough = np.minimum(left.sum(axis=0), right.sum(axis=0)) >= min_leaf * (1 - _SLACK)
    return np.where(big_enough, impurity(left) + impurity(right), np.inf)


def _sides(cells: Cells) -> tuple[Floats, Floats]:
    """The counts up to and including each cell, and after it."""
    left = np.cumsum(cells.counts, axis=1)
    left -= np.repeat(left[:, cells.starts] - cells.counts[:, cells.starts], cells.sizes, axis=1)
    return left, np.repeat(cells.totals, cells.sizes, axis=1) - left


def _cheapest_cut(cells: Cells, cost: Floats) -> tuple[Integers, Integers]:
    """The branches, and each group's last cell before the cut."""
    cost[cells.starts + cells.sizes - 1] = np.inf
    last_left = cells.first_least(cost)
    beyond = (np.arange(len(cost)) > last_left[cells.group]) & np.isfinite(cost[last_left])[cells.group]
    return beyond.astype(np.int64), last_left


def best_cut(cells: Cells, impurity: Impurity, min_leaf: float) -> Integers:
    """Two branches that keep the order of the values. Missing rows take the better side, or a branch of their own."""
    left, right = _sides(cells)
    cost = _cost(left, right, impurity, min_leaf)
    has_missing = cells.bins[cells.starts] == 0
    if not has_missing.any():
        return _cheapest_cut(cells, cost)[0]
    missing = np.repeat(cells.counts[:, cells.starts] * has_missing, cells.sizes, axis=1)
    moved = _cost(left - missing, right + missing, impurity, min_leaf)
    branch, last_left = _cheapest_cut(cells, np.minimum(cost, moved))
    goes_right = (moved[last_left] < cost[last_left] - _SLACK) & (branch[cells.starts + cells.sizes - 1] == 1)
    branch[cells.starts[goes_right]] = 1
    return branch


def best_ranked_cut(cells: Cells, ranks: Integers, impurity: Impurity, min_leaf: float) -> Integers:
    """Two branches that keep the order of the cells' `ranks`. Cells of rank -1 are free to take either side.

    They first go together, as missing rows do. Then each changes sides, if that is better.
    """
    pooled, pool = cells.pooled(ranks + 1)
    branch = best_cut(pooled, impurity, min_leaf)[pool]

    right = np.add.reduceat(cells.counts * branch, cells.starts, axis=1)
    free = np.flatnonzero(ranks < 0)
    turns = np.arange(len(free)) - np.searchsorted(cells.group[free], cells.group[free])
    for turn in range(turns.max(initial=-1) + 1):
        movers = free[turns == turn]
        groups = cells.group[movers]
        options = right[:, groups], right[:, groups] + cells.counts[:, movers] * (1 - 2 * branch[movers])
        stay, move = (_cost(cells.totals[:, groups] - each, each, impurity, min_leaf) for each in options)
        moves = move < stay - _SLACK
        right[:, groups[moves]] = options[1][:, moves]
        branch[movers[moves]] ^= 1
    return branch


def best_subset(cells: Cells, impurity: Impurity, min_leaf: float) -> Integers:
    """Two branches of any categories. Ordering them by one class's share finds the best for two classes."""
    leading = cells.totals.argmax(axis=0)[cells.group]
    share = cells.counts[leading, np.arange(len(leading))] / cells.counts.sum(axis=0)
    order = np.lexsort((share, cells.group))
    branch = np.empty(len(order), np.int64)
    left, right = _sides(replace(cells, counts=cells.counts.take(order, axis=1)))
    branch[order] = _cheapest_cut(cells, _cost(left, right, impurity, min_leaf))[0]

    several_classes = np.count_nonzero(cells.totals, axis=0) > 2
    for size in range(3, _EXHAUSTIVE_CATEGORIES + 1):
        groups = np.flatnonzero(several_classes & (cells.sizes == size))
        if len(groups):
            members = cells.starts[groups, None] + np.arange(size)
            subsets = np.arange(1, 2 ** (size - 1))[:, None] >> np.arange(size) & 1
            left = cells.counts[:, members] @ subsets.T
            cost = _cost(left, cells.totals[:, groups, None] - left, impurity, min_leaf)
            branch[members] = subsets[cost.round(9).argmin(axis=1)] * np.isfinite(cost.min(axis=1))[:, None]
    return branch ^ branch[cells.starts][cells.group]


def per_category(cells: Cells, impurity: Impurity, min_leaf: float) -> Integers:
    """A branch for each category or, where they are a lookup table of the class, for each class.

    There a rule on one category would decide too few rows to earn its place, and none would be kept.
    """
    if (is_lookup := _is_lookup(cells)).any():
        pooled, pool = cells.pooled(np.where(is_lookup[cells.group], cells.counts.argmax(axis=0), cells.position))
        return _per_cell(pooled, min_leaf)[pool]
    return _per_cell(cells, min_leaf)


def _is_lookup(cells: Cells) -> Mask:
    rows = cells.totals.sum(axis=0)
    is_lookup: Mask = (cells.sizes > _LOOKUP_CATEGORIES) & (rows >= _LOOKUP_ROWS * cells.sizes)
    if is_lookup.any():
        errors = rows - np.add.reduceat(cells.counts.max(axis=0), cells.starts)
        is_lookup &= errors <= _LOOKUP_ERRORS * (rows - cells.totals.max(axis=0))
    return is_lookup


def _per_cell(cells: Cells, min_leaf: float) -> Integers:
    """Cells too small for a leaf share a branch, or else join the largest."""
    rows = cells.counts.sum(axis=0)
    small = rows < min_leaf * (1 - _SLACK)
    pool_stands = np.add.reduceat(rows * small, cells.starts) >= min_leaf * (1 - _SLACK)
    host = np.where(pool_stands, cells.first_least(-small.astype(np.float64)), cells.first_least(-rows))
    leader = np.where(small, host[cells.group], np.arange(len(rows)))
    number = np.cumsum(leader == np.arange(len(rows)))
    branch: Integers = number[leader] - np.minimum.reduceat(number[leader], cells.starts)[cells.group]
    return branch
