"""The commands that emit code, and that check it."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar

from typer import Exit, Option

from rulec import api
from rulec.backends.registry import BACKENDS
from rulec.backends.sql.dialects import DIALECTS, dialect_named
from rulec.backends.sql.writer import ANSWERS, FORMS, SqlOptions, SqlWriter
from rulec.cli import options as shared
from rulec.cli.console import progress_bar, result_stream, write_report, write_result, write_rules
from rulec.cli.guard import database_files, guard_outputs, pair_at
from rulec.core.errors import RulecError, note, require_choice, warn
from rulec.core.model import Model
from rulec.data.files import read_text, write_text
from rulec.dsl.loader import parse_file
from rulec.engines.table_checks import fitted_options, misfits
from rulec.verify import runner as verifying
from rulec.verify.dbt.files import write_properties

DialectName = Annotated[str | None, Option("--dialect", metavar="NAME", help=f"One of {', '.join(DIALECTS)}.")]
Rename = Annotated[
    list[str] | None, Option(metavar="INPUT=COLUMN", help="The table's name for an input. Repeat for more.")
]
ColumnType = Annotated[
    list[str] | None, Option(metavar="INPUT=TYPE", help="Its type in the database, which may spare a guard.")
]
_SUFFIXES = {".mjs": ".d.mts", ".js": ".d.ts"}


@dataclass(frozen=True)
class SqlChoices:
    title: ClassVar = "SQL"
    dialect: DialectName = None
    form: Annotated[str | None, Option(metavar="NAME", help=f"One of {', '.join(FORMS)}.")] = None
    table: Annotated[str | None, Option(metavar="NAME", help="The table to read, or the dbt model.")] = None
    keep: Annotated[list[str] | None, shared.columns_option("Carry a column along, such as the key.")] = None
    name: Annotated[str | None, Option("--name", metavar="NAME", help="Of the view or the macro.")] = None
    alias: Annotated[str | None, Option(metavar="NAME", help="The table's alias, put before each column.")] = None
    rename: Rename = None
    column_type: ColumnType = None
    db: Annotated[str | None, Option(metavar="URL", help="Look the types of --table up in this database.")] = None
    returns: Annotated[str, Option(metavar="WHAT", help=f"What an expression gives: {', '.join(ANSWERS)}.")] = (
        "prediction"
    )


def emit(
    rules: shared.Rules,
    *,
    to: Annotated[str, Option(metavar="FORM", help=f"One of {', '.join(BACKENDS)}.")],
    nested: Annotated[bool, Option("--nested", help="Nest the tests: the same answers, faster.")] = False,
    sql: SqlChoices,
    output: shared.Output = None,
) -> None:
    """Compile rules to code, to the rule language or to a table."""
    require_choice("--to", to.lower(), BACKENDS)
    backend = BACKENDS[to.lower()]
    declarations = declarations_beside(output) if backend.types else None
    is_rules = backend.name == "dsl"
    guard_outputs(pair_at(output) if is_rules else [output, declarations], [rules, *database_files(sql.db, sql.table)])
    loaded = api.load(rules)
    model = loaded._model
    if backend.is_for_database:
        options = _sql_options(model, sql, nested)
    elif sql != SqlChoices():
        raise RulecError(f"Some of these options are for SQL, and mean nothing with --to {to}. Leave them out.")
    elif nested and not backend.can_nest:
        nesting = " and ".join(each.title for each in BACKENDS.values() if each.can_nest)
        raise RulecError(f"--nested is for {nesting}, and means nothing with --to {to}. Leave it out.")
    else:
        options = {"nested": True} if nested else {}
    if backend.suffix:
        if not output or output.suffix.lower() != backend.suffix:
            raise RulecError(f"--to {backend.name} writes a file. Name it with -o, as in -o policy{backend.suffix}.")
        content = backend.render_bytes(model, loaded._file)
        with result_stream(output) as stream:
            stream.write(content)
        return
    code = backend.render(model, loaded._file, **options)
    if is_rules:
        write_rules(code, model, output)
        return
    write_result(code, output)
    if declarations and (types := backend.render_types(model, loaded._file)):
        write_declarations(declarations, types)
    if sql.form == "dbt-model" and output and output.suffix.lower() == ".sql":
        write_properties(SqlWriter(model, **options), code, output, loaded._file)


def _sql_options(rules: Model, given: SqlChoices, nested: bool) -> dict[str, Any]:
    rename, types = shared.pairs("--rename", given.rename), shared.pairs("--column-type", given.column_type)
    form = given.form or ("select" if given.table else "expression")
    options = SqlOptions(
        form, given.table, given.name, given.alias, rename, types, given.keep or (), given.returns, nested
    )
    if given.db:
        with verifying.engine_in(given.db, given.dialect) as engine:
            options = fitted_options(rules, engine, options)
            for misfit in misfits(rules, engine, options):
                warn(misfit.message)
            return {"dialect": engine.dialect, "options": options}
    if given.dialect is None:
        raise RulecError(f"Exact SQL differs by engine. Give --dialect, one of {', '.join(DIALECTS)}.")
    if options.is_query and not options.keep:
        note("The query carries along the columns that the rules test. To carry others, such as a key, give --keep.")
    dialect = dialect_named(given.dialect)
    names = [given.table or "", *options.keep, *(rename.get(each.name, each.name) for each in rules.used_features)]
    if dialect.name == "snowflake" and any(each != each.upper() for each in names):
        note("Names are quoted, and Snowflake's are usually in upper case. If so, give them so, with --rename age=AGE.")
    return {"dialect": dialect, "options": options}


def verify(
    rules: shared.Rules,
    *,
    data: Annotated[str | None, Option("--data", metavar="DATA", help="Try this table's rows too.")] = None,
    dialect: DialectName = None,
    db: Annotated[str | None, Option(metavar="URL", help="Run the SQL on this database, read-only.")] = None,
    table: Annotated[str | None, Option(metavar="NAME", help="Try the rows of this table in --db too.")] = None,
    rename: Rename = None,
    sql: Annotated[Path | None, Option(metavar="FILE", help="Prove this deployed SQL equal to the rules.")] = None,
    returns: Annotated[
        str, Option(metavar="WHAT", help=f"What the expression in --sql gives: {', '.join(ANSWERS)}.")
    ] = "prediction",
    column_type: ColumnType = None,
    python: Annotated[Path | None, Option(metavar="FILE", help="Check that this module is what rulec emits.")] = None,
    sample: Annotated[
        bool, Option("--sample/--strict", help="Pass code that agrees on sampled rows, or ask for a proof as usual.")
    ] = False,
    script: Annotated[bool, Option("--script", help="Print a query that returns the rows that differ.")] = False,
    as_json: shared.Json = False,
    output: shared.Output = None,
    reading: shared.Reading,
) -> None:
    """Check that emitted code answers as the rules do, or prove deployed SQL equal."""
    guard_outputs([output], [rules, data, sql, python, *database_files(db, table)])
    renamed, types = shared.pairs("--rename", rename), shared.pairs("--column-type", column_type)
    scope = verifying.VerifyOptions(dialect, db, table, renamed, sql, python, returns, types, sample)
    model, rows = parse_file(rules).with_warnings(), None if data is None else reading.file(data)
    if script:
        write_result(verifying.verifying_script(model, rows, scope), output)
        return
    with progress_bar() as progress:
        verification = verifying.verify(model, rows, scope, progress)
    write_report(verification, as_json, output)
    raise Exit(0 if verification.passed else 1)


def declarations_beside(module: Path | None) -> Path | None:
    """Where TypeScript looks for them, if anywhere."""
    suffix = _SUFFIXES.get(module.suffix.lower()) if module else None
    return module.with_suffix(suffix) if module and suffix else None


def write_declarations(path: Path, text: str) -> None:
    """The module is written by now, so whatever stands in the way is only a warning."""
    if os.path.lexists(path) and not _starts_with(path, text.partition("\n")[0]):
        warn(f"Left {path} as it is, since rulec did not write it. Rename it to get the module's types there.")
        return
    try:
        write_text(path, text)
    except RulecError as error:
        stale = " The one that is there describes the earlier module." if os.path.lexists(path) else ""
        warn(f"Wrote the module, but not {path}. {error}{stale}")
    else:
        note(f"Wrote {path}, with the module's types.")


def _starts_with(path: Path, mark: str) -> bool:
    with suppress(RulecError, OSError):
        return path.is_file() and read_text(path, len(mark)) == mark
    return False
