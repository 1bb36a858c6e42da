"""A model's answers as SQL, with a writer for each decision: the highest total, a number, a first match, points."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress, groupby

from rulec.backends.bands import FROM_SCALE, scaled_confidence, whole_bands
from rulec.backends.links import COMPUTATIONS, units_at_ends
from rulec.backends.sql.case import CaseWriter, answer_of, noted
from rulec.backends.sql.dialects import Dialect
from rulec.backends.sql.stages import MOST_NUMBERED, Claim, CommonTable, StagedAnswers
from rulec.backends.trial import prediction_kind, shown_answers
from rulec.core.model import Link, Model
from rulec.core.outcomes import ValueOf
from rulec.core.reasons import DIRECTIONS, DOWN, MOST_REASONS, PLACES, REASON_OUTPUTS, UP, ReasonTable
from rulec.core.rules import Rule, RuleList
from rulec.core.schema import Kind
from rulec.core.terms import FAR, MOST_EXPONENT, Normal, PointList, Slope, Term, grouped

_CLEAR_OF_ZERO = 1e-80  # From here on, no two doubles are within 1 / FAR of each other.
_SPARE_DEPTH = 4

_MOST_LISTED_TOTALS = 500
_MOST_ARGUMENTS = 100  # SQLite and Trino take 127.


class TermWriter(ABC):
    """Writes the terms. A subclass adds the link and the decision, as one expression and as the stages of a query."""

    def __init__(self, card: Model, cases: CaseWriter, *, nest: bool) -> None:
        self.card, self.cases, self.nest = card, cases, nest
        self.dialect, self.syntax, self._number = cases.dialect, cases.dialect.scores, cases.dialect.double

    def case(self, rules: RuleList, results: Sequence[str], pad: str = "    ") -> str:
        notes = [rule.id for rule in rules.with_default]
        return self.cases.case(rules, results, notes, nest=self.nest, pad=pad, spare_depth=_SPARE_DEPTH)

    def rule_number(self, term: PointList) -> str:
        return self.case(term.as_list(self.card.schema), [str(number) for number in range(1, len(term.rules) + 1)])

    @abstractmethod
    def expression(self, what: str) -> str: ...

    @abstractmethod
    def stages(self, kept: list[str], claim: Claim) -> StagedAnswers:
        """The common tables after those of the inputs, and the `shown_answers`."""


class ScoreWriter(TermWriter):
    def totals(self, numbered: Mapping[str, str]) -> list[str]:
        """One per class. `numbered` has, for some lists, a column that holds the deciding rule's number."""
        found = []
        for index in range(self.card.schema.sums):
            groups = ["\n    + ".join(self._awards(group, index, numbered)) for group in grouped(self.card.terms)]
            total = "\n    + ".join(f"({each})" if len(groups) > 1 else each for each in groups if each)
            found.append(total or self._number(0.0))
        return found

    def _awards(self, terms: Sequence[Term], index: int, numbered: Mapping[str, str]) -> Iterator[str]:
        """Of the terms that give this class anything."""
        for term in terms:
            if isinstance(term, Normal):
                yield self._normal(term, index)
            elif isinstance(term, Slope):
                yield from (f"{self._number(each)} * {self._units(term)}" for at, each in term.points if at == index)
            elif index in term.by_class:
                yield self._list(term, term.by_class[index], numbered)

    def _units(self, term: Slope) -> str:
        dialect, value, (below, above) = self.dialect, self.cases.values[term.feature], units_at_ends(term)
        if self.card.schema.by_name[term.feature].kind is Kind.DATE:
            days = dialect.arithmetic.days.format(value, dialect.literal(0.0, Kind.DATE))
            value = f"CAST({days} AS {dialect.rows.number})"
        low, high, least = (dialect.operand(each, Kind.NUMBER) for each in (term.low, term.high, 1 / FAR))
        counted = f"{value} - {self._number(term.origin)}" if term.origin else value
        arms = [(f"{value} >= {high}", dialect.fractional(above))]
        if below:
            arms.append((f"{value} <= {low}", dialect.fractional(below)))
        if abs(term.origin) > _CLEAR_OF_ZERO:
            arms.append((f"{value} > {low}", counted))
        elif below:  # ABS overflows on the least integer of a type.
            arms.append((f"{counted} >= {least} OR {counted} <= -{least}", counted))
        else:
            arms.append((f"{counted} >= {least}", counted))
        whens = "".join(f"\n      WHEN {test} THEN {units}" for test, units in arms)
        return f"CASE{whens}\n      ELSE {dialect.fractional(0.0)}\n    END"

    def _list(self, term: PointList, amounts: Sequence[float], numbered: Mapping[str, str]) -> str:
        *points, usual = map(self.dialect.fractional, amounts)
        unusual = [(number, each) for number, each in enumerate(points, 1) if each != usual]
        if not unusual:
            case = usual
        elif term.id in numbered:
            whens = " ".join(f"WHEN {number} THEN {each}" for number, each in unusual)
            case = f"CASE {numbered[term.id]} {whens} ELSE {usual} END"
        else:
            needed = unusual[-1][0]
            case = self.case(RuleList(self.card.schema, term.rules[:needed], term.rules[-1]), [*points[:needed], usual])
        return self.syntax.double.format(case)

    def _normal(self, term: Normal, index: int) -> str:
        value, (mean, peak, width), number = self.cases.values[term.feature], term.curves[index], self._number
        distance = f"({value} - {number(mean)})"
        return (
            f"CASE WHEN {value} IS NULL THEN {number(0.0)}"
            f" WHEN ABS{distance} > {number(FAR)} THEN {number(peak - FAR * FAR / width)}"
            f" WHEN ABS{distance} < {number(1 / FAR)} THEN {number(peak)}"
            f"\n      ELSE {number(peak)} - {distance} * {distance} / {number(width)} END"
        )

    def answer(self, what: str, totals: Sequence[str]) -> str:
        """The prediction, or its probability."""
        if len(totals) == 1:
            return self.dialect.literal(self.card.schema.classes[0] if what == "prediction" else 1.0)
        if what != "prediction":
            return self.probability(totals)
        *earlier, (_, last) = [(totals[at], self.card.schema.classes[at]) for at in self.card.precedence]
        whens = " ".join(f"WHEN {total} THEN {self.dialect.literal(label)}" for total, label in earlier)
        return f"CASE {self.syntax.greatest_of(totals)} {whens} ELSE {self.dialect.literal(last)} END"

    def probability(self, totals: Sequence[str], index: int | None = None) -> str:
        """The link: the probability of the class at `index`, or else of the one that wins."""
        best = self.syntax.greatest_of(totals)
        if self.card.link is Link.SHARE:
            own = best if index is None else totals[index]
            return f"CASE WHEN {best} > 0 THEN {own} / {grouped_sum(totals)} ELSE {self._number(1 / len(totals))} END"
        floor = self._number(-MOST_EXPONENT)
        exponents = [self.syntax.greatest_of([f"{total} - {best}", floor]) for total in totals]
        weights = [f"EXP({each})" for each in exponents]
        return f"{self._number(1.0) if index is None else weights[index]} / {grouped_sum(weights)}"

    def expression(self, what: str) -> str:
        totals, syntax, classes = self.totals({}), self.syntax, self.card.schema.classes
        if what == "prediction" and len(totals) == 2:
            (first, label), (second, other) = ((totals[at], classes[at]) for at in self.card.precedence)
            literal = self.dialect.literal
            return f"CASE WHEN {first}\n  >= {second}\nTHEN {literal(label)} ELSE {literal(other)} END"
        if syntax.binding is None:
            return self.answer(what, [f"({each})" for each in totals])
        return syntax.bound(totals, partial(self.answer, what))

    def stages(self, kept: list[str], claim: Claim) -> StagedAnswers:
        """A list that awards points to several classes is gone through once, for its rule's number."""
        card, fence = self.card, self.syntax.fence
        shared = [each for each in card.lists if len(each.by_class) > 1 and len(each.rules) > 1][:MOST_NUMBERED]
        numbered = {each.id: claim(f"rule_{at}") for at, each in enumerate(shared, 1)}
        numbers = [f"{self.rule_number(each)} AS {numbered[each.id]}" for each in shared]
        names = [claim(f"total_{at}") for at in range(1, card.schema.sums + 1)]
        totals = list(map(" AS ".join, zip(self.totals(numbered), names, strict=True)))
        stages = [CommonTable("lists", ["*", *numbers], fence)] if shared else []
        stages.append(CommonTable("scores", kept + totals, fence))
        return stages, [self.answer(what, names) for what in shown_answers(card)]


