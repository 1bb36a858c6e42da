"""A typed column to classes."""

import numpy as np

from rulec.core.arrays import Integers
from rulec.core.errors import RulecError, shown
from rulec.core.schema import Label
from rulec.data.table import CategoryColumn, Column


def labels_of(column: Column, name: str, known: tuple[Label, ...]) -> tuple[tuple[Label, ...], Integers]:
    """The sorted classes, `known` ones included, and each row's position among them, -1 if it has no label."""
    levels: tuple[Label, ...]
    if isinstance(column, CategoryColumn):
        levels, codes = column.levels, column.codes
    else:
        numbers = np.unique(column.values[~column.missing])
        if not all(number.is_integer() for number in numbers):
            raise RulecError(f"The target {shown(name)} is continuous. Group its values into classes first.")
        levels, codes = tuple(map(int, numbers)), np.where(column.missing, -1, np.searchsorted(numbers, column.values))
    classes = tuple(sorted({*known, *levels}))
    return classes, np.array([*map(classes.index, levels), -1])[codes]
