"""The SQL expression that defines an input, and which of them rulec may run."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Any

from rulec.core.errors import RulecError, shown
from rulec.core.extras import extra_module

# sqlglot's name for each dialect.
PARSERS = {"sqlite": "sqlite", "duckdb": "duckdb", "postgres": "postgres", "mysql": "mysql", "clickhouse": "clickhouse",
           "spark": "databricks", "bigquery": "bigquery", "snowflake": "snowflake", "sqlserver": "tsql",
           "trino": "trino"}  # fmt: skip
# Where an integer over an integer drops the remainder, and where it is a double. Elsewhere it is a rounded decimal.
WHOLE_QUOTIENTS = ("sqlite", "postgres", "sqlserver", "trino")
DOUBLE_QUOTIENTS = ("duckdb", "clickhouse", "spark", "bigquery")
DOUBLE_FRACTIONS = ("sqlite", "clickhouse", "bigquery")  # Where 0.1 is a double, and no decimal.

# sqlglot's kinds of node, and the functions that it does not know, whose result follows from their arguments alone.
_PURE = """
    column identifier literal null boolean paren tuple var datatype datatypeparam interval cast trycast
    and or not is in between eq neq gt gte lt lte nullsafeeq nullsafeneq case if coalesce nullif greatest least
    add sub mul div intdiv mod neg abs sign round floor ceil trunc pow sqrt ln log exp isnan isinf safedivide
    bitwiseand bitwiseor bitwisexor lower upper initcap length trim substring left right replace translate reverse
    concat concatws dpipe splitpart strposition contains startswith endswith ascii chr md5 typeof
    like ilike glob similarto escape regexplike regexpilike regexpfullmatch regexpextract regexpreplace
    extract year quarter month week weekofyear day dayofmonth dayofweek dayofweekiso dayofyear hour minute second
    date datediff dateadd datesub datetrunc timestamptrunc timestampdiff datefromparts timetostr strtotime strtodate
    lastday tsordstodate tsordstotimestamp timestrtotime
"""
_PURE_NODES = frozenset(_PURE.split())
_PURE_FUNCTIONS = frozenset({"julianday", "date_part", "datepart", "weekday", "isodow", "strlen", "octet_length"})


@dataclass(frozen=True)
class SqlDefinition:
    """`columns` are those that the text reads. They need not be inputs."""

    text: str
    dialect: str
    columns: tuple[str, ...]

    @classmethod
    def parse(cls, text: str, dialect: str) -> "SqlDefinition":
        """Raises unless the text is one expression. Its comments are dropped."""
        text = _without_comments(text, dialect)
        named = _syntax_tree(text, dialect).find_all(_sqlglot().exp.Column, bfs=False)
        return cls(text, dialect, tuple(dict.fromkeys(each.name for each in named)))

    @property
    def tree(self) -> Any:
        """sqlglot's. It is shared, so copy it to change it."""
        return _syntax_tree(self.text, self.dialect)

    @property
    def is_test(self) -> bool:
        exp = _sqlglot().exp
        return isinstance(self.tree.unnest(), exp.Predicate | exp.Connector | exp.Not | exp.Escape)

    @property
    def needs_its_query(self) -> bool:
        """Whether it has a meaning only among the groups or the tables of the query that it came from."""
        exp = _sqlglot().exp
        sums = (each for each in self.tree.find_all(exp.AggFunc) if not each.find_ancestor(exp.Window, exp.Query))
        return any(sums) or any(each.table for each in self.tree.find_all(exp.Column))

    def reads(self, name: str) -> bool:
        return name.casefold() in map(str.casefold, self.columns)

    def with_columns(self, written: Callable[[str, str], str]) -> str:
        """The text, with each of the row's own columns as it is `written` from its name and its spelling."""
        exp, text = _sqlglot().exp, self.text
        own = (each.this for each in self.tree.find_all(exp.Column) if not (each.table or each.parent_select))
        places = {(each.meta["start"], each.meta["end"] + 1, each.name) for each in own if "start" in each.meta}
        for start, end, name in sorted(places, reverse=True):
            text = text[:start] + written(name, text[start:end]) + text[end:]
        return text

    def why_not_run(self) -> str | None:
        """rulec runs only what an allow-list shows to be a function of one row's values."""
        # Engines and their settings differ on where such a text ends, so the tree might not be what is run.
        tokens = _sqlglot().tokenize(self.text, PARSERS[self.dialect])
        if re.search(r"\\['\"`]|'''|\"\"\"", self.text) or any("_STRING" in each.token_type.name for each in tokens):
            return "engines differ on how to read its quotes"
        if self.needs_its_query:
            return "it needs the other rows or tables of its query"
        for node in self.tree.walk():
            if not _is_pure(node):
                return f"{shown(node.sql(PARSERS[self.dialect]))} is not known to depend on the row alone"
        return None


def _is_pure(node: Any) -> bool:
    if node.key == "anonymous":
        return node.name.lower() in _PURE_FUNCTIONS
    if node.key == "in":  # To SQLite and ClickHouse, `x IN name` reads a table. To ClickHouse, so does `x IN (name)`.
        return not node.args.get("field") and [each.unnest().key for each in node.expressions] != ["column"]
    if node.key == "datatype":  # A user's own type may run anything.
        return bool(node.this.name != "USERDEFINED")
    return node.key in _PURE_NODES


def _sqlglot() -> Any:
    return extra_module("sqlglot", "sql")


def _not_one_expression(text: str, dialect: str) -> RulecError:
    return RulecError(f"{shown(text)} is not one expression in the SQL of {dialect}.")


def _without_comments(text: str, dialect: str) -> str:
    try:
        tokens = _sqlglot().tokenize(text, PARSERS[dialect])
    except _sqlglot().errors.SqlglotError:
        tokens = []
    # After a word such as SHOW, sqlglot takes all the rest for one token.
    is_command = tokens and tokens[0].token_type.name in ("COMMAND", "SHOW", "EXECUTE", "FETCH", "RENAME")
    if not tokens or is_command or "\0" in text or any(each.token_type.name == "SEMICOLON" for each in tokens):
        raise _not_one_expression(text, dialect)
    gaps = ["", *(" " if after.start > before.end + 1 else "" for before, after in pairwise(tokens))]
    pieces = {(each.start, each.end): gap for gap, each in reversed(list(zip(gaps, tokens, strict=True)))}
    return "".join(gap + text[start : end + 1] for (start, end), gap in sorted(pieces.items()))


@lru_cache(maxsize=1024)
def _syntax_tree(text: str, dialect: str) -> Any:
    sqlglot = _sqlglot()
    exp = sqlglot.exp
    try:
        tree = sqlglot.parse_one(text, read=PARSERS[dialect], into=exp.Condition)
    except (sqlglot.errors.SqlglotError, RecursionError, AttributeError, IndexError, TypeError, ValueError):
        raise _not_one_expression(text, dialect) from None
    if tree is None or isinstance(tree, exp.Star | exp.Select) or tree.find(exp.DML, exp.DDL, exp.Command, exp.Into):
        raise _not_one_expression(text, dialect)
    return tree
