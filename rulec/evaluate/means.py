"""The figures of rules that give a number: the mean of each one's rows, and where to expect that of new rows.

They are saved, and exact sums would tell a single row by their differences. So each mean is rounded within a part of
its standard error, and a rule of few rows keeps only its weight.
"""

import math
from dataclasses import replace

import numpy as np

from rulec.core.arrays import Floats
from rulec.core.baseline import Bias
from rulec.core.estimate import ConfidenceBound
from rulec.core.limits import FEW_ROWS
from rulec.core.model import Model
from rulec.core.numbers import round_count, shortest_near
from rulec.core.rules import Expected, Rule, RuleStatistics
from rulec.core.target import Number
from rulec.evaluate.design_effect import design_effect_under
from rulec.evaluate.residuals import Residuals, number_of
from rulec.evaluate.statistics import SufficientStatistics

# A rule's rows may be alike by luck, so its scatter gains that of so many rows at the variance within all rules.
_PRIOR_ROWS = 4
_ROUNDING = 0.25  # In standard errors.
_OUTWARD = 0.1  # The ends of an interval are rounded outward, by up to this part of its half.


def with_means(rules: Model, data: SufficientStatistics, bound: ConfidenceBound) -> Model:
    """Each interval is that of rows which did not choose the rule."""
    found, target = list(data.rule_statistics(rules)), number_of(rules)
    pooled = sum(float(target.least_error(decided)) for _, decided in found) / data.rows
    by_rule = data.residuals(rules, rules)
    sums = (by_rule.get(at, Residuals()) for at in range(len(found)))
    return rules.with_decision_rules(
        replace(rule, statistics=_figures(rule, *statistics, own, pooled, target, bound), is_stale=False)
        for rule, statistics, own in zip(rules.decision_rules, found, sums, strict=True)
    )


def _figures(
    rule: Rule, matched: Floats, decided: Floats, own: Residuals, pooled: float, target: Number, bound: ConfidenceBound
) -> RuleStatistics:
    if own.rows < FEW_ROWS:
        of_matched, of_decided = (_moments(float(each[0]), float(rule.label), 0) for each in (matched, decided))
        return RuleStatistics(of_matched, of_decided, 0.0, own=0)
    ends, evidence = own.interval(target, bound.design_effect, _PRIOR_ROWS * pooled), own.effective_rows
    of_matched, of_decided = (_rounded(each, evidence * each[0] / own.weight, target) for each in (matched, decided))
    estimate = float(f"{target.estimate(np.array(of_matched), rule.label, bound):.6g}")
    expected = rounded_outward(round_count(of_decided[1] / of_decided[0]), *ends) if ends else None
    return RuleStatistics(of_matched, of_decided, estimate, expected, own=0)


def _rounded(statistics: Floats, evidence: float, target: Number) -> tuple[float, ...]:
    weight = float(statistics[0])
    mean, variance = float(statistics[1]) / weight, max(float(target.least_error(statistics)), 0) / weight
    return _moments(weight, rounded_mean(mean, math.sqrt(variance / evidence)), float(f"{variance:.2g}"))


def rounded_mean(mean: float, standard_error: float) -> float:
    return round_count(shortest_near(mean, mean - _ROUNDING * standard_error, mean + _ROUNDING * standard_error))


def biases_of(model: Model, rows: SufficientStatistics, cuts: tuple[float, ...]) -> tuple[Bias | None, ...]:
    """Of all rows and, if there are `cuts` of the answers, of each band."""
    found, effect = rows.residuals(model, cuts), design_effect_under(model, rows)

    def rounded(sums: Residuals) -> Bias | None:
        if sums.rows < FEW_ROWS:
            return None
        weight, mean, error = sums.bias(effect)
        return Bias(round_count(weight), rounded_mean(mean, error), float(f"{error:.2g}"))

    bands = (found.get(at, Residuals()) for at in range(len(cuts) + 1) if cuts)
    return tuple(map(rounded, (Residuals.total(found.values()), *bands)))


def _moments(weight: float, mean: float, variance: float) -> tuple[float, ...]:
    weight = round_count(weight)
    return weight, weight * mean, weight * (mean**2 + variance)


def rounded_outward(mean: float, low: float, high: float) -> Expected:
    low, high = min(low, mean), max(high, mean)
    lowest = low - _OUTWARD * (mean - low)
    low = shortest_near(low, max(lowest, 0) if low >= 0 else lowest, low)
    return Expected(mean, low, shortest_near(high, high, high + _OUTWARD * (high - mean)))


def widened(rule: Rule, inflation: float, target: Number) -> Rule:
    """A rule that was just measured, with the interval of a mean that has `inflation` times the variance."""
    assert rule.statistics
    if rule.statistics.expected is None:
        return rule
    (mean, low, high), widening = rule.statistics.expected, math.sqrt(inflation)
    stays_positive = target.loss != "squared" and low >= 0 and mean > 0
    low = mean * (low / mean) ** widening if stays_positive else mean - widening * (mean - low)
    expected = rounded_outward(mean, low, mean + widening * (high - mean))
    return replace(rule, statistics=replace(rule.statistics, expected=expected))
