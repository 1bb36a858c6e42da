"""Text cells to typed columns. This is the only place where values are cleaned."""

import unicodedata
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rulec.core.arrays import Floats, Integers
from rulec.core.cleaning import AS_IT_STANDS, PLAIN_NUMBER, Cleaning
from rulec.core.errors import RulecError, counted, listing, shown, warn
from rulec.core.schema import Kind
from rulec.data.cleaning.convert import ColumnReader, presence, spread
from rulec.data.cleaning.notation import UNIT, is_number, read_number
from rulec.data.cleaning.spelled import (
    FEW_WORDS,
    WORD_SHARE,
    Cells,
    Conventions,
    Spelled,
    show_value,
    spell_out,
)
from rulec.data.sources.arrow import factorize, to_floats
from rulec.data.sources.grid import GridSource
from rulec.data.sources.source import Batch
from rulec.data.table import CategoryColumn, Column, OrderedColumn, categories

_STRAY_SHARE = 0.01
_FEW_VALUES = 20
_CODE = r"^\s*(0[0-9]+|[+-]?[0-9]{17,}|[+-]?9[0-9]{15})\s*$"
_AS_EMITTED_CODE_READS = {
    Kind.NUMBER: PLAIN_NUMBER,
    Kind.DATE: r"^\d{4}-\d\d-\d\d$",
    Kind.BOOLEAN: r"^(?i:true|false)$",
}


@dataclass
class _Strays:
    kind: Kind
    count: int = 0
    words: list[str] = field(default_factory=list)
    places: list[int] = field(default_factory=list)


