"""By how much one model's number can exceed another's, and on which row, by branch and bound."""

import math
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from rulec.core.model import Computed, Link, Model
from rulec.core.rules import Condition
from rulec.core.schema import Row, Schema
from rulec.core.terms import PointList, Slope, Term, points_of
from rulec.data.table import table_of
from rulec.evaluate.evaluator import computed
from rulec.solver.bounds import LEAST
from rulec.solver.equivalence import Equivalence
from rulec.solver.proofs.awards import number_range, parts_of
from rulec.solver.proofs.corners import GRAINS, corner, sloped_columns
from rulec.solver.proofs.domain import Domain, scope_of
from rulec.solver.proofs.sums import PER_TERM, adds_exactly, entangled, halves, spread
from rulec.solver.search import Budget, OutOfBudget, Unconfirmed
from rulec.solver.space import Box, Space

ENDLESS = 1e50  # Only a slope that has no end comes to this much.
_NEGLIGIBLE = 1e-10  # As a share of the terms' sizes.
_FOR_A_PLAIN_ROW = 1e-3  # The share of the excess that an example may give up.
_PER_LEAF = 10  # Times the cost of a node.
_LEADS = (0, 1), (1, 0)  # The sum, and minus the sum.


class Excess(NamedTuple):
    """No row exceeds by more than `most`, but for rounding. If it `is_reached`, a row does by so much, and `row` is
    near it; otherwise `row` is the best that was found. Where both models multiply, `most` is a logarithm."""

    most: float
    row: Row | None
    is_reached: bool


def as_terms(model: Model) -> Model:
    """A list of numbers is a sum of one term."""
    if model.is_additive:
        return model
    awards = [(rule.conditions, points_of([float(rule.label)])) for rule in model.decision_rules]
    return Model(model.schema, (PointList.of("", awards, model.schema),), Link.SUM, Computed())


def multiplies(model: Model) -> bool:
    return model.link is Link.EXP or (model.link is Link.PRODUCT and all(min(t.numbers) > 0 for t in model.lists))


def unshared(one: Model, other: Model) -> tuple[list[Term], list[Term]]:
    """The terms of each that the other lacks."""
    if one.link is not other.link:
        return list(one.terms), list(other.terms)
    left: dict[object, list[Term]] = defaultdict(list)
    for term in other.terms:
        left[_meaning(term)].append(term)
    own = [term for term in one.terms if not (left[_meaning(term)] and left[_meaning(term)].pop())]
    return own, [term for terms in left.values() for term in terms]


def _meaning(term: Term) -> object:
    if isinstance(term, PointList):
        return tuple(frozenset(rule.conditions) for rule in term.rules), tuple(term.numbers)
    return term


def agree_term_by_term(one: Model, other: Model) -> bool:
    """Then they round alike too. False proves nothing."""

    def agree(mine: Term, theirs: Term) -> bool:
        if _meaning(mine) == _meaning(theirs):
            return True
        if isinstance(mine, PointList) and isinstance(theirs, PointList):
            arms = [list(zip((r.conditions for r in each.rules), each.numbers, strict=True)) for each in (mine, theirs)]
            with suppress(OutOfBudget):
                return Equivalence(one.schema.by_name, {}, arms).of_lists(*arms) is None
        return False

    return one.link is other.link and len(one.terms) == len(other.terms) and all(map(agree, one.terms, other.terms))


def never_round(one: Model, other: Model) -> bool:
    """Whether their totals are exact, and are read alike."""
    return one.link is other.link is not Link.PRODUCT and adds_exactly((*one.terms, *other.terms))


def excess(high: Model, low: Model, budget: int) -> Excess:
    """Of `high` over `low`, on any row, whatever the declared ranges. Both are `as_terms`, on shared inputs."""
    schema = replace(high.schema, features=tuple(replace(each, limits=None) for each in high.schema.features))
    both = Model(schema, (*high.terms, *low.terms), Link.SUM, Computed())
    cases = Domain(scope_of(both, ()), Budget(budget))
    if high.link is low.link is Link.SUM or (multiplies(high) and multiplies(low)):
        high, low = replace(both, terms=_difference(high, low, cases.space)), replace(both, terms=())
    return _Search(high, low, cases).run()


