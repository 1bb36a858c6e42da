"""Rows written into a query, so that rules can be tried on an engine without writing to it."""

import math
import re
from collections.abc import Sequence

from rulec.backends.sql.dialects import Dialect
from rulec.core.schema import Feature, Kind, Row, Value, date_of


def can_hold(dialect: Dialect, features: Sequence[Feature], row: Row) -> bool:
    """Whether the engine has every value of the row. Without NaN, it has NULL in its place."""
    for feature in features:
        value = row[feature.name]
        if isinstance(value, float) and feature.kind is Kind.DATE:
            fits = dialect.holds_date(date_of(value))
        elif isinstance(value, float):
            fits = not (0 < abs(value) < dialect.least_number or (math.isinf(value) and not dialect.rows.special))
        else:
            fits = "\0" not in str(value)
        if not fits:
            return False
    return True


def typed_query(dialect: Dialect, features: Sequence[Feature], source: str) -> str:
    """The columns c0, c1, … of `source` under the features' names, with text as case-blind as the engine allows."""
    columns = [
        f"CAST(c{index} AS {dialect.rows.column_type(feature.kind)})"
        f"{dialect.rows.case_blind if feature.kind is Kind.TEXT else ''} AS {dialect.identifier(feature.name)}"
        for index, feature in enumerate(features)
    ]
    return f"(SELECT {', '.join(columns)}\nFROM {source})"


def rows_query(dialect: Dialect, features: Sequence[Feature], rows: Sequence[Row]) -> str:
    syntax = dialect.rows
    lines = [", ".join(_cell(dialect, row[each.name], each.kind) for each in features) for row in rows]
    source = syntax.table.format(
        rows=syntax.joiner.join(map(syntax.row.format, lines)),
        names=", ".join(f"c{index}" for index in range(len(features))),
        typed=", ".join(f"c{index} {dialect.rows.column_type(each.kind)}" for index, each in enumerate(features)),
    )
    return typed_query(dialect, features, source)


def _cell(dialect: Dialect, value: Value | None, kind: Kind) -> str:
    syntax = dialect.rows
    if isinstance(value, float) and not math.isfinite(value):
        word = "NaN" if value != value else "Infinity" if value > 0 else "-Infinity"
        return syntax.special.format(word, syntax.number) if syntax.special else "NULL"
    if isinstance(value, str) and not re.fullmatch(r"[\w .,/()<>=+-]*", value, re.ASCII):
        return syntax.from_hex.format(value.encode(syntax.encoding).hex())
    return dialect.literal(value, kind)
