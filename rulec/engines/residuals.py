"""The sums of `evaluate/residuals.py` in SQL, over rows that have a `label`, an `answer` and a weight `w`."""

from collections.abc import Sequence

import numpy as np

from rulec.backends.sql.dialects import Dialect
from rulec.core.model import Model
from rulec.core.target import LossName
from rulec.data.sources.memory import text_of
from rulec.engines.rows import EngineRows, double
from rulec.engines.survey import numbers
from rulec.evaluate.periods import periods_of
from rulec.evaluate.residuals import Key, Parting, Residuals, Time, least_expected, number_of, summed


def residuals_of(rows: EngineRows, model: Model, by: Parting) -> dict[Key, Residuals]:
    answered, step = rows.answered(model), None
    source = answered.rows_sql
    match by:
        case Model():
            key, source = answered.deciding_sql(by)
        case tuple():
            key = _band_of_answer(by, rows.dialect)
        case str():
            key = rows.group_sql(by)
        case Time.PERIOD:
            step = None if rows.is_dated else rows.time_step()
            key = f"(FLOOR(happened / {step:.17e}) + 0.5) * {step:.17e}" if step else "happened"
    amounts = _amounts(number_of(model).loss, rows.totals[1] / rows.totals[0], rows.dialect)
    keyed = f"(SELECT {key} AS k, w, label, answer FROM {source}) AS keyed"
    found = rows.table.scan(f"SELECT k, {rows.sums(amounts)} FROM {keyed} GROUP BY k", "Summing the errors")
    sums, keys = np.array(list(map(numbers, found.columns[1:]))), found[0].to_pylist()
    rows.require_unchanged(sums[1:3].sum(axis=1), rows.totals[:2])
    sums[1:] *= rows.scale
    sums[-3:] *= rows.scale  # Their weights are squared.
    if by is Time.PERIOD:
        periods = periods_of(rows.times_in(found[0]), step)
        return summed(sums, periods.positions, periods.names)
    keys = [None if each is None else text_of(each) if isinstance(by, str) else int(each) for each in keys]
    parts = summed(sums, np.arange(len(keys)), keys)
    return dict(sorted(parts.items(), key=lambda each: (each[0] is None, each[0])))


def _amounts(loss: LossName, mean: float, dialect: Dialect) -> list[str]:
    """What a row adds to each field of `Residuals`."""
    least = double(least_expected(mean), dialect)
    deviances = (_unit_deviance(loss, each, least) for each in ("answer", double(mean, dialect)))
    squared = _unit_deviance("squared", "answer", least)
    amounts = ["label", "answer", squared, "ABS(label - answer)", *deviances]
    reweighed = ["w", "w * (label - answer)", f"w * {squared}"]
    return ["1", "w", *(f"w * ({each})" for each in (*amounts, *reweighed))]


def _unit_deviance(loss: LossName, expected: str, least: str) -> str:
    if loss == "squared":
        return f"(label - {expected}) * (label - {expected})"
    ratio = f"GREATEST(label, {least}) / GREATEST({expected}, {least})"
    if loss == "poisson":
        return f"2 * (label * LN({ratio}) - label + GREATEST({expected}, 0))"
    return f"2 * ({ratio} - LN({ratio}) - 1)"


def _band_of_answer(cuts: Sequence[float], dialect: Dialect) -> str:
    whens = " ".join(f"WHEN answer <= {double(cut, dialect)} THEN {at}" for at, cut in enumerate(cuts))
    return f"CASE {whens} ELSE {len(cuts)} END" if cuts else "0"
