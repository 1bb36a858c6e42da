"""The target column as a number: whether it is one, and which values its loss allows."""

import numpy as np
import pyarrow as pa

from rulec.core.arrays import Floats, Mask
from rulec.core.errors import RulecError, counted, note, shown
from rulec.core.schema import Kind
from rulec.core.target import Number
from rulec.data.cleaning.cells import CellReader
from rulec.data.cleaning.convert import ColumnReader, natural_kind
from rulec.data.cleaning.labels import FEW_CLASSES, OtherLabelType
from rulec.data.cleaning.notation import is_missing_mark, is_number
from rulec.data.sources.source import Batch
from rulec.data.table import OrderedColumn

# Squares of larger numbers could not be summed.
LARGEST_AMOUNT = 1e100
_VALUES_TO_JUDGE = 1000


def faults_of(target: Number) -> dict[str, str]:
    """What can be wrong with a row, by a name that memory and the engines share."""
    name, exposure = shown(target.name), shown(target.exposure)
    faults = {"infinite": f"the target {name} is infinite, or beyond 1e100. Mend it, or make it missing."}
    if target.exposure:
        faults["exposure"] = f"the exposure {exposure} must be a number, 0 or more."
        faults["unexposed"] = f"the exposure {exposure} is 0, but {name} is not. Mend one, or leave the row out."
    if target.loss == "poisson":
        faults["negative"] = f"{name} is negative, and Poisson loss is for counts. Mend it, or give --loss squared."
    if target.loss == "gamma":
        faults["not positive"] = (
            f"{name} is not above 0, as gamma loss needs. Leave such rows out, or give --loss poisson or squared."
        )
    return faults


def holds_amounts(reader: ColumnReader, batch: Batch, name: str) -> bool:
    """Whether it has numbers with fractions, or more whole ones than classes come in."""
    if not isinstance(reader, CellReader):
        array = batch.columns[name]
        if pa.types.is_dictionary(array.type) or natural_kind(array) is not Kind.NUMBER:
            return False
    elif not _are_mostly_numbers(reader, batch, name):
        return False
    kind, column = reader.infer(batch, name) or (None, None)
    if kind is not Kind.NUMBER or not isinstance(column, OrderedColumn):
        return False
    values = np.unique(column.values[~column.missing])
    return len(values) > FEW_CLASSES or bool((np.isinf(values) | (np.floor(values) != values)).any())


def _are_mostly_numbers(reader: ColumnReader, batch: Batch, name: str) -> bool:
    distinct = map(str, reader.distinct(Batch({name: batch.columns[name][:100_000]}, batch.rows), name, ())[1])
    texts = [each for each in distinct if not is_missing_mark(each)]
    texts = texts[:: len(texts) // _VALUES_TO_JUDGE + 1]
    return sum(map(is_number, texts)) > len(texts) / 2


def read_numbers(reader: ColumnReader, batch: Batch, name: str) -> Floats:
    """NaN for a row that has none."""
    is_text = isinstance(reader, CellReader) or natural_kind(batch.columns[name]) is Kind.TEXT
    if is_text and not _are_mostly_numbers(reader, batch, name):
        for text in (each for each in map(str, reader.distinct(batch, name, ())[1]) if not is_missing_mark(each)):
            if not is_number(text):
                raise OtherLabelType(f"The column {shown(name)} must hold numbers here, but it has {shown(text)}.")
    column = reader.read(batch, name, Kind.NUMBER)
    assert isinstance(column, OrderedColumn)
    return column.values


def rates_of(target: Number, amounts: Floats, exposures: Floats, reader: ColumnReader, batch: Batch) -> Floats:
    """Each amount for one unit of its exposure, and NaN if it has neither."""
    is_given, source = ~np.isnan(amounts), reader.source
    found: dict[str, Mask] = {
        "infinite": np.abs(amounts) > LARGEST_AMOUNT,
        "exposure": is_given & ~((exposures >= 0) & (exposures <= LARGEST_AMOUNT)),
        "unexposed": is_given & (exposures == 0) & (amounts != 0),
        "negative": amounts < 0,
        "not positive": (amounts <= 0) & (exposures > 0),
    }
    for fault, words in faults_of(target).items():
        if len(rows := np.flatnonzero(found[fault])):
            raise RulecError(f"{source.name}, {source.locate(batch.places_of(rows[:8]), len(rows))}: {words}")
    if not source.is_sample:
        note_unexposed(target, int((is_given & (exposures == 0)).sum()))
    return np.asarray(amounts / np.where(exposures > 0, exposures, np.nan))


def note_unexposed(target: Number, rows: int) -> None:
    if rows:
        note(f"Left out {counted(rows, 'row')} whose exposure, {shown(target.exposure)}, is 0.")
