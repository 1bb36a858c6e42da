"""A test of plain values, in which no CASE is left, as the ways in which it can hold. Each way is conditions."""

import operator
import unicodedata
from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import date
from typing import Any

from rulec.core.errors import Span, shown
from rulec.core.limits import Limit
from rulec.core.outcomes import Outcome, ValueOf
from rulec.core.rules import Condition, merge
from rulec.core.schema import Kind, day_number
from rulec.core.values import CategorySet, NumberSet, ValueSet, excluding
from rulec.importers.sql.arithmetic import Arithmetic
from rulec.importers.sql.literals import iso_date
from rulec.importers.sql.parser import past
from rulec.importers.sql.terms import SqlTerm, SqlValue, Unreadable, constant

Way = tuple[Condition, ...]
Ways = list[Way]
ALWAYS: Ways = [()]
SPREAD = Limit(
    256, "rules for one test", "A rule has no OR between columns. Work part of the test out as a column first."
)

_HOLDS: dict[str, Callable[[Any, Any], Any]] = {
    "=": operator.eq,
    "<>": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_TURNED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_ADVICE = {
    Kind.NUMBER: "Write the number without quotes, or quote every value that this column is compared with.",
    Kind.DATE: "Write a date as DATE '2024-01-31', with no time of day.",
    Kind.TEXT: "Engines convert between text and other types in different ways. Compare it with text alone.",
    Kind.BOOLEAN: "Compare it with TRUE, FALSE, 1 or 0 alone.",
    Kind.ANY: "Give the input a type.",
}


def can_hold(way: Way) -> bool:
    return not any(each.values.is_empty for each in merge(way))


def all_of(parts: Iterable[Ways], at: Span) -> Ways:
    """Conditions stay as they were written. A way that cannot hold is kept only if there is no other."""
    found = ALWAYS
    for ways in parts:
        if min(len(found), len(ways)) > 1 and len(found) * len(ways) > SPREAD.most:
            raise past(SPREAD, at)
        found = [one + other for one in found for other in ways]
        if len(found) > 1:
            found = list(filter(can_hold, found)) or found[:1]
    return found


def any_of(parts: Iterable[Ways]) -> Ways:
    """The ways that test one and the same input alone become one."""
    found: Ways = []
    places: dict[str, int] = {}
    for way in (way for ways in parts for way in ways):
        if not way:
            return ALWAYS
        only, *others = merge(way)
        if others or only.values.is_empty or places.setdefault(only.feature, len(found)) == len(found):
            found.append(way)
        else:
            place = places[only.feature]
            found[place] = (Condition(only.feature, merge(found[place])[0].values | only.values),)
    return found


def none_of(ways: Ways, at: Span) -> Ways:
    found = ALWAYS
    for way in ways:
        found = shortest(all_of([found, [(Condition(each.feature, ~each.values),) for each in merge(way)]], at), at)
    return found


def first_of(arms: Sequence[tuple[Way, Ways]], at: Span) -> Ways:
    """Where the test holds of the first arm whose conditions do. The last arm has none."""
    found = arms[-1][1]
    for guard, ways in arms[-2::-1]:
        later = found if ways == ALWAYS else all_of([none_of([guard], at), found], at)
        found = shortest([*all_of([[guard], ways], at), *later], at)
    return found


def shortest(ways: Ways, at: Span) -> Ways:
    """For what rulec has multiplied out, where a way too many is no fault of the SQL."""
    if len(ways) > SPREAD.most:
        raise past(SPREAD, at)
    kept: list[dict[str, Condition]] = []
    pending = [merge(each) for each in ways[::-1] if can_hold(each)]
    while pending:
        way = {each.feature: each for each in pending.pop() if not each.values.is_everything}
        if any(_covers(each, way) for each in kept):
            continue
        kept = [each for each in kept if not _covers(way, each)]
        for other in kept:
            if other.keys() == way.keys() and len(names := [each for each in way if way[each] != other[each]]) == 1:
                kept.remove(other)
                joined = Condition(names[0], way[names[0]].values | other[names[0]].values)
                pending.append(tuple((other | {names[0]: joined}).values()))
                break
        else:
            kept.append(way)
    return [tuple(each.values()) for each in kept]


def _covers(wide: dict[str, Condition], narrow: dict[str, Condition]) -> bool:
    return wide.keys() <= narrow.keys() and all(narrow[name].values <= each.values for name, each in wide.items())


def loosened(value: SqlValue) -> SqlValue:
    """What is left of a text under a collation that ignores all that it can."""
    if not isinstance(value, str):
        return value
    return "".join(
        each for each in unicodedata.normalize("NFKD", value.casefold()) if not unicodedata.combining(each)
    ).rstrip()


class Comparer:
    """Each method gives the rows on which the test is true, or with `wanted` false those on which it is false. On the
    others it is unknown. `compares_bytes` is for an engine on which rulec compares text as bytes.
    `declared` names the inputs whose type was not inferred, and `quotients` those that may be NaN, as 0 / 0 is."""

    def __init__(
        self, arithmetic: Arithmetic, compares_bytes: bool, declared: Collection[str], quotients: Collection[str]
    ) -> None:
        self.quotients = quotients
        self.arithmetic, self.compares_bytes, self.declared = arithmetic, compares_bytes, declared
        self.features, self.assumed, self.dialect = arithmetic.features, arithmetic.assumed, arithmetic.dialect

    def plain(self, term: SqlTerm) -> SqlTerm:
        """Without what only changes its type. Arithmetic on constants is worked out."""
        while term.op == "bytes":
            term = term.args[0]
        if term.op in ("const", "column") or (value := self.arithmetic.number(term).constant) is None:
            return term
        return term.args[0] if term.op == "date" else constant(value, term.at, "e")

    def _input(self, term: SqlTerm) -> str:
        return str(term.value) if term.op == "column" else self.arithmetic.input_for(self.arithmetic.number(term), term)

    def _require_no_nan(self, term: SqlTerm) -> None:
        if any(each.value in self.quotients for each in term.columns):
            raise Unreadable(term.at, "this may be NaN, which rules take for missing", "Guard the divisor with NULLIF.")

    def result(self, term: SqlTerm) -> Outcome:
        plain = self.plain(term)
        if plain.op == "const" and not isinstance(plain.value, date):
            return plain.value
        if plain.op != "column":
            number = self.arithmetic.number(plain)
            if number.is_date or "remainder" in number.doubts:
                raise Unreadable(term.at, "only the engine can work this result out", "Give it as a column.")
            self._require_no_nan(plain)
        return ValueOf(self._input(plain))

    def missing(self, term: SqlTerm, wanted: bool) -> Ways:
        if (term := self.plain(term)).op == "const":
            return ALWAYS if term.is_null == wanted else []
        self._require_no_nan(term)
        absent = self.features[name := self._input(term)].set_of(()).with_missing(True)
        return [(Condition(name, absent if wanted else ~absent),)]

    def compare(self, left: SqlTerm, sign: str, right: SqlTerm, wanted: bool) -> Ways:
        one, other = self.plain(left), self.plain(right)
        if one.is_null or other.is_null:
            return []
        if one.op == other.op == "const":
            return ALWAYS if self.holds(one, sign, other) == wanted else []
        if one.op == "const":
            return self.compare(right, _TURNED.get(sign, sign), left, wanted)
        if other.op == "const":
            return self.among(left, sign, [right], wanted)
        for term in (one, other):
            self._require_no_nan(term)
            kind = self.features[str(term.value)].kind if term.op == "column" else Kind.NUMBER
            if not kind.is_ordered or (kind is Kind.DATE and term.value not in self.declared):  # It may be a time.
                advice = "Rules compare two columns only by their difference. Work the test out as a column first."
                raise Unreadable(one.at, f"this compares {shown(term.value)}, which is {kind}, with a column", advice)
        name, is_turned = self.arithmetic.difference(one, other)
        return _ways(name, _numbers(_TURNED.get(sign, sign) if is_turned else sign, [0.0]), wanted)

    def holds(self, one: SqlTerm, sign: str, other: SqlTerm) -> bool:
        first, second = one.value, other.value
        if isinstance(first, date) or isinstance(second, date):
            first, second = iso_date(first) or first, iso_date(second) or second
        is_alike = all(isinstance(each, int | float) for each in (first, second)) or type(first) is type(second)
        if isinstance(first, str) and not (iso_date(first) and iso_date(second)):
            is_blurred = self.dialect.ignores_case and first != second and loosened(first) == loosened(second)
            is_alike = is_alike and sign in ("=", "<>") and not is_blurred
        if not is_alike:
            message = f"how {shown(first)} compares with {shown(second)} depends on the engine's settings"
            raise Unreadable(other.at, message, "Compare values of one type, and spell each in one way.")
        return bool(_HOLDS[sign](first, second))

    def among(self, subject: SqlTerm, sign: str, constants: Sequence[SqlTerm], wanted: bool) -> Ways:
        """`subject` is no constant. With several constants, the sign is = and any may match."""
        self._require_no_nan(column := self.plain(subject))
        if self.arithmetic.may_have_time(column) and sign not in ("<", ">="):  # Those two part days at midnight.
            raise Unreadable(column.at, "a time of day would change this test", "Give the column's type.")
        kind = self.features[name := self._input(column)].kind
        values = [self._value(self.plain(each), name, kind, column) for each in constants]
        if kind.is_ordered:
            return _ways(name, _numbers(sign, [float(each) for each in values]), wanted)
        if kind is Kind.BOOLEAN:
            passing = frozenset(each for each in (False, True) if any(_HOLDS[sign](each, value) for value in values))
            return _ways(name, CategorySet(passing), wanted)
        if sign not in ("=", "<>"):
            advice = "List the values with IN. If it is a date, write that as DATE '2024-01-31'."
            raise Unreadable(column.at, f"the order of the text in {shown(name)} depends on its collation", advice)
        as_bytes = {each.op == "bytes" for each in (subject, *constants)}
        if len(as_bytes) > 1 or (column.reading == "guarded" and self.compares_bytes and as_bytes == {False}):
            raise Unreadable(column.at, "this does not compare both sides as bytes", "Emit the SQL again.")
        if column.reading != "guarded" and as_bytes == {False}:
            self.assumed.add("text", name)
        return _ways(name, CategorySet(frozenset(map(str, values))), wanted == (sign == "="))

    def _value(self, term: SqlTerm, name: str, kind: Kind, subject: SqlTerm) -> float | str:
        value = term.value
        if kind is Kind.DATE and isinstance(day := iso_date(value) or value, date):
            return day_number(day)
        if kind is Kind.NUMBER and isinstance(value, int | float) and not isinstance(value, bool):
            if float(value) != value and any(each.reading == "raw" for each in subject.columns):
                raise Unreadable(term.at, "a double cannot hold this number", "If it is a code, compare it as text.")
            return float(value)
        if (kind is Kind.TEXT and isinstance(value, str)) or (kind is Kind.BOOLEAN and value in (0, 1)):
            assert isinstance(value, str | int | float)
            return value
        spelled = value if isinstance(value, date) else shown(value)
        message = f"{shown(name)} is taken for {kind.upper()}, and is compared with {spelled} here"
        raise Unreadable(term.at, message, _ADVICE[kind])


def _numbers(sign: str, values: Sequence[float]) -> ValueSet:
    if sign in ("=", "<>"):
        return NumberSet.points(values) if sign == "=" else excluding(NumberSet.points(values))
    return NumberSet.compared(sign, values[0])


def _ways(name: str, passing: ValueSet, wanted: bool) -> Ways:
    return [(Condition(name, passing if wanted else excluding(passing)),)]
