"""Measures each rule of a list."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from rulec.core.arrays import Floats
from rulec.core.estimate import Estimator
from rulec.core.numbers import round_count
from rulec.core.rules import Rule, RuleList, Statistics
from rulec.core.schema import Schema
from rulec.evaluate.covers import Covers

_ESTIMATE_DECIMALS = 6


def with_statistics(
    rule: Rule, matched: Iterable[float], decided: Iterable[float], schema: Schema, estimator: Estimator
) -> Rule:
    """Figures are rounded as the file will hold them, so that saving changes nothing."""
    counts = tuple(map(round_count, matched))
    estimate = round(float(estimator(counts[schema.class_index[rule.outcome]], sum(counts))), _ESTIMATE_DECIMALS)
    return replace(rule, statistics=Statistics(counts, tuple(map(round_count, decided)), estimate))


def rule_counts(rules: RuleList, covers: Covers) -> Iterator[tuple[Floats, Floats]]:
    """For each rule, the default last: class counts of the rows that it matches, and of those that it decides."""
    undecided = covers.everything
    for rule in rules.with_default:
        cover = covers.of(rule.conditions) if rule.conditions else undecided
        yield covers.class_counts(cover), covers.class_counts(cover & undecided)
        undecided = undecided & ~cover


def measure(rules: RuleList, covers: Covers, estimator: Estimator) -> RuleList:
    *measured, default = (
        with_statistics(rule, matched.tolist(), decided.tolist(), rules.schema, estimator)
        for rule, (matched, decided) in zip(rules.with_default, rule_counts(rules, covers), strict=True)
    )
    return replace(rules, rules=tuple(measured), default=default)
