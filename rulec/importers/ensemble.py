"""What the importers of additive models share: from trees, tables and slopes to a scorecard."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np

from rulec.core import limits
from rulec.core.errors import RulecError, listing, shown
from rulec.core.model import Computed, Highest, Link, Model
from rulec.core.rules import Condition, Provenance, merge
from rulec.core.schema import Kind, Label, Schema, Value, free_name
from rulec.core.steps import FLOAT32, Lookup
from rulec.core.target import LossName
from rulec.core.terms import BASE_ID, FAR, Normal, PointList, Points, Slope, Term
from rulec.core.values import Interval, NumberSet, ValueSet
from rulec.importers.derived import Coding, Derived, Sources
from rulec.importers.pieces import Effect
from rulec.importers.sklearn.pipeline import Matrix


class Fork(NamedTuple):
    """The `values` of the column go left."""

    column: Derived
    values: ValueSet
    left: int
    right: int


Leaf = Mapping[int, float]  # Points, by the model's own number for the class. A regressor's are at 0.
RawTree = Mapping[int, Fork | Leaf]  # The root is node 0.
Awards = list[tuple[tuple[Condition, ...], Leaf]]
RawTerm = tuple[str, Awards] | Normal | Slope  # A list comes with its name.


class Objective(NamedTuple):
    """How a regressor turns its sum into the answer, and the nearest of rulec's losses to its own."""

    link: Link
    loss: LossName = "squared"


IDENTITY, LOGISTIC = Objective(Link.SUM), Objective(Link.LOGISTIC)
POISSON, GAMMA = Objective(Link.EXP, "poisson"), Objective(Link.EXP, "gamma")


@dataclass
class Ensemble:
    """`names` and `classes` are the model's own, in its order. A regressor has no classes."""

    model: Any
    source: str
    names: Sequence[str]
    classes: Sequence[Any]
    class_link: ClassVar[Link] = Link.SOFTMAX
    rounding: ClassVar[float] = 2.0**-52  # Of the model's own sums.
    has_underscored_names: ClassVar[bool] = False

    def __post_init__(self) -> None:
        """Refuses what cannot be read."""

    @property
    def objective(self) -> Objective:
        return IDENTITY

    @property
    def offset_note(self) -> str:
        """What to know if it was fitted with an offset for each row, as rates often are. No model records that."""
        return ""

    @property
    def lone_position(self) -> int:
        """Where a model of one score puts it. Between two classes, it is the second's lead."""
        return 1 if self.classes else 0

    def runnable(self, whole: Any) -> Any:
        """The user's `whole` model, as an object with `predict` and, among classes, `predict_proba`."""
        return whole

    @property
    def last_wins_ties(self) -> bool:
        return False

    def columns(self, matrix: Matrix) -> Sequence[Derived]:
        """As the trees read them."""
        return [each.then(FLOAT32) for each in matrix.columns]

    def base(self) -> Leaf:
        return {}

    def trees(self, columns: Sequence[Derived]) -> Iterator[RawTree]:
        yield from ()

    def other_terms(self, columns: Sequence[Derived], sources: Sources) -> Iterator[RawTerm]:
        yield from ()

    def per_class(self, scores: Sequence[float]) -> Leaf:
        return {self.lone_position: scores[0]} if len(scores) == 1 else dict(enumerate(scores))

    def scorecard(
        self, schema: Schema, labels: Sequence[Label], sources: Sources, columns: Sequence[Derived], origin: Provenance
    ) -> Model:
        positions = [schema.class_index[label] for label in labels] or [0]

        def points(leaf: Leaf) -> Points:
            if not all(abs(each) <= FAR for each in leaf.values()):
                raise RulecError(f"The {self.source} holds scores such as {listing(leaf.values(), 3)}. Fit it again.")
            return tuple(sorted((positions[index], float(each)) for index, each in leaf.items() if each))

        trees = list(self.trees(columns))
        limits.TERMS.require(len(trees) + 1, f"The {self.source}")
        tests = [(each.column, each.values) for tree in trees for each in tree.values() if isinstance(each, Fork)]
        conditions = dict(zip(tests, sources.conditions(tests), strict=True))
        raw: list[RawTerm] = [(BASE_ID, [((), self.base())])] if any(self.base().values()) else []
        raw += [(f"tree{number}", _awards(tree, conditions)) for number, tree in enumerate(trees, 1)]
        terms = terms_of([*raw, *self.other_terms(columns, sources)], schema, points, self.source)
        if schema.is_numeric:
            return Model(schema, terms, self.objective.link, Computed(), provenance=origin)
        order = tuple(labels[::-1] if self.last_wins_ties else labels)
        ties = () if order == schema.classes else order[:-1]
        return Model(schema, terms, self.class_link, Highest(ties), provenance=origin)


