"""The findings that take a search: rules that are dead or needless, needless tests, and overlaps."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial, reduce
from operator import and_

from rulec.audit.check_ranking import Objection
from rulec.core.bands import as_cuts
from rulec.core.findings import Code
from rulec.core.numbers import format_number
from rulec.core.progress import Progress
from rulec.core.rules import Rule, RuleList
from rulec.dsl.loader import Parsed
from rulec.dsl.outcome_text import outcome_text
from rulec.dsl.printer import spell_clauses, spell_name
from rulec.solver.axes import without
from rulec.solver.index import before
from rulec.solver.real import RealRows
from rulec.solver.regions import Regions
from rulec.solver.search import SEARCHES, STEPS_PER_RULE, Budget, OutOfBudget
from rulec.solver.space import Space

_MOST_UNKNOWN_LINES, _UNKNOWN_NAMED = 5, 8
_STEPS_PER_OVERLAP = 200


class LogicCheck:
    """Checks the lists of one file on one budget. Each question adds its share, so easy ones are always answered."""

    def __init__(self, parsed: Parsed, report: Callable[[Objection], None], budget: int, progress: Progress) -> None:
        self.parsed, self.report, self.budget, self.progress = parsed, report, budget, progress
        self.whole = Budget(SEARCHES * budget)
        self._unknown: dict[tuple[str, str], list[Rule]] = defaultdict(list)
        # A table of ranges says more than it needs to, so that each line is true on its own.
        tables = (each for each in parsed.rules.lists if parsed.rules.has_total and as_cuts(each) != each)
        self._in_ranges = {rule.id for each in tables for rule in each.rules}

    def run(self, rules: RuleList, overlaps: bool) -> list[Rule]:
        """Returns the rules that may decide a row. Warnings have the first call on the budget."""
        search = _ListCheck(self, rules)
        decides = self._deciding(search, range(len(rules.with_default)))
        for position, rule in enumerate(rules.rules):
            self.progress("Looking for needless rules", position, len(rules.rules))
            if decides[position] and rule.conditions and rule.id not in self._in_ranges:
                self._answer(rule, "can go, in whole or in part", partial(search.redundancy, position, rule))
                if overlaps:
                    self._answer(rule, "overlaps a later rule", partial(search.overlaps, position, rule))
        return [rule for position, rule in enumerate(rules.with_default) if decides[position] is not False]

    def find_dead(self, rules: RuleList, start: int) -> None:
        self._deciding(_ListCheck(self, rules), range(start, len(rules.rules)))

    def unknowns(self) -> Iterator[Objection]:
        """Many rules with the same open question share one finding."""
        for (question, reason), rules in self._unknown.items():
            text = f"is not fully checked: it is unknown whether it {question}"
            if len(rules) <= _MOST_UNKNOWN_LINES:
                yield from (
                    Objection(Code.UNKNOWN, rule, text, f"{reason} Judge it by hand, or on data.") for rule in rules
                )
                continue
            others = tuple(rule.id for rule in rules[1:])
            text = f"and {len(others):,} more are not fully checked: it is unknown whether each {question}"
            named = ", ".join(map(spell_name, others[:_UNKNOWN_NAMED]))
            named += " and more, which --json lists" if len(others) > _UNKNOWN_NAMED else ""
            yield Objection(
                Code.UNKNOWN, rules[0], text, f"{reason} Judge them on data. The others are {named}.", others
            )

    def _deciding(self, search: "_ListCheck", positions: range) -> dict[int, bool | None]:
        rules, decides = search.regions.rules, {}
        for at in positions:
            self.progress("Looking for dead rules", at, positions.stop)
            decides[at] = self._answer(rules[at], "decides any row", partial(search.regions.decides, at))
        for at in (at for at in positions if decides[at] is False and rules[at].conditions):
            self.whole.grant(STEPS_PER_RULE)
            self.report(search.why_dead(at, rules[at]))
        return decides

    def _answer(self, rule: Rule, question: str, search: Callable[[], object]) -> bool | None:
        self.whole.grant(STEPS_PER_RULE)
        try:
            return bool(search())
        except OutOfBudget as stop:
            if Code.UNKNOWN not in rule.allowed:
                self._unknown[question, stop.reason].append(rule)
            return None


class _ListCheck:
    def __init__(self, check: LogicCheck, rules: RuleList) -> None:
        self.schema, self.report, self.written = rules.schema, check.report, check.parsed.written
        self.space = Space(rules.tested_features, (test for rule in rules.rules for test, _ in self.written[rule.id]))
        self.real = RealRows(self.space, rules.schema)
        self.regions = Regions(rules, self.space, check.budget, self.real, check.whole)

    def why_dead(self, position: int, rule: Rule) -> Objection:
        takers: tuple[str, ...] = ()
        with suppress(OutOfBudget):
            if not self.real.find(self.regions.boxes[position]):
                return Objection(Code.NEVER_HOLDS, rule, "can never hold: no row passes its tests", "Check the bounds.")
        with suppress(OutOfBudget):
            takers = tuple(self.regions.rules[each].id for each in self.regions.shadowing(position))
        names = list(map(spell_name, takers)) or ["earlier rules"]
        by = names[0] if len(names) == 1 else f"{', '.join(names[:-1])} and {names[-1]} together"
        advice = "Move it further up if it should decide these rows, or delete it."
        return Objection(Code.SHADOWED, rule, f"never decides: all its rows are taken by {by}", advice, takers)

    def redundancy(self, position: int, rule: Rule) -> None:
        advice = "It can go. Check again after each removal, since one may make another matter."
        if not self.regions.matters(position, self.regions.boxes[position]):
            answer = "number" if rule.gives_number else "class and score" if rule.score else "class"
            answer = answer if rule.is_fixed else "outcome"
            text = f"changes no answer: later rules give its rows the same {answer}"
            self.report(Objection(Code.REDUNDANT_RULE, rule, text, advice))
            return
        written = self.written[rule.id]
        if len(written) < 2:
            return
        boxes = [self.space.of_condition(test) for test, _ in written]
        for place, (test, span) in enumerate(written):
            others = reduce(and_, boxes[:place] + boxes[place + 1 :])
            gained = without(others, boxes[place] & self.space.fields[test.feature])
            if not self.regions.matters(position, gained):
                text = f"gives the same answers without {' AND '.join(spell_clauses((test,), self.schema))}"
                self.report(Objection(Code.REDUNDANT_CONDITION, rule, text, advice, span=span))

    def overlaps(self, position: int, rule: Rule) -> None:
        for other, row in self._contested(position):
            text = f"gives {_given(rule)} only by standing above {spell_name(other.id)}, which gives {_given(other)}"
            advice = f"Check that this order is meant, for a row such as: {row}"
            self.report(Objection(Code.OVERLAP, rule, text, advice, (other.id,)))

    def _contested(self, position: int) -> Iterator[tuple[Rule, str]]:
        regions, rules, boxes = self.regions, self.regions.rules, self.regions.boxes
        rivals = regions.differing(position) & before(len(rules) - 1) & ~before(position)
        for later in regions.index.meeting(regions.index.hull(position), rivals):
            found = regions.reaching(position, boxes[position] & boxes[later])
            if found and (row := self.real.example(found)) is not None:
                regions.whole.charge(_STEPS_PER_OVERLAP)
                yield rules[later], self.real.spelled(row)


def _given(rule: Rule) -> str:
    return outcome_text(rule.outcome) + (f" with the score {format_number(rule.score.value)}" if rule.score else "")
