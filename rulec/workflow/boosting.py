"""Boosting: each list is learned with more weight on the rows that the one before it got wrong, and all vote."""

from collections.abc import Callable

import numpy as np

from rulec.core.options import Progress
from rulec.core.rules import Rule, RuleList
from rulec.core.scorecard import PointList, Points, Scorecard, points_of
from rulec.data.table import Dataset
from rulec.data.weighting import reweighted
from rulec.evaluate.scoring import predicted_classes

# This share of the right rows' lead in weight goes to the wrong rows, to each alike, so that no outlier takes over.
SHIFT = 0.25
BAG = 1.0
SOFT = True
BREVITY = 0.5
COLS = 1.0


def boosted(data: Dataset, fit: Callable[[Dataset], RuleList], trials: int, seed: int, progress: Progress) -> Scorecard:
    factors, lists, rng = np.ones(data.rows), [], np.random.default_rng(seed)
    for trial in range(trials):
        progress("Boosting", trial, trials)
        rows = reweighted(data, factors * (rng.random(data.rows) < BAG)) if trial else data
        if trial and COLS < 1:
            from dataclasses import replace

            keep = rng.permutation(len(data.schema.features)) < max(np.ceil(COLS * len(data.schema.features)), 6)
            rows = replace(
                rows, schema=replace(rows.schema, features=tuple(f for f, k in zip(data.schema.features, keep) if k))
            )
        rules = fit(rows)
        awards = [(rule.conditions, _vote(rule, rules)) for rule in rules.with_default]
        lists.append(PointList.of(f"trial{trial + 1}", awards, data.schema))
        is_wrong = predicted_classes(rules, data.table) != data.labels
        wrong, right = ((factors * data.row_weights)[rows].sum() for rows in (is_wrong, ~is_wrong))
        if wrong >= right or (not wrong and BAG == 1):
            break
        if wrong:
            moved = SHIFT * (right - wrong)
            factors = np.where(
                is_wrong, factors + moved / data.row_weights[is_wrong].sum(), factors * (1 - moved / right)
            )
    return Scorecard(data.schema, tuple(lists), "share")


def _vote(rule: Rule, rules: RuleList) -> Points:
    if SOFT and rule.statistics:
        c = np.array(rule.statistics.decided if SOFT == 1 else rule.statistics.matched)
        return points_of(np.round(c / (c.sum() + 1), 3))
    return ((rules.schema.class_index[rule.outcome], round(rule.estimate or 0.01, 3)),)
