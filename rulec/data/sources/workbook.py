"""Excel workbooks."""

import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime, time
from decimal import Decimal
from functools import cached_property
from itertools import islice
from typing import NamedTuple
from xml.etree.ElementTree import ParseError

from defusedxml import DefusedXmlException
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from rulec.core import limits
from rulec.core.cleaning import stand_ins
from rulec.core.errors import RulecError, listing, note, shown, suggest
from rulec.core.schema import Feature, folded
from rulec.data.cleaning.notation import is_value
from rulec.data.sources.body import Body, is_total
from rulec.data.sources.datafile import DataFile
from rulec.data.sources.grid import GridSource
from rulec.data.sources.header import Record, column_of, find_header, head_of, names_found
from rulec.data.sources.memory import text_of
from rulec.data.sources.percentages import counts_percent, is_percentage
from rulec.data.sources.source import Batch
from rulec.data.sources.xlsx import Markup, column_letters, read_markup, require_modest

_PIECE_ROWS = 10_000
_LIKE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")
_DAMAGE = (CalamineError, zipfile.BadZipFile, zlib.error, KeyError, RuntimeError, ParseError, DefusedXmlException)

Speller = Callable[[int, str], str]  # From a stored number's row and plain text, to the text that is read.


@contextmanager
def opened_workbook(file: DataFile) -> Iterator[tuple[CalamineWorkbook, zipfile.ZipFile | None]]:
    """With its archive, if it is one."""
    with file._opened() as stream, damage_errors(file.name):
        archive = zipfile.ZipFile(stream) if stream.read(2) == b"PK" else None
        if archive:
            require_modest(archive, file.name)
        stream.seek(0)
        yield CalamineWorkbook.from_filelike(stream), archive


class WorkbookSource(GridSource):
    def __init__(self, file: DataFile, expected: Collection[str]) -> None:
        with opened_workbook(file) as (book, archive):
            self._sheet = book.get_sheet_by_name(_choose_sheet(book, file, expected), load_merged_cells=True)
            self._markup = read_markup(archive, self._sheet.name) if archive else Markup()
        self._known: dict[str, Collection[object]] = {}
        self._has_formats = archive is not None
        self.name = f"{file.name} (sheet {shown(self._sheet.name)})"
        self._left = self._sheet.start[1] if self._sheet.start else 0
        super().__init__(file, list(islice(records_of(self._sheet), _PIECE_ROWS)), expected)

    def expect(self, column: str, feature: Feature, known: Collection[object] = ()) -> None:
        super().expect(column, feature)
        self._known[column] = known
        if counts_percent(feature) and not (self._has_formats or self._has_written_percentages(column)):
            raise RulecError(
                f"The rules read 51% as 51 in {shown(column)}, but {self.name} may store it as 0.51, and an xls "
                "file's formats cannot be read. Save it as xlsx or CSV."
            )

    def _has_written_percentages(self, name: str) -> bool:
        return any(map(is_percentage, column_of(self.head, self._position_of[name])))

    def _shows_percentages(self, name: str) -> bool:
        """Whether 0.51, shown as 51%, is read as that text: to fit the rules, or the texts beside it."""
        if name in self._features:
            return counts_percent(self._features[name])
        return self._has_written_percentages(name)

    def _speller(self, name: str) -> Speller | None:
        column = self._left + self._position_of[name]
        if (rows := set(self._markup.percentages.get(column, ()))) and self._shows_percentages(name):
            return lambda row, text: _beyond_doubt(f"{Decimal(text).scaleb(2):f}") + "%" if row in rows else text
        # A spreadsheet drops the zeros before a code, and may show them by a format.
        known = self._known.get(name, ())
        codes = {text: code for text, code in stand_ins(known).items() if code.isdecimal()}
        width = self._markup.code_widths.get(column, 0)
        if not (codes or width):
            return None
        return lambda _, text: codes.get(text, text.zfill(width)) if text.isdecimal() and text not in known else text

    def stores_percentages(self, name: str) -> bool:
        if self._shows_percentages(name):
            return False
        rows = self._markup.percentages.get(self._left + self._position_of[name], ())
        # One alone may be a total.
        return sum(row > self._top for row in rows) >= max(1, min(2, len(self.head)))

    def _pieces(self, columns: Sequence[str], body: Body) -> Iterator[Batch]:
        self._require_computed(columns)
        totals = self._uncomputed_totals
        spellers = {self._position_of[name]: speller for name in columns if (speller := self._speller(name))}
        records = (each for each in self._unmerged(records_of(self._sheet, spellers)) if each.place not in totals)
        piece = list(islice(records, _PIECE_ROWS))
        while len(following := list(islice(records, _PIECE_ROWS))) == _PIECE_ROWS:
            yield self._batch(body.rows(piece, False), columns)
            piece = following
        yield self._batch(body.rows(piece + following, True), columns)

    @cached_property
    def _uncomputed_totals(self) -> set[int]:
        """Rows that are labelled as totals, and have a formula with no value where no other row has one."""
        formulas = [{row for row in rows if row > self._top} for rows in self._markup.uncomputed.values()]
        if not any(formulas):
            return set()
        labelled = {each.place: each for each in records_of(self._sheet) if any(map(is_total, each.filled[:1]))}
        totals = {row for rows in formulas if rows <= labelled.keys() for row in rows}
        for row in sorted(totals):
            self._skip(labelled[row], "a row of totals")
        return totals

    def _require_computed(self, columns: Sequence[str]) -> None:
        """Formulas above the table, in its totals and in columns that are not read do no harm."""
        wanted = {self._left + self._position_of[name] for name in columns}
        cells = [
            (row, column)
            for column, rows in self._markup.uncomputed.items()
            for row in rows
            if row == self._header.place or (row > self._top and column in wanted)
            if row not in self._uncomputed_totals
        ]
        if cells:
            row, column = min(cells)
            raise RulecError(
                f"{self.name}, cell {column_letters(column)}{row}: a formula has no stored value. "
                "Open the workbook in a spreadsheet program and save it, so that its formulas are calculated."
            )

    def _unmerged(self, records: Iterator[Record]) -> Iterator[Record]:
        """Every cell of a merged range in the table's rows gets the value, which only the first one stores."""
        starting = defaultdict(list)
        for (top, left), (bottom, right) in self._sheet.merged_cell_ranges or ():
            if top >= self._top and left >= self._left:
                starting[top + 1].append((bottom + 1, left - self._left, right - self._left + 1))
        merges: list[_Merge] = []
        for record in records:
            merges = [merge for merge in merges if merge.last_row >= record.place]
            for last_row, start, stop in starting.get(record.place, ()):
                if start < len(record.cells) and not is_total(record.cells[start].strip()):
                    merges.append(_Merge(last_row, start, min(stop, len(record.cells)), record.cells[start]))
            yield _filled_in(record, merges) if merges else record


