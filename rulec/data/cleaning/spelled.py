"""A column of text cells read as numbers or dates, and the choice between their two conventions."""

import re
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rulec.core.arrays import Floats, Integers, Mask
from rulec.core.cleaning import AS_IT_STANDS, BOOLEANS, PLAIN_NUMBER, Cleaning
from rulec.core.errors import RulecError, note, shown
from rulec.core.numbers import format_number
from rulec.core.schema import Kind, date_of
from rulec.data.cleaning.notation import (
    UNREADABLE,
    Reading,
    is_missing_mark,
    is_readable,
    read_date,
    read_number,
)
from rulec.data.cleaning.recorded import text_reader
from rulec.data.sources.arrow import factorize, to_floats, to_mask
from rulec.data.sources.datafile import DATE_ORDERS, DECIMAL_MARKS
from rulec.data.sources.grid import GridSource
from rulec.data.sources.source import Batch

_LIKE_THOUSANDS = r"^[+-]?[1-9][0-9]{0,2}\.[0-9]{3}$"
# A column with more kinds of word than this, on more than this share of its rows, is plainly text.
FEW_WORDS, WORD_SHARE = 5, 0.1


@dataclass(frozen=True)
class DistinctCells:
    """A column as its distinct cells. `codes` are the rows' positions among them, -1 for an empty cell."""

    codes: Integers
    distinct: pa.ChunkedArray

    @cached_property
    def counts(self) -> Integers:
        return np.bincount(self.codes + 1, minlength=len(self.distinct) + 1)[1:]

    def text(self, code: int | np.integer) -> str:
        return str(self.distinct[int(code)].as_py())

    def matching(self, pattern: str) -> Mask:
        return to_mask(pc.match_substring_regex(self.distinct, pattern))

    def rows(self, chosen: Mask) -> Integers:
        return np.flatnonzero(np.append(chosen, False)[self.codes])


@dataclass(frozen=True)
class Spelled:
    """For each distinct cell: its value under both conventions, and whether it is a stray word."""

    cells: DistinctCells
    kind: Kind
    readings: Floats
    strays: Mask

    @cached_property
    def readable(self) -> Mask:
        return np.asarray(~np.isnan(self.readings).all(axis=0))

    @property
    def doubts(self) -> Mask:
        return np.asarray(~np.isnan(self.readings).any(axis=0) & (self.readings[0] != self.readings[1]))

    @property
    def votes(self) -> set[int]:
        """The conventions that some cell alone fits."""
        return {side for side in (0, 1) if (self.readable & np.isnan(self.readings[1 - side])).any()}

    def values(self, side: int) -> Floats:
        return np.asarray(np.where(np.isnan(self.readings[side]), self.readings[1 - side], self.readings[side]))


def spell_out(
    cells: DistinctCells,
    kind: Kind,
    missing: Collection[str],
    cleaning: Cleaning = AS_IT_STANDS,
    *,
    may_give_up: bool = False,
) -> Spelled:
    """With `may_give_up`, it stops at plain text and counts all that is left as stray."""
    readings = np.full((2, len(cells.distinct)), np.nan)
    strays = np.ones(len(cells.distinct), np.bool_)
    others, spellings = cells.distinct, dict(cleaning.spellings)
    if kind is Kind.NUMBER:
        is_plain = pc.match_substring_regex(cells.distinct, PLAIN_NUMBER)
        for text in (*cleaning.missing, *spellings):
            if re.fullmatch(PLAIN_NUMBER, text):
                is_plain = pc.and_(is_plain, pc.not_equal(cells.distinct, text))
        strays, others = ~to_mask(is_plain), cells.distinct.filter(pc.invert(is_plain))
        readings[:, ~strays] = to_floats(cells.distinct.filter(is_plain))
        readings[1, cells.matching(r"\.")] = np.nan
        grouped = cells.matching(_LIKE_THOUSANDS)
        readings[1, grouped] = np.round(readings[0, grouped] * 1000)
    readers: dict[Kind, Callable[[str], Reading]] = {
        Kind.NUMBER: read_number,
        Kind.DATE: partial(read_date, first_year=cleaning.first_year),
        Kind.BOOLEAN: _read_boolean,
    }
    read = _guided(readers[kind], kind, cleaning) if cleaning else readers[kind]
    words = word_rows = 0
    for code, text in zip(np.flatnonzero(strays).tolist(), (cell.as_py() for cell in others), strict=True):
        bare = cleaning.prepared(text)
        if text.strip() in missing or bare in cleaning.missing:
            strays[code] = False
        elif bare in spellings:
            readings[:, code], strays[code] = spellings[bare], False
        elif is_missing_mark(text):
            strays[code] = False
        elif is_readable(reading := read(text)):
            readings[:, code], strays[code] = reading, False
        else:
            words, word_rows = words + 1, word_rows + cells.counts[code]
            if may_give_up and words > FEW_WORDS and word_rows > WORD_SHARE * len(cells.codes):
                break
    return Spelled(cells, kind, readings, strays)


def _guided(read: Callable[[str], Reading], kind: Kind, cleaning: Cleaning) -> Callable[[str], Reading]:
    """The record adds signs and formats. Both conventions stay open, so that a file in the other one is noticed."""
    signs = [each for each in cleaning.without if each not in DECIMAL_MARKS]
    # A number that means missing is no stray word, and is taken out later.
    read_recorded = text_reader(kind, replace(cleaning, missing=()))

    def guided(text: str) -> Reading:
        # Emitted code would take such a cell for missing with no error, so nothing else may be made of it here.
        if cleaning.is_lenient and read_recorded(text) is None:
            return UNREADABLE
        bare = text = cleaning.prepared(text)
        for sign in signs:
            bare = bare.replace(sign, "")
        reading = next(filter(is_readable, map(read, (text, bare))), (np.nan, np.nan))
        if kind is Kind.DATE or not is_readable(reading):
            with suppress(ValueError):
                if (value := read_recorded(text)) is not None and value not in reading:
                    return float(value), float(value)
        return reading

    return guided


