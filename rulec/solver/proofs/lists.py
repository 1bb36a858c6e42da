"""The cases in which a first-match list gives a wrong answer, or changes its answer for the worse."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property
from itertools import chain

import numpy as np

from rulec.core.arrays import Floats, Mask
from rulec.core.rules import Rule
from rulec.solver.axes import set_bits
from rulec.solver.index import STEPS_PER_QUERY, BoxIndex, Members, members_of
from rulec.solver.proofs.domain import Domain
from rulec.solver.search import narrowed_past, ways_out
from rulec.solver.space import Box

Positions = int | slice
# Of the rule that decides before a change, and the one after it. One of the two stands for every rule.
Worse = Callable[[Positions, Positions], Members]
_EVERY = slice(None)


class ListSearch:
    """The rules end in one that has no conditions. Each search yields boxes that hold all the cases that it is for."""

    def __init__(self, cases: Domain, rules: Sequence[Rule]) -> None:
        self.cases = cases
        self._index = cases.groundwork.index(cases.single, rules)
        self.boxes = boxes = self._index.boxes
        self.lifted = cache(lambda position, side: cases.lifted(boxes[position], side))
        self.hull, self._misses = self._index.hull, 0

    @cached_property
    def _hulls(self) -> BoxIndex:
        return BoxIndex(self.cases.single, [self.hull(each) for each in range(len(self.boxes))])

    def wrong(self, is_wrong: Mask) -> Iterator[Box]:
        """Where one of these rules decides."""
        for position in self._index.meeting(self.cases.within, members_of(is_wrong)):
            yield from self._decided(self.cases.within, [], 0, position)

    def worsening(self, is_worse: Worse) -> Iterator[Box]:
        """If two rules decide a pair, the earlier holds for one of the rows alone. So only a rule that a change can
        leave or enter needs a search, and a list in which every rule is monotone needs none."""
        cases = self.cases
        for position, box in enumerate(self.boxes[:-1]):
            for side in cases.sides:
                if not (worse := (is_worse(_EVERY, position) if side else is_worse(position, _EVERY)) >> position + 1):
                    continue
                if not cases.may_leave(box, side):
                    continue
                ways = ways_out(cases.space, cases.lifted(box, side) & cases.within, cases.lifted(box, 1 - side))
                for way in filter(None, map(cases.tightened, ways)):
                    yield from self._parting(way, position, 1 - side, worse << position + 1)

    def _parting(self, region: Box, position: int, side: int, worse: Members) -> Iterator[Box]:
        """Where the rule decides one row, and one of the worse rules decides the row on this side."""
        cases = self.cases
        if not (worse := self._rivals(cases.side(region, side), worse)):
            return
        if not (region := cases.tightened(region & cases.lifted(self.hull(position), 1 - side))):
            return
        own = cases.side(region, side)
        rivals = (each for each in set_bits(self._rivals(own, worse)) if self._may_decide(each, own))
        if (first := next(rivals, None)) is None:
            return
        region, earlier = self._past(region, 1 - side, position)
        if region := cases.tightened(narrowed_past(cases.space, region, earlier)):
            for rival in chain([first], rivals):
                yield from self._decided(region, earlier, side, rival)

    def _rivals(self, row: Box, among: Members) -> Members:
        """The hulls of all the rules are worth their cost only once the rules' own boxes have often misled."""
        return (self._hulls if self._misses > len(self.boxes) else self._index).candidates(row, among)

    def _may_decide(self, position: int, row: Box) -> bool:
        self.cases.budget.spend(1)
        meets = self.cases.single.has_rows(self.hull(position) & row)
        self._misses += not meets
        return meets

    def _past(self, region: Box, side: int, position: int) -> tuple[Box, list[Box]]:
        """The cases whose row on this side reaches the position: those in a box, and outside some others."""
        cases = self.cases
        cases.budget.spend(STEPS_PER_QUERY)
        row, earlier = self._index.past(cases.side(region, side), position, cases.budget)
        return region & cases.lifted(row, side), [self.lifted(each, side) for each in earlier]

    def _decided(self, region: Box, outside: list[Box], side: int, position: int) -> Iterator[Box]:
        cases = self.cases
        if region := cases.tightened(region & cases.lifted(self.boxes[position], side)):
            region, earlier = self._past(region, side, position)
            if region:
                yield from cases.boxes(region, [*outside, *earlier])

    def never_worsens(self, is_worse: Worse) -> bool:
        """False proves nothing."""
        return next(self.worsening(is_worse), None) is None


def falling(before: Floats, after: Floats) -> Worse:
    """From each rule's levels before a change and after it."""
    then, now = before.T.copy(), after.T.copy()
    # Rules with the same levels have the same rivals.
    below = cache(lambda *levels: members_of(np.logical_or.reduce(now < np.array(levels)[:, None])))
    above = cache(lambda *levels: members_of(np.logical_or.reduce(then > np.array(levels)[:, None])))
    return lambda one, other: below(*before[one].tolist()) if other == _EVERY else above(*after[other].tolist())
