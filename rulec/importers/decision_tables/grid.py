"""Finds a decision table in a sheet, and reads each column's cells as its kind and as sets of values."""

import math
import operator
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

from rulec.core import limits
from rulec.core.cleaning import AS_IT_STANDS, Cleaning
from rulec.core.errors import RulecError, counted, listing, note, shown, warn
from rulec.core.rules import Condition
from rulec.core.schema import Feature, Kind, Value
from rulec.core.values import Interval, NumberSet, ValueSet, excluding
from rulec.data.cleaning.notation import (
    Reading,
    is_number,
    is_readable,
    read_date,
    read_number,
)
from rulec.data.sources.datafile import DATE_ORDERS, DECIMAL_MARKS, DataFile
from rulec.data.sources.header import Record, find_header
from rulec.data.sources.sheets import Sheet
from rulec.formats.sheets import Atom, BadCell, Cell, CellTerm, CellTest, atom_of, looks_like_test, parse_cell, tests_in

_TRUTHS = {"true": True, "false": False}
_CODE = re.compile(r"0[0-9]+|[0-9]{16,}")
_LIKE_RANGE = re.compile(
    r"\W?[0-9][0-9.,]* ?(-|–|—|to) ?\W?[0-9][0-9.,]*|[0-9][0-9.,]* ?(\+|(or|and) \w+)"
    r"|(under|over|below|above|up to|at least|at most|(less|more) than) \W?[0-9].*",
    re.IGNORECASE,
)
_WANTED = {
    Kind.NUMBER: "is no number. Write tests such as < 18, >= 65 or [18..65], with no unit.",
    Kind.DATE: "is no date. Write one as 2024-03-01.",
    Kind.BOOLEAN: "is neither true nor false.",
    Kind.ANY: "is a value, but this input is only tested for being missing. Give it a type on its INPUT line.",
}

# The words of a row that only groups the columns below it.
_BAND = re.compile(r"(input|output|condition|action|result|outcome|annotation)s?|if|when|and|then", re.IGNORECASE)


class Written(NamedTuple):
    where: str
    text: str

    @contextmanager
    def blamed(self) -> Iterator[None]:
        try:
            yield
        except BadCell as cause:
            raise RulecError(f"{self.where}: {shown(self.text.strip())} {cause}") from None

    def parsed(self) -> Cell:
        with self.blamed():
            return parse_cell(self.text)


class Notation:
    """The decimal mark and the order of day and month: as given, or as the table's comparisons show them."""

    def __init__(self, file: DataFile, delimiter: str | None, cells: Iterable[Cell]) -> None:
        tests = {test for cell in cells for test in tests_in(cell)}
        # A comma in a bare value may part a list, and a workbook's stored numbers come with a point in any country.
        compared = (read_number(atom.text) for test in tests if test.is_ordered for atom in test.atoms)
        dates = (read_date(atom.text) for test in tests for atom in test.atoms)
        self._mark = DECIMAL_MARKS.index(file.decimal) if file.decimal else _side_shown(compared)
        self._order = DATE_ORDERS.index(file.date_order) if file.date_order else _side_shown(dates)
        self._is_point_likely = delimiter != ";"
        self._has_noted = False

    def number(self, text: str) -> float:
        reading = read_number(text)
        if _is_in_doubt(reading) and self._mark is None:
            if not self._is_point_likely:
                raise BadCell(f"can hold {reading[0]:g} or {reading[1]:g}. Write it with no mark for thousands.")
            if "," in text and not self._has_noted:
                self._has_noted = True
                note(f"Read {shown(text)} as {reading[0]:g}, taking a comma for the mark of thousands.")
        number = _chosen(reading, self._mark or 0)
        if not math.isfinite(number):
            raise BadCell(f"has {shown(text)}, which {_WANTED[Kind.NUMBER]}")
        return number

    def day(self, text: str) -> float:
        reading = read_date(text)
        if not is_readable(reading) or re.search(r":(?!00)|(?<!00)(?<!:00):", text):
            raise BadCell(f"has {shown(text)}, which {_WANTED[Kind.DATE]}")
        if _is_in_doubt(reading) and self._order is None:
            raise BadCell("can have the day or the month first. Write dates as 2024-03-01.")
        return _chosen(reading, self._order or 0)

    def listed(self, atom: Atom) -> list[Atom]:
        """The values in a bare one that has commas between digits, such as 1,2,3."""
        if atom.is_quoted or "," not in atom.text:
            return [atom]
        if not is_number(atom.text):
            return [Atom(each.strip()) for each in atom.text.split(",")]
        if (self._mark == 1 and atom.text.count(",") == 1) or re.search(r",0[0-9]|^0,|\.", atom.text):
            return [atom]
        raise BadCell(
            "can be one number or a list. Put a space after each comma of a list, or write the number plainly."
        )


