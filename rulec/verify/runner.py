"""Runs emitted code, and holds its answers against the evaluator's."""

import ast
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

from rulec.backends.python import to_python
from rulec.backends.registry import BACKENDS, Backend
from rulec.backends.sql.dialects import DIALECTS, Dialect, dialect_named
from rulec.backends.sql.runner import MANY_RULES, bare_answers, checking_query
from rulec.backends.sql.text_syntax import TEXT_SYNTAX
from rulec.backends.sql.writer import SqlOptions, SqlWriter, table_name
from rulec.backends.trial import Deployed
from rulec.core import limits
from rulec.core.errors import NotCompilable, RulecError, counted, listing, note, require_choice, shown, warn
from rulec.core.model import Model
from rulec.core.progress import Progress, no_progress
from rulec.core.schema import Kind
from rulec.data.defined import as_supplied
from rulec.data.files import PathLike, read_text
from rulec.engines.base import Engine
from rulec.engines.location import embedded_engine, open_engine
from rulec.engines.stored import once_cleaned
from rulec.engines.table_checks import TABLE_ROWS, as_given, fitted_options, misfits
from rulec.verify.cases import Cases, Run
from rulec.verify.deployed.premises import Sample
from rulec.verify.deployed.sql import DeployedSql, is_whole_query
from rulec.verify.deployed.verdicts import Verdict
from rulec.verify.verification import Verification

_WHICH_ENGINE = f"Say which engine the SQL is for: give --dialect, one of {', '.join(DIALECTS)}."
_NOT_EMITTED = "It is not the code that this version of rulec emits for these rules. Emit it again."


@dataclass(frozen=True)
class VerifyOptions:
    """Which code to try, and where. docs/guides/verifying.md explains each option."""

    dialect: str | None = None
    db: str | None = None
    table: str | None = None
    rename: Mapping[str, str] = field(default_factory=dict)
    sql: PathLike | None = None
    python: PathLike | None = None
    returns: str = "prediction"
    column_types: Mapping[str, str] = field(default_factory=dict)
    sample: bool = False

    def __post_init__(self) -> None:
        # As from a variable that is not set. To pass over it would verify something else.
        for name in (name for name, value in vars(self).items() if value == ""):
            raise RulecError(f"--{name} is empty. Give it a value, or leave it out.")
        if self.column_types and not self.sql:
            raise RulecError("--column-type tells a proof of --sql about its table. Give --sql FILE.")
        if self.sql and not (self.dialect or self.db):
            raise RulecError(_WHICH_ENGINE)
        if (self.table and not self.db) or (self.rename and not (self.table or self.sql)):
            raise RulecError("--rename goes with --table or --sql, and --table with --db.")
        if self.returns != "prediction" and not self.sql:
            raise RulecError("--returns says what the expression in --sql gives. Give --sql FILE.")

    @cached_property
    def deployed(self) -> dict[str, Deployed]:
        """By back end."""
        paths = {"sql": self.sql, "python": self.python}
        return {
            name: Deployed(str(path), read_text(Path(path), limits.RULES_FILE.most))
            for name, path in paths.items()
            if path
        }

    def includes(self, backend: Backend) -> bool:
        """Deployed code is tried alone, though a database that was named is always used."""
        is_named = backend.name in self.deployed or (backend.is_for_database and bool(self.db or self.dialect))
        skipped = os.environ.get("RULEC_VERIFY_SKIP", "").lower().replace(",", " ").split()
        return backend.runner is not None and (is_named or not (self.deployed or backend.name in skipped))

    def engines(self, rules: Model) -> Iterator[Engine]:
        if self.db:
            yield engine_in(self.db, self.dialect)
        elif not self.dialect and len(rules.decision_rules) - 1 > MANY_RULES:
            note(f"Left out SQLite, which is slow to compile over {MANY_RULES:,} rules. --dialect sqlite tries it.")
            yield embedded_engine(dialect_named("duckdb"))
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


