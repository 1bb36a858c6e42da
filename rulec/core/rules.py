"""The rule AST. Spans, comments, statistics and probabilities take no part in equality."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import nan
from typing import Literal, NamedTuple

from rulec.core.clauses import Clause, clauses
from rulec.core.errors import RulecError, Span, counted, shown
from rulec.core.estimate import ConfidenceBound, exact_interval
from rulec.core.outcomes import Outcome, ValueOf
from rulec.core.probabilities import Stated, left_by, of_every_class
from rulec.core.schema import Feature, Label, Schema
from rulec.core.values import Category, CategorySet, ValueSet

DEFAULT_ID = "default"


@dataclass(frozen=True)
class Condition:
    feature: str
    values: ValueSet

    def __hash__(self) -> int:
        return self._hash

    def __reduce__(self) -> tuple[type["Condition"], tuple[str, ValueSet]]:
        """Without the hash, which differs in another process."""
        return Condition, (self.feature, self.values)

    @cached_property
    def _hash(self) -> int:
        """The searches look each condition up many times."""
        return hash((self.feature, self.values))

    @cached_property
    def clauses(self) -> tuple[Clause, ...]:
        return clauses(self.values)

    @cached_property
    def count(self) -> int:
        return sum(len(clause.comparisons) for clause in self.clauses)


def merge(conditions: Iterable[Condition]) -> tuple[Condition, ...]:
    """One condition per feature, in order of first mention."""
    merged: dict[str, Condition] = {}
    for condition in conditions:
        earlier = merged.get(condition.feature)
        merged[condition.feature] = replace(earlier, values=earlier.values & condition.values) if earlier else condition
    return tuple(merged.values())


class Expected(NamedTuple):
    """What to expect among new rows that a rule decides, and its 95% interval: the share of its class, or the mean."""

    probability: float
    low: float
    high: float


@dataclass(frozen=True)
class RuleStatistics:
    """The target's statistics of the rows that a rule matches and decides: weighted counts in the schema's class
    order, or a number's weight, sum and squares.

    If it `is_moved`, the rules above have changed, so it matches the same rows but may decide others.
    """

    matched: tuple[float, ...]
    decided: tuple[float, ...]
    estimate: float
    expected: Expected | None = None
    is_moved: bool = field(default=False, kw_only=True)
    own: int = field(kw_only=True)  # Where the rule's class stands in the counts.

    def class_shares(self, counts: tuple[float, ...]) -> tuple[float, ...]:
        """With no rows, its own class is certain."""
        total = sum(counts)
        return tuple(count / total if total else float(at == self.own) for at, count in enumerate(counts))


class Score(NamedTuple):
    """The probability that a rule of a ranked file gives the ranked class. It is part of the answer."""

    label: Label
    value: float


@dataclass(frozen=True)
class Rule:
    """IF all conditions hold THEN the outcome. The default is the rule with no conditions.

    `shares` are the probabilities that it states besides any score; without one, that of its own class comes first.
    It `is_stale` if it was edited after it was measured. It then has no statistics, and only a score still counts.
    """

    id: str
    conditions: tuple[Condition, ...]
    outcome: Outcome
    reason: str | None = None
    statistics: RuleStatistics | None = field(default=None, compare=False)
    comments: tuple[str, ...] = field(default=(), compare=False)
    span: Span | None = field(default=None, compare=False, repr=False)
    locked: bool = False
    allowed: tuple[str, ...] = ()  # The codes of findings that are silenced for it.
    score: Score | None = None
    shares: Stated = field(default=(), compare=False)
    is_stale: bool = field(default=False, compare=False)

    @property
    def is_fixed(self) -> bool:
        """Whether it gives every row the same class or number."""
        return isinstance(self.outcome, Label)

    @property
    def label(self) -> Label:
        """The outcome, for a job that needs it to be fixed."""
        if not isinstance(self.outcome, Label):
            raise self.refusal("this job")
        return self.outcome

    def refusal(self, job: str) -> RulecError:
        given = f"the value of {shown(self.outcome.name)}" if isinstance(self.outcome, ValueOf) else "a missing value"
        return RulecError(f"Rule {self.id} gives {given}, and {job} needs a fixed class or number from every rule.")

    @property
    def answer(self) -> tuple[Outcome, Score | None]:
        """Two rules that have the same answer can stand in for each other."""
        return self.outcome, self.score

    @property
    def stated_probabilities(self) -> Stated:
        return (self.score, *self.shares) if self.score else self.shares

    @property
    def is_withheld(self) -> bool:
        """Whether its rows get no probabilities."""
        return self.is_stale and not (self.score or self.gives_number)

    @property
    def current(self) -> RuleStatistics | None:
        """Its statistics, as long as it decides the rows that it did."""
        return self.statistics if self.statistics and not self.statistics.is_moved else None

    @property
    def estimate(self) -> float | None:
        """The pessimistic accuracy, which ranks rules on the rows that chose them. None if unmeasured or edited."""
        return self.statistics.estimate if self.statistics else None

    @property
    def support(self) -> float | None:
        """The weighted number of rows that the rule matches; None when `estimate` is."""
        return self.weight_of(self.statistics.matched) if self.statistics else None

    @property
    def gives_number(self) -> bool:
        return isinstance(self.outcome, float)

    def weight_of(self, statistics: tuple[float, ...]) -> float:
        return statistics[0] if self.gives_number else sum(statistics)

    @property
    def stated(self) -> Expected | None:
        """What its current figures promise for new rows."""
        return self.current.expected if self.current else None

    @property
    def probability(self) -> float | None:
        """The share of its class to expect among new rows that it decides; None if the rule was edited."""
        if self.gives_number or not self.is_fixed:
            return None
        if not (stated := self.stated_probabilities) and self.stated:
            return self.stated.probability  # A cut-off's is the mean of its rows'.
        return None if self.is_stale else dict(stated).get(self.label, float(left_by(stated)))

    @property
    def interval(self) -> tuple[float, float] | None:
        """A 95% interval for `probability` or the mean; None with no figures, or after an edit to it or one above."""
        if self.stated:
            return self.stated.low, self.stated.high
        if (figures := self.current) and not self.gives_number:
            return exact_interval(figures.decided[figures.own], sum(figures.decided))
        return None

    @cached_property
    def condition_count(self) -> int:
        return sum(condition.count for condition in self.conditions)

    def probabilities(self, classes: tuple[Label, ...]) -> tuple[float, ...]:
        """As it states them: NaN if they are withheld, and certainty if it states none. All back ends ask here."""
        if self.is_withheld:
            return (nan,) * len(classes)
        return of_every_class(self.stated_probabilities, self.label, classes)

    def confidence(self, schema: Schema) -> float:
        """The probability of its own outcome."""
        return float(self.probabilities(schema.classes)[schema.class_index[self.label]])


RowRole = Literal["training", "validation", "pruning", "reference", "mixed"]
Change = Literal["edited", "pruned again", "refitted"]


@dataclass(frozen=True)
class Provenance:
    """Where the rules came from, and which rows their figures count."""

    origin: str
    role: RowRole = "training"
    rows: int = 0
    confidence_bound: ConfidenceBound = field(default_factory=ConfidenceBound)
    data: tuple[str, ...] = ()  # Fingerprints of every table that shaped the rules.
    is_weighted: bool = False
    optimism: float = 0.0  # How far the search may have fitted those rows' noise; see evaluate/figures.py.
    last_change: Change | None = None

    def after(self, change: Change) -> "Provenance":
        """`origin` is only for people to read, so it is told as well."""
        return (
            self if change == self.last_change else replace(self, origin=f"{self.origin}, {change}", last_change=change)
        )

    @property
    def counted_rows(self) -> str:
        return counted(self.rows, f"{self.role} row")


@dataclass(frozen=True)
class RuleBase:
    """Rules over a schema, and the inputs that they use."""

    schema: Schema

    def _tested(self) -> Iterable[Rule]:
        raise NotImplementedError

    def _deciding(self) -> Iterable[Rule]:
        raise NotImplementedError

    @cached_property
    def is_fixed(self) -> bool:
        """Whether no rule gives an input's value or a missing one. Only a plain list can."""
        return all(rule.is_fixed for rule in self._deciding())

    def require_fixed(self, job: str) -> None:
        for rule in self._deciding():
            if not rule.is_fixed:
                raise rule.refusal(job)

    @cached_property
    def given_names(self) -> frozenset[str]:
        """The inputs whose values rules give."""
        return frozenset(rule.outcome.name for rule in self._deciding() if isinstance(rule.outcome, ValueOf))

    @property
    def condition_count(self) -> int:
        return sum(rule.condition_count for rule in self._tested())

    @property
    def conditions(self) -> Iterator[Condition]:
        return (condition for rule in self._tested() for condition in rule.conditions)

    @cached_property
    def _used_names(self) -> frozenset[str]:
        return frozenset(condition.feature for condition in self.conditions) | self.given_names

    @property
    def used_features(self) -> tuple[Feature, ...]:
        """The columns that a row must have: those that rules test, and those behind the derived inputs that they do."""
        return tuple(feature for feature in self.schema.behind(self._used_names) if not feature.derivation)

    @property
    def derived_features(self) -> tuple[Feature, ...]:
        """Those that have to be worked out, in order."""
        if not self.schema.derived:
            return ()
        return tuple(feature for feature in self.schema.behind(self._used_names) if feature.derivation)

    @property
    def tested_features(self) -> tuple[Feature, ...]:
        """Those that rules name, derived or not."""
        used = self._used_names
        return tuple(feature for feature in self.schema.features if feature.name in used)

    @property
    def mentioned_categories(self) -> dict[str, set[Category]]:
        mentioned: dict[str, set[Category]] = {}
        for condition in self.conditions:
            if isinstance(condition.values, CategorySet):
                mentioned.setdefault(condition.feature, set()).update(condition.values.listed)
        return mentioned


@dataclass(frozen=True)
class RuleList(RuleBase):
    """A decision list: the first match decides, or else the default. Passes and searches work on these."""

    rules: tuple[Rule, ...]
    default: Rule

    @classmethod
    def of(cls, schema: Schema, with_default: Iterable[Rule]) -> "RuleList":
        *rules, default = with_default
        return cls(schema, tuple(rules), default)

    def _tested(self) -> Iterable[Rule]:
        return self.rules

    def _deciding(self) -> Iterable[Rule]:
        return self.with_default

    @property
    def with_default(self) -> tuple[Rule, ...]:
        return (*self.rules, self.default)

    def with_rules(self, rules: Iterable[Rule]) -> "RuleList":
        return replace(self, rules=tuple(rules))
