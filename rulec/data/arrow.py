"""Arrow arrays to numpy ones."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rulec.core.arrays import Integers


def to_numpy(array: pa.ChunkedArray, dtype: type[np.number[Any]], null: float) -> NDArray[Any]:
    """Reads the buffers directly, because Arrow's own conversion imports pandas, which outlasts a small job."""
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


def factorize(array: pa.ChunkedArray) -> tuple[Integers, list[Any]]:
    """The distinct values in order of appearance, and each row's position among them, -1 for null."""
    if array.null_count == len(array):
        return np.full(len(array), -1, np.int32), []
    chunks = pc.dictionary_encode(array).chunks
    codes = to_numpy(pa.chunked_array([chunk.indices for chunk in chunks]), np.int32, -1)
    return codes, chunks[-1].dictionary.to_pylist()
