"""Puts the rules with the highest pessimistic accuracy first. None moves past a locked rule."""

from collections.abc import Callable
from itertools import groupby

from rulec.core.rules import Rule, RuleList
from rulec.passes.context import Context


def sort_by_estimate(rules: RuleList, context: Context) -> RuleList:
    return sorted_by(rules, context.estimate)


def sorted_by(rules: RuleList, estimate: Callable[[Rule], float]) -> RuleList:
    ordered: list[Rule] = []
    for _, run in groupby(rules.rules, lambda rule: rule.locked):
        ordered += sorted(run, key=lambda rule: () if rule.locked else (-estimate(rule), rule.condition_count))
    return rules.with_rules(ordered)
