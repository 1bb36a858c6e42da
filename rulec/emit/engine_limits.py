"""What an engine cannot take, with its default settings."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

_TOKEN = re.compile(
    r"/\*.*?\*/|(?P<pair>\b(?:CASE|IS|IN|LIKE|AND|OR|NOT)\b|[<>=+*]+|\w+\()|\b(?:WHEN|THEN|ELSE|END|AS)\b"
    r"|(?P<one>'(?:[^'\\]|\\.)*'|`(?:[^`\\]|\\.)*`|[\w.]+)"
)
_TRINO_VALUE = r"(?:DATE )?'(?:[^']|'')*'|-?\b\d[\d.]*(?:e[+-]?\d+)?"
_TRINO_TOKEN = re.compile(
    r"""/\*.*?\*/|"(?:[^"]|"")*"\.|(?P<column>"(?:[^"]|"")*")"""
    rf"|(?P<set>\bIN \((?:(?:{_TRINO_VALUE}), ){{7,}}(?:{_TRINO_VALUE})\))"
    rf"|(?P<member>\bIN \(|, (?=[-\d(]|'[^ ]|DATE |chr|TRUE|FALSE))|(?P<text>'(?:[^']|'')*')|(?P<value>{_TRINO_VALUE})"
    r"|(?P<case>\bCASE\b)|(?P<branch>\bWHEN\b)|(?P<call>\w[(\[])"
    r"|(?P<operator>[<>=]+|[+*/]| - |\b(?:AND|OR|NOT|IS|LIKE)\b)"
)
# Fitted to the longest lists and scorecards of several shapes that Trino 434 compiles. An IN of 8 or more is a set.
_TRINO_BYTES = {
    "column": 26,
    "value": 3,
    "text": 8,
    "operator": 22,
    "call": 16,
    "case": 70,
    "branch": 20,
    "member": 90,
    "set": 80,
}


@dataclass(frozen=True)
class SizeLimit:
    most: int
    unit: str
    measure: Callable[[str], int]


def byte_count(sql: str) -> int:
    return len(sql.encode())


def syntax_nodes(sql: str) -> int:
    """No fewer than ClickHouse counts: one for a name or a value, two for a function or an operator."""
    return sum(2 if token["pair"] else bool(token["one"]) for token in _TOKEN.finditer(sql))


def _trino_tokens(sql: str) -> Iterator[str]:
    return (token.lastgroup for token in _TRINO_TOKEN.finditer(sql) if token.lastgroup)


def trino_bytecode(sql: str) -> int:
    """Trino compiles an expression into one Java method. This estimates its size from above."""
    return sum(_TRINO_BYTES[token] for token in _trino_tokens(sql))


def trino_branches(sql: str) -> int:
    """Its compiler recurses for each WHEN, and the stack gives out at about 550."""
    return sum(token == "branch" for token in _trino_tokens(sql))


NameCheck = Callable[[str], str | None]


def any_name(name: str) -> str | None:
    return None


def postgres_name(name: str) -> str | None:
    return "it cuts names to 63 bytes" if byte_count(name) > 63 else None


def mysql_name(name: str) -> str | None:
    if len(name) > 64 or name != name.rstrip() or max(name) > "\uffff":
        return "its names have at most 64 characters, no emoji and no space at the end"
    return None


def spark_name(name: str) -> str | None:
    return "it substitutes ${…} in names, and has no escape for that" if "${" in name else None


def sqlserver_name(name: str) -> str | None:
    return "its names have at most 128 characters" if len(name) > 128 else None
