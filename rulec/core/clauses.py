"""A value set as the tests that people read. Every back end prints these, and pruning drops them one by one."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from rulec.core.values import Category, CategorySet, Interval, NumberSet, ValueSet, excluding

Operator = Literal["<", "<=", ">", ">=", "in", "not in", "missing", "present"]


@dataclass(frozen=True, slots=True)
class Comparison:
    operator: Operator
    operands: tuple[float | Category, ...] = ()


@dataclass(frozen=True, slots=True)
class Clause:
    """Holds when any comparison does, or when the value is missing and `or_missing` is set."""

    values: ValueSet
    comparisons: tuple[Comparison, ...]

    @property
    def or_missing(self) -> bool:
        return self.values.missing and self.comparisons[0].operator != "missing"


@lru_cache(1 << 14)
def clauses(values: ValueSet) -> tuple[Clause, ...]:
    """Clauses that all hold exactly on `values`."""
    if values.missing and values.with_missing(False).is_empty:
        return (Clause(values, (Comparison("missing"),)),)
    if excluding(values).is_empty:
        return (Clause(values, (Comparison("present"),)),)
    if isinstance(values, CategorySet):
        return (Clause(values, (Comparison("not in" if values.negated else "in", tuple(sorted(values.listed))),)),)
    if all(interval.is_point for interval in values.intervals):
        return (Clause(values, (Comparison("in", tuple(interval.low for interval in values.intervals)),)),)

    gaps = (~values).intervals
    found = [
        Clause(~NumberSet((gap,), not values.missing), _sides_of(gap))
        for gap in sorted(gaps, key=lambda gap: gap.low != -math.inf and gap.high != math.inf)
        if not gap.is_point
    ]
    if holes := tuple(gap for gap in gaps if gap.is_point):
        comparison = Comparison("not in", tuple(hole.low for hole in holes))
        found.append(Clause(~NumberSet(holes, not values.missing), (comparison,)))
    return tuple(found)


def _sides_of(gap: Interval) -> tuple[Comparison, ...]:
    below = Comparison("<" if gap.low_closed else "<=", (gap.low,))
    above = Comparison(">" if gap.high_closed else ">=", (gap.high,))
    return tuple(side for side, bound in ((below, gap.low), (above, gap.high)) if math.isfinite(bound))
