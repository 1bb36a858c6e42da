"""Searches for the list with the least loss + price x (conditions + rules), by adding, dropping and editing rules."""

import heapq
import itertools
import math
import statistics
from dataclasses import replace
from functools import cached_property

import numpy as np

from rulec.core.rules import Rule, RuleList
from rulec.core.spelling import spell_clauses
from rulec.optimize.edits import LEANING, Editor
from rulec.optimize.objective import pricing
from rulec.optimize.state import Candidate, Standing
from rulec.passes.context import Change, Context

_OTHER_DEFAULTS = 2
_WORTH_A_SEARCH = 0.1
_ROUNDS = 4
_EDITS_IN_A_ROW = 6
_SWAPS_TRIED = 8
_SLACK = 1e-9
# A test on a new column was chosen among very many, so on real rows it has to mend this many prices more.
_NEW_TEST_MARGIN = 3.0

Priced = tuple[Standing, float]


def select(rules: RuleList, context: Context) -> RuleList:
    search = _Search(rules, context)
    standing = search.run()
    start = {rule.id: rule for rule in rules.rules}
    kept = {each.rule.id: each.rule for each in standing.chosen}
    for name, rule in start.items():
        if name not in kept:
            context.record(Change(name, "removed", "it mends too few errors for its size"))
        elif kept[name].conditions != rule.conditions:
            context.record(Change(name, "refitted", " AND ".join(spell_clauses(kept[name].conditions, rules.schema))))
    return rules.with_rules(kept.values())


