"""The first scan of a stored table: it checks the labels and the weights, and sums them."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from rulec.core import limits
from rulec.core.arrays import Floats, Integers
from rulec.core.errors import RulecError, counted, note, shown
from rulec.core.schema import Kind, Schema
from rulec.core.target import Classes, Number, Target
from rulec.data.cleaning.amounts import LARGEST_AMOUNT, faults_of, note_unexposed
from rulec.data.cleaning.convert import ColumnReader
from rulec.data.cleaning.labels import NoUsableRows, read_labels
from rulec.data.sources.source import Batch
from rulec.engines.stored import StoredTable

_LARGEST = f"{LARGEST_AMOUNT:e}"
_FAULTS = {
    "infinite": f"amount NOT BETWEEN -{_LARGEST} AND {_LARGEST}",
    "exposure": f"amount IS NOT NULL AND (exposed IS NULL OR exposed NOT BETWEEN 0 AND {_LARGEST})",
    "unexposed": "exposed = 0 AND amount <> 0",
    "negative": "amount < 0",
    "not positive": "amount <= 0 AND exposed > 0",
}


class Survey(NamedTuple):
    """Of the rows that have a label and some weight. `sizes` count those of each stratum, which `stratum` gives in SQL.

    `totals` are their statistics, and `scale` brings small weights up to average 1.
    """

    target: Target
    sizes: Floats
    totals: Floats
    stratum: str
    scale: float


def numbers(column: pa.ChunkedArray) -> Floats:
    return np.asarray(column.cast(pa.float64()).to_numpy(), np.float64)


def labelling(table: StoredTable, schema: Schema, target: str | None, weights: str | None) -> list[str]:
    """What to select: the label and the weight w and, for a number, the columns that they are made of."""
    copies = table.value(weights, Kind.NUMBER) if weights else "1"
    if not schema.is_numeric:
        return [f"{0 if target is None else table.value(target, table.kind_of(target))} AS label", f"{copies} AS w"]
    amount, exposed = "0" if target is None else _as_double(table, target), "1"
    label, weight = amount, copies
    if target and schema.exposure:
        exposed = _as_double(table, table.header.require(schema.exposure, "the exposure"))
        label, weight = f"{amount} / NULLIF({exposed}, 0)", f"{copies} * {exposed}"
    named = {"label": label, "w": weight, "amount": amount, "exposed": exposed, "copies": copies}
    return [f"{value} AS {name}" for name, value in named.items()]


def _as_double(table: StoredTable, value: str) -> str:
    return f"CAST({table.value(value, Kind.NUMBER)} AS {table.engine.dialect.rows.column_type(Kind.NUMBER)})"


def survey_of(table: StoredTable, source: str, schema: Schema, target: str | None, weights: str | None) -> Survey:
    """`source` has the columns of `labelling`."""
    if isinstance(schema.target, Number):
        found, unlabelled = _of_number(table, source, schema.target, target, weights)
    else:
        found, unlabelled = _of_classes(table, source, schema, target, weights)
    if not found.sizes.any():
        raise NoUsableRows.of(table.name, target, weights is not None)
    if unlabelled:
        note(f"Left out {counted(unlabelled, 'row')} with no {shown(target)}.")
    if found.scale > 1:
        note("The weights average under 1, so they cannot be counts of rows. Scaled them to average 1.")
    return found


def _count(test: str) -> str:
    return f"count(CASE WHEN {test} THEN 1 END)"


def _total(table: StoredTable, amount: str) -> str:
    return f"CAST(sum({amount}) AS {table.engine.dialect.rows.column_type(Kind.NUMBER)})"


def _require_sound(table: StoredTable, rows: float, sound: float, weights: str | None) -> None:
    if rows != table.rows:
        raise table.changed()
    if sound < rows:
        raise RulecError(f"{table.name}: every weight in {shown(weights)} must be a number, 0 or more.")


def _scale(rows: float, weight: float) -> float:
    return max(1.0, rows / weight) if weight else 1.0


def _of_classes(
    table: StoredTable, source: str, schema: Schema, target: str | None, weights: str | None
) -> tuple[Survey, int]:
    found = table.scan(
        f"SELECT label, count(*) AS a, {_count('w > 0')} AS b, {_total(table, 'w')} AS c, "
        f"{_count('w >= 0 AND w < 1e300')} AS d FROM {source} GROUP BY label LIMIT {limits.CLASSES.most + 2}",
        "Counting the classes",
    )
    every, kept, weight, sound = map(numbers, found.columns[1:])
    codes: Integers
    if target is None:
        classes, codes = schema.classes, np.zeros(found.num_rows, np.int32)
    else:
        batch = Batch({target: found[0]}, max(table.rows, 1))
        classes, codes = read_labels(ColumnReader(table.header), batch, target, schema.classes, is_categorical=True)
    _require_sound(table, every.sum(), sound.sum(), weights)
    labelled, kind = codes >= 0, Kind.NUMBER if target is None else table.kind_of(target)
    sizes, totals = (
        np.bincount(codes[labelled], each[labelled], len(classes)).astype(np.float64) for each in (kept, weight)
    )
    positions = zip(found[0].to_pylist(), codes.tolist(), strict=True)
    whens = " ".join(
        f"WHEN {table.engine.dialect.literal(label, kind)} THEN {at}" for label, at in positions if at >= 0
    )
    scale = _scale(sizes.sum(), totals.sum())
    survey = Survey(Classes(schema.target.name, classes), sizes, totals, f"CASE label {whens} END", scale)
    return survey, int(every[~labelled].sum())


def _of_number(
    table: StoredTable, source: str, number: Number, target: str | None, weights: str | None
) -> tuple[Survey, int]:
    faults, usable = {} if target is None else faults_of(number), f"abs(label) <= {_LARGEST} AND w > 0"
    tests = ["1 = 1", "copies >= 0 AND copies < 1e300", "amount IS NULL", "amount = 0 AND exposed = 0", usable]
    amounts = (
        f"CASE WHEN {usable} THEN {each} ELSE 0 END" for each in ("copies", "w", "w * label", "w * label * label")
    )
    selected = [*(_total(table, each) for each in amounts), *map(_count, [*tests, *map(_FAULTS.__getitem__, faults)])]
    query = f"SELECT {', '.join(f'{each} AS n{at}' for at, each in enumerate(selected))} FROM {source}"
    found = np.nan_to_num([numbers(each)[0] for each in table.scan(query, "Summing the target").columns])
    copies, totals, (every, sound, unlabelled, unexposed, kept, *faulty) = found[0], found[1:4], found[4:]
    _require_sound(table, every, sound, weights)
    for words, rows in zip(faults.values(), faulty, strict=True):
        if rows:
            raise RulecError(f"{table.name}, in {counted(int(rows), 'row')}: {words}")
    note_unexposed(number, int(unexposed))
    return Survey(number, np.array([kept]), totals, "0", _scale(kept, copies)), int(unlabelled)
