"""The branches of one CASE that decide no row, and the rows that none decides."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import cached_property
from itertools import pairwise

from rulec.core.cuts import Cut, cuts_of
from rulec.core.errors import Diagnostic, SourceText, Span, shown
from rulec.core.findings import Code, Finding
from rulec.core.numbers import format_number
from rulec.core.rules import Condition, merge
from rulec.core.schema import Kind
from rulec.core.values import NumberSet
from rulec.importers.sql.branches import Branch, Branches
from rulec.importers.sql.comparisons import can_hold
from rulec.importers.sql.scripts import CaseSite, extent
from rulec.solver.search import BUDGET, Budget, find
from rulec.solver.space import Box, Space


class CaseCheck:
    """Derived inputs count as free, and dates as numbers, so a branch is dead whatever the columns' types are."""

    def __init__(self, case: CaseSite, branches: Branches, source: SourceText) -> None:
        self.case, self.branches, self.source, self.budget = case, branches, source, Budget(BUDGET)
        every = (*branches.own, *branches.entered, *branches.passed_over)
        self.conditions = [test for each in every for way in each.ways if can_hold(way) for test in way]
        self.tested = [branches.features[name] for name in dict.fromkeys(each.feature for each in self.conditions)]
        features = (replace(each, kind=Kind.NUMBER) if each.kind is Kind.DATE else each for each in self.tested)
        self.space = Space(features, self.conditions)
        self.entries = [self.space.everything]
        for branch in branches.entered:
            self.entries = [one & other for one in self.entries for other in self._boxes([branch])]
        self.barred = self._boxes(branches.passed_over)

    def _boxes(self, branches: Sequence[Branch]) -> list[Box]:
        return [self.space.box(way) for each in branches for way in each.ways if can_hold(way)]

    def _escapes(self, inside: Sequence[Box], takers: Sequence[Branch]) -> bool:
        """Whether any of these rows comes to the CASE, and passes none of the takers."""
        outside = [*self.barred, *self._boxes(takers)]
        return any(find(self.space, box & entry, outside, self.budget) for box in inside for entry in self.entries)

    def findings(self) -> Iterator[Finding]:
        if self._escapes([self.space.everything], []):  # Otherwise the fault is that of the CASE around it.
            yield from self._dead()
            if not (self.case.has_else or self.case.is_operand or self.branches.obstacles):
                yield from self._falling()

    def _dead(self) -> Iterator[Finding]:
        own = self.branches.own
        for at, branch in enumerate(own):
            boxes, place = self._boxes([branch]), extent(branch.arm.test)
            if branch.is_constant or self._escapes(boxes, own[:at]):
                continue
            if not self._escapes(boxes, []):
                rows = "no row that comes to this CASE" if boxes else "no row"
                advice = "Check the bounds, and write a test for NULL with IS NULL."
                yield self._finding(Code.NEVER_HOLDS, place, f"this WHEN can never hold: {rows} passes it", advice)
                continue
            takers = own[:at]
            for spare in own[:at][::-1]:
                if not self._escapes(boxes, fewer := [each for each in takers if each is not spare]):
                    takers = fewer
            if not any(each.is_constant for each in takers):  # WHEN TRUE switches the rest off on purpose.
                yield self._shadowed(branch, takers)

    def _shadowed(self, branch: Branch, takers: Sequence[Branch]) -> Finding:
        *others, last = lines = list(dict.fromkeys(str(self._line(extent(each.arm.test))) for each in takers))
        by = f"lines {', '.join(others)} and {last} together" if others else f"line {last}"
        code, advice = Code.SHADOWED, "Move it further up if it should decide these rows, or delete it."
        if _give_one_result([branch, *takers]):
            code, advice = Code.REDUNDANT_RULE, "They get the same result there. Delete it, unless its test is a typo."
        message = f"this WHEN never decides: all its rows are taken by {by}"
        found = self._finding(code, extent(branch.arm.test), message, advice)
        return replace(found, others=tuple(f"line_{each}" for each in lines))

    def _falling(self) -> Iterator[Finding]:
        """A NULL that only a NULL input gives is SQL's usual way, and a flag with one result is there to give NULL."""
        own, place = self.branches.own, extent(self.case.tokens[:1])
        present = self.space.box(Condition(each.name, ~each.set_of(()).with_missing(True)) for each in self.tested)
        numbers = [each for each in self.tested if each.kind is Kind.NUMBER]
        present &= self.space.box(test for each in numbers for test in self._as_written(each.name))
        if _give_one_result(own) or not self._escapes([present], own):
            return
        for feature in numbers:
            if not (feature.sql or feature.derivation or feature.name.lower() in self.case.filtered):
                for value in self._gaps(feature.name, present):
                    message = f"this CASE gives NULL where {shown(feature.name)} is {format_number(value)}"
                    advice = "That lies between two of its ranges. Close the gap, or say ELSE NULL if it is meant."
                    yield self._finding(Code.GAP_IN_BANDS, place, message, advice)
                    return
        advice = "Add an ELSE, or say ELSE NULL if that is meant."
        yield self._finding(Code.NO_ELSE, place, "this CASE gives NULL for the rows that no WHEN takes", advice)

    def _cuts(self, name: str) -> list[Cut]:
        return sorted({cut for each in self.conditions if each.feature == name for cut in cuts_of(each.values)})

    def _next(self, bound: float) -> float:
        """The next number that has no more decimals than the CASE's own."""
        return float(Decimal(repr(bound)) + self._step)

    @cached_property
    def _step(self) -> Decimal:
        text = " ".join(token.text for each in self.case.arms for token in each.test)
        return Decimal(1).scaleb(-max(map(len, re.findall(r"\.(\d+)", text)), default=0))

    def _as_written(self, name: str) -> Iterator[Condition]:
        """Whoever writes `<= 9` and `>= 10`, or 7.59 and 7.60, knows that no value lies between."""
        for low, high in pairwise(self._cuts(name)):
            if low.is_above and not high.is_above and self._next(low.bound) >= high.bound:
                yield Condition(name, NumberSet.compared("<=", low.bound) | NumberSet.compared(">=", high.bound))

    def _gaps(self, name: str, present: Box) -> Iterator[float]:
        """Values that fall to NULL, between two ranges that are tested alike in all else."""
        ranges: dict[Box, NumberSet] = {}
        for way in (merge(way) for each in self.branches.own for way in each.ways if can_hold(way)):
            values = next((each.values for each in way if each.feature == name), None)
            if isinstance(values, NumberSet) and not all(each.is_point for each in values.intervals):
                rest = self.space.box(each for each in way if each.feature != name)
                ranges[rest] = ranges.get(rest, values) | values
        tried = sorted({each for cut in self._cuts(name) for each in (cut.bound, self._next(cut.bound))})
        for rest, covered in ranges.items():
            for below, above in pairwise(covered.intervals):
                for value in (each for each in tried if below.last < each < above.first):
                    if self._escapes([self.space.with_value(rest & present, name, value)], self.branches.own):
                        yield value

    def _line(self, at: Span) -> int:
        return Diagnostic(self.source, at, "", "").line

    def _finding(self, code: Code, at: Span, message: str, advice: str) -> Finding:
        return Finding(code, f"line_{self._line(at)}", Diagnostic(self.source, at, message, advice))


def _give_one_result(branches: Sequence[Branch]) -> bool:
    return len({tuple((token.token_type, token.text) for token in each.arm.result) for each in branches}) == 1