class _Merge(NamedTuple):
    last_row: int
    start: int
    stop: int
    text: str


def _filled_in(record: Record, merges: Sequence[_Merge]) -> Record:
    """A row that holds nothing else is not filled in: it is a remark, or the lower half of a tall row."""
    is_remark = len(merges) == len(record.filled) == 1 and record.cells[merges[0].start].strip()
    if len(record.cells) > 1 and (is_remark or not record.filled):
        return record if record.filled else Record(record.place, ())
    cells = list(record.cells)
    for merge in merges:
        cells[merge.start : merge.stop] = [merge.text] * (merge.stop - merge.start)
    return Record(record.place, cells)


@contextmanager
def damage_errors(name: str) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        # Calamine panics on some damaged xls files, with a class that cannot be imported.
        if isinstance(error, _DAMAGE) or type(error).__name__ == "PanicException":
            raise RulecError(
                f"{name} is damaged, has a password, or is no Excel workbook. Save it as a plain xlsx or CSV."
            ) from None
        raise


class _Preview(NamedTuple):
    name: str
    header: Record
    head: list[Record]

    @property
    def body(self) -> set[str]:
        return {cell for record in self.head if record.place > self.header.place for cell in record.filled}

    def describes(self, other: "_Preview") -> bool:
        """Whether it lists the other's column names: down a column, or along a row with only words below."""
        names = set(map(folded, other.header.filled))
        for position in range(len(self.header.cells)):
            cells = set(map(folded, column_of(self.head, position)))
            if len(cells & names) > max(1, min(len(names), len(cells)) / 2):
                return True
        is_shorter = len(self.head) < len(other.head)
        return (
            is_shorter and bool(other.body) and self.body.isdisjoint(other.body) and not any(map(is_value, self.body))
        )


def sheet_named(book: CalamineWorkbook, file: DataFile) -> str:
    names = book.sheet_names
    by_number = {str(number): name for number, name in enumerate(names, 1)}
    name = (by_number | {folded(name): name for name in names}).get(folded(str(file.sheet)))
    if name is None:
        raise RulecError(f"{file.name} has no sheet {shown(file.sheet)}. {suggest(str(file.sheet), names, 'sheets')}")
    return name


def _choose_sheet(book: CalamineWorkbook, file: DataFile, expected: Collection[str]) -> str:
    names = book.sheet_names
    if file.sheet is not None:
        return sheet_named(book, file)
    if len(names) == 1:
        return names[0]
    visible = [
        each.name
        for each in book.sheets_metadata
        if each.visible == SheetVisibleEnum.Visible and each.typ == SheetTypeEnum.WorkSheet
    ]
    previews = []
    for name in visible or names:
        head = head_of(list(islice(records_of(book.get_sheet_by_name(name, load_merged_cells=False)), 1000)))
        if header := find_header(head, expected):
            previews.append(_Preview(name, header, head))
    if not previews:
        raise RulecError(f"{file.name} is empty.")
    most = max(names_found(each.header, expected) for each in previews)
    fitting = [each for each in previews if names_found(each.header, expected) == most]
    tables = (each for each in fitting if not any(each.describes(other) for other in fitting if other is not each))
    chosen = next(tables, fitting[0]).name
    others = [each.name for each in fitting if each.name != chosen]
    rivals = f", and not {listing(others)}, where the wanted names are too" if most and others else ""
    note(f"Read the sheet {shown(chosen)} of {file.name}{rivals}. For another, give --sheet.")
    return chosen


def records_of(sheet: CalamineSheet, spellers: Mapping[int, Speller] | None = None) -> Iterator[Record]:
    for place, row in enumerate(sheet.iter_rows() if sheet.start else (), 1):
        cells = list(map(_cell_text, row))
        for position, speller in (spellers or {}).items():
            if type(row[position]) in (int, float):
                cells[position] = speller(place, cells[position])
        limits.CELL.require(max(map(len, cells), default=0), f"Row {place} of the sheet {shown(sheet.name)}")
        yield Record(place, cells)


def _cell_text(value: object) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    return _beyond_doubt(text_of(value))


def _beyond_doubt(text: str) -> str:
    """A stored number is never in doubt, as the text 1.234 would be."""
    return text + "0" if _LIKE_THOUSANDS.fullmatch(text) else text
