"""A table to learn from: its types are inferred, and its columns screened."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from rulec.core.errors import RulecError, listing, note, shown, warn
from rulec.core.model import Model
from rulec.core.schema import Feature, Kind, Schema, Value
from rulec.core.settings import Settings
from rulec.core.target import Classes, Number, Target, usual_loss
from rulec.core.threads import in_parallel
from rulec.data.cleaning import screen
from rulec.data.cleaning.cells import CellReader
from rulec.data.cleaning.convert import ColumnReader
from rulec.data.cleaning.recorder import note_cleaning
from rulec.data.context import Typed, as_dates, group_numbers, identifiers, may_be_context, names_a_moment, time_among
from rulec.data.orders import declared_orders, with_declared_order, with_own_order
from rulec.data.reader import Context, Labelled, Roles, column_reader
from rulec.data.sources.registry import open_source
from rulec.data.sources.source import Batch
from rulec.data.table import CategoryColumn, Column, Dataset, Rows, Table


def read_training(
    data: Any, target: Any, settings: Settings, needed: Collection[str] = (), *, has_classes: bool = False
) -> tuple[Dataset, Rows]:
    """Also says which of the table's rows were kept. Naming a column as categorical or numeric keeps it in.

    A `needed` column stays an input even if it is the group or the time. If it `has_classes`, the target is no number.
    """
    source = open_source(data, [target] if isinstance(target, str) else ())
    roles = Roles(source, target, settings.weights, Context.of(vars(settings)), exposure_of(settings))
    ignored = {found for name in as_names(settings.ignore) for found in source.require_any(name, "named to ignore")}
    categorical = {
        source.require(name, purpose(settings, name, "named as categorical")) for name in as_names(settings.categorical)
    }
    numeric = {source.require(name, purpose(settings, name, "named as numeric")) for name in as_names(settings.numeric)}
    orders = {source.require(name, "given an order"): each for name, each in declared_orders(settings.ordered).items()}
    categorical |= orders.keys()
    if both := categorical & numeric:
        raise RulecError(f"Column {shown(min(both))} is named as both categorical and numeric. Choose one.")
    left_out = {*ignored, *roles.no_inputs - roles.context_columns.intersection(needed)}
    names = [source.require(name, "an input") for name in source.columns if name not in left_out]
    if stray := orders.keys() - set(names):
        raise RulecError(f"Column {shown(min(stray))} is given an order, but is not an input. Leave it out of ordered.")
    for name in settings.cleaned.keys() & names:
        source.expect(name, settings.cleaned[name])
    spare = [name for name in spare_columns(ignored - roles.no_inputs, settings) if source.columns.count(name) == 1]
    batch = source.read([*names, *roles.columns, *spare])
    reader = column_reader(source, {})
    wanted = Classes(roles.target_name, ()) if has_classes else _target_of(roles, batch, settings, categorical, numeric)
    labelled = roles.read(reader, batch, wanted, is_categorical=roles.target_name in categorical)
    if isinstance(labelled.target, Classes):
        screen.warn_of_look_alikes(roles.target_name, labelled.target.classes)
    if labelled.weights is not None:
        screen.note_survey_weights(labelled.weights)

    inputs, cleaned = {}, settings.cleaned

    def read(name: str) -> tuple[Kind, Column] | None:
        if (own := cleaned.get(name)) and own.kind is not Kind.ANY:
            return own.kind, reader.read(batch, name, own.kind, (), own.cleaning)
        if name in categorical:
            return _as_categories(reader, batch, name)
        if own:
            kind = (column_reader(source).infer(batch, name) or (own.kind,))[0]
            return kind, reader.read(batch, name, kind, (), own.cleaning)
        return (Kind.NUMBER, reader.read(batch, name, Kind.NUMBER)) if name in numeric else reader.infer(batch, name)

    # A reader of cells keeps notes, in the order of the columns.
    typed_columns = map(read, names) if isinstance(reader, CellReader) else in_parallel(read, names, batch.rows)
    for name, typed in zip(names, typed_columns, strict=True):
        if typed is None:
            note(f"Left out the column {shown(name)}: rules cannot test its type, {batch.columns[name].type}.")
            continue
        inputs[name] = typed[0], typed[1].take(labelled.kept)

    candidates = {name: each for name, each in inputs.items() if name not in categorical | numeric | {*roles.columns}}
    for name in spare:
        with suppress(RulecError):  # It may be ignored because it cannot be read.
            if typed := column_reader(source).infer(batch, name):
                candidates[name] = typed[0], typed[1].take(labelled.kept)
    if len(inputs) == 1:  # Without it, there would be nothing to learn from.
        candidates = {name: each for name, each in candidates.items() if name not in inputs or not as_dates(*each)}
    labelled, untested = _with_found_context(labelled, candidates, settings, needed, is_sample=source.is_sample)

    features, columns = [], {}
    for name, (kind, column) in inputs.items():
        if name in untested and name not in needed:
            continue
        is_chosen = name in categorical or name in numeric
        if not is_chosen and _leave_out(name, kind, column, name == source.columns[0] and len(names) > 1):
            continue
        feature = Feature(name, kind, _categories(kind, column) if kind is Kind.TEXT or name in categorical else ())
        if name in orders:
            feature = with_declared_order(feature, orders[name])
        features.append(feature if is_chosen else with_own_order(feature, batch.columns[name]))
        columns[name] = column
        screen.warn_of_look_alikes(name, features[-1].categories)
        if not is_chosen:
            screen.note_padded_numbers(name, features[-1].categories)
        if not (is_chosen or isinstance(reader, CellReader)):
            screen.warn_of_numbers_as_text(name, features[-1].categories)

    reader.report([*columns, *(roles.columns if isinstance(wanted, Number) else ())])
    schema = with_records(Schema(labelled.target, tuple(features)), reader)
    dataset = labelled.dataset(with_cleaning_of(cleaned, schema), Table(columns, len(labelled.labels)))
    screen.warn_of_giveaways(dataset)
    screen.warn_of_a_far_number(dataset)
    return dataset, labelled.kept


def exposure_of(settings: Settings) -> Any:
    return settings.start.schema.exposure if settings.exposure is None and settings.start else settings.exposure


def _target_of(
    roles: Roles, batch: Batch, settings: Settings, categorical: Collection[str], numeric: Collection[str]
) -> Target:
    """The settings say whether it is a number, or else the file to start from, or else its values."""
    name, earlier = roles.target_name, settings.start.schema.target if settings.start else None
    for_number = [*settings.of_numbers, *(["numeric"] if name in numeric else [])]
    for_classes = [*settings.of_classes, *(["categorical"] if name in categorical else [])]
    if earlier:
        (for_number if isinstance(earlier, Number) else for_classes).append("start")
    if for_number and for_classes:
        raise RulecError(
            f"The target {shown(name)} is a number by {for_number[0]}, and classes by {for_classes[0]}. Leave one out."
        )
    if for_classes or not (for_number or roles.holds_amounts(batch)):
        return Classes(name, ())
    usual = earlier.loss if isinstance(earlier, Number) else usual_loss(roles.exposure_name)
    return Number(name, settings.loss or usual, roles.exposure_name)


def spare_columns(ignored: Collection[str], settings: Settings) -> list[str]:
    """The ignored columns that may yet be the group or the time."""
    return sorted(filter(may_be_context, ignored)) if settings.group is None or settings.time is None else []


def _with_found_context(
    rows: Labelled, columns: Typed, settings: Settings, needed: Collection[str], *, is_sample: bool
) -> tuple[Labelled, list[str]]:
    """Also gives the columns that were found, which no rule may test."""
    found = []
    if settings.group is None:
        found = identifiers({name: each for name, each in columns.items() if name not in needed}, is_sample=is_sample)
    if found:
        rows = replace(rows, groups=group_numbers(columns[found[0]][1]), context={**rows.context, "group": found[0]})
        note(
            f"Took {shown(found[0])} for the group: its rows stay together in every split and count as evidence "
            f"together, and no rule tests {listing(found) if found[1:] else 'it'}. If it is none, give --no-group."
        )
    if settings.time is None and (time := time_among(columns, rows.groups)):
        name, days = time
        rows = replace(rows, times=days.values, is_dated=True, context={**rows.context, "time": name})
        (note if names_a_moment(name) else warn)(
            f"Took {shown(name)} for the time: no rule tests it, and validation runs forward. "
            "If it is none, give --no-time."
        )
        found.append(name)
    return rows, found


def purpose(settings: Settings, name: str, usual: str) -> str:
    """The kinds of the inputs of `start` are settings too, which the user never gave."""
    start = settings.start
    return "start needs it" if isinstance(start, Model) and name in start.schema.by_name else usual


def with_records(schema: Schema, reader: ColumnReader) -> Schema:
    """Each input gets the cleaning that its column took."""
    cleanings = {each.name: reader.cleaning_of(each.name) for each in schema.features}
    note_cleaning(cleanings)
    return replace(schema, features=tuple(replace(each, cleaning=cleanings[each.name]) for each in schema.features))


def with_cleaning_of(earlier: Mapping[str, Feature], schema: Schema) -> Schema:
    features = (
        replace(each, cleaning=earlier[each.name].cleaning.joined(each.cleaning)) if each.name in earlier else each
        for each in schema.features
    )
    return replace(schema, features=tuple(features))


def as_names(given: Collection[str] | None) -> list[str]:
    return [given] if isinstance(given, str) else [] if given is None else [str(name) for name in given]


def _as_categories(reader: ColumnReader, batch: Batch, name: str) -> tuple[Kind, Column]:
    """Stored numbers stay numbers, which is what a database will hold, but lose their order."""
    typed = None if isinstance(reader, CellReader) else reader.infer(batch, name)
    return typed or (Kind.TEXT, reader.read(batch, name, Kind.TEXT))


def _categories(kind: Kind, column: Column) -> tuple[Value, ...]:
    if isinstance(column, CategoryColumn):
        return column.present_levels() if kind is Kind.TEXT else ()
    return tuple(np.unique(column.values[np.isfinite(column.values)]).tolist())


def _leave_out(name: str, kind: Kind, column: Column, is_first_of_several: bool) -> bool:
    reason = screen.reason_to_leave_out(name, column, is_first_of_several=is_first_of_several)
    if reason:
        keeping = f" To keep it, give {'--numeric' if kind is Kind.NUMBER else '--categorical'} {shown(name)}."
        if reason in ("is empty", "is constant"):
            keeping = ""
        elif reason == screen.POSTAL_CODES:
            keeping = f" To keep it, give --categorical {shown(name)}."
        elif isinstance(column, CategoryColumn) and screen.are_numbers(column.levels):
            keeping = (
                f" To keep it, give --numeric {shown(name)} for amounts, or --categorical {shown(name)} for codes."
            )
        note(f"Left out the column {shown(name)}, which {reason}.{keeping}")
    return reason is not None