def verify(rules: Model, data: Any, scope: VerifyOptions, progress: Progress = no_progress) -> Verification:
    all_cases = cache(partial(_all_cases, rules, data))  # A proof may need no rows.
    runs: list[Run] = []
    unfit: list[str] = []
    verdicts: list[Verdict] = []
    assumptions: tuple[str, ...] = ()
    for backend in _watched(_installed(filter(scope.includes, BACKENDS.values())), progress):
        own = scope.deployed.get(backend.name)
        if backend.is_for_database and own:
            sql = _deployed_sql(rules, all_cases, scope, data, runs, unfit)
            verdicts, assumptions = verdicts + sql.verdicts, sql.assumptions
        elif backend.is_for_database:
            runs += _database_runs(rules, backend, all_cases(), scope, unfit)
        elif own:
            tried = [run for cases in all_cases() for run in cases.run(backend, own)]
            runs, verdicts = runs + tried, [*verdicts, module_verdict(rules, own, tried)]
        else:
            try:
                runs += [run for cases in all_cases() for run in cases.run(backend)]
            except NotCompilable as refusal:
                note(f"Left out {backend.title}. {refusal}")
    if not (runs or verdicts):
        raise RulecError("No code was run, so nothing is verified. Take a name out of RULEC_VERIFY_SKIP.")
    return Verification(tuple(runs), tuple(unfit), tuple(verdicts), assumptions, scope.sample)


def _watched(backends: Sequence[Backend], progress: Progress) -> Iterator[Backend]:
    for done, backend in enumerate(backends):
        progress(f"Running the {backend.title}", done, len(backends))
        yield backend


def _installed(backends: Iterable[Backend]) -> list[Backend]:
    lacking = [(each, each.lacking()) for each in backends]
    if absent := [f"{each.title} ({' and '.join(needs)})" for each, needs in lacking if needs]:
        note(f"Left out what needs a program that is not installed: {', '.join(absent)}.")
    return [each for each, needs in lacking if not needs]


def _all_cases(rules: Model, data: Any) -> list[Cases]:
    if defined := [each.name for each in rules.used_features if each.sql]:
        note(f"The code is given {listing(defined)} as columns. Only --db with --table runs the SQL that defines them.")
    probes = Cases.probes(rules)
    return [probes, *probes.spelled(), *([] if data is None else Cases.of_data_and_cells(rules, data))]


def _database_runs(
    rules: Model, backend: Backend, all_cases: Sequence[Cases], scope: VerifyOptions, unfit: list[str]
) -> list[Run]:
    runs = []
    with ExitStack() as cleanup:
        for engine in map(cleanup.enter_context, scope.engines(rules)):
            runs += [run for cases in all_cases for run in cases.run(backend, None, engine)]
            runs += _table_runs(rules, engine, scope, None, unfit)
    return runs


def _table_options(rules: Model, engine: Engine, scope: VerifyOptions) -> SqlOptions:
    options = SqlOptions(table=scope.table, rename=scope.rename, returns=scope.returns)
    for name, definition in SqlWriter(rules, engine.dialect, options).definitions.items():
        if why := definition.why_not_run():
            raise RulecError(f"rulec does not run the SQL of {shown(name)}: {why}. Give --rename {name}=COLUMN.")
    return fitted_options(rules, engine, options)


def _evidence(
    rules: Model, data: Any, engine: Engine | None, scope: VerifyOptions
) -> tuple[list[Sample], Mapping[str, str]]:
    """The user's rows, and the types of the inputs. A table's own types overrule those that are stated."""
    samples = [] if data is None else [Sample.of(rules, data)]
    if samples and not samples[0].table.rows:
        raise RulecError(f"{samples[0].name} is empty: it has no rows.")
    if not (engine and scope.table and rules.used_features):
        return samples, scope.column_types
    sample, types = table_sample(rules, engine, scope.table, _table_options(rules, engine, scope))
    return [*samples, sample], types


