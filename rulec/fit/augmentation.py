"""What `effort="thorough"` adds: made-up rows for the search, and the rules of trees grown on them."""

from dataclasses import replace

import numpy as np

from rulec.core.arrays import Floats
from rulec.core.options import Progress, PruneOptions, TreeOptions, no_progress
from rulec.data.table import Dataset
from rulec.fit.steps import run_passes
from rulec.passes.search_data import Practice
from rulec.teachers.blend import taught_shares
from rulec.teachers.munge import MadeUp, make_up
from rulec.trees.grow import grow
from rulec.trees.memory import MemoryCounts
from rulec.trees.trim import prune_to_size

# The made-up rows' part of the loss. It falls to half of this by the time the real rows are this many.
_MOST_SAY, _ROWS_FOR_HALF_SAY = 0.85, 20_000
# Averaged models hedge, so their shares are raised to this power.
_SHARPNESS = 2.0
_LEAVES, _LEAVES_PER_CLASS = 400, 60
_SHORTENING = PruneOptions(select=False, sort=False, choose_default=False)


def with_taught_rows(
    practice: Practice, tree: TreeOptions, pruning: PruneOptions, seed: int, progress: Progress
) -> Practice:
    data, rng = practice.real, np.random.default_rng(seed)
    if not data.schema.features or data.rows < 2:
        return practice
    progress("Making up rows", 0, 1)
    made = make_up(data, rng)
    return rehearsed(practice, made, taught_shares(data, made, rng) ** _SHARPNESS, tree, pruning, progress)


def rehearsed(
    practice: Practice, made: MadeUp, shares: Floats, tree: TreeOptions, pruning: PruneOptions, progress: Progress
) -> Practice:
    """`shares` label the made-up rows: a row per class."""
    data = practice.real
    say, weights = _MOST_SAY / (1 + data.rows / _ROWS_FOR_HALF_SAY), data.row_weights[made.origin[data.rows :]]
    made_loss = (
        practice.costs.T @ (shares / shares.sum(axis=0)) * (weights * say * data.row_weights.sum() / weights.sum())
    )
    both = Dataset(data.schema, made.table, np.concatenate([data.labels, made_loss.argmin(axis=0)]))
    as_if_real = Practice.of(both, None)
    candidates = []
    for algorithm in ("c45", "cart"):
        settings = replace(tree, algorithm=algorithm, min_leaf=max(2, both.rows / data.rows / 2))
        grown = grow(MemoryCounts(both), both.schema, settings, progress)
        paths = prune_to_size(grown, max(_LEAVES, _LEAVES_PER_CLASS * len(shares))).to_rules()
        shortening = replace(_SHORTENING, max_conditions=pruning.max_conditions)
        rules = run_passes(paths, as_if_real, shortening, no_progress).rules.rules
        candidates += [replace(rule, id=f"{algorithm}_{rule.id}") for rule in rules]
    loss = np.hstack([practice.loss * (1 - say), made_loss])
    return replace(practice, data=both, loss=loss, more_candidates=tuple(candidates))
