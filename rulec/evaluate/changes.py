"""How the numbers of a table's rows move from one model to another."""

from dataclasses import dataclass

import numpy as np

from rulec.core.arrays import Floats, Integers


@dataclass(frozen=True)
class Moved:
    """Of some `rows`, each counted once: how many rise and fall, their two means, and the least and most change."""

    rows: int
    risen: int
    fallen: int
    old: float
    new: float
    least: float
    most: float


def moved_by(keys: Integers, old: Floats, new: Floats) -> dict[int, Moved]:
    """engines/changes.py has the same in SQL."""

    def moved(before: Floats, after: Floats) -> Moved:
        change = after - before
        figures = before.mean(), after.mean(), change.min(), change.max()
        return Moved(len(change), int((change > 0).sum()), int((change < 0).sum()), *map(float, figures))

    return {key: moved(old[keys == key], new[keys == key]) for key in np.unique(keys).tolist()}
