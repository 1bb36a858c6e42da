"""Queries that try the SQL on given rows."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from rulec.backends.links import EXP_TOLERANCE, takes_exp
from rulec.backends.render import render
from rulec.backends.sql.dialects import Dialect
from rulec.backends.sql.rows import can_hold, rows_query
from rulec.backends.sql.writer import SqlOptions, SqlWriter
from rulec.backends.trial import Answer, Found, Trial, compared_answers, prediction_kind
from rulec.core.errors import RulecError, counted, note
from rulec.core.model import Model
from rulec.core.reasons import REASON_OUTPUTS
from rulec.core.schema import Feature, Kind, Row, free_name
from rulec.solver.probes import LONG_LIST

Frame = tuple[str, str]  # The text of a query before and after the subquery of its rows.
# Past so many, an engine takes longer to compile a query than to run it. SQLite's time for that is quadratic.
MANY_RULES = 3000
_LONG_EXPRESSION = 500_000  # In characters. It repeats each guard, and DuckDB is slow to plan that.


def run(trial: Trial) -> Iterator[Found]:
    assert trial.engine is not None
    dialect, width = trial.engine.dialect, len(compared_answers(trial.rules))
    for name, answers in _answers(trial, _emitted_queries(trial.rules, dialect), {}, (), width).items():
        yield f"{dialect.name}, {name}", answers


def deployed_answers(
    trial: Trial, frame: Frame, rename: Mapping[str, str], other_columns: Sequence[str], width: int
) -> dict[int, Answer]:
    """The rows have NULL in those `other_columns` that the rules do not read."""
    return _answers(trial, {"": frame}, rename, other_columns, width)[""]


def _answers(
    trial: Trial, queries: Mapping[str, Frame], rename: Mapping[str, str], other_columns: Sequence[str], width: int
) -> dict[str, dict[int, Answer]]:
    """A row with a value that the engine cannot hold is left out."""
    rules, engine, number = trial.rules, trial.engine, probe_number(trial.rules)
    assert engine is not None
    features = [Feature(each.name, Kind.TEXT) if each.name in trial.as_text else each for each in rules.used_features]
    held = {index: row for index, row in enumerate(trial.rows) if can_hold(engine.dialect, features, row)}
    columns = [number, *(Feature(rename.get(each.name, each.name), each.kind) for each in features)]
    taken = {each.name.lower() for each in columns}
    blank: Row = dict.fromkeys({each.lower(): each for each in other_columns if each.lower() not in taken}.values())
    columns += (Feature(name, Kind.TEXT) for name in blank)
    numbered = [
        {rename.get(each.name, each.name): row[each.name] for each in features} | blank | {number.name: float(index)}
        for index, row in held.items()
    ]
    found: dict[str, dict[int, Answer]] = {name: {} for name in queries}
    for source in engine.staged(columns, numbered):
        for name, (before, after) in queries.items():
            for index, *answer in engine.fetch(before + source + after):
                found[name][int(index)] = ("several rows",) * width if int(index) in found[name] else (*answer[:width],)
    return {name: {index: each.get(index, ("no row",) * width) for index in held} for name, each in found.items()}


def probe_number(rules: Model) -> Feature:
    return _spare(rules, "probe", Kind.NUMBER)


def _spare(rules: Model, name: str, kind: Kind) -> Feature:
    return Feature(free_name(name, "_", {each.lower() for each in rules.schema.by_name}.__contains__), kind)


def _rows_alias(rules: Model) -> str:
    """On BigQuery, an alias hides a column of the same name."""
    return _spare(rules, "probes", Kind.ANY).name


def scoring(rules: Model, expression: str, dialect: Dialect) -> Frame:
    number = probe_number(rules)
    before = f"SELECT {dialect.identifier(number.name)}, {expression.strip().rstrip(';')}\nFROM "
    return before, f" AS {_rows_alias(rules)}"


def bare_answers(writer: SqlWriter) -> str:
    """The expressions to try, parted by commas."""
    return writer.dialect.require_size(",\n".join(map(writer.expression, _bare(writer.rules))), "Keep fewer rules.")


def _bare(rules: Model) -> tuple[str, ...]:
    """Of a ranked file, each answer that has an expression. Of others, the prediction."""
    return (
        ("prediction",)
        if rules.ranked is None
        else tuple(each for each in compared_answers(rules) if each not in ("reason", *REASON_OUTPUTS))
    )


def _emitted_queries(rules: Model, dialect: Dialect) -> dict[str, Frame]:
    """The SELECT has to fit the engine; a longer form that does not is left out."""
    number = probe_number(rules)
    before, _, after = (
        SqlWriter(rules, dialect, SqlOptions("select", "t", keep=[number.name])).select("\0").partition("\0")
    )
    queries = {"select": (before, after)}
    if len(rules.decision_rules) - 1 > MANY_RULES:
        note(f"Left out the SQL's bare expressions, as there are over {MANY_RULES:,} rules. --sql FILE tries one.")
        return queries
    for name, nested in (("expression", False), ("nested", True)):
        try:
            expression = bare_answers(SqlWriter(rules, dialect, SqlOptions(nested=nested)))
            if len(rules.decision_rules) - 1 > LONG_LIST and len(expression) > _LONG_EXPRESSION:
                note(f"Left out the form {name} on {dialect.name}, as it is slow to compile. --sql FILE tries it.")
                continue
            queries[name] = scoring(rules, expression, dialect)
        except RulecError as refusal:
            note(f"Left out the form {name}. {refusal}")
    return queries


def checking_query(rules: Model, answered: Iterable[tuple[Row, Answer]], dialect: Dialect, own: str | None) -> str:
    """One query that holds the rows, and returns those on which the engine differs from the evaluator."""
    kind, writer = prediction_kind(rules), SqlWriter(rules, dialect, SqlOptions())
    number = probe_number(rules)
    expected: dict[int, Feature] = {}
    checks = []
    for at, what in enumerate(["prediction"] if own else _bare(rules)):
        if what in ("prediction", "score", "total"):
            suffix, kind = (f"_{what}", Kind.NUMBER) if at else ("", kind)
            expected[at], found = _spare(rules, f"expected{suffix}", kind), _spare(rules, f"found{suffix}", kind)
            given, wanted = (dialect.guard(dialect.identifier(each.name), kind, None) for each in (found, expected[at]))
            differs = f"{given} <> {wanted}"
            if takes_exp(rules.link):
                differs = f"ABS({given} - {wanted}) > {wanted} * {dialect.double(EXP_TOLERANCE)}"
            column = dialect.identifier(found.name)
            if rules.is_fixed:
                differs = f"{column} IS NULL OR {differs}"
            else:
                differs += "".join(map(" OR ({} IS NULL AND {} IS NOT NULL)".format, (given, wanted), (wanted, given)))
            expression = (own or writer.expression(what)).strip().rstrip(";")
            checks.append((expression, column, differs))
    rows = [
        row
        | {number.name: float(index)}
        | {each.name: float(answer[at]) if type(answer[at]) is int else answer[at] for at, each in expected.items()}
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
