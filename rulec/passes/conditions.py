"""Passes that widen rules."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rulec.core.arrays import Bits
from rulec.core.rules import Condition, Rule, RuleList, merge
from rulec.dsl.printer import spell_clauses
from rulec.passes.context import Change, Context


def drop_conditions(rules: RuleList, context: Context) -> RuleList:
    """Drops, greedily, each precondition whose removal does not lower the rule's pessimistic estimate."""
    shortened, locked = [], [rule for rule in rules.rules if rule.locked]
    context = replace(context, covers=context.data.guide_covers)
    for done, rule in enumerate(rules.rules):
        context.progress("Pruning rules", done, len(rules.rules))
        guarded = [each for each in locked if each in rules.rules[done:]]
        shortened.append(rule if rule.locked else _shorten(rule, guarded, context))
        if not shortened[-1].conditions:
            context.record(Change(rule.id, "removed", "no condition is left"))
    return rules.with_rules(rule for rule in shortened if rule.conditions)


def _shorten(rule: Rule, guarded: Sequence[Rule], context: Context) -> Rule:
    """It must take no more rows from the `guarded` rules below it."""
    covers, schema = context.covers, context.covers.data.schema
    tests = [Condition(each.feature, clause.values) for each in rule.conditions for clause in each.clauses]
    stack = np.stack([covers.of_condition(test) for test in tests])
    estimate = context.estimate(rule)
    while tests:
        statistics = covers.statistics(_each_left_out(stack, covers.everything))
        without = schema.target.estimate(statistics, rule.label, context.settings.confidence_bound)
        for place in range(len(tests)) if guarded else ():
            gained = (*tests[:place], *tests[place + 1 :], Condition(tests[place].feature, ~tests[place].values))
            if any(all(not each.values.is_empty for each in merge((*gained, *other.conditions))) for other in guarded):
                without[place] = -np.inf
        # Among equals the latest test goes, as it was chosen on the fewest rows.
        best = len(tests) - 1 - int(without[::-1].round(12).argmax())
        too_long = sum(test.count for test in tests) > context.constraints.longest
        if without[best] == -np.inf or (without[best] < estimate - 1e-12 and not too_long):
            break
        dropped = (tests.pop(best),)
        (detail,) = spell_clauses(dropped, schema)
        context.record(Change(rule.id, "dropped", detail, estimate, float(without[best]), dropped))
        stack, estimate = np.delete(stack, best, axis=0), float(without[best])
    return replace(rule, conditions=merge(tests))


def _each_left_out(stack: Bits, everything: Bits) -> Bits:
    """For each cover, the intersection of all the others."""
    others = np.empty_like(stack)
    others[0] = everything
    for index in range(1, len(stack)):
        np.bitwise_and(others[index - 1], stack[index - 1], out=others[index])
    after = stack[-1].copy()
    for index in range(len(stack) - 2, -1, -1):
        others[index] &= after
        after &= stack[index]
    return others


def conform(rules: RuleList, context: Context) -> RuleList:
    """Widens each rule until it cannot break an assertion."""
    widened = [context.constraints.conformed(rule, rules.schema) for rule in rules.rules]
    for rule in (new for old, new in zip(rules.rules, widened, strict=True) if new != old):
        tests = " AND ".join(spell_clauses(rule.conditions, rules.schema))
        action, detail = ("widened", tests) if tests else ("removed", "it only breaks assertions")
        context.record(Change(rule.id, action, detail, tests=rule.conditions))
    return rules.with_rules(rule for rule in widened if rule.conditions)
