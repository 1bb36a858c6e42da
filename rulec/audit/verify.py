"""Runs emitted code, and holds its answers against the evaluator's."""

import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field, replace
from decimal import Decimal
from functools import cached_property
from pathlib import Path
from typing import Any
from uuid import UUID

from rulec.analysis.probes import probe_rows
from rulec.audit.derived_probes import as_columns, real_rows
from rulec.audit.point_probes import point_probes
from rulec.backends.registry import BACKENDS, Backend
from rulec.backends.sql.dialect import Dialect
from rulec.backends.sql.dialects import DIALECTS, dialect_named
from rulec.backends.sql.running import bare_answers, checking_query
from rulec.backends.sql.writer import SqlOptions, SqlWriter, table_name
from rulec.backends.trial import Answer, Deployed, Trial, compared_answers
from rulec.core import limits
from rulec.core.errors import RulecError, counted, listing, note, warn
from rulec.core.layout import text_table
from rulec.core.schema import Kind, Row, plain_row
from rulec.core.scorecard import Model, Scorecard
from rulec.core.spelling import spell_row
from rulec.data.files import PathLike, read_text
from rulec.data.reader import Inputs
from rulec.engines.base import Engine
from rulec.engines.opening import embedded_engine, open_engine
from rulec.engines.table_types import fitted_options
from rulec.evaluate.scoring import answers_of, reasons_of

TABLE_ROWS = 100_000
_SHOWN = 5
_WHICH_ENGINE = f"Say which engine the SQL is for: give --dialect, one of {', '.join(DIALECTS)}."


@dataclass(frozen=True)
class Mismatch:
    row: str
    expected: Answer
    found: Answer


@dataclass(frozen=True)
class Run:
    code: str
    rows_of: str
    rows: int
    differences: int
    examples: tuple[Mismatch, ...]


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
        free = as_columns(rules) if rules.schema.derived else rules
        probes = point_probes(free) if isinstance(free, Scorecard) and free.deciders else probe_rows(free)
        if probes.unknown:
            warn(f"The search for a row that it decides ran out of budget for the rules {listing(probes.unknown)}.")
        return cls(rules, "probe rows", real_rows(rules, probes.rows) if rules.derived_features else probes.rows)

    @classmethod
    def of_data(cls, rules: Model, data: Any) -> "Cases":
        inputs = Inputs.of(rules, data)
        return cls(rules, inputs.source.name, [row for _, table in inputs.tables() for row in table.as_rows()])

    @cached_property
    def expected(self) -> list[Answer]:
        rules, schema = self.rules, self.rules.schema
        table = Inputs.of(rules, [plain_row(row, schema) for row in self.rows]).table()
        answers = answers_of(rules, table)
        shares = answers.probabilities()
        columns: dict[str, list[Any]] = {
            "prediction": [schema.classes[each] for each in answers.classes],
            "probability": shares[range(table.rows), answers.classes].tolist(),
        }
        if rules.ranked is not None:
            columns["score"] = shares[:, schema.class_index[rules.ranked]].tolist()
        if answers.deciding is not None:
            ids = [rule.id for rule in rules.deciders]
            columns["rule"] = [ids[each] for each in answers.deciding]
            if answers.totals is not None:
                columns["total"] = answers.totals.sum(axis=1).astype(int).tolist()
                columns["reason"] = reasons_of(rules, table, answers.deciding).tolist()
        return list(zip(*(columns[name] for name in compared_answers(rules)), strict=True))

    def _agrees(self, found: Answer, expected: Answer) -> bool:
        """A scorecard's probability is worked out with exp, whose last digits differ between libraries."""
        if len(found) == len(expected) == 2:
            return found[0] == expected[0] and found[1] is not None and abs(float(found[1]) - expected[1]) < 1e-12
        # PostgreSQL gives a probability as the decimal that was written.
        pairs = zip(found, expected, strict=False)
        return all(
            (float(one) if isinstance(one, Decimal) and isinstance(other, float) else one) == other
            for one, other in pairs
        )

    def compare(self, code: str, found: dict[int, Answer]) -> Run:
        """`found` has the answers by row number."""
        wrong = [index for index, answer in sorted(found.items()) if not self._agrees(answer, self.expected[index])]
        examples = tuple(
            Mismatch(
                spell_row(self.rows[each], self.rules.schema), self.expected[each][: len(found[each])], found[each]
            )
            for each in wrong[:_SHOWN]
        )
        return Run(code, self.name, len(found), len(wrong), examples)

    def run(self, backend: Backend, own: Deployed | None = None, engine: Engine | None = None) -> list[Run]:
        return [self.compare(*found) for found in backend.run(Trial(self.rules, self.rows, own, engine))]


