"""Imports deployed SQL, and compares each thing that it returns with what the rules do."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

from rulec.backends.bands import FROM_SCALE
from rulec.backends.sql.dialects import Dialect
from rulec.backends.sql.writer import SqlOptions, SqlWriter, to_sql
from rulec.core.arithmetic import Constant, Expression, Name, Sign
from rulec.core.errors import RulecError, SourceText, listing, note, shown
from rulec.core.model import Model
from rulec.core.reasons import REASON_OUTPUTS
from rulec.core.rules import Condition, Rule
from rulec.core.schema import Feature, Kind, Schema, free_name
from rulec.core.target import Classes
from rulec.core.values import NumberSet
from rulec.importers.sql.dialects import SOURCE_DIALECTS
from rulec.importers.sql.lists import CaseBranch, Lowering, live
from rulec.importers.sql.parser import place_of
from rulec.importers.sql.queries import Definition
from rulec.importers.sql.statement import Statement
from rulec.importers.sql.terms import SqlTerm, Unreadable, constant
from rulec.solver.equivalence import Arm, Disagreement, Equivalence, Sum
from rulec.solver.search import OutOfBudget
from rulec.transcripts import idioms_of
from rulec.verify.cases import Mismatch
from rulec.verify.deployed.readings import Readings
from rulec.verify.deployed.verdicts import NO_ROW, Verdict

_AS_EMITTED = "This answer is proved only where it is worked out just as rulec writes it. Emit the SQL again."

_Steps = tuple[Name | Constant | Sign, ...]


class Returned(NamedTuple):
    """`name` is given for a column that has the target's name, where another is the first to be compared."""

    what: str
    column: Definition
    name: str | None = None


