"""Rows written into a query, so that rules can be tried on an engine without writing to it."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from rulec.core.schema import Feature, Kind, Row, Value, date_of
from rulec.emit.dialects import Dialect


@dataclass(frozen=True)
class RowSyntax:
    """`from_hex` gives odd text by another way than the rules' quoting, so that a fault there cannot cancel out."""

    number: str
    text: str
    from_hex: str
    date: str = "DATE"
    boolean: str = "BOOLEAN"
    special: str | None = "CAST('{}' AS {})"  # NaN and the infinities, if the engine has them.
    case_blind: str = ""
    table: str = "(VALUES\n{rows}\n) AS v({names})"
    row: str = "({})"
    joiner: str = ",\n"
    encoding: str = "utf-8"


ROW_SYNTAX = {
    "sqlite": RowSyntax(
        "REAL", "TEXT", "CAST(X'{}' AS TEXT)", "TEXT", "INTEGER", None, " COLLATE NOCASE",
        "(WITH v({names}) AS (VALUES\n{rows}\n) SELECT * FROM v)",
    ),
    "duckdb": RowSyntax("DOUBLE", "VARCHAR", "decode(unhex('{}'))", case_blind=" COLLATE NOCASE"),
    "postgres": RowSyntax("double precision", "text", "convert_from(decode('{}', 'hex'), 'UTF8')"),
    "mysql": RowSyntax(
        "DOUBLE", "CHAR CHARACTER SET utf8mb4", "CONVERT(UNHEX('{}') USING utf8mb4)", boolean="SIGNED", special=None,
        table="(WITH v({names}) AS (\n{rows}\n) SELECT * FROM v) AS v", row="SELECT {}", joiner=" UNION ALL\n",
    ),
    "clickhouse": RowSyntax(
        "Nullable(Float64)", "Nullable(String)", "unhex('{}')", "Nullable(Date32)", "Nullable(Bool)",
        table="values('{typed}',\n{rows})",
    ),
    "spark": RowSyntax("DOUBLE", "STRING", "CAST(X'{}' AS STRING)"),
    "bigquery": RowSyntax(
        "FLOAT64", "STRING", "CAST(FROM_HEX('{}') AS STRING)", boolean="BOOL",
        table="UNNEST(ARRAY<STRUCT<{typed}>>[\n{rows}])",
    ),
    "snowflake": RowSyntax("DOUBLE", "VARCHAR", "HEX_DECODE_STRING('{}')", table="(\n{rows}\n) AS v({names})",
                           row="SELECT {}", joiner=" UNION ALL\n"),
    "sqlserver": RowSyntax("float", "nvarchar(max)", "CAST(0x{} AS nvarchar(max))", boolean="bit", special=None,
                           encoding="utf-16-le"),
    "trino": RowSyntax("double", "varchar", "from_utf8(from_hex('{}'))"),
}  # fmt: skip


def column_type(dialect: Dialect, kind: Kind) -> str:
    syntax = ROW_SYNTAX[dialect.name]
    return {Kind.NUMBER: syntax.number, Kind.DATE: syntax.date, Kind.BOOLEAN: syntax.boolean}.get(kind, syntax.text)


def can_hold(dialect: Dialect, features: Sequence[Feature], row: Row) -> bool:
    """Whether the engine has every value of the row. Without NaN, it has NULL in its place."""
    for feature in features:
        value = row[feature.name]
        if isinstance(value, float) and feature.kind is Kind.DATE:
            fits = dialect.holds_date(date_of(value))
        elif isinstance(value, float):
            fits = not (
                0 < abs(value) < dialect.least_number or (math.isinf(value) and not ROW_SYNTAX[dialect.name].special)
            )
        else:
            fits = "\0" not in str(value)
        if not fits:
            return False
    return True


def typed_query(dialect: Dialect, features: Sequence[Feature], source: str) -> str:
    """The columns c0, c1, … of `source` under the features' names, with text as case-blind as the engine allows."""
    columns = [
        f"CAST(c{index} AS {column_type(dialect, feature.kind)})"
        f"{ROW_SYNTAX[dialect.name].case_blind * (feature.kind is Kind.TEXT)} AS {dialect.identifier(feature.name)}"
        for index, feature in enumerate(features)
    ]
    return f"(SELECT {', '.join(columns)}\nFROM {source})"


def rows_query(dialect: Dialect, features: Sequence[Feature], rows: Sequence[Row]) -> str:
    syntax = ROW_SYNTAX[dialect.name]
    lines = [", ".join(_cell(dialect, row[each.name], each.kind) for each in features) for row in rows]
    source = syntax.table.format(
        rows=syntax.joiner.join(map(syntax.row.format, lines)),
        names=", ".join(f"c{index}" for index in range(len(features))),
        typed=", ".join(f"c{index} {column_type(dialect, each.kind)}" for index, each in enumerate(features)),
    )
    return typed_query(dialect, features, source)


def _cell(dialect: Dialect, value: Value | None, kind: Kind) -> str:
    syntax = ROW_SYNTAX[dialect.name]
    if isinstance(value, float) and not math.isfinite(value):
        word = "NaN" if value != value else "Infinity" if value > 0 else "-Infinity"
        return syntax.special.format(word, syntax.number) if syntax.special else "NULL"
    if isinstance(value, str) and not re.fullmatch(r"[\w .,/()<>=+-]*", value, re.ASCII):
        return syntax.from_hex.format(value.encode(syntax.encoding).hex())
    return dialect.literal(value, kind)
