"""The terms of an additive model, which each award points per class. A number has one sum, at position 0."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeVar

from rulec.core.errors import Span
from rulec.core.rules import Condition, Rule, RuleList
from rulec.core.schema import Schema

# Terms are added in order within groups of this many, and then the groups are. Engines cap the length of a sum.
GROUP = 128
# Points, means, variances and distances from a mean stay within this, so nothing overflows on any engine.
FAR = 1e100

# Whole points within this add up exactly in any order, even as 32-bit integers in a card of 2,000 lists.
MOST_POINTS = 1_000_000

# A sum is cut off here before exp, beyond which some engines fail.
MOST_EXPONENT = 700.0
BASE_ID = "base"

Points = tuple[tuple[int, float], ...]  # Positions of classes, ascending, each with its points.
Item = TypeVar("Item")


def points_of(per_class: Iterable[float]) -> Points:
    return tuple((index, float(points)) for index, points in enumerate(per_class) if points)


def log_points(chance: float) -> float:
    """Points are finite, so what cannot be gets so few that exp gives 0."""
    return math.log(chance) if chance > 0 else -1e6


def award(rule_id: str, conditions: tuple[Condition, ...], points: Points, schema: Schema) -> Rule:
    """A rule of a scorecard. Its outcome is the class that it favours, or the amount itself."""
    given = dict(points)
    if schema.is_numeric:
        return Rule(rule_id, conditions, given.get(0, 0.0))
    best = max(range(len(schema.classes)), key=lambda index: given.get(index, 0.0))
    return Rule(rule_id, conditions, schema.classes[best])


@dataclass(frozen=True)
class PointList:
    """The first rule that holds awards its points. The last has no conditions.

    On a scorecard of points, reasons are measured from the `average` row's points, and give the `code` and `text`.
    """

    id: str
    rules: tuple[Rule, ...]
    points: tuple[Points, ...]
    comments: tuple[str, ...] = field(default=(), compare=False)
    average: float | None = None
    code: str = ""
    text: str = ""

    @classmethod
    def of(cls, name: str, awards: Sequence[tuple[tuple[Condition, ...], Points]], schema: Schema) -> "PointList":
        rules = (award(f"{name}.{number}", *each, schema) for number, each in enumerate(awards, 1))
        return cls(name, tuple(rules), tuple(points for _, points in awards))

    @classmethod
    def base(cls, amount: float, schema: Schema) -> "PointList":
        """What every row starts from: a list that has only its last line."""
        return cls.of(BASE_ID, [((), points_of([amount]))], schema)

    def as_list(self, schema: Schema) -> RuleList:
        return RuleList.of(schema, self.rules)

    @cached_property
    def by_class(self) -> dict[int, list[float]]:
        """For each class that gets any points, those of every rule."""
        found: dict[int, list[float]] = {}
        for position, points in enumerate(self.points):
            for index, value in points:
                if index not in found:
                    found[index] = [0.0] * len(self.rules)
                found[index][position] = value
        return found

    @cached_property
    def amounts(self) -> list[int]:
        """In a scorecard of points, what each rule adds."""
        return [int(points[0][1]) if points else 0 for points in self.points]

    @cached_property
    def numbers(self) -> list[float]:
        """Where the target is a number, what each rule adds or multiplies by."""
        return self.by_class.get(0, [0.0] * len(self.rules))

    @cached_property
    def inputs(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(condition.feature for rule in self.rules for condition in rule.conditions))

    def plain_name(self, schema: Schema) -> str:
        """What its input is called, if it tests one that is called anything, and otherwise its id."""
        return (schema.by_name[self.inputs[0]].called if len(self.inputs) == 1 else "") or self.id


@dataclass(frozen=True)
class Normal:
    """Awards each class the log of a normal density at the column's value, and nothing if that is missing."""

    feature: str
    means: tuple[float, ...]
    variances: tuple[float, ...]
    comments: tuple[str, ...] = field(default=(), compare=False)
    span: Span | None = field(default=None, compare=False, repr=False)

    @property
    def curves(self) -> list[tuple[float, float, float]]:
        """Each class's mean, peak and width: its points are peak - distance * distance / width."""
        pairs = zip(self.means, self.variances, strict=True)
        return [(mean, -math.log(2 * math.pi * variance) / 2, 2 * variance) for mean, variance in pairs]


@dataclass(frozen=True)
class Slope:
    """Awards its points for each unit of the column above `origin`, and nothing if that is missing.

    It is flat below `low` and above `high`. It counts from `above`, or else from `low`, or else from 0.
    """

    feature: str
    points: Points
    low: float = -FAR
    high: float = FAR
    above: float | None = None
    comments: tuple[str, ...] = field(default=(), compare=False)
    span: Span | None = field(default=None, compare=False, repr=False)

    @property
    def origin(self) -> float:
        if self.above is not None:
            return self.above
        return self.low if self.low > -FAR else 0.0

    def counted_from(self, origin: float) -> "Slope":
        """Only an origin that differs is stated, so that slopes which count alike are equal."""
        return self if origin == self.origin else replace(self, above=origin + 0.0)


Term = PointList | Normal | Slope


def grouped(items: Sequence[Item]) -> list[Sequence[Item]]:
    return [items[start : start + GROUP] for start in range(0, len(items), GROUP)]
