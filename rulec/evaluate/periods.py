"""Cuts time into a readable number of periods: by the calendar for dates, and at round numbers otherwise."""

import math
from collections.abc import Callable, Sequence
from datetime import date, timedelta
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rulec.core.arrays import Floats, Integers
from rulec.core.schema import date_of

MOST_PERIODS = 24
UNDATED = "no time"

# Each names a day's period. A week goes by its Monday.
_UNITS: dict[str, Callable[[date], str]] = {
    "day": date.isoformat,
    "week": lambda day: (day - timedelta(days=day.weekday())).isoformat(),
    "month": lambda day: f"{day.year:04}-{day.month:02}",
    "quarter": lambda day: f"{day.year:04} Q{(day.month + 2) // 3}",
    "year": lambda day: f"{day.year:04}",
}


class Periods(NamedTuple):
    """The periods that have rows, in order, and each row's position among them. Rows with no time come last."""

    unit: str
    names: Sequence[str]
    positions: Integers

    def joined(self, starts: Sequence[int]) -> "Periods":
        """With each run of periods as one. The outer ends stay open, since a single row may lie there."""
        names = []
        for start, end in pairwise([*starts, len(self.names)]):
            dated = [name for name in self.names[start:end] if name != UNDATED]
            if len(dated) < 2:
                name = dated[0] if dated else UNDATED
            elif start == 0:
                name = f"up to {dated[-1]}"
            else:
                is_last = self.names[end : end + 1] in ([], [UNDATED])
                name = f"from {dated[0]}" if is_last else f"{dated[0]} to {dated[-1]}"
            names.append(f"{name}, or {UNDATED}" if 0 < len(dated) < end - start else name)
        return Periods(self.unit, names, np.searchsorted(starts, self.positions, side="right") - 1)


def step_of(first: float, last: float, distinct: int) -> float:
    """The length of a period, for times that are numbers. 0 gives each of a few values its own."""
    if distinct <= MOST_PERIODS:
        return 0.0
    least = (last - first) / (MOST_PERIODS - 1)
    power = 10.0 ** math.floor(math.log10(least))
    return next(each * power for each in (1, 2, 5, 10) if each * power >= least)


def step_among(times: Floats) -> float:
    known = np.unique(times[np.isfinite(times)])
    return step_of(known[0], known[-1], len(known)) if len(known) else 0.0


def periods_of(times: Floats, step: float | None) -> Periods:
    """With no `step`, the times are days."""
    is_known = np.isfinite(times)
    known, which = np.unique(times[is_known], return_inverse=True)
    if step is None:
        unit, named = _by_calendar([date_of(each) for each in known.tolist()])
    else:
        starts = np.floor(known / step) * step if step else known
        unit, named = "period", [f"{each + 0.0:.15g}" for each in starts.tolist()]
    order = {name: at for at, name in enumerate(dict.fromkeys(named))}
    positions = np.full(len(times), len(order))
    positions[is_known] = np.array([order[name] for name in named], np.int64)[which]
    return Periods(unit, [*order] if is_known.all() else [*order, UNDATED], positions)


def _by_calendar(days: Sequence[date]) -> tuple[str, list[str]]:
    """The finest unit that gives few enough periods. Of equals the longest, so that monthly rows go by the month."""
    named = {unit: list(map(name, days)) for unit, name in _UNITS.items()}
    counts = {unit: len(set(names)) for unit, names in named.items()}
    unit = max(
        (each for each in reversed(counts) if counts[each] <= MOST_PERIODS), key=counts.__getitem__, default="year"
    )
    return unit, named[unit]
