"""Typed Arrow values to columns, taken as they are."""

from collections.abc import Callable, Collection, Sequence
from datetime import datetime
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rulec.core.arrays import Floats, Integers, Mask
from rulec.core.errors import RulecError, note, shown
from rulec.core.schema import Kind, day_number
from rulec.data.sources.arrow import factorize, to_floats, to_mask
from rulec.data.sources.memory import text_of
from rulec.data.sources.source import Batch, Source
from rulec.data.table import CategoryColumn, Column, OrderedColumn, categories

LARGEST_EXACT_INTEGER = 2**53


class ColumnReader:
    """Reads one source's columns. `cleaned` has an example for each column whose values it changed."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.cleaned: dict[str, str] = {}

    def infer(self, batch: Batch, name: str) -> tuple[Kind, Column] | None:
        """None for a column that rules cannot test."""
        kind = natural_kind(batch.columns[name])
        return None if kind is None else (kind, self.read(batch, name, kind))

    def read(self, batch: Batch, name: str, kind: Kind, known: Collection[object] = ()) -> Column:
        array = _decoded(batch.columns[name])
        stored = array.type
        if kind is Kind.ANY:
            return presence(to_mask(pc.is_null(array, nan_is_null=True)))
        if kind is Kind.NUMBER and (pa.types.is_integer(stored) or pa.types.is_floating(stored)):
            return OrderedColumn(to_floats(array))
        if kind is Kind.DATE and (pa.types.is_date(stored) or pa.types.is_timestamp(stored)):
            return OrderedColumn(to_floats(array.cast(pa.date32(), safe=False).cast(pa.int32())))
        codes, distinct = self.distinct(batch, name, known)
        values = []
        for code, value in enumerate(distinct):
            try:
                values.append(None if value != value else _READERS[kind](value))
            except (ValueError, TypeError, KeyError, OverflowError):
                place = self.source.locate(batch.places_of([int(np.argmax(codes == code))]))
                raise RulecError(
                    f"{self.source.name}, {place}: {shown(value)} in column {shown(name)} is not a {kind}. "
                    "Mend it, or make it missing."
                ) from None
        return OrderedColumn(spread(codes, values)) if kind.is_ordered else categories(codes, values)

    def distinct(self, batch: Batch, name: str, known: Collection[object]) -> tuple[Integers, list[object]]:
        """Each row's position among the distinct values, -1 for null, and those values."""
        array = _decoded(batch.columns[name])
        if natural_kind(array) is None:
            raise RulecError(
                f"Column {shown(name)} holds values of type {array.type}. Give numbers, text, booleans or dates."
            )
        codes, distinct = factorize(array)
        return codes, distinct.to_pylist()

    def note_cleaning(self, names: Collection[str]) -> None:
        if cleaned := [f"\n  {shown(name)}: {self.cleaned[name]}" for name in names if name in self.cleaned]:
            note(f"Cleaned these columns. Emitted code cleans nothing, so give it clean values.{''.join(cleaned)}")

    def report(self, names: Collection[str]) -> None:
        """Warn of what was wrong with these columns, once all batches are read. Typed values are right or refused."""


def natural_kind(array: pa.ChunkedArray) -> Kind | None:
    """None for a type that rules cannot test, such as a duration."""
    stored = array.type.value_type if pa.types.is_dictionary(array.type) else array.type
    if pa.types.is_boolean(stored):
        return Kind.BOOLEAN
    if pa.types.is_integer(stored) or (pa.types.is_decimal(stored) and stored.scale == 0):
        extremes = pc.min_max(_decoded(array)).as_py().values()
        # As doubles, neighbouring long codes would become one value.
        return Kind.TEXT if any(abs(value or 0) > LARGEST_EXACT_INTEGER for value in extremes) else Kind.NUMBER
    if pa.types.is_floating(stored) or pa.types.is_decimal(stored) or pa.types.is_null(stored):
        return Kind.NUMBER
    if pa.types.is_date(stored) or pa.types.is_timestamp(stored):
        return Kind.DATE
    return Kind.TEXT if stored in (pa.string(), pa.large_string(), pa.string_view()) else None


def _decoded(array: pa.ChunkedArray) -> pa.ChunkedArray:
    stored = array.type.value_type if pa.types.is_dictionary(array.type) else array.type
    if stored == pa.string_view():
        stored = pa.large_string()
        if pa.types.is_dictionary(array.type):
            array = array.cast(pa.dictionary(array.type.index_type, stored))
    return array.cast(pa.float64() if pa.types.is_float16(stored) else stored)


def spread(codes: Integers, values: Sequence[float | None] | Floats) -> Floats:
    return np.append(np.asarray(values, dtype=np.float64), np.nan)[codes]


def presence(missing: Mask) -> CategoryColumn:
    return CategoryColumn(-missing.astype(np.int32), ("present",))


_READERS: dict[Kind, Callable[[Any], Any]] = {
    Kind.NUMBER: float,
    Kind.TEXT: text_of,
    Kind.DATE: lambda value: day_number(datetime.fromisoformat(value)),
    Kind.BOOLEAN: lambda value: {"true": True, "1": True, "false": False, "0": False}[text_of(value).lower()],
}
