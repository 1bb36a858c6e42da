"""CSV and TSV files."""

import csv
import io
import re
import tempfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from rulec.core import limits
from rulec.core.errors import RulecError
from rulec.data.datafile import DataFile
from rulec.data.decoding import encoding_of, text_blocks
from rulec.data.grid import GridSource, Record
from rulec.data.source import Batch

_SAMPLE = 1 << 16
_SNIFF = """
    SELECT Delimiter, Quote, Escape FROM sniff_csv(
        '{path}', all_varchar = true, header = false, comment = '', null_padding = true, strict_mode = false,
        parallel = false, max_line_size = 40000000{delimiter})
"""


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    quote: str
    escape: str | None


def _sniff(file: DataFile, text: str) -> Dialect:
    import duckdb

    sample = text[: text.find("\n", _SAMPLE) + 1 or None]
    # DuckDB's cost grows faster than the width of a line.
    limits.COLUMNS.require(max(map(sample.partition("\n")[0].count, file.delimiter or ",;\t|")), file.name)
    with tempfile.TemporaryDirectory() as folder, duckdb.connect(config={"threads": 1}) as database:
        path = Path(folder, "sample.csv")
        path.write_bytes(sample.encode())
        given = f", delim = chr({ord(file.delimiter)})" if file.delimiter else ""
        try:
            (found,) = database.sql(_SNIFF.format(path=str(path).replace("'", "''"), delimiter=given)).fetchall()
        except duckdb.Error:
            raise RulecError(
                f"Cannot tell how the cells of {file.name} are separated and quoted. "
                "Look for a quote that is never closed, or give --delimiter."
            ) from None
    delimiter, quote, escape = found
    # Later rows may have quotes where the sample has none, and a lone apostrophe, as in '90s, is no quote.
    is_single = quote == "'" and not any(line.count("'") % 2 for line in sample.split("\n"))
    return Dialect(delimiter, "'" if is_single else '"', "\\" if escape == "\\" else None)


class DelimitedSource(GridSource):
    """Arrow parses the blocks in which each line is one whole row. The rest, and both ends, go cell by cell."""

    place = "line"

    def __init__(self, file: DataFile, expected: Collection[str]) -> None:
        self.name = file.name
        self._encoding = encoding_of(file)
        text, is_last = next(text_blocks(file, self._encoding))
        if not text.strip():
            raise RulecError(f"{self.name} is empty.")
        self._dialect = _sniff(file, text)
        self.delimiter = self._dialect.delimiter
        self._first = self._records(text, 1, is_last)
        super().__init__(file, self._first[0], expected)
        delimiter, quote = re.escape(self.delimiter), self._dialect.quote
        header = f"{quote}?{re.escape(self._header.cells[0])}{quote}?{delimiter}"
        self._not_a_row = re.compile(rf"\n(?:[ \t{delimiter}{quote}]*\n|{header})")

    def _pieces(self, columns: Sequence[str]) -> Iterator[Batch]:
        line, unfinished = 1, ""
        for index, (block, is_last) in enumerate(text_blocks(self.file, self._encoding)):
            text = unfinished + block
            batch = None if index == 0 or is_last else self._regular(text, line, columns)
            if batch is None:
                records, unfinished = self._records(text, line, is_last) if index else self._first
                batch = self._batch(records, columns, is_last)
                line += text.count("\n") - unfinished.count("\n")
            else:
                line, unfinished = line + batch.rows, ""
            yield batch

    def _has_spaced_quotes(self, text: str) -> bool:
        return f"{self.delimiter} {self._dialect.quote}" in text

    def _regular(self, text: str, line: int, columns: Sequence[str]) -> Batch | None:
        quote = self._dialect.quote
        if quote in text and (text.count(quote) % 2 or self._has_spaced_quotes(text)):
            return None
        if self._not_a_row.search("\n" + text):
            return None
        names = [str(position) for position in range(len(self._header.cells))]
        wanted = {name: names[self._position_of[name]] for name in columns}
        with suppress(pa.ArrowInvalid):
            table = pyarrow.csv.read_csv(
                pa.py_buffer(text.encode()),
                pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 28),
                pyarrow.csv.ParseOptions(
                    delimiter=self.delimiter, quote_char=quote, escape_char=self._dialect.escape or False
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.string()),
                    include_columns=list(wanted.values()) or names[:1],
                    null_values=[""],
                    strings_can_be_null=True,
                    check_utf8=False,
                ),
            )
            if table.num_rows == text.count("\n") and not any(map(_has_huge_cell, table.columns)):
                cells = {name: table[position] for name, position in wanted.items()}
                return Batch(cells, table.num_rows, np.arange(line, line + table.num_rows))
        return None

    def _records(self, text: str, line: int, is_last: bool) -> tuple[list[Record], str]:
        """The whole records, and the text of a last one whose quote closes in the next block."""
        csv.field_size_limit(max(csv.field_size_limit(), limits.CELL.most))
        lines = io.StringIO(text).readlines()
        reader = csv.reader(
            [*lines, "\n"],  # Only an open quote takes in the added line.
            delimiter=self._dialect.delimiter,
            quotechar=self._dialect.quote,
            escapechar=self._dialect.escape,
            skipinitialspace=self._has_spaced_quotes(text),
        )
        records: list[Record] = []
        done = 0
        try:
            for cells in reader:
                if reader.line_num > len(lines):
                    break
                records.append(Record(line + done, cells))
                done = reader.line_num
        except csv.Error:
            raise limits.CELL.error(f"{self.name}, line {line + done},") from None
        if is_last and done < len(lines):
            raise RulecError(f"{self.name}, line {line + done}: a quote is never closed. Close it, or remove it.")
        return records, "".join(lines[done:])


def _has_huge_cell(cells: pa.ChunkedArray) -> bool:
    return bool(cells.nbytes > limits.CELL.most and (pc.max(pc.utf8_length(cells)).as_py() or 0) > limits.CELL.most)