def _table_runs(rules: Model, engine: Engine, scope: VerifyOptions, own: str | None, unfit: list[str]) -> list[Run]:
    """Adds the table's misfits to `unfit`."""
    if not scope.table:
        return []
    options = _table_options(rules, engine, scope)
    found = misfits(rules, engine, options)
    unfit += [each.message for each in found]
    is_readable = not any(each.is_unreadable for each in found)
    return [run_on_table(rules, engine, scope.table, options, own)] if is_readable else []


def _deployed_sql(
    rules: Model,
    all_cases: Callable[[], list[Cases]],
    scope: VerifyOptions,
    data: Any,
    runs: list[Run],
    unfit: list[str],
) -> DeployedSql:
    """Adds to `runs` and `unfit`."""
    with ExitStack() as cleanup:
        engine = cleanup.enter_context(engine_in(scope.db, scope.dialect)) if scope.db else None
        dialect = engine.dialect if engine else dialect_named(scope.dialect or "")
        answers = SqlWriter(rules, dialect, SqlOptions(column_types=scope.column_types)).answers
        reason = ["reason"] if rules.decision_rules else []
        require_choice("returns", scope.returns, dict.fromkeys([*answers, *reason]))
        sql = DeployedSql(rules, scope.deployed["sql"], dialect, scope.rename, scope.returns)
        absent = "" if sql.frame else "rulec cannot run this query on its own rows. Give the CASE alone."
        if SqlWriter(rules, dialect, SqlOptions(rename=scope.rename)).definitions:  # Probe rows lack their columns.
            sql.frame, absent = None, "SQL defines an input, so a trial takes a table. Give --db and --table."
        # The other engines are slow to start, or are not there.
        if (
            sql.frame
            and not engine
            and (dialect.name in ("sqlite", "duckdb") or data is not None or not sql.is_settled)
        ):
            try:
                engine = cleanup.enter_context(embedded_engine(dialect))
            except RulecError as error:
                is_bare = sql.expression is not None
                absent = str(error) if is_bare else f"To run this query on rows, give --db URL for {dialect.name}."
        if engine and scope.table and sql.expression is not None:  # It may rely on the table's names and types.
            runs += [sql.record(0, each) for each in _table_runs(rules, engine, scope, sql.expression, unfit)]
            if data is not None and sql.frame:
                runs += sql.sampled([each for each in all_cases() if not (each.are_probes or each.as_text)], engine)
        elif engine and sql.frame:
            runs += sql.sampled(all_cases(), engine)
        if engine and scope.table and sql.expression is None:
            note(f"A whole query is tried on probe rows. {scope.table} is only checked for what does not fit.")
            unfit += [each.message for each in misfits(rules, engine, _table_options(rules, engine, scope))]
        if sql.assumptions and not unfit:
            unfit += sql.check_assumptions(*_evidence(rules, data, engine, scope))
    if all(each.status == "unchecked" for each in sql.verdicts) and not unfit:
        raise RulecError(f"The SQL can be neither proved nor tried on rows.\n{sql.verdicts[0].why}\n{absent}".rstrip())
    if absent and data is not None:
        warn(f"The rows of --data were not run on an engine. {absent}")
    return sql


def verifying_script(rules: Model, data: Any, scope: VerifyOptions) -> str:
    """For an engine that rulec cannot reach."""
    if not scope.dialect:
        raise RulecError(_WHICH_ENGINE)
    if scope.db or scope.python:
        raise RulecError("--script prints a query to run elsewhere. Leave out --db, --table, --rename and --python.")
    own = scope.deployed.get("sql")
    if own and (is_whole_query(own.text) or scope.returns != "prediction" or scope.rename):
        raise RulecError("--script takes a bare expression that gives the prediction. Emit it with --form expression.")
    if own and SqlWriter(rules, dialect_named(scope.dialect), SqlOptions()).definitions:
        raise RulecError("SQL defines an input, so --script has no rows to try --sql on. Leave out --script.")
    return script(
        [each for each in _all_cases(rules, data) if not each.as_text],
        dialect_named(scope.dialect),
        own.text if own else None,
    )


