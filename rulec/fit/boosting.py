"""Boosting: each list is learned with more weight on the rows that the one before it got wrong, and all vote."""

from collections.abc import Callable

import numpy as np

from rulec.core.options import Progress
from rulec.core.rules import Rule, RuleList
from rulec.core.scorecard import PointList, Points, Scorecard
from rulec.data.table import Dataset
from rulec.data.weighting import reweighted
from rulec.evaluate.scoring import predicted_classes

# This share of the right rows' lead in weight goes to the wrong rows, to each alike, so that no outlier takes over.
_SHIFT = 0.25


def boosted(data: Dataset, fit: Callable[[Dataset, float], RuleList], trials: int, progress: Progress) -> Scorecard:
    """`fit` gets the rows, and the factor by which their uneven weights raise the noise in a count of errors."""
    factors, lists = np.ones(data.rows), []
    for trial in range(trials):
        progress("Boosting", trial, trials)
        rules = fit(reweighted(data, factors) if trial else data, float(np.mean(factors**2) ** 0.5 / np.mean(factors)))
        awards = [(rule.conditions, _vote(rule, rules)) for rule in rules.with_default]
        lists.append(PointList.of(f"trial{trial + 1}", awards, data.schema))
        is_wrong = predicted_classes(rules, data.table) != data.labels
        wrong, right = ((factors * data.row_weights)[rows].sum() for rows in (is_wrong, ~is_wrong))
        if not 0 < wrong < right:
            break
        moved = _SHIFT * (right - wrong)
        factors = np.where(is_wrong, factors + moved / data.row_weights[is_wrong].sum(), factors * (1 - moved / right))
    return Scorecard(data.schema, tuple(lists), "share")


def _vote(rule: Rule, rules: RuleList) -> Points:
    return ((rules.schema.class_index[rule.outcome], round(rule.estimate or 0.01, 3)),)
