"""The one form of every model: terms that add up, a link that reads their sum, and a decision.

| kind | terms | link | decision |
| --- | --- | --- | --- |
| rule list, risk list, regression list | none | none | first match |
| points scorecard | lists of whole points | points, on a scale | first match on the inputs and the total |
| boosting, Bayes, imported classifier | lists of points per class; densities; slopes | softmax, share | the highest |
| additive model, rate table, imported regressor | lists of numbers; slopes | sum, product, exp, logistic | computed |
"""

from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from typing import Any

from rulec.core.assertions import Assertion
from rulec.core.bands import as_cuts
from rulec.core.baseline import Baseline
from rulec.core.errors import RulecError
from rulec.core.probabilities import Stated, of_every_class
from rulec.core.rules import Provenance, Rule, RuleBase, RuleList
from rulec.core.scale import Scale
from rulec.core.schema import Feature, Kind, Label, Schema
from rulec.core.terms import PointList, Slope, Term
from rulec.core.validation import Validation


class Link(StrEnum):
    """What the sums of the terms mean. The values are the words of the rule language, and fingerprints hash them."""

    NONE = "none"  # Nothing is added up.
    SOFTMAX = "softmax"
    SHARE = "share"
    POINTS = "points"  # Whole points for the ranked class, whose total the decision tests.
    SUM = "sum"
    PRODUCT = "product"  # The terms are factors, and all are lists.
    EXP = "exp"
    LOGISTIC = "logistic"


@dataclass(frozen=True)
class FirstMatch:
    """The first rule that holds decides. Knock-outs test inputs alone, and precede bands, which test the `total`."""

    rules: tuple[Rule, ...]
    default: Rule
    total: str = ""

    @classmethod
    def of(cls, with_default: Iterable[Rule], total: str = "") -> "FirstMatch":
        *rules, default = with_default
        return cls(tuple(rules), default, total)


@dataclass(frozen=True)
class Highest:
    """The class with the highest sum wins. `ties` win a tie, in that order, before the others do in theirs."""

    ties: tuple[Label, ...] = ()


@dataclass(frozen=True)
class Computed:
    """The number that the link gives is the answer."""


@dataclass(frozen=True)
class Policy:
    """What people know a model by. No answer depends on it."""

    title: str = ""
    owner: str = ""
    version: str = ""

    def __bool__(self) -> bool:
        return bool(self.title or self.owner or self.version)


