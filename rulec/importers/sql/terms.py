"""An SQL expression, with each name resolved and the dialect's spelling gone."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import date
from typing import Literal, NamedTuple

from rulec.core.errors import Diagnostic, RulecError, SourceText, Span
from rulec.core.schema import Kind

SqlValue = str | bool | int | float | date | None
Reading = Literal["raw", "typed", "guarded"]  # As stored, or as rulec reads a column of a known type, or of any type.
SIGNS = ("+", "-", "*", "/")
PREDICATES = ("and", "or", "not", "true", "missing", "compare", "in")


class Excerpt(NamedTuple):
    """A term's own SQL, over the inputs' columns. An interval, say, is no value: only its operator gives it a sense."""

    text: str
    kind: Callable[[], Kind | None]
    is_value: bool = True
    is_test: bool = False


@dataclass(frozen=True, eq=False)
class SqlTerm:
    """Two terms that have the same `key` are the same expression.

    | op | args | value |
    | const, column | | the constant, or the input's name |
    | and, or, not, true, missing | the operands | |
    | compare, in | the subject, then what it is compared with | the sign |
    | case | when, then, …, else | |
    | lookup | the subject, when, then, …, else | |
    | coalesce, nullif, +, -, *, /, days | the operands | for /, whether a divisor of 0 gives NULL |
    | finite, double, date, bytes | the operand | |
    | opaque | whatever it holds | why it cannot be read |
    """

    op: str
    args: tuple["SqlTerm", ...]
    at: Span
    value: SqlValue = None
    spelling: str = ""  # What else tells it from others, as 1e0 differs from 1.0.
    reading: Reading = "raw"
    name: str = ""  # What the query calls it, if it is a column of one.
    source: Callable[[], Excerpt | None] | None = field(default=None, repr=False)
    key: bytes = field(init=False, repr=False)

    def __post_init__(self) -> None:
        own = ascii((self.op, self.value, self.spelling)).encode()
        object.__setattr__(self, "key", hashlib.sha256(own + b"".join(each.key for each in self.args)).digest())

    @property
    def is_null(self) -> bool:
        return self.op == "const" and self.value is None

    def excerpt(self) -> Excerpt | None:
        return self.source() if self.source else None

    def walk(self) -> Iterator["SqlTerm"]:
        """Each term once, in the order written."""
        seen, pending = set(), [self]
        while pending:
            if (term := pending.pop()) not in seen:
                seen.add(term)
                pending += term.args[::-1]
                yield term

    @property
    def columns(self) -> list["SqlTerm"]:
        return [each for each in self.walk() if each.op == "column"]


def constant(value: SqlValue, at: Span, spelling: str = "") -> SqlTerm:
    return SqlTerm("const", (), at, value, spelling)


def opaque(why: str, at: Span, args: tuple[SqlTerm, ...] = (), spelling: str = "") -> SqlTerm:
    return SqlTerm("opaque", args, at, why, spelling)


def searched(lookup: SqlTerm) -> SqlTerm:
    """`CASE x WHEN y` as `CASE WHEN x = y`."""
    subject, *arms, otherwise = lookup.args

    def equal(key: SqlTerm) -> SqlTerm:
        def source() -> Excerpt | None:
            one, other = subject.excerpt(), key.excerpt()
            return one and other and Excerpt(f"({one.text}) = ({other.text})", lambda: Kind.BOOLEAN)

        return SqlTerm("compare", (subject, key), key.at, "=", source=source)

    parts = (part for key, result in zip(arms[::2], arms[1::2], strict=True) for part in (equal(key), result))
    return SqlTerm("case", (*parts, otherwise), lookup.at, name=lookup.name, source=lookup.source)


def results(term: SqlTerm) -> tuple[SqlTerm, ...]:
    """Those between which it chooses, if it is a choice."""
    if term.op in ("case", "lookup"):
        return (*term.args[1 if term.op == "case" else 2 :: 2], term.args[-1])
    return term.args if term.op == "coalesce" else ()


class Unreadable(Exception):
    """SQL that rules cannot equal, or that rulec cannot follow."""

    def __init__(self, at: Span, message: str, advice: str) -> None:
        super().__init__(message)
        self.at, self.message, self.advice = at, message, advice

    def placed(self, source: SourceText) -> Diagnostic:
        return Diagnostic(source, self.at, self.message, self.advice)

    def error(self, source: SourceText) -> RulecError:
        return RulecError(str(self.placed(source)))
