"""Reads a table for a rule set, which dictates the types."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from rulec.core.arrays import Floats, Integers, Outcomes
from rulec.core.errors import RulecError, counted, listing, note, shown, warn
from rulec.core.model import Model
from rulec.core.schema import Feature, Kind, Schema
from rulec.core.target import Classes, Number, Target
from rulec.data.cleaning.amounts import holds_amounts, rates_of, read_numbers
from rulec.data.cleaning.cells import CellReader
from rulec.data.cleaning.convert import ColumnReader
from rulec.data.cleaning.labels import NoUsableRows, read_labels
from rulec.data.cleaning.losses import losses
from rulec.data.cleaning.recorder import Recorder, note_cleaning
from rulec.data.cleaning.unrecorded import UnrecordedSteps
from rulec.data.context import as_dates, group_numbers
from rulec.data.defined import columns_behind, is_to_work_out, worked_out
from rulec.data.derived import with_derived
from rulec.data.sources.grid import GridSource
from rulec.data.sources.memory import MemorySource, as_arrow
from rulec.data.sources.registry import open_source
from rulec.data.sources.source import Batch, Source
from rulec.data.table import CategoryColumn, Column, Dataset, OrderedColumn, Rows, Table


def column_reader(source: Source, recorders: dict[str, Recorder] | None = None) -> ColumnReader:
    return CellReader(source, recorders) if isinstance(source, GridSource) else ColumnReader(source)


class Labels(Enum):
    """In place of a target, where rows are only counted. Without labels, every row is of the first known class."""

    NONE = auto()
    IF_ANY = auto()  # The rules' own target, if the table has that column.


class Context(NamedTuple):
    """Whose each row is, when it happened and what it is worth: a column's name, the values, or False for none."""

    group: Any = None
    time: Any = None
    value: Any = None

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> "Context":
        return cls(*map(settings.get, cls._fields))

    def or_recorded(self, recorded: "Context", source: Source) -> "Context":
        """What is not given is the column that a model recorded, if the table has it."""
        usual = (name if isinstance(name, str) and source.named(name) else None for name in recorded)
        return Context(*(own if given is None else given for given, own in zip(self, usual, strict=True)))


NO_CONTEXT = Context()


@dataclass(frozen=True)
class Labelled:
    """The arrays are those of the `kept` rows, which have a label and some weight."""

    target: Target
    labels: Outcomes
    weights: Floats | None
    kept: Rows
    groups: Integers | None = None
    times: Floats | None = None
    values: Floats | None = None
    is_dated: bool = False
    context: Mapping[str, str] = field(default_factory=dict)
    exposures: Floats | None = None

    def dataset(self, schema: Schema, table: Table) -> Dataset:
        context = self.groups, self.times, self.values, self.is_dated, self.context
        data = Dataset(replace(schema, target=self.target), table, self.labels, self.weights, None, *context)
        return data if self.exposures is None else data.over(self.exposures)


