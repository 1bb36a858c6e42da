"""Formulas from the values of a row to its answers."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial, reduce
from typing import NamedTuple

from rulec.backends.excel.numbers import DIGITS, SERIAL_OF_1970, calculated, compared, difference, number
from rulec.backends.excel.plan import (
    BELOW,
    BODY,
    HEADER,
    LONGEST_FORMULA,
    PASTED,
    UNREADABLE,
    CellValue,
    Formula,
    FormulaColumn,
    Plan,
    placed_length,
)
from rulec.backends.excel.reader import InputReader, derived_value
from rulec.backends.links import COMPUTATIONS, units_at_ends
from rulec.backends.trial import has_probabilities, shown_answers
from rulec.core.clauses import Clause, Comparison
from rulec.core.errors import NotCompilable, shown
from rulec.core.model import Link, Model
from rulec.core.outcomes import ValueOf
from rulec.core.reasons import DOWN, PLACES, REASON_OUTPUTS, UP, ReasonTable
from rulec.core.rules import Rule
from rulec.core.schema import Feature, Kind, Label, folded
from rulec.core.terms import FAR, MOST_EXPONENT, PointList, Slope, Term, grouped

_MOST_NESTED = 40  # Of Excel's 64 levels. The tests take the rest.
_MOST_ARGUMENTS = 250
_LONGEST_TEST = LONGEST_FORMULA // 2
_GIVEN = {Kind.NUMBER: "{0}", Kind.TEXT: 'IF(ISTEXT({0}),{0},"")', Kind.BOOLEAN: 'IF(ISNUMBER({0}),{0}=1,"")'}


class Scoring(NamedTuple):
    """`answers` are named as `compared_answers` has them, and end with the problem. `status` is for the whole sheet."""

    plan: Plan
    answers: list[FormulaColumn]
    status: str


def scoring(rules: Model) -> Scoring:
    names = shown_answers(rules)
    plan = Plan(len(names) + 1)
    # An empty row among others is one whose values are all missing.
    is_row = plan.add_gate("is a row", f"IF(COUNTA({PASTED})>0,TRUE,COUNTA({BELOW})>0)")
    positions, status = _located(plan, rules.used_features)
    mentioned = rules.mentioned_categories
    cells = {
        each.name: InputReader(plan, each, positions[each.name], mentioned.get(each.name, ())).value()
        for each in rules.used_features
    }
    problem = '""'
    if cells:
        read = f"{is_row}:{list(cells.values())[-1]}"
        last = f"SUMPRODUCT(MAX(ISERROR({read})*(COLUMN({read})-COLUMN({is_row})+1)))"
        name = plan.pick([each.header for each in plan.working], last)
        problem = f'IF({last}=0,"","Cannot read "&{name})'
    problem = plan.column("problem", problem)
    is_read = plan.add_gate("is read", f"AND({is_row},LEN({problem})=0)")
    for feature in rules.derived_features:
        cells[feature.name] = derived_value(plan, feature, cells)
    found = LINKS[rules.link].answers(_Logic(plan, rules, cells))
    answers = [FormulaColumn(each, f'IF({is_read},{found[each]},IF({is_row},{UNREADABLE},""))') for each in names]
    return Scoring(plan, [*answers, FormulaColumn("problem", problem)], status)


def _located(plan: Plan, features: Sequence[Feature]) -> tuple[dict[str, str], str]:
    """Each input's position among the pasted columns, and a text about the first that is absent or empty."""
    positions, complaints = {}, []
    loose_names = [folded(each.name) for each in features]
    for at, feature in enumerate(features):
        name, formula = plan.constant(feature.name), UNREADABLE
        loosely = (
            [f"EXACT(LOWER(TRIM({HEADER})),LOWER(TRIM({name})))"] if loose_names.count(loose_names[at]) == 1 else []
        )
        for match in (*loosely, f"EXACT({HEADER},{name})"):
            position = f"SUMPRODUCT({match}*(COLUMN({HEADER})-COLUMN(INDEX({HEADER},1,1))+1))"
            formula = f"IF(SUMPRODUCT(--{match})=1,{position},{formula})"
        positions[feature.name] = found = plan.constant(Formula(formula, at + 1))
        is_empty = f"AND(COUNTA({BODY})>0,COUNTA(INDEX({BODY},0,{found}))=0)"
        complaints.append(
            f'IF(ISERROR({found}),"The header needs exactly one column named "&{name}&".",'
            f'IF({is_empty},"No row has a value under "&{name}&", so it counts as missing.",""))'
        )
        if "%" in feature.cleaning.without:
            complaints.append(_unseen_percentages(name, f"INDEX({BODY},0,{found})"))
    status = '""'
    for complaint in reversed(complaints):
        own = plan.constant(Formula(complaint))
        status = plan.constant(Formula(f"IF(LEN({own})>0,{own},{status})"))
    return positions, status


