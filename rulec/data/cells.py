"""Text cells to columns."""

import re

import pyarrow as pa

from rulec.core.schema import Kind
from rulec.data.arrow import factorize
from rulec.data.convert import categories, convert, presence, read_distinct, spread
from rulec.data.table import Column, OrderedColumn

_NUMBER = re.compile(r"[+-]?((0|[1-9]\d{0,14})(\.\d*)?|\.\d+)([eE][+-]?\d+)?")


def infer_cells(array: pa.ChunkedArray) -> Kind:
    words = {cell for cell in factorize(array)[1] if cell}
    if words and {word.lower() for word in words} <= {"true", "false"}:
        return Kind.BOOLEAN
    return Kind.NUMBER if all(map(_NUMBER.fullmatch, words)) else Kind.TEXT


def convert_cells(array: pa.ChunkedArray, kind: Kind) -> Column:
    codes, distinct = factorize(array)
    if kind is Kind.NUMBER:
        return OrderedColumn(spread(codes, read_distinct(codes, distinct, float)))
    return presence(categories(codes, distinct)) if kind is Kind.ANY else convert(array, kind)
