"""A profile of any rows. In an engine it takes two scans, and only counts come back."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from rulec.backends.sql.dialects import Dialect
from rulec.core import limits
from rulec.core.arrays import Integers
from rulec.core.errors import RulecError, shown
from rulec.core.model import Model
from rulec.core.progress import no_progress
from rulec.core.rules import Condition
from rulec.core.schema import Feature, Kind, Label, day_number
from rulec.core.values import ValueSet
from rulec.data.cleaning.convert import ColumnReader
from rulec.data.cleaning.labels import read_labels
from rulec.data.defined import as_supplied
from rulec.data.reader import Inputs, Labels, holder_of
from rulec.data.sources.source import Batch, Source
from rulec.data.table import Dataset
from rulec.engines.labelled import columns_as_read
from rulec.engines.location import stored_table
from rulec.engines.rows import EngineRows, double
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

# A cell's number is its slot times this, plus its place there. The amounts have the first slots, and the other
# inputs the next. Then each input with limits has one more, in which the rows outside them are present.
_SLOT = 2_000_000
_MISSING, _PRESENT, _GRID_ZERO = 0, 1, _SLOT // 2
_MOST_LEVELS = 50_000


def profile_of(rules: Model, rows: SufficientStatistics | Dataset, also: Sequence[Feature] = ()) -> DataProfile:
    """Of the labelled rows that rules were fitted to or measured on, whatever their weights.

    It counts the values of the inputs that the rules need, and `also` of these.
    """
    features = tuple({each.name: each for each in (*watched(rules), *also)}.values())
    if isinstance(rows, EngineRows):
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
            rows = EngineRows(table, schema, inputs.columns, None, None, [target] if target else (), read_as)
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


def _profile_in_place(rules: Model, features: tuple[Feature, ...], rows: EngineRows, label: str | None) -> DataProfile:
    """The rules' long CASE gets a scan of its own. Beside it, Spark would interpret the work on each input."""
    classes, decided = _decided(rules, rows, label)
    if answer := computed_answer(rules):
        rows, features = rows.answered(rules), (*features, answer)
    inputs = _inputs(features, rows) if features else {}
    numbers = inputs.pop(answer.name) if answer else None
    return DataProfile(classes, decided, inputs, numbers)


def _decided(rules: Model, rows: EngineRows, label: str | None) -> tuple[tuple[Label, ...], Integers]:
    """The `classes` and `cells` of a profile."""
    (deciding, source), outcomes, target = rows.deciding_sql(rules), len(outcomes_of(rules)), rules.schema.target.name
    keyed = f"(SELECT {deciding} AS k, {label or 0} AS truth FROM {source}) AS keyed"
    query = f"SELECT k, count(*) AS n, truth FROM {keyed} GROUP BY k, truth LIMIT {outcomes * _MOST_LEVELS}"
    found = rows.table.scan(query, "Taking a census of the answers")
    deciders, counts = map(_whole_numbers, found.columns[:2])
    if counts.sum() != rows.rows:
        limits.CLASSES.require(int(np.bincount(deciders).max(initial=0)), f"The target {shown(target)}")
        raise rows.table.changed()
    classes, codes = classes_of(rules.schema), np.array(-1)
    if label:
        reader, batch = ColumnReader(rows.table.header), Batch({target: found[2]}, found.num_rows)
        classes, codes = read_labels(reader, batch, target, rows.schema.classes, is_categorical=True)
    cells = np.zeros((outcomes, len(classes) + 1), np.int64)
    np.add.at(cells, (deciders, codes), counts)
    return classes, cells


def _inputs(features: Sequence[Feature], rows: EngineRows) -> dict[str, Values]:
    slotted = sorted(features, key=lambda each: not is_amount(each))
    limited = {each.name: each.limits for each in features if each.limits}
    query, kinds = _query(rows, slotted, limited)
    found = rows.table.scan(query, "Taking a census of the inputs")
    cells, counts = map(_whole_numbers, found.columns[:2])
    (slots, places), carried = np.divmod(cells, _SLOT), dict(zip(kinds, found.columns[2:], strict=True))
    outside = {name: int(counts[cells == at * _SLOT + _PRESENT].sum()) for at, name in enumerate(limited, len(slotted))}
    inputs = {}
    for slot, feature in enumerate(slotted):
        own = slots == slot
        is_whole = np.count_nonzero(places[own] == _PRESENT) < _MOST_LEVELS
        if is_whole and counts[own].sum() != rows.rows:
            raise rows.table.changed()
        levels = carried[feature.kind].filter(pa.array(own)).to_pylist() if _is_carried(feature) else []
        inputs[feature.name] = _values(feature, places[own], counts[own], levels, outside.get(feature.name, 0))
    return {each.name: inputs[each.name] for each in features}


