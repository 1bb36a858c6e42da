"""Synthetic rows that a teacher labels, and the rules of trees grown on them, for the search."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from rulec.core.arrays import Floats, Integers
from rulec.core.constraints import Constraints
from rulec.core.progress import no_progress
from rulec.core.settings import Algorithm, Settings
from rulec.data.table import Dataset
from rulec.fit.problem import Problem
from rulec.passes.conditions import drop_conditions
from rulec.passes.context import Context
from rulec.passes.redundancy import deduplicate
from rulec.search.accuracy_rows import SearchData
from rulec.teachers.blend import beats_chance, blended_shares
from rulec.teachers.munge import SyntheticRows, munge
from rulec.trees.grower import grow
from rulec.trees.memory import MemoryCounts
from rulec.trees.subtrees import prune_to_size

Teach = Callable[[SearchData, Problem], SearchData]


# The synthetic rows' part of the loss. It falls to half of this by the time the real rows are this many.
_MOST_SAY, _ROWS_FOR_HALF_SAY = 0.8, 20_000
# Averaged models hedge, so their shares are raised to this power.
_SHARPNESS = 1.5
_GROWN_ON = 1 / 3  # Of the synthetic rows. The trees only offer rules, which the search fits to all.


@dataclass(frozen=True)
class AugmentationBudget:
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


@dataclass(frozen=True)
class SoftLabels:
    """`shares` label the `synthetic` rows, a row per class. Those were made from `real`, in which the search's rows
    have these `positions`. `trust` scales the teacher's say on each row of `real`."""

    real: Dataset
    positions: Integers
    trust: Floats
    synthetic: SyntheticRows
    shares: Floats


THOROUGH = AugmentationBudget(60, 16_000, 60_000, 100, ("c45", "cart"), 400, 60)
_NORMAL = AugmentationBudget(20, 6000, 16_000, 50, ("cart",), 100, 20)
# On fewer rows a teacher knows nothing. On more it adds less and less, and takes longer than a random forest does.
_TAUGHT_FROM, _TAUGHT_UP_TO = 50, 1500
_MOST_REPEATS = 30_000  # Rows of repeating groups weigh little, and take their time all the same.


def with_soft_labels(data: SearchData, problem: Problem) -> SearchData:
    """What each effort adds to the real rows."""
    settings, rows = problem.settings, _row_count(data.real)
    is_worth_it = settings.effort == "thorough" or (
        settings.effort == "normal" and _TAUGHT_FROM <= rows <= _TAUGHT_UP_TO and data.real.rows <= _MOST_REPEATS
    )
    if not (settings.searches and is_worth_it):
        return data
    # A copy of a row would give its label away. And so a weight of 2 teaches what the row twice does.
    distinct, positions = data.real.without_repeats()
    if distinct.rows < max(2, min(rows / 2, _TAUGHT_UP_TO)):  # The rows fill their space, and leave no gaps to teach.
        return data
    problem.progress("Making synthetic rows", 0, 1)
    rng, budget = np.random.default_rng(settings.seed), THOROUGH if settings.effort == "thorough" else _NORMAL
    synthetic = munge(distinct, budget.rows_for(distinct), rng)
    shares = _unless_chance(blended_shares(distinct, synthetic, budget.teaching_trees, rng), distinct) ** _SHARPNESS
    answers = (data.costs.T @ shares[:, : distinct.rows]).argmin(axis=0)
    error = float(np.average(data.costs[distinct.labels, answers], weights=distinct.weights))
    # A row that often recurs is better evidence than the guess of a teacher who has not seen it.
    trust = 1 / np.maximum(distinct.row_weights / data.class_weights[distinct.labels], 1).round(6)
    soft = SoftLabels(distinct, positions, trust, synthetic, shares[:, distinct.rows :])
    return augmented(replace(data, teachers_error=error), soft, budget, problem)


def _unless_chance(shares: Floats, real: Dataset) -> Floats:
    """A teacher that tells no class from the rest has only noise to teach, so it gives their overall shares."""
    if any(beats_chance(each[: real.rows], real.labels == at, real.row_weights) for at, each in enumerate(shares)):
        return shares
    counts = real.class_counts()
    return np.broadcast_to((counts / counts.sum())[:, None], shares.shape)


def _row_count(data: Dataset) -> float:
    return round(float(data.class_counts().sum()), 6)


def augmented(data: SearchData, soft: SoftLabels, budget: AugmentationBudget, problem: Problem) -> SearchData:
    settings, limits = problem.settings, Constraints(max_conditions=problem.constraints.max_conditions)
    real, synthetic, shares = soft.real, soft.synthetic, soft.shares
    say = soft.trust * _MOST_SAY / (1 + _row_count(real) / _ROWS_FOR_HALF_SAY)
    weights = (say * real.row_weights)[synthetic.origin[real.rows :]]
    loss = data.costs.T @ (shares / shares.sum(axis=0)) * (weights * (say @ real.row_weights) / weights.sum())
    both = Dataset(real.schema, synthetic.table, np.concatenate([real.labels, loss.argmin(axis=0)]))
    few = both.take(slice(real.rows + round(_GROWN_ON * len(weights))))
    as_if_real, candidates = SearchData.of(few, None), []
    shortening = Context(as_if_real.covers, as_if_real, Settings(), limits, lambda _: None, no_progress)
    for algorithm in budget.growers:
        growing = replace(
            settings, algorithm=algorithm, min_leaf=max(2, few.rows / real.rows * (settings.min_leaf or 0.5))
        )
        tree = grow(MemoryCounts(few), few.schema, growing, problem.progress)
        paths = prune_to_size(tree, max(budget.leaves, budget.leaves_per_class * len(shares))).to_rules()
        rules = deduplicate(drop_conditions(paths, shortening), shortening).rules
        candidates += [replace(rule, id=f"{algorithm}_{rule.id}") for rule in rules]
    tail = both.take(slice(real.rows, None))
    rows = Dataset(
        real.schema, data.real.table.followed_by(tail.table), np.concatenate([data.real.labels, tail.labels])
    )
    return replace(
        data,
        rows=rows,
        loss=np.hstack([data.loss * (1 - say[soft.positions]), loss]),
        more_candidates=tuple(candidates),
    )


def for_voting(data: SearchData, problem: Problem) -> SearchData:
    """Boosting needs lists that follow the weighted rows closely, and nobody reads one alone."""
    data = replace(data, is_for_reading=False)
    return with_soft_labels(data, problem) if problem.settings.effort == "thorough" else data