class Roles:
    """The target, the weights, the exposure and the context, each given as a column's name or as the values themselves.

    `columns` are those to read. None of them is an input, but for the value.
    """

    def __init__(
        self, source: Source, target: Any, weights: Any, context: Context = NO_CONTEXT, exposure: Any = None
    ) -> None:
        self._source = source
        self._context = {
            role: source.require(given, f"the {role}") if isinstance(given, str) else given
            for role, given in context._asdict().items()
            if given is not None and given is not False
        }
        self._target = source.require(target, "the target") if isinstance(target, str) else target
        self._weights = source.require(weights, "the weights") if isinstance(weights, str) else weights
        self._exposure = source.require(exposure, "the exposure") if isinstance(exposure, str) else exposure
        if isinstance(self._exposure, str) and isinstance(self._target, str) and self._exposure == self._target:
            raise RulecError(f"{shown(self._target)} is both the target and its exposure. Name another column.")
        roles = {"target": self._target, "weights": self._weights, "exposure": self._exposure, **self._context}
        self.columns = list(dict.fromkeys(given for given in roles.values() if isinstance(given, str)))
        self.no_inputs = {given for role, given in roles.items() if isinstance(given, str) and role != "value"}
        self.context_columns = {given for given in self._context.values() if isinstance(given, str)}
        self.target_name = _name_of(self._target, "target")
        self.exposure_name = "" if exposure is None else _name_of(self._exposure, "exposure")

    def holds_amounts(self, batch: Batch) -> bool:
        return holds_amounts(*holder_of(column_reader(self._source), batch, self._target, "target"))

    def read(self, reader: ColumnReader, batch: Batch, target: Target, *, is_categorical: bool = False) -> Labelled:
        """A `target` of classes has those that are known, and gains any others."""
        if not batch.rows:
            raise RulecError(f"{self._source.name} is empty: it has no rows.")
        labels: Outcomes = np.zeros(batch.rows, np.float64 if isinstance(target, Number) else np.int32)
        has_label, exposures = np.ones(batch.rows, np.bool_), None
        if self._target is not Labels.NONE:
            holder = holder_of(reader, batch, self._target, "target")
            if isinstance(target, Number):
                amounts = read_numbers(*holder)
                if self._exposure is not None:
                    exposures = read_numbers(*holder_of(reader, batch, self._exposure, "exposure"))
                labels = rates_of(
                    target, amounts, np.ones(batch.rows) if exposures is None else exposures, reader, batch
                )
                has_label = ~np.isnan(amounts)
            else:
                assert isinstance(target, Classes)
                classes, labels = read_labels(*holder, target.classes, is_categorical=is_categorical)
                target, has_label = Classes(target.name, classes), labels >= 0
        weights = None if self._weights is None else _weights(*holder_of(reader, batch, self._weights, "weights"))
        usable = has_label & ~np.isnan(labels) & (weights is None or weights > 0)
        if not usable.any():
            name = None if self._target is Labels.NONE else self.target_name
            raise NoUsableRows.of(self._source.name, name, weights is not None)
        if len(unlabelled := np.flatnonzero(~has_label)) and not self._source.is_sample:
            places = self._source.locate(batch.places_of(unlabelled[:8]), len(unlabelled))
            note(f"Left out {counted(len(unlabelled), 'row')} with no {shown(self.target_name)}: {places}.")
        kept = slice(None) if usable.all() else np.flatnonzero(usable)
        if weights is not None and (mean := weights[kept].mean()) < 1:
            weights = weights / mean
            if not self._source.is_sample:
                note("The weights average under 1, so they cannot be counts of rows. Scaled them to average 1.")
        held = {role: holder_of(column_reader(self._source), batch, each, role) for role, each in self._context.items()}
        groups = read_groups(*held["group"])[kept] if "group" in held else None
        kind, times = _times(*held["time"], kept) if "time" in held else (None, None)
        values = _values(*held["value"])[kept] if "value" in held else None
        weights = None if weights is None else weights[kept]
        names = {role: each for role, each in self._context.items() if isinstance(each, str)}
        exposures = None if exposures is None else exposures[kept]
        return Labelled(target, labels[kept], weights, kept, groups, times, values, kind is Kind.DATE, names, exposures)


def _name_of(given: Any, role: str) -> str:
    name = given if isinstance(given, str) else getattr(given, "name", None)
    return name if isinstance(name, str) and name else role


def holder_of(reader: ColumnReader, batch: Batch, given: Any, role: str) -> tuple[ColumnReader, Batch, str]:
    if isinstance(given, str):
        return reader, batch, given
    if not hasattr(given, "__len__"):
        raise RulecError(f"The {role} must be a column's name or a value per row, not {shown(given)}.")
    name = _name_of(given, role)
    values = as_arrow(np.asarray(given)[:, 0] if getattr(given, "shape", ())[1:] == (1,) else given)
    if len(values) != batch.rows:
        raise RulecError(f"The {role} has {counted(len(values), 'value')}, but the data has {batch.rows:,} rows.")
    source = MemorySource([name], batch.rows, lambda _: values)
    return ColumnReader(source), source.read([name]), name


def _weights(reader: ColumnReader, batch: Batch, name: str) -> Floats:
    column = reader.read(batch, name, Kind.NUMBER)
    assert isinstance(column, OrderedColumn)
    bad = np.flatnonzero(~(np.isfinite(column.values) & (column.values >= 0)))
    if len(bad):
        place = reader.source.locate(batch.places_of(bad[:1]))
        raise RulecError(f"{reader.source.name}, {place}: a weight must be a number, 0 or more.")
    return column.values


def read_groups(reader: ColumnReader, batch: Batch, name: str) -> Integers:
    typed = None if isinstance(reader, CellReader) else reader.infer(batch, name)
    return group_numbers(typed[1] if typed else reader.read(batch, name, Kind.TEXT))