@dataclass(frozen=True)
class Scope:
    """Which code to try, and where. docs/sql.md explains each option."""

    dialect: str | None = None
    db: str | None = None
    table: str | None = None
    rename: Mapping[str, str] = field(default_factory=dict)
    sql: PathLike | None = None
    python: PathLike | None = None

    def __post_init__(self) -> None:
        if self.sql and not (self.dialect or self.db):
            raise RulecError(_WHICH_ENGINE)
        if (self.table and not self.db) or (self.rename and not self.table):
            raise RulecError("--rename goes with --table, and --table with --db.")

    @cached_property
    def deployed(self) -> dict[str, Deployed]:
        """By back end."""
        paths = {"sql": self.sql, "python": self.python}
        own = {
            name: Deployed(str(path), read_text(Path(path), limits.RULES_FILE.most))
            for name, path in paths.items()
            if path
        }
        if "sql" in own and re.match(r"\s*(WITH|SELECT|CREATE)\b", own["sql"].text, re.IGNORECASE):
            raise RulecError(
                f"{self.sql} is a whole query, and --sql takes a bare expression. Emit it with --form expression."
            )
        return own

    def includes(self, backend: Backend) -> bool:
        """Deployed code is tried alone, though a database that was named is always used."""
        is_named = backend.name in self.deployed or (backend.is_for_database and bool(self.db or self.dialect))
        return backend.runner is not None and (is_named or not self.deployed)

    def engines(self) -> Iterator[Engine]:
        if self.db:
            yield engine_in(self.db, self.dialect)
        else:
            for name in [self.dialect] if self.dialect else ["sqlite", "duckdb"]:
                yield embedded_engine(dialect_named(name))


def engine_in(url: str, dialect: str | None) -> Engine:
    """The engine at `url`, which has to speak `dialect` if that is given."""
    engine = open_engine(url)
    if dialect and dialect_named(dialect) is not engine.dialect:
        engine.close()
        raise RulecError(f"--db is a {engine.dialect.name} database, not {dialect}. Leave out --dialect.")
    return engine


def verify(rules: Model, data: Any, scope: Scope) -> Verification:
    all_cases = _all_cases(rules, data)
    runs: list[Run] = []
    for backend in filter(scope.includes, BACKENDS.values()):
        own = scope.deployed.get(backend.name)
        if backend.program and not shutil.which(backend.program):
            note(f"Left out the {backend.title}, because {backend.program} is not installed.")
        elif backend.is_for_database:
            runs += _database_runs(backend, all_cases, scope, own)
        else:
            runs += [run for cases in all_cases for run in cases.run(backend, own)]
    return Verification(tuple(runs))


def _all_cases(rules: Model, data: Any) -> list[Cases]:
    return [Cases.probes(rules), *([] if data is None else [Cases.of_data(rules, data)])]


def _database_runs(backend: Backend, all_cases: Sequence[Cases], scope: Scope, own: Deployed | None) -> list[Run]:
    rules, runs = all_cases[0].rules, []
    with ExitStack() as cleanup:
        for engine in map(cleanup.enter_context, scope.engines()):
            if not (own and scope.table):  # That expression may rely on the table's names and types.
                runs += [run for cases in all_cases for run in cases.run(backend, own, engine)]
            if scope.table:
                options = fitted_options(rules, engine, SqlOptions(table=scope.table, rename=scope.rename))
                runs.append(run_on_table(rules, engine, scope.table, options, own.text if own else None))
    return runs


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
    expression = (own or bare_answers(writer)).strip().rstrip(";")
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
    return cases.compare(f"{dialect.name}, expression", {index: row[len(fetched) :] for index, row in enumerate(rows)})


def _as_given(value: Any, double: float | None, kind: Kind, stored: str) -> Any:
    """A fetched value, without what is only the database's way of holding it."""
    if isinstance(value, str):
        is_padded = stored.lower().startswith(("character(", "char("))
        return None if value == "" and kind in (Kind.NUMBER, Kind.DATE, Kind.BOOLEAN) else value.rstrip(" " * is_padded)
    if isinstance(value, bytes):
        return value.decode(errors="replace") if kind is Kind.TEXT else int.from_bytes(value)
    return str(value) if isinstance(value, UUID) else value if double is None else double


def verifying_script(rules: Model, data: Any, scope: Scope) -> str:
    """For an engine that rulec cannot reach."""
    if not scope.dialect:
        raise RulecError(_WHICH_ENGINE)
    if scope.db:
        raise RulecError("--script prints a query to run elsewhere. Leave out --db, --table and --rename.")
    own = scope.deployed.get("sql")
    return script(_all_cases(rules, data), dialect_named(scope.dialect), own.text if own else None)


def script(all_cases: Sequence[Cases], dialect: Dialect, own: str | None) -> str:
    answered = (pair for cases in all_cases for pair in zip(cases.rows, cases.expected, strict=True))
    return checking_query(all_cases[0].rules, answered, dialect, own)