def _is_in_doubt(reading: Reading) -> bool:
    return not any(map(math.isnan, reading)) and reading[0] != reading[1]


def _chosen(reading: Reading, side: int) -> float:
    return reading[1 - side] if math.isnan(reading[side]) else reading[side]


def _side_shown(readings: Iterable[Reading]) -> int | None:
    sides = {int(math.isnan(one)) for one, other in readings if math.isnan(one) != math.isnan(other)}
    return sides.pop() if len(sides) == 1 else None


def inferred_feature(name: str, column: Sequence[tuple[Written, Cell]], notation: Notation) -> Feature:
    found: dict[Atom, Written] = {}
    compared: list[str] = []
    for written, cell in column:
        for test in tests_in(cell):
            compared += [atom.text for atom in test.atoms if test.is_ordered]
            with written.blamed():
                for atom in test.atoms if test.sign != "=" else notation.listed(test.atoms[0]):
                    found.setdefault(atom, written)
    kinds = {atom: _kind_of(atom) for atom in found}
    if compared:
        kind = Kind.DATE if any(_kind_of(Atom(each)) is Kind.DATE for each in compared) else Kind.NUMBER
    else:
        distinct = set(kinds.values())
        kind = Kind.TEXT if len(distinct) > 1 else next(iter(distinct), Kind.ANY)
    if kind is Kind.NUMBER:
        return Feature(name, kind, cleaning=_percent_cleaning(name, found))
    if kind is Kind.TEXT:
        _doubt_text(name, {atom: written for atom, written in found.items() if not atom.is_quoted})
    return Feature(name, kind)


def _kind_of(atom: Atom) -> Kind:
    if atom.is_quoted or _CODE.fullmatch(atom.text):
        return Kind.TEXT
    if atom.text.lower() in _TRUTHS:
        return Kind.BOOLEAN
    return Kind.NUMBER if is_number(atom.text) else Kind.DATE if is_readable(read_date(atom.text)) else Kind.TEXT


def _percent_cleaning(name: str, found: dict[Atom, Written]) -> Cleaning:
    if percentage := next((atom.text for atom in found if "%" in atom.text), None):
        for atom, written in found.items():
            if "%" not in atom.text and is_number(atom.text) and read_number(atom.text)[0]:
                with written.blamed():
                    raise BadCell(f"has no % sign, but {shown(percentage)} in its column has. Use one form throughout.")
        warn(f"In {shown(name)}, 35% is read as 35. If your data holds 0.35, write the tests that way.")
        return Cleaning(without=("%",))
    return AS_IT_STANDS


def _doubt_text(name: str, bare: dict[Atom, Written]) -> None:
    advice = "To say that text is meant, put it in double quotes."
    for atom, written in bare.items():
        if _LIKE_RANGE.fullmatch(atom.text):
            warn(f"{written.where}: {shown(atom.text)} is read as text. Write a range as [18..65] or >= 65. {advice}")
            return
        if re.search(r"\sor\s|^not\s", atom.text, re.IGNORECASE):
            warn(f"{written.where}: {shown(atom.text)} is read as one text, unlike a, b or not(a). {advice}")
            return
    typed = [atom for atom in bare if _kind_of(atom) is not Kind.TEXT]
    words = [atom for atom in bare if _kind_of(atom) is Kind.TEXT and not _CODE.fullmatch(atom.text)]
    if typed and words:
        warn(
            f"{bare[words[0]].where}: {shown(words[0].text)} makes {shown(name)} a column of text, though it also has "
            f"{shown(typed[0].text)}. {advice}"
        )


def value_set(feature: Feature, written: Written, cell: Cell, notation: Notation) -> ValueSet:
    nothing = feature.set_of(())

    def of_term(term: CellTerm) -> ValueSet:
        values = _union([_test_set(feature, test, notation) for test in term.tests], nothing)
        return excluding(values) if term.is_negated else values

    with written.blamed():
        options: list[ValueSet] = [reduce(operator.and_, map(of_term, terms)) for terms in cell]
        values = _union(options, nothing)
        if len(options) > 1 and excluding(values).is_empty and not any(excluding(each).is_empty for each in options):
            raise BadCell("holds for every value, since a comma means or. For a range, write [18..65] or use and.")
    return values


def _union(sets: list[ValueSet], nothing: ValueSet) -> ValueSet:
    """In pairs, so that a long list costs little more than its length."""
    while len(sets) > 1:
        sets = [reduce(operator.or_, sets[start : start + 2]) for start in range(0, len(sets), 2)]
    return sets[0] if sets else nothing


