"""Finds the header among the first rows of a grid, and tells a header from a row of data."""

from collections.abc import Collection, Sequence
from itertools import islice
from typing import NamedTuple

from rulec.core.errors import RulecError, listing, warn
from rulec.core.schema import folded
from rulec.data.cleaning.notation import is_missing_mark, is_value

HEAD_ROWS = 200
NO_HEADER = "If it has no header, give --no-header, and call its columns x0, x1 and so on."
_TELLING_COLUMNS = 200


class Record(NamedTuple):
    place: int
    cells: Sequence[str]

    @property
    def filled(self) -> list[str]:
        return [cell for cell in map(str.strip, self.cells) if cell]


def head_of(records: Sequence[Record]) -> list[Record]:
    return list(islice((record for record in records if record.filled), HEAD_ROWS))


def column_of(records: Sequence[Record], position: int) -> list[str]:
    """Its filled cells."""
    return [cell for _, cells in records if position < len(cells) and (cell := cells[position].strip())]


def names_found(record: Record, expected: Collection[str]) -> int:
    return len(set(map(folded, record.cells)) & set(map(folded, expected)))


def find_header(records: Sequence[Record], expected: Collection[str]) -> Record | None:
    """Of the rows that hold most of the expected names, the first that is about as wide as any."""
    head, names = head_of(records), set(map(folded, expected))
    found = [len(names.intersection(map(folded, record.cells))) for record in head]
    most = max(found, default=0)
    candidates = [record for record, count in zip(head, found, strict=True) if count == most]
    # A column of row names has no name itself.
    widths = [len(record.filled) + (not record.cells[0].strip()) for record in candidates]
    return next((record for record, width in zip(candidates, widths, strict=True) if width > 0.7 * max(widths)), None)


def doubt_header(header: Record, head: Sequence[Record], expected: Collection[str], where: str) -> bool:
    """Whether the header looks like one more row. An expected name that was found in such a row is reported."""
    others = [record for record in head if record.cells != header.cells and len(record.cells) == len(header.cells)]
    names = set(map(folded, expected))
    values, recurring = [], []
    for position, cell in enumerate(map(str.strip, header.cells[:_TELLING_COLUMNS])):
        column = [each for each in column_of(others, position) if not is_missing_mark(each)]
        if is_missing_mark(cell) or not column:
            continue
        if is_value(cell):
            values.append(cell)
        elif all(map(is_value, column)):
            return False
        if cell in column and len(set(column)) > 1:
            recurring.append(cell)
    like_data = {*values, *recurring}
    cells = [cell for cell in header.filled[:_TELLING_COLUMNS] if not is_missing_mark(cell)]
    found = {cell for cell in header.filled if folded(cell) in names}
    if 2 * sum(cell in like_data for cell in cells) <= len(cells) or not found <= like_data:
        return False
    is_below_rows = any(place < header.place and any(map(is_value, row)) for place, row in others)
    if _count_up(values) and like_data == set(values) and not is_below_rows:
        return False
    message = (
        f"{where} was taken for the header, but looks like a row of data: {listing(header.filled, 4)}. {NO_HEADER}"
    )
    if found and (is_below_rows or found.intersection(recurring)):
        raise RulecError(message)
    if found or not expected:
        warn(message)
    return True


def _count_up(cells: Sequence[str]) -> bool:
    """As years do, and the names that pandas gives to unnamed columns."""
    if len(cells) < 2 or not cells[0].isdecimal():
        return False
    return list(cells) == [str(int(cells[0]) + step) for step in range(len(cells))]