class _Search:
    def __init__(self, rules: RuleList, context: Context) -> None:
        self.rules, self.context, self.options, self.practice = rules, context, context.options, context.practice
        self.edits = self.options.refine and self.options.sort
        self.most_rules = math.inf if self.options.max_rules is None else self.options.max_rules
        self.serial = itertools.count()
        has_made_up_rows = self.practice.data is not self.practice.real
        self.pricing = pricing(self.options, has_made_up_rows=has_made_up_rows)
        self.price = self.pricing.least
        self.new_test_margin = 0.0 if has_made_up_rows else _NEW_TEST_MARGIN
        self.loss = self.practice.covers.laid_out(self.practice.loss)
        offered = (*rules.rules, *self.practice.more_candidates)
        self.pool = [each for each in map(self._candidate, offered) if each]

    @cached_property
    def editor(self) -> Editor:
        return Editor(self.practice, self.loss)

    def _candidate(self, rule: Rule) -> Candidate | None:
        """None for a rule outside the limits. If rules can change, their estimates rank them; else their order does."""
        label, options = self.rules.schema.class_index[rule.outcome], self.options
        cover = self.practice.covers.of(rule.conditions)
        (right, support), count = self.practice.weigh(cover, label), rule.condition_count
        is_outside = support <= 0 or support < options.min_support or count > (options.max_conditions or count)
        if is_outside and not rule.locked:
            return None
        rank = float(-next(self.serial))
        if self.edits:
            rank = round(options.estimator.of(right, support), 6) - 1e-9 * count + 1e-15 * rank
        size = 1 + sum(each.count * self.practice.test_costs.get(each.feature, 1.0) for each in rule.conditions)
        return Candidate(rule, label, cover, rank, size, right - support / 2)

    def run(self) -> Standing:
        """Searches from each of a few defaults. On many rows, only the best start is followed up."""
        if not self.options.choose_default:
            return self._improved(*self._start(self.rules.schema.class_index[self.rules.default.outcome]))[0]
        found = [self._start(int(self.practice.loss.sum(axis=1).argmin()))]
        first = found[0][0]
        # The class that takes most to describe has most to gain from being the default.
        dear = np.bincount(self.practice.labels, first.cost, len(self.practice.loss))
        for each in first.slots:
            dear[each.label] += self.price * each.size
        others = [each for each in np.argsort(-dear, kind="stable").tolist() if each != first.default]
        found += [self._start(each) for each in others[:_OTHER_DEFAULTS] if dear[each] > _WORTH_A_SEARCH * dear.sum()]
        if self.practice.is_large:
            found = [self._best(found)]
        return self._best([self._improved(*each) for each in found])[0]

    def _best(self, found: list[Priced]) -> Priced:
        self.price = statistics.fmean(price for _, price in found)
        return min(found, key=lambda each: self._objective(each[0]))

    def _start(self, default: int) -> Priced:
        standing = Standing(self.loss, default)
        self.price = self.pricing.least
        for each in self.pool:
            if each.rule.locked:
                standing.add(each)
        self._add(standing)
        self._reprice(standing)
        self._sweep(standing, edit=False)
        return standing, self.price

    def _improved(self, standing: Standing, price: float) -> Priced:
        self.price = price
        rounds = _ROUNDS - self.practice.is_large
        for done in range(rounds):
            self.context.progress("Selecting rules", done, rounds)
            repriced, before = self._reprice(standing), self._objective(standing)
            self._add(standing)
            self._sweep(standing, edit=self.edits)
            self._swap(standing)
            if not repriced and self._objective(standing) > before - _SLACK:
                break
        while self._sweep(standing, edit=False):
            pass
        return standing, self.price

    def _objective(self, standing: Standing) -> float:
        return float(standing.cost.sum()) + self.price * standing.size

    def _reprice(self, standing: Standing) -> bool:
        """Whether the price moved much. It rises by steps, which gives edits the time to merge small rules."""
        if not standing.slots or not self.price:
            return False
        old = self.price
        wanted = self.pricing.price(float(standing.cost.sum()), float(self.practice.evidence.sum()), standing.size)
        self.price = min(wanted, 2 * (old * wanted) ** 0.5)
        return abs(self.price / old - 1) > 0.1

    def _gain(self, standing: Standing, candidate: Candidate) -> float:
        return standing.mended(candidate) - self.price * candidate.size

    def _offers(self, standing: Standing) -> list[tuple[float, int]]:
        """The pool's rules that would gain, best first. An edited rule keeps its id, so its original stays out."""
        taken = {each.rule.id for each in standing.slots}
        gains = ((self._gain(standing, each), at) for at, each in enumerate(self.pool) if each.rule.id not in taken)
        return sorted((-gain, at) for gain, at in gains if gain > _SLACK)

    def _add(self, standing: Standing) -> None:
        """Best first. Gains mostly fall as rules are added, so only the leader's is worked out again."""
        queue = self._offers(standing) if len(standing.slots) < self.most_rules else []
        while queue and len(standing.slots) < self.most_rules:
            _, at = heapq.heappop(queue)
            gain = self._gain(standing, self.pool[at])
            if gain > _SLACK and queue and gain < -queue[0][0]:
                heapq.heappush(queue, (-gain, at))
            elif gain > _SLACK:
                standing.add(self.pool[at])

    def _sweep(self, standing: Standing, *, edit: bool) -> bool:
        """Takes each rule out, from the last up, and puts back the best form of it, if that still gains."""
        before = len(standing.slots)
        for candidate in standing.unlocked[::-1]:
            standing.remove(candidate)
            best = self._edited(standing, candidate) if edit else candidate
            if self._gain(standing, best) > _SLACK:
                standing.add(best)
        return len(standing.slots) < before

    def _edited(self, standing: Standing, candidate: Candidate) -> Candidate:
        def merit(each: Candidate) -> float:
            return self._gain(standing, each) + LEANING * each.breadth

        gain = merit(candidate)
        for _ in range(_EDITS_IN_A_ROW):
            start = candidate
            may_add = start.rule.condition_count != self.options.max_conditions
            for conditions in self.editor.variants(start, standing, self.price, may_add=may_add):
                variant = self._candidate(replace(start.rule, conditions=conditions))
                margin = self.new_test_margin * self.price * (len(conditions) > len(start.rule.conditions))
                if variant and (found := merit(variant)) > gain + margin + _SLACK:
                    candidate, gain = variant, found
            if candidate is start:
                break
        return candidate

    def _swap(self, standing: Standing) -> None:
        """A full list takes a rule in only for the one that it then needs least."""
        for _, at in self._offers(standing)[:_SWAPS_TRIED] if 0 < len(standing.slots) == self.most_rules else ():
            newcomer = self._edited(standing, self.pool[at]) if self.edits else self.pool[at]
            standing.add(newcomer)
            weakest = min(standing.unlocked, key=lambda each: (self._worth(standing, each), each is not newcomer))
            standing.remove(weakest)

    def _worth(self, standing: Standing, candidate: Candidate) -> float:
        standing.remove(candidate)
        worth = self._gain(standing, candidate)
        standing.add(candidate)
        return worth
