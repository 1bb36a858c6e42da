"""Passes that widen rules."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rulec.core.rules import Condition, Rule, RuleList, merge
from rulec.dsl.printer import spell_clauses
from rulec.evaluate.covers import each_left_out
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
    stack = covers.stack(tests)
    estimate = context.estimate(rule)
    while tests:
        statistics = covers.statistics(each_left_out(stack, covers.everything))
        without = schema.target.estimate(statistics, rule.label, context.settings.confidence_bound)
        for place in range(len(tests)) if guarded else ():
            gained = (*tests[:place], *tests[place + 1 :], Condition(tests[place].feature, ~tests[place].values))
            if any(all(not each.values.is_empty for each in merge((*gained, *other.conditions))) for other in guarded):
                without[place] = -np.inf
        # Among equals the latest test goes, as it was chosen on the fewest rows.
        best = len(tests) - 1 - int(without[::-1].round(12).argmax())
        is_worse = without[best] < estimate - 1e-12
        if without[best] == -np.inf or (is_worse and sum(test.count for test in tests) <= context.constraints.longest):
            break
        dropped = tests.pop(best)
        context.record(Change(rule.id, "dropped", context.spelled(dropped), estimate, float(without[best]), (dropped,)))
        stack, estimate = np.delete(stack, best, axis=0), float(without[best])
    return replace(rule, conditions=merge(tests))


def conform(rules: RuleList, context: Context) -> RuleList:
    """Widens each rule until it cannot break an assertion."""
    widened = [context.constraints.conformed(rule, rules.schema) for rule in rules.rules]
    for rule in (new for old, new in zip(rules.rules, widened, strict=True) if new != old):
        tests = " AND ".join(spell_clauses(rule.conditions, rules.schema))
        action, detail = ("widened", tests) if tests else ("removed", "it only breaks assertions")
        context.record(Change(rule.id, action, detail, tests=rule.conditions))
    return rules.with_rules(rule for rule in widened if rule.conditions)
