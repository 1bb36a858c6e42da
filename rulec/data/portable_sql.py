"""Which expressions of another dialect mean the same in DuckDB, on given columns. It is a small type check."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from rulec.core.errors import shown
from rulec.core.extras import extra_module
from rulec.core.sql_definition import DOUBLE_FRACTIONS, DOUBLE_QUOTIENTS, PARSERS, WHOLE_QUOTIENTS, SqlDefinition
from rulec.data.cleaning.convert import natural_kind


class MayDiffer(Exception):
    """The message says which part."""


class _Signature(NamedTuple):
    """`takes` is a pattern for the types of the arguments. `but` are the dialects where it means something else, and
    `odd` the characters on which engines differ."""

    takes: str
    gives: str
    but: tuple[str, ...] = ()
    odd: str = ""


_CASE_BLIND = ("mysql", "sqlserver")
_NOT_UNICODE = ("sqlite", "clickhouse", "sqlserver")  # They may count bytes, or know the case of ASCII only.
_EXPONENTS_ARE_DECIMALS = ("postgres", "snowflake")
_SPECIAL_CASING = r"İıΣςſŉǰΐΰև\x{1e96}-\x{1e9e}\x{1f50}-\x{1fff}\x{fb00}-\x{fb17}"
_NUMBER = "(number|count)"
_DAY = "(date|time)"
_SIGNATURES = {
    **dict.fromkeys(("and", "or", "not"), _Signature("boolean( boolean)?", "boolean")),
    **dict.fromkeys(("add", "sub", "mul", "neg", "abs"), _Signature(f"{_NUMBER}( {_NUMBER})?", "number")),
    **dict.fromkeys(("floor", "ceil"), _Signature(_NUMBER, "number")),
    **dict.fromkeys(("year", "quarter", "month", "day"), _Signature(_DAY, "number", ("sqlite",))),
    **dict.fromkeys(("left", "right"), _Signature("text count", "text")),
    **dict.fromkeys(("startswith", "endswith", "contains"), _Signature("text text", "boolean", _CASE_BLIND)),
    "lower": _Signature("text", "text", odd=f"[{_SPECIAL_CASING}]"),
    "upper": _Signature("text", "text", odd=f"[ß{_SPECIAL_CASING}]"),
    "trim": _Signature("text", "text", odd=r"[^\PZ ]|[\t-\r\x{85}]"),
    "length": _Signature("text", "number", ("mysql", "sqlserver")),
    "substring": _Signature("text count( count)?", "text"),
    "replace": _Signature("text text text", "text", ("sqlserver", "trino")),
    "dpipe": _Signature("text text", "text", _CASE_BLIND),
    "like": _Signature("text text", "boolean", (*_CASE_BLIND, "sqlite"), r"\\"),
    "ilike": _Signature("text text", "boolean", odd=rf"[\\{_SPECIAL_CASING}]"),
    "extract": _Signature(f"(year|quarter|month|day) {_DAY}", "number"),
    "datediff": _Signature("date date( day)?", "number", ("sqlite",)),
    "tsordstodate": _Signature(_DAY, "date"),
    "timestrtotime": _Signature("date", "date"),
    "cast": _Signature(f"{_DAY} as_date", "date", ("sqlite",)),
}
_EQUALITIES = ("eq", "neq", "nullsafeeq", "nullsafeneq", "in", "nullif")
_ORDERINGS = ("gt", "gte", "lt", "lte", "between")


def in_duckdb(definition: SqlDefinition, columns: Mapping[str, pa.ChunkedArray]) -> str:
    if definition.dialect == "duckdb":
        return definition.text
    exp, check = extra_module("sqlglot", "sql").exp, _TypeCheck(definition, columns)
    tree = exp.Paren(this=definition.tree.copy())
    check.type_of(tree)
    for node, storage in [(each, check.storage_of(each)) for each in tree.find_all(exp.Div)][::-1]:
        # Where the divisor is 0, the engine gives NULL or no answer.
        divisor = exp.Nullif(this=node.expression, expression=exp.Literal.number(0))
        node.replace((exp.IntDiv if storage == "whole" else exp.Div)(this=node.this, expression=divisor))
    if definition.dialect in DOUBLE_FRACTIONS:  # To DuckDB, 0.1 is a decimal and 0.1e0 a double.
        for node in tree.walk():
            if node.key == "literal" and not node.is_string and re.fullmatch(r"\d*\.\d*", node.name):
                node.set("this", f"{node.name}e0")
    return str(tree.sql("duckdb"))


def holds_doubles(column: pa.ChunkedArray) -> bool:
    """It takes a fraction to show it, since a data frame holds integers as doubles once one is missing."""
    return pa.types.is_float64(column.type) and bool(pc.any(pc.greater(column, pc.floor(column))).as_py())


class _TypeCheck:
    """A `count` is a whole number above 0 that is written out."""

    def __init__(self, definition: SqlDefinition, columns: Mapping[str, pa.ChunkedArray]) -> None:
        self.dialect, self.columns = definition.dialect, columns

    def type_of(self, node: Any) -> str:
        if not (found := self._leaf(node) or self._applied(node)):
            raise MayDiffer(f"{shown(node.sql(PARSERS[self.dialect]))} may mean something else in DuckDB on these rows")
        return found

    def storage_of(self, node: Any) -> str | None:
        """Of a number: "whole" or "double", or None if it may be a decimal."""
        if node.key == "column":
            column = self.columns[node.name]
            if pa.types.is_integer(column.type) or column.null_count == len(column):
                return "whole"
            is_double = pa.types.is_float64(column.type) and self.dialect in DOUBLE_QUOTIENTS
            return "double" if is_double or holds_doubles(column) else None
        if node.key == "literal":
            return "whole" if node.is_int else "double" if self.dialect in DOUBLE_FRACTIONS else None
        if node.key in ("paren", "neg", "abs", "nullif"):
            return self.storage_of(node.this)
        if node.key == "cast":
            return "double"
        found = set(map(self.storage_of, node.iter_expressions()))
        if node.key == "coalesce":
            return found.pop() if len(found) == 1 else None
        if node.key not in ("add", "sub", "mul", "div") or (None in found and "double" not in found):
            return None
        if "double" in found or (node.key == "div" and self.dialect in DOUBLE_QUOTIENTS):
            return "double"
        return "whole" if node.key != "div" or self.dialect in WHOLE_QUOTIENTS else None

    def _leaf(self, node: Any) -> str | None:
        if node.key == "column":
            column = self.columns[node.name]
            if column.null_count == len(column):
                return "null"
            if pa.types.is_timestamp(column.type):
                return "zoned" if column.type.tz else "time"
            return str(natural_kind(column))
        if node.key == "literal":
            if not node.is_string and "e" in node.name.lower() and self.dialect in _EXPONENTS_ARE_DECIMALS:
                return None
            return "text" if node.is_string else "count" if node.is_int and int(node.name) else "number"
        if node.key == "cast" and node.is_type("date") and _is_iso(node.this):
            return "date" if self.dialect != "sqlite" else None
        if node.key == "datatype":
            return f"as_{node.this.name.lower()}"
        return {"null": "null", "boolean": "boolean", "var": node.name.lower()}.get(node.key)

    def _applied(self, node: Any) -> str | None:
        if node.key in ("case", "if"):
            return self._chosen(node)
        arguments = [child for name in node.arg_types for child in node.iter_expressions() if child.arg_key == name]
        types = list(map(self.type_of, arguments))
        if node.key in ("paren", "coalesce"):
            return _common(types)
        if node.key == "is":
            return "boolean" if types[1] == "null" or _common(types) else None
        if node.key == "div":
            may_be_nan = self.dialect == "clickhouse" and types[1] != "count"
            return "number" if _common(["number", *types]) and self.storage_of(node) and not may_be_nan else None
        if node.key == "cast" and node.to.this.name == "DOUBLE" and not node.to.expressions:
            return _common(["number", types[0]])
        if node.key == "in" and not node.expressions:
            return None
        if node.key == "in" and self.dialect == "clickhouse" and any(each.key != "literal" for each in arguments[1:]):
            return None  # It passes over a NULL in the list.
        compares_otherwise = "time" in types and self.dialect in ("sqlite", "clickhouse")
        if node.key in ("eq", "neq", "in", *_ORDERINGS) and not compares_otherwise:
            days = [found in ("date", "time") or _is_iso(each) for each, found in zip(arguments, types, strict=True)]
            if all(days) and set(types) != {"text"}:  # Beside a time, a date is its midnight.
                return "boolean"
        if node.key in (*_EQUALITIES, *_ORDERINGS):
            is_collated = "text" in types and (node.key in _ORDERINGS or self.dialect in _CASE_BLIND)
            return None if is_collated or not _common(types) else types[0] if node.key == "nullif" else "boolean"
        signature = _SIGNATURES.get(node.key)
        if not signature or self.dialect in signature.but:
            return None
        odd = r"[^\x00-\x7f]" if self.dialect in _NOT_UNICODE and "text" in types else ""
        if any(self._holds(node, each) for each in (odd, signature.odd) if each):
            return None
        readings = (" ".join(types).replace("null", each) for each in ("text", "number", "date", "boolean"))
        return signature.gives if any(re.fullmatch(signature.takes, each) for each in readings) else None

    def _chosen(self, node: Any) -> str | None:
        if node.key == "case" and node.this:
            return None
        branches = node.args.get("ifs", [node])
        results = [*(each.args["true"] for each in branches), node.args.get("default") or node.args.get("false")]
        are_tests = _common(["boolean", *(self.type_of(each.this) for each in branches)])
        return are_tests and _common([self.type_of(each) for each in results if each])

    def _holds(self, node: Any, pattern: str) -> bool:
        texts = [pa.array([each.name]) for each in node.walk() if each.is_string]
        read = (self.columns[each.name] for each in node.walk() if each.key == "column")
        texts += (each for each in read if each.type in (pa.string(), pa.large_string()))
        return any(pc.any(pc.match_substring_regex(each, pattern)).as_py() for each in texts)


def _is_iso(node: Any) -> bool:
    return bool(node.is_string and re.fullmatch(r"\d{4}-\d\d-\d\d", node.name))


def _common(types: list[str]) -> str | None:
    """Engines differ on how they bring two types together."""
    distinct = {"number" if each == "count" else each for each in types} - {"null"}
    return None if len(distinct) > 1 else next(iter(distinct), "null")