class Prover:
    """`source` has no Jinja. `returned` has each answer that the SQL gives, with its column.

    `divisors` are those that the proofs assume not to be 0.
    """

    def __init__(
        self, rules: Model, dialect: Dialect, source: SourceText, rename: Mapping[str, str], returns: str
    ) -> None:
        self.rules, self.dialect = rules, dialect
        self.writer = SqlWriter(rules, dialect, SqlOptions(rename=rename))
        named = (each.name for each in rules.schema.columns if not (each.sql and each.sql.reads(each.name)))
        self.columns = {name: rename.get(name, name) for name in named} | self.writer.columns
        self.columns |= {name: column for name, column in rename.items() if name not in rules.schema.by_name}
        self.readings = Readings(self.writer)
        self._definitions = {self._key(each.sql): each for each in self.readings.definitions}
        self._emitted = cache(self._emit)
        self.statement = statement = self._read(source)
        self.returned = self._returned(returns)
        self.divisors: list[Feature] = []
        compared = [id(each.column) for each in self.returned]
        if rest := [each.name or "unnamed" for each in statement.worked_out if id(each) not in compared]:
            note(f"The query also works out {listing(rest)}. The rules have no such answer, so it is not compared.")

    def _returned(self, returns: str) -> list[Returned]:
        statement, target = self.statement, self.rules.schema.target.name
        if statement.is_query and statement.named("prediction"):
            named = [(what, statement.named(what)) for what in self.writer.answers]
        else:
            deciding = statement.deciding(target if returns == "prediction" else returns)
            others = {each.name.lower(): each for each in statement.worked_out if each is not deciding}
            named = [
                (returns, deciding),
                *((what, others.get(what)) for what in self.writer.answers if what != returns),
            ]
        found = [Returned(what, column) for what, column in named if column]
        taken = [id(each.column) for each in found]
        namesakes = (each for each in statement.worked_out if each.name.lower() == target.lower())
        return found + [Returned("prediction", each, each.name) for each in namesakes if id(each) not in taken]

    def _read(self, source: SourceText) -> Statement:
        return Statement(
            source,
            SOURCE_DIALECTS[self.dialect.name],
            idioms_of(self.dialect),
            phrases=self.readings.phrases,
            inputs={column: name for name, column in self.columns.items()},
            taken=frozenset(self.rules.schema.by_name),
        )

    def _key(self, expression: str) -> bytes:
        statement = self._read(SourceText("", expression))
        return statement.term(statement.deciding(None)).key

    def _defined(self, term: SqlTerm) -> SqlTerm:
        """With its input in the place of each expression that defines one."""

        @cache
        def replaced(term: SqlTerm) -> SqlTerm:
            if not (phrase := self._definitions.get(term.key)):
                return replace(term, args=tuple(map(replaced, term.args)))
            column = SqlTerm("column", (), term.at, phrase.value, reading=phrase.reading or "raw")
            return SqlTerm("bytes", (column,), term.at) if phrase.is_bytes else column

        return replaced(term) if self._definitions else term

    def verdict(self, returned: Returned) -> Verdict:
        """One that is not settled is unchecked, until rows are tried."""
        statement, what = self.statement, returned.what
        verdict = partial(Verdict, what, column=returned.name)
        before = {topic: dict(subjects) for topic, subjects in statement.assumed.subjects.items()}
        try:
            term = self._defined(statement.term(returned.column))
            if found := self._dropped_row(what) or self._witness(what, term):
                return verdict("differs", example=Mismatch(found.row, (found.signed,), (found.deployed,)))
            for clause in statement.clauses(statement.scope):
                advice = (
                    "A proof needs one row out for each row in. To prove the CASE alone, give it without the query."
                )
                at = place_of(clause.node, statement.start)
                raise Unreadable(at, f"this {clause.name} may drop, repeat or change rows", advice)
            return verdict("proved")
        except Unreadable as obstacle:
            why = str(self._explained(obstacle, returned.column).placed(statement.source))
        except OutOfBudget as stop:
            why = stop.reason
        statement.assumed.subjects = before
        return verdict("unchecked", why)

    def _explained(self, obstacle: Unreadable, returned: Definition) -> Unreadable:
        """In SQL that rulec wrote, what cannot be imported is most often a guard or a cleaning step that was edited."""
        with suppress(Unreadable):
            unread = [each for each in self.statement.term(returned).walk() if each.op == "opaque"]
            for column in next((each.columns for each in unread if each.at == obstacle.at), [])[:1]:
                if column.reading != "guarded" and column.value in self.columns:
                    advice = (
                        f"rulec does not read {shown(column.value)} in this way. If it wrote this SQL, emit it again."
                    )
                    return Unreadable(obstacle.at, obstacle.message, advice)
        return obstacle

    def _lowering(self, term: SqlTerm) -> Lowering:
        known, assumed = self.rules.schema.by_name, self.statement.assumed
        has_totals, compares_bytes = self.rules.is_additive, self.dialect.text_operand != "{}"
        return Lowering([term], known, assumed, compares_bytes=compares_bytes, has_totals=has_totals)

    def _dropped_row(self, what: str) -> Disagreement | None:
        for clause in self.statement.clauses(self.statement.scope):
            with suppress(Unreadable, OutOfBudget):
                if clause.name == "WHERE":
                    test = self.statement.translator.term(clause.node.this, clause.scope)
                    kept = SqlTerm("case", (test, constant(True, test.at), constant(NO_ROW, test.at)), test.at)
                    lowering = self._lowering(kept)
                    if found := self._of_lists([((), True)], _arms(lowering, lowering.choices(kept)), lowering):
                        return found._replace(signed=f"a {what}")
        return None

    def _witness(self, what: str, term: SqlTerm) -> Disagreement | None:
        rules, assumed = self.rules, self.statement.assumed
        if (
            not rules.decision_rules
            or (rules.scale and what in FROM_SCALE)
            or what in REASON_OUTPUTS
            or (what == "reason" and _names_lists(rules))
        ):
            self.readings.require([term], rules.schema.by_name, assumed)
            if not any(term.key == self._emitted(what, nested) for nested in (False, True)):
                raise Unreadable(term.at, f"this is not how rulec works out the {what} of these rules", _AS_EMITTED)
            return None
        lowering = self._lowering(term)
        if what == "total" and (lists := lowering.summands(term)):
            name = free_name("total", "_", lowering.features.__contains__)
            lowering.features[name], lowering.totals[name] = Feature(name, Kind.NUMBER), lists
            self.readings.require([term], lowering.features, assumed)
            self._note_divisors(lowering)
            features, signed, totals = self._totals(lowering)
            return Equivalence(features, totals, []).of_sums(signed, name)
        if what == "prediction" and not rules.is_fixed:
            deployed: list[Arm] = [(way, lowering.comparer.result(end)) for way, end, _ in live(lowering.choices(term))]
        else:
            deployed = _arms(lowering, lowering.choices(term))
        if what == "total":
            raise Unreadable(term.at, "this is not a sum of CASEs that give whole numbers", "Emit the SQL again.")
        self.readings.require([term], lowering.features, assumed)
        self._note_divisors(lowering, deployed)
        return self._of_lists(
            [(rule.conditions, self._answer(rule, what)) for rule in rules.decision_rules], deployed, lowering
        )

    def _note_divisors(self, lowering: Lowering, *deployed: Sequence[Arm]) -> None:
        subjects = self.statement.assumed.subjects
        for name in map(str, (*subjects.get("error", ()), *subjects.get("infinity", ()))):
            if name in lowering.features:
                summed = (_arms(lowering, each) for lists in lowering.totals.values() for each in lists)
                self.divisors += unguarded_divisors(name, lowering.features, [*deployed, *summed])

    def _answer(self, rule: Rule, what: str) -> object:
        if what == "probability":
            return None if math.isnan(share := rule.confidence(self.rules.schema)) else share
        score = rule.score and rule.score.value
        return {"prediction": rule.outcome, "rule": rule.id, "reason": rule.reason, "score": score}[what]

    def _totals(self, lowering: Lowering) -> tuple[dict[str, Feature], str, dict[str, Sum]]:
        """The inputs, the name of the rules' own total among them, and the lists of each total."""
        totals: dict[str, Sum] = {name: [_arms(lowering, each) for each in of] for name, of in lowering.totals.items()}
        if not self.rules.is_additive:
            return lowering.features, "", totals
        name = free_name("signed", "_", lowering.features.__contains__)
        pairs = (zip(each.rules, each.amounts, strict=True) for each in self.rules.lists)
        totals[name] = [[(rule.conditions, amount) for rule, amount in each] for each in pairs]
        return {**lowering.features, name: Feature(name, Kind.NUMBER)}, name, totals

    def _of_lists(self, signed: Sequence[Arm], deployed: Sequence[Arm], lowering: Lowering) -> Disagreement | None:
        features, own, totals = self._totals(lowering)
        if own:
            sums = Equivalence(features, totals, [])
            same = dict.fromkeys(_equal_sums(sums, own), own)
            signed, deployed = _renamed(signed, {self.rules.total: own}), _renamed(deployed, same)
            totals = {name: lists for name, lists in totals.items() if name not in same}
        return Equivalence(features, totals, [signed, deployed]).of_lists(signed, deployed)

    def _emit(self, what: str, nested: bool) -> bytes | None:
        options = replace(self.writer.options, nested=nested)
        if what in REASON_OUTPUTS or (self.statement.is_query and self.statement.named("prediction")):
            options = replace(options, form="select", table="t", returns="prediction")
        else:
            options = replace(options, returns=what)
        with suppress(RulecError, Unreadable):
            fresh = self._read(SourceText("", to_sql(self.rules, self.dialect, options)))
            return self._defined(fresh.term(fresh.deciding(what))).key
        return None


