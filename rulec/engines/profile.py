"""A profile of any rows. In an engine it takes one scan, and only counts come back."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from rulec.core import limits
from rulec.core.errors import RulecError, shown
from rulec.core.model import Model
from rulec.core.progress import no_progress
from rulec.core.rules import Condition
from rulec.core.schema import Feature, Kind, day_number
from rulec.data.cleaning.convert import ColumnReader
from rulec.data.cleaning.labels import read_labels
from rulec.data.defined import as_supplied
from rulec.data.reader import Inputs, Labels, holder_of
from rulec.data.sources.source import Batch, Source
from rulec.data.table import Dataset
from rulec.engines.labelled import columns_as_read
from rulec.engines.location import stored_table
from rulec.engines.statistics import EngineStatistics
from rulec.evaluate.profile import (
    DECADES,
    FIRST_STEP,
    HALF,
    STEPS_PER_DECADE,
    DataProfile,
    Values,
    classes_of,
    computed_answer,
    grid_numbers,
    is_amount,
    outcomes_of,
    profile_in_memory,
    watched,
)
from rulec.evaluate.statistics import MemoryStatistics, SufficientStatistics

# A cell's number is its slot times this, plus its place there. Slot 0 has the deciders, and each input has the next.
_SLOT = 2_000_000
_MISSING, _PRESENT, _OUTSIDE, _GRID_ZERO = 0, 1, 2, _SLOT // 2
_MOST_LEVELS = 50_000


def profile_of(rules: Model, rows: SufficientStatistics | Dataset, also: Sequence[Feature] = ()) -> DataProfile:
    """Of the labelled rows that rules were fitted to or measured on, whatever their weights.

    It counts the values of the inputs that the rules need, and `also` of these.
    """
    features = tuple({each.name: each for each in (*watched(rules), *also)}.values())
    if isinstance(rows, EngineStatistics):
        return _profile_in_place(rules, features, rows, None if rows.schema.is_numeric else "label")
    data = rows.given if isinstance(rows, MemoryStatistics) else rows
    assert isinstance(data, Dataset)
    labels = None if data.schema.is_numeric else data.labels
    return profile_in_memory(rules, features, data.table, classes_of(data.schema), labels)


def profile_of_every_row(rules: Model, data: Any, target: Any) -> DataProfile:
    """Labelled or not. Without `target`, the rules' own serves if the data has it; `Labels.NONE` reads none.

    A number is not read here.
    """
    schema, read_as, features = rules.schema, columns_as_read(rules), watched(rules)
    expected = schema.target.name if target is None or target is Labels.NONE else target
    with stored_table(data, read_as, expected, no_progress) as table:
        if table:
            table.define(rules.used_features)
        inputs = Inputs.of(as_supplied(rules), table.header, expected) if table else Inputs.of(rules, data, expected)
        source = inputs.source
        if target is Labels.NONE or schema.is_numeric:
            target = None
        elif isinstance(expected, str):
            target = source.require(expected, "the target") if target or source.named(expected) else None
        if table:
            _require_rows(source, table.rows)
            rows = EngineStatistics(table, schema, inputs.columns, None, None, [target] if target else (), read_as)
            return _profile_in_place(rules, features, rows, "g0" if target else None)
        batch, columns = inputs.whole([target] if isinstance(target, str) else ())
        _require_rows(source, batch.rows)
        if target is None:
            return profile_in_memory(rules, features, columns, classes_of(schema), None)
        holder = holder_of(inputs.reader, batch, target, "target")
        return profile_in_memory(rules, features, columns, *read_labels(*holder, schema.classes))


def _require_rows(source: Source, rows: int) -> None:
    if not rows:
        raise RulecError(f"{source.name} is empty: it has no rows.")


def _profile_in_place(
    rules: Model, features: tuple[Feature, ...], rows: EngineStatistics, label: str | None
) -> DataProfile:
    if answer := computed_answer(rules):
        rows, features = rows.answered(rules), (*features, answer)
    query, carried = _query(rules, rows, features, label)
    found = rows.table.scan(query, "Taking a census")
    cells, counts = (np.asarray(each.cast(pa.int64()).to_numpy(), np.int64) for each in found.columns[:2])
    (slots, places), columns = np.divmod(cells, _SLOT), dict(zip(carried, found.columns[2:], strict=True))
    decided, classes, codes = slots == 0, classes_of(rules.schema), np.array(-1)
    if counts[decided].sum() != rows.rows:
        labels = int(np.bincount(places[decided]).max(initial=0))
        limits.CLASSES.require(labels, f"The target {shown(rules.schema.target.name)}")
        raise rows.table.changed()
    if label:
        batch = Batch({rules.schema.target.name: columns["label"].filter(pa.array(decided))}, int(decided.sum()))
        reader = ColumnReader(rows.table.header)
        classes, codes = read_labels(reader, batch, rules.schema.target.name, rows.schema.classes, is_categorical=True)
    table = np.zeros((len(outcomes_of(rules)), len(classes) + 1), np.int64)
    np.add.at(table, (places[decided], codes), counts[decided])
    inputs = {}
    for slot, feature in enumerate(features, 1):
        own = slots == slot
        levels = columns[feature.kind].filter(pa.array(own)).to_pylist() if _is_carried(feature) else []
        inputs[feature.name] = _values(feature, places[own], counts[own], levels)
    numbers = inputs.pop(answer.name) if answer else None
    return DataProfile(classes, table, inputs, numbers)


def _is_carried(feature: Feature) -> bool:
    return feature.kind is not Kind.ANY and not is_amount(feature)


def _query(
    rules: Model, rows: EngineStatistics, features: tuple[Feature, ...], label: str | None
) -> tuple[str, list[str]]:
    """Its columns are the cell, its rows, and then the label and a category of each type, as the list names them.

    Each row becomes one for each of its cells. A category has no number, so it is carried beside its cell.
    """
    deciding, source = rows.deciding_sql(rules)
    cells, carried = [deciding], defaultdict(list)
    if label:
        carried["label"].append(f"WHEN cell < {_SLOT} THEN {label}")
    for slot, feature in enumerate(features, 1):
        value, start = rows.values[feature.name], slot * _SLOT
        place = f"{_GRID_ZERO} + {_grid_step(rows, value)}" if is_amount(feature) else _PRESENT
        cells.append(f"{start} + CASE WHEN {value} IS NULL THEN {_MISSING} ELSE {place} END")
        if _is_carried(feature):
            carried[feature.kind].append(f"WHEN cell = {start + _PRESENT} THEN {value}")
        if feature.limits:
            within = rows.cases.all_of([Condition(feature.name, feature.limits.with_missing(True))])
            cells.append(f"CASE WHEN {within} THEN NULL ELSE {start + _OUTSIDE} END")
    needed = [rows.values[each.name] for each in features if _is_carried(each)] + ([label] if label else [])
    unnested = rows.table.engine.unnest.format(", ".join(f"CAST({each} AS BIGINT)" for each in cells))
    names = [f"v{at}" for at in range(len(carried))]
    values = [f"CASE {' '.join(arms)} END AS {name}" for name, arms in zip(names, carried.values(), strict=True)]
    keys, result = ", ".join(["cell", *names]), ", ".join(["cell", "n", *names])
    spread = f"SELECT {', '.join([f'{unnested} AS cell', *needed])} FROM {source}"
    keyed = f"SELECT {', '.join(['cell', *values])} FROM ({spread}) AS spread WHERE cell IS NOT NULL"
    counted = f"SELECT {keys}, count(*) AS n FROM ({keyed}) AS keyed GROUP BY {keys}"
    order = f"row_number() OVER (PARTITION BY cell ORDER BY n DESC, {keys}) AS place"
    ranked = f"SELECT {result}, {order} FROM ({counted}) AS counted"
    return f"SELECT {result} FROM ({ranked}) AS ranked WHERE place <= {_MOST_LEVELS}", list(carried)


def _grid_step(rows: EngineStatistics, value: str) -> str:
    """As `grid_steps`."""
    least, most, ten, half = (
        rows.dialect.scores.double.format(f"{each:.17e}") for each in (10.0**-DECADES, 10.0**DECADES, 10, HALF)
    )
    size = f"LEAST(GREATEST(ABS(CAST({value} AS {rows.dialect.rows.column_type(Kind.NUMBER)})), {least}), {most})"
    decade = f"FLOOR(LOG10({size}))"
    step = f"({decade} + {DECADES}) * {STEPS_PER_DECADE} + FLOOR({size} / POWER({ten}, {decade} - 3) + {half})"
    return f"CASE WHEN {value} < 0 THEN -1 ELSE 1 END * ({step} - {FIRST_STEP})"


def _values(feature: Feature, places: Any, counts: Any, levels: list[Any]) -> Values:
    missing, outside = (int(counts[places == each].sum()) for each in (_MISSING, _OUTSIDE))
    if is_amount(feature):
        rising = [at for at in np.argsort(places) if places[at] > _OUTSIDE]
        return Values(grid_numbers(places[rising] - _GRID_ZERO), counts[rising], missing, outside)
    as_value: Any = {Kind.DATE: day_number, Kind.NUMBER: float}.get(feature.kind, lambda each: each)
    found: Counter[Any] = Counter()
    for level, count in zip(levels, counts.tolist(), strict=False):
        if level is not None:
            found[as_value(level)] += count
    ordered = sorted(found)
    return Values(
        np.array(ordered, np.float64 if feature.kind.is_ordered else object),
        np.array([found[each] for each in ordered], np.int64),
        missing,
        outside,
    )