def _read_boolean(text: str) -> tuple[float, float]:
    value = float(BOOLEANS.get(text.strip().lower(), np.nan))
    return value, value


def show_value(value: float, kind: Kind) -> str:
    if value != value:
        return "missing"
    if kind is Kind.BOOLEAN:
        return str(bool(value)).lower()
    return date_of(value).isoformat() if kind is Kind.DATE else format_number(value)


class Conventions:
    """Settles cells such as 1,234 and 03/04/2024: by the user's option, the column, the rules' record or the file."""

    def __init__(self, source: GridSource) -> None:
        self._source = source
        self._votes: dict[tuple[str, Kind], set[int]] = {}
        self._assumed: dict[str, int] = {}
        self._in_doubt: set[str] = set()
        self._misfits: dict[str, str] = {}
        self.departures: dict[str, str] = {}

    @cached_property
    def _file_mark(self) -> str | None:
        """The decimal mark that the first rows show, if they show just one."""
        sample = [cell for _, cells in self._source.head for cell in cells if "," in cell or "." in cell]
        readings = map(read_number, sample[:5000])
        marks = {"." if point == point else "," for point, comma in readings if (point == point) != (comma == comma)}
        return marks.pop() if len(marks) == 1 else None

    @cached_property
    def point_is_decimal(self) -> bool:
        """Whether 1.234 is taken at face value, unless its own column says otherwise."""
        delimiter = self._source.delimiter
        mark = self._source.file.decimal or ("." if delimiter == "," else self._file_mark)
        return mark == "." or (mark is None and delimiter != ";")

    def side(self, batch: Batch, name: str, spelled: Spelled, recorded: int | None) -> int:
        """Which of the two readings holds for the cells that have both."""
        file, is_date = self._source.file, spelled.kind is Kind.DATE
        choices, given = (DATE_ORDERS, file.date_order) if is_date else (DECIMAL_MARKS, file.decimal)
        if recorded is not None and (odd := spelled.readable & np.isnan(spelled.readings[recorded])).any():
            self.departures.setdefault(name, spelled.cells.text(np.argmax(odd)))
        if given:
            self._require_fit(batch, name, spelled, choices.index(given))
            return choices.index(given)
        votes = self._votes.setdefault((name, spelled.kind), set())
        votes |= spelled.votes
        doubts = np.flatnonzero(spelled.doubts)
        if not len(doubts):
            return 0
        if not votes and name not in self._assumed:
            votes |= self._votes_further_on(name, spelled.kind)
        if len(votes) == 1:
            return next(iter(votes))
        if not votes and (side := self._assumption(name, spelled, recorded)) is not None:
            self._assumed[name] = side
            return side
        first, second = (show_value(value, spelled.kind) for value in spelled.readings[:, doubts[0]])
        option = "--date-order" if is_date else "--decimal"
        raise RulecError(
            f"{self._source.name}: {shown(spelled.cells.text(doubts[0]))} in column {shown(name)} can be {first} or "
            f"{second}{', and the column is written both ways' if votes else ''}. "
            f"Give {option} '{choices[0]}' for the first, or {option} '{choices[1]}' for the second."
        )

    def _require_fit(self, batch: Batch, name: str, spelled: Spelled, side: int) -> None:
        """A cell that fits only the other convention shows that the option is wrong for its column."""
        source, is_date = self._source, spelled.kind is Kind.DATE
        if spelled.doubts.any():
            self._in_doubt.add(name)
        misfits = spelled.readable & np.isnan(spelled.readings[side])
        if misfits.any() and name not in self._misfits:
            row = spelled.cells.rows(misfits)[0]
            option = f"--date-order {DATE_ORDERS[side]}" if is_date else f"--decimal '{DECIMAL_MARKS[side]}'"
            self._misfits[name] = (
                f"{source.name}, {source.locate(batch.places_of([row]))}: "
                f"{shown(spelled.cells.text(spelled.cells.codes[row]))} in column {shown(name)} does not fit {option}. "
                "Correct the option, or write the column one way."
            )
        # The decimal mark matters only where it settles a cell, and a workbook's stored numbers have a point anyway.
        if name in self._misfits and (is_date or (name in self._in_doubt and source.delimiter)):
            raise RulecError(self._misfits[name])

    def _votes_further_on(self, name: str, kind: Kind) -> set[int]:
        for batch in self._source.batches([name]):
            if votes := spell_out(DistinctCells(*factorize(batch.columns[name])), kind, ()).votes:
                return votes
        return set()

    def _assumption(self, name: str, spelled: Spelled, recorded: int | None) -> int | None:
        if name in self._assumed:
            return self._assumed[name]
        code = np.argmax(spelled.doubts)
        example = spelled.cells.text(code)
        if spelled.kind is Kind.DATE:
            by_dots = 0 if re.match(r"\s*\d+\.", example) else None
            side, option = by_dots if recorded is None else recorded, "--date-order"
        elif self.point_is_decimal and not recorded and not (spelled.doubts & spelled.cells.matching(",")).any():
            return 0
        else:
            sides = {recorded, DECIMAL_MARKS.index(self._file_mark) if self._file_mark else None} - {None}
            side, option = sides.pop() if len(sides) == 1 else None, "--decimal"
        if side is not None:
            value = show_value(spelled.readings[side, code], spelled.kind)
            note(
                f"Read {shown(example)} in column {shown(name)} as {value}. If that is wrong, give {option}.",
                quoting=[shown(example), value],
            )
        return side