def _times(reader: ColumnReader, batch: Batch, name: str, kept: Rows) -> tuple[Kind, Floats]:
    typed = reader.infer(batch, name)
    if typed and (days := as_dates(*typed)):
        typed = Kind.DATE, days
    if not typed or not isinstance(typed[1], OrderedColumn) or typed[1].missing.all():
        raise no_time(name)
    return typed[0], typed[1].values[kept]


def no_time(name: str) -> RulecError:
    return RulecError(f"The time, {shown(name)}, must hold dates, or numbers that rise with time.")


def _values(reader: ColumnReader, batch: Batch, name: str) -> Any:
    """A row with no value is worth nothing."""
    column = reader.read(batch, name, Kind.NUMBER)
    assert isinstance(column, OrderedColumn)
    if len(bad := np.flatnonzero(np.isinf(column.values))):
        raise RulecError(
            f"{reader.source.name}, {reader.source.locate(batch.places_of(bad[:1]))}: a value is infinite."
        )
    if not reader.source.is_sample:
        note_missing_values(name, int(column.missing.sum()))
    return np.nan_to_num(column.values)


def note_missing_values(name: str, rows: int) -> None:
    if rows:
        note(f"The value, {shown(name)}, is missing in {counted(rows, 'row')}. The money leaves those rows out.")


