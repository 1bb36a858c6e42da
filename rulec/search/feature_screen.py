"""Finds the columns of a wide table that show no link to the class, and would offer the search only noise.

This is iterative sure independence screening (Fan and Lv, 2008). The columns are tested alone, and then within the
leaves of a small tree on those that passed, which finds the ones that matter only together with others.
"""

from dataclasses import replace

import numpy as np

from rulec.core.arrays import Floats, Integers, Mask
from rulec.core.constraints import Constraints
from rulec.core.settings import Settings
from rulec.data.bins import Binned, fine_bins
from rulec.data.samples import periods_of, search_sample
from rulec.data.table import Dataset
from rulec.evaluate.match import deciding_rules
from rulec.trees.grower import grow
from rulec.trees.memory import MemoryCounts

# The search copes with so many useless columns, and some of them may be of a use that the tests cannot see.
_HARMLESS = 50
_FEWEST_KEPT = 10
_FALSE_DISCOVERY_RATE = 0.1
_ROWS_PER_BIN, _FEWEST_BINS, _MOST_BINS = 200, 3, 16
_DEPTHS = (2, 4, 6)  # Of the trees, one round each.
_LEAST_LEAF = 30
_QUARTERS = 4


def irrelevant_inputs(data: Dataset, settings: Settings, constraints: Constraints) -> list[str]:
    """None that the user has named in a setting, or derived."""
    # An input with no link to the class may still tell where the money is.
    if len(data.schema.features) <= _HARMLESS + _FEWEST_KEPT or settings.value is not None:
        return []
    data = _in_quarters(search_sample(data, settings.seed))
    names = np.array([each.name for each in data.schema.features], object)
    binned = fine_bins(data, int(np.clip(data.rows // _ROWS_PER_BIN, _FEWEST_BINS, _MOST_BINS)))
    p_values = _p_values(data, binned, np.zeros(data.rows, np.int64))
    is_kept = _discoveries(p_values) | np.isin(names, list(_named(data, settings, constraints)))
    is_kept[np.argsort(p_values, kind="stable")[:_FEWEST_KEPT]] = True
    for depth in _DEPTHS:
        if np.count_nonzero(~is_kept) <= _HARMLESS:
            break
        leaves = leaves_of(data.without(set(names[~is_kept])), depth)
        is_kept[~is_kept] = _discoveries(_p_values(data, binned, leaves)[~is_kept])
    return list(names[~is_kept]) if np.count_nonzero(~is_kept) > _HARMLESS else []


def _in_quarters(data: Dataset) -> Dataset:
    """A number is screened as classes of about equal rows, on which a long tail has no hold."""
    if not data.schema.is_numeric:
        return data
    labels = periods_of(data.labels, _QUARTERS)
    schema = data.schema.with_classes(tuple(range(labels.max() + 1)))
    return replace(data, schema=schema, labels=labels)


def _named(data: Dataset, settings: Settings, constraints: Constraints) -> set[str]:
    tested = [each.feature for rule in (*constraints.leading, *constraints.offered) for each in rule.conditions]
    named = [*tested, *(each.name for each in constraints.trends), *(each.name for each in data.schema.derived)]
    return {*(settings.attribute_costs or ()), *(each.name for each in data.schema.behind(named))}


def leaves_of(data: Dataset, depth: int) -> Integers:
    """Each row's leaf in a small tree."""
    settings = Settings(algorithm="cart", max_depth=depth, min_leaf=_LEAST_LEAF)
    tree = grow(MemoryCounts(search_sample(data, 0)), data.schema, settings)
    return deciding_rules(tree.to_rules(), data.table).astype(np.int64)


def _p_values(data: Dataset, binned: Binned, leaves: Integers) -> Floats:
    """Of Pearson's chi-square test for each column: over all leaves, or in the one where it shows most."""
    from scipy.special import chdtrc

    statistics, freedoms = np.zeros((2, len(binned.binners), leaves.max() + 1))
    for cells in MemoryCounts(data, binned, leaves).cells():
        totals = cells.totals
        expected = (totals / totals.sum(axis=0))[:, cells.group] * cells.statistics.sum(axis=0)
        terms = (np.square(cells.statistics - expected) / np.maximum(expected, 1e-300)).sum(axis=0)
        statistics[cells.attribute, cells.node] = np.add.reduceat(terms, cells.starts)
        freedoms[cells.attribute, cells.node] = (cells.sizes - 1) * (np.count_nonzero(totals, axis=0) - 1)
    pooled = chdtrc(np.maximum(freedoms.sum(axis=1), 1), statistics.sum(axis=1))
    if not leaves.any():
        return np.asarray(pooled)
    alone = chdtrc(np.maximum(freedoms, 1), statistics).min(axis=1) * statistics.shape[1]
    return np.asarray(2 * np.minimum(pooled, alone))


def _discoveries(p_values: Floats) -> Mask:
    """By the procedure of Benjamini and Hochberg."""
    rising = np.sort(p_values)
    passing = rising[rising <= _FALSE_DISCOVERY_RATE * np.arange(1, len(rising) + 1) / len(rising)]
    return np.asarray(p_values <= passing.max(initial=-1))
