"""The SQL expression that defines an input."""

from dataclasses import dataclass
from typing import Any

from rulec.core.errors import RulecError, shown
from rulec.core.extras import extra_module

# sqlglot's name for each dialect.
PARSERS = {"sqlite": "sqlite", "duckdb": "duckdb", "postgres": "postgres", "mysql": "mysql", "clickhouse": "clickhouse",
           "spark": "databricks", "bigquery": "bigquery", "snowflake": "snowflake", "sqlserver": "tsql",
           "trino": "trino"}  # fmt: skip


@dataclass(frozen=True)
class SqlDefinition:
    """`columns` are those that the text reads. They need not be inputs."""

    text: str
    dialect: str
    columns: tuple[str, ...]

    @classmethod
    def parse(cls, text: str, dialect: str) -> "SqlDefinition":
        """Raises unless the text is one expression."""
        named = syntax_tree(text, dialect).find_all(extra_module("sqlglot", "sql").exp.Column, bfs=False)
        return cls(text, dialect, tuple(dict.fromkeys(each.name for each in named)))


def syntax_tree(text: str, dialect: str) -> Any:
    sqlglot = extra_module("sqlglot", "sql")
    try:
        (tree,) = sqlglot.parse(text, read=PARSERS[dialect])
    except (sqlglot.errors.SqlglotError, RecursionError, AttributeError, IndexError, TypeError, ValueError):
        tree = None
    if tree is None:
        raise RulecError(f"{shown(text)} is not one expression in the SQL of {dialect}.")
    return tree
