"""Finds the table in a grid of text cells: its header, its rows, and what people put around them."""

import re
from abc import abstractmethod
from collections import Counter
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from rulec.core import limits
from rulec.core.errors import RulecError, counted, note, shown
from rulec.data.cleaning.notation import is_missing_mark, is_number, is_value
from rulec.data.sources.arrow import from_cells
from rulec.data.sources.datafile import DataFile
from rulec.data.sources.header import NO_HEADER, Record, column_of, doubt_header, find_header, head_of
from rulec.data.sources.memory import positional_names
from rulec.data.sources.source import Batch, Source, joined

_BATCH_BYTES = 1 << 23
_FOOTER_ROWS = 10
_TOTAL = re.compile(
    r"(grand )?(totals?|sum|summe|gesamt(summe|ergebnis)?|totaal|totale|合计|总计|合計)\s*:?", re.IGNORECASE
)


class GridSource(Source):
    """Cells are text as people type it, which is cleaned. Other sources hold typed values, which are not."""

    delimiter: str | None = None

    def __init__(self, file: DataFile, first: Sequence[Record], expected: Collection[str]) -> None:
        """`first` are the records at the start of the grid."""
        self.file = file
        header = find_header(first, expected) if file.header else _made_up_header(first)
        if header is None:
            raise RulecError(f"{self.name} is empty.")
        self._header = header
        body = [record for record in first if record.place > header.place]
        self._positions = [
            position
            for position, cell in enumerate(header.cells)
            if cell.strip() or any(position < len(cells) and cells[position].strip() for _, cells in body)
        ]
        limits.COLUMNS.require(len(self._positions), self.name)
        self.columns = tuple(header.cells[position].strip() or f"column{position + 1}" for position in self._positions)
        self._position_of = dict(zip(self.columns, self._positions, strict=True))
        self.head = head_of(body)
        self._told: set[str] = set()
        self._top = header.place
        if not file.header:
            return
        is_like_data = doubt_header(header, head_of(first), expected, f"{self.name}, {self.place} {header.place},")
        if is_like_data or (set(expected) - set(self.columns)) & set(positional_names(len(header.cells))):
            self.advice_on_names = f" {NO_HEADER}"
        if above := [record for record in first if record.place < header.place and record.filled]:
            note(f"The header of {self.name} is {self.place} {header.place}, below {shown(above[0].filled[0])}.")
        if self.head and _holds_units(self.head[0], self.head[1:]):
            self._top = self.head[0].place
            self._skip(self.head.pop(0), "units")

    def stores_percentages(self, name: str) -> bool:
        """Whether a column shows 51% where it holds 0.51."""
        return False

    @abstractmethod
    def _pieces(self, columns: Sequence[str]) -> Iterator[Batch]:
        """At least one batch, however small."""

    def batches(self, columns: Sequence[str]) -> Iterator[Batch]:
        pending: list[Batch] = []
        size = 0
        for piece in self._pieces(columns):
            if size > _BATCH_BYTES:
                yield joined(pending)
                pending, size = [], 0
            pending.append(piece)
            size += 64 * piece.rows + sum(column.get_total_buffer_size() for column in piece.columns.values())
        yield joined(pending)

    def _batch(self, records: Sequence[Record], columns: Sequence[str], is_last: bool) -> Batch:
        rows = self._table_rows(records)
        if is_last:
            self._drop_footer(rows)
        least, most = self._positions[-1] + 1, len(self._header.cells)
        for place, cells in rows:
            if len(cells) < least or (len(cells) > most and "".join(cells[most:]).strip()):
                usual = "the header has" if self.file.header else "most rows have"
                raise RulecError(
                    f"{self.name}, {self.place} {place}: {counted(len(cells), 'cell')}, but {usual} {most}. "
                    f"Mend that row, quote the cells that hold {shown(self.delimiter)}, or give --delimiter."
                )
        places = np.array([place for place, _ in rows], np.int64)
        if skipped := [place for place, cells in records if cells and rows and self._top < place < places[-1]]:
            self._tell_of_gaps(np.setdiff1d(skipped, places).tolist())
        cells_of = {name: [cells[self._position_of[name]] for _, cells in rows] for name in columns}
        return Batch({name: from_cells(cells) for name, cells in cells_of.items()}, len(rows), places)

    def _table_rows(self, records: Sequence[Record]) -> list[Record]:
        # A lone column writes its missing values as "", which is a row, unlike a blank line.
        keeps_blanks = len(self._header.cells) == 1
        repeated = self._header.cells if len(self._positions) > 1 else None
        return [
            record
            for record in records
            if record.place > self._top
            and record.cells != repeated
            and ("".join(record.cells).strip() or (keeps_blanks and record.cells))
        ]

    def _drop_footer(self, rows: list[Record]) -> None:
        """Remarks are lone cells at the end, set off by a gap or by having no separators. A total may precede them."""
        start = len(rows)
        while start > max(1, len(rows) - _FOOTER_ROWS) and len(rows[start - 1].filled) == 1 < len(self._positions):
            start -= 1
        for index in range(start, len(rows)):
            remark, after_gap = rows[index], rows[index].place > rows[index - 1].place + 1
            if not is_value(remark.filled[0]) and (len(remark.cells) == 1 or (after_gap and " " in remark.filled[0])):
                self._skip(remark, "a remark below the table")
                del rows[index:]
                break
        if len(rows) > 2 and (last := rows[-1].filled) and is_total(last[0]):
            is_category = any(last[0] in cells for _, cells in rows[:-1])
            if len(last) > 1 and all(map(is_number, last[1:])) and not is_category:
                self._skip(rows.pop(), "a row of totals")

    def _skip(self, record: Record, what: str) -> None:
        self._tell_once(f"Skipped {self.place} {record.place} of {self.name}, as {what}: {shown(record.filled[0])}.")

    def _tell_of_gaps(self, places: list[int]) -> None:
        if places:
            self._tell_once(f"Skipped {self.locate(places)} of {self.name}, as empty or a repeated header.")

    def _tell_once(self, message: str) -> None:
        if message not in self._told:
            self._told.add(message)
            note(message)


def is_total(cell: str) -> bool:
    return _TOTAL.fullmatch(cell) is not None


def _made_up_header(first: Sequence[Record]) -> Record | None:
    head = head_of(first)
    if not head:
        return None
    ((width, _),) = Counter(len(cells) for _, cells in head).most_common(1)
    return Record(0, positional_names(width))


def _holds_units(first: Record, below: Sequence[Record]) -> bool:
    """Whether a row has words above columns of numbers, and nothing else."""
    words = {position: cell.strip() for position, cell in enumerate(first.cells) if cell.strip()}
    if len(words) < 2 or any(is_value(word) or (is_missing_mark(word) and word != "-") for word in words.values()):
        return False
    for position, word in words.items():
        column = column_of(below, position)
        if not column or not (all(map(is_value, column)) or (word[0] in "[(-" and word not in column)):
            return False
    return True
