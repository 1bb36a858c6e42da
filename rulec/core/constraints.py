"""What every search has to obey, whatever it would gain: assertions, knock-outs and limits on size.

A list keeps MORE x KEEPS c, in any order and with any default, if a higher x never fails a rule for c, and never
passes a rule for another class that a lower one failed. So each rule can be held to it alone.
"""

import math
from dataclasses import dataclass, replace

from rulec.core.assertions import Assertion, Keeps, Never
from rulec.core.rules import Condition, Rule
from rulec.core.schema import Feature, Kind, Label, Schema
from rulec.core.values import Interval, NumberSet, ValueSet


@dataclass(frozen=True)
class Constraints:
    """`leading` stand first: the user's locked rules, and then a rule for each ASSERT IF. No other rule may test
    the `hidden` inputs. `trends` are the MORE and LESS assertions, carried over to the derived inputs that they move.

    `offered` are rules that the search may take, and `default` one that it must. Locked rules are exempt from
    `max_conditions` and `min_support`.
    """

    assertions: tuple[Assertion, ...] = ()
    leading: tuple[Rule, ...] = ()
    hidden: frozenset[str] = frozenset()
    trends: tuple[Keeps, ...] = ()
    offered: tuple[Rule, ...] = ()
    default: Rule | None = None
    max_rules: int | None = None
    max_conditions: int | None = None
    min_support: float = 0.0

    @property
    def longest(self) -> float:
        return self.max_conditions or math.inf

    def room(self, rules: int) -> float:
        """How many more rules there may be. It is negative if there are too many."""
        return math.inf if self.max_rules is None else self.max_rules - rules

    def is_full(self, rules: int) -> bool:
        return self.room(rules) <= 0

    def admit(self, conditions: int, support: float) -> bool:
        """Whether a rule may have so many conditions, and match this weight of rows."""
        return conditions <= self.longest and support > 0 and support >= self.min_support

    def directions(self, name: str, label: Label) -> set[int]:
        """1 if a rule for this class may have no upper bound on the input, and -1 if no lower bound."""
        if isinstance(label, Never):  # LOWERS stands for a higher number than the rules below give, RAISES for a lower.
            return {each.trend * (1 if label is Never.LOWERS else -1) for each in self.trends if each.name == name}
        return {each.direction * (1 if each.label == label else -1) for each in self.trends if each.name == name}

    def number_directions(self, schema: Schema) -> dict[str, int]:
        """1 if a number may only rise with the input, -1 only fall, else 0. Without the inputs that cannot follow."""
        found = {}
        for each in schema.features:
            ways = self.directions(each.name, Never.LOWERS)
            # Numbers that are codes have no ranges to hold to a direction.
            has_ranges = each.kind is Kind.TEXT or not each.categories
            if not ways or (len(ways) == 1 and has_ranges):
                found[each.name] = sum(ways)
        return found

    def conformed(self, rule: Rule, schema: Schema) -> Rule:
        """The rule, widened as little as will do. It may be left with no condition."""
        if not (self.hidden or self.trends):
            return rule
        conditions = []
        for each in (each for each in rule.conditions if each.feature not in self.hidden):
            values = each.values
            for direction in self.directions(each.feature, rule.label):
                values = _onward(values, schema.by_name[each.feature], direction)
            conditions += (
                [] if values.is_everything else [each if values == each.values else Condition(each.feature, values)]
            )
        return replace(rule, conditions=tuple(conditions))


def _onward(values: ValueSet, feature: Feature, direction: int) -> ValueSet:
    """With every value that lies beyond one of these."""
    if not isinstance(values, NumberSet):
        order = feature.order[::direction]
        return values | feature.set_of(
            order[next((at for at, each in enumerate(order) if each in values), len(order)) :]
        )
    if not values.intervals:
        return values
    first, last = values.intervals[0], values.intervals[-1]
    onward = (
        Interval(first.low, math.inf, first.low_closed)
        if direction > 0
        else replace(last, low=-math.inf, low_closed=True)
    )
    return NumberSet((onward,), values.missing)
