"""A scorecard: terms that each award points per class. The highest total wins."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, TypeVar

from rulec.core.errors import RulecError, Span
from rulec.core.rules import Condition, Logic, Provenance, Rule, RuleList
from rulec.core.schema import Label, Schema

# Terms are added in order within groups of this many, and then the groups are. Engines cap the length of a sum.
GROUP = 128
# Points, means, variances and distances from a mean stay within this, so nothing overflows on any engine.
FAR = 1e100

Link = Literal["softmax", "share"]
Points = tuple[tuple[int, float], ...]  # Positions of classes, ascending, each with its points.
Item = TypeVar("Item")


def points_of(per_class: Iterable[float]) -> Points:
    return tuple((index, float(points)) for index, points in enumerate(per_class) if points)


def log_points(chance: float) -> float:
    """Points are finite, so what cannot be gets so few that exp gives 0."""
    return math.log(chance) if chance > 0 else -1e6


def award(rule_id: str, conditions: tuple[Condition, ...], points: Points, schema: Schema) -> Rule:
    """A rule of a scorecard. Its outcome is the class that it favours."""
    given = dict(points)
    best = max(range(len(schema.classes)), key=lambda index: given.get(index, 0.0))
    return Rule(rule_id, conditions, schema.classes[best])


@dataclass(frozen=True)
class PointList:
    """The first rule that holds awards its points. The last has no conditions."""

    id: str
    rules: tuple[Rule, ...]
    points: tuple[Points, ...]
    comments: tuple[str, ...] = field(default=(), compare=False)

    @classmethod
    def of(cls, name: str, awards: Sequence[tuple[tuple[Condition, ...], Points]], schema: Schema) -> "PointList":
        rules = (award(f"{name}.{number}", *each, schema) for number, each in enumerate(awards, 1))
        return cls(name, tuple(rules), tuple(points for _, points in awards))

    def as_list(self, schema: Schema) -> RuleList:
        return RuleList(schema, self.rules[:-1], self.rules[-1])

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


Term = PointList | Normal


@dataclass(frozen=True)
class Scorecard(Logic):
    """`ties` are the classes that win a tie, in that order, before the others do in theirs."""

    terms: tuple[Term, ...]
    link: Link = "softmax"
    ties: tuple[Label, ...] = ()
    provenance: Provenance | None = field(default=None, compare=False)
    comments: tuple[str, ...] = field(default=(), compare=False)

    @property
    def lists(self) -> list[PointList]:
        return [term for term in self.terms if isinstance(term, PointList)]

    @property
    def with_default(self) -> tuple[Rule, ...]:
        return tuple(rule for each in self.lists for rule in each.rules)

    @cached_property
    def rules(self) -> tuple[Rule, ...]:
        return tuple(rule for each in self.lists for rule in each.rules[:-1])

    @property
    def precedence(self) -> list[int]:
        """The classes' positions, in the order in which they win ties."""
        return [self.schema.class_index[label] for label in dict.fromkeys((*self.ties, *self.schema.classes))]

    def _tested(self) -> Iterable[Rule]:
        return self.rules

    def _used_names(self) -> set[str]:
        return super()._used_names() | {term.feature for term in self.terms if isinstance(term, Normal)}


Model = RuleList | Scorecard


def grouped(items: Sequence[Item]) -> list[Sequence[Item]]:
    return [items[start : start + GROUP] for start in range(0, len(items), GROUP)]


def only_list(model: Model, job: str) -> RuleList:
    if isinstance(model, Scorecard):
        raise RulecError(
            f"This is a scorecard, in which no single rule decides, so {job} cannot apply. To get a rule list that "
            "stands in for it, run `rulec import` on it with --data."
        )
    return model
