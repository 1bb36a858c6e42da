"""The engines that run inside this process."""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pyarrow as pa

from rulec.backends.sql.dialects import DIALECTS
from rulec.backends.sql.rows import typed_query
from rulec.core.extras import extra_module
from rulec.core.schema import Feature, Kind, Row, date_of
from rulec.engines.base import Engine, ScanEngine


def _columns(features: Sequence[Feature], rows: Sequence[Row]) -> dict[str, list[Any]]:
    """Under the names that `typed_query` reads, with dates as text."""
    columns: dict[str, list[Any]] = {}
    for index, feature in enumerate(features):
        values: list[Any] = [row[feature.name] for row in rows]
        is_date = feature.kind is Kind.DATE
        columns[f"c{index}"] = [each if each is None else str(date_of(each)) for each in values] if is_date else values
    return columns


class SQLite(Engine):
    dialect = DIALECTS["sqlite"]

    def __init__(self, path: str = "") -> None:
        # Path.as_uri makes a host of a Windows share's server, and SQLite refuses a host.
        address = f"file:{quote(os.fsencode(Path(path).resolve()))}?mode=ro" if path else ":memory:"
        try:
            self.connection = sqlite3.connect(address, uri=True)
            self.connection.execute("PRAGMA schema_version")
        except sqlite3.Error as error:
            raise self.failure(f"could not open {path}", error) from None

    def close(self) -> None:
        self.connection.close()

    def _fetch(self, sql: str) -> list[tuple[Any, ...]]:
        return self.connection.execute(sql).fetchall()

    def column_types(self, table: str) -> dict[str, str]:
        """SQLite does not hold a column to its type."""
        query = f"SELECT * FROM {table} LIMIT 0"
        self.fetch(query)
        return {column[0]: "" for column in self.connection.execute(query).description}

    def staged(self, features: Sequence[Feature], rows: Sequence[Row]) -> Iterator[str]:
        columns = _columns(features, rows)
        self.connection.execute("DROP TABLE IF EXISTS temp.rulec_rows")
        self.connection.execute(f"CREATE TEMP TABLE rulec_rows ({', '.join(columns)})")
        insert = f"INSERT INTO temp.rulec_rows VALUES ({', '.join('?' * len(columns))})"
        self.connection.executemany(insert, zip(*columns.values(), strict=True))
        yield typed_query(self.dialect, features, "temp.rulec_rows")


class DuckDB(ScanEngine):
    """`borrowed` is the user's own connection, which stays open."""

    dialect = DIALECTS["duckdb"]
    chance = "hash(row_number() OVER (), {seed}) / 18446744073709551616e0"

    def __init__(self, path: str = "", borrowed: Any = None) -> None:
        import duckdb

        self._is_ours = borrowed is None
        offline: dict[str, Any] = {"autoinstall_known_extensions": False}
        try:
            self.connection: Any = (
                duckdb.connect(path or ":memory:", bool(path), offline) if self._is_ours else borrowed
            )
        except duckdb.Error as error:
            raise self.failure(f"could not open {path}", error) from None
        # In Jupyter without ipywidgets the bar is off, and DuckDB refuses to set it either way.
        if self._is_ours and self.connection.execute("SELECT current_setting('enable_progress_bar')").fetchall()[0][0]:
            self.connection.execute("SET enable_progress_bar = false")

    def close(self) -> None:
        if self._is_ours:
            self.connection.close()

    def keep_within(self, memory: int, scratch: str) -> None:
        """Beyond that many bytes, it works on disk."""
        if self._is_ours:
            self.fetch(f"SET memory_limit = '{memory}B'; SET temp_directory = {self.dialect.literal(scratch)}")

    def _relation(self, sql: str) -> Any:
        return self.connection.sql(sql)

    def _fetch(self, sql: str) -> list[tuple[Any, ...]]:
        relation = self._relation(sql)
        return [] if relation is None else list(relation.fetchall())

    def _arrow(self, sql: str) -> pa.Table:
        return self._relation(sql).to_arrow_table()

    def column_types(self, table: str) -> dict[str, str]:
        """DESCRIBE does not show a collation."""
        described = self.fetch(f"DESCRIBE SELECT * FROM {table}")
        return {name: "" if stored == "VARCHAR" else stored for name, stored, *_ in described}

    def staged(self, features: Sequence[Feature], rows: Sequence[Row]) -> Iterator[str]:
        self.connection.register("rulec_rows", pa.table(_columns(features, rows)))
        yield typed_query(self.dialect, features, "rulec_rows")


class DuckDBRelation(DuckDB):
    """Queries see the relation under the name `view`."""

    view = "rulec_relation"

    def _relation(self, sql: str) -> Any:
        return self.connection.query(self.view, sql)


class ClickHouse(Engine):
    """chdb, which is ClickHouse as a library."""

    dialect = DIALECTS["clickhouse"]

    def __init__(self) -> None:
        self.session = extra_module("chdb.session", "clickhouse").Session()

    def close(self) -> None:
        self.session.close()

    def _fetch(self, sql: str) -> list[tuple[Any, ...]]:
        answer = self.session.query(sql, "ArrowStream").bytes()
        columns = pa.ipc.open_stream(answer).read_all().columns if answer else []
        return list(zip(*(column.to_pylist() for column in columns), strict=True))

    def column_types(self, table: str) -> dict[str, str]:
        return {name: stored for name, stored, *_ in self.fetch(f"DESCRIBE TABLE {table}")}