def terms_of(raw: Sequence[RawTerm], schema: Schema, points: Callable[[Leaf], Points], source: str) -> tuple[Term, ...]:
    limits.TERMS.require(len(raw), f"The {source}")
    terms: list[Term] = []
    taken: set[str] = set()
    for term in raw or [(BASE_ID, [((), {})])]:
        if isinstance(term, tuple):
            name, awards = term
            taken |= {BASE_ID} if len(awards) > 1 else set()  # An input may be called that.
            taken.add(name := free_name(name, "_", taken.__contains__))
            terms.append(PointList.of(name, [(conditions, points(leaf)) for conditions, leaf in awards], schema))
        else:
            terms.append(replace(term, points=points(dict(term.points))) if isinstance(term, Slope) else term)
    return tuple(terms)


def effect_terms(effects: Mapping[str, Effect]) -> Iterator[RawTerm]:
    """All but their constants, which belong to the base."""
    for name, (_, bands, slopes, _) in effects.items():
        if bands:
            yield name, [*(((test,), dict(enumerate(amounts))) for test, amounts in bands), ((), {})]
        yield from slopes


class BareRegressor(NamedTuple):
    predict: Callable[[Any], Any]


@dataclass(frozen=True)
class BareBooster:
    """A booster as a classifier. `chances` gives a column per class or, of two classes, that of the second."""

    chances: Callable[[Any], Any]

    def predict_proba(self, rows: Any) -> Any:
        found = self.chances(rows)
        return np.column_stack([1 - found, found]) if found.ndim == 1 else found

    def predict(self, rows: Any) -> Any:
        return self.predict_proba(rows).argmax(axis=1)


def _awards(tree: RawTree, conditions: Mapping[tuple[Derived, ValueSet], Condition]) -> Awards:
    """A rule per leaf. The smaller side of each fork comes first, and the other side then needs no test, so no rule has
    more tests than the leaves have binary digits."""
    order = [0]
    for index in order:
        if isinstance(node := tree[index], Fork):
            order += [node.left, node.right]
        if len(order) > len(tree):
            raise RulecError("The nodes of a tree do not form a tree, so its file is damaged. Save it again.")
    leaves: dict[int, int] = {}
    for index in reversed(order):
        leaves[index] = leaves[node.left] + leaves[node.right] if isinstance(node := tree[index], Fork) else 1
    awards: Awards = []
    pending: list[tuple[int, tuple[Condition, ...]]] = [(0, ())]
    while pending:
        index, path = pending.pop()
        if not isinstance(node := tree[index], Fork):
            awards.append((path, node))
            continue
        test, first, second = conditions[node.column, node.values], node.left, node.right
        if (leaves[first], test.values.missing) > (leaves[second], False):
            test, first, second = Condition(test.feature, ~test.values), second, first
        if test.values.is_everything:
            pending.append((first, path))
            continue
        pending.append((second, path))
        if not any(each.values.is_empty for each in merge((*path, test))):
            pending.append((first, merge((*path, test))))
    return awards


def labelled_codes(column: Derived, labels: Sequence[Any], *, is_stored: bool) -> Derived:
    """A category column, as the position of each label. Any other value is missing."""
    plain = [each.item() if isinstance(each, np.generic) else each for each in labels]
    kinds = {
        Kind.TEXT if isinstance(each, str) else Kind.BOOLEAN if isinstance(each, bool) else Kind.NUMBER
        for each in plain
    }
    if len(kinds) != 1 or not all(isinstance(each, str | int | float) for each in plain):
        raise RulecError(
            f"The categories of {shown(column.source)} are not all text or all numbers. Fit on them as text."
        )
    (kind,) = kinds
    keys: list[Value] = [each if isinstance(each, str) else float(each) for each in plain]
    if column.is_raw:
        column = replace(column, kind=kind, categories=tuple(keys), coding=Coding(tuple(plain), is_stored))
    results: dict[Value | None, float | None] = {key: float(code) for code, key in enumerate(keys)}
    return column.then(Lookup(Kind.TEXT if kind is Kind.TEXT else Kind.NUMBER, results, None))


def truncating_to(codes: Sequence[int], *, above_minus_one: bool = False) -> NumberSet:
    """The numbers whose whole part is one of these codes."""
    intervals = [Interval(float(code), code + 1.0, True, False) for code in sorted(codes)]
    if above_minus_one and 0 in codes:
        intervals[0] = Interval(-1.0, 1.0, False, False)
    return ~~NumberSet(tuple(intervals))