def script(all_cases: Sequence[Cases], dialect: Dialect, own: str | None) -> str:
    answered = (pair for cases in all_cases for pair in zip(cases.rows, cases.expected, strict=True))
    return checking_query(all_cases[0].rules, answered, dialect, own)


def module_verdict(rules: Model, module: Deployed, runs: Sequence[Run]) -> Verdict:
    """Syntax trees are compared, so comments and layout do not count."""
    if any(run.differences for run in runs):
        return Verdict("answers", "differs", language="Python")
    deployed = ast.dump(ast.parse(module.text))
    if any(deployed == ast.dump(ast.parse(to_python(rules, nested=nested))) for nested in (False, True)):
        return Verdict("answers", "proved", language="Python")
    return Verdict("answers", "sampled", _NOT_EMITTED, language="Python")


def run_on_table(rules: Model, engine: Engine, table: str, options: SqlOptions, own: str | None) -> Run:
    """On the first rows of a real table, with its own types and collations."""
    dialect = engine.dialect
    writer = SqlWriter(rules, dialect, options)
    features = rules.used_features
    fetched = []
    for feature in features:
        column = writer.stored(feature.name)
        # Drivers shorten a 32-bit float on the way.
        is_typed = TEXT_SYNTAX[dialect.name].typed.format(column)
        double = f"CASE WHEN {is_typed} THEN CAST({column} AS {dialect.rows.column_type(Kind.NUMBER)}) END"
        fetched += [column, double if feature.kind is Kind.NUMBER else "NULL"]
    rows = _first_rows(engine, table, [*fetched, (own or bare_answers(writer)).strip().rstrip(";")])
    if len(rows) == TABLE_ROWS:
        note(f"Took the first {counted(TABLE_ROWS, 'row')} of {table}.")
    data = [
        {
            each.name: as_given(row[2 * index], each.kind, options.column_types.get(each.name, ""), row[2 * index + 1])
            for index, each in enumerate(features)
        }
        for row in rows
    ]
    cases = Cases(
        replace(rules, schema=once_cleaned(rules.schema)), table, Cases.of_data(as_supplied(rules), data).rows
    )
    cases = replace(cases, answers=(options.returns,)) if own else cases
    return cases.compare(f"{dialect.name}, expression", {index: row[len(fetched) :] for index, row in enumerate(rows)})


def table_sample(rules: Model, engine: Engine, table: str, options: SqlOptions) -> tuple[Sample, dict[str, str]]:
    """The first rows, and the inputs' types. Where the engine holds a column to none, its values tell it."""
    features, writer = rules.used_features, SqlWriter(rules, engine.dialect, options)
    types = {each.name: options.column_types.get(each.name, "") for each in features}
    rows = _first_rows(engine, table, [writer.stored(each.name) for each in features])
    values = {
        each.name: [as_given(row[at], each.kind, types[each.name]) for row in rows] for at, each in enumerate(features)
    }
    for name, held in values.items():
        found = {type(each) for each in held if each is not None}
        types[name] = types[name] or ("real" if found == {float} else "integer" if found == {int} else "")
    return replace(Sample.of(as_supplied(rules), values), name=table, values=values), types


def _first_rows(engine: Engine, table: str, selected: Sequence[str]) -> Sequence[tuple[Any, ...]]:
    rows = engine.fetch(f"SELECT {', '.join(selected)}\nFROM {table_name(engine.dialect, table)} LIMIT {TABLE_ROWS}")
    if not rows:
        raise RulecError(f"The table {table} is empty: it has no rows to try.")
    return rows
