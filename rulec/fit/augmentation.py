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
_MOST_SAY, _ROWS_FOR_HALF_SAY = 0.72, 20_000
# Averaged models hedge, so their shares are raised to this power.
_SHARPNESS = 2.5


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
_TAUGHT_UP_TO = 1500


def taught(data: SearchData, settings: Settings, progress: Progress) -> SearchData:
    """What each effort adds to the real rows."""
    is_too_large = settings.effort == "normal" and _row_count(data.real) > _TAUGHT_UP_TO
    if settings.effort == "fast" or is_too_large or not settings.searches:
        return data
    progress("Making synthetic rows", 0, 1)
    rng, budget = np.random.default_rng(settings.seed), THOROUGH if settings.effort == "thorough" else _NORMAL
    # A copy of a row would give its label away. And so a weight of 2 teaches what the row twice does.
    distinct = data.real.without_repeats()
    if distinct.rows < 2:
        return data
    synthetic = munge(distinct, budget.rows_for(distinct), rng)
    shares = blended_shares(distinct, synthetic, budget.teaching_trees, rng) ** _SHARPNESS
    answers = (data.costs.T @ shares[:, : distinct.rows]).argmin(axis=0)
    data = replace(
        data, teachers_error=float(np.average(data.costs[distinct.labels, answers], weights=distinct.weights))
    )
    return augmented(data, distinct, synthetic, shares[:, distinct.rows :], budget, settings, progress)


def _row_count(data: Dataset) -> float:
    return round(float(data.class_counts().sum()), 6)


def augmented(
    data: SearchData,
    real: Dataset,
    synthetic: SyntheticRows,
    shares: Floats,
    budget: Budget,
    settings: Settings,
    progress: Progress,
) -> SearchData:
    """`synthetic` was made from `real`, and `shares` label it: a row per class."""
    say, weights = (
        _MOST_SAY / (1 + _row_count(real) / _ROWS_FOR_HALF_SAY),
        real.row_weights[synthetic.origin[real.rows :]],
    )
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
    tail = both.take(slice(real.rows, None))
    rows = Dataset(
        real.schema, data.real.table.followed_by(tail.table), np.concatenate([data.real.labels, tail.labels])
    )
    return replace(data, rows=rows, loss=np.hstack([data.loss * (1 - say), loss]), more_candidates=tuple(candidates))
