"""Between Arrow arrays and numpy or Python ones.

These work on the buffers, because Arrow's own conversions import pandas, which outlasts a small job.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rulec.core.arrays import Floats, Integers, Mask


def to_numpy(array: pa.ChunkedArray, dtype: type[np.number[Any]], null: float) -> NDArray[Any]:
    values = np.empty(len(array), dtype)
    start = 0
    for chunk in filter(len, array.chunks):
        validity, data = chunk.buffers()
        end = chunk.offset + len(chunk)
        part = values[start : start + len(chunk)]
        part[:] = np.frombuffer(data, dtype, end)[chunk.offset :]
        if chunk.null_count:
            valid = np.unpackbits(np.frombuffer(validity, np.uint8), count=end, bitorder="little")
            part[valid[chunk.offset :] == 0] = null
        start += len(chunk)
    return values


def to_floats(array: pa.ChunkedArray) -> Floats:
    return to_numpy(array.cast(pa.float64(), safe=False), np.float64, np.nan)


def to_mask(array: pa.ChunkedArray) -> Mask:
    return to_numpy(array.cast(pa.int8()), np.int8, 0).view(np.bool_)


def from_cells(cells: Sequence[str]) -> pa.ChunkedArray:
    """An empty cell is null."""
    encoded = [cell.encode() for cell in cells]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    validity = np.packbits(np.diff(offsets) > 0, bitorder="little")
    buffers = [pa.py_buffer(each) for each in (validity, offsets, b"".join(encoded))]
    return pa.chunked_array([pa.Array.from_buffers(pa.string(), len(cells), buffers)])


def factorize(array: pa.ChunkedArray) -> tuple[Integers, pa.ChunkedArray]:
    """Each row's position among the distinct values, -1 for null, and those values in order of appearance."""
    if array.null_count == len(array):
        return np.full(len(array), -1, np.int32), array.slice(0, 0)
    chunks = pc.dictionary_encode(array).chunks
    codes = to_numpy(pa.chunked_array([chunk.indices for chunk in chunks]), np.int32, -1)
    return codes, pa.chunked_array([chunks[-1].dictionary])
