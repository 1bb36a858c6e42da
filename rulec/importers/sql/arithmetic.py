"""SQL's arithmetic as derived inputs."""

import math
import operator
import re
from collections.abc import Callable, Collection, Mapping
from datetime import date
from fractions import Fraction
from typing import Any, NamedTuple, cast

from rulec.core import limits
from rulec.core.arithmetic import Constant, Expression, Name, Sign
from rulec.core.numbers import format_number
from rulec.core.schema import Feature, Kind, date_of, day_number, free_name
from rulec.core.sql_definition import DOUBLE_FRACTIONS, DOUBLE_QUOTIENTS
from rulec.importers.sql.dialects import Assumptions, ColumnType
from rulec.importers.sql.literals import iso_date
from rulec.importers.sql.parser import past
from rulec.importers.sql.terms import SIGNS, SqlTerm, Unreadable

_APPLY: dict[str, Callable[[Any, Any], Any]] = dict(
    zip(SIGNS, (operator.add, operator.sub, operator.mul, operator.truediv), strict=True)
)
_WORDS = {"+": "plus", "-": "minus", "*": "times", "/": "per"}
_LONGEST_NAME = 48
_FIRST = "Work it out as a column first, and test that."


class Number(NamedTuple):
    """Equal keys mean equal values on every row. `doubts` are topics of assumptions."""

    key: int
    steps: tuple[Name | Constant | Sign, ...]
    is_date: bool = False
    is_double: bool = False
    is_whole: bool = False
    may_overflow: bool = False
    doubts: frozenset[str] = frozenset()

    @property
    def constant(self) -> float | None:
        return self.steps[0].value if len(self.steps) == 1 and isinstance(self.steps[0], Constant) else None


