"""Augmentation: synthetic rows that a teacher labels, and the rules of trees grown on them, for the search."""

from dataclasses import replace

import numpy as np

from rulec.core.arrays import Floats
from rulec.core.progress import Progress, no_progress
from rulec.core.settings import Algorithm, Settings
from rulec.data.table import Dataset
from rulec.fit.pipeline import Augment
from rulec.fit.steps import run_passes
from rulec.passes.search_data import SearchData
from rulec.teachers.blend import blended_shares
from rulec.teachers.munge import SyntheticRows, munge
from rulec.trees.grow import grow
from rulec.trees.memory import MemoryCounts
from rulec.trees.trim import prune_to_size

# The synthetic rows' part of the loss. It falls to half of this by the time the real rows are this many.
_MOST_SAY, _ROWS_FOR_HALF_SAY = 0.85, 20_000
# Averaged models hedge, so their shares are raised to this power.
_SHARPNESS = 2.0
# The search keeps far fewer rules than this.
_LEAVES, _LEAVES_PER_CLASS = 400, 60
# Their paths differ enough for the search to gain from both.
_GROWERS: tuple[Algorithm, ...] = ("c45", "cart")


def teacher_for(settings: Settings) -> Augment | None:
    return _taught if settings.effort == "thorough" else None


def _taught(data: SearchData, settings: Settings, progress: Progress) -> SearchData:
    progress("Making synthetic rows", 0, 1)
    rng = np.random.default_rng(settings.seed)
    synthetic = munge(data.real, rng)
    return augmented(data, synthetic, blended_shares(data.real, synthetic, rng) ** _SHARPNESS, settings, progress)


def augmented(
    data: SearchData, synthetic: SyntheticRows, shares: Floats, settings: Settings, progress: Progress
) -> SearchData:
    """`shares` label the synthetic rows: a row per class."""
    real = data.real
    say, weights = _MOST_SAY / (1 + real.rows / _ROWS_FOR_HALF_SAY), real.row_weights[synthetic.origin[real.rows :]]
    loss = data.costs.T @ (shares / shares.sum(axis=0)) * (weights * say * real.row_weights.sum() / weights.sum())
    both = Dataset(real.schema, synthetic.table, np.concatenate([real.labels, loss.argmin(axis=0)]))
    as_if_real, candidates = SearchData.of(both, None), []
    shortening = Settings(select=False, sort=False, choose_default=False, max_conditions=settings.max_conditions)
    for algorithm in _GROWERS:
        growing = replace(settings, algorithm=algorithm, min_leaf=max(2, both.rows / real.rows / 2))
        tree = grow(MemoryCounts(both), both.schema, growing, progress)
        paths = prune_to_size(tree, max(_LEAVES, _LEAVES_PER_CLASS * len(shares))).to_rules()
        rules = run_passes(paths, as_if_real, shortening, no_progress).rules.rules
        candidates += [replace(rule, id=f"{algorithm}_{rule.id}") for rule in rules]
    return replace(data, rows=both, loss=np.hstack([data.loss * (1 - say), loss]), more_candidates=tuple(candidates))
