"""Gives the default the commonest class among the rows that no rule covers."""

from dataclasses import replace

from rulec.core.rules import RuleList
from rulec.passes.context import Context


def choose_default(rules: RuleList, context: Context) -> RuleList:
    covers = context.covers
    uncovered = covers.everything
    for rule in rules.rules:
        uncovered = uncovered & ~covers.of(rule.conditions)
    left, overall = covers.class_counts(uncovered), covers.class_counts(covers.everything)
    # Ties, which include there being no such rows, go to the commoner class overall.
    best = max(range(len(left)), key=lambda index: (left[index], overall[index]))
    outcome = rules.schema.classes[best]
    if outcome == rules.default.outcome:
        return rules
    return replace(rules, default=replace(rules.default, outcome=outcome, reason=None))
