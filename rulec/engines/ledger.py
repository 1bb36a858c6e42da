"""The ledger of `evaluate/ledger.py`, summed in the engine."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace

import numpy as np

from rulec.core.errors import RulecError, shown
from rulec.core.model import Model
from rulec.data.reader import no_time, note_missing_values
from rulec.engines.rows import EngineRows
from rulec.engines.survey import numbers
from rulec.evaluate.ledger import Ledger


def ledger_of(rows: EngineRows, models: Sequence[Model]) -> Ledger:
    time, value = rows.context.time, rows.context.value
    keyed, keys = copy(rows), ["y"]
    carried = [*rows.values.values(), "w", *(["happened"] if time else []), *(["worth"] if value else [])]
    for at, model in enumerate(models):
        deciding, source = keyed.deciding_sql(model)
        keyed.rows_sql = f"(SELECT {', '.join([*carried, *keys])}, {deciding} AS k{at} FROM {source}) AS r"
        keys.append(f"k{at}")
    tallies = [f"CASE WHEN worth {test} THEN 1 ELSE 0 END" for test in ("<> 0", "IS NULL")]
    sums = rows.sums(["1", "w", *(["w * COALESCE(worth, 0)", *tallies] if value else [])])
    step, period = rows.time_step() if time and not rows.is_dated else None, "0"
    if time:
        period, sums = f"FLOOR(happened / {step:.17e})" if step else "happened", f"{sums}, min(happened) AS t"
    source = f"(SELECT r.*, {period} AS p FROM {keyed.rows_sql}) AS r"
    found = rows.table.scan(
        f"SELECT {', '.join(keys)}, {sums} FROM {source} GROUP BY {', '.join(keys)}, p", "Making the backtest"
    )
    labels, *decided = (rows.positions(each) for each in found.columns[: len(keys)])
    strata, scale = len(rows.factors), rows.scale
    sizes, weights, *worth = (numbers(each) for each in found.columns[len(keys) : -1 if time else None])
    rows.require_unchanged(np.bincount(labels, weights, strata).astype(np.float64), rows.totals[:strata])
    ledger = Ledger(decided, labels, sizes, scale * weights, step=step)
    if value:
        if not np.isfinite(worth[0]).all():
            raise RulecError(f"{rows.table.name}: a value in {shown(value)} is infinite.")
        note_missing_values(value, int(worth[2].sum()))
        ledger = replace(ledger, values=scale * worth[0], valued=worth[1])
    if time:
        times = found.columns[-1]
        if times.null_count == len(times):
            raise no_time(time)
        ledger = replace(ledger, times=rows.times_in(times))
    return ledger
