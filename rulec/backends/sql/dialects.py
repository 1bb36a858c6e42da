"""What rulec has to know of an SQL engine, and a table with a row for each.

docs/guides/deploying.md explains the guards.
"""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from rulec.backends.sql import limits as limits
from rulec.backends.sql import quotes
from rulec.backends.sql.limits import SizeLimit
from rulec.core.errors import RulecError, require_choice, shown
from rulec.core.numbers import format_number
from rulec.core.schema import Kind, Label, Value, date_of

BARE = "{0}"
_SMALL_INTEGERS = r"(tiny|small|medium)?int(eger)?(\(\d+\))?( unsigned)?"
USUAL = ((Kind.NUMBER, _SMALL_INTEGERS, BARE), (Kind.DATE, "date", BARE), (Kind.BOOLEAN, "bool(ean)?", BARE))

NUMBER, TEXT, DATE, BOOLEAN, ANY = Kind.NUMBER, Kind.TEXT, Kind.DATE, Kind.BOOLEAN, Kind.ANY
_IN_ARRAY: dict[str, Any] = {"item": "{sql}", "reference": "rulec_totals[{number}]"}
# BigQuery has no cast between BOOL and FLOAT64, but both have one to and from text.
_BIGQUERY_NUMBER = (
    "CAST(CASE LOWER(CAST({0} AS STRING)) WHEN 'true' THEN '1' WHEN 'false' THEN '0' WHEN 'nan' THEN NULL "
    "ELSE CAST({0} AS STRING) END AS FLOAT64)"
)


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

    def column_type(self, kind: Kind) -> str:
        return {Kind.NUMBER: self.number, Kind.DATE: self.date, Kind.BOOLEAN: self.boolean}.get(kind, self.text)


@dataclass(frozen=True)
class ScoreSyntax:
    """`binding` works `items` out once, for a `body` that refers to them. `fence` ends a subquery so that the planner
    does not copy its columns' expressions to each of their uses."""

    binding: str | None = "(SELECT {body}\nFROM (SELECT {items}{fence}) AS totals)"
    item: str = "{sql} AS rulec_total_{number}"
    reference: str = "rulec_total_{number}"
    fence: str = ""
    greatest: str = "GREATEST({})"
    least: str = "LEAST({})"
    greatest_item: str = "{}"
    double: str = "{}"
    concatenation: tuple[str, str] = ("CONCAT({})", ", ")  # What goes round the texts, and between them.

    def bound(self, totals: Sequence[str], body: Callable[[Sequence[str]], str]) -> str:
        assert self.binding is not None
        places = [{"sql": sql, "index": index, "number": index + 1} for index, sql in enumerate(totals)]
        return self.binding.format(
            body=body([self.reference.format_map(each) for each in places]),
            items=",\n    ".join(self.item.format_map(each) for each in places),
            fence=self.fence,
        )

    def joined(self, texts: Sequence[str]) -> str:
        around, between = self.concatenation
        return around.format(between.join(texts)) if len(texts) > 1 else texts[0]

    def greatest_of(self, values: Sequence[str]) -> str:
        return self.greatest.format(", ".join(map(self.greatest_item.format, values))) if len(values) > 1 else values[0]

    def clipped(self, value: str, low: str, high: str) -> str:
        return self.least.format(", ".join(map(self.greatest_item.format, (self.greatest_of([value, low]), high))))


@dataclass(frozen=True)
class ArithmeticSyntax:
    """`days` is the first date less the second. `finite` makes NaN and the infinities NULL."""

    days: str = "{0} - {1}"
    finite: str = "CASE WHEN ABS({0}) < CAST('Infinity' AS DOUBLE) THEN {0} END"
    column: str = "{}"  # Brackets, where a number's guard ends in an operator's operand.