class NumberWriter(ScoreWriter):
    def totals(self, numbered: Mapping[str, str]) -> list[str]:
        if self.card.link is not Link.PRODUCT:
            return super().totals(numbered)
        groups = grouped([self._list(each, each.numbers, numbered) for each in self.card.lists])
        products = ["\n    * ".join(each) for each in groups]
        return ["\n    * ".join(f"({each})" if len(groups) > 1 else each for each in products) or self._number(1.0)]

    def answer(self, what: str, totals: Sequence[str]) -> str:
        ends = self._number(-MOST_EXPONENT), self._number(MOST_EXPONENT)
        return COMPUTATIONS[self.card.link].of(totals[0], lambda power: f"EXP({self.syntax.clipped(power, *ends)})")

    def expression(self, what: str) -> str:
        """In brackets, so that it can stand within a user's own arithmetic."""
        return f"({self.answer(what, self.totals({}))})"


def grouped_sum(terms: Sequence[str], plus: str = " + ") -> str:
    sums = [f"({plus.join(group)})" for group in grouped(terms)] or ["(0)"]
    return sums[0] if len(sums) == 1 else f"({' + '.join(sums)})"


def _rule_keys(rules: RuleList, dialect: Dialect) -> tuple[str, list[str]]:
    """A column's name, and what stands for each rule in it: its id, unless some collation could confuse two."""
    ids = [rule.id for rule in rules.with_default]
    are_plain = all(re.fullmatch(r"\w+", each, re.ASCII) for each in ids)
    if are_plain and len({each.lower().replace("_", "") for each in ids}) == len(ids):
        return "rule_id", [dialect.literal(each) for each in ids]
    return "rule_number", [str(number) for number in range(1, len(ids) + 1)]