def _unseen_percentages(name: str, column: str) -> str:
    """Excel for the web cannot read a cell's format, so each number in such a column is an error there."""
    is_blind = f'AND(COUNT({column})>0,ISERROR(CELL("format",INDEX({BODY},1,1))))'
    return f'IF({is_blind},"This Excel cannot tell 12% from 0.12. Paste "&{name}&" as text, or use desktop Excel.","")'


class _Logic:
    def __init__(self, plan: Plan, rules: Model, cells: dict[str, str]) -> None:
        self._plan, self._rules, self._cells = plan, rules, cells
        self._features = rules.decision_schema.by_name

    def _total(self, lists: Sequence[PointList], awarded: Sequence[str]) -> str:
        plan = self._plan
        points = [
            plan.column(f"points of {each.id}", plan.pick(list(map(float, each.amounts)), at))
            for each, at in zip(lists, awarded, strict=True)
        ]
        return plan.column("total", f"SUM({points[0]}:{points[-1]})" if points else "0")

    def first_match(self) -> dict[str, str]:
        return self._decided(self._first_hit(self._rules.decision_rules, "rule"), {})

    def points(self) -> dict[str, str]:
        card = self._rules
        awarded = [self._first_hit(each.rules, f"list {each.id}") for each in card.lists]
        total = self._cells[card.total] = self._total(card.lists, awarded)
        at = self._first_hit(card.decision_rules, "rule")
        found = self._decided(at, {"total": total})
        return found | self._reasons(card, awarded, at, found["reason"])

    def _decided(self, at: str, found: dict[str, str]) -> dict[str, str]:
        """Adds to `found` the answers of the rule whose number is in the cell `at`."""
        plan, rules, deciders = self._plan, self._rules, self._rules.decision_rules
        found["prediction"] = self._outcome(at)
        found["rule"] = plan.pick([rule.id for rule in deciders], at)
        if has_probabilities(rules):
            chances = (rule.confidence(rules.schema) for rule in deciders)
            found["probability"] = plan.pick(["" if math.isnan(each) else each for each in chances], at)
        found["reason"] = plan.pick([rule.reason or "" for rule in deciders], at)
        if rules.ranked is not None:
            ranked = rules.schema.class_index[rules.ranked]
            found["score"] = plan.pick([rule.probabilities(rules.schema.classes)[ranked] for rule in deciders], at)
        if rules.scale:
            score = plan.column("score on the scale", rules.scale.formula(found["total"], "2^({})", plan.constant))
            share = plan.pick(list(map(rules.own_share_of_rest, deciders)), at)
            is_flagged = plan.pick([rule.outcome == rules.ranked for rule in deciders], at)
            for what, scaled in (("score", score), ("probability", f"IF({is_flagged},{score},(1-{score})*{share})")):
                found[what] = f"IF({at}>{len(rules.knock_outs)},{scaled},{found[what]})"
        return found

    def _outcome(self, at: str) -> str:
        """A missing one is the empty text."""
        plan, deciders = self._plan, self._rules.decision_rules
        found = plan.pick([_label(rule.label) if rule.is_fixed else "" for rule in deciders], at)
        for name in sorted(self._rules.given_names):
            feature, cell = self._features[name], self._cells[name]
            if feature.kind is Kind.TEXT and feature.cleaning.trims:
                raise NotCompilable(
                    f"Excel cannot trim every text as the READ line of {shown(name)} says, so no rule can give its "
                    "value there. Trim the column beforehand, and take that step out of the line."
                )
            is_given = plan.pick([rule.outcome == ValueOf(name) for rule in deciders], at)
            found = plan.column(f"giving {name}", f"IF({is_given},{_GIVEN[feature.kind].format(cell)},{found})")
        return found

    def _reasons(self, card: Model, awarded: Sequence[str], deciding: str, own: str) -> dict[str, str]:
        """`own` is the deciding rule's reason."""
        plan, table = self._plan, ReasonTable.of(card)
        direction = plan.column("direction", plan.pick(list(map(float, table.directions)), deciding))
        ranks = [plan.column("rank of knock-out", plan.pick(list(map(float, table.own)), deciding))]
        for at, (term, line) in enumerate(zip(card.lists, awarded, strict=True)):
            size = len(term.rules)
            of_lines = list(map(float, [*table.ranks[DOWN][at], *[0] * size, *table.ranks[UP][at]]))
            ranks.append(plan.column(f"rank of {term.id}", plan.pick(of_lines, f"({direction}+1)*{size}+{line}")))
        found, texts = dict.fromkeys(REASON_OUTPUTS, '""'), []
        for place, names in enumerate(PLACES[: len(ranks)], 1):
            rank = f"LARGE({ranks[0]}:{ranks[-1]},{place})"
            for name, parts in zip(names, zip(("", ""), *table.reasons.values(), strict=True), strict=True):
                found[name] = plan.pick(parts, f"{rank}+1")
            texts.append(f'IF({rank}=0,"",", "&{found[names[1]]})')
        joins = plan.pick(list(map(float, table.joins)), deciding)
        return found | {"reason": f"IF({joins}=1,MID({'&'.join(texts)},3,32767),{own})"}

    def _sums(self, classes: Sequence[Label]) -> list[str]:
        """One for each class, or the one of a number under its name."""
        plan, card, totals = self._plan, self._rules, ["0"] * len(classes)

        def add(sums: list[str], index: int, amount: str) -> None:
            is_first = "0" in (sums[index], amount)
            kept = amount if sums[index] == "0" else sums[index]
            sums[index] = (
                kept if is_first else plan.column(f"total of {classes[index]}", calculated(sums[index], "+", amount))
            )

        for group in grouped(card.terms):
            subtotals = ["0"] * len(classes)
            for term in group:
                for index, amount in self._points(term):
                    add(subtotals, index, plan.column(f"points for {classes[index]}", amount))
            for index, amount in enumerate(subtotals):
                add(totals, index, amount)
        return totals

    def _product(self) -> str:
        plan = self._plan

        def multiplied(factors: Sequence[str]) -> str:
            return reduce(lambda left, right: plan.column("product", f"{left}*{right}"), factors) if factors else "1"

        lists = self._rules.lists
        factors = [plan.pick(each.numbers, self._first_hit(each.rules, f"list {each.id}")) for each in lists]
        return multiplied(list(map(multiplied, grouped(factors))))

    def computed(self) -> dict[str, str]:
        card = self._rules
        total = self._product() if card.link is Link.PRODUCT else self._sums([card.schema.target.name])[0]
        exp = f"EXP(MIN(MAX({{}},{-MOST_EXPONENT:g}),{MOST_EXPONENT:g}))".format
        return {"prediction": COMPUTATIONS[card.link].of(total, exp).replace(" ", "")}

    def highest_total(self, weight: Callable[[str, str], str], probability: str) -> dict[str, str]:
        """A class's `weight` comes from its total and the highest, and the winner's `probability` from their sum."""
        plan, classes = self._plan, self._rules.schema.classes
        totals = self._sums(classes)
        best, *others = self._rules.precedence
        leader, most = str(best + 1), totals[best]
        for index in others:
            is_ahead = plan.column(f"{classes[index]} leads", f"{difference(totals[index], most)}>0")
            leader = plan.column("leader", f"IF({is_ahead},{index + 1},{leader})")
            most = plan.column("highest total", f"IF({is_ahead},{totals[index]},{most})")
        weights = [plan.column("weight", weight(each, most)) for each in totals]
        chance = probability.format(whole=f"SUM({weights[0]}:{weights[-1]})", most=most, classes=len(classes))
        return {"prediction": plan.pick(list(map(_label, classes)), leader), "probability": chance}

    def _points(self, term: Term) -> Iterator[tuple[int, str]]:
        plan = self._plan
        if isinstance(term, PointList):
            at = self._first_hit(term.rules, f"list {term.id}")
            yield from ((index, plan.pick(amounts, at)) for index, amounts in term.by_class.items())
            return
        cell = self._cells[term.feature]
        if isinstance(term, Slope):
            if self._features[term.feature].kind is Kind.DATE:
                cell = plan.column(f"days of {term.feature}", f'IF(ISNUMBER({cell}),{cell}-{SERIAL_OF_1970},"")')
            below, above = map(number, units_at_ends(term))
            within = difference(cell, number(term.origin)) if term.origin else cell
            is_low, is_high = compared(cell, "<=", term.low), compared(cell, ">=", term.high)
            name = f"units of {term.feature}"
            units = plan.column(name, f"IF(ISNUMBER({cell}),IF({is_high},{above},IF({is_low},{below},{within})),0)")
            for index, points in term.points:
                yield index, f"IF({compared(f'ABS({units})', '<', 1 / FAR)},0,{number(points)}*{units})"
            return
        for index, (mean, peak, width) in enumerate(term.curves):
            distance = f"MIN(ABS({difference(cell, number(mean))}),{number(FAR)})"
            distance = plan.column(f"distance of {term.feature}", f'IF(ISNUMBER({cell}),{distance},"")')
            fall = f"IF({distance}<{number(1 / FAR)},0,{distance}*{distance}/{number(width)})"
            fall = plan.column(f"fall of {term.feature}", f'IF(ISNUMBER({cell}),{fall},"")')
            yield index, f"IF(ISNUMBER({cell}),{difference(number(peak), fall)},0)"

    def _first_hit(self, rules: Sequence[Rule], name: str) -> str:
        """The number of the first rule that holds. A long list takes several columns, each giving 0 for none yet."""
        runs: list[list[str]] = [[]]
        for at, rule in enumerate(rules[:-1], 1):
            try:
                tests = [
                    self._clause(self._features[it.feature], each) for it in rule.conditions for each in it.clauses
                ]
            except NotCompilable as refusal:
                raise NotCompilable(f"Rule {rule.id}: {refusal}") from None
            opening = f"IF({self._joined('AND', tests)},{at},"
            if len(runs[-1]) == _MOST_NESTED or placed_length("".join(runs[-1]) + opening) > LONGEST_FORMULA - 200:
                runs.append([])
            runs[-1].append(opening)
        found = ""
        for run in runs:
            formula = "".join(run) + str(len(rules) if run is runs[-1] else 0) + ")" * len(run)
            found = self._plan.column(name, f"IF({found}>0,{found},{formula})" if found else formula)
        return found

    def _joined(self, function: str, tests: Sequence[str]) -> str:
        """What is too long for one formula moves to columns of its own."""
        if len(tests) <= 1:
            return tests[0] if tests else str(function == "AND").upper()
        if len(tests) <= _MOST_ARGUMENTS and sum(map(placed_length, tests)) <= _LONGEST_TEST:
            return f"{function}({','.join(tests)})"
        halves = (self._joined(function, each) for each in (tests[: len(tests) // 2], tests[len(tests) // 2 :]))
        return (
            f"{function}({','.join(self._plan.column('part of a test', f'IFERROR({each},FALSE)') for each in halves)})"
        )

    def _clause(self, feature: Feature, clause: Clause) -> str:
        cell, operator = self._cells[feature.name], clause.comparisons[0].operator
        present = f"{'ISTEXT' if feature.kind in (Kind.TEXT, Kind.ANY) else 'ISNUMBER'}({cell})"
        if operator in ("missing", "present"):
            return f"NOT({present})" if operator == "missing" else "TRUE" if clause.or_missing else present
        test = self._joined("OR", [self._comparison(feature, cell, each) for each in clause.comparisons])
        return f"IF({present},{test},{str(clause.or_missing).upper()})"

    def _comparison(self, feature: Feature, cell: str, comparison: Comparison) -> str:
        operator, operands = comparison.operator, comparison.operands
        sign = "=" if operator in ("in", "not in") else operator
        if feature.kind is Kind.TEXT:
            test = self._plan.is_among(cell, list(map(str, operands)))
        else:
            shift = SERIAL_OF_1970 if feature.kind is Kind.DATE else 0
            is_whole = feature.kind is not Kind.NUMBER or feature.name not in self._rules.schema.by_name
            test = self._joined(
                "OR", [compared(cell, sign, float(each) + shift, is_whole=is_whole) for each in operands]
            )
        return f"NOT({test})" if operator == "not in" else test


class ExcelLink(NamedTuple):
    answers: Callable[[_Logic], dict[str, str]]
    about: str = ""  # What becomes of the lists' points.


def _highest(weight: Callable[[str, str], str], probability: str) -> ExcelLink:
    answers = partial(_Logic.highest_total, weight=weight, probability=probability)
    return ExcelLink(answers, "The class with the highest total wins.")


LINKS = {
    Link.NONE: ExcelLink(_Logic.first_match),
    Link.POINTS: ExcelLink(_Logic.points, "They are added up."),
    Link.SOFTMAX: _highest(lambda total, most: f"EXP(MAX(-700,{difference(total, most)}))", "1/{whole}"),
    Link.SHARE: _highest(lambda total, most: total, "IF({whole}=0,1/{classes},{most}/{whole})"),
    **{link: ExcelLink(_Logic.computed, each.about) for link, each in COMPUTATIONS.items()},
}


def _label(label: Label) -> CellValue:
    if isinstance(label, str | bool | float):
        return label
    if abs(label) >= 10**DIGITS:
        raise NotCompilable(f"Excel keeps {DIGITS} digits, so it cannot hold the class {shown(label)}. Make it a text.")
    return float(label)
