"""The cases in which a first-match list gives a wrong answer, or changes its answer for the worse."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial

import numpy as np

from rulec.analysis.search import narrowed_past, ways_out
from rulec.analysis.space import Box, BoxIndex
from rulec.core.arrays import Floats, Mask
from rulec.core.rules import Rule
from rulec.proving.cases import Cases

Positions = int | slice
Worse = Callable[[Positions, Positions], Mask]  # Of the rule that decides before a change, and the one after it.
_EVERY = slice(None)


class ListSearch:
    """The rules end in one that has no conditions. Each search yields boxes that hold all the cases that it is for."""

    def __init__(self, cases: Cases, rules: Sequence[Rule]) -> None:
        self.cases = cases
        self.boxes = [cases.single.box(rule.conditions) for rule in rules]
        self._index, self._positions = BoxIndex(cases.single, self.boxes), np.arange(len(rules))
        self.lifted = cache(lambda position, side: cases.lifted(self.boxes[position], side))
        self.hull = cache(self._hull)

    def _overlapping(self, region: Box, among: Mask) -> list[int]:
        found = self._index.overlapping(region, among)
        self.cases.budget.spend(len(found))
        return found

    def _hull(self, position: int) -> Box:
        """A box of one row, around all that the rule decides; or 0."""
        box = self.boxes[position]
        earlier = self._overlapping(box, self._positions < position)
        return narrowed_past(self.cases.single, box, [self.boxes[each] for each in earlier])

    def wrong(self, is_wrong: Mask) -> Iterator[Box]:
        """Where one of these rules decides."""
        return self._decided(self.cases.within, [], 0, range(len(self.boxes)), is_wrong)

    def worsening(self, is_worse: Worse) -> Iterator[Box]:
        """If two rules decide a pair, the earlier holds for one of the rows alone. So only a rule that a change can
        leave or enter needs a search, and a list in which every rule is monotone needs none."""
        cases = self.cases
        for position in range(len(self.boxes) - 1):
            for side in cases.sides:
                held, other = self.lifted(position, side), self.lifted(position, 1 - side)
                ways = ways_out(cases.space, held & cases.within, other) if held != other else ()
                for way in filter(None, map(cases.tightened, ways)):
                    worse = is_worse(_EVERY, position) if side else is_worse(position, _EVERY)
                    yield from self._parting(way, position, 1 - side, worse & (self._positions > position))

    def _parting(self, region: Box, position: int, side: int, worse: Mask) -> Iterator[Box]:
        """Where the rule decides one row, and one of the worse rules decides the row on this side."""
        cases = self.cases
        own = cases.side(region, side)
        if not worse.any():
            return
        found = [each for each in self._overlapping(own, worse) if cases.single.has_rows(self.hull(each) & own)]
        if not found:
            return
        above = self._positions < position
        earlier = [
            self.lifted(at, each) for each in cases.sides for at in self._overlapping(cases.side(region, each), above)
        ]
        earlier = list(dict.fromkeys(earlier))
        if region := cases.tightened(narrowed_past(cases.space, region, earlier)):
            between = (self._positions > position) & (self._positions <= found[-1])
            yield from self._decided(region, earlier, side, self._overlapping(cases.side(region, side), between), worse)

    def _decided(
        self, region: Box, outside: list[Box], side: int, positions: Iterable[int], wanted: Mask
    ) -> Iterator[Box]:
        space = self.cases.space
        for box, is_wanted in ((self.lifted(each, side), wanted[each]) for each in positions):
            if not space.has_rows(box & region):
                continue
            if is_wanted:
                yield from self.cases.boxes(region & box, outside)
            # A run of bands only shrinks the region, and leaves nothing to search around.
            if (smaller := narrowed_past(space, region, [box])) == region:
                outside = [*outside, box]
            region = smaller

    def never_worsens(self, is_worse: Worse) -> bool:
        """False proves nothing."""
        return next(self.worsening(is_worse), None) is None


def falling(before: Floats, after: Floats) -> Worse:
    """From each rule's levels before a change and after it."""
    return partial(_falls, before.T.copy(), after.T.copy())


def _falls(before: Floats, after: Floats, one: Positions, other: Positions) -> Mask:
    return np.asarray(np.logical_or.reduce([now[other] < then[one] for then, now in zip(before, after, strict=True)]))
