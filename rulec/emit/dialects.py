"""The table of what differs between SQL engines. docs/sql.md gives the reason for each guard."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date

from rulec.core.errors import RulecError, require_choice, shown
from rulec.core.schema import Kind, Label, Value, date_of
from rulec.emit import engine_limits as limits
from rulec.emit import quoting
from rulec.emit.engine_limits import SizeLimit

NUMBER, TEXT, DATE, BOOLEAN, ANY = Kind.NUMBER, Kind.TEXT, Kind.DATE, Kind.BOOLEAN, Kind.ANY
_BARE = "{0}"
_SMALL_INTEGERS = r"(tiny|small|medium)?int(eger)?(\(\d+\))?( unsigned)?"
_USUAL = ((NUMBER, _SMALL_INTEGERS, _BARE), (DATE, "date", _BARE), (BOOLEAN, "bool(ean)?", _BARE))


@dataclass(frozen=True)
class Dialect:
    name: str
    quote_name: Callable[[str], str]
    quote_text: Callable[[str], str]
    # Each turns a column of any fitting type into a value that compares as the evaluator's does.
    guards: Mapping[Kind, str]
    # What stands in for the guard when the column's type is known and matches the pattern.
    typed_guards: tuple[tuple[Kind, str, str], ...] = _USUAL
    number: Callable[[float], str] = quoting.with_exponent
    least_number: float = 0.0
    date_literal: str = "DATE '{}'"
    dates: tuple[str, str] = ("0001-01-01", "9999-12-31")
    booleans: tuple[str, str] = ("FALSE", "TRUE")
    text_operand: str = "{}"
    lists_pass_null: bool = False  # A setting can make NULL pass NOT IN.
    names_ignore_case: bool = True
    name_problem: limits.NameCheck = limits.any_name
    depth: int = 24
    sizes: tuple[SizeLimit, ...] = ()

    def refusal(self, what: str, why: str, advice: str) -> RulecError:
        return RulecError(f"Cannot write {what} for {self.name}: {why}. {advice}")

    def identifier(self, name: str) -> str:
        problem = "a name cannot be empty or hold NUL" if not name or "\0" in name else self.name_problem(name)
        if problem:
            raise self.refusal(f"the name {shown(name)}", problem, "Give another, as with --rename INPUT=COLUMN.")
        return self.quote_name(name)

    def folded(self, name: str) -> str:
        return name.lower() if self.names_ignore_case else name

    def literal(self, value: Value | Label | None, kind: Kind = ANY) -> str:
        if value is None:
            return "NULL"
        if isinstance(value, bool):
            return self.booleans[value]
        if isinstance(value, float) and kind is not DATE and not 0 < abs(value) < self.least_number:
            return self.number(value)
        if isinstance(value, float) and kind is DATE and self.holds_date(date_of(value)):
            return self.date_literal.format(date_of(value))
        if isinstance(value, int) and abs(value) < 2**63:
            return str(value)
        if isinstance(value, str) and "\0" not in value:
            return self.quote_text(value)
        what = date_of(value) if isinstance(value, float) and kind is DATE else shown(value)
        raise self.refusal(f"the value {what}", "it has no such value", "Change the rules that use it.")

    def holds_date(self, day: date) -> bool:
        return self.dates[0] <= day.isoformat() <= self.dates[1]

    def guard(self, column: str, kind: Kind, declared: str | None) -> str:
        plain = re.sub(r"nullable\((.*)\)", r"\1", " ".join((declared or "").lower().split()))
        found = (guard for each, pattern, guard in self.typed_guards if each is kind and re.fullmatch(pattern, plain))
        return next(found, self.guards[kind]).format(column)

    def require_size(self, sql: str, advice: str) -> str:
        for limit in self.sizes:
            if (size := limit.measure(sql)) > limit.most:
                why = f"they need {size:,} {limit.unit}, and it takes {limit.most:,}"
                raise self.refusal("these rules", why, advice)
        return sql


def _missing_if(is_nan: str) -> str:
    return f"NULLIF({{0}} IS NULL OR {is_nan}, TRUE)"


_TABLE = (
    Dialect(
        "sqlite", quoting.doubling("`"), quoting.spliced("char"),
        {NUMBER: "CAST(NULLIF({0}, '') AS REAL)", TEXT: "CAST({0} AS TEXT) COLLATE BINARY",
         DATE: "NULLIF(substr({0}, 1, 10), '')", ANY: _BARE,
         BOOLEAN: "(NULLIF(lower({0}), '') NOT IN ('0', '0.0', 'false', 'f', 'no'))"},
        ((NUMBER, "real|double|float", _BARE), (TEXT, "text", _BARE), *_USUAL[1:]),
        number=quoting.sqlite_number, date_literal="'{}'", depth=12,
    ),
    Dialect(
        "duckdb", quoting.doubling('"'), quoting.spliced("chr"),
        {NUMBER: "NULLIF(CAST({0} AS DOUBLE), 'NaN')", TEXT: 'CAST({0} AS text) COLLATE "C"',
         DATE: "CAST({0} AS DATE)", BOOLEAN: "CAST({0} AS BOOLEAN)",
         ANY: _missing_if("typeof({0}) IN ('FLOAT', 'DOUBLE') AND CAST({0} AS text) LIKE '%nan'")},
        (*_USUAL, (NUMBER, "double", "NULLIF({0}, 'NaN')"), (NUMBER, "bigint", "CAST({0} AS DOUBLE)"),
         (NUMBER, "(decimal|numeric).*", "CAST(CAST({0} AS text) AS DOUBLE)"), (TEXT, "varchar|text", _BARE)),
    ),
    Dialect(
        "postgres", quoting.doubling('"'), quoting.postgres_text,
        {NUMBER: "NULLIF(CAST({0} AS double precision), 'NaN')", TEXT: 'CAST({0} AS text) COLLATE "C"',
         DATE: "CAST({0} AS date)", BOOLEAN: "CAST(CAST({0} AS text) AS boolean)",
         ANY: _missing_if("CAST(pg_typeof({0}) AS text) IN ('real', 'double precision', 'numeric') "
                          "AND CAST({0} AS text) = 'NaN'")},
        (*_USUAL, (NUMBER, "double precision|float8", "NULLIF({0}, 'NaN')"),
         (NUMBER, "bigint", "CAST({0} AS double precision)"),
         (TEXT, r"text|(varchar|character varying)(\(\d+\))?", _BARE)),
        names_ignore_case=False, name_problem=limits.postgres_name,
    ),
    Dialect(
        "mysql", quoting.doubling("`"), quoting.mysql_text,
        {NUMBER: "CAST({0} AS DOUBLE)", TEXT: "CAST(CONVERT({0} USING utf8mb4) AS BINARY)",
         DATE: "CAST({0} AS DATE)", BOOLEAN: "(LOWER({0}) = 'true' OR {0} <> 0)", ANY: _BARE},
        (*_USUAL[:2], (NUMBER, "double", _BARE), (BOOLEAN, r"bool(ean)?|tinyint\(1\)", "({0} <> 0)")),
        name_problem=limits.mysql_name, sizes=(SizeLimit(16 << 20, "bytes (max_allowed_packet)", limits.byte_count),),
    ),
    Dialect(
        "clickhouse", quoting.backslashed("`", as_bytes=True), quoting.backslashed("'", as_bytes=True),
        {NUMBER: "multiIf(toTypeName({0}) LIKE '%Decimal%', toFloat64(toString({0})), "
                 "isNaN(toFloat64({0})), NULL, toFloat64({0}) + 0)",
         TEXT: "toString({0})", DATE: "toDate32({0})", BOOLEAN: "toBool({0})", ANY: "if({0} = {0}, 1, NULL)"},
        ((NUMBER, "u?int(8|16|32|64)", "toFloat64({0})"),
         (NUMBER, "float(32|64)", "if(isNaN({0}), NULL, toFloat64({0}) + 0)"),
         (NUMBER, "decimal.*", "toFloat64(toString({0}))"), (TEXT, "string", _BARE), (DATE, "date32", _BARE),
         (BOOLEAN, "bool", _BARE)),
        date_literal="toDate32('{}')", dates=("1900-01-01", "2299-12-31"),
        names_ignore_case=False, lists_pass_null=True,
        sizes=(SizeLimit(262_144, "bytes (max_query_size)", limits.byte_count),
               SizeLimit(50_000, "syntax nodes (max_ast_elements)", limits.syntax_nodes)),
    ),
    Dialect(
        "spark", quoting.doubling("`"), quoting.spark_text,
        {NUMBER: "nanvl(CAST({0} AS DOUBLE), NULL)", TEXT: "CAST({0} AS STRING)", DATE: "CAST({0} AS DATE)",
         BOOLEAN: "CAST({0} AS BOOLEAN)",
         ANY: _missing_if("typeof({0}) IN ('float', 'double') AND CAST({0} AS STRING) = 'NaN'")},
        (*_USUAL, (NUMBER, "bigint|decimal.*", "CAST({0} AS DOUBLE)"), (TEXT, r"string|varchar\(\d+\)", _BARE),
         (TEXT, r"char\(\d+\)", "rtrim({0})")),
        name_problem=limits.spark_name,
    ),
    Dialect(
        "bigquery", quoting.backslashed("`"), quoting.backslashed("'"),
        {NUMBER: "IF(IS_NAN(CAST({0} AS FLOAT64)), NULL, CAST({0} AS FLOAT64))",
         TEXT: "COLLATE(CAST({0} AS STRING), '')", DATE: "CAST({0} AS DATE)", BOOLEAN: "CAST({0} AS BOOL)",
         ANY: "IF({0} = {0}, 1, NULL)"},
        ((NUMBER, "int64|(big)?numeric.*", "CAST({0} AS FLOAT64)"), (TEXT, "string", _BARE), *_USUAL[1:]),
        sizes=(SizeLimit(1_024_000, "characters", len),),
    ),
    Dialect(
        "snowflake", quoting.doubling('"'), quoting.backslashed("'"),
        {NUMBER: "NULLIF(CAST({0} AS DOUBLE), CAST('NaN' AS DOUBLE))", TEXT: "COLLATE(CAST({0} AS VARCHAR), '')",
         DATE: "CAST({0} AS DATE)", BOOLEAN: "CAST({0} AS BOOLEAN)",
         ANY: _missing_if("SYSTEM$TYPEOF({0}) LIKE 'FLOAT%' AND CAST({0} AS VARCHAR) = 'NaN'")},
        ((NUMBER, "(number|decimal|int|bigint).*", "CAST({0} AS DOUBLE)"),
         (TEXT, r"text|string|varchar(\(\d+\))?", _BARE), *_USUAL[1:]),
        names_ignore_case=False, sizes=(SizeLimit(1_000_000, "bytes", limits.byte_count),),
    ),
    Dialect(
        "sqlserver", quoting.bracketed, quoting.spliced("NCHAR", " + ", "N"),
        {NUMBER: "CAST({0} AS float)", TEXT: "CAST(CAST({0} AS nvarchar(max)) AS varbinary(max))",
         DATE: "CAST({0} AS date)", BOOLEAN: "CAST({0} AS bit)", ANY: _BARE},
        (*_USUAL[:2], (NUMBER, "float", _BARE), (BOOLEAN, "bit", _BARE)),
        least_number=2.23e-308, date_literal="CAST('{}' AS date)", booleans=("CAST(0 AS bit)", "CAST(1 AS bit)"),
        text_operand="CAST({} AS varbinary(max))", name_problem=limits.sqlserver_name, depth=8,
    ),
    Dialect(
        "trino", quoting.doubling('"'), quoting.spliced("chr"),
        {NUMBER: "IF(is_nan(CAST({0} AS double)), NULL, CAST({0} AS double))", TEXT: "CAST({0} AS varchar)",
         DATE: "CAST({0} AS date)", BOOLEAN: "CAST({0} AS boolean)", ANY: "IF({0} = {0}, 1, NULL)"},
        (*_USUAL, (NUMBER, "bigint|decimal.*", "CAST({0} AS double)"), (TEXT, r"varchar(\(\d+\))?", _BARE)),
        sizes=(SizeLimit(1_000_000, "characters (query.max-length)", len),),
    ),
)  # fmt: skip
DIALECTS = {dialect.name: dialect for dialect in _TABLE}
_OTHER_NAMES = {"postgresql": "postgres", "mariadb": "mysql", "mssql": "sqlserver", "tsql": "sqlserver"}


def dialect_named(name: str) -> Dialect:
    name = _OTHER_NAMES.get(str(name).lower(), str(name).lower())
    require_choice("dialect", name, DIALECTS)
    return DIALECTS[name]
