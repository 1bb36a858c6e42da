"""Runs emitted code, and holds its answers against the evaluator's."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any
from uuid import UUID

from rulec.analysis.probes import probe_rows
from rulec.backends.python import to_python
from rulec.backends.render import render
from rulec.backends.sql.dialect import Dialect
from rulec.backends.sql.rows import can_hold, rows_query
from rulec.backends.sql.writer import SqlOptions, SqlWriter, table_name
from rulec.core.errors import RulecError, counted, listing, note, warn
from rulec.core.layout import text_table
from rulec.core.naming import free_name
from rulec.core.schema import Feature, Kind, Row, plain_row
from rulec.core.scorecard import Model, Scorecard
from rulec.core.spelling import spell_row
from rulec.data.reader import Inputs
from rulec.engines.base import Engine
from rulec.evaluate.match import deciding_rules
from rulec.evaluate.scoring import shares, totals, winners

TABLE_ROWS = 100_000
_SHOWN = 5
Answer = tuple[Any, ...]  # The prediction and, where the code gives them, the rule and the probability.


@dataclass(frozen=True)
class Difference:
    row: str
    expected: Answer
    found: Answer


@dataclass(frozen=True)
class Run:
    code: str
    rows_of: str
    rows: int
    differences: int
    examples: tuple[Difference, ...]


@dataclass(frozen=True)
class Verification:
    runs: tuple[Run, ...]

    @property
    def passed(self) -> bool:
        return not any(run.differences for run in self.runs)

    def to_dict(self) -> dict[str, Any]:
        return {"passed": self.passed, **asdict(self)}

    def __str__(self) -> str:
        table = [[run.code, run.rows_of, run.rows, run.differences] for run in self.runs]
        parts = [text_table(["code", "on", "rows", "differences"], table, text_columns=2)]
        parts += [
            f"{run.code} gives {listing(each.found)}, but the rules say {listing(each.expected)}, for\n  {each.row}"
            for run in self.runs
            for each in run.examples
        ]
        return "\n\n".join([*parts, "All agree with the evaluator." if self.passed else "The code differs."])


@dataclass(frozen=True)
class Cases:
    """Rows to try, with what the evaluator says of each."""

    rules: Model
    name: str
    rows: Sequence[Row]

    @classmethod
    def probes(cls, rules: Model) -> "Cases":
        probes = probe_rows(rules)
        if probes.unknown:
            warn(f"The search for a row that it decides ran out of budget for the rules {listing(probes.unknown)}.")
        return cls(rules, "probe rows", probes.rows)

    @classmethod
    def of_data(cls, rules: Model, data: Any) -> "Cases":
        inputs = Inputs.of(rules, data)
        return cls(rules, inputs.source.name, [row for _, table in inputs.tables() for row in table.as_rows()])

    @cached_property
    def expected(self) -> list[Answer]:
        rules, schema = self.rules, self.rules.schema
        table = Inputs.of(rules, [plain_row(row, schema) for row in self.rows]).table()
        if isinstance(rules, Scorecard):
            scored = totals(rules, table)
            labels = (schema.classes[each] for each in winners(rules, scored))
            return list(zip(labels, shares(rules, scored).max(axis=1).tolist(), strict=True))
        answers = [(rule.outcome, rule.id, rule.confidence(schema)) for rule in rules.with_default]
        return [answers[each] for each in deciding_rules(rules, table)]

    def _agrees(self, found: Answer, expected: Answer) -> bool:
        """A scorecard's probability is worked out with exp, whose last digits differ between libraries."""
        if isinstance(self.rules, Scorecard) and len(found) == 2:
            return found[0] == expected[0] and found[1] is not None and abs(float(found[1]) - expected[1]) < 1e-12
        return found == expected[: len(found)]

    def compare(self, code: str, found: dict[int, Answer]) -> Run:
        """`found` has the answers by row number."""
        wrong = [index for index, answer in sorted(found.items()) if not self._agrees(answer, self.expected[index])]
        examples = tuple(
            Difference(
                spell_row(self.rows[each], self.rules.schema), self.expected[each][: len(found[each])], found[each]
            )
            for each in wrong[:_SHOWN]
        )
        return Run(code, self.name, len(found), len(wrong), examples)


