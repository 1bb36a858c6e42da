"""Queries that try the SQL on given rows."""

from collections.abc import Iterable, Iterator

from rulec.backends.render import render
from rulec.backends.sql.dialect import Dialect
from rulec.backends.sql.rows import can_hold, rows_query
from rulec.backends.sql.writer import SqlOptions, SqlWriter
from rulec.backends.trial import Answer, Found, Trial
from rulec.core.errors import RulecError, counted, note
from rulec.core.naming import free_name
from rulec.core.schema import Feature, Kind, Row
from rulec.core.scorecard import Model


def run(trial: Trial) -> Iterator[Found]:
    """A row with a value that the engine cannot hold is left out."""
    rules, own, engine = trial.rules, trial.own, trial.engine
    assert engine is not None
    dialect, features, number = engine.dialect, rules.used_features, _spare(rules, "probe", Kind.NUMBER)
    queries = (
        {own.name: _scoring(rules, own.text, dialect, number)} if own else _emitted_queries(rules, dialect, number)
    )
    held = {index: row for index, row in enumerate(trial.rows) if can_hold(dialect, features, row)}
    found: dict[str, dict[int, Answer]] = {name: dict.fromkeys(held, ("no row",)) for name in queries}
    numbered = [row | {number.name: float(index)} for index, row in held.items()]
    for source in engine.staged([number, *features], numbered):
        for name, (before, after) in queries.items():
            found[name] |= {int(row[0]): row[1:4] for row in engine.fetch(before + source + after)}
    for name, answers in found.items():
        yield f"{dialect.name}, {name}", answers


def _spare(rules: Model, name: str, kind: Kind) -> Feature:
    return Feature(free_name(name, "_", {each.lower() for each in rules.schema.by_name}.__contains__), kind)


def _rows_alias(rules: Model) -> str:
    """On BigQuery, an alias hides a column of the same name."""
    return _spare(rules, "probes", Kind.ANY).name


def _scoring(rules: Model, expression: str, dialect: Dialect, number: Feature) -> tuple[str, str]:
    """The text before and after the subquery of the rows."""
    before = f"SELECT {dialect.identifier(number.name)}, {expression.strip().rstrip(';')}\nFROM "
    return before, f" AS {_rows_alias(rules)}"


def _emitted_queries(rules: Model, dialect: Dialect, number: Feature) -> dict[str, tuple[str, str]]:
    """The SELECT has to fit the engine; a longer form that does not is left out."""
    before, _, after = (
        SqlWriter(rules, dialect, SqlOptions("select", "t", keep=[number.name])).select("\0").partition("\0")
    )
    queries = {"select": (before, after)}
    for name, nested in (("expression", False), ("nested", True)):
        try:
            expression = SqlWriter(rules, dialect, SqlOptions(nested=nested)).expression()
            queries[name] = _scoring(rules, expression, dialect, number)
        except RulecError as refusal:
            note(f"Left out the form {name}. {refusal}")
    return queries


def checking_query(rules: Model, answered: Iterable[tuple[Row, Answer]], dialect: Dialect, own: str | None) -> str:
    """One query that holds the rows, and returns those on which the engine differs from the evaluator."""
    label = rules.schema.classes[0]
    kind = Kind.TEXT if isinstance(label, str) else Kind.BOOLEAN if isinstance(label, bool) else Kind.NUMBER
    expected, found = _spare(rules, "expected", kind), _spare(rules, "found", kind)
    number = _spare(rules, "probe", Kind.NUMBER)
    rows = [
        row | {number.name: float(index), expected.name: float(answer[0]) if kind is Kind.NUMBER else answer[0]}
        for index, (row, answer) in enumerate(answered, 1)
        if can_hold(dialect, rules.used_features, row)
    ]
    query = render(
        "script.sql.j2",
        count=counted(len(rows), "row"),
        expression=(own or SqlWriter(rules, dialect, SqlOptions()).expression()).strip().rstrip(";"),
        rows=rows_query(dialect, [number, *rules.used_features, expected], rows),
        alias=_rows_alias(rules),
        found=dialect.identifier(found.name),
        compared=[dialect.guard(dialect.identifier(each.name), kind, None) for each in (found, expected)],
    )
    return dialect.require_size(query, "Leave out --data, or keep fewer rules.")
