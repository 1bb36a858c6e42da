"""Typed columns: the one form in which every later stage sees data."""

import hashlib
import json
from bisect import bisect_left
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from rulec.core.arrays import Bits, Floats, Integers, Mask, Outcomes
from rulec.core.schema import Feature, Label, Row, Schema, Value
from rulec.core.target import Classes
from rulec.core.threads import in_blocks, in_parallel
from rulec.core.values import Category
from rulec.data.sketch import Sketch

Rows = Integers | slice
_PER_ROW = ("labels", "weights", "unscaled", "groups", "times", "values")
UNREAD = "unread"  # In a fingerprint, for the values of a table that stayed in its engine.


@dataclass(frozen=True)
class OrderedColumn:
    """Numbers, or dates as day numbers. NaN is missing."""

    values: Floats

    @property
    def missing(self) -> Mask:
        return np.isnan(self.values)

    def take(self, rows: Rows) -> "OrderedColumn":
        return OrderedColumn(self.values[rows])

    def as_list(self) -> list[Value | None]:
        return [None if value != value else value for value in self.values.tolist()]


@dataclass(frozen=True)
class CategoryColumn:
    """Positions in the sorted `levels`. -1 is missing."""

    codes: Integers
    levels: tuple[Category, ...]

    @property
    def missing(self) -> Mask:
        return self.codes < 0

    def take(self, rows: Rows) -> "CategoryColumn":
        return CategoryColumn(self.codes[rows], self.levels)

    def as_list(self) -> list[Value | None]:
        levels = (*self.levels, None)
        return [levels[code] for code in self.codes.tolist()]

    def positions(self, wanted: Iterable[Category]) -> list[int]:
        """The codes of those values that the column has."""
        found = ((bisect_left(self.levels, value), value) for value in wanted)
        return [code for code, value in found if code < len(self.levels) and self.levels[code] == value]

    def level_counts(self) -> Integers:
        return self._level_counts

    @cached_property
    def _level_counts(self) -> Integers:
        return np.bincount(self.codes + 1, minlength=len(self.levels) + 1)[1:]

    def present_levels(self) -> tuple[Category, ...]:
        return tuple(self.levels[index] for index in np.flatnonzero(self.level_counts()))


Column = OrderedColumn | CategoryColumn


def categories(codes: Integers, values: Sequence[Category | None]) -> CategoryColumn:
    levels = sorted({value for value in values if value is not None})
    positions: dict[Category | None, int] = {level: position for position, level in enumerate(levels)}
    return CategoryColumn(
        np.array([positions.get(each, -1) for each in (*values, None)], np.int32)[codes], tuple(levels)
    )


@dataclass(frozen=True)
class Table:
    columns: Mapping[str, Column]
    rows: int

    def take(self, rows: Rows) -> "Table":
        count = len(range(self.rows)[rows]) if isinstance(rows, slice) else len(rows)
        copied = 0 if isinstance(rows, slice) else count
        taken = in_parallel(lambda column: column.take(rows), self.columns.values(), copied)
        return Table(dict(zip(self.columns, taken, strict=True)), count)

    def followed_by(self, other: "Table") -> "Table":
        """The other's columns have the same levels."""
        columns: dict[str, Column] = {}
        for name, column in self.columns.items():
            part = "values" if isinstance(column, OrderedColumn) else "codes"
            joined: Any = np.concatenate([getattr(column, part), getattr(other.columns[name], part)])
            columns[name] = replace(column, **{part: joined})
        return Table(columns, self.rows + other.rows)

    def as_rows(self) -> list[Row]:
        lists = {name: column.as_list() for name, column in self.columns.items()}
        return [{name: values[row] for name, values in lists.items()} for row in range(self.rows)]


def table_of(rows: Sequence[Row], features: Iterable[Feature]) -> Table:
    columns: dict[str, Column] = {}
    for feature in features:
        values: list[Any] = [row[feature.name] for row in rows]
        if feature.kind.is_ordered:
            columns[feature.name] = OrderedColumn(np.array(values, np.float64))
        else:
            columns[feature.name] = categories(np.arange(len(rows)), values)
    return Table(columns, len(rows))


