"""Keeps the first of the rules that have the same conditions and outcome."""

from rulec.core.rules import Rule, RuleList
from rulec.passes.context import Change, Context


def deduplicate(rules: RuleList, context: Context) -> RuleList:
    first: dict[object, Rule] = {}
    kept = []
    for rule in rules.rules:
        twin = first.setdefault((frozenset(rule.conditions), rule.outcome), rule)
        if twin is rule or rule.locked:
            kept.append(rule)
        else:
            context.record(Change(rule.id, "removed", f"the same as {twin.id}"))
    return rules.with_rules(kept)
