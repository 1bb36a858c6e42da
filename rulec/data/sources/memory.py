"""Tables that are already in memory: frames, arrays, dicts of columns and lists of rows."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime
from typing import Any

import numpy as np
import pyarrow as pa

from rulec.core.arrays import Mask
from rulec.core.errors import RulecError, shown
from rulec.data.sources.arrow import to_mask
from rulec.data.sources.source import Batch, Source


class MemorySource(Source):
    """Converts a column only when it is asked for."""

    name = "the data"
    is_file = False
    is_pandas = False

    def __init__(self, columns: Iterable[str], rows: int, column_at: Callable[[int], Any]) -> None:
        self.columns, self.rows, self._column_at = tuple(columns), rows, column_at

    def batches(self, columns: Sequence[str]) -> Iterator[Batch]:
        positions = {name: position for position, name in enumerate(self.columns)}
        arrays, typed = {}, {}
        for name in columns:
            values = self._column_at(positions[name])
            arrays[name] = array = as_arrow(values)
            if array.type == pa.string() and _mixes_types(values, array):
                typed[name] = typed_rows(values, array)
        yield Batch(arrays, self.rows, typed=typed)


def _mixes_types(values: Any, array: pa.ChunkedArray) -> bool:
    if not isinstance(values, list | tuple) and str(getattr(values, "dtype", "")) != "object":
        return False
    texts = sum(count for held, count in Counter(map(type, values)).items() if issubclass(held, str))
    return bool(texts + array.null_count < len(array))


def typed_rows(values: Iterable[Any], array: pa.ChunkedArray) -> Mask:
    """Which values were not text before they went into this array of text."""
    return np.array([not isinstance(value, str) for value in values], np.bool_) & to_mask(array.is_valid())


def positional_names(count: int) -> list[str]:
    return [f"x{index}" for index in range(count)]


def collected(data: Any) -> Any:
    """Runs the query of a Polars LazyFrame. Each run may give the rows in another order, so a job must use one."""
    return data.collect() if type(data).__name__ == "LazyFrame" else data


def memory_source(data: Any, declared: Sequence[str] = ()) -> MemorySource:
    """`declared` are the inputs of a rule set, which name the columns of an array that has no names of its own."""
    data = collected(data)
    if hasattr(data, "iloc") and data.ndim == 2:
        unnamed = list(data.columns) == list(range(data.shape[1]))
        names = _array_names(data.shape[1], declared) if unnamed else map(str, data.columns)
        source = MemorySource(names, len(data), lambda index: data.iloc[:, index])
        source.is_pandas = True
        return source
    if isinstance(data, Mapping):
        return _from_columns(data)
    if hasattr(data, "__arrow_c_stream__") and hasattr(data, "schema") and not hasattr(data, "iloc"):
        table = pa.table(data)
        return MemorySource(table.column_names, table.num_rows, table.column)
    if isinstance(data, list | tuple) and all(isinstance(row, Mapping) for row in data):
        keys = list(dict.fromkeys(key for row in data for key in row)) if data else list(declared)
        return MemorySource(map(str, keys), len(data), lambda index: [row.get(keys[index]) for row in data])
    if hasattr(data, "toarray"):
        data = data.toarray()
    array = np.array(data, dtype=object) if isinstance(data, list | tuple) else np.asarray(data)
    if array.dtype.names:
        return _from_columns({name: array[name] for name in array.dtype.names})
    if array.ndim != 2:
        raise RulecError(
            f"Cannot read this {type(data).__name__} as a table. Give a path, a data frame, a two-dimensional array, "
            "a dict of columns or a list of dicts."
        )
    return MemorySource(_array_names(array.shape[1], declared), len(array), lambda index: array[:, index])


def _array_names(count: int, declared: Sequence[str]) -> Sequence[str]:
    names = positional_names(count)
    if set(declared) <= set(names):
        return names
    if count != len(declared):
        raise RulecError(
            f"The array has {count} columns and no names, but the rules have {len(declared)} inputs. "
            "Give the inputs in their declared order, or a table with column names."
        )
    return declared


def _from_columns(columns: Mapping[Any, Any]) -> MemorySource:
    values = list(columns.values())
    for name, column in columns.items():
        if isinstance(column, str | bytes) or not hasattr(column, "__len__"):
            raise RulecError(f"Column {shown(name)} is a single value. For one row, give a list that holds the dict.")
        if len(column) != len(values[0]):
            raise RulecError(f"Column {shown(name)} has {len(column)} values, but the first has {len(values[0])}.")
    return MemorySource(map(str, columns), len(values[0]) if values else 0, values.__getitem__)


def as_arrow(values: Any) -> pa.ChunkedArray:
    if isinstance(values, pa.ChunkedArray | pa.Array):
        array = values
    elif hasattr(values, "__arrow_c_stream__") and not hasattr(values, "iloc"):
        array = pa.chunked_array(values)
    elif "interval[" in repr(getattr(values, "dtype", "")):  # The bands of pandas.cut.
        array = pa.array([str(each) if each == each else None for each in values], pa.string())
    elif str(getattr(values, "dtype", "object")) == "object":
        array = _from_objects(list(values))
    else:
        try:
            array = pa.array(values, from_pandas=True)
        except (pa.ArrowException, TypeError):
            array = _from_objects(list(values))
    return pa.chunked_array([array]) if isinstance(array, pa.Array) else array


def _from_objects(values: list[Any]) -> pa.Array:
    types = set(map(type, values))
    if types - {str, int, float, bool, type(None)}:
        values = list(map(_plain, values))
        types = set(map(type, values))
    # Arrow would count True as 1.0 beside a float, and a number as a day beside a date.
    if not (types & {bool, date}) or len({type(value) for value in values if value == value} - {type(None)}) == 1:
        try:
            return pa.array(values, from_pandas=True)
        except (pa.ArrowException, TypeError, OverflowError):
            pass
    return pa.array([None if value is None or value != value else text_of(value) for value in values], pa.string())


def _plain(value: Any) -> Any:
    if isinstance(value, np.datetime64):
        value = value.astype("datetime64[D]")
    if isinstance(value, np.generic):
        return value.item()
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    return value.date() if isinstance(value, datetime) else value


def text_of(value: object) -> str:
    """A value given for a text input. Whole numbers count as their digits, however they are stored."""
    if isinstance(value, bool):
        return str(value).lower()
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)
