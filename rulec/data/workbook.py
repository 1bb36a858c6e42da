"""Excel workbooks."""

import re
import zipfile
import zlib
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime, time
from itertools import islice
from typing import BinaryIO

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from rulec.core import limits
from rulec.core.errors import RulecError, note, shown, suggest
from rulec.data.datafile import DataFile
from rulec.data.grid import GridSource, Record, find_header, names_found
from rulec.data.memory import text_of
from rulec.data.source import Batch, folded

_PIECE_ROWS = 10_000
_BLOCK = 1 << 22
_FILLED_CELL = re.compile(rb"""\sr=["']([A-Za-z]{1,7})(\d{1,10})["'][^>/]*>""")
_SHARED_TEXT = re.compile(rb"""\st=["']s["'][^>]*>\s*<(?:\w+:)?v>(\d{1,10})<""")
_LIKE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")


class WorkbookSource(GridSource):
    def __init__(self, file: DataFile, expected: Collection[str]) -> None:
        with file.opened() as stream:
            try:
                _require_modest(stream, file.name)
                stream.seek(0)
                self._sheet = _choose_sheet(CalamineWorkbook.from_filelike(stream), file, expected)
            except (CalamineError, zipfile.BadZipFile, zlib.error, KeyError, NotImplementedError, RuntimeError):
                raise RulecError(f"{file.name} is damaged, or is no xlsx workbook. Save it as xlsx or CSV.") from None
        self.name = f"{file.name} (sheet {shown(self._sheet.name)})"
        super().__init__(file, list(islice(_records(self._sheet), _PIECE_ROWS)), expected)

    def _pieces(self, columns: Sequence[str]) -> Iterator[Batch]:
        records = _records(self._sheet)
        piece = list(islice(records, _PIECE_ROWS))
        while len(following := list(islice(records, _PIECE_ROWS))) == _PIECE_ROWS:
            yield self._batch(piece, columns, False)
            piece = following
        yield self._batch(piece + following, columns, True)


def _choose_sheet(book: CalamineWorkbook, file: DataFile, expected: Collection[str]) -> CalamineSheet:
    names = book.sheet_names
    if file.sheet is not None:
        by_number = {str(number): name for number, name in enumerate(names, 1)}
        name = (by_number | {folded(name): name for name in names}).get(folded(str(file.sheet)))
        if name is None:
            advice = suggest(str(file.sheet), names, "sheets")
            raise RulecError(f"{file.name} has no sheet {shown(file.sheet)}. {advice}")
        return book.get_sheet_by_name(name)

    def fit(sheet: CalamineSheet) -> int:
        header = find_header(list(islice(_records(sheet), 1000)), expected)
        return names_found(header, expected) if header else -1

    visible = [
        each.name
        for each in book.sheets_metadata
        if each.visible == SheetVisibleEnum.Visible and each.typ == SheetTypeEnum.WorkSheet
    ]
    if not (visible or names):
        raise RulecError(f"{file.name} is empty.")
    chosen = max(map(book.get_sheet_by_name, visible or names), key=fit)
    if len(names) > 1:
        note(f"Read the sheet {shown(chosen.name)} of {file.name}. For another, give --sheet.")
    return chosen


def _records(sheet: CalamineSheet) -> Iterator[Record]:
    for place, row in enumerate(sheet.iter_rows() if sheet.start else (), 1):
        cells = list(map(_cell_text, row))
        limits.CELL.require(max(map(len, cells), default=0), f"Row {place} of the sheet {shown(sheet.name)}")
        yield Record(place, cells)


def _cell_text(value: object) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    text = text_of(value)
    # A stored number is never in doubt, as the text 1.234 would be.
    return text + "0" if _LIKE_THOUSANDS.fullmatch(text) else text


def _require_modest(stream: BinaryIO, name: str) -> None:
    """Calamine holds each sheet as a full rectangle, with a copy of a shared text in every cell that shows it."""
    archive = zipfile.ZipFile(stream)
    archive.getinfo("xl/workbook.xml")
    unpacked = sum(member.file_size for member in archive.infolist())
    limits.WORKBOOK_BYTES.require(unpacked, name)
    shared_sizes = [0]
    for member in filter(re.compile(r"(?i).*sharedStrings\.xml").fullmatch, archive.namelist()):
        for block in _blocks(archive, member):
            first, *others = map(len, re.split(rb"</(?:\w+:)?si>|<(?:\w+:)?si/>", block))
            shared_sizes[-1] += first
            shared_sizes += others
            limits.CELL.require(max(shared_sizes[-1 - len(others) :]) // 4, name)
    for member in filter(re.compile(r"(?i)xl/worksheets/.*\.xml").fullmatch, archive.namelist()):
        width = height = 0
        for block in _blocks(archive, member):
            if cells := _FILLED_CELL.findall(block):
                width = max(width, *map(_column_number, {letters for letters, _ in cells}))
                height = max(height, *map(int, {row for _, row in cells}))
            uses = map(int, _SHARED_TEXT.findall(block))
            unpacked += sum(shared_sizes[use] for use in uses if use < len(shared_sizes))
            limits.SHEET_CELLS.require(width * height, f"A sheet of {name}")
            limits.WORKBOOK_BYTES.require(unpacked, name)


def _blocks(archive: zipfile.ZipFile, member: str) -> Iterator[bytes]:
    """Cut before a tag."""
    with archive.open(member) as stream:
        rest = b""
        while block := stream.read(_BLOCK):
            cut = max(block.rfind(b"<"), 0)
            yield rest + block[:cut]
            rest = block[cut:]
        yield rest


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(letters.upper()[::-1]))
