"""Records as the columns of a pandas frame."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import is_dataclass
from enum import Enum
from math import nan
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

from rulec.core.errors import RulecError, listing, shown
from rulec.core.extras import extra_module

Columns = dict[str, list[Any]]


def columns_of(kind: type, records: Iterable[Any]) -> Columns:
    """A column for each public field, even with no records. An interval takes two, and a record within one its own."""
    records, columns = list(records), Columns()
    for name, hint in get_type_hints(kind).items():
        if not name.startswith("_"):
            columns |= _spread(name, hint, [None if each is None else getattr(each, name) for each in records])
    return columns


def stacked(key: str, kind: type, tables: Sequence[tuple[str, Sequence[Any]]]) -> Columns:
    """Named tables of one kind, one below the other."""
    names = [name for name, records in tables for _ in records]
    return {key: names} | columns_of(kind, (each for _, records in tables for each in records))


def _spread(name: str, hint: Any, values: list[Any]) -> Columns:
    options = set(get_args(hint)) - {NoneType} if get_origin(hint) in (Union, UnionType) else {hint}
    only: Any = options.pop() if len(options) == 1 else None
    if only == tuple[float, float]:
        ends = [each or (nan, nan) for each in values]
        return {f"{name}_low": [low for low, _ in ends], f"{name}_high": [high for _, high in ends]}
    if isinstance(only, type) and (is_dataclass(only) or hasattr(only, "_fields")):
        return {f"{name}_{inner}": column for inner, column in columns_of(only, values).items()}
    if get_origin(only) is tuple and is_dataclass(get_args(only)[0]):
        return {}  # A table within a cell.
    if only in (float, int):
        return {name: [nan if each is None else each for each in values]}
    return {name: [each.value if isinstance(each, Enum) else each for each in values]}


def frame_of(columns: Columns) -> Any:
    return extra_module("pandas", "notebook").DataFrame(columns)


def has_rows(columns: Columns) -> bool:
    return any(columns.values())


def chosen(tables: Mapping[str, Columns], name: str | None) -> Columns:
    if name is None:
        return next(filter(has_rows, tables.values()), next(iter(tables.values())))
    if name not in tables:
        raise RulecError(f"This result has no table {shown(name)}. It has {listing(list(tables), 20)}.")
    return tables[name]
