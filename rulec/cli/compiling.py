"""The commands that emit code, and that check it."""

import re
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from rulec import api
from rulec.audit import verify as verifying
from rulec.backends.sql.dialects import DIALECTS, dialect_named
from rulec.backends.sql.writer import ANSWERS, FORMS, SqlOptions, to_sql
from rulec.cli import options as shared
from rulec.cli.console import write_report, write_result
from rulec.cli.guard import database_files, guard_outputs
from rulec.core import limits
from rulec.core.errors import RulecError, note, require_choice
from rulec.core.scorecard import Model
from rulec.data.files import read_text
from rulec.engines.base import Engine
from rulec.engines.opening import embedded_engine, open_engine
from rulec.engines.table_types import fitted_options

DialectName = Annotated[str | None, Option("--dialect", metavar="NAME", help=f"One of {', '.join(DIALECTS)}.")]
Rename = Annotated[
    list[str] | None, Option(metavar="INPUT=COLUMN", help="The table's name for an input. Repeat for more.")
]


@dataclass(frozen=True)
class SqlChoices:
    dialect: DialectName = None
    form: Annotated[str | None, Option(metavar="NAME", help=f"One of {', '.join(FORMS)}.")] = None
    table: Annotated[str | None, Option(metavar="NAME", help="The table to read, or the dbt model.")] = None
    keep: Annotated[list[str] | None, shared.columns_option("Carry a column along, such as the key.")] = None
    name: Annotated[str | None, Option("--name", metavar="NAME", help="Of the view or the macro.")] = None
    alias: Annotated[str | None, Option(metavar="NAME", help="The table's alias, put before each column.")] = None
    rename: Rename = None
    column_type: Annotated[
        list[str] | None, Option(metavar="INPUT=TYPE", help="Its type in the database, which may spare a guard.")
    ] = None
    db: Annotated[str | None, Option(metavar="URL", help="Look the types of --table up in this database.")] = None
    returns: Annotated[str, Option(metavar="WHAT", help=f"What an expression gives: {', '.join(ANSWERS)}.")] = (
        "prediction"
    )


def emit(
    rules: shared.Rules,
    *,
    to: Annotated[str, Option(metavar="FORM", help="dsl, python, sql or markdown.")],
    nested: Annotated[bool, Option("--nested", help="Nest the tests: the same answers, faster.")] = False,
    sql: SqlChoices,
    output: shared.Output = None,
) -> None:
    """Compile rules to the rule language, Python, SQL or a Markdown table."""
    to = to.lower()
    require_choice("--to", to, ["dsl", "python", "sql", "markdown"])
    guard_outputs([output], [rules, *database_files(sql.db, sql.table)])
    loaded = api.load(rules)
    if to == "sql":
        write_result(_sql(loaded._model, sql, nested), output)
    elif sql != SqlChoices() or (nested and to != "python"):
        raise RulecError(f"Some of these options are for SQL, and mean nothing with --to {to}. Leave them out.")
    elif to == "python":
        write_result(loaded.to_python(nested=nested), output)
    else:
        write_result(loaded.to_dsl() if to == "dsl" else loaded.to_markdown(), output)


def _sql(rules: Model, given: SqlChoices, nested: bool) -> str:
    rename, types = shared.pairs("--rename", given.rename), shared.pairs("--column-type", given.column_type)
    form = given.form or ("select" if given.table else "expression")
    options = SqlOptions(
        form, given.table, given.name, given.alias, rename, types, given.keep or (), given.returns, nested
    )
    if given.db:
        with _engine(given.db, given.dialect) as engine:
            return to_sql(rules, engine.dialect, fitted_options(rules, engine, options))
    if given.dialect is None:
        raise RulecError(f"Exact SQL differs by engine. Give --dialect, one of {', '.join(DIALECTS)}.")
    if options.is_query and not options.keep:
        note("The query carries along the columns that the rules test. To carry others, such as a key, give --keep.")
    return to_sql(rules, dialect_named(given.dialect), options)


def _engine(url: str, dialect: str | None) -> Engine:
    engine = open_engine(url)
    if dialect and dialect_named(dialect) is not engine.dialect:
        engine.close()
        raise RulecError(f"--db is a {engine.dialect.name} database, not {dialect}. Leave out --dialect.")
    return engine


def verify(
    rules: shared.Rules,
    *,
    data: Annotated[str | None, Option("--data", metavar="DATA", help="Try this table's rows too.")] = None,
    dialect: DialectName = None,
    db: Annotated[str | None, Option(metavar="URL", help="Run the SQL on this database, read-only.")] = None,
    table: Annotated[str | None, Option(metavar="NAME", help="Try the rows of this table in --db too.")] = None,
    rename: Rename = None,
    sql: Annotated[Path | None, Option(metavar="FILE", help="Try this expression, not a freshly emitted one.")] = None,
    python: Annotated[Path | None, Option(metavar="FILE", help="Run and try this module's predict(row).")] = None,
    script: Annotated[bool, Option("--script", help="Print a query that returns the rows that differ.")] = False,
    as_json: shared.Json = False,
    output: shared.Output = None,
    reading: shared.Reading,
) -> None:
    """Run the emitted Python and SQL on probe rows, and compare them with the evaluator."""
    guard_outputs([output], [rules, data, sql, python, *database_files(db, table)])
    if (script or sql) and not (dialect or (db and not script)):
        raise RulecError(f"Say which engine the SQL is for: give --dialect, one of {', '.join(DIALECTS)}.")
    if (table and not db) or (rename and not table) or (script and db):
        raise RulecError("--rename goes with --table, and --table with --db; --script takes none of them.")
    loaded = api.load(rules)._model
    cases = [verifying.Cases.probes(loaded)]
    cases += [verifying.Cases.of_data(loaded, reading.file(data))] if data else []
    own_sql, own_python = (
        (str(path), read_text(path, limits.RULES_FILE.most)) if path else None for path in (sql, python)
    )
    expression = own_sql[1] if own_sql else None
    if expression and re.match(r"\s*(WITH|SELECT|CREATE)\b", expression, re.IGNORECASE):
        raise RulecError(f"{sql} is a whole query, and --sql takes a bare expression. Emit it with --form expression.")
    if script:
        write_result(verifying.script(cases, dialect_named(dialect or ""), expression), output)
        return
    runs: list[verifying.Run] = []
    if python or not sql:
        runs += [run for each in cases for run in verifying.run_python(each, own_python)]
    with ExitStack() as cleanup:
        for engine in map(cleanup.enter_context, _engines(db, dialect) if sql or db or dialect or not python else ()):
            if not (own_sql and table):  # That expression may rely on the table's names and types.
                runs += [run for each in cases for run in verifying.run_sql(each, engine, own_sql)]
            if table:
                options = fitted_options(
                    loaded, engine, SqlOptions(table=table, rename=shared.pairs("--rename", rename))
                )
                runs.append(verifying.run_on_table(loaded, engine, table, options, expression))
    verification = verifying.Verification(tuple(runs))
    write_report(verification, as_json, output)
    raise Exit(0 if verification.passed else 1)


def _engines(db: str | None, dialect: str | None) -> Iterator[Engine]:
    if db:
        yield _engine(db, dialect)
    else:
        yield from (embedded_engine(dialect_named(name)) for name in ([dialect] if dialect else ["sqlite", "duckdb"]))
