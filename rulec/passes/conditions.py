"""Passes that widen rules."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np

from rulec.core.arrays import Bits
from rulec.core.rules import Condition, Rule, RuleList, merge
from rulec.core.schema import Label
from rulec.dsl.printer import spell_clauses
from rulec.evaluate.covers import each_left_out
from rulec.passes.context import Change, Context

_BATCH_WORDS = 1 << 16  # Of the covers of rules that are judged together: few calls, and all within the cache.


@dataclass
class _Draft:
    """A rule as it loses its tests. It must take no more rows from the `guarded` rules below it."""

    rule: Rule
    guarded: Sequence[Rule]
    tests: list[Condition]
    covers: list[Bits]
    changes: list[Change] = field(default_factory=list)

    def may_drop(self, place: int) -> bool:
        test = self.tests[place]
        gained = (*self.tests[:place], *self.tests[place + 1 :], Condition(test.feature, ~test.values))
        shared = (merge((*gained, *other.conditions)) for other in self.guarded)
        return all(any(each.values.is_empty for each in conditions) for conditions in shared)


def drop_conditions(rules: RuleList, context: Context) -> RuleList:
    """Drops, greedily, each precondition whose removal does not lower the rule's pessimistic estimate."""
    covers, drafts, shared = context.data.guide_covers, [], cache(Condition)

    @cache
    def tests_of(condition: Condition) -> list[Condition]:
        return [shared(condition.feature, clause.values) for clause in condition.clauses]

    covers.prepare(test for each in rules.conditions for test in tests_of(each))
    locked = [(at, rule) for at, rule in enumerate(rules.rules) if rule.locked]
    for position, rule in enumerate(rules.rules):
        tests = [test for each in rule.conditions for test in tests_of(each)]
        guarded = [each for at, each in locked if at > position]
        drafts.append(_Draft(rule, guarded, tests, list(map(covers.of_condition, tests))))
    _shorten([each for each in drafts if not each.rule.locked], context)

    kept = []
    for draft in drafts:
        for change in draft.changes:
            context.record(change)
        if draft.tests:
            kept.append(draft.rule if draft.rule.locked else replace(draft.rule, conditions=merge(draft.tests)))
        else:
            context.record(Change(draft.rule.id, "removed", "no condition is left"))
    return rules.with_rules(kept)


def _shorten(drafts: Sequence[_Draft], context: Context) -> None:
    """Rules of one length and outcome are judged together. One that loses a test joins the next shorter ones."""
    waiting: dict[int, dict[Label, list[_Draft]]] = defaultdict(lambda: defaultdict(list))
    for draft in drafts:
        waiting[len(draft.tests)][draft.rule.label].append(draft)
    longest = max(waiting, default=0)
    for length in range(longest, 0, -1):
        context.progress("Pruning rules", longest - length, longest)
        step = _BATCH_WORDS // (length * len(context.covers.everything)) + 1
        for label, alike in waiting[length].items():
            for start in range(0, len(alike), step):
                waiting[length - 1][label] += _drop_one_each(alike[start : start + step], context)


def _drop_one_each(drafts: Sequence[_Draft], context: Context) -> Iterator[_Draft]:
    """Gives those that have lost a test."""
    covers, label = context.data.guide_covers, drafts[0].rule.label
    stack = np.array(list(zip(*(each.covers for each in drafts), strict=True)))
    others = each_left_out(stack, covers.everything)
    statistics = np.dstack([covers.statistics(others[0] & stack[0]), covers.statistics(others)])
    estimates = covers.data.schema.target.estimate(statistics, label, context.settings.confidence_bound)
    without = estimates[:, 1:]
    for at in (at for at, each in enumerate(drafts) if each.guarded):
        without[at, [not drafts[at].may_drop(place) for place in range(len(stack))]] = -np.inf
    # Among equals the latest test goes, as it was chosen on the fewest rows.
    bests = len(stack) - 1 - without[:, ::-1].round(12).argmax(axis=1)
    for draft, best, (before, *afters) in zip(drafts, bests.tolist(), estimates.tolist(), strict=True):
        after = afters[best]
        is_worse = after < before - 1e-12
        if after == -np.inf or (is_worse and sum(test.count for test in draft.tests) <= context.constraints.longest):
            continue
        dropped = draft.tests.pop(best)
        del draft.covers[best]
        draft.changes.append(Change(draft.rule.id, "dropped", context.spelled(dropped), before, after, (dropped,)))
        yield draft


def conform(rules: RuleList, context: Context) -> RuleList:
    """Widens each rule until it cannot break an assertion."""
    widened = [context.constraints.conformed(rule, rules.schema) for rule in rules.rules]
    for rule in (new for old, new in zip(rules.rules, widened, strict=True) if new != old):
        tests = " AND ".join(spell_clauses(rule.conditions, rules.schema))
        action, detail = ("widened", tests) if tests else ("removed", "it only breaks assertions")
        context.record(Change(rule.id, action, detail, tests=rule.conditions))
    return rules.with_rules(rule for rule in widened if rule.conditions)
