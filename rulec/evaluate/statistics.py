"""Measures each rule of a list."""

from collections.abc import Iterable
from dataclasses import replace

from rulec.core.estimate import Estimator
from rulec.core.numbers import round_count
from rulec.core.rules import Rule, RuleList, Statistics
from rulec.core.schema import Schema
from rulec.evaluate.expectation import expected
from rulec.evaluate.tally import Tally

_ESTIMATE_DECIMALS = 6


def with_statistics(
    rule: Rule, matched: Iterable[float], decided: Iterable[float], schema: Schema, estimator: Estimator
) -> Rule:
    """Figures are rounded as the file will hold them, so that saving changes nothing."""
    counts = tuple(map(round_count, matched))
    estimate = round(float(estimator(counts[schema.class_index[rule.outcome]], sum(counts))), _ESTIMATE_DECIMALS)
    own = schema.class_index[rule.outcome]
    return replace(rule, statistics=Statistics(counts, tuple(map(round_count, decided)), estimate, own=own))


def _with_expected(rule: Rule, schema: Schema, optimism: float) -> Rule:
    assert rule.statistics
    decided = rule.statistics.decided
    right = decided[schema.class_index[rule.outcome]]
    stated = expected(right, sum(decided), rule.condition_count, len(decided), optimism)
    return replace(rule, statistics=replace(rule.statistics, expected=stated))


def measure(rules: RuleList, data: Tally, estimator: Estimator, optimism: float | None = 0.0) -> RuleList:
    """With no `optimism`, the rules keep the bare shares of their counts, as a tree's leaves do."""
    *measured, default = (
        with_statistics(rule, matched.tolist(), decided.tolist(), rules.schema, estimator)
        for rule, (matched, decided) in zip(rules.with_default, data.rule_counts(rules), strict=True)
    )
    if optimism is not None:
        *measured, default = (_with_expected(rule, rules.schema, optimism) for rule in (*measured, default))
    return replace(rules, rules=tuple(measured), default=default)