def _difference(high: Model, low: Model, space: Space) -> tuple[Term, ...]:
    """Terms that add up to it. The lists of one input become one, or their bounds would be far too wide."""
    terms: list[Term] = []
    by_input: dict[tuple[str, ...], list[PointList]] = defaultdict(list)
    for model, own, sign in zip((high, low), unshared(high, low), (1, -1), strict=True):
        for term in own:
            if isinstance(term, Slope):
                terms.append(replace(term, points=tuple((at, sign * each) for at, each in term.points)))
                continue
            assert isinstance(term, PointList)
            amounts = map(math.log, term.numbers) if model.link is Link.PRODUCT else term.numbers
            by_input[term.inputs].append(replace(term, points=tuple(points_of([sign * each]) for each in amounts)))
    for inputs, lists in by_input.items():
        terms += [_joined(inputs[0], lists, space, high.schema)] if len(inputs) == 1 else lists
    return tuple(terms)


def _joined(name: str, lists: Sequence[PointList], space: Space, schema: Schema) -> PointList:
    masks: dict[float, int] = defaultdict(int)
    for cell in range(space.axes[name].width):
        box = space.with_mask(space.everything, name, 1 << cell)
        masks[sum(each.numbers[line_holding(each, box, space)] for each in lists)] |= 1 << cell
    *firsts, last = sorted(masks, reverse=True)
    lines = [((Condition(name, space.axes[name].values(masks[each])),), points_of([each])) for each in firsts]
    return PointList.of(name, [*lines, ((), points_of([last]))], schema)


def line_holding(term: PointList, cell: Box, space: Space) -> int:
    """The first, for a box that none of the list's tests cuts."""
    return next(at for at, rule in enumerate(term.rules) if not cell & ~space.box(rule.conditions))


class _Node(NamedTuple):
    bound: float
    negligible: float
    region: Box
    unsettled: Box | None


class _Search:
    """Depth first, into the half that has the higher bound."""

    def __init__(self, high: Model, low: Model, cases: Domain) -> None:
        self.cards, self.cases = (high, low), cases
        self.parts = [parts_of(each, cases) for each in self.cards]
        self.urgency = entangled([*self.parts[0], *self.parts[1]])
        self.cost = PER_TERM * (5 + len(self.urgency))
        self.has_slopes = bool(high.slopes or low.slopes)  # Without them, the bounds are exact.
        self.best = -math.inf
        self.row: Row | None = None

    def run(self) -> Excess:
        cases, unreached = self.cases, list[_Node]()
        pending = [_Node(math.inf, 0.0, cases.within, None)]
        with suppress(OutOfBudget):
            pending = [self._node(cases.within)]
            while pending:
                node = pending[-1]
                if not self._is_open(node):
                    pending.pop()
                elif node.unsettled:
                    regions = halves(cases.space, node.region, node.unsettled)
                    nodes = [self._node(each) for each in regions if not cases.is_refuted(each)]
                    pending[-1:] = sorted(nodes, key=lambda each: each.bound)
                else:
                    unreached += [node] if self._try(node.region) else []
                    pending.pop()
        bounds = [each.bound for each in (*pending, *unreached) if self._is_open(each)]
        return Excess(max(bounds, default=self.best), self.row, not bounds)

    def _is_open(self, node: _Node) -> bool:
        return self.best < ENDLESS and not node.bound <= self.best + node.negligible

    def _node(self, region: Box) -> _Node:
        self.cases.budget.spend(self.cost)
        awards = [[part.award(region) for part in parts] for parts in self.parts]
        (_, most), (least, _) = map(number_range, self.cards, self.parts, awards)
        every = [*awards[0], *awards[1]]
        unsettled = [
            (urgent, spread(a), a.unsettled) for urgent, a in zip(self.urgency, every, strict=True) if a.unsettled
        ]
        size = sum(each.size for each in every) if self.cards[1].link is Link.SUM is self.cards[0].link else abs(most)
        negligible = _NEGLIGIBLE * size if size < ENDLESS and self.has_slopes else 0.0
        return _Node(most - least, negligible, region, max(unsettled)[2] if unsettled else None)

    def _try(self, region: Box) -> bool:
        """Takes the best of a settled region's corners. False if the region has no rows."""
        cases = self.cases
        cases.budget.spend(_PER_LEAF * self.cost)
        try:
            if (row := cases.example(region)) is None:
                return False
        except Unconfirmed:
            return True
        rows = [row]
        for grain in GRAINS:
            up, down = (
                corner(sloped_columns(p), region, grain, lead) for p, lead in zip(self.parts, _LEADS, strict=True)
            )
            rows += [row | down | up, row | up | down]
        table = table_of(rows, cases.columns)
        found = (computed(self.cards[0], table) - computed(self.cards[1], table)).tolist()
        if (most := max(found)) > self.best:
            enough = LEAST if most >= ENDLESS else most - _FOR_A_PLAIN_ROW * abs(most)
            self.best, self.row = most, next(row for row, each in zip(rows, found, strict=True) if each >= enough)
        return True
