"""Derived inputs as SQL."""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from rulec.backends.sql.dialects import Dialect
from rulec.core.arithmetic import PRECEDENCE, Constant, Name, Sign
from rulec.core.errors import shown
from rulec.core.schema import Feature, Kind, Schema

_LONGEST = 30_000
_OPERAND = max(PRECEDENCE.values()) + 1
_IN_STEPS = "Give --form select, which works out each LET once, and part a long LET into several."


class _Operand(NamedTuple):
    sql: str
    binds: int = _OPERAND
    is_date: bool = False
    constant: float | None = None
    is_result: bool = False
    is_finite: bool = False


def derived_sql(
    dialect: Dialect,
    feature: Feature,
    schema: Schema,
    values: Mapping[str, str],
    doubles: Collection[str] = (),
    advice: str = _IN_STEPS,
) -> str:
    """`values` has the SQL of each operand once guarded. Numbers are cast, except derived ones and `doubles`.

    A result that is not finite stays so through every later step but as a divisor, so only divisors and the whole
    are checked.
    """
    assert feature.derivation is not None
    syntax = dialect.arithmetic

    def double(sql: str) -> str:
        return f"CAST({sql} AS {dialect.rows.number})"

    def short(sql: str) -> str:
        if len(sql) > _LONGEST:
            why = f"written out in one expression, it takes over {_LONGEST:,} characters"
            raise dialect.refusal(f"the derived input {shown(feature.name)}", why, advice)
        return sql

    def operand(step: Name | Constant) -> _Operand:
        if isinstance(step, Constant):
            sql = dialect.operand(step.value, Kind.DATE if step.is_date else Kind.NUMBER)
            return _Operand(sql, is_date=step.is_date, constant=step.value)
        each, sql = schema.by_name[step.name], values[step.name]
        if each.kind is Kind.DATE or each.derivation:
            return _Operand(sql, is_date=each.kind is Kind.DATE)
        return _Operand(syntax.column.format(sql) if each.name in doubles else double(sql))

    def apply(sign: Sign, left: _Operand, right: _Operand) -> _Operand:
        if left.is_date:
            return _Operand(double(syntax.days.format(left.sql, right.sql)), is_finite=True)
        if left.constant is not None and right.constant is not None:
            left = _Operand(double(left.sql))
        if sign == "/" and not right.constant:
            divisor = syntax.finite.format(right.sql) if right.is_result else right.sql
            right = _Operand(f"NULLIF({divisor}, 0)")
        own = PRECEDENCE[sign]
        first = left.sql if left.binds >= own else f"({left.sql})"
        second = right.sql if right.binds > own else f"({right.sql})"
        return _Operand(short(f"{first} {sign} {second}"), own, is_result=True)

    whole = feature.derivation.fold(operand, apply)
    if whole.constant is not None:
        return double(whole.sql)
    return short(whole.sql if whole.is_finite else syntax.finite.format(whole.sql))


def with_derived_sql(
    dialect: Dialect,
    features: Iterable[Feature],
    schema: Schema,
    values: Mapping[str, str],
    doubles: Collection[str] = (),
    advice: str = _IN_STEPS,
) -> dict[str, str]:
    """`values`, and each of these derived inputs written out in full."""
    found = dict(values)
    for feature in features:
        found[feature.name] = derived_sql(dialect, feature, schema, found, doubles, advice)
    return found
