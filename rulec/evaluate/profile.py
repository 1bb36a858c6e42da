"""The counts that a baseline is made from, and that new rows are compared by. Each row counts once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulec.core.arrays import Floats, Integers
from rulec.core.limits import FEW_ROWS
from rulec.core.model import Computed, Model
from rulec.core.numbers import shortest_near
from rulec.core.schema import Feature, Kind, Label, Schema
from rulec.core.threads import in_parallel
from rulec.data.derived import with_derived
from rulec.data.table import CategoryColumn, Column, OrderedColumn, Table
from rulec.evaluate.evaluator import computed, deciders_of
from rulec.evaluate.match import matches

# Amounts are counted to four significant digits, within this many powers of ten from 1. That grid is fixed, so one
# scan gives their quantiles, whatever the order of the rows and wherever they are kept.
DECADES, STEPS_PER_DECADE, FIRST_STEP = 30, 9000, 1000
# A little over a half, so that no short decimal sits where two engines could round it differently.
HALF = 0.50001
_MOST_BANDS = 8
_UNITS = 10.0 ** np.arange(-DECADES - 4, DECADES - 2)


@dataclass(frozen=True)
class Values:
    """An input's distinct values, and the rows of each. Numbers and dates rise. `outside` rows break its limits.

    An engine leaves out the rarest of very many categories, and an input of type ANY has no values.
    """

    levels: NDArray[Any]
    counts: Integers
    missing: int
    outside: int = 0

    def in_bands(self, cuts: Sequence[float]) -> list[int]:
        """The rows up to each cut, and then those above the last."""
        running = np.concatenate([[0], np.cumsum(self.counts)])
        ends = running[[0, *np.searchsorted(self.levels, cuts, side="right"), -1]]
        return [int(each) for each in np.diff(ends)]


@dataclass(frozen=True)
class DataProfile:
    """`cells` has a row per decision rule or, for a model that has none, per class that it gives.

    It has a column for each of the true `classes`, and a last one for the rows that have no label.
    `numbers` are the answers, where the model computes them.
    """

    classes: tuple[Label, ...]
    cells: Integers
    inputs: Mapping[str, Values]
    numbers: Values | None = None

    @property
    def rows(self) -> int:
        return int(self.cells.sum())

    @property
    def labelled(self) -> int:
        return int(self.cells[:, :-1].sum())

    @property
    def true_classes(self) -> dict[Label, int]:
        return dict(zip(self.classes, self.cells[:, :-1].sum(axis=0).tolist(), strict=True))

    def answers(self, rules: Model) -> dict[Label, int]:
        if rules.schema.is_numeric:
            return {}
        given = dict.fromkeys(rules.schema.classes, 0)
        for label, count in zip(outcomes_of(rules), self.cells.sum(axis=1).tolist(), strict=True):
            given[label] += count
        return given

    def of_class(self, position: int, label: Label) -> int:
        return int(self.cells[position, self.classes.index(label)]) if label in self.classes else 0


def classes_of(schema: Schema) -> tuple[Label, ...]:
    return () if schema.is_numeric else schema.classes


def outcomes_of(rules: Model) -> tuple[Label, ...]:
    """The class that each row of a profile's cells gets."""
    return tuple(rule.label for rule in rules.decision_rules) or classes_of(rules.schema) or (0.0,)


def watched(rules: Model) -> tuple[Feature, ...]:
    """The columns that the rules need, and the derived inputs that they test."""
    return (*rules.used_features, *(each for each in rules.tested_features if each.derivation))


def computed_answer(rules: Model) -> Feature | None:
    """It is profiled as an input is."""
    return Feature(rules.schema.target.name, Kind.NUMBER) if isinstance(rules.decision, Computed) else None


def is_amount(feature: Feature) -> bool:
    return feature.kind is Kind.NUMBER and not feature.categories


def grid_steps(numbers: Floats) -> Integers:
    """Each number's place on the grid, which has its sign. engines/profile.py has the same in SQL."""
    sizes = np.clip(np.abs(numbers), 10.0**-DECADES, 10.0**DECADES)
    decades = np.floor(np.log10(sizes)).astype(np.int32) + DECADES
    steps = decades * STEPS_PER_DECADE + (sizes / _UNITS[decades + 1] + HALF).astype(np.int32) - FIRST_STEP
    return np.asarray(np.where(numbers < 0, -steps, steps))


def grid_numbers(steps: Integers) -> Floats:
    decades, digits = np.divmod(np.abs(steps), STEPS_PER_DECADE)
    powers, whole = decades - DECADES - 3, np.sign(steps) * (digits + FIRST_STEP)
    # Whole powers of ten are exact, so this gives the double that the decimal reads as.
    return np.asarray(whole * 10.0 ** np.maximum(powers, 0) / 10.0 ** np.maximum(-powers, 0))


def round_cuts(levels: Floats, counts: Integers) -> tuple[float, ...]:
    """Round numbers near evenly spaced quantiles. Each is chosen from a range that several rows span."""
    present = int(counts.sum())
    # A value that most rows have, such as 0, must leave some bands for the rest.
    ample = max(present // _MOST_BANDS, 2 * FEW_ROWS)
    running = np.cumsum(np.minimum(counts, ample))
    bands = min(_MOST_BANDS, int(running[-1]) // (2 * FEW_ROWS)) if present else 0
    wanted = []
    for band in range(1, bands):
        near = np.searchsorted(running, (band + np.array([0, -0.25, 0.25])) * running[-1] / bands)
        wanted.append(shortest_near(*levels[near].tolist()))
    wanted += [float(levels[-1])] if bands and counts[-1] >= ample else []
    cuts, passed = [], 0
    for cut in wanted:
        below = int(counts[levels <= cut].sum())
        if below - passed >= FEW_ROWS and not 0 < present - below < FEW_ROWS:
            cuts.append(cut)
            passed = below
    return tuple(cuts)


def profile_in_memory(
    rules: Model, features: Sequence[Feature], table: Table, classes: tuple[Label, ...], labels: Integers | None
) -> DataProfile:
    """`labels` are positions among the classes, and -1 for a row that has none."""
    table, width = with_derived(table, rules.derived_features), len(classes) + 1
    cells = deciders_of(rules, table).astype(np.int64) * width
    cells += width - 1 if labels is None else labels.astype(np.int64) % width
    counts = np.bincount(cells, minlength=len(outcomes_of(rules)) * width).reshape(-1, width)
    inputs = in_parallel(lambda each: (each.name, _values(each, table.columns[each.name])), features, table.rows)
    answer = computed_answer(rules)
    numbers = _values(answer, OrderedColumn(computed(rules, table))) if answer else None
    return DataProfile(classes, counts, dict(inputs), numbers)


def _values(feature: Feature, column: Column) -> Values:
    is_missing = column.missing
    missing = int(np.count_nonzero(is_missing))
    if feature.kind is Kind.ANY:
        return Values(np.empty(0), np.empty(0, np.int64), missing)
    if isinstance(column, CategoryColumn):
        counts = column.level_counts()
        return Values(np.array(column.levels, object)[counts > 0], counts[counts > 0], missing)
    outside = int(np.count_nonzero(~(matches(feature.limits, column) | is_missing))) if feature.limits else 0
    present = column.values[~is_missing] if missing else column.values
    levels, counts = np.unique(present, return_counts=True)
    if not is_amount(feature):
        return Values(levels, counts, missing, outside)
    steps, step = np.unique(grid_steps(levels), return_inverse=True)
    return Values(grid_numbers(steps), np.bincount(step, counts).astype(np.int64), missing, outside)
