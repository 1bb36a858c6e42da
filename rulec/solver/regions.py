"""Where each rule of a list holds, and where it decides."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property, partial

from rulec.core.rules import RuleList
from rulec.solver.axes import set_bits, without
from rulec.solver.index import PATIENCE, STEPS_PER_QUERY, BoxIndex, Members, before
from rulec.solver.real import RealRows
from rulec.solver.search import BUDGET, Budget, Unconfirmed, find, narrowed_past
from rulec.solver.space import Box, Space

_RULES_PER_COLUMN = 4  # With fewer, a search costs less than to look up one row.


class Regions:
    """Rules go by their position, the default last. Each question can raise OutOfBudget: `budget` is for one search,
    and `whole` for all together.

    Derived inputs count as free, unless `real` is given: then each box that is found has a row of real columns.
    """

    def __init__(
        self,
        rules: RuleList,
        space: Space | None = None,
        budget: int = BUDGET,
        real: RealRows | None = None,
        whole: Budget | None = None,
    ) -> None:
        self.space, self.budget, self.whole = space or Space.of(rules), budget, whole or Budget()
        self._find = real.find if real else partial(find, self.space)
        self.rules = rules.with_default
        self.boxes = [self.space.box(rule.conditions) for rule in self.rules]
        self.index = BoxIndex(self.space, self.boxes)
        self.overlapping = self.index.overlapping
        self._guesses = len(self.rules) > _RULES_PER_COLUMN * len(self.space.axes) and not (real and real.has_ties)

    def reaching(self, position: int, region: Box, skipped: int | None = None) -> Box | None:
        """Rows of the region that no rule before this position takes, but for the one that is skipped."""
        self.whole.spend(STEPS_PER_QUERY)
        budget = self.whole.part(self.budget)
        region, earlier = self.index.past(region, position, budget, skipped)
        return self._find(region, [self.boxes[each] for each in earlier], budget) if region else None

    def _any_reaching(self, position: int, region: Box, skipped: int | None = None) -> Box | None:
        """The same, where the rows need not read well. Few rules hold on missing values, so those are tried first."""
        if self._guesses and self.space.has_rows(region) and (bare := self.space.most_missing(region)) != region:
            return self.reaching(position, bare, skipped) or self.reaching(position, region, skipped)
        return self.reaching(position, region, skipped)

    def decided(self, position: int) -> Box | None:
        return self.reaching(position, self.boxes[position])

    def decides(self, position: int) -> bool:
        return bool(self._any_reaching(position, self.boxes[position]))

    def depending_on(self, position: int, region: Box) -> Iterator[tuple[int, Box]]:
        """Rows of the region that reach this position, and get another answer from a later rule: a box for each."""
        yield from self._depending_on(position, self._narrowed(position, region), self.reaching)

    def matters(self, position: int, region: Box) -> bool:
        """Whether there are any such rows."""
        if not self.space.has_rows(region):
            return False
        if self._corner_matters(position, region):
            return True
        narrowed = self._narrowed(position, region)
        if narrowed not in (0, region) and self._corner_matters(position, narrowed):
            return True
        return any(self._depending_on(position, narrowed, self._any_reaching))

    def _corner_matters(self, position: int, region: Box) -> bool:
        """A guess, which often spares the search."""
        if not self._guesses:
            return False
        taker = self.index.first_at(self.space.lowest(region), self.index.everyone ^ 1 << position)
        return taker is not None and taker > position and self.rules[taker].answer != self.rules[position].answer

    def _narrowed(self, position: int, region: Box) -> Box:
        """Less some of what earlier rules take."""
        return self.index.past(region, position, self.whole, patience=PATIENCE)[0]

    def _depending_on(
        self, position: int, region: Box, reaching: Callable[[int, Box, int], Box | None]
    ) -> Iterator[tuple[int, Box]]:
        later = self.index.candidates(region, without(self.index.everyone, before(position + 1))) if region else 0
        differing, is_unconfirmed = self.differing(position), False
        while rivals := later & differing:
            rival, following = next(set_bits(rivals)), next(set_bits(later))
            if following < rival and region & self.boxes[following] == region:
                break
            try:
                if box := reaching(rival, region & self.boxes[rival], position):
                    yield rival, box
            except Unconfirmed:
                is_unconfirmed = True
            # The next rule often takes all that is left, and spares the search a long run of rivals.
            later ^= 1 << rival | 1 << following
            if (smaller := narrowed_past(self.space, region, [self.boxes[following], self.boxes[rival]])) != region:
                region, later = smaller, smaller and self.index.candidates(smaller, later)
        if is_unconfirmed:
            raise Unconfirmed

    def differing(self, position: int) -> Members:
        """The rules that give another answer than this one."""
        return self.index.everyone ^ self._by_answer[self.rules[position].answer]

    @cached_property
    def _by_answer(self) -> dict[object, Members]:
        found: dict[object, Members] = defaultdict(int)
        for position, rule in enumerate(self.rules):
            found[rule.answer] |= 1 << position
        return found

    def shadowing(self, position: int) -> list[int]:
        """Earlier rules that together take all the rows of one that decides none, with none to spare."""
        box, budget = self.boxes[position], self.whole.part(self.budget)
        if (single := self.index.first_around(box, before(position))) is not None:
            return [single]
        budget.spend(self.index.candidates(box, before(position)).bit_count())
        earlier = self.overlapping(box, before(position))
        for spare in earlier[::-1]:
            with suppress(Unconfirmed):
                if not self._find(box, [self.boxes[each] for each in earlier if each != spare], budget):
                    earlier.remove(spare)
        return earlier
