"""Prunes a risk list that exists: it drops the rules and conditions that save too little log loss."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rulec.core.arrays import Bits
from rulec.core.model import Model
from rulec.core.rules import Condition, Rule, RuleList, merge
from rulec.core.settings import Settings
from rulec.data.table import Dataset
from rulec.evaluate.covers import Covers
from rulec.search.binned_rows import penalty_of
from rulec.search.loss import LogLoss
from rulec.search.scores import falling, needs_order


class Shortener:
    """A list that was cut to a budget, a floor or money keeps the class of every row, or it would no longer meet it."""

    def __init__(self, rules: Model, data: Dataset, settings: Settings) -> None:
        assert rules.ranked is not None
        self.given, self.covers, self.settings = rules, Covers(data), settings
        self.own, counts = data.schema.class_index[rules.ranked], data.class_counts()
        self.loss = LogLoss()
        self.penalty = settings.brevity * penalty_of(self.loss, np.array([counts.sum(), counts[self.own]]))
        self.keeps_classes = bool({"budget", "min_precision", "value"} & rules.settings.keys())

    def run(self) -> Model:
        now = self.given.decision_list
        flagged, least = self._flagged(now), self._cost(now)
        while True:
            options = (
                each
                for each in self._shorter(now)
                if not self.keeps_classes or np.array_equal(self._flagged(each), flagged)
            )
            best = min(options, key=self._cost, default=now)
            if (cost := self._cost(best)) >= least:
                return self.given.with_list(now)
            now, least = best, cost

    def _shorter(self, rules: RuleList) -> Iterator[RuleList]:
        for at, rule in enumerate(rules.rules):
            above, below = rules.rules[:at], rules.rules[at + 1 :]
            if self.settings.select and not rule.locked:
                yield rules.with_rules((*above, *below))
            if self.settings.drop_conditions and not rule.locked:
                yield from (rules.with_rules((*above, each, *below)) for each in widened(rule))

    def _flagged(self, rules: RuleList) -> Bits:
        flagged = np.zeros_like(self.covers.everything)
        for rule in reversed(rules.with_default):
            cover = self.covers.of(rule.conditions)
            flagged = flagged | cover if rule.outcome == self.given.ranked else flagged & ~cover
        return flagged

    def _cost(self, rules: RuleList) -> tuple[float, float]:
        """How far the list is outside the settings' limits, and then its log loss and penalty."""
        matched, decided = (np.array(each) for each in zip(*self.covers.rule_statistics(rules), strict=True))
        given, sizes = self.settings.limits, decided.sum(axis=1)
        excess = max(-given.room(len(rules.rules)), 0)
        for rule, support in zip(rules.rules, matched.sum(axis=1), strict=False):
            too_long = max(rule.condition_count - given.longest, 0)
            excess += 0 if rule.locked else too_long + int(support < given.min_support)
        rates = decided[:, self.own] / np.maximum(sizes, 1e-9)
        rates = falling(rates, sizes) if needs_order(self.given) else rates
        loss = float(self.loss.least(self.loss.statistics(sizes, rates)).sum())
        return excess, round(loss + self.penalty * rules.condition_count, 6)


def widened(rule: Rule) -> Iterator[Rule]:
    tests = [Condition(each.feature, clause.values) for each in rule.conditions for clause in each.clauses]
    for at in range(len(tests) if len(tests) > 1 else 0):
        yield replace(rule, conditions=merge(tests[:at] + tests[at + 1 :]))
