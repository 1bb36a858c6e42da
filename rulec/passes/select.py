"""Keeps the rules that earn their place: greedy adds and drops on errors + penalty x (conditions + rules)."""

import heapq
from collections.abc import Sequence

import numpy as np

from rulec.core.arrays import Floats, Integers
from rulec.core.rules import RuleList
from rulec.passes.context import Change, Context

_DEFAULTS_TRIED = 3
_SLACK = 1e-9


def select(rules: RuleList, context: Context) -> RuleList:
    data, options = context.covers.data, context.options
    rows = [context.covers.rows(context.covers.of(rule.conditions)) for rule in rules.rules]
    labels = [rules.schema.class_index[rule.outcome] for rule in rules.rules]
    prices = [options.size_penalty * (rule.condition_count + 1) for rule in rules.rules]
    weights = np.ones(data.rows) if data.weights is None else data.weights

    def search(default: int) -> _Search:
        found = _Search(rows, np.array([*labels, default]), prices, data.labels, weights)
        found.run(len(rows) if options.max_rules is None else options.max_rules)
        return found

    if options.choose_default:
        majority = int(data.class_counts().argmax())
        searches = [search(majority)]
        # The class that takes most to describe has most to gain from being the default.
        dearest = np.argsort(-searches[0].cost_by_class(len(rules.schema.classes)), kind="stable").tolist()
        searches += map(search, [each for each in dearest if each != majority][: _DEFAULTS_TRIED - 1])
    else:
        searches = [search(rules.schema.class_index[rules.default.outcome])]
    best = min(searches, key=lambda each: each.cost_by_class(len(rules.schema.classes)).sum())
    for index, rule in enumerate(rules.rules):
        if index not in best.chosen:
            context.record(Change(rule.id, "removed", "it mends too few errors for its size"))
    return rules.with_rules(rules.rules[index] for index in sorted(best.chosen))


class _Search:
    """Candidates keep their order. `labels` has one more entry than they, for the default."""

    def __init__(
        self, rows: Sequence[Integers], labels: Integers, prices: Sequence[float], truth: Integers, weights: Floats
    ) -> None:
        self.rows, self.labels, self.prices, self.truth, self.weights = rows, labels, prices, truth, weights
        self.chosen: set[int] = set()
        self.deciding = np.full(len(truth), len(rows))

    def run(self, most_rules: int) -> None:
        while self._add(most_rules) | self._drop():
            pass

    def cost_by_class(self, classes: int) -> Floats:
        cost = np.bincount(self.truth, self.weights * (self.labels[self.deciding] != self.truth), classes)
        for index in self.chosen:
            cost[self.labels[index]] += self.prices[index]
        return cost.astype(np.float64)

    def _mended(self, rows: Integers, index: int, others: Integers) -> float:
        """The errors saved if rule `index` decides these rows instead of the rules `others`."""
        truth, weights = self.truth[rows], self.weights[rows]
        return float(weights @ (truth == self.labels[index]) - weights @ (truth == self.labels[others]))

    def _gain(self, index: int) -> float:
        rows = self.rows[index]
        rows = rows[self.deciding[rows] > index]
        return self._mended(rows, index, self.deciding[rows]) - self.prices[index]

    def _add(self, most_rules: int) -> bool:
        """Best first. Gains mostly fall as rules are added, so only the leader's is worked out again."""
        before = len(self.chosen)
        gains = ((self._gain(index), index) for index in range(len(self.rows)) if index not in self.chosen)
        queue = sorted((-gain, index) for gain, index in gains if gain > _SLACK)
        while queue and len(self.chosen) < most_rules:
            _, index = heapq.heappop(queue)
            gain = self._gain(index)
            if gain <= _SLACK:
                continue
            if queue and gain < -queue[0][0]:
                heapq.heappush(queue, (-gain, index))
                continue
            self.chosen.add(index)
            self.deciding[self.rows[index]] = np.minimum(self.deciding[self.rows[index]], index)
        return len(self.chosen) > before

    def _drop(self) -> bool:
        """From the last rule up, so that the rule which would take each row over is known."""
        before = len(self.chosen)
        below = np.full(len(self.truth), len(self.rows))
        for index in sorted(self.chosen, reverse=True):
            rows = self.rows[index]
            decided = rows[self.deciding[rows] == index]
            if self._mended(decided, index, below[decided]) <= self.prices[index]:
                self.chosen.remove(index)
                self.deciding[decided] = below[decided]
            else:
                below[rows] = index
        return len(self.chosen) < before
