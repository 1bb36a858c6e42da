"""The one way in for data: for learning, where types are inferred, and for a rule set, which dictates them."""

import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from rulec.core.arrays import Floats
from rulec.core.errors import RulecError, counted, note, shown
from rulec.core.schema import Feature, Kind, Label, Schema
from rulec.data.cells import convert_cells, infer_cells
from rulec.data.convert import UnfitValue, convert, natural_kind
from rulec.data.delimited import DelimitedSource
from rulec.data.labels import labels_of
from rulec.data.memory import MemorySource, as_arrow, memory_source
from rulec.data.source import Batch, Source
from rulec.data.table import CategoryColumn, Column, Dataset, OrderedColumn, Table


def open_source(data: Any, schema: Schema | None = None) -> Source:
    if isinstance(data, Source):
        return data
    if isinstance(data, str | os.PathLike):
        return DelimitedSource(Path(data))
    return memory_source(data, list(schema.by_name) if schema else ())


def _column(source: Source, batch: Batch, name: str, kind: Kind) -> Column:
    try:
        return (convert_cells if source.holds_cells else convert)(batch.columns[name], kind)
    except UnfitValue as unfit:
        place = source.locate([batch.start + unfit.row])
        raise RulecError(f"{source.name}, {place}: {shown(unfit.value)} in {shown(name)} is not a {kind}.") from None


def _kind(source: Source, array: pa.ChunkedArray) -> Kind | None:
    return infer_cells(array) if source.holds_cells else natural_kind(array)


def read_inputs(source: Source, features: Sequence[Feature]) -> Iterator[Table]:
    names = [source.require(feature.name, "the rules test it") for feature in features]
    for batch in source.batches(names):
        yield Table({f.name: _column(source, batch, f.name, f.kind) for f in features}, batch.rows)


def read_labelled(
    source: Source,
    target: Any,
    *,
    weights: Any = None,
    schema: Schema | None = None,
    features: Sequence[Feature] = (),
    ignore: Collection[str] = (),
) -> Dataset:
    roles = [source.require(role, purpose) for role, purpose in ((target, "the target"), (weights, "the weights"))
             if isinstance(role, str)]  # fmt: skip
    left_out = {*roles, *(source.require(name, "to ignore") for name in ignore)}
    names = [source.require(each.name, "the rules test it") for each in features]
    if schema is not None:
        features = [each for each in schema.features if each in features or each.name in source.columns]
        names = [each.name for each in features]
    else:
        names = [source.require(name, "an input") for name in source.columns if name not in left_out]
    batch = source.read([*names, *roles])
    if not batch.rows:
        raise RulecError(f"{source.name} is empty: it has no rows.")
    if schema is None:
        features = [Feature(name, _kind(source, batch.columns[name]) or Kind.TEXT) for name in names]
    columns = {each.name: _column(source, batch, each.name, each.kind) for each in features}

    holder, rows, name = _role(source, batch, target, "target")
    known: tuple[Label, ...] = schema.classes if schema else ()
    kind = _kind(holder, rows.columns[name]) or Kind.TEXT
    if known:
        kind = {str: Kind.TEXT, bool: Kind.BOOLEAN, int: Kind.NUMBER}[type(known[0])]
    classes, labels = labels_of(_column(holder, rows, name, kind), name, known)
    row_weights = None if weights is None else _weights(*_role(source, batch, weights, "weights"))
    if unlabelled := int((labels < 0).sum()):
        note(f"Left out {counted(unlabelled, 'row')} with no {shown(name)}.")
    kept = np.flatnonzero((labels >= 0) & (True if row_weights is None else row_weights > 0))
    if schema is None:
        features = [
            replace(each, categories=column.present_levels())
            if isinstance(column := columns[each.name], CategoryColumn) and each.kind is Kind.TEXT
            else each
            for each in features
        ]
        schema = Schema(name, classes, tuple(features))
    return Dataset(replace(schema, classes=classes), Table(columns, batch.rows), labels, row_weights).take(kept)


def _role(source: Source, batch: Batch, given: Any, role: str) -> tuple[Source, Batch, str]:
    """The target or the weights, which are given as a column's name or as the values themselves."""
    if isinstance(given, str):
        return source, batch, given
    name = given.name if isinstance(getattr(given, "name", None), str) and given.name else role
    values = as_arrow(given, name)
    if len(values) != batch.rows:
        raise RulecError(f"The {role} has {counted(len(values), 'value')}, but the data has {batch.rows:,} rows.")
    holder = MemorySource([name], batch.rows, lambda _: values)
    return holder, holder.read([name]), name


def _weights(source: Source, batch: Batch, name: str) -> Floats:
    column = _column(source, batch, name, Kind.NUMBER)
    assert isinstance(column, OrderedColumn)
    bad = np.flatnonzero(~(np.isfinite(column.values) & (column.values >= 0)))
    if len(bad):
        raise RulecError(f"{source.name}, {source.locate(bad[:1].tolist())}: a weight must be a number, 0 or more.")
    return column.values
