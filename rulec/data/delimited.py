"""CSV files."""

from collections.abc import Sequence
from pathlib import Path

import duckdb

from rulec.core.errors import RulecError
from rulec.data.files import file_errors
from rulec.data.source import Batch, Source


class DelimitedSource(Source):
    holds_cells = True

    def __init__(self, path: Path) -> None:
        self.name = str(path)
        with file_errors(path, "read"):
            if not path.stat().st_size:
                raise RulecError(f"{path} is empty.")
        try:
            self._table = duckdb.connect().read_csv(self.name, header=True, all_varchar=True).to_arrow_table()
        except duckdb.Error as error:
            raise RulecError(f"Cannot read {path}: {error}") from None
        self.columns = tuple(self._table.column_names)

    def read(self, columns: Sequence[str]) -> Batch:
        return Batch({name: self._table[name] for name in columns}, self._table.num_rows)
