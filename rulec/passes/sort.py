"""Puts the rules with the highest pessimistic accuracy first."""

from rulec.core.rules import RuleList
from rulec.passes.context import Context


def sort_by_estimate(rules: RuleList, context: Context) -> RuleList:
    return rules.with_rules(sorted(rules.rules, key=lambda rule: (-context.estimate(rule), rule.condition_count)))