def _test_set(feature: Feature, test: CellTest, notation: Notation) -> ValueSet:
    if not test.atoms:
        return ~feature.set_of(()) if test.sign == "any" else feature.set_of(()).with_missing(True)
    if test.sign == "=":
        return feature.set_of(_value(feature.kind, atom, notation) for atom in notation.listed(test.atoms[0]))
    if test.sign == "!=":
        raise BadCell("has != inside brackets. Write it outside them.")
    if not feature.kind.is_ordered:
        raise BadCell(f"compares by size, but {shown(feature.name)} is no number or date. List the values.")
    ends = [float(_value(feature.kind, atom, notation)) for atom in test.atoms]
    if len(ends) == 1:
        return NumberSet.compared(test.sign, ends[0])
    interval = Interval(ends[0], ends[1], test.sign[0] == "[", test.sign[1] == "]")
    if interval.first > interval.last:
        raise BadCell("holds no value. Put the lower end first.")
    return NumberSet((interval,))


def _value(kind: Kind, atom: Atom, notation: Notation) -> Value:
    if kind is Kind.TEXT:
        return atom.text
    if kind.is_ordered:
        return notation.number(atom.text) if kind is Kind.NUMBER else notation.day(atom.text)
    if kind is Kind.ANY or atom.text.lower() not in _TRUTHS:
        raise BadCell(_WANTED[kind])
    return _TRUTHS[atom.text.lower()]


@dataclass(frozen=True)
class Grid:
    """Every row is as wide as the header. `positions` are those of the columns that have a name."""

    sheet: Sheet
    header: Record
    rows: list[Record]
    positions: list[int]

    def name(self, position: int) -> str:
        atom = atom_of(self.header.cells[position])
        return atom.text if atom.is_quoted else " ".join(atom.text.split())

    def headed(self, pattern: str, among: Iterable[int]) -> list[int]:
        """A name in quotes is always an input's."""
        return [each for each in among if re.fullmatch(pattern, self.header.cells[each].strip(), re.IGNORECASE)]

    def written(self, row: Record, position: int) -> Written:
        return Written(self.sheet.cell(row.place, position), row.cells[position])

    def conditions(
        self, positions: Sequence[int], known: dict[str, Feature], file: DataFile
    ) -> list[tuple[Condition, ...]]:
        """Each row's tests in these columns. An input that is not `known` is added to it."""
        cells = {at: [(each := self.written(row, at), each.parsed()) for row in self.rows] for at in positions}
        notation = Notation(file, self.sheet.delimiter, (cell for column in cells.values() for _, cell in column))
        found: list[list[Condition]] = [[] for _ in self.rows]
        named: set[str] = set()
        for position, column in cells.items():
            if (name := self.name(position)) in named:
                raise RulecError(
                    f"{self.sheet.cell(self.header.place, position)}: a second column is named {shown(name)}. "
                    "Join the two, with tests such as [18..65]."
                )
            named.add(name)
            if name not in known:
                known[name] = inferred_feature(name, column, notation)
            for conditions, (written, cell) in zip(found, column, strict=True):
                if not (values := value_set(known[name], written, cell, notation)).is_everything:
                    conditions.append(Condition(name, values))
        return list(map(tuple, found))


def chosen_sheet(sheets: Sequence[Sheet], file: str) -> Sheet:
    filled = [each for each in sheets if not each.is_hidden and any(record.filled for record in each.records)]
    if not filled:
        raise RulecError(f"{file} is an Excel workbook with no filled cell, so it holds no decision table.")
    tables = [each for each in filled if any(len(record.filled) > 1 for record in each.records)] or filled
    likely = [each for each in tables if any(map(_has_test, each.records))] or tables
    if len(filled) > 1:
        others = listing(each.title for each in filled if each is not likely[0])
        note(f"Read the sheet {shown(likely[0].title)} of {file}, and not {others}. For another, move it to the front.")
    return likely[0]


def _has_test(record: Record) -> bool:
    return any(map(looks_like_test, record.cells))