class Inputs:
    """The `needed` inputs of a schema, found in a table. `mentioned` has the categories that rules name."""

    def __init__(
        self,
        data: Any,
        schema: Schema,
        needed: Sequence[Feature],
        mentioned: Mapping[str, Collection[object]],
        target: Any = None,
        recorded: Context = NO_CONTEXT,
    ) -> None:
        self._recorded = recorded
        declared = [each.name for each in schema.columns]
        behind = [name for each in needed if each.sql for name in each.sql.columns]
        self.source = open_source(
            data, [*declared, *behind, target if isinstance(target, str) else schema.target.name], declared
        )
        self.reader = column_reader(self.source)
        self.defined = [each for each in needed if is_to_work_out(each, self.source)]
        for each in self.defined:
            columns_behind(each, self.source)
        needed = [each for each in needed if not each.derivation and each not in self.defined]
        self._schema, self._needed = schema, needed
        self.columns = {each.name: self.source.require(each.name, "the rules test it", declared) for each in needed}
        self._known = {each.name: {*each.categories, *mentioned.get(each.name, ())} for each in schema.features}
        for each in needed:
            self.source.expect(self.columns[each.name], each, self._known[each.name])
        self._unseen: dict[str, Counter[object]] = defaultdict(Counter)
        self._unseen_rows: Counter[str] = Counter()

    @classmethod
    def of(cls, rules: Model, data: Any, target: Any = None) -> "Inputs":
        return cls(
            data, rules.schema, rules.used_features, rules.mentioned_categories, target, Context.of(rules.settings)
        )

    def tables(self, carried: Sequence[str] = ()) -> Iterator[tuple[Batch, Table]]:
        """A piece at a time. The batch has the `carried` columns as the source holds them."""
        start = 0
        for batch in self.source.batches([*self.columns.values(), *carried]):
            yield batch, self._table(self._read(batch), batch, start)
            start += batch.rows
        self._report()

    def tables_to_answer(self, rules: Model, carried: Sequence[str] = ()) -> Iterator[tuple[Batch, Table]]:
        """As `tables`, with a warning for each input whose cells emitted code would read otherwise."""
        unrecorded = UnrecordedSteps(rules)
        for batch, table in self.tables(carried):
            for each in self._needed if isinstance(self.source, GridSource) else ():
                unrecorded.add(each, batch.columns[self.columns[each.name]], table.columns[each.name])
            yield batch, table
        unrecorded.report()

    def with_needed_steps(self, rules: Model) -> Model:
        """With the READ steps that emitted code lacks to answer these cells as rulec does."""
        if not isinstance(self.source, GridSource):
            return rules
        reader, unrecorded = CellReader(self.source, {}), UnrecordedSteps(rules)
        for batch in self.source.batches(list(self.columns.values())) if self._needed else ():
            for each in self._needed:
                name, kind = self.columns[each.name], Kind.TEXT if each.kind is Kind.ANY else each.kind
                column = reader.read(batch, name, kind, self._known[each.name], each.cleaning)
                unrecorded.add(each, batch.columns[name], column)
        needed = {name: reader.cleaning_of(self.columns[name]) for name in unrecorded.found}
        note_cleaning(needed)
        features = (
            replace(each, cleaning=each.cleaning.joined(needed[each.name])) if each.name in needed else each
            for each in rules.schema.features
        )
        return replace(rules, schema=replace(rules.schema, features=tuple(features)))

    def labelled(self, target: Any, weights: Any, context: Context = NO_CONTEXT) -> Dataset:
        return self.grouped(target, weights, (), context)[0]

    def grouped(
        self, target: Any, weights: Any, by: Sequence[str], context: Context = NO_CONTEXT
    ) -> tuple[Dataset, dict[str, Column]]:
        """The labelled rows and, as text, the columns to group them by."""
        by = [self.source.require(name, "to group by") for name in by]
        exposure = None if target is Labels.NONE else self._schema.exposure
        roles = Roles(self.source, target, weights, context.or_recorded(self._recorded, self.source), exposure)
        others = (each for each in self._schema.columns if each.name not in self.columns and not each.sql)
        found = {each: self.source.named(each.name) for each in others}
        spare = {feature: names[0] for feature, names in found.items() if len(names) == 1}
        batch = self.source.read([*self.columns.values(), *spare.values(), *roles.columns, *by])
        labelled = roles.read(self.reader, batch, self._schema.target)
        columns = self._read(batch)
        for feature, name in spare.items():
            # Inputs that no rule tests only help to recognise the training data.
            with suppress(RulecError):
                columns[feature.name] = self._column(batch, name, feature)
        self._report(roles.columns)
        table = self._table(columns, batch).take(labelled.kept)
        data = labelled.dataset(self._schema, table)
        return data, {name: self.reader.read(batch, name, Kind.TEXT).take(labelled.kept) for name in by}

    def table(self) -> Table:
        return self.whole()[1]

    def whole(self, carried: Sequence[str] = ()) -> tuple[Batch, Table]:
        """As `tables`, in one piece."""
        batch = self.source.read([*self.columns.values(), *carried])
        columns = self._read(batch)
        self._report()
        return batch, self._table(columns, batch)

    @cached_property
    def _worked_out(self) -> dict[str, Column]:
        return {each.name: worked_out(each, self.source, self._schema, self._known[each.name]) for each in self.defined}

    def _table(self, columns: dict[str, Column], batch: Batch, start: int = 0) -> Table:
        defined = {name: each.take(slice(start, start + batch.rows)) for name, each in self._worked_out.items()}
        return with_derived(Table(columns | defined, batch.rows), self._schema.derived)

    def _read(self, batch: Batch) -> dict[str, Column]:
        columns = {}
        for feature in self._needed:
            name = feature.name
            columns[name] = self._column(batch, self.columns[name], feature)
            if feature.categories and self.source.is_file:
                self._count_unseen(name, columns[name])
            if isinstance(self.source, MemorySource):
                stored = batch.columns[self.columns[name]]
                for loss in losses(feature, stored, self._known[name], is_pandas=self.source.is_pandas):
                    warn(loss)
        return columns

    def _column(self, batch: Batch, name: str, feature: Feature) -> Column:
        return self.reader.read(batch, name, feature.kind, self._known[feature.name], feature.cleaning)

    def _count_unseen(self, name: str, column: Column) -> None:
        if isinstance(column, CategoryColumn):
            levels, counts = list(column.levels), column.level_counts()
        else:
            numbers, counts = np.unique(column.values[~column.missing], return_counts=True)
            levels = numbers.tolist()
        for level, count in zip(levels, counts.tolist(), strict=True):
            if level not in self._known[name]:
                self._unseen_rows[name] += count
                if len(self._unseen[name]) < 1000:
                    self._unseen[name][level] += count

    def _report(self, others: Collection[str] = ()) -> None:
        self.reader.report({*self.columns.values(), *(others if self._schema.is_numeric else ())})
        for name, rows in self._unseen_rows.items():
            examples = listing(level for level, _ in self._unseen[name].most_common(3))
            found = f"{counted(rows, 'row')} with an unseen or rare category"
            note(f"Column {shown(name)} has {found}, such as {examples}.", quoting=[examples])
