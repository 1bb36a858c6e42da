"""Works out the inputs that SQL defines, in a DuckDB that can reach nothing but the rows."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from rulec.core.errors import RulecError, shown
from rulec.core.model import Model
from rulec.core.schema import Feature, Kind, Schema
from rulec.core.sql_definition import SqlDefinition
from rulec.data.cleaning.cells import CellReader
from rulec.data.cleaning.convert import ColumnReader, decoded
from rulec.data.portable_sql import MayDiffer, in_duckdb
from rulec.data.sources.grid import GridSource
from rulec.data.sources.source import Batch, Source
from rulec.data.table import Column

_LOCKED_DOWN: dict[str, str | bool | int | float | list[str]] = {
    "enable_external_access": False,
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "lock_configuration": True,
}
# sqlglot's kinds of node whose arguments are text, however they look.
_ON_TEXT = ("lower", "upper", "trim", "length", "substring", "left", "right", "replace", "dpipe", "concat", "like",
            "ilike", "startswith", "endswith", "contains", "splitpart", "regexplike", "regexpfullmatch")  # fmt: skip
_ON_PEERS = ("eq", "neq", "gt", "gte", "lt", "lte", "nullsafeeq", "nullsafeneq", "in", "coalesce", "nullif")


def as_supplied(rules: Model) -> Model:
    """With a plain column for each input that SQL defines."""
    if not any(each.sql for each in rules.schema.features):
        return rules
    features = tuple(replace(each, sql=None) for each in rules.schema.features)
    return replace(rules, schema=replace(rules.schema, features=features))


def is_to_work_out(feature: Feature, source: Source) -> bool:
    """A column of its name stands for it, unless that is one that its SQL reads."""
    return feature.sql is not None and (feature.sql.reads(feature.name) or not source.named(feature.name))


def not_worked_out(feature: Feature, source: Source, why: str) -> RulecError:
    assert feature.sql
    return RulecError(
        f"The input {shown(feature.name)} is {shown(feature.sql.text)} in the SQL of {feature.sql.dialect}, and rulec "
        f"cannot work that out: {why}. Add it to {source.name} as a column of that name."
    )


def columns_behind(feature: Feature, source: Source) -> dict[str, str]:
    """The source's spelling of each column that the input's SQL reads. Raises unless rulec may run that."""
    assert feature.sql
    if why := feature.sql.why_not_run():
        raise not_worked_out(feature, source, why)
    return {name: source.require(name, f"the input {shown(feature.name)} reads it") for name in feature.sql.columns}


def worked_out(feature: Feature, source: Source, schema: Schema, known: set[object]) -> Column:
    """For all rows at once, since the type of a column of cells depends on them all."""
    import duckdb

    assert feature.sql
    spelled = columns_behind(feature, source)
    batch = source.read(list(dict.fromkeys(spelled.values())))
    columns = {name: decoded(batch.columns[column]) for name, column in spelled.items()}
    if isinstance(source, GridSource):
        columns = _typed_cells(feature.sql, source, batch, spelled, schema)
    columns = {name: _without_nan(each) for name, each in columns.items()}
    rows = pa.table({name.lower(): each for name, each in columns.items()} or {"nothing": pa.nulls(batch.rows)})
    try:
        sql = in_duckdb(feature.sql, columns)
        with duckdb.connect(config=_LOCKED_DOWN) as connection:
            values = connection.register("source", rows).sql(f"SELECT ({sql}) FROM source").to_arrow_table()[0]
    except (MayDiffer, duckdb.Error) as error:
        raise not_worked_out(feature, source, str(error).partition("\n")[0].rstrip(".")) from None
    found = Batch({feature.name: values}, batch.rows, batch.places)
    return ColumnReader(source).read(found, feature.name, feature.kind, known, feature.cleaning)


def _without_nan(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """A data frame has NaN where SQL has NULL."""
    return pc.if_else(pc.is_nan(column), None, column) if pa.types.is_floating(column.type) else column


def _typed_cells(
    definition: SqlDefinition, source: GridSource, batch: Batch, spelled: Mapping[str, str], schema: Schema
) -> dict[str, pa.ChunkedArray]:
    """A column has the type that the rules declare, or that its place in the SQL needs, or else that it looks like."""
    reader, named = CellReader(source), [each for each in definition.tree.walk() if each.key == "column"]
    declared = {each.name.casefold(): each for each in schema.columns if each.kind is not Kind.ANY and not each.sql}
    texts = {each.name for each in named if each.parent and each.parent.key in _ON_TEXT and each.arg_key == "this"}
    texts |= {each.name for each in named if each.parent and each.parent.key in ("dpipe", "concat", "like", "ilike")}
    features = {
        name: Feature(name, Kind.TEXT)
        if name in texts
        else declared.get(name.casefold()) or Feature(name, reader.infer(batch, column)[0])
        for name, column in spelled.items()
    }
    # Beside a column of codes such as 01, a column of 1 and 2 holds codes too.
    for parent in (each.parent for each in named if each.parent and each.parent.key in _ON_PEERS):
        peers = [each.name for each in parent.iter_expressions() if each.key == "column"]
        if any(
            features[each].kind is Kind.TEXT and batch.columns[spelled[each]].null_count < batch.rows for each in peers
        ):
            features |= {name: Feature(name, Kind.TEXT) for name in peers}
    typed = {name: _typed(features[name], reader, batch, column, source) for name, column in spelled.items()}
    reader.report(set(spelled.values()))
    return typed


def _typed(feature: Feature, reader: CellReader, batch: Batch, name: str, source: GridSource) -> pa.ChunkedArray:
    """Text stays as it is written, since SQL may count its spaces."""
    cells = batch.columns[name]
    cells = pc.if_else(pc.is_in(cells, pa.array(["", *source.file.missing])), None, cells)
    if feature.kind is Kind.TEXT:
        return cells
    if feature.kind is Kind.DATE and pc.any(pc.match_substring(cells, ":")).as_py():
        with suppress(pa.ArrowInvalid):
            return cells.cast(pa.timestamp("us"))
        raise RulecError(f"{source.name}: write the times in {shown(name)} as 2024-03-01 14:30:00, with no zone.")
    values = reader.read(batch, name, feature.kind, (), feature.cleaning).as_list()
    column = pa.chunked_array([values], pa.bool_() if feature.kind is Kind.BOOLEAN else pa.float64())
    if feature.kind is Kind.DATE:
        return column.cast(pa.int32()).cast(pa.date32())
    if feature.kind is Kind.NUMBER and not pc.any(pc.match_substring(cells, ".")).as_py():
        with suppress(pa.ArrowInvalid):
            return column.cast(pa.int64())
    return column
