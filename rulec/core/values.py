"""Sets of values, closed under intersection, union and complement, each with a flag for "missing"."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

Category = str | bool
_BOOLEANS: frozenset[Category] = frozenset({False, True})


@dataclass(frozen=True, slots=True)
class Interval:
    """A range of doubles. The infinities are values too, so an unbounded end is closed."""

    low: float = -math.inf
    high: float = math.inf
    low_closed: bool = True
    high_closed: bool = True

    @property
    def first(self) -> float:
        return self.low if self.low_closed else math.nextafter(self.low, math.inf)

    @property
    def last(self) -> float:
        return self.high if self.high_closed else math.nextafter(self.high, -math.inf)

    @property
    def is_point(self) -> bool:
        return self.low == self.high


class _SetAlgebra:
    """What follows from intersection, complement and emptiness."""

    __slots__ = ()

    def __and__(self, other: "ValueSet") -> Self:
        raise NotImplementedError

    def __invert__(self) -> Self:
        raise NotImplementedError

    def __contains__(self, value: object) -> bool:
        raise NotImplementedError

    @property
    def is_empty(self) -> bool:
        raise NotImplementedError

    @property
    def is_everything(self) -> bool:
        return None in self and (~self).is_empty

    def __or__(self, other: "ValueSet") -> Self:
        return ~(~self & ~other)

    def __le__(self, other: "ValueSet") -> bool:
        return (self & ~other).is_empty


@dataclass(frozen=True, slots=True)
class NumberSet(_SetAlgebra):
    """Sorted intervals with at least one double between neighbours."""

    intervals: tuple[Interval, ...] = ()
    missing: bool = False

    @classmethod
    def below(cls, bound: float, *, closed: bool) -> "NumberSet":
        return cls((Interval(high=bound, high_closed=closed),))

    @classmethod
    def above(cls, bound: float, *, closed: bool) -> "NumberSet":
        return cls((Interval(low=bound, low_closed=closed),))

    @classmethod
    def compared(cls, sign: str, bound: float) -> "NumberSet":
        """`sign` is one of <, <=, > and >=."""
        return (cls.below if sign.startswith("<") else cls.above)(bound, closed=sign.endswith("="))

    @classmethod
    def points(cls, values: Iterable[float]) -> "NumberSet":
        # The double complement joins points that are neighbouring doubles.
        return ~~cls(tuple(Interval(value, value) for value in sorted(set(values))))

    def __and__(self, other: "ValueSet") -> "NumberSet":
        assert isinstance(other, NumberSet)
        shared = []
        i = j = 0
        while i < len(self.intervals) and j < len(other.intervals):
            mine, theirs = self.intervals[i], other.intervals[j]
            lower = mine if mine.first >= theirs.first else theirs
            upper = mine if mine.last <= theirs.last else theirs
            if lower.first <= upper.last:
                shared.append(Interval(lower.low, upper.high, lower.low_closed, upper.high_closed))
            i, j = (i + 1, j) if upper is mine else (i, j + 1)
        return NumberSet(tuple(shared), self.missing and other.missing)

    def __invert__(self) -> "NumberSet":
        gaps = []
        low, low_closed = -math.inf, True
        for interval in self.intervals:
            gap = Interval(low, interval.low, low_closed, not interval.low_closed)
            if interval.low != -math.inf and gap.first <= gap.last:
                gaps.append(gap)
            low, low_closed = interval.high, not interval.high_closed
        if low != math.inf:
            gaps.append(Interval(low, math.inf, low_closed))
        return NumberSet(tuple(gaps), not self.missing)

    def __contains__(self, value: object) -> bool:
        if value is None:
            return self.missing
        assert isinstance(value, int | float)
        return any(interval.first <= value <= interval.last for interval in self.intervals)

    @property
    def is_empty(self) -> bool:
        return not self.intervals and not self.missing

    def with_missing(self, missing: bool) -> "NumberSet":
        return NumberSet(self.intervals, missing)


@dataclass(frozen=True, slots=True)
class CategorySet(_SetAlgebra):
    """The listed categories or, if negated, every other one, unseen ones included."""

    listed: frozenset[Category] = frozenset()
    negated: bool = False
    missing: bool = False

    def __post_init__(self) -> None:
        # No boolean is unseen, so "not true" has to equal "false".
        if isinstance(next(iter(self.listed), None), bool):
            accepted = _BOOLEANS - self.listed if self.negated else self.listed
            object.__setattr__(self, "negated", accepted == _BOOLEANS)
            object.__setattr__(self, "listed", frozenset() if self.negated else accepted)

    def __and__(self, other: "ValueSet") -> "CategorySet":
        assert isinstance(other, CategorySet)
        if self.negated:
            listed = self.listed | other.listed if other.negated else other.listed - self.listed
        else:
            listed = self.listed - other.listed if other.negated else self.listed & other.listed
        return CategorySet(listed, self.negated and other.negated, self.missing and other.missing)

    def __invert__(self) -> "CategorySet":
        return CategorySet(self.listed, not self.negated, not self.missing)

    def __contains__(self, value: object) -> bool:
        return self.missing if value is None else (value in self.listed) != self.negated

    @property
    def is_empty(self) -> bool:
        return not (self.listed or self.negated or self.missing)

    def with_missing(self, missing: bool) -> "CategorySet":
        return CategorySet(self.listed, self.negated, missing)


ValueSet = NumberSet | CategorySet


def excluding(values: ValueSet) -> ValueSet:
    """Every present value outside `values`."""
    return (~values).with_missing(False)
