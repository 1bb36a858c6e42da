"""Prunes a regression list that exists: it drops the rules and conditions that save too little, and moves no cut."""

from collections.abc import Iterator

import numpy as np

from rulec.core.arrays import Floats, Integers, Mask
from rulec.core.constraints import Constraints
from rulec.core.rules import Rule, RuleList
from rulec.core.settings import Settings
from rulec.data.table import Dataset
from rulec.evaluate.match import deciding_rules, holding
from rulec.evaluate.residuals import number_of
from rulec.search.falling_pruning import widened
from rulec.search.loss import NUMBER_LOSSES
from rulec.search.regression_list import Prices, on_new_rows

_DEARER = 1.3  # While there are too many rules, each sweep raises the price by this factor.


class RegressionShortener:
    """Backward elimination. The rows and the rules are in standard units, and only a locked rule keeps its value."""

    def __init__(self, data: Dataset, settings: Settings, constraints: Constraints) -> None:
        self.data, self.settings, self.constraints = data, settings, constraints
        self.loss = NUMBER_LOSSES[number_of(data).loss]
        self.statistics = self.loss.statistics(data.row_weights, data.labels)

    def run(self, rules: RuleList) -> RuleList:
        while True:
            price = Prices.of(self.data, deciding_rules(rules, self.data.table), self.settings).condition
            while (shorter := self._swept(rules, price)) == rules:
                if self.constraints.room(len(rules.rules)) >= 0:
                    return rules
                price *= _DEARER
            rules = shorter

    def _totals(self, deciding: Integers, rows: Mask | slice, count: int) -> Floats:
        return np.array([np.bincount(deciding[rows], each[rows], count) for each in self.statistics], np.float64)

    def _swept(self, rules: RuleList, price: float) -> RuleList:
        """From the last rule up, each takes its best shorter form. One that is left no rows costs nothing, and goes."""
        table, every = self.data.table, list(rules.with_default)
        deciding, below = deciding_rules(rules, table), np.full(self.data.rows, len(every) - 1)
        totals, gone = self._totals(deciding, slice(None), len(every)), set()
        is_locked, stated = np.array([each.locked for each in every]), np.array([each.outcome for each in every])
        lengths = np.array([each.condition_count for each in every])

        def cost(option: Floats) -> float:
            has_rows = option[0] > 1e-9
            losses = self.loss.of_groups(option, np.where(is_locked, stated, self.loss.value(option)))
            losses = on_new_rows(losses, option[0])
            return float(losses[has_rows].sum() + price * lengths[has_rows | is_locked].sum())

        for at in reversed(range(len(rules.rules))):
            found = []
            for form in self._forms(every[at], is_guarding=bool(is_locked[at + 1 : -1].any())):
                holds = holding(form.conditions, table) if form else np.zeros(self.data.rows, np.bool_)
                after = np.where(deciding < at, deciding, np.where(holds, at, below))
                moved, lengths[at] = after != deciding, form.condition_count if form else 0
                option = totals + self._totals(after, moved, len(every)) - self._totals(deciding, moved, len(every))
                if not form or form.locked or self.constraints.admit(lengths[at], self.data.row_weights[holds].sum()):
                    found.append((round(cost(option) / price, 7), form, holds, after, option))
            _, form, holds, deciding, totals = min(found, key=lambda each: each[0])
            every[at], lengths[at], below = (
                form or every[at],
                form.condition_count if form else 0,
                np.where(holds, at, below),
            )
            gone |= set() if form else {at}
        return rules.with_rules(each for at, each in enumerate(every[:-1]) if at not in gone)

    def _forms(self, rule: Rule, *, is_guarding: bool) -> Iterator[Rule | None]:
        """None for no rule. Above a locked rule, none may widen."""
        if not rule.locked:
            yield None
        yield rule
        if self.settings.drop_conditions and not (rule.locked or is_guarding):
            yield from widened(rule)
