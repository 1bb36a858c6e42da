"""The cases in which an additive model breaks an assertion, by branch and bound.

Totals are summed in doubles. One class is sure to beat another only by more than all rounding can come to. A lead is
sure not to shrink if each term either adds more than that to it, or moves neither total the wrong way, since rounding
never reverses an order. A number is the lead of its sum over nothing.
"""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from rulec.core.arrays import Mask
from rulec.core.model import Link, Model
from rulec.core.terms import GROUP, MOST_EXPONENT, PointList, Term
from rulec.solver.bounds import LEAST, MOST
from rulec.solver.proofs.awards import Award, Part, number_range, parts_of, rounding, width
from rulec.solver.proofs.claims import Claim, NumberClaim
from rulec.solver.proofs.domain import Domain
from rulec.solver.proofs.pairs import Pairs
from rulec.solver.search import ways_out
from rulec.solver.space import Box, Space

PER_TERM = 30  # In boxes of the region search.


def halves(space: Space, region: Box, box: Box) -> list[Box]:
    """The region, cut at the first bound of the box that it crosses."""
    outside = region & ~box & space.fields[space.names_in(region & ~box)[0]]
    return [ways_out(space, region, box)[0], region & ~outside]


def entangled(parts: Sequence[Part]) -> list[bool]:
    """Whether each shares an input with another. With those settled, the others can all be at their most at once."""
    readers = Counter(name for each in parts for name in each.inputs)
    return [any(readers[name] > 1 for name in each.inputs) for each in parts]


def spread(award: Award) -> float:
    return float((award.lead + award.lead.T).max())


def adds_exactly(terms: Sequence[Term]) -> bool:
    """Whether no sum of them is rounded, in any order, as with whole amounts."""
    lists = [each.numbers for each in terms if isinstance(each, PointList)]
    finest = max((float(each).as_integer_ratio()[1] for numbers in lists for each in numbers), default=1)
    return len(lists) == len(terms) and sum(max(map(abs, each)) for each in lists) < 2**51 / finest


class SumSearch:
    """Where the highest total wins."""

    def __init__(self, card: Model, claim: Claim, cases: Domain) -> None:
        self.card, self.claim, self.cases, self.parts = card, claim, cases, parts_of(card, cases)
        self.moving = [each for each in self.parts if each.moves]
        self.is_stepped = len(card.lists) == len(card.terms)
        self.shape = (width(card.schema),) * 2
        self.failing = self._failing()
        # The lists that the change moves come first, since they alone can show that a lead is kept.
        self.urgency = [(each.moves, False) for each in self.parts]

    def _failing(self) -> Mask:
        """The classes that a row may not get, or the leads that a change may not reverse."""
        levels = self.claim.levels(np.arange(self.shape[0]))
        return self.claim.fails(levels[:, None], levels) if isinstance(self.cases, Pairs) else self.claim.fails(levels)

    def _slack(self, awards: list[Award]) -> float:
        return rounding(self.card) * sum(each.size for each in awards)

    def holds_term_by_term(self) -> bool:
        cases = self.cases
        if not isinstance(cases, Pairs):
            return False
        slack = self._slack([each.award(cases.side(cases.within, 0)) for each in self.parts])
        return all(each.keeps(self.failing, slack) for each in self.moving)

    def suspects(self) -> Iterator[Box]:
        """Boxes in which every list is settled, and that the bounds do not clear."""
        cases, pending = self.cases, [self.cases.within]
        while pending:
            cases.budget.spend(PER_TERM * (5 + len(self.parts)))
            if not (region := cases.tightened(pending.pop())) or cases.is_refuted(region):
                continue
            rows = [cases.side(region, side) for side in cases.sides]
            awards = [[each.award(row) for each in self.parts] for row in rows]
            if not self._may_fail(rows, awards):
                continue
            unsettled = [
                (urgency, spread(award), cases.lifted(award.unsettled, side))
                for side in cases.sides
                for urgency, award in zip(self.urgency, awards[side], strict=True)
                if award.unsettled
            ]
            if unsettled:
                pending += halves(cases.space, region, max(unsettled)[2])
            else:
                yield region

    def _may_fail(self, rows: list[Box], awards: list[list[Award]]) -> bool:
        winning = np.array([sum((each.lead for each in row), np.zeros(self.shape)) for row in awards]).min(axis=2) >= 0
        if len(rows) == 1:
            return bool((winning[0] & self.failing).any())
        return bool((winning[0][:, None] & winning[1] & self._may_shrink(rows, awards)).any())

    def _may_shrink(self, rows: list[Box], awards: list[list[Award]]) -> Mask:
        slack, shifts = max(map(self._slack, awards)), [each.shift(*rows) for each in self.moving]
        is_kept = sum((each.least for each in shifts), np.zeros(self.shape)) > slack
        is_kept |= np.logical_and.reduce([each.least_mixed > slack for each in shifts])
        return np.asarray(self.failing & ~is_kept)


class NumberSearch(SumSearch):
    """Where the total gives a number. Every link keeps the order of totals."""

    claim: NumberClaim

    def __init__(self, card: Model, claim: Claim, cases: Domain) -> None:
        super().__init__(card, claim, cases)
        self.urgency = list(zip((each.moves for each in self.parts), entangled(self.parts), strict=True))
        factors = [each for term in card.lists for each in term.numbers] if card.link is Link.PRODUCT else []
        self._least_factor = min(factors, default=1.0)
        self._is_exact = card.link is not Link.PRODUCT and self._adds_exactly()

    def _adds_exactly(self) -> bool:
        """Whether nothing is rounded up to the last term that moves. Terms may then cancel."""
        count = 1 + max((at for each in self.moving for at in each.positions), default=0)
        return adds_exactly(self.card.terms[:count] if count <= GROUP else self.card.terms)

    def _failing(self) -> Mask:
        levels = self.claim.levels(np.array([1.0, 0.0]))
        return self.claim.fails(levels[:, None], levels)

    def _slack(self, awards: list[Award]) -> float:
        if self._is_exact:
            return -LEAST
        if self.card.link is not Link.PRODUCT:
            return super()._slack(awards)
        # Each product is rounded by a share of itself, unless it overflows or underflows.
        size = sum(each.size for each in awards)
        return rounding(self.card) * (size + 1) if size < MOST_EXPONENT else MOST

    def holds_term_by_term(self) -> bool:
        return self._least_factor >= 0 and super().holds_term_by_term()

    def _may_fail(self, rows: list[Box], awards: list[list[Award]]) -> bool:
        ranges = [number_range(self.card, self.parts, each) for each in awards]
        if not self.claim.may_fail(*ranges):
            return False
        return len(rows) == 1 or self._least_factor < 0 or bool(self._may_shrink(rows, awards).any())
