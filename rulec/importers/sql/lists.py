"""Terms to first-match lists. A test is true, false or unknown, as in SQL, and a WHEN takes only the first."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from rulec.core.errors import Span
from rulec.core.limits import Limit
from rulec.core.rules import Condition
from rulec.core.schema import Feature, Kind, free_name
from rulec.core.values import NumberSet
from rulec.importers.sql.arithmetic import Arithmetic
from rulec.importers.sql.comparisons import (
    ALWAYS,
    SPREAD,
    Comparer,
    Way,
    Ways,
    all_of,
    any_of,
    can_hold,
    first_of,
    loosened,
    none_of,
)
from rulec.importers.sql.dialects import Assumptions, ColumnType
from rulec.importers.sql.kinds import column_kinds
from rulec.importers.sql.parser import past
from rulec.importers.sql.terms import PREDICATES, SqlTerm, Unreadable, constant, results, searched

RULES = Limit(20_000, "rules from SQL", "An OR between columns repeats what is nested under it. Import it in parts.")
NEVER = Condition("", NumberSet())  # Stands for a test that holds on no row, whatever its columns.
_SUPPORTED = "Work it out as a column of an inner query or of the table, and test that column."


class CaseBranch(NamedTuple):
    """The first whose conditions hold gives the value, which has no CASE in it. `at` is where its WHEN stands."""

    conditions: Way
    value: SqlTerm
    at: Span | None = None


class Lowering:
    """`features` has the known inputs, and gains those that the terms need. With `has_totals`, a sum of CASEs that
    give whole numbers is not multiplied out: it becomes an input, and `totals` has the lists that it adds up.

    With `keeps_sql`, a part that rules cannot say is no refusal: its key is added to `kept`, and the lists are void.
    So is arithmetic that the engine may work out otherwise, whose key is in `numbers` too. `defined` names the columns
    that stand for such parts, and `quotients` those of them that may be NaN. With `has_times`, a date that is not
    known may have a time of day.
    """

    def __init__(
        self,
        terms: Sequence[SqlTerm],
        known: Mapping[str, Feature],
        assumed: Assumptions,
        *,
        compares_bytes: bool = False,
        types: Mapping[str, ColumnType] | None = None,
        has_totals: bool = False,
        defined: Collection[str] = (),
        quotients: Collection[str] = (),
        has_times: bool = False,
        keeps_sql: bool = False,
    ) -> None:
        kinds = column_kinds(terms, {name: each.kind for name, each in known.items()}, assumed.dialect)
        kinds |= {name: Kind.ANY for name in defined if kinds[name] is Kind.DATE}  # It may have a time of day.
        if assumed.dialect.parser in ("mysql", "sqlite", "clickhouse"):  # There any number but 0 is true.
            kinds |= {name: Kind.NUMBER for name in defined if kinds[name] is Kind.BOOLEAN}
        self.features = {**known, **{name: known.get(name) or Feature(name, kind) for name, kind in kinds.items()}}
        times = {name for name, kind in kinds.items() if has_times and kind is Kind.DATE and name not in known}
        self.arithmetic = Arithmetic(self.features, types or {}, times, assumed)
        self.comparer = Comparer(self.arithmetic, compares_bytes, known.keys(), quotients)
        self.has_totals, self.keeps_sql = has_totals, keeps_sql
        self.kept: set[bytes] = set()
        self.numbers: set[bytes] = set()
        self.totals: dict[str, list[list[CaseBranch]]] = {}
        self._total_names: dict[bytes, str] = {}
        self.choices, self.truth = cache(self._choices), cache(self._truth_or_kept)

    def _keep(self, term: SqlTerm, obstacle: Unreadable) -> None:
        if not (self.keeps_sql and term.op != "column" and term.excerpt()):
            raise obstacle
        self.kept.add(term.key)

    def _keeps_arithmetic(self, term: SqlTerm, *, is_tested: bool) -> bool:
        """Only the number stays SQL, so that the rules still see what it is compared with."""
        if parts := term.args if term.op == "nullif" else results(term):
            kept = [self._keeps_arithmetic(each, is_tested=is_tested) for each in parts]
            return any(kept)
        if not any(self.arithmetic.may_differ(each.value, is_tested=is_tested) for each in self.choices(term)):
            return False
        self._keep(term, Unreadable(term.at, "the engine may work this out in its own way", _SUPPORTED))
        self.numbers.add(term.key)
        return True

    def _truth_or_kept(self, term: SqlTerm, wanted: bool) -> Ways:
        try:
            return self._truth(term, wanted)
        except Unreadable as obstacle:
            self._keep(term, obstacle)
            return []

    def try_results(self, term: SqlTerm) -> None:
        """Raises unless each result is a constant, an input or a formula, or is kept."""
        for result in results(term):
            try:
                self.try_results(result)
            except Unreadable as obstacle:
                self._keep(result, obstacle)
        if not ((results(term) and self.kept) or self._keeps_arithmetic(term, is_tested=False)):
            for choice in self.choices(term):
                self.comparer.result(choice.value)

    def _choices(self, term: SqlTerm) -> list[CaseBranch]:
        found = []
        for choice in self._listed(term):
            found.append(choice)
            if len(found) > RULES.most:
                raise past(RULES, term.at)
        return found

    def _listed(self, term: SqlTerm) -> Iterator[CaseBranch]:
        op, args, at = term.op, term.args, term.at
        if op in ("const", "column"):
            yield CaseBranch((), term)
        elif op == "opaque":
            raise Unreadable(at, str(term.value), _SUPPORTED)
        elif op == "case":
            for when, then in zip(args[:-1:2], args[1::2], strict=True):
                yield from _under(self.truth(when, True), self.choices(then), when.at)
            yield from (each._replace(at=each.at or args[-1].at) for each in self.choices(args[-1]))
        elif op == "lookup":
            yield from self._looked_up(term)
        elif op == "nullif":
            equal = SqlTerm("compare", args, at, "=")
            yield from self._replaced(args[0], constant(None, at), lambda value: self._equal(value, equal))
        elif op == "coalesce":
            rest = SqlTerm(op, args[1:], args[1].at) if len(args) > 2 else args[-1]
            yield from self._replaced(args[0], rest, lambda value: self.comparer.missing(value, True))
        elif op in PREDICATES:
            for value in (True, False):
                yield from (CaseBranch(way, constant(value, at), at) for way in self.truth(term, value))
            yield CaseBranch((), constant(None, at))
        else:
            yield from self._worked_out(term)

    def _equal(self, value: SqlTerm, equal: SqlTerm) -> Ways:
        return self.truth(replace(equal, args=(value, equal.args[1])), True)

    def _replaced(self, term: SqlTerm, other: SqlTerm, where: Callable[[SqlTerm], Ways]) -> Iterator[CaseBranch]:
        """The term, but `other` in place of each of its values where that is so."""
        for own in self.choices(term):
            ways = where(own.value)
            taken = [own.conditions + way for way in ways if can_hold(own.conditions + way) or ways == ALWAYS]
            yield from _under(taken, self.choices(other), own.at) if taken else ()
            yield from () if ways == ALWAYS else [own]

    def _looked_up(self, term: SqlTerm) -> Iterator[CaseBranch]:
        subject, *arms, otherwise = term.args
        keys, given = arms[::2], arms[1::2]
        values = self._operand(subject)
        if len(values) == 1 or any(each.op != "const" for each in (*keys, *(each.value for each in values))):
            yield from self.choices(searched(term))
            return
        # A CASE on the result of another keeps that one's rules, and only changes what they give.
        known = [(key, result) for key, result in zip(keys, given, strict=True) if not key.is_null]
        near: dict[object, list[tuple[SqlTerm, SqlTerm]]] = {}
        for key, result in known:
            near.setdefault(loosened(key.value), []).append((key, result))
        one_of_each_type = list({type(key.value): (key, result) for key, result in known}.values())

        def result_of(value: SqlTerm) -> SqlTerm:
            tried = [] if value.is_null else [*near.get(loosened(value.value), ()), *one_of_each_type]
            return next((result for key, result in tried if self.comparer.holds(value, "=", key)), otherwise)

        chosen = [result_of(each.value) for each in values]
        used = set(chosen)
        for key, result in zip(keys, given, strict=True):
            yield from () if result in used else _under([], self.choices(result), key.at)
        for own, result in zip(values, chosen, strict=True):
            yield from _under([own.conditions], self.choices(result), own.at)

    def _worked_out(self, term: SqlTerm) -> Iterator[CaseBranch]:
        args = list(term.args)
        if term.op == "/" and args[1].op == "nullif" and (zero := args[1].args[1]).op == "const" and zero.value == 0:
            term, args[1] = replace(term, value=True), args[1].args[0]
        for conditions, values in self._combined([self.choices(each) for each in args], term.at):
            # What COALESCE(x, 0) adds, where x is missing.
            zeros = [
                each is not arg and each.op == "const" and each.value == 0
                for each, arg in zip(values, args, strict=True)
            ]
            if any(each.is_null for each in values):
                yield CaseBranch(conditions, constant(None, term.at))
            elif (term.op in ("+", "-") and zeros[1]) or (term.op == "+" and zeros[0]):
                yield CaseBranch(conditions, values[0 if zeros[1] else 1])
            else:
                is_as_named = all(each.key == arg.key for each, arg in zip(values, args, strict=True))
                yield CaseBranch(
                    conditions, replace(term, args=values, source=None, name=term.name if is_as_named else "")
                )

    def _combined(self, operands: Sequence[list[CaseBranch]], at: Span) -> list[tuple[Way, tuple[SqlTerm, ...]]]:
        found: list[tuple[Way, tuple[SqlTerm, ...]]] = [((), ())]
        for choices in operands:
            if min(len(found), len(choices)) > 1 and len(found) * len(choices) > SPREAD.most:
                raise past(SPREAD, at)
            found = [(way + each.conditions, (*values, each.value)) for way, values in found for each in choices]
            found = [each for each in found if can_hold(each[0])]
        return found

    def summands(self, term: SqlTerm) -> list[list[CaseBranch]] | None:
        """The lists that the term adds up, if it is a sum of lists of whole numbers."""
        lists, pending = [], [term]
        while pending:
            if (part := pending.pop()).op == "+":
                pending += part.args[::-1]
            elif part.op in ("const", "case", "lookup"):
                lists.append(live(self.choices(part)))
            else:
                return None
            if len(lists) > RULES.most:
                raise past(RULES, term.at)
        values = (each.value for choices in lists for each in choices)
        return lists if all(type(each.value) is int and abs(each.value) < 2**31 for each in values) else None

    def _operand(self, term: SqlTerm) -> list[CaseBranch]:
        if self.has_totals and term.op != "const" and term.key not in self._total_names:
            # The number of a rule is no total, and the tests that decide it may read one.
            lists = self.summands(term)
            if lists and not any(test.feature in self.totals for each in lists for way, *_ in each for test in way):
                name = self._total_names[term.key] = free_name("total", "_", self.features.__contains__)
                self.features[name], self.totals[name] = Feature(name, Kind.NUMBER), lists
        if term.key in self._total_names:
            return [CaseBranch((), SqlTerm("column", (), term.at, self._total_names[term.key]))]
        return self.choices(term)

    def _truth(self, term: SqlTerm, wanted: bool) -> Ways:
        """The rows on which the term is true, or those on which it is false."""
        op, args, at = term.op, term.args, term.at
        if op == "not":
            return self.truth(args[0], not wanted)
        if op in ("and", "or"):
            parts = [self.truth(each, wanted) for each in args]
            return all_of(parts, at) if (op == "and") == wanted else any_of(parts)
        if op == "true":
            return self.truth(args[0], True) if wanted else none_of(self.truth(args[0], True), at)
        if op == "missing":
            return self._on_values(args, lambda value: self.comparer.missing(value, wanted))
        if op == "compare":
            return self._on_values(args, lambda one, other: self.comparer.compare(one, str(term.value), other, wanted))
        if op == "in":
            return self._on_values(args[:1], lambda value: self._among(value, args[1:], wanted))
        return self._on_values([term], lambda value: self.comparer.compare(value, "<>", constant(0, at), wanted))

    def _on_values(self, operands: Sequence[SqlTerm], test: Callable[..., Ways]) -> Ways:
        if self.keeps_sql and [each for each in operands if self._keeps_arithmetic(each, is_tested=True)]:
            return []
        combined = self._combined([self._operand(each) for each in operands], operands[0].at)
        return first_of([(way, test(*values)) for way, values in combined], operands[0].at)

    def _among(self, value: SqlTerm, items: Sequence[SqlTerm], wanted: bool) -> Ways:
        if self.comparer.dialect.parser == "clickhouse" and any(each.is_null or each.columns for each in items):
            raise Unreadable(value.at, "ClickHouse has rules of its own for NULL in such a list", "Write it with OR.")
        fixed = [each for each in items if (each.args[0] if each.op == "bytes" else each).op == "const"]
        fixed = [] if self.comparer.plain(value).op == "const" else [each for each in fixed if not each.is_null]
        listed = set(fixed)
        parts = [
            self.truth(SqlTerm("compare", (value, each), value.at, "="), wanted) for each in items if each not in listed
        ]
        parts += [self.comparer.among(value, "=", fixed, wanted)] if fixed else []
        return any_of(parts) if wanted else all_of(parts, value.at)


def _under(ways: Ways, choices: list[CaseBranch], at: Span | None) -> Iterator[CaseBranch]:
    """The choices, where one of the ways holds. One that never can is kept once, for `check` to find."""
    for own in choices:
        joined = [way + own.conditions for way in ways or [(NEVER,)]]
        if own.conditions and len(joined) > 1:
            joined = list(filter(can_hold, joined)) or joined[:1]
        yield from (CaseBranch(way, own.value, own.at or at) for way in joined)


def live(choices: Sequence[CaseBranch]) -> list[CaseBranch]:
    """Without those that cannot hold, or that stand below one that always does."""
    end = next(position for position, each in enumerate(choices) if not each.conditions)
    return [each for each in choices[: end + 1] if can_hold(each.conditions)]