class FirstMatchWriter(TermWriter):
    def results(self, what: str) -> list[str]:
        return [self._result(rule, what) for rule in self.card.decision_rules]

    def _result(self, rule: Rule, what: str) -> str:
        if what != "prediction" or rule.is_fixed:
            return answer_of(rule, what, self.card.schema, self.dialect)
        if isinstance(rule.outcome, ValueOf):
            return self.cases.given(rule.outcome)
        return self.dialect.literal(None, prediction_kind(self.card))

    def expression(self, what: str) -> str:
        notes = [noted(rule.id, rule) for rule in self.card.decision_rules]
        return self.cases.case(self.card.decision_list, self.results(what), notes, nest=self.nest)

    def stages(self, kept: list[str], claim: Claim) -> StagedAnswers:
        """Given values get names of their own, since to ClickHouse an output hides a column of the same name."""
        given = {name: claim(f"given_{at}") for at, name in enumerate(sorted(self.card.given_names), 1)}
        carried = [f"{self.cases.values[name]} AS {column}" for name, column in given.items()]
        last = FirstMatchWriter(self.card, replace(self.cases, values=given), nest=self.nest)
        stage, _, answers = last._decided(self.cases, [*kept, *carried], claim)
        return [stage], list(answers.values())

    def _decided(self, cases: CaseWriter, kept: list[str], claim: Claim) -> tuple[CommonTable, str, dict[str, str]]:
        """The CASE gives the deciding rule, so that it is written once however many answers there are. Also gives the
        name of its column, and the answers that follow from it."""
        rules = self.card.decision_list
        name, keys = _rule_keys(rules, self.dialect)
        column = claim(name)
        notes = [noted(f"{rule.id}: {rule.outcome}" if rule.is_fixed else rule.id, rule) for rule in rules.with_default]
        case = cases.case(rules, keys, notes, nest=self.nest, pad="    ")

        def looked_up(what: str) -> str:
            results = self.results(what)
            whens = "".join(map("\n    WHEN {} THEN {}".format, keys, results))
            return column if results == keys else f"CASE {column}{whens}\n  END"

        answers = {what: looked_up(what) for what in shown_answers(self.card) if what not in ("total", *REASON_OUTPUTS)}
        return CommonTable("decided", [*kept, f"{case} AS {column}"]), column, answers


