"""Queries that try the SQL on given rows."""

from collections.abc import Iterable, Iterator

from rulec.backends.render import render
from rulec.backends.sql.dialect import Dialect
from rulec.backends.sql.rows import can_hold, label_kind, rows_query
from rulec.backends.sql.writer import SqlOptions, SqlWriter
from rulec.backends.trial import Answer, Found, Trial, compared_answers
from rulec.core.errors import RulecError, counted, note
from rulec.core.naming import free_name
from rulec.core.schema import Feature, Kind, Row
from rulec.core.scorecard import Model


def run(trial: Trial) -> Iterator[Found]:
    """A row with a value that the engine cannot hold is left out."""
    rules, own, engine = trial.rules, trial.own, trial.engine
    assert engine is not None
    dialect, number = engine.dialect, _spare(rules, "probe", Kind.NUMBER)
    features = [Feature(each.name, Kind.TEXT) if each.name in trial.as_text else each for each in rules.used_features]
    queries = (
        {own.name: _scoring(rules, own.text, dialect, number)} if own else _emitted_queries(rules, dialect, number)
    )
    width = len(compared_answers(rules))
    held = {index: row for index, row in enumerate(trial.rows) if can_hold(dialect, features, row)}
    found: dict[str, dict[int, Answer]] = {name: dict.fromkeys(held, ("no row",)) for name in queries}
    numbered = [row | {number.name: float(index)} for index, row in held.items()]
    for source in engine.staged([number, *features], numbered):
        for name, (before, after) in queries.items():
            found[name] |= {int(row[0]): row[1 : 1 + width] for row in engine.fetch(before + source + after)}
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


def bare_answers(writer: SqlWriter) -> str:
    """The expressions to try, parted by commas."""
    return writer.dialect.require_size(",\n".join(map(writer.expression, _bare(writer.rules))), "Keep fewer rules.")


def _bare(rules: Model) -> tuple[str, ...]:
    """Of a ranked file, each answer that has an expression. Of others, the prediction."""
    return (
        ("prediction",) if rules.ranked is None else tuple(each for each in compared_answers(rules) if each != "reason")
    )


def _emitted_queries(rules: Model, dialect: Dialect, number: Feature) -> dict[str, tuple[str, str]]:
    """The SELECT has to fit the engine; a longer form that does not is left out."""
    before, _, after = (
        SqlWriter(rules, dialect, SqlOptions("select", "t", keep=[number.name])).select("\0").partition("\0")
    )
    queries = {"select": (before, after)}
    for name, nested in (("expression", False), ("nested", True)):
        try:
            expression = bare_answers(SqlWriter(rules, dialect, SqlOptions(nested=nested)))
            queries[name] = _scoring(rules, expression, dialect, number)
        except RulecError as refusal:
            note(f"Left out the form {name}. {refusal}")
    return queries


def checking_query(rules: Model, answered: Iterable[tuple[Row, Answer]], dialect: Dialect, own: str | None) -> str:
    """One query that holds the rows, and returns those on which the engine differs from the evaluator."""
    kind, writer = label_kind(rules.schema.classes[0]), SqlWriter(rules, dialect, SqlOptions())
    number = _spare(rules, "probe", Kind.NUMBER)
    expected: dict[int, Feature] = {}
    checks = []
    for at, what in enumerate(["prediction"] if own else _bare(rules)):
        if what in ("prediction", "score", "total"):
            suffix, kind = (f"_{what}", Kind.NUMBER) if at else ("", kind)
            expected[at], found = _spare(rules, f"expected{suffix}", kind), _spare(rules, f"found{suffix}", kind)
            compared = [dialect.guard(dialect.identifier(each.name), kind, None) for each in (found, expected[at])]
            expression = (own or writer.expression(what)).strip().rstrip(";")
            checks.append((expression, dialect.identifier(found.name), *compared))
    rows = [
        row
        | {number.name: float(index)}
        | {each.name: float(answer[at]) if each.kind is Kind.NUMBER else answer[at] for at, each in expected.items()}
        for index, (row, answer) in enumerate(answered, 1)
        if can_hold(dialect, rules.used_features, row)
    ]
    query = render(
        "script.sql.j2",
        count=counted(len(rows), "row"),
        checks=checks,
        rows=rows_query(dialect, [number, *rules.used_features, *expected.values()], rows),
        alias=_rows_alias(rules),
    )
    return dialect.require_size(query, "Leave out --data, or keep fewer rules.")