class Arithmetic:
    """Adds to `features`. Those that are derived already are used wherever the SQL works out the same.

    `times` names the dates that may have a time of day."""

    def __init__(
        self,
        features: dict[str, Feature],
        types: Mapping[str, ColumnType],
        times: Collection[str],
        assumed: Assumptions,
    ) -> None:
        self.features, self.types, self.times, self.assumed = features, types, times, assumed
        self.dialect = assumed.dialect
        self._keys: dict[object, int] = {}
        self._inputs: dict[int, str] = {}
        self._numbers: dict[SqlTerm, Number] = {}
        known: dict[str, Number] = {}
        for feature in features.values():
            if feature.derivation:
                number = feature.derivation.fold(
                    lambda step: (known.get(step.name) if isinstance(step, Name) else None) or self._operand(step),
                    self._step,
                )
                key = self._finite(number).key
                known[feature.name] = Number(key, (Name(self._inputs.setdefault(key, feature.name)),))

    def _key(self, *parts: object) -> int:
        return self._keys.setdefault(parts, len(self._keys))

    def _operand(self, step: Name | Constant) -> Number:
        is_date = self.features[step.name].kind is Kind.DATE if isinstance(step, Name) else step.is_date
        return Number(self._key(step), (step,), is_date)

    def _step(self, sign: Sign, left: Number, right: Number) -> Number:
        is_fixed = left.constant is not None and right.constant is not None and (right.constant or sign != "/")
        if is_fixed and math.isfinite(result := _APPLY[sign](left.constant, right.constant)):
            return self._operand(Constant(result + 0.0))
        key = self._key(sign, *(sorted if sign in "+*" else list)((left.key, right.key)))
        steps = (Name(self._inputs[key]),) if key in self._inputs else (*left.steps, *right.steps, sign)
        return Number(key, steps, may_overflow=not left.is_date)

    def _finite(self, number: Number) -> Number:
        """Only a lone column changes: any other result is missing already if it is not finite."""
        is_column = isinstance(number.steps[0], Name) and self._keys.get((number.steps[0],)) == number.key
        if not (is_column and self.dialect.has_infinity):
            return number._replace(may_overflow=False)
        key = self._key("finite", number.key)
        return number._replace(key=key, steps=(Name(self._inputs[key]),) if key in self._inputs else number.steps)

    def number(self, term: SqlTerm) -> Number:
        if term not in self._numbers:
            self._numbers[term] = self._number(term)
        return self._numbers[term]

    def _number(self, term: SqlTerm) -> Number:
        value = iso_date(term.value) or term.value
        if term.op == "column" and self.features[name := str(term.value)].kind.is_ordered:
            _, is_whole, is_double = self.types.get(name, ColumnType(Kind.ANY))
            is_double |= term.reading == "guarded"
            return self._operand(Name(name))._replace(is_double=is_double, is_whole=is_whole)
        if term.op == "const" and isinstance(value, date):
            return self._operand(Constant(day_number(value), True))
        if term.op == "const" and isinstance(value, int | float) and not isinstance(value, bool):
            return self._operand(Constant(float(value)))._replace(is_whole=isinstance(value, int))
        if term.op in ("double", "finite", "date"):
            inner = self.number(term.args[0])
            if inner.is_date == (term.op == "date"):
                finite = self._finite(inner) if term.op == "finite" else inner
                if term.op == "finite" and finite.key != inner.key and finite.key not in self._inputs:
                    raise Unreadable(term.at, "a test for infinity cannot be imported", _FIRST)
                return finite._replace(is_double=True, is_whole=False) if term.op == "double" else finite
        if term.op in (*SIGNS, "days"):
            return self._result(term, *map(self.number, term.args))
        raise Unreadable(term.at, "this is not a number, so it cannot be worked with or compared so", _FIRST)

    def _result(self, term: SqlTerm, left: Number, right: Number) -> Number:
        sign, doubts = cast(Sign, "-" if term.op == "days" else term.op), set(left.doubts | right.doubts)
        if left.is_date or right.is_date or term.op == "days":
            subtracts_dates = term.op == "days" or (sign == "-" and self.dialect.parser in ("postgres", "duckdb"))
            if not (left.is_date and right.is_date and subtracts_dates):
                raise Unreadable(term.at, "of dates, only the days between two can be imported", _FIRST)
            counts_hours = term.op == "-" or self.dialect.name in ("sqlite", "trino")
            doubts |= {"date"} if counts_hours and any(map(self.may_have_time, term.args)) else set()
            days = self._step("-", left, right)
            return days._replace(is_whole=self.dialect.parser != "sqlite", doubts=frozenset(doubts))
        is_double, is_whole = left.is_double or right.is_double, left.is_whole and right.is_whole
        found = self._step(sign, left, right)
        if len(found.steps) >= 2 * limits.EXPRESSION.most:
            raise past(limits.EXPRESSION, term.at)
        if sign == "/" and self.dialect.divides_whole and not is_double:
            if is_whole and found.constant is not None and not found.constant.is_integer():
                advice = "Rules cannot round. If the remainder should count, cast one side to a double."
                raise Unreadable(term.at, "this divides whole numbers, so the engine drops the remainder", advice)
            doubts |= {"remainder"} if all(map(_may_be_whole, term.args)) else set()
        if found.constant is not None:
            if not is_double:
                _require_one_result(term, sign, left, right, found)
            return found._replace(is_double=is_double, is_whole=is_whole and found.constant.is_integer())
        is_double |= self._gives_double(sign, left, right)
        is_exact = (is_whole and sign != "/") or (sign == "*" and bool({left.constant, right.constant} & {1, -1}))
        has_decimals = self.dialect.name != "sqlite"
        doubts |= {"doubles"} if has_decimals and not (is_double or is_exact) else set()
        if sign == "/":
            doubts |= {self.dialect.by_zero} - {"null"} if not (term.value or right.constant) else set()
            doubts |= {"finite"} if right.may_overflow and self.dialect.has_infinity else set()
        return found._replace(is_double=is_double, is_whole=is_whole and sign != "/", doubts=frozenset(doubts))

    def _gives_double(self, sign: Sign, left: Number, right: Number) -> bool:
        """Though neither side is known to be one."""
        name, wholes = self.dialect.name, [each.is_whole for each in (left, right) if each.constant is None]
        if left.is_whole and right.is_whole:
            return sign == "/" and name in DOUBLE_QUOTIENTS
        return (sign == "/" and name == "duckdb") or (name in DOUBLE_FRACTIONS and all(wholes))

    def may_have_time(self, term: SqlTerm) -> bool:
        return term.op == "column" and term.value in self.times

    def may_differ(self, term: SqlTerm, *, is_tested: bool) -> bool:
        """Whether the engine may work out another number. The last digit of a double matters only to a test."""
        if term.op not in (*SIGNS, "days", "double", "finite"):
            return False
        doubts = self.number(term).doubts
        may_round = is_tested or any(each.op == "/" for each in term.walk())  # A decimal quotient has few places.
        return bool(doubts & {"remainder", "infinity", "date"}) or ("doubles" in doubts and may_round)

    def difference(self, left: SqlTerm, right: SqlTerm) -> tuple[str, bool]:
        """The input whose sign compares the two, and whether it is the right less the left."""
        one, other = self.number(left), self.number(right)
        if one.is_date != other.is_date:
            raise Unreadable(left.at, "this compares a date with a number", _FIRST)
        is_turned = self._step("-", other, one).key in self._inputs
        found = self._step("-", *((other, one) if is_turned else (one, other)))
        if len(found.steps) >= 2 * limits.EXPRESSION.most:
            raise past(limits.EXPRESSION, left.at)
        # Even where an overflow is an error, the SQL makes no subtraction here.
        doubts = one.doubts | other.doubts | ({"finite"} if found.may_overflow else set())
        return self.input_for(found._replace(doubts=doubts), SqlTerm("-", (left, right), left.at)), is_turned

    def input_for(self, number: Number, term: SqlTerm) -> str:
        first = number.steps[0]
        if len(number.steps) == 1 and isinstance(first, Name):
            name = first.name
        elif not (expression := Expression(number.steps)).names:
            raise Unreadable(term.at, "this constant is not a finite number", "Write its value.")
        elif (name := self._inputs.get(number.key, "")) == "":
            if sum(bool(each.derivation) for each in self.features.values()) >= limits.DERIVED.most:
                raise past(limits.DERIVED, term.at)
            name = self._inputs[number.key] = self._name(expression, term.name)
            self.features[name] = Feature(name, Kind.NUMBER, derivation=expression)
        doubts = number.doubts | ({"finite"} if number.may_overflow and self.dialect.has_infinity else set())
        if doubts and any(each.reading == "guarded" for each in term.columns):
            advice = "Emit the SQL again, or test a column that holds the result."
            raise Unreadable(term.at, "this arithmetic lacks a guard against overflow or division by zero", advice)
        for topic in doubts:
            self.assumed.add(topic, name)
        return name

    def _name(self, expression: Expression, given: str) -> str:
        name = re.sub(r"\W+", "_", expression.fold(_word, lambda sign, one, other: f"{one} {_WORDS[sign]} {other}"))
        if len(name) > _LONGEST_NAME or name[0].isdigit():
            name = f"derived_{len(self._inputs) + 1}"
        taken = {each.lower() for each in self.features}
        if given and given.lower() not in taken:
            return given
        return free_name(name, "_", lambda each: each.lower() in taken)


def _word(step: Name | Constant) -> str:
    if isinstance(step, Name):
        return step.name
    return f"day {date_of(step.value)}" if step.is_date else format_number(step.value).replace("-", "minus ")


def _may_be_whole(term: SqlTerm) -> bool:
    return not any(each.op == "const" and isinstance(each.value, float) for each in term.walk())


def _require_one_result(term: SqlTerm, sign: str, left: Number, right: Number, found: Number) -> None:
    one, other, result = (Fraction(repr(each.constant)) for each in (left, right, found))
    # MySQL keeps only four more places of a quotient than its dividend has.
    if _APPLY[sign](one, other) != result or (sign == "/" and 10_000 % result.denominator):
        raise Unreadable(term.at, "engines round this sum of constants in different ways", "Write its value.")