@dataclass(frozen=True)
class Authored:
    """The inputs that a policy's text declares, those whose categories it lists, and its settings. They stay in it."""

    inputs: frozenset[str] = frozenset()
    categories: frozenset[str] = frozenset()
    settings: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Model(RuleBase):
    """`settings` are those that shaped it, where not the default. If a class is `ranked`, each decision has a score:
    its rule's own or, below the total of a card that has a `scale`, the one that follows from that.

    Every property answers for every kind: a rule list has no terms, all its rules are knock-outs, and its only band is
    the default; where the sums alone decide, there are neither.
    """

    terms: tuple[Term, ...]
    link: Link
    decision: FirstMatch | Highest | Computed
    _: KW_ONLY
    ranked: Label | None = None
    scale: Scale | None = None
    sharing: Stated = ()  # In what proportion the other classes share what a scale's score leaves.
    assertions: tuple[Assertion, ...] = ()
    policy: Policy = field(default_factory=Policy, compare=False)
    settings: Mapping[str, Any] = field(default_factory=dict, compare=False)
    authored: Authored = field(default_factory=Authored, compare=False, repr=False)
    baseline: Baseline | None = field(default=None, compare=False, repr=False)
    validation: Validation | None = field(default=None, compare=False, repr=False)
    provenance: Provenance | None = field(default=None, compare=False)
    comments: tuple[str, ...] = field(default=(), compare=False)

    @classmethod
    def of(cls, rules: RuleList, *, ranked: Label | None = None, comments: tuple[str, ...] = ()) -> "Model":
        return cls(
            rules.schema, (), Link.NONE, FirstMatch(rules.rules, rules.default), ranked=ranked, comments=comments
        )

    @property
    def ranks_money(self) -> bool:
        """Whether its rules are in order of expected money, so that their scores need not fall."""
        return self.ranked is not None and "value" in self.settings

    @property
    def is_additive(self) -> bool:
        """Whether it is a scorecard. One of points may have no terms."""
        return self.link is not Link.NONE

    @property
    def has_total(self) -> bool:
        return self.link is Link.POINTS

    @property
    def total(self) -> str:
        """The name under which bands test the sum of the points."""
        return self.decision.total if isinstance(self.decision, FirstMatch) else ""

    @property
    def ties(self) -> tuple[Label, ...]:
        return self.decision.ties if isinstance(self.decision, Highest) else ()

    @property
    def precedence(self) -> list[int]:
        """The classes' positions, in the order in which they win ties."""
        return [self.schema.class_index[label] for label in dict.fromkeys((*self.ties, *self.schema.classes))]

    @cached_property
    def decision_rules(self) -> tuple[Rule, ...]:
        """The rules that give a row its answer, the default last."""
        return (*self.decision.rules, self.decision.default) if isinstance(self.decision, FirstMatch) else ()

    @cached_property
    def decision_schema(self) -> Schema:
        """What those rules may test: the inputs, and any total."""
        return with_total(self.schema, self.total) if self.has_total else self.schema

    @cached_property
    def decision_list(self) -> RuleList:
        """Only for a model that has `decision_rules`."""
        return RuleList.of(self.decision_schema, self.decision_rules)

    def with_decision_rules(self, with_default: Iterable[Rule]) -> "Model":
        return replace(self, decision=FirstMatch.of(with_default, self.total))

    def with_list(self, rules: RuleList) -> "Model":
        """With what a pass or a search made of its `decision_list`."""
        return self.with_decision_rules(rules.with_default)

    @cached_property
    def knock_outs(self) -> tuple[Rule, ...]:
        rules = self.decision_rules[:-1]
        return tuple(rule for rule in rules if rule.conditions[0].feature != self.total) if self.has_total else rules

    @property
    def bands(self) -> tuple[Rule, ...]:
        return self.decision_rules[len(self.knock_outs) :]

    def score_at(self, rule: Rule, total: float | None) -> float | None:
        """That of a row which this rule decides."""
        if rule.score:
            return rule.score.value
        return None if self.scale is None or total is None else self.scale.score(float(total))

    def mean_score(self, rule: Rule) -> float | None:
        """Over the rows that the rule decides. A cut-off's is known only from its figures."""
        if rule.score:
            return rule.score.value
        if not (self.scale and rule.stated):
            return None
        return rule.stated.probability if rule.outcome == self.ranked else round(1 - rule.stated.probability, 12)

    def score_interval(self, rule: Rule) -> tuple[float, float] | None:
        """For the ranked class, where the rule's own interval is for the class that it gives."""
        if rule.interval is None or rule.outcome == self.ranked:
            return rule.interval
        return (1 - rule.interval[1], 1 - rule.interval[0]) if len(self.schema.classes) == 2 else None

    def is_scaled(self, rule: Rule) -> bool:
        """Whether this rule of the decision is a cut-off, which leaves the score to the scale."""
        return self.scale is not None and not rule.score

    def shares_of_rest(self, rule: Rule) -> tuple[float, ...]:
        """For a cut-off, each class's part of what the score leaves."""
        assert self.ranked is not None
        if parts := dict(self.sharing):
            return tuple(parts.get(label, 0.0) / sum(parts.values()) for label in self.schema.classes)
        return of_every_class(((self.ranked, 0.0),), rule.label, self.schema.classes)

    def own_share_of_rest(self, rule: Rule) -> float:
        return self.shares_of_rest(rule)[self.schema.class_index[rule.label]]

    @property
    def total_range(self) -> tuple[int, int]:
        """The least and the most that the lists can add up to."""
        return sum(min(each.amounts) for each in self.lists), sum(max(each.amounts) for each in self.lists)

    @property
    def average_total(self) -> float | None:
        """Known if each list whose points vary states its average."""
        if any(each.average is None and len(set(each.amounts)) > 1 for each in self.lists):
            return None
        return sum(each.amounts[0] if each.average is None else each.average for each in self.lists)

    @property
    def favours_ranked(self) -> bool:
        average = self.average_total
        return self.scale is not None and average is not None and self.scale.favours_ranked(average)

    @property
    def lists(self) -> list[PointList]:
        return [term for term in self.terms if isinstance(term, PointList)]

    @property
    def slopes(self) -> list[Slope]:
        return [term for term in self.terms if isinstance(term, Slope)]

    @cached_property
    def rules(self) -> tuple[Rule, ...]:
        """Those that test inputs."""
        return (*self.knock_outs, *(rule for each in self.lists for rule in each.rules[:-1]))

    @property
    def with_default(self) -> tuple[Rule, ...]:
        """Every rule, in the order of the file."""
        return (*self.knock_outs, *(rule for each in self.lists for rule in each.rules), *self.bands)

    @property
    def in_cuts(self) -> "Model":
        """A bound that the line above implies is no further condition."""
        return replace(self, terms=tuple(map(as_cuts, self.lists))) if self.has_total else self

    @property
    def condition_count(self) -> int:
        return sum(rule.condition_count for rule in self.in_cuts.rules) + len(self.slopes)

    def _tested(self) -> Iterable[Rule]:
        return self.rules

    def _deciding(self) -> Iterable[Rule]:
        return self.decision_rules

    @cached_property
    def _used_names(self) -> frozenset[str]:
        return super()._used_names | {term.feature for term in self.terms if not isinstance(term, PointList)}


def with_total(schema: Schema, total: str) -> Schema:
    return replace(schema, features=(*schema.features, Feature(total, Kind.NUMBER)))


def require_rule_list(model: Model, job: str) -> Model:
    """For a job that takes the decision to be the whole model, as pruning does."""
    if model.is_additive:
        raise _refusal(job)
    return model


def require_first_match(model: Model, job: str) -> Model:
    """For a job that needs the rule which decides a row. Points have one too."""
    if not model.decision_rules:
        raise _refusal(job)
    return model


def _refusal(job: str) -> RulecError:
    return RulecError(
        f"This is a scorecard, in which no single rule decides, so {job} cannot apply. To get a rule list that "
        "stands in for it, run `rulec import` on it with --data."
    )
