"""Makes each threshold a short decimal near it that routes the data's rows the same way."""

import math
from dataclasses import replace
from functools import cache, partial

import numpy as np

from rulec.core.arrays import Floats
from rulec.core.cuts import Cut, with_moved_cuts
from rulec.core.numbers import CUT_TOLERANCE, shortest_near
from rulec.core.rules import Condition, RuleList
from rulec.core.schema import Kind
from rulec.data.table import OrderedColumn, Table


def shorten_thresholds(rules: RuleList, table: Table) -> RuleList:
    @cache
    def seen(name: str) -> Floats:
        column = table.columns[name]
        assert isinstance(column, OrderedColumn)
        return np.unique(column.values[np.isfinite(column.values)])

    @cache
    def shortened(condition: Condition) -> Condition:
        if rules.schema.by_name[condition.feature].kind is not Kind.NUMBER:
            return condition
        return replace(condition, values=with_moved_cuts(condition.values, partial(_short, seen(condition.feature))))

    shorter = (replace(rule, conditions=tuple(map(shortened, rule.conditions))) for rule in rules.rules)
    # A range that held no row may have closed.
    return rules.with_rules(rule for rule in shorter if not any(each.values.is_empty for each in rule.conditions))


def _short(seen: Floats, cut: Cut) -> Cut:
    index = int(np.searchsorted(seen, cut.last_below, side="right"))
    low, high = (
        float(seen[at]) if 0 <= at < len(seen) else end for at, end in ((index - 1, -math.inf), (index, math.inf))
    )
    gap = high - low if math.isfinite(high - low) else min(cut.bound - low, high - cut.bound, abs(cut.bound))
    slack = max(CUT_TOLERANCE * gap, 1e-6 * abs(cut.bound))
    bound = shortest_near(cut.bound, max(cut.bound - slack, low), min(cut.bound + slack, high))
    return cut if bound == cut.bound else Cut(bound, bound != high)
