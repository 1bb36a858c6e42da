"""What differs between SQL engines."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from rulec.core.numbers import format_number
from rulec.core.schema import Kind


def _doubling(quote: str) -> Callable[[str], str]:
    return lambda text: quote + text.replace(quote, quote * 2) + quote


def _with_exponent(value: float) -> str:
    """Without an exponent, most engines read a literal as a decimal."""
    text = format_number(value)
    return text if "e" in text else text + "e0"


def _sqlite_number(value: float) -> str:
    """SQLite 3.40 rounds twice as it reads a number: harmless up to four decimals, and at 17 digits above 1e-291."""
    text = format_number(value)
    if "e" not in text and len(text) <= 15 and len(text.partition(".")[2]) <= 4:
        return text
    if abs(value) < 1e-280:
        return f"({math.ldexp(value, 600):.16e} * {math.ldexp(1, -600):.16e})"
    return f"{value:.16e}"


@dataclass(frozen=True)
class Dialect:
    name: str
    quote_name: Callable[[str], str]
    quote_text: Callable[[str], str]
    number: Callable[[float], str]
    date: str
    # Each turns a column of any fitting type into a value that compares as the evaluator's does.
    guards: Mapping[Kind, str]


DIALECTS = {
    "sqlite": Dialect(
        "sqlite", _doubling("`"), _doubling("'"), _sqlite_number, "'{}'",
        {Kind.NUMBER: "CAST({0} AS REAL)", Kind.TEXT: "CAST({0} AS TEXT) COLLATE BINARY",
         Kind.DATE: "substr({0}, 1, 10)", Kind.BOOLEAN: "({0} <> 0)", Kind.ANY: "{0}"},
    ),
    "duckdb": Dialect(
        "duckdb", _doubling('"'), _doubling("'"), _with_exponent, "DATE '{}'",
        {Kind.NUMBER: "NULLIF(CAST({0} AS DOUBLE), 'NaN')", Kind.TEXT: 'CAST({0} AS text) COLLATE "C"',
         Kind.DATE: "CAST({0} AS DATE)", Kind.BOOLEAN: "CAST({0} AS BOOLEAN)",
         Kind.ANY: "NULLIF(typeof({0}) IN ('FLOAT', 'DOUBLE') AND CAST({0} AS text) LIKE '%nan' OR {0} IS NULL, TRUE)"},
    ),
}  # fmt: skip