def _whole_numbers(column: pa.ChunkedArray) -> Integers:
    return np.asarray(column.cast(pa.int64()).to_numpy(), np.int64)


def _is_carried(feature: Feature) -> bool:
    return feature.kind is not Kind.ANY and not is_amount(feature)


def _query(rows: EngineRows, slotted: Sequence[Feature], limited: Mapping[str, ValueSet]) -> tuple[str, list[Kind]]:
    """Its columns are the cell, its rows, and then a category of each type, as the list names them.

    Each row becomes one for each slot, and only then is an amount put on the grid, so that the code for that stands
    once. A category has no number, so it is carried beside its cell.
    """
    amounts, categories, arms = [], [], defaultdict(list)
    for slot, feature in enumerate(slotted):
        value = rows.values[feature.name]
        amounts.append(value if is_amount(feature) else f"CASE WHEN {value} IS NOT NULL THEN 1 END")
        if _is_carried(feature):
            categories.append(value)
            arms[feature.kind].append(f"WHEN slot = {slot} THEN {value}")
    for name, allowed in limited.items():
        within = rows.cases.all_of([Condition(name, allowed.with_missing(True))])
        amounts.append(f"CASE WHEN {within} THEN NULL ELSE 1 END")
    unnested = rows.table.engine.numbered.format(
        slots=", ".join(map(str, range(len(amounts)))),
        amounts=", ".join(f"CAST({each} AS {rows.double_type})" for each in amounts),
    )
    spread = f"SELECT {', '.join([unnested, *categories])} FROM {rows.rows_sql}"

    is_on_grid, (decade, step) = f"slot < {sum(map(is_amount, slotted))}", _grid_step(rows.dialect)
    sized = f"SELECT spread.*, CASE WHEN {is_on_grid} THEN {decade} END AS decade FROM ({spread}) AS spread"
    place = f"CASE WHEN amount IS NULL THEN {_MISSING} WHEN {is_on_grid} THEN {_GRID_ZERO} + {step} ELSE {_PRESENT} END"
    cell = f"CAST(slot AS BIGINT) * {_SLOT} + CAST({place} AS BIGINT) AS cell"
    carried = {f"v{at}": f"CASE {' '.join(each)} END AS v{at}" for at, each in enumerate(arms.values())}
    keyed = f"SELECT {', '.join([cell, *carried.values()])} FROM ({sized}) AS sized"

    keys, result = ", ".join(["cell", *carried]), ", ".join(["cell", "n", *carried])
    counted = f"SELECT {keys}, count(*) AS n FROM ({keyed}) AS keyed GROUP BY {keys}"
    order = f"row_number() OVER (PARTITION BY cell ORDER BY n DESC, {keys}) AS place"
    ranked = f"SELECT {result}, {order} FROM ({counted}) AS counted"
    return f"SELECT {result} FROM ({ranked}) AS ranked WHERE place <= {_MOST_LEVELS}", list(arms)


def _grid_step(dialect: Dialect) -> tuple[str, str]:
    """As `grid_steps`: the decade of an `amount`, and its step given that `decade`."""
    least, most, ten, half = (double(each, dialect) for each in (10.0**-DECADES, 10.0**DECADES, 10, HALF))
    size = f"LEAST(GREATEST(ABS(amount), {least}), {most})"
    step = f"(decade + {DECADES}) * {STEPS_PER_DECADE} + FLOOR({size} / POWER({ten}, decade - 3) + {half})"
    return f"FLOOR(LOG10({size}))", f"CASE WHEN amount < 0 THEN -1 ELSE 1 END * ({step} - {FIRST_STEP})"


def _values(feature: Feature, places: Any, counts: Any, levels: list[Any], outside: int) -> Values:
    missing = int(counts[places == _MISSING].sum())
    if is_amount(feature):
        rising = [at for at in np.argsort(places) if places[at] != _MISSING]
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
