"""A scorecard: terms that each award points per class. The highest total wins, or else rules on the total decide."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, TypeVar

from rulec.core.errors import RulecError, Span
from rulec.core.rules import Condition, Logic, Provenance, Rule, RuleList
from rulec.core.schema import Feature, Kind, Label, Schema

# Terms are added in order within groups of this many, and then the groups are. Engines cap the length of a sum.
GROUP = 128
# Points, means, variances and distances from a mean stay within this, so nothing overflows on any engine.
FAR = 1e100

# Whole points within this add up exactly in any order, even as 32-bit integers in a card of 2,000 lists.
MOST_POINTS = 1_000_000
NAMED_INPUTS = 3  # So many lists make the reason for an answer.

Link = Literal["softmax", "share", "points"]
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

    @cached_property
    def amounts(self) -> list[int]:
        """In a scorecard of points, what each rule adds."""
        return [int(points[0][1]) if points else 0 for points in self.points]

    @property
    def costs(self) -> list[tuple[int, str]]:
        """For each rule, what it adds beyond the least that the list can, and how a reason names it."""
        least = min(self.amounts)
        names = (rule.reason or self.id or rule.id for rule in self.rules)
        return [(each - least, name) for each, name in zip(self.amounts, names, strict=True)]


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
    """`ties` are the classes that win a tie, in that order, before the others do in theirs.

    With the link "points", the terms are lists that award whole points to the ranked class, and their sum is named
    `total`. The first of the `answering` rules that holds then decides: knock-outs, which test inputs alone, and then
    bands, which test the total alone.
    """

    terms: tuple[Term, ...]
    link: Link = "softmax"
    ties: tuple[Label, ...] = ()
    provenance: Provenance | None = field(default=None, compare=False)
    comments: tuple[str, ...] = field(default=(), compare=False)
    total: str = ""
    answering: tuple[Rule, ...] = ()

    @property
    def deciders(self) -> tuple[Rule, ...]:
        return self.answering

    @cached_property
    def decisions(self) -> RuleList | None:
        """The deciders as a list, for which the total is one more input."""
        if not self.answering:
            return None
        *rules, default = self.answering
        return RuleList(with_total(self.schema, self.total), tuple(rules), default, self.provenance, ranked=self.ranked)

    def with_deciders(self, deciders: Iterable[Rule]) -> "Scorecard":
        return replace(self, answering=tuple(deciders))

    @property
    def knock_outs(self) -> tuple[Rule, ...]:
        return tuple(rule for rule in self.answering[:-1] if rule.conditions[0].feature != self.total)

    @property
    def bands(self) -> tuple[Rule, ...]:
        return self.answering[len(self.knock_outs) :]

    @property
    def lists(self) -> list[PointList]:
        return [term for term in self.terms if isinstance(term, PointList)]

    @property
    def with_default(self) -> tuple[Rule, ...]:
        return (*self.knock_outs, *(rule for each in self.lists for rule in each.rules), *self.bands)

    @cached_property
    def rules(self) -> tuple[Rule, ...]:
        """Those that test inputs."""
        return (*self.knock_outs, *(rule for each in self.lists for rule in each.rules[:-1]))

    @property
    def precedence(self) -> list[int]:
        """The classes' positions, in the order in which they win ties."""
        return [self.schema.class_index[label] for label in dict.fromkeys((*self.ties, *self.schema.classes))]

    def _tested(self) -> Iterable[Rule]:
        return self.rules

    def _used_names(self) -> set[str]:
        return super()._used_names() | {term.feature for term in self.terms if isinstance(term, Normal)}


Model = RuleList | Scorecard


def with_total(schema: Schema, total: str) -> Schema:
    return replace(schema, features=(*schema.features, Feature(total, Kind.NUMBER)))


def grouped(items: Sequence[Item]) -> list[Sequence[Item]]:
    return [items[start : start + GROUP] for start in range(0, len(items), GROUP)]


def only_list(model: Model, job: str) -> RuleList:
    if isinstance(model, Scorecard):
        raise RulecError(
            f"This is a scorecard, in which no single rule decides, so {job} cannot apply. To get a rule list that "
            "stands in for it, run `rulec import` on it with --data."
        )
    return model


def with_deciders(model: Model, job: str) -> Model:
    """A rule list, or a scorecard of points."""
    return model if model.deciders else only_list(model, job)
