"""Brings some of the rows of a stored table into memory."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from rulec.core.arrays import Floats, Integers
from rulec.data.cleaning.convert import ColumnReader
from rulec.data.reader import Inputs, read_groups
from rulec.data.sources.database import CELL_BYTES
from rulec.data.sources.memory import memory_source
from rulec.data.table import Dataset, Table
from rulec.engines.rows import EngineRows
from rulec.engines.stored import StoredTable, once_cleaned
from rulec.engines.survey import numbers

_LEAST_SAMPLE = 1000


def sample_size(table: StoredTable, columns: int, most: int) -> int:
    """The search keeps several copies of its rows. It gets more of them than in memory, as a scan dwarfs its time."""
    return max(min(2 * most, table.memory // (3 * CELL_BYTES * columns)), _LEAST_SAMPLE)


def fetch(rows: EngineRows, source: str, mark: str, factors: Floats, stage: str) -> tuple[Dataset, Integers]:
    """Rows of `source`, which has the columns of `rows_sql`, and a whole number for each."""
    names = rows.column_values
    selected = [*names.values(), "y", f"CAST(w AS {rows.double_type}) AS w", f"{mark} AS m"]
    selected += ["label", f"CAST(copies AS {rows.double_type}) AS copies"] if rows.schema.is_numeric else []
    context = [name for name, column in zip(("party", "happened", "worth"), rows.context, strict=True) if column]
    found = rows.table.scan(f"SELECT {', '.join(selected + context)} FROM {source}", stage)
    rows.table.rows_fetched += found.num_rows
    inputs = dict(zip(names, found.columns[: len(names)], strict=True))
    labels, weights, marks, *of_number = found.columns[len(names) : len(selected)]
    beside = dict(zip(context, found.columns[len(selected) :], strict=True))
    schema = once_cleaned(rows.schema)
    columns = Inputs(inputs, schema, [schema.by_name[name] for name in names], {}).table().columns
    classes = rows.positions(labels)
    weighed = numbers(weights) * factors[classes]
    data = Dataset(rows.schema, Table(columns, found.num_rows), classes, None if (weighed == 1).all() else weighed)
    if of_number:
        copies = None if data.weights is None else numbers(of_number[1]) * rows.scale
        data = replace(data, labels=numbers(of_number[0]), unscaled=copies)
    if "party" in beside:
        source_of = memory_source(pa.table(beside))
        data = replace(data, groups=read_groups(ColumnReader(source_of), source_of.read(["party"]), "party"))
    if "happened" in beside:
        data = replace(data, times=rows.times_in(beside["happened"]), is_dated=rows.is_dated)
    if "worth" in beside:
        data = replace(data, values=np.nan_to_num(numbers(beside["worth"])))
    kept = slice(None) if weighed.all() else np.flatnonzero(weighed)
    return data.take(kept), rows.positions(marks)[kept]