def _names_lists(card: Model) -> bool:
    return any(len(set(each.amounts)) > 1 for each in card.lists) and any(each.reason is None for each in card.bands)


def _equal_sums(search: Equivalence, own: str) -> Iterator[str]:
    for name in search.totals.keys() - {own}:
        with suppress(OutOfBudget):
            if search.of_sums(own, name) is None:
                yield name


def _arms(lowering: Lowering, choices: Sequence[CaseBranch]) -> list[Arm]:
    arms: list[Arm] = []
    for conditions, value, _ in live(choices):
        if value.op == "bytes" or (plain := lowering.comparer.plain(value)).op != "const":
            raise Unreadable(value.at, "this result is not a constant", "Rules give a constant for each branch.")
        arms.append((conditions, plain.value))
    return arms


def _renamed(arms: Sequence[Arm], names: Mapping[str, str]) -> list[Arm]:
    return [
        (tuple(replace(each, feature=names.get(each.feature, each.feature)) for each in tests), value)
        for tests, value in arms
    ]


def unguarded_divisors(name: str, features: Mapping[str, Feature], lists: Sequence[Sequence[Arm]]) -> Iterator[Feature]:
    """Those behind the derived input `name`, unless earlier branches or other tests take all rows on which they are 0.

    Each is given as a derived input.
    """
    schema = Schema(Classes("", ()), tuple(features.values()))
    dividing = {each.name for each in schema.derived if features[name] in schema.behind([each.name])}
    for steps in (steps for each in schema.behind([name]) if each.derivation for steps in _divisors(each.derivation)):
        divisor = Feature(free_name("divisor", "_", features.__contains__), Kind.NUMBER, derivation=Expression(steps))
        if any(_meets_zero(divisor, dividing, features, arms) for arms in lists):
            yield divisor


def _divisors(expression: Expression) -> list[_Steps]:
    found: list[_Steps] = []

    def applied(sign: Sign, left: _Steps, right: _Steps) -> _Steps:
        if sign == "/" and any(isinstance(each, Name) for each in right):
            found.append(right)
        return (*left, *right, sign)

    expression.fold(lambda step: (step,), applied)
    return found


def _meets_zero(divisor: Feature, dividing: set[str], features: Mapping[str, Feature], arms: Sequence[Arm]) -> bool:
    reaching: list[Arm] = [((Condition(divisor.name, ~NumberSet.points([0.0])),), False)]
    for tests, _ in arms:
        others = tuple(each for each in tests if each.feature not in dividing)
        reaching.append((others, others != tests))
    try:
        return (
            Equivalence({**features, divisor.name: divisor}, {}, [reaching]).of_lists([((), False)], reaching)
            is not None
        )
    except OutOfBudget:
        return True
