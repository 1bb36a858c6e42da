"""What an engine cannot take, with its default settings."""

import re
from collections.abc import Callable
from dataclasses import dataclass

_TOKEN = re.compile(
    r"/\*.*?\*/|(?P<pair>\b(?:CASE|IS|IN|LIKE|AND|OR|NOT)\b|[<>=+*]+|\w+\()|\b(?:WHEN|THEN|ELSE|END|AS)\b"
    r"|(?P<one>'(?:[^'\\]|\\.)*'|`(?:[^`\\]|\\.)*`|[\w.]+)"
)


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
