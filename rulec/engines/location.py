"""Opens the engine at a URL, finds whether data has to stay in one, and opens it there."""

import glob
import os
import re
import secrets
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from rulec.backends.sql.dialects import Dialect
from rulec.backends.sql.writer import table_name
from rulec.core.errors import RulecError, shown, warn
from rulec.core.model import Model
from rulec.core.progress import Progress, no_progress
from rulec.core.schema import Feature, Kind
from rulec.data.defined import as_supplied
from rulec.data.files import file_errors
from rulec.data.reader import Inputs
from rulec.data.sources.database import Database, byte_count, is_relation, library_of
from rulec.data.sources.datafile import DataFile
from rulec.data.sources.large import as_parquet, files_for_engine
from rulec.engines.base import Engine, ScanEngine
from rulec.engines.embedded import ClickHouse, DuckDB, DuckDBRelation, SQLite
from rulec.engines.servers import MySQL, Postgres, Spark
from rulec.engines.stored import StoredTable

_LEAST_FOR_DUCKDB = 400_000_000

_EMBEDDED: dict[str, type[Engine]] = {"sqlite": SQLite, "duckdb": DuckDB, "clickhouse": ClickHouse, "spark": Spark}
_FORMS = (
    "sqlite:///FILE, duckdb:///FILE, postgresql://USER@HOST/DATABASE, mysql://USER@HOST/DATABASE or spark://HOST:PORT"
)


def located(data: Any, table: str | None = None, query: str | None = None, memory: str | int | None = None) -> Any:
    """Paths as DataFile and connections as Database. Anything else is in memory."""
    if table is not None or query is not None or library_of(data):
        data = Database(data, table=table, query=query)
    elif isinstance(data, str) and re.match(r"\w+(\+\w+)?://", data):
        raise RulecError("The data is a URL. A database needs a table or a query too.")
    elif isinstance(data, str | os.PathLike):
        data = DataFile(data)
    if memory is not None and isinstance(data, Database | DataFile):
        return replace(data, memory=memory)
    if memory is not None:
        warn("memory has no effect here: it is for a file or a database, and these rows are in memory already.")
    return data


@contextmanager
def stored_table(
    data: Any, kinds: Mapping[str, Feature | Kind], target: Any, progress: Progress, *, records: bool = False
) -> Iterator[StoredTable | None]:
    """None for data that is read into memory. `kinds` are the known types of a text file's columns.

    With `records`, the table notes what cleaning such a file took.
    """
    data = located(data)
    # SQL that defines an input reads cells as they are written, and those of a large file are cleaned on the way in.
    has_sql = any(isinstance(each, Feature) and each.sql for each in kinds.values())
    files = files_for_engine(data) if isinstance(data, DataFile) and not has_sql else []
    if not (files or isinstance(data, Database)):
        yield None
        return
    if not isinstance(target, str):
        raise RulecError("For a database, or a file past the memory allowed, the target must be a column's name.")
    with ExitStack() as cleanup:
        memory, scratch = byte_count(data.memory), cleanup.enter_context(tempfile.TemporaryDirectory(prefix="rulec-"))
        engine = cleanup.enter_context(DuckDB() if files else _engine(data.source))
        if isinstance(engine, DuckDB):
            engine.keep_within(max(memory // 3, _LEAST_FOR_DUCKDB), scratch)
        if not files:
            name = f"the table {data.table}" if data.table else "the query"
            yield StoredTable(engine, _source(data, engine, cleanup), name, memory, progress)
            return
        progress("Scan 0: Reading the files", 0, 1)
        paths, recorders = as_parquet(files, kinds, target, Path(scratch), records=records)
        # DuckDB would take a path for a pattern once more.
        listed = ", ".join(engine.dialect.literal(glob.escape(path)) for path in paths)
        # Without union_by_name, every file would be cast to the first one's types, and fractions rounded.
        source = f"read_parquet([{listed}], can_have_nan = true, hive_partitioning = false, union_by_name = true)"
        yield StoredTable(engine, source, data.name, memory, progress, lambda: list(map(_version, paths)), recorders)


def rows_to_answer(rules: Model, data: Any, kept: Sequence[str] | None) -> tuple[Model, Any]:
    """A database works out the inputs that SQL defines. It sends those that are used, and the `kept` or all columns."""
    if not isinstance(data, Database):
        return rules, data
    with stored_table(data, {}, rules.schema.target.name, no_progress) as table:
        assert table
        carried = list(table.kinds) if kept is None else [table.header.require(name, "to keep") for name in kept]
        for each in rules.used_features:
            if each.sql and each.sql.reads(each.name) and set(table.header.named(each.name)) & set(carried):
                raise RulecError(f"The column {shown(each.name)} cannot be kept, as the input of its name replaces it.")
        table.define(rules.used_features)
        rules = as_supplied(rules)
        return rules, table.as_stored([*carried, *Inputs.of(rules, table.header).columns.values()])


def _version(path: str) -> tuple[int, int]:
    with file_errors(path, "read"):
        status = Path(path).stat()
    return status.st_size, status.st_mtime_ns


def _engine(source: Any) -> ScanEngine:
    library = library_of(source)
    if library == "duckdb":
        return (DuckDBRelation if is_relation(source) else DuckDB)(borrowed=source)
    if library == "psycopg":
        return Postgres(source)
    if library == "pyspark":
        return Spark(borrowed=source.sparkSession if is_relation(source) else source)
    if isinstance(source, str) and source.lower().startswith(("duckdb", "postgres", "spark")):
        engine = open_engine(source)
        assert isinstance(engine, ScanEngine)
        return engine
    raise RulecError(
        "rulec learns and measures inside DuckDB, PostgreSQL and Spark, given by a URL such as "
        "duckdb:///bank.duckdb or postgresql://user@host/bank. From another database, export the table."
    )


def _source(data: Database, engine: ScanEngine, cleanup: ExitStack) -> str:
    if data.table is not None:
        return table_name(engine.dialect, data.table)
    if data.query is not None:
        return f"({data.query.strip().rstrip(';')}\n)"
    if isinstance(engine, DuckDBRelation):
        return engine.view
    view = f"rulec_{secrets.token_hex(6)}"
    data.source.createTempView(view)
    cleanup.callback(data.source.sparkSession.catalog.dropTempView, view)
    return view


def open_engine(url: str) -> Engine:
    """Errors never repeat the URL, which may hold a password."""
    scheme, _, rest = url.partition("://")
    scheme = scheme.lower().partition("+")[0]
    if scheme in ("sqlite", "duckdb"):
        return (SQLite if scheme == "sqlite" else DuckDB)(rest.removeprefix("/").removeprefix(":memory:"))
    if scheme in ("postgres", "postgresql"):
        return Postgres(f"postgresql://{rest}")
    if scheme in ("mysql", "mariadb"):
        return MySQL(f"mysql://{rest}")
    if scheme == "spark":
        return Spark(rest if rest.startswith("local") and ":" not in rest else rest and f"spark://{rest}")
    raise RulecError(f"--db takes {_FORMS}. For another engine, `rulec verify --script` prints a query to run there.")


def embedded_engine(dialect: Dialect) -> Engine:
    if dialect.name not in _EMBEDDED:
        reach = "--db URL, or " if dialect.name in ("postgres", "mysql") else ""
        raise RulecError(f"{dialect.name} does not run inside rulec. Give {reach}--script for a query to run there.")
    return _EMBEDDED[dialect.name]()
