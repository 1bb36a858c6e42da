"""The numbers that a regression list gives: each rule's mean on all rows, rounded."""

import math
from dataclasses import replace

import numpy as np

from rulec.core.errors import RulecError, counted, note
from rulec.core.limits import FEW_ROWS
from rulec.core.model import Model
from rulec.core.numbers import short_mean
from rulec.evaluate.residuals import Residuals, number_of
from rulec.evaluate.statistics import SufficientStatistics
from rulec.search.scores import falling

_BELIED = 3.0  # A stated number stays while the mean is within so many standard errors of it.
_SMALL_TABLE, _HEAVY = 100, 2.0  # Under so many rows, of this mean weight, it is the rows that limit a list.


def require_enough_rows(rows: SufficientStatistics) -> None:
    if rows.rows < FEW_ROWS:
        raise RulecError(f"The mean of {counted(rows.rows, 'row')} would give them away. Give {FEW_ROWS} or more.")


def tell_of_few_heavy_rows(count: int, mean_weight: float) -> None:
    if count < _SMALL_TABLE and mean_weight >= _HEAVY:
        note(
            f"A rule decides at least {FEW_ROWS} rows, whatever they weigh, so that its number tells none of them. "
            f"These {count} rows leave room for at most {counted(count // FEW_ROWS, 'number')}. "
            "If each stands for many, learn from those."
        )


def with_values(
    model: Model, rows: SufficientStatistics, design_effect: float, *, keeps_stated: bool, must_fall: bool
) -> Model:
    """A locked rule keeps its own, and any rule that `keeps_stated` does unless its rows speak against it."""
    if not keeps_stated:
        require_enough_rows(rows)
    model, sums = _without_few_rows(model, rows, keeps_stated)
    target, whole = number_of(model), Residuals.total(sums)
    values = np.array([rule.outcome for rule in model.decision_rules], np.float64)
    is_free = np.array([not rule.locked for rule in model.decision_rules])
    for at in np.flatnonzero(is_free):
        is_few = sums[at].rows < FEW_ROWS
        own = whole if is_few else sums[at]
        mean, error = own.mean, math.sqrt(own.scatter / own.weight * design_effect / own.evidence(target))
        if target.loss == "poisson" and not mean:
            # A rate of 0 would call the next event impossible. Jeffreys's prior gives half of one.
            mean = error = whole.mean / (1 + 2 * whole.mean * own.weight)
        if not (keeps_stated and (is_few or abs(mean - values[at]) <= _BELIED * error + 1e-12 * abs(mean))):
            values[at] = short_mean(mean, error)
    if must_fall and (np.diff(free := values[is_free]) > 0).any():
        pooled = falling(free, np.array([each.weight for each in sums])[is_free])
        values[is_free] = free[np.abs(free - pooled[:, None]).argmin(axis=1)]
    rules = zip(model.decision_rules, values.tolist(), strict=True)
    return model.with_decision_rules(replace(rule, outcome=value) for rule, value in rules)


def _without_few_rows(model: Model, rows: SufficientStatistics, keeps_stated: bool) -> tuple[Model, list[Residuals]]:
    """The mean of a few rows would tell their numbers. Also gives the sums of each rule that is left."""
    while True:
        parts = rows.residuals(model, model)
        sums = [parts.get(at, Residuals()) for at in range(len(model.decision_rules))]
        pairs = zip(model.rules, sums, strict=False)
        kept = [rule for rule, own in pairs if rule.locked or own.rows >= FEW_ROWS]
        is_default_few = 0 < sums[-1].rows < FEW_ROWS and not model.decision_rules[-1].locked
        if is_default_few and kept and len(kept) == len(model.rules) and not kept[-1].locked:
            kept.pop()  # Its rows join the default's.
        if keeps_stated or len(kept) == len(model.rules):
            return model, sums
        model = model.with_list(model.decision_list.with_rules(kept))
