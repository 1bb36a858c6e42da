"""What the SQL does not say: what its engine does, what the user tells, and what its reading has to assume."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from rulec.core.errors import listing
from rulec.core.schema import Kind, Label
from rulec.core.sql_definition import PARSERS, WHOLE_QUOTIENTS

_SENTENCES = {
    "number": "Numbers in {} are never NaN, and compare as doubles. A 32-bit float, or a number of over 15 digits, "
    "may fall on the other side of a threshold in the SQL.",
    "untyped": "Nothing in the SQL gives a type to {}, so the rules give those values as text. If they are not, "
    "say so with --column-type.",
    "text": "Text in {} compares exactly: case, accents and trailing spaces count.",
    "date": "Values in {} are dates, with no time of day.",
    "boolean": "Values in {} are true, false or NULL.",
    "any": "Only NULL is missing in {}: no value is NaN.",
    "typed": "The type of {} is one for which rulec shortens its guard, as --column-type or --db would.",
    "doubles": "Arithmetic for {} is in doubles. On decimals the SQL rounds in its own way, so a row that is exactly "
    "at a threshold may differ.",
    "finite": "The inputs of {} are finite, and its arithmetic does not overflow. Otherwise the rules treat it as "
    "missing.",
    "remainder": "Division for {} keeps its remainder. This engine drops it if both sides are integers: if they are, "
    "the rules differ from the SQL.",
    "error": "No divisor in {} is 0. There the SQL fails, and the rules take the result for missing.",
    "infinity": "No divisor in {} is 0. There the SQL gives an infinity or NaN, and the rules take it for missing.",
    "alias": "The table has no column {}, so that means the query's own column.",
    "step": "The query works out {} in a way that rules cannot, so the rules need that as an input.",
    "clause": "The rules leave out the query's {}: they answer every row that they are given.",
    "branch": "dbt takes the branch of Jinja that holds line {}.",
    "wrapped": "The query hands the CASE's result to {}. The rules give the result of the CASE itself.",
    "null": "Where the SQL gives NULL, the rules give {}.",
}
_CASE_BLIND = " This engine's default collation ignores case, so the SQL differs on a value that is spelled otherwise."


class ColumnType(NamedTuple):
    """A number that is neither whole nor a double may be a decimal."""

    kind: Kind
    is_whole: bool = False
    is_double: bool = False


@dataclass(frozen=True)
class Clarifications:
    """What the user said that the SQL does not."""

    target: str | None = None
    otherwise: Label | None = None
    whole_numbers: Collection[str] = ()
    booleans: Collection[str] = ()
    column_types: Mapping[str, str] = field(default_factory=dict)
    # Of those that a table has.
    stored_kinds: Callable[[Collection[str]], Mapping[str, ColumnType]] = lambda names: {}


@dataclass(frozen=True)
class Idioms:
    """How rulec itself writes these for the engine, with {0} and {1} for the operands. They are read back as such."""

    days: str  # The first date less the second.
    finite: str  # NULL, unless the operand is finite.
    date: str | None  # The date of a text.
    as_bytes: str | None  # Text, to be compared byte by byte.
    as_text: str | None  # Those bytes, as the text that they were.
    binding: str | None  # Works {0} out once, for {1} to read as `reference`.
    reference: str
    fence: str  # Ends a subquery, and changes none of its rows.


@dataclass(frozen=True)
class SourceDialect:
    name: str
    doubles: tuple[str, ...] = ()  # The names of the type that has 64 bits, besides DOUBLE and DOUBLE PRECISION.
    names: Literal["blind", "lower", "upper", "exact"] = "blind"  # What becomes of a name's case without quotes.
    by_zero: Literal["null", "error", "infinity"] = "error"
    has_infinity: bool = True  # Otherwise an overflow is an error.
    ignores_case: bool = False  # In text, by default.
    has_escapes: bool = False  # A backslash in a text starts one.
    aliases: Literal["unseen", "after columns", "first"] = "unseen"  # To the other columns of their own SELECT.

    @property
    def parser(self) -> str:
        """sqlglot's name for it."""
        return PARSERS[self.name]

    @property
    def divides_whole(self) -> bool:
        return self.name in WHOLE_QUOTIENTS


_DIALECTS = (
    SourceDialect("sqlite", ("REAL", "FLOAT"), by_zero="null"),
    SourceDialect("duckdb", ("FLOAT8",), by_zero="infinity", aliases="after columns"),
    SourceDialect("postgres", ("FLOAT8", "FLOAT"), "lower"),
    SourceDialect("mysql", by_zero="null", has_infinity=False, ignores_case=True, has_escapes=True),
    SourceDialect("clickhouse", ("FLOAT64",), "exact", "infinity", has_escapes=True, aliases="first"),
    SourceDialect("spark", has_escapes=True, aliases="after columns"),
    SourceDialect("bigquery", ("FLOAT64",), has_escapes=True),
    SourceDialect(
        "snowflake", ("FLOAT", "FLOAT4", "FLOAT8", "REAL"), "upper", has_escapes=True, aliases="after columns"
    ),
    SourceDialect("sqlserver", ("FLOAT",), has_infinity=False, ignores_case=True),
    SourceDialect("trino"),
)
SOURCE_DIALECTS = {each.name: each for each in _DIALECTS}


class Assumptions:
    def __init__(self, dialect: SourceDialect) -> None:
        self.dialect = dialect
        self.subjects: dict[str, dict[object, None]] = {}

    def add(self, topic: str, subject: object) -> None:
        self.subjects.setdefault(topic, {})[subject] = None

    def rename(self, old: str, new: str) -> None:
        for topic, subjects in self.subjects.items():
            self.subjects[topic] = {new if each == old else each: None for each in subjects}

    @property
    def sentences(self) -> tuple[str, ...]:
        return tuple(self._sentence(topic) for topic in _SENTENCES if topic in self.subjects)

    def _sentence(self, topic: str) -> str:
        subjects = self.subjects[topic]
        named = " and ".join(map(str, subjects)) if topic in ("clause", "wrapped") else listing(subjects, 100)
        return _SENTENCES[topic].format(named) + (_CASE_BLIND if topic == "text" and self.dialect.ignores_case else "")