class PointsWriter(FirstMatchWriter):
    """A query looks up the rank of each list's line, takes the highest, and looks up their reasons."""

    def __init__(self, card: Model, cases: CaseWriter, *, nest: bool) -> None:
        super().__init__(card, cases, nest=nest)
        self.table = ReasonTable.of(card)
        ranks = self.table.ranks
        self.named = [at for at in range(len(card.lists)) if any(ranks[UP][at]) or any(ranks[DOWN][at])]
        self.names_lists = bool(self.named) and any(self.table.joins)

    def total(self) -> str:
        awards = [self.case(each.as_list(self.card.schema), list(map(str, each.amounts))) for each in self.card.lists]
        return grouped_sum(awards, "\n    + ")

    def expression(self, what: str) -> str:
        if what == "total":
            return self.total()
        if what == "reason" and self.names_lists:
            why = "it ranks the lists, which takes a query"
            raise self.dialect.refusal("the reason of a points scorecard as an expression", why, "Give --form select.")
        if self.card.scale and what in FROM_SCALE and self.syntax.binding:
            return self.syntax.bound([self.total()], lambda totals: self._first_match(what, totals[0]))
        return self._first_match(what)

    def results(self, what: str, total: str | None = None) -> list[str]:
        """A cut-off works its numbers out from the `total`, which by default is written out."""
        card, double = self.card, self.syntax.double.format
        if not (card.scale and what in FROM_SCALE):
            return super().results(what)
        power = f"POWER({double('2.0')}, {{}})"
        score = card.scale.formula(total or self.total(), power, lambda each: double(repr(each)))
        own = [answer_of(rule, what, card.schema, self.dialect) for rule in card.knock_outs]
        return own + [score if what == "score" else scaled_confidence(card, rule, score) for rule in card.bands]

    def from_scale(self, what: str, total: str, rule: str, keys: Sequence[str]) -> str:
        """`rule` holds one of the `keys`, which stand for the rules that decide."""
        *results, usual = self.results(what, total)
        whens = [f"\n    WHEN {key} THEN {each}" for key, each in zip(keys, results, strict=False) if each != usual]
        return f"CASE {rule}{''.join(whens)}\n    ELSE {usual}\n  END" if whens else usual

    def _first_match(self, what: str, total: str | None = None) -> str:
        card, count = self.card, len(self.card.knock_outs)
        results = self.results(what, total)
        knock_outs = RuleList(card.schema, card.knock_outs, card.bands[-1])
        return self.case(knock_outs, [*results[:count], self._banded(results[count:], total)], pad="")

    def stages(self, kept: list[str], claim: Claim) -> StagedAnswers:
        """The total and each list's line, then the deciding rule, then the reasons."""
        card, total = self.card, claim("points")
        if len(self.named) > MOST_NUMBERED:
            why = f"they take columns for each list, of {MOST_NUMBERED} lists at most"
            raise self.dialect.refusal(
                "the reasons of these rules", why, "Give --form expression, or keep fewer lists."
            )
        lines = {at: claim(f"line_{at + 1}") for at in self.named}
        columns = [f"{self.rule_number(card.lists[at])} AS {name}" for at, name in lines.items()]
        scores = CommonTable("scores", ["*", f"{self.total()} AS {total}", *columns], self.syntax.fence)
        cases = replace(self.cases, schema=card.decision_schema, values={**self.cases.values, card.total: total})
        decided, column, answers = self._decided(cases, [*kept, total, *lines.values()], claim)
        keys = _rule_keys(card.decision_list, self.dialect)[1]
        ranking, tops = self._ranking([*kept, total, column], column, keys, lines, claim)

        answers |= {"total": total} | dict.fromkeys(REASON_OUTPUTS, self.dialect.literal(None))
        for what in FROM_SCALE if card.scale else ():
            answers[what] = self.from_scale(what, total, column, keys)
        for names, top in zip(PLACES, tops, strict=False):
            for part, name in enumerate(names):
                answers[name] = self._of_rank(top, {rank: each[part] for rank, each in self.table.reasons.items()})
        if self.names_lists:
            named = f"{column} IN ({', '.join(compress(keys, self.table.joins))}) AND {tops[0]} > 0"
            answers["reason"] = f"CASE WHEN {named} THEN {self._joined(tops)}\n  ELSE {answers['reason']} END"
        return [scores, decided, *ranking], [answers[what] for what in shown_answers(card)]

    def _ranking(
        self, kept: list[str], rule: str, keys: Sequence[str], lines: Mapping[int, str], claim: Claim
    ) -> tuple[list[CommonTable], list[str]]:
        """Also gives the columns that hold the highest ranks, in order."""
        table, fence, direction = self.table, self.syntax.fence, claim("direction")
        ranks = {}
        for at, line in lines.items():
            signed = ((way * n, rank) for way in DIRECTIONS for n, rank in enumerate(table.ranks[way][at], 1))
            ranks[claim(f"rank_{at + 1}")] = _number_of(f"{direction} * {line}", signed)
        if any(table.own):
            ranks[claim("rank_of_knock_out")] = _number_of(rule, zip(keys, table.own, strict=True))
        if not ranks:
            return [], []
        directed = f"{_number_of(rule, zip(keys, table.directions, strict=True))} AS {direction}"
        stages = [
            CommonTable("directed", ["*", directed], fence),
            CommonTable("pushes", [*kept, *(f"{each} AS {name}" for name, each in ranks.items())], fence),
        ]
        tops: list[str] = []
        for place in range(1, min(len(ranks), MOST_REASONS) + 1):
            highest = self.highest(list(ranks), tops[-1] if tops else None)
            tops.append(claim(f"top_{place}"))
            stages.append(CommonTable(f"cause_{place}", ["*", f"{highest} AS {tops[-1]}"], fence))
        return stages, tops

    def _banded(self, results: Sequence[str], bound: str | None) -> str:
        """Neighbouring bands with one result are merged, and the sum is written once wherever the dialect can."""
        runs = [(result, list(run)) for result, run in groupby(whole_bands(self.card), lambda each: results[each[2]])]
        *lower, (top, _) = spans = [(result, range(run[0][0], run[-1][1] + 1)) for result, run in runs]

        def steps(total: str) -> str:
            whens = "".join(f"\n    WHEN {total} <= {span[-1]} THEN {result}" for result, span in lower)
            return f"CASE{whens}\n    ELSE {top}\n  END" if lower else top

        if bound:
            return steps(bound)
        if len(spans) > 2 and self.syntax.binding:
            return self.syntax.bound([self.total()], lambda totals: steps(totals[0]))
        if len(spans) > 2 and sum(len(span) for _, span in lower) <= _MOST_LISTED_TOTALS:
            lines = (" ".join(f"WHEN {total} THEN {result}" for total in span) for result, span in lower)
            return "\n    ".join([f"CASE {self.total()}", *lines, f"ELSE {top}\n  END"])
        return steps(self.total())

    def highest(self, ranks: Sequence[str], below: str | None) -> str:
        lower = [f"CASE WHEN {each} < {below} THEN {each} ELSE 0 END" for each in ranks] if below else ranks
        groups = [lower[start : start + _MOST_ARGUMENTS] for start in range(0, len(lower), _MOST_ARGUMENTS)]
        return self.syntax.greatest_of([self.syntax.greatest_of(group) for group in groups])

    def _of_rank(self, top: str, texts: Mapping[int, str], otherwise: str | None = None) -> str:
        literal = self.dialect.literal
        whens = (f"WHEN {rank} THEN {literal(text)}" for rank, text in texts.items())
        return "\n      ".join([f"CASE {top}", *whens, f"ELSE {literal(otherwise)} END"])

    def _joined(self, tops: Sequence[str]) -> str:
        texts = {rank: each.text for rank, each in self.table.reasons.items()}
        later = {rank: f", {text}" for rank, text in texts.items()}
        return self.syntax.joined([self._of_rank(top, later if at else texts, "") for at, top in enumerate(tops)])


def _number_of(key: str, numbers: Iterable[tuple[object, int]]) -> str:
    """Any other key gives 0."""
    return f"CASE {key} {' '.join(f'WHEN {each} THEN {number}' for each, number in numbers if number)} ELSE 0 END"
