"""Typed Arrow values to columns, taken as they are."""

import math
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rulec.core.arrays import Floats, Integers
from rulec.core.schema import Kind, day_number
from rulec.core.values import Category
from rulec.data.arrow import factorize, to_numpy
from rulec.data.memory import text_of
from rulec.data.table import CategoryColumn, Column, OrderedColumn

LARGEST_EXACT_INTEGER = 2**53


class UnfitValue(Exception):
    """A value that is not of the kind asked for. The reader adds the column and the place."""

    def __init__(self, row: int, value: object, advice: str = "") -> None:
        self.row, self.value, self.advice = row, value, advice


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


def convert(array: pa.ChunkedArray, kind: Kind) -> Column:
    array = _decoded(array)
    stored = array.type
    if kind is Kind.ANY:
        return presence(convert(array, natural_kind(array) or Kind.TEXT))
    if kind is Kind.NUMBER and (pa.types.is_integer(stored) or pa.types.is_floating(stored)):
        return OrderedColumn(to_numpy(array.cast(pa.float64(), safe=False), np.float64, math.nan))
    if kind is Kind.DATE and (pa.types.is_date(stored) or pa.types.is_timestamp(stored)):
        days = array.cast(pa.date32(), safe=False).cast(pa.int32())
        return OrderedColumn(to_numpy(days.cast(pa.float64()), np.float64, math.nan))
    codes, distinct = factorize(array)
    values = read_distinct(codes, distinct, _READERS[kind])
    return OrderedColumn(spread(codes, values)) if kind.is_ordered else categories(codes, values)


def _decoded(array: pa.ChunkedArray) -> pa.ChunkedArray:
    stored = array.type.value_type if pa.types.is_dictionary(array.type) else array.type
    if stored == pa.string_view():
        stored = pa.large_string()
        if pa.types.is_dictionary(array.type):
            array = array.cast(pa.dictionary(array.type.index_type, stored))
    return array.cast(stored)


def read_distinct(codes: Integers, distinct: Sequence[Any], read: Callable[[Any], Any]) -> list[Any]:
    """Reads each distinct value once. None is missing."""
    values = []
    for code, value in enumerate(distinct):
        try:
            values.append(None if value != value else read(value))
        except (ValueError, TypeError, KeyError):
            raise UnfitValue(int(np.argmax(codes == code)), value) from None
    return values


def spread(codes: Integers, values: Sequence[float | None]) -> Floats:
    return np.array([*values, None], dtype=np.float64)[codes]


def categories(codes: Integers, values: Sequence[Category | None]) -> CategoryColumn:
    levels = sorted({value for value in values if value is not None})
    positions: dict[Category | None, int] = {level: position for position, level in enumerate(levels)}
    return CategoryColumn(
        np.array([positions.get(each, -1) for each in (*values, None)], np.int32)[codes], tuple(levels)
    )


def presence(column: Column) -> CategoryColumn:
    return CategoryColumn(-column.missing.astype(np.int32), ("present",))


_READERS: dict[Kind, Callable[[Any], Any]] = {
    Kind.NUMBER: float,
    Kind.TEXT: text_of,
    Kind.DATE: lambda value: day_number(datetime.fromisoformat(value)),
    Kind.BOOLEAN: lambda value: {"true": True, "1": True, "false": False, "0": False}[text_of(value).lower()],
}
