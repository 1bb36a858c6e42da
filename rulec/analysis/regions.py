"""Where each rule of a list holds, and where it decides."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from rulec.analysis.real import RealRows
from rulec.analysis.search import BUDGET, Unconfirmed, find
from rulec.analysis.space import Box, BoxIndex, Space
from rulec.core.rules import RuleList


class Regions:
    """Rules go by their position, the default last. Each question can raise OutOfBudget.

    Derived inputs count as free, unless `real` is given: then each box that is found has a row of real columns.
    """

    def __init__(
        self, rules: RuleList, space: Space | None = None, budget: int = BUDGET, real: RealRows | None = None
    ) -> None:
        self.space, self.budget = space or Space.of(rules), budget
        self._find = real.find if real else partial(find, self.space)
        self.rules = rules.with_default
        self.boxes = [self.space.box(rule.conditions) for rule in self.rules]
        self.overlapping = BoxIndex(self.space, self.boxes).overlapping

    def reaching(self, position: int, region: Box) -> Box | None:
        """Rows of the region that no rule before this position takes."""
        earlier = [self.boxes[each] for each in self.overlapping(region) if each < position]
        return self._find(region, earlier, self.budget)

    def decided(self, position: int) -> Box | None:
        return self.reaching(position, self.boxes[position])

    def depending_on(self, position: int, region: Box) -> Iterator[tuple[int, Box]]:
        """Rows of the region that reach this position, and get another answer from a later rule: a box for each."""
        answer = self.rules[position].answer
        passed: list[Box] = []
        is_unconfirmed = False
        for each in self.overlapping(region):
            differs = each > position and self.rules[each].answer != answer
            try:
                if differs and (box := self._find(region & self.boxes[each], passed, self.budget)):
                    yield each, box
            except Unconfirmed:
                is_unconfirmed = True
            if each != position:
                passed.append(self.boxes[each])
        if is_unconfirmed:
            raise Unconfirmed

    def shadowing(self, position: int) -> list[int]:
        """Earlier rules that together take all the rows of one that decides none, with none to spare."""
        box = self.boxes[position]
        earlier = [each for each in self.overlapping(box) if each < position]
        if single := [each for each in earlier if not box & ~self.boxes[each]]:
            return single[:1]
        for spare in earlier[::-1]:
            with suppress(Unconfirmed):
                if not self._find(box, [self.boxes[each] for each in earlier if each != spare], self.budget):
                    earlier.remove(spare)
        return earlier