def find_grid(sheet: Sheet, expected: Collection[str] = ()) -> Grid:
    records = [record for record in sheet.records if record.filled]
    limits.TABLE_RULES.require(len(records), sheet.name)
    header = _header(sheet, records, expected)
    records = _unmerged(sheet, [record for record in records if record.place >= header.place])
    width = len(header.cells)
    positions = [at for at, cell in enumerate(header.cells) if cell.strip()]
    rows = [row for row in records[1:] if row.filled != header.filled]
    rows = _without_remarks(sheet, rows, positions)
    for place, cells in rows:
        if len(cells) <= positions[-1] or "".join(cells[width:]).strip():
            raise RulecError(
                f"{sheet.name}, {sheet.row(place)}: {counted(len(cells), 'cell')}, but the header has {width}. Mend "
                f"that row, and quote the cells that hold {shown(sheet.delimiter)}."
            )
    grid = Grid(sheet, header, [Record(place, [*cells, *[""] * width][:width]) for place, cells in rows], positions)
    _require_named(grid)
    _require_values(grid)
    return grid


def _header(sheet: Sheet, records: Sequence[Record], expected: Collection[str]) -> Record:
    first_rule = next((at for at, record in enumerate(records) if len(record.filled) > 1 and _has_test(record)), None)
    above = [each for each in records[:first_rule] if len(each.filled) > 1]
    # The row under a band may have a gap where a name is merged down into it.
    header = find_header([each for each in above if not _is_band(each)] or above, expected)
    if header is None:
        raise RulecError(
            f"{sheet.name} is not a model file, and as a decision table it has no header. Above the rules, name a "
            "column for each input and one for the outcome."
        )
    cells = list(header.cells)
    by_place = {record.place: record.cells for record in records}
    for (top, left), (bottom, _) in sheet.merges:
        if top < header.place <= bottom and top in by_place and left < len(cells):
            cells[left] = by_place[top][left]
    return Record(header.place, cells)


def _is_band(record: Record) -> bool:
    others = [each for each in record.filled if not _BAND.fullmatch(each)]
    return len(others) <= (1 if len(record.filled) > 2 else 0)


def _unmerged(sheet: Sheet, records: Sequence[Record]) -> list[Record]:
    """A merged value holds in each of its cells. A row of one merged cell is a heading, and is left out."""
    cells = {place: list(row) for place, row in records}
    for (top, left), (bottom, right) in sheet.merges:
        if top <= records[0].place or top not in cells or left >= len(cells[top]):
            continue
        text = cells[top][left]
        if (
            right > left
            and top == bottom
            and Record(top, cells[top]).filled == [text.strip()]
            and not _under(sheet, top)
        ):
            note(f"Skipped {sheet.row(top)} of {sheet.name}, as a heading: {shown(text)}.")
            del cells[top]
            continue
        for row in filter(None, map(cells.get, range(top, min(bottom, records[-1].place) + 1))):
            row[left : right + 1] = [text] * len(row[left : right + 1])
    return [Record(*each) for each in cells.items()]


def _under(sheet: Sheet, place: int) -> bool:
    """Whether a cell from a row above is merged into this one."""
    return any(top < place <= bottom for (top, _), (bottom, _) in sheet.merges)


def _without_remarks(sheet: Sheet, rows: list[Record], positions: Sequence[int]) -> list[Record]:
    """Remarks are lone phrases at the left, below the last rule."""
    while rows and len(rows[-1].filled) == 1 and "".join(rows[-1].cells[: positions[0] + 1]).strip():
        remark = rows[-1].filled[0]
        if " " not in remark or looks_like_test(remark):
            break
        note(f"Skipped {sheet.row(rows[-1].place)} of {sheet.name}, as a remark below the table: {shown(remark)}.")
        rows = rows[:-1]
    if not rows:
        raise RulecError(f"{sheet.name} has a header, but no rules below it.")
    return rows


def _require_named(grid: Grid) -> None:
    """Only a first column that counts the rows may have no name."""
    for position in set(range(len(grid.header.cells))).difference(grid.positions):
        filled = [row for row in grid.rows if row.cells[position].strip()]
        is_count = position < grid.positions[0] and all(row.cells[position].strip().isdecimal() for row in filled)
        if filled and not is_count:
            where, text = grid.written(filled[0], position)
            raise RulecError(
                f"{where}: {shown(text)} has no name above it in the header, which is "
                f"{grid.sheet.row(grid.header.place)}. Name its column, as comment if it is one."
            )


def _require_values(grid: Grid) -> None:
    """Such cells read as empty, and so would accept every value."""
    markup, places = grid.sheet.markup, range(grid.header.place, grid.rows[-1].place + 1)
    for rows, cause in (
        (markup.errors, "it holds an error, such as #REF!. Mend it."),
        (markup.uncomputed, "a formula has no stored value. Open the workbook in a spreadsheet program and save it."),
    ):
        if found := [(place, at) for at in grid.positions for place in rows.get(at, ()) if place in places]:
            raise RulecError(f"{grid.sheet.cell(*min(found))}: {cause}")