@dataclass(frozen=True)
class Dialect:
    name: str
    quote_name: Callable[[str], str]
    quote_text: Callable[[str], str]
    # Each turns a column of any fitting type into a value that compares as the evaluator's does.
    guards: Mapping[Kind, str]
    # What stands in for the guard when the column's type is known and matches the pattern.
    typed_guards: tuple[tuple[Kind, str, str], ...] = USUAL
    rows: RowSyntax = field(kw_only=True)
    scores: ScoreSyntax = field(default_factory=ScoreSyntax)
    number: Callable[[float], str] = quotes.with_exponent
    # Where a number that meets a double can go without its exponent, and still be read as the same double.
    is_plain: Callable[[float], bool] = quotes.is_short_decimal
    arithmetic: ArithmeticSyntax = field(default_factory=ArithmeticSyntax)
    least_number: float = 0.0
    date_literal: str = "DATE '{}'"
    dates: tuple[str, str] = ("0001-01-01", "9999-12-31")
    booleans: tuple[str, str] = ("FALSE", "TRUE")
    # Where text is compared as bytes, these go round each literal and, unless its guard gives bytes, round the input.
    text_operand: str = "{}"
    text_input: str = "{}"
    text_output: str = "{}"  # Makes text of those bytes again.
    types_nulls: bool = False  # A bare NULL counts as an integer, and a CASE of nothing else is an error.
    lists_pass_null: bool = False  # A setting can make NULL pass NOT IN.
    names_ignore_case: bool = True
    name_problem: limits.NameCheck = limits.any_name
    table_hides_column: bool = False  # A name that both have means the table's whole row.
    view_name_parts: int | None = None
    depth: int = 24
    sizes: tuple[SizeLimit, ...] = ()
    view_sizes: tuple[SizeLimit, ...] = ()
    expression_sizes: tuple[SizeLimit, ...] = ()  # For each column of a query on its own.

    def refusal(self, what: str, why: str, advice: str) -> RulecError:
        return RulecError(f"Cannot write {what} for {self.name}: {why}. {advice}")

    def identifier(self, name: str) -> str:
        problem = "a name cannot be empty or hold NUL" if not name or "\0" in name else self.name_problem(name)
        if problem:
            raise self.refusal(f"the name {shown(name)}", problem, "Give another, as with --rename INPUT=COLUMN.")
        return self.quote_name(name)

    def folded(self, name: str) -> str:
        return name.lower() if self.names_ignore_case else name

    def literal(self, value: Value | Label | None, kind: Kind = Kind.ANY) -> str:
        if value is None:
            return f"CAST(NULL AS {self.rows.column_type(kind)})" if self.types_nulls else "NULL"
        if isinstance(value, bool):
            return self.booleans[value]
        if isinstance(value, float) and kind is not Kind.DATE and not 0 < abs(value) < self.least_number:
            return self.number(value)
        if isinstance(value, float) and kind is Kind.DATE and self.holds_date(date_of(value)):
            return self.date_literal.format(date_of(value))
        if isinstance(value, int) and abs(value) < 2**63:
            return str(value)
        if isinstance(value, str) and "\0" not in value:
            return self.quote_text(value)
        what = date_of(value) if isinstance(value, float) and kind is Kind.DATE else shown(value)
        raise self.refusal(f"the value {what}", "it has no such value", "Change the rules that use it.")

    def fractional(self, value: float) -> str:
        """With a point or an exponent, so that no engine adds or divides as integers."""
        text = self.literal(value)
        return f"{text}.0" if text.lstrip("-").isdigit() else text

    def double(self, value: float) -> str:
        return self.scores.double.format(self.fractional(value))

    def operand(self, value: Value, kind: Kind) -> str:
        """A literal to compare with a guarded input, or to work out with one."""
        if kind is Kind.NUMBER and isinstance(value, float) and self.is_plain(value):
            return format_number(value)
        literal = self.literal(value, kind)
        return self.text_operand.format(literal) if kind is Kind.TEXT else literal

    def holds_date(self, day: date) -> bool:
        return self.dates[0] <= day.isoformat() <= self.dates[1]

    def guard(self, column: str, kind: Kind, declared: str | None) -> str:
        plain = re.sub(r"nullable\((.*)\)", r"\1", " ".join((declared or "").lower().split()))
        found = (guard for each, pattern, guard in self.typed_guards if each is kind and re.fullmatch(pattern, plain))
        return next(found, self.guards[kind]).format(column)

    def require_size(self, sql: str, advice: str, further: Sequence[SizeLimit] = ()) -> str:
        for limit in (*further, *self.sizes):
            if (size := limit.measure(sql)) > limit.most:
                why = f"they need {size:,} {limit.unit}, and it takes {limit.most:,}"
                raise self.refusal("these rules", why, advice)
        return sql