@dataclass(frozen=True)
class Dataset:
    """Labelled rows. `labels` are positions in the schema's classes, or numbers. Without `weights`, each counts once.

    Where class weights, costs, boosting or an exposure have scaled the weights, `unscaled` has them as they were given.
    `groups` number the rows' customers or the like, `times` say when they happened (days, for dates; NaN if unknown),
    and `values` what catching each one's event gains.
    """

    schema: Schema
    table: Table
    labels: Outcomes
    weights: Floats | None = None
    unscaled: Floats | None = None
    groups: Integers | None = None
    times: Floats | None = None
    values: Floats | None = None
    is_dated: bool = False  # Whether the times are days.
    context: Mapping[str, str] = field(default_factory=dict)  # The columns of those three, by role.

    @property
    def rows(self) -> int:
        return self.table.rows

    @property
    def row_weights(self) -> Floats:
        return np.ones(self.rows) if self.weights is None else self.weights

    @property
    def given_weights(self) -> Floats:
        """How many rows each row stands for."""
        return self.row_weights if self.unscaled is None else self.unscaled

    def statistics(self, rows: Rows | Mask = slice(None)) -> Floats:
        """The target's sufficient statistics of these rows."""
        return self.schema.target.summed(self.labels[rows], None if self.weights is None else self.weights[rows])[:, 0]

    def class_counts(self, rows: Rows | Mask = slice(None)) -> Floats:
        """The statistics, for code that reads them by class."""
        assert isinstance(self.schema.target, Classes)
        return self.statistics(rows)

    def over(self, exposures: Floats) -> "Dataset":
        """For labels that are rates."""
        return replace(self, weights=self.row_weights * exposures, unscaled=self.given_weights)

    def take(self, rows: Rows) -> "Dataset":
        per_row = {name: each[rows] for name, each in vars(self).items() if name in _PER_ROW and each is not None}
        return replace(self, table=self.table.take(rows), **per_row)

    def without_repeats(self) -> tuple["Dataset", Integers]:
        """Each different row once, with the weight of all its copies, in an order that their values alone decide.

        Also gives each row's position there.
        """
        columns = (
            each.values if isinstance(each, OrderedColumn) else each.codes for each in self.table.columns.values()
        )
        keys = np.array([self.labels, *(np.unique(each, return_inverse=True)[1] for each in columns)])
        _, first, which = np.unique(keys, axis=1, return_index=True, return_inverse=True)
        weights = np.bincount(which.ravel(), self.row_weights).round(9).astype(np.float64)
        unscaled = np.bincount(which.ravel(), self.given_weights).astype(np.float64)
        return replace(self.take(first), weights=weights, unscaled=unscaled), which.ravel()

    def without(self, names: Collection[str]) -> "Dataset":
        """The same rows, with those inputs out of the learner's sight."""
        features = tuple(each for each in self.schema.features if each.name not in names)
        table = Table({each.name: self.table.columns[each.name] for each in features}, self.rows)
        return replace(self, schema=replace(self.schema, features=features), table=table)

    def with_classes(self, classes: tuple[Label, ...]) -> "Dataset":
        """The same rows under a longer list of classes."""
        schema = self.schema.with_classes(classes)
        positions = np.array([schema.class_index[label] for label in self.schema.classes])
        return replace(self, schema=schema, labels=positions[self.labels])

    def fingerprint(self) -> str:
        """The same for the same values, whatever the file format and the order of rows and columns.

        `TablePrint` names its parts.
        """
        hashes = self.row_hashes
        values = hashlib.sha256(hashes.astype("<u8").tobytes()).hexdigest()[:16]
        target = self.schema.target
        counts = np.bincount(target.strata_of(self.labels), minlength=target.strata).tolist()
        exact, sketch = f"{values}-{outline(self.schema, counts, self._columns)}", Sketch.of(hashes, values)
        return f"{exact}-{sketch}" if sketch else exact

    @property
    def _columns(self) -> dict[str, Column]:
        derived = {each.name for each in self.schema.derived}
        return {name: column for name, column in self.table.columns.items() if name not in derived}

    @cached_property
    def row_hashes(self) -> Bits:
        """One for each row's values and class, sorted."""
        if self.schema.is_numeric:
            of_labels = (self.labels + 0.0).view(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
        else:
            of_labels = _level_hashes(self.schema.classes)[self.labels]
        columns = [
            (
                column,
                _level_hashes((name,))[0],
                _level_hashes(column.levels if isinstance(column, CategoryColumn) else ()),
            )
            for name, column in sorted(self._columns.items())
        ]

        def of_block(rows: slice) -> Bits:
            hashes: Bits = of_labels[rows]
            for column, of_name, of_levels in columns:
                if isinstance(column, OrderedColumn):
                    values = column.values[rows] + 0.0
                    values[np.isnan(values)] = np.nan
                    hashes ^= values.view(np.uint64) + of_name
                else:
                    hashes ^= of_levels.take(column.codes[rows]) + of_name
                hashes ^= hashes >> np.uint64(31)
                hashes *= np.uint64(0x9E3779B97F4A7C15)
                hashes ^= hashes >> np.uint64(29)
            return hashes

        return np.sort(np.concatenate(in_blocks(of_block, self.rows)))


def outline(schema: Schema, counts: Sequence[int], names: Iterable[str]) -> str:
    """`counts` are the rows of each stratum."""
    classes = ("",) if schema.is_numeric else schema.classes
    parts = ([(str(label), count) for label, count in zip(classes, counts, strict=True) if count], sorted(names))
    return "-".join(hashlib.sha256(json.dumps(each).encode()).hexdigest()[:6] for each in parts)


def _level_hashes(levels: tuple[object, ...]) -> Bits:
    """One per level, and a last one for missing."""
    digests = (hashlib.blake2b(str(level).encode(), digest_size=8).digest() for level in levels)
    return np.frombuffer(b"".join(digests) + bytes(8), dtype="<u8")