class CellReader(ColumnReader):
    def __init__(self, source: GridSource) -> None:
        super().__init__(source)
        self._conventions = Conventions(source)
        self._missing = {mark.strip() for mark in source.file.missing}
        side = int(source.file.decimal == ",")
        self._missing_numbers = [read_number(mark)[side] for mark in self._missing if is_number(mark)]
        self._strays: dict[str, _Strays] = {}
        self._has_values: set[str] = set()
        self._stores_percentages = source.stores_percentages
        self._percentages: dict[str, str] = {}

    def infer(self, batch: Batch, name: str) -> tuple[Kind, Column]:
        array = batch.columns[name]
        numbers = self._plain_numbers(array)
        if numbers is not None and not _holds_codes(array, numbers):
            return Kind.NUMBER, OrderedColumn(numbers)
        cells = Cells(*factorize(array))
        if cells.matching("[0-9０-９]").any():
            has_codes = cells.matching(_CODE).any() and not cells.matching(r"\d[.,]\d*[1-9]").any()
            kinds = [Kind.DATE] if has_codes else [Kind.NUMBER, Kind.DATE]
        else:
            kinds = [Kind.BOOLEAN] * bool(cells.matching(r"^\s*(?i:true|false)\s*$").any())
        for kind in kinds:
            spelled = spell_out(cells, kind, self._missing, may_give_up=True)
            if self._fits(name, spelled):
                return kind, self._column(batch, name, spelled)
        return Kind.TEXT, self._text(name, cells, ())

    def _fits(self, name: str, spelled: Spelled) -> bool:
        cells = spelled.cells
        values, words = int(spelled.readable.sum()), int(spelled.strays.sum())
        stray_rows = cells.counts[spelled.strays].sum()
        share = stray_rows / max(1, stray_rows + cells.counts[spelled.readable].sum())
        if spelled.kind is Kind.BOOLEAN:
            return not words and not (spelled.readable & ~cells.matching("(?i)true|false")).any()
        if spelled.kind is Kind.DATE and (spelled.readable & cells.matching(r"^\s*\d+\s*$")).any():
            return False
        if values <= _FEW_VALUES:
            # As in 2, 3, 4, 5more.
            is_scale = (spelled.strays & cells.matching(r"\d|[<>]")).any()
            return values > 0 and share <= _STRAY_SHARE and not is_scale
        if share <= 1.5 * _STRAY_SHARE or stray_rows <= 2:
            return True
        if share > WORD_SHARE and words > FEW_WORDS:
            return False
        word = cells.text(np.argmax(cells.counts * spelled.strays)).strip()
        forcing = f"--numeric {shown(name)} to do so with every word, " * (spelled.kind is Kind.NUMBER)
        raise RulecError(
            f"{self.source.name}: column {shown(name)} holds {spelled.kind}s, but {share:.0%} of it is words such as "
            f"{shown(word)}. Give --missing {shown(word)} to count that as missing, {forcing}"
            f"or --categorical {shown(name)} to keep it all as text."
        )

    def read(
        self, batch: Batch, name: str, kind: Kind, known: Collection[object] = (), cleaning: Cleaning = AS_IT_STANDS
    ) -> Column:
        array = batch.columns[name]
        if kind is Kind.NUMBER and (numbers := self._plain_numbers(array)) is not None:
            self._has_values.add(name)
            return OrderedColumn(numbers)
        cells = Cells(*factorize(array))
        if kind is Kind.TEXT:
            return self._text(name, cells, known)
        if kind is Kind.ANY:
            return presence(self._text(name, cells, ()).missing)
        return self._column(batch, name, spell_out(cells, kind, self._missing))

    def distinct(self, batch: Batch, name: str, known: Collection[object]) -> tuple[Integers, list[object]]:
        column = self._text(name, Cells(*factorize(batch.columns[name])), known)
        return column.codes, list(column.levels)

    def _plain_numbers(self, array: pa.ChunkedArray) -> Floats | None:
        """The quick way, for a column that needs no cleaning."""
        if self._conventions.point_is_decimal and not self._missing:
            with suppress(pa.ArrowInvalid):
                return to_floats(array)
        return None

    def _text(self, name: str, cells: Cells, known: Collection[object]) -> CategoryColumn:
        """A cell that is a `known` category as it stands is left alone."""
        texts: list[str | None] = []
        for cell in cells.distinct.to_pylist():
            text = cell if cell in known else unicodedata.normalize("NFC", cell.replace("\xa0", " ")).strip()
            texts.append(None if not text or text in self._missing else text)
            if texts[-1] != cell and name not in self.cleaned:
                self.cleaned[name] = f"{shown(cell)} as {shown(text) if texts[-1] else 'missing'}"
        return categories(cells.codes, texts)

    def _column(self, batch: Batch, name: str, spelled: Spelled) -> Column:
        cells, kind = spelled.cells, spelled.kind
        values = spelled.values(self._conventions.side(batch, name, spelled))
        changed = ~cells.matching(_AS_EMITTED_CODE_READS[kind])
        if kind is Kind.NUMBER:
            values[np.isin(values, self._missing_numbers)] = np.nan
            changed |= values != spelled.readings[0]
            _warn_of_mixed_units(name, spelled)
            if len(percent := np.flatnonzero(~np.isnan(values) & cells.matching("[%％]"))):
                example = f"{shown(cells.text(percent[0]))} is read as {show_value(values[percent[0]], kind)}"
                self._percentages.setdefault(name, example)
        if changed.any():
            code = np.argmax(changed)
            self.cleaned.setdefault(name, f"{shown(cells.text(code))} as {show_value(values[code], kind)}")
        self._count_strays(batch, name, spelled)
        if kind is Kind.BOOLEAN:
            return categories(cells.codes, [None if value != value else bool(value) for value in values])
        return OrderedColumn(spread(cells.codes, values))

    def _count_strays(self, batch: Batch, name: str, spelled: Spelled) -> None:
        if spelled.readable.any():
            self._has_values.add(name)
        if not spelled.strays.any():
            return
        rows = spelled.cells.rows(spelled.strays)
        strays = self._strays.setdefault(name, _Strays(spelled.kind))
        strays.count += len(rows)
        strays.places = (strays.places + batch.places_of(rows[:8]))[:8]
        words = map(spelled.cells.text, np.flatnonzero(spelled.strays)[:3])
        strays.words = list(dict.fromkeys([*strays.words, *words]))[:3]
        if name not in self._has_values and strays.count > 1:
            advice = "give --missing for a word that means no value"
            if strays.words[0].lower() in ("true", "false"):
                advice = f"import the model again with --boolean {shown(name)}"
            raise RulecError(
                f"{self.source.name}, {self.source.locate(strays.places[:1])}: column {shown(name)} must hold "
                f"{strays.kind}s, but has only cells such as {shown(strays.words[0])}. Check that it is the right "
                f"column, or {advice}."
            )

    def report(self, names: Collection[str]) -> None:
        self._warn_of_percentages(sorted(names))
        for name, strays in self._strays.items():
            if name in names:
                warn(
                    f"Column {shown(name)} has {counted(strays.count, 'cell')} with no {strays.kind}, counted as "
                    f"missing: {listing(strays.words)} on {self.source.locate(strays.places, strays.count)}."
                )

    def _warn_of_percentages(self, names: Sequence[str]) -> None:
        """A sheet and its CSV export differ a hundredfold, and rules do not record which they were made from."""
        if written := [name for name in names if name in self._percentages]:
            warn(
                f"The percentages in {listing(written)} are text, so {self._percentages[written[0]]}. A workbook "
                "stores 51% as 0.51, so rules that fit the one are wrong for the other. Use one form throughout."
            )
        if stored := list(filter(self._stores_percentages, names)):
            warn(
                f"The percentages in {listing(stored)} are read as the workbook stores them: 51% is 0.51. Saved as "
                "CSV, 51% is read as 51, so rules that fit the one are wrong for the other. Use one form throughout."
            )


def _holds_codes(array: pa.ChunkedArray, numbers: Floats) -> bool:
    """Whether reading the cells as numbers would lose leading zeros or last digits."""
    if (np.floor(numbers[:1000]) < numbers[:1000]).any():
        return False
    return bool(pc.any(pc.match_substring_regex(array, _CODE)).as_py())


def _warn_of_mixed_units(name: str, spelled: Spelled) -> None:
    marked = np.flatnonzero(spelled.readable & spelled.cells.matching(UNIT.pattern))
    units = sorted({unit for code in marked[:10_000] for unit in UNIT.findall(spelled.cells.text(code))})
    if len(units) > 1:
        warn(f"Column {shown(name)} mixes {listing(units)}. The signs are dropped, and nothing is converted.")
