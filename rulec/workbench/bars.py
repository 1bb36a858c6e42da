"""A column at a node as a bar: its rows in the order of their values, coloured by class, with missing ones apart."""

from dataclasses import dataclass

import numpy as np

from rulec.core.arrays import Floats, Integers
from rulec.core.cuts import cuts_of
from rulec.core.schema import Feature, Value
from rulec.core.spelling import spell_value
from rulec.core.tree import Split
from rulec.data.table import CategoryColumn, Dataset
from rulec.trees.attributes import lower_side

WIDTH, HEIGHT = 1000, 40
_SLICES, _GAP, _LEAST_FOR_MISSING = 200, 12, 8
_TICKS, _LABEL_WIDTH = 6, 95


@dataclass(frozen=True)
class Bar:
    """`shapes` has an SVG path per class. `cuts` are the places that a click can cut at, and `best` the best one."""

    shapes: list[str]
    labels: list[tuple[float, str]]
    dividers: list[float]
    cuts: list[tuple[float, str]]
    best: float | None


def is_cut(feature: Feature) -> bool:
    """Whether it is split at cut points, and not into groups."""
    return feature.kind.is_ordered and not feature.categories


def value_counts(rows: Dataset, feature: Feature) -> tuple[list[Value], Floats, Floats]:
    """The values in order, a row of class counts for each, and those of the missing rows."""
    column, classes = rows.table.columns[feature.name], len(rows.schema.classes)
    present = ~column.missing
    distinct, position = np.unique(
        (column.codes if isinstance(column, CategoryColumn) else column.values)[present], return_inverse=True
    )
    counts = np.bincount(position * classes + rows.labels[present], minlength=len(distinct) * classes)
    values = [column.levels[each] for each in distinct] if isinstance(column, CategoryColumn) else distinct.tolist()
    return values, counts.reshape(-1, classes).astype(np.float64), rows.class_counts(~present)


def bar_of(rows: Dataset, feature: Feature, split: Split | None) -> Bar:
    values, counts, missing = value_counts(rows, feature)
    apart = max(WIDTH * missing.sum() / rows.rows, _LEAST_FOR_MISSING) + _GAP if missing.any() else 0
    scale = max(WIDTH - apart, _GAP * bool(values)) / max(counts.sum(), 1)
    lefts = np.concatenate([[0], np.cumsum(counts.sum(axis=1))]) * scale
    # Values too rare to see are drawn together with their neighbours.
    starts: Integers = np.flatnonzero(np.diff(np.floor(lefts[:-1] * _SLICES / WIDTH), prepend=-1))
    edges = [*lefts[starts].tolist(), float(lefts[-1])]
    slices = list(zip(edges, edges[1:], np.add.reduceat(counts, starts) if values else (), strict=False))
    slices += [(min(edges[-1] + _GAP, WIDTH - 1), WIDTH, missing)] * bool(apart)

    labels: list[tuple[float, str]] = []
    cuts, best, room = [], None, WIDTH / _TICKS if is_cut(feature) else _LABEL_WIDTH
    for left, start in zip(edges, starts.tolist(), strict=False):
        if left < edges[-1] - room and (not labels or left - labels[-1][0] > room):
            labels.append((left, spell_value(values[start], feature.kind)))
        if is_cut(feature) and start:
            (cut,) = cuts_of(lower_side(feature, float(values[start - 1]), float(values[start])))
            cuts.append((round(left, 1), spell_value(cut.bound, feature.kind)))
    for cut in cuts_of(split.branches[0]) if split and is_cut(feature) else ():
        best = float(lefts[np.searchsorted(np.array(values), cut.last_below, side="right")])
    labels += [(min(edges[-1] + _GAP, WIDTH - _LABEL_WIDTH), "missing")] * bool(apart)
    return Bar(_shapes(slices, len(missing)), labels, [] if is_cut(feature) else edges[1:-1], cuts, best)


def _shapes(slices: list[tuple[float, float, Floats]], classes: int) -> list[str]:
    shapes = [""] * classes
    for left, right, counts in slices:
        top = 0.0
        for index, height in enumerate((counts * (HEIGHT / counts.sum())).tolist()):
            if height:
                shapes[index] += f"M{left:.1f} {top:.1f}H{right:.1f}v{height:.1f}H{left:.1f}z"
                top += height
    return shapes
