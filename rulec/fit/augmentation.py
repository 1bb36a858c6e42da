"""Augmentation: synthetic rows that a teacher labels, and the rules of trees grown on them, for the search."""

from dataclasses import dataclass, replace

import numpy as np

from rulec.core.arrays import Floats
from rulec.core.progress import Progress, no_progress
from rulec.core.settings import Algorithm, Settings
from rulec.data.table import Dataset
from rulec.passes.context import Context
from rulec.passes.deduplicate import deduplicate
from rulec.passes.drop_conditions import drop_conditions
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


@dataclass(frozen=True)
class Budget:
    """How many rows are made, how many trees label them, and which trees are grown on them, with how many leaves."""

    per_real_row: int
    fewest_rows: int
    most_rows: int
    teaching_trees: int
    growers: tuple[Algorithm, ...]
    leaves: int
    leaves_per_class: int

    def rows_for(self, real: Dataset) -> int:
        return int(np.clip(self.per_real_row * real.rows, self.fewest_rows, self.most_rows))


THOROUGH = Budget(12, 8000, 60_000, 100, ("c45", "cart"), 400, 60)
_NORMAL = Budget(8, 3000, 6000, 50, ("cart",), 100, 20)
# Past this, a teacher adds less and less, and would take longer than a random forest does.
_TAUGHT_UP_TO = 2000


def taught(data: SearchData, settings: Settings, progress: Progress) -> SearchData:
    """What each effort adds to the real rows."""
    if settings.effort == "fast" or not settings.searches:
        return data
    if settings.effort == "normal" and data.real.rows > _TAUGHT_UP_TO:
        return replace(data, takes_short_cuts=True)
    progress("Making synthetic rows", 0, 1)
    rng, budget = np.random.default_rng(settings.seed), THOROUGH if settings.effort == "thorough" else _NORMAL
    synthetic = munge(data.real, budget.rows_for(data.real), rng)
    shares = blended_shares(data.real, synthetic, budget.teaching_trees, rng) ** _SHARPNESS
    return augmented(data, synthetic, shares, budget, settings, progress)


def augmented(
    data: SearchData, synthetic: SyntheticRows, shares: Floats, budget: Budget, settings: Settings, progress: Progress
) -> SearchData:
    """`shares` label the synthetic rows: a row per class."""
    real = data.real
    say, weights = _MOST_SAY / (1 + real.rows / _ROWS_FOR_HALF_SAY), real.row_weights[synthetic.origin[real.rows :]]
    loss = data.costs.T @ (shares / shares.sum(axis=0)) * (weights * say * real.row_weights.sum() / weights.sum())
    both = Dataset(real.schema, synthetic.table, np.concatenate([real.labels, loss.argmin(axis=0)]))
    as_if_real, candidates = SearchData.of(both, None), []
    shortening = Context(
        as_if_real.covers, as_if_real, Settings(max_conditions=settings.max_conditions), lambda _: None, no_progress
    )
    for algorithm in budget.growers:
        growing = replace(settings, algorithm=algorithm, min_leaf=max(2, both.rows / real.rows / 2))
        tree = grow(MemoryCounts(both), both.schema, growing, progress)
        paths = prune_to_size(tree, max(budget.leaves, budget.leaves_per_class * len(shares))).to_rules()
        rules = deduplicate(drop_conditions(paths, shortening), shortening).rules
        candidates += [replace(rule, id=f"{algorithm}_{rule.id}") for rule in rules]
    return replace(data, rows=both, loss=np.hstack([data.loss * (1 - say), loss]), more_candidates=tuple(candidates))