def _missing_if(is_nan: str) -> str:
    return f"NULLIF({{0}} IS NULL OR {is_nan}, TRUE)"


_TABLE = (
    Dialect(
        "sqlite", quotes.doubling("`"), quotes.spliced("char"),
        {NUMBER: "CAST(NULLIF({0}, '') AS REAL)", TEXT: "CAST({0} AS TEXT) COLLATE BINARY",
         DATE: "NULLIF(substr({0}, 1, 10), '')", ANY: BARE,
         BOOLEAN: "(NULLIF(lower({0}), '') NOT IN ('0', '0.0', 'false', 'f', 'no'))"},
        ((NUMBER, "real|double|float", BARE), (TEXT, "text", BARE), *USUAL[1:]),
        number=quotes.sqlite_number, date_literal="'{}'", depth=12,
        is_plain=lambda value: False,  # Its `number` is plain wherever that is safe.
        arithmetic=ArithmeticSyntax("julianday({0}) - julianday({1})", "CASE WHEN ABS({0}) < 9e999 THEN {0} END"),
        rows=RowSyntax("REAL", "TEXT", "CAST(X'{}' AS TEXT)", "TEXT", "INTEGER", None, " COLLATE NOCASE",
                       "(WITH v({names}) AS (VALUES\n{rows}\n) SELECT * FROM v)"),
        scores=ScoreSyntax(fence=" LIMIT -1 OFFSET 0", greatest="max({})", least="min({})",
                           concatenation=("{}", " || ")),
    ),
    Dialect(
        "duckdb", quotes.doubling('"'), quotes.spliced("chr"),
        {NUMBER: "NULLIF(CAST({0} AS DOUBLE), 'NaN')", TEXT: 'CAST({0} AS text) COLLATE "C"',
         DATE: "CAST({0} AS DATE)", BOOLEAN: "CAST({0} AS BOOLEAN)",
         ANY: _missing_if("typeof({0}) IN ('FLOAT', 'DOUBLE') AND CAST({0} AS text) LIKE '%nan'")},
        (*USUAL, (NUMBER, "double", "NULLIF({0}, 'NaN')"), (NUMBER, "bigint", "CAST({0} AS DOUBLE)"),
         (NUMBER, "(decimal|numeric).*", "CAST(CAST({0} AS text) AS DOUBLE)"), (TEXT, "varchar|text", BARE)),
        arithmetic=ArithmeticSyntax(finite="CASE WHEN isfinite({0}) THEN {0} END"),
        rows=RowSyntax("DOUBLE", "VARCHAR", "decode(unhex('{}'))", case_blind=" COLLATE NOCASE"),
        scores=ScoreSyntax("list_transform([[{items}]], lambda rulec_totals: {body})[1]", **_IN_ARRAY),
    ),
    Dialect(
        "postgres", quotes.doubling('"'), quotes.postgres_text,
        {NUMBER: "NULLIF(CAST({0} AS double precision), 'NaN')", TEXT: 'CAST({0} AS text) COLLATE "C"',
         DATE: "CAST({0} AS date)", BOOLEAN: "CAST(CAST({0} AS text) AS boolean)",
         ANY: _missing_if("CAST(pg_typeof({0}) AS text) IN ('real', 'double precision', 'numeric') "
                          "AND CAST({0} AS text) = 'NaN'")},
        (*USUAL, (NUMBER, "double precision|float8", "NULLIF({0}, 'NaN')"),
         (NUMBER, "bigint", "CAST({0} AS double precision)"),
         (TEXT, r"text|(varchar|character varying)(\(\d+\))?", BARE)),
        names_ignore_case=False, name_problem=limits.postgres_name,
        is_plain=math.isfinite,  # With an exponent or without, a literal is a numeric, and is converted by its digits.
        arithmetic=ArithmeticSyntax(finite="NULLIF(NULLIF(NULLIF({0}, 'NaN'), 'Infinity'), '-Infinity')"),
        rows=RowSyntax("double precision", "text", "convert_from(decode('{}', 'hex'), 'UTF8')"),
        scores=ScoreSyntax(fence=" OFFSET 0", double="CAST({} AS double precision)"),
    ),
    Dialect(
        "mysql", quotes.doubling("`"), quotes.mysql_text,
        {NUMBER: "CAST({0} AS DOUBLE)", TEXT: "CAST(CONVERT({0} USING utf8mb4) AS BINARY)",
         DATE: "CAST({0} AS DATE)", ANY: BARE,
         # A word must not reach the comparison with 0: in a statement that writes, the warning is an error.
         BOOLEAN: "(CASE WHEN LOWER({0}) IN ('true', 't', 'yes') THEN TRUE "
                  "WHEN LOWER({0}) IN ('false', 'f', 'no') THEN FALSE ELSE {0} <> 0 END)"},
        (*USUAL[:2], (NUMBER, "double", BARE), (BOOLEAN, r"bool(ean)?|tinyint\(1\)", "({0} <> 0)")),
        name_problem=limits.mysql_name, sizes=(SizeLimit(16 << 20, "bytes (max_allowed_packet)", limits.byte_count),),
        arithmetic=ArithmeticSyntax("DATEDIFF({0}, {1})", "({0})"), text_output="CONVERT({} USING utf8mb4)",
        rows=RowSyntax("DOUBLE", "CHAR CHARACTER SET utf8mb4", "CONVERT(UNHEX('{}') USING utf8mb4)", boolean="SIGNED",
                       special=None, table="(WITH v({names}) AS (\n{rows}\n) SELECT * FROM v) AS v", row="SELECT {}",
                       joiner=" UNION ALL\n"),
        # MariaDB has no lateral subquery, and its subquery cache gives stale answers for a JSON_TABLE.
        scores=ScoreSyntax(None, fence=" LIMIT 18446744073709551615"),
    ),
    Dialect(
        "clickhouse", quotes.backslashed("`", as_bytes=True), quotes.backslashed("'", as_bytes=True),
        {NUMBER: "multiIf(toTypeName({0}) LIKE '%Decimal%', toFloat64(toString({0})), "
                 "isNaN(toFloat64({0})), NULL, toFloat64({0}) + 0)",
         TEXT: "toString({0})", DATE: "toDate32({0})", BOOLEAN: "toBool({0})", ANY: "if({0} = {0}, 1, NULL)"},
        ((NUMBER, "u?int(8|16|32|64)", "toFloat64({0})"),
         (NUMBER, "float(32|64)", "if(isNaN({0}), NULL, toFloat64({0}) + 0)"),
         (NUMBER, "decimal.*", "toFloat64(toString({0}))"), (TEXT, "string", BARE), (DATE, "date32", BARE),
         (BOOLEAN, "bool", BARE)),
        date_literal="toDate32('{}')", dates=("1900-01-01", "2299-12-31"),
        names_ignore_case=False, lists_pass_null=True,
        sizes=(SizeLimit(262_144, "bytes (max_query_size)", limits.byte_count),
               SizeLimit(50_000, "syntax nodes (max_ast_elements)", limits.syntax_nodes)),
        arithmetic=ArithmeticSyntax("dateDiff('day', {1}, {0})", "if(isFinite({0}), {0} + 0, NULL)", "({})"),
        rows=RowSyntax("Nullable(Float64)", "Nullable(String)", "unhex('{}')", "Nullable(Date32)", "Nullable(Bool)",
                       table="values('{typed}',\n{rows})"),
        scores=ScoreSyntax("arrayMap(rulec_totals -> {body}, [[{items}]])[1]", **_IN_ARRAY),
    ),
    Dialect(
        "spark", quotes.doubling("`"), quotes.spark_text,
        {NUMBER: "nanvl(CAST({0} AS DOUBLE), NULL)", TEXT: "CAST({0} AS STRING)", DATE: "CAST({0} AS DATE)",
         BOOLEAN: "CAST({0} AS BOOLEAN)",
         ANY: _missing_if("typeof({0}) IN ('float', 'double') AND CAST({0} AS STRING) = 'NaN'")},
        (*USUAL, (NUMBER, "bigint|decimal.*", "CAST({0} AS DOUBLE)"), (TEXT, r"string|varchar\(\d+\)", BARE),
         (TEXT, r"char\(\d+\)", "rtrim({0})")),
        name_problem=limits.spark_name,
        # Databricks keeps a collation through a cast to STRING, and Spark 3 has no COLLATE.
        text_operand="CAST({} AS BINARY)", text_input="CAST({} AS BINARY)", text_output="CAST({} AS STRING)",
        arithmetic=ArithmeticSyntax("datediff({0}, {1})"),
        rows=RowSyntax("DOUBLE", "STRING", "CAST(X'{}' AS STRING)"),
        scores=ScoreSyntax("transform(array(array({items})), rulec_totals -> {body})[0]", "{sql}",
                           "rulec_totals[{index}]"),
    ),
    Dialect(
        "bigquery", quotes.backslashed("`"), quotes.backslashed("'"),
        # Each has a cast, which fails if the name means a table's whole row.
        {NUMBER: _BIGQUERY_NUMBER, TEXT: "COLLATE(CAST({0} AS STRING), '')", DATE: "CAST({0} AS DATE)",
         BOOLEAN: f"({_BIGQUERY_NUMBER} <> 0)", ANY: "IF({0} = {0}, IFNULL(SAFE_CAST({0} AS STRING), ''), NULL)"},
        ((NUMBER, "int64|integer|(big)?numeric.*", "CAST({0} AS FLOAT64)"),
         (NUMBER, "float(64)?", "IF(IS_NAN({0}), NULL, CAST({0} AS FLOAT64))"),
         (TEXT, "string", "CAST({0} AS STRING)"), (BOOLEAN, "bool(ean)?|int64|integer", "CAST({0} AS BOOL)")),
        sizes=(SizeLimit(1_024_000, "characters", len),),
        table_hides_column=True, view_sizes=(SizeLimit(256_000, "characters in a view", len),),
        arithmetic=ArithmeticSyntax("DATE_DIFF({0}, {1}, DAY)", "IF(ABS({0}) < CAST('inf' AS FLOAT64), {0}, NULL)"),
        rows=RowSyntax("FLOAT64", "STRING", "CAST(FROM_HEX('{}') AS STRING)", boolean="BOOL",
                       table="UNNEST(ARRAY<STRUCT<{typed}>>[\n{rows}])"),
    ),
    Dialect(
        "snowflake", quotes.doubling('"'), quotes.backslashed("'"),
        # It has no cast between BOOLEAN and DOUBLE. A variant goes one way, and text the other.
        {NUMBER: "NULLIF(CAST(TO_VARIANT({0}) AS DOUBLE), CAST('NaN' AS DOUBLE))",
         TEXT: "COLLATE(CAST({0} AS VARCHAR), '')", DATE: "CAST({0} AS DATE)",
         BOOLEAN: "CAST(NULLIF(REGEXP_REPLACE(COLLATE(CAST({0} AS VARCHAR), ''), '[.]0+$', ''), 'NaN') AS BOOLEAN)",
         ANY: _missing_if("SYSTEM$TYPEOF({0}) LIKE 'FLOAT%' AND CAST({0} AS VARCHAR) = 'NaN'")},
        ((NUMBER, "(number|decimal|int|bigint).*", "CAST({0} AS DOUBLE)"),
         (NUMBER, "float[48]?|double( precision)?|real", "NULLIF({0}, CAST('NaN' AS DOUBLE))"),
         (TEXT, r"text|string|varchar(\(\d+\))?", BARE), *USUAL[1:]),
        names_ignore_case=False, sizes=(SizeLimit(1_000_000, "bytes", limits.byte_count),),
        number=quotes.cast_from_text, is_plain=quotes.is_exact_decimal,
        arithmetic=ArithmeticSyntax("DATEDIFF(day, {1}, {0})", "IFF(ABS({0}) < CAST('inf' AS DOUBLE), {0}, NULL)"),
        rows=RowSyntax("DOUBLE", "VARCHAR", "HEX_DECODE_STRING('{}')", table="(\n{rows}\n) AS v({names})",
                       row="SELECT {}", joiner=" UNION ALL\n"),
        scores=ScoreSyntax(None),
    ),
    Dialect(
        "sqlserver", quotes.bracketed, quotes.spliced("NCHAR", " + ", "N"),
        {NUMBER: "CAST({0} AS float)", TEXT: "CAST(CAST({0} AS nvarchar(max)) AS varbinary(max))",
         DATE: "CAST({0} AS date)", BOOLEAN: "CAST({0} AS bit)", ANY: BARE},
        (*USUAL[:2], (NUMBER, "float", BARE), (BOOLEAN, "bit", BARE),
         (TEXT, r"n?char(acter)?(\(\d+\))?", "CAST(RTRIM(CAST({0} AS nvarchar(max))) AS varbinary(max))")),
        least_number=2.23e-308, date_literal="CAST('{}' AS date)", booleans=("CAST(0 AS bit)", "CAST(1 AS bit)"),
        text_operand="CAST({} AS varbinary(max))", name_problem=limits.sqlserver_name, depth=8,
        text_output="CAST({} AS nvarchar(max))",
        types_nulls=True, view_name_parts=2,
        sizes=(SizeLimit(65_535, "names and constants", limits.sqlserver_terms),),
        is_plain=quotes.is_exact_decimal, arithmetic=ArithmeticSyntax("DATEDIFF(day, {1}, {0})", "({0})"),
        rows=RowSyntax("float", "nvarchar(max)", "CAST(0x{} AS nvarchar(max))", boolean="bit", special=None,
                       encoding="utf-16-le"),
        # GREATEST came only with SQL Server 2022. CONCAT cuts at 4,000 characters unless a text is of any length.
        scores=ScoreSyntax(greatest="(SELECT MAX(v) FROM (VALUES {}) AS candidates(v))", greatest_item="({})",
                           least="(SELECT MIN(v) FROM (VALUES {}) AS candidates(v))",
                           concatenation=("CONCAT(CAST(N'' AS nvarchar(max)), {})", ", ")),
    ),
    Dialect(
        "trino", quotes.doubling('"'), quotes.spliced("chr"),
        {NUMBER: "IF(is_nan(CAST({0} AS double)), NULL, CAST({0} AS double))",
         TEXT: "IF(typeof({0}) LIKE 'char(%', rtrim(CAST({0} AS varchar), ' '), CAST({0} AS varchar))",
         DATE: "CAST({0} AS date)", BOOLEAN: "CAST({0} AS boolean)", ANY: "IF({0} = {0}, 1, NULL)"},
        (*USUAL, (NUMBER, "bigint|decimal.*", "CAST({0} AS double)"), (TEXT, r"varchar(\(\d+\))?", BARE),
         (TEXT, r"char(\(\d+\))?", "rtrim(CAST({0} AS varchar), ' ')")),
        sizes=(SizeLimit(1_000_000, "characters (query.max-length)", len),),
        expression_sizes=(SizeLimit(65_535, "bytes of compiled code in one expression", limits.trino_bytecode),
                          SizeLimit(400, "WHENs in one expression", limits.trino_branches)),
        arithmetic=ArithmeticSyntax("date_diff('day', {1}, {0})", "IF(is_finite({0}), {0}, NULL)"),
        rows=RowSyntax("double", "varchar", "from_utf8(from_hex('{}'))"),
        scores=ScoreSyntax("transform(ARRAY[ARRAY[{items}]], rulec_totals -> {body})[1]", **_IN_ARRAY),
    ),
)  # fmt: skip
DIALECTS = {dialect.name: dialect for dialect in _TABLE}
_OTHER_NAMES = {
    "postgresql": "postgres",
    "mariadb": "mysql",
    "mssql": "sqlserver",
    "tsql": "sqlserver",
    "databricks": "spark",
}


def dialect_named(name: str) -> Dialect:
    name = _OTHER_NAMES.get(str(name).lower(), str(name).lower())
    require_choice("dialect", name, DIALECTS)
    return DIALECTS[name]
