"""A table in an engine: its columns, and the queries that read them as the evaluator would."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

import pyarrow as pa

from rulec.backends.sql.guards import read_column
from rulec.core.cleaning import AS_IT_STANDS
from rulec.core.errors import RulecError, shown
from rulec.core.progress import Progress
from rulec.core.schema import Feature, Kind, Schema
from rulec.data.cleaning.recorder import Recorder
from rulec.data.defined import columns_behind, is_to_work_out, not_worked_out
from rulec.data.sources.database import CELL_BYTES
from rulec.data.sources.memory import MemorySource, memory_source
from rulec.engines.base import ScanEngine


def once_cleaned(schema: Schema) -> Schema:
    """For reading values that have been worked out and cleaned."""
    return replace(schema, features=tuple(replace(each, cleaning=AS_IT_STANDS, sql=None) for each in schema.features))


class StoredTable:
    """`source` is SQL for the table, and `memory` the bytes that rulec may use. `version` changes if the table has.

    `recorders` are given for a text file that was cleaned on its way in, and know what each column needed.
    """

    def __init__(
        self,
        engine: ScanEngine,
        source: str,
        name: str,
        memory: int,
        progress: Progress,
        version: Callable[[], object] = lambda: None,
        recorders: Mapping[str, Recorder] | None = None,
    ) -> None:
        self.engine, self.source, self.name, self.memory = engine, source, name, memory
        self.progress, self.recorders = progress, recorders
        self.scans = self.rows_fetched = 0
        self._version, self._first_version = version, version()
        self._describe()
        (self.rows,) = self.scan(f"SELECT count(*) FROM {source} AS source", "Counting the rows")[0].to_pylist()

    def _describe(self) -> None:
        described = self.engine.kinds(self.source).items()
        self.kinds = {name: kind for name, kind in described if not name.startswith("__index_level_")}
        self.header = self._named(pa.table(dict.fromkeys(self.kinds, pa.nulls(0))))

    def define(self, features: Iterable[Feature]) -> None:
        """Gives it a column for each of these inputs that the engine is to work out."""
        dialect, defined = self.engine.dialect, {}
        for feature in features:
            if feature.sql and is_to_work_out(feature, self.header):
                if feature.sql.dialect != dialect.name:
                    raise not_worked_out(feature, self.header, f"this database is {dialect.name}")
                columns_behind(feature, self.header)
                defined[feature.name] = f"({feature.sql.text}) AS {dialect.identifier(feature.name)}"
        if defined:
            hidden = {column for name in defined for column in self.header.named(name)}
            kept = [dialect.identifier(each) for each in self.kinds if each not in hidden]
            self.source = f"(SELECT {', '.join([*kept, *defined.values()])} FROM {self.source} AS source)"
            self._describe()

    def fits(self, columns: int) -> bool:
        return bool(self.rows * columns * CELL_BYTES <= self.memory)

    def scan(self, sql: str, stage: str) -> pa.Table:
        self.scans += 1
        self.progress(f"Scan {self.scans}: {stage}", 0, 1)
        found = self.engine.arrow(sql)
        if self._version() != self._first_version:
            raise self.changed()
        return found

    def changed(self) -> RulecError:
        return RulecError(f"The rows of {self.name} changed between two scans. Try again on a table that holds still.")

    def kind_of(self, column: str) -> Kind:
        if (kind := self.kinds[column]) is None:
            raise RulecError(f"Rules cannot read the type of the column {shown(column)}. Cast it in a query.")
        return kind

    def value(self, column: str, read_as: Feature | Kind) -> str:
        """Cleaned, so that what is fetched must not be cleaned again."""
        dialect, feature = self.engine.dialect, Feature(column, read_as) if isinstance(read_as, Kind) else read_as
        feature = feature if self.recorders is None else replace(feature, cleaning=AS_IT_STANDS)
        stored, is_text = f"source.{dialect.identifier(column)}", self.kinds[column] is Kind.TEXT
        return read_column(dialect, stored, feature, feature.categories, is_text=is_text)

    def dates(self, column: str) -> str:
        """Of a column of text. A month stands for its first day."""
        dialect = self.engine.dialect
        stored = f"source.{dialect.identifier(column)}"
        first_day = dialect.scores.joined([stored, "'-01'"])
        text = f"CASE WHEN {stored} LIKE '____-__' THEN {first_day} ELSE {stored} END"
        return read_column(dialect, f"({text})", Feature(column, Kind.DATE), is_text=True)

    def chance(self, seed: int) -> str:
        return self.engine.chance.format(seed=seed)

    def fetch(self, kinds: Mapping[str, Feature | Kind], most: int | None = None, seed: int = 0) -> MemorySource:
        """These columns of every row, or of a seeded sample of about `most`."""
        values = [f"{self.value(*each)} AS c{at}" for at, each in enumerate(kinds.items())]
        query = f"SELECT {', '.join(values)} FROM {self.source} AS source"
        if most is not None and most < self.rows:
            drawn = f"SELECT {', '.join(values)}, {self.chance(seed)} AS chance FROM {self.source} AS source"
            columns = ", ".join(f"c{at}" for at in range(len(kinds)))
            query = f"SELECT {columns} FROM ({drawn}) AS drawn WHERE chance < {most / self.rows:.17e}"
        rows = self.scan(query, "Fetching the rows" if most is None else "Looking at the columns")
        self.rows_fetched += rows.num_rows
        source = self._named(rows.rename_columns(list(kinds)))
        source.is_sample = most is not None
        return source

    def as_stored(self, columns: Iterable[str]) -> MemorySource:
        """Of every row, and not cleaned."""
        names = list(map(self.engine.dialect.identifier, dict.fromkeys(columns))) or ["1"]
        if not self.fits(len(names)):
            raise RulecError(f"The rows of {self.name} need more than --memory. Allow more, or run the emitted SQL.")
        return self._named(self.scan(f"SELECT {', '.join(names)} FROM {self.source} AS source", "Fetching the rows"))

    def _named(self, rows: pa.Table) -> MemorySource:
        source = memory_source(rows)
        source.name = self.name
        return source