def run_python(cases: Cases, own: tuple[str, str] | None = None) -> Iterator[Run]:
    """`own` is the name and the text of a module to try in place of the emitted ones."""
    rules = cases.rules
    modules = [own] if own else [("Python", to_python(rules)), ("Python, nested", to_python(rules, nest=True))]
    rows = [plain_row(row, rules.schema) for row in cases.rows]
    for name, source in modules:
        module: dict[str, Any] = {"__name__": "emitted"}
        try:
            exec(compile(source, name, "exec"), module)
            found: list[Answer] = [(module["predict"](row),) for row in rows]
        except Exception as error:
            raise RulecError(f"Cannot run predict(row) of {name}: {type(error).__name__}: {error}") from None
        if not own:
            found = [
                (
                    label,
                    *([] if isinstance(rules, Scorecard) else [decision.rule]),
                    decision.probabilities[rules.schema.class_index[label]],
                )
                for (label,), decision in zip(found, map(module["decide"], rows), strict=True)
            ]
        yield cases.compare(name, dict(enumerate(found)))


def _spare(rules: Model, name: str, kind: Kind) -> Feature:
    return Feature(free_name(name, "_", {each.lower() for each in rules.schema.by_name}.__contains__), kind)


def _numbered(cases: Cases, dialect: Dialect, number: Feature) -> list[Row]:
    features = cases.rules.used_features
    rows = enumerate(cases.rows)
    return [row | {number.name: float(index)} for index, row in rows if can_hold(dialect, features, row)]


def run_sql(cases: Cases, engine: Engine, own: tuple[str, str] | None = None) -> Iterator[Run]:
    """`own` is the name and the text of an expression to try in place of the emitted forms."""
    rules, dialect = cases.rules, engine.dialect
    number = _spare(rules, "probe", Kind.NUMBER)
    queries = {own[0]: _scoring(rules, own[1], dialect, number)} if own else _emitted_queries(rules, dialect, number)
    rows = _numbered(cases, dialect, number)
    found: dict[str, dict[int, Answer]] = {name: {} for name in queries}
    for source in engine.staged([number, *rules.used_features], rows):
        for name, (before, after) in queries.items():
            found[name] |= {int(row[0]): row[1:4] for row in engine.fetch(before + source + after)}
    for name, answers in found.items():
        lost = {int(row[number.name] or 0): ("no row",) for row in rows}
        yield cases.compare(f"{dialect.name}, {name}", lost | answers)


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


def run_on_table(rules: Model, engine: Engine, table: str, options: SqlOptions, own: str | None) -> Run:
    """On the first rows of a real table, with its own types and collations."""
    dialect = engine.dialect
    writer = SqlWriter(rules, dialect, options)
    features = rules.used_features
    fetched = []
    for feature in features:
        column = dialect.identifier(writer.columns[feature.name])
        # Drivers shorten a 32-bit float on the way.
        double = f"CAST({column} AS {dialect.rows.column_type(Kind.NUMBER)})"
        fetched += [column, double if feature.kind is Kind.NUMBER else "NULL"]
    expression = (own or writer.expression()).strip().rstrip(";")
    rows = engine.fetch(
        f"SELECT {', '.join([*fetched, expression])}\nFROM {table_name(dialect, table)} LIMIT {TABLE_ROWS}"
    )
    if len(rows) == TABLE_ROWS:
        note(f"Took the first {counted(TABLE_ROWS, 'row')} of {table}.")
    data = [
        {
            each.name: _as_given(row[2 * index], row[2 * index + 1], each.kind, options.column_types.get(each.name, ""))
            for index, each in enumerate(features)
        }
        for row in rows
    ]
    cases = replace(Cases.of_data(rules, data), name=table)
    return cases.compare(f"{dialect.name}, expression", {index: row[-1:] for index, row in enumerate(rows)})


def _as_given(value: Any, double: float | None, kind: Kind, stored: str) -> Any:
    """A fetched value, without what is only the database's way of holding it."""
    if isinstance(value, str):
        is_padded = stored.lower().startswith(("character(", "char("))
        return None if value == "" and kind in (Kind.NUMBER, Kind.DATE, Kind.BOOLEAN) else value.rstrip(" " * is_padded)
    if isinstance(value, bytes):
        return value.decode(errors="replace") if kind is Kind.TEXT else int.from_bytes(value)
    return str(value) if isinstance(value, UUID) else value if double is None else double


def script(all_cases: Sequence[Cases], dialect: Dialect, own: str | None) -> str:
    """One query that holds the rows, and returns those on which the engine differs from the evaluator."""
    rules = all_cases[0].rules
    label = rules.schema.classes[0]
    kind = Kind.TEXT if isinstance(label, str) else Kind.BOOLEAN if isinstance(label, bool) else Kind.NUMBER
    expected, found = _spare(rules, "expected", kind), _spare(rules, "found", kind)
    number = _spare(rules, "probe", Kind.NUMBER)
    answered = (pair for cases in all_cases for pair in zip(cases.rows, cases.expected, strict=True))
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
