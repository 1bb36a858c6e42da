"""Gives the default the class that costs least on the rows that no rule covers."""

from dataclasses import replace

from rulec.core.rules import RuleList
from rulec.passes.context import Context


def choose_default(rules: RuleList, context: Context) -> RuleList:
    data = context.data
    uncovered = data.covers.everything
    for rule in rules.rules:
        uncovered = uncovered & ~data.covers.of(rule.conditions)
    left, overall = data.loss[:, data.covers.rows(uncovered)].sum(axis=1).round(9), data.loss.sum(axis=1)
    # Ties, which include there being no such rows, go to the class that does best overall.
    best = min(range(len(left)), key=lambda index: (left[index], overall[index]))
    outcome = rules.schema.classes[best]
    if outcome == rules.default.outcome:
        return rules
    return replace(rules, default=replace(rules.default, outcome=outcome, reason=None))
