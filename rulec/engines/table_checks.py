"""A table that is there to be looked at: SQL options that fit its types, and what its columns really contain."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, time
from decimal import Decimal
from typing import Any
from uuid import UUID

from rulec.backends.sql.writer import SqlOptions, SqlWriter, table_name
from rulec.core.cleaning import stand_ins, typed_text
from rulec.core.errors import RulecError, counted, listing, shown, suggest
from rulec.core.model import Model
from rulec.core.schema import Feature, Kind, Schema
from rulec.core.target import Classes
from rulec.data.cleaning.recorded import text_reader
from rulec.data.reader import Inputs
from rulec.data.sources.memory import text_of
from rulec.engines.base import Engine

TABLE_ROWS = 100_000
_TYPES = {bool: "booleans", int | float | Decimal: "numbers", time: "times", date: "dates"}


@dataclass(frozen=True)
class Misfit:
    """If a value `is_unreadable`, the evaluator has no answer for its row."""

    message: str
    is_unreadable: bool = False


def as_given(value: Any, kind: Kind, stored: str, double: float | None = None) -> Any:
    """A fetched value, without what is only the database's way of holding it."""
    if isinstance(value, str):
        return value.rstrip(" ") if stored.lower().startswith(("character(", "char(")) else value
    if isinstance(value, bytes):
        return value.decode(errors="replace") if kind is Kind.TEXT else int.from_bytes(value)
    return str(value) if isinstance(value, UUID) else value if double is None else double


def misfits(rules: Model, engine: Engine, options: SqlOptions) -> list[Misfit]:
    """In the first rows of the table that `options` were fitted to."""
    dialect, found = engine.dialect, list[Misfit]()
    named = SqlWriter(rules, dialect, options).columns
    features = [each for each in rules.used_features if each.kind is not Kind.ANY and each.name in named]
    if not features:
        return found
    columns = [named[each.name] for each in features]
    selected = ", ".join(map(dialect.identifier, columns))
    rows = engine.fetch(f"SELECT {selected} FROM {table_name(dialect, options.table or '')} LIMIT {TABLE_ROWS}")
    for at, (feature, column) in enumerate(zip(features, columns, strict=True)):
        stored = options.column_types.get(feature.name, "")
        values = [as_given(row[at], feature.kind, stored) for row in rows if row[at] is not None]
        start = f"The column {shown(column)} of {options.table}"
        if problem := _unreadable(feature, values):
            found.append(Misfit(f"{start} {problem}", is_unreadable=True))
        elif feature.kind is Kind.TEXT and values:
            tested = {each for each in rules.mentioned_categories.get(feature.name, ()) if isinstance(each, str)}
            found += [Misfit(f"{start} {each}") for each in _unmatched(feature, tested, values)]
    return found


def _held(value: object) -> str:
    return next((name for types, name in _TYPES.items() if isinstance(value, types)), type(value).__name__)


def _seen(feature: Feature, tested: set[str], values: Sequence[Any]) -> set[Any]:
    """As the evaluator reads them."""
    schema, rows = Schema(Classes("", ()), (feature,)), [{feature.name: each} for each in values]
    table = Inputs(rows, schema, [feature], {feature.name: tested}).table()
    return {row[feature.name] for row in table.as_rows()} - {None}


def _unreadable(feature: Feature, values: Sequence[Any]) -> str | None:
    read, bad = text_reader(feature.kind, feature.cleaning), {}
    for text in dict.fromkeys(each for each in values if isinstance(each, str)):
        try:
            read(text)
        except ValueError:
            bad[text] = True
    if bad:
        rows = counted(sum(isinstance(each, str) and each in bad for each in values), "row")
        return (
            f"has {rows} of text that is not a {feature.kind}, such as {listing(list(bad)[:3])}. Say how to read it "
            "with READ after the input, or mend the table."
        )
    for value in {type(each): each for each in values if not isinstance(each, str)}.values():
        try:
            _seen(feature, set(), [value])
        except RulecError:
            return f"holds {_held(value)}, which cannot be read as a {feature.kind}. Check that it is the right column."
    return None


def _unmatched(feature: Feature, tested: set[str], values: Sequence[Any]) -> Iterator[str]:
    """A category that is merely absent from these rows is no sign of a fault."""
    known = {*tested, *feature.categories}
    distinct = [value for _, value in dict.fromkeys((type(each), each) for each in values)]
    seen = _seen(feature, tested, distinct)
    absent = sorted(tested - seen)
    if not any(isinstance(each, str) for each in distinct):
        held, meant = _held(distinct[0]), set(stand_ins(known).values())
        if never := [each for each in absent if not _can_be(each, held, is_stand_in=each in meant)]:
            yield (
                f"holds {held}, such as {text_of(distinct[0])}, so no row can ever match {listing(never)}. "
                "Load the column as text, or change the rules."
            )
        return
    near = {each.strip().casefold(): each for each in sorted(seen - known)}
    if twins := {each: near[key] for each in absent if (key := each.strip().casefold()) in near}:
        category, value = next(iter(twins.items()))
        step = "TRIMMED" if value.strip(" ") == category else "SPELLED"
        yield (
            f"has {shown(value)} where the rules have {shown(category)}, so no row matches {listing(twins)}. "
            f"Put READ {step} after the input, or mend the table."
        )
    elif absent and feature.categories and seen and not seen & known:
        yield (
            f"has none of its input's categories, but {listing(sorted(seen)[:3])}, so no row matches "
            f"{listing(absent)}. Check that it is the right column."
        )


def _can_be(category: str, held: str, *, is_stand_in: bool) -> bool:
    """Whether some value in a column of this type counts as the category."""
    if held not in ("booleans", "numbers", "times"):
        return held != "dates" or category[:4].isdigit()
    usual = typed_text(category)
    if usual is None or not (is_stand_in or usual == category):
        return False
    return held == ("booleans" if usual in ("true", "false") else "times" if ":" in usual else "numbers")


def fitted_options(rules: Model, engine: Engine, options: SqlOptions) -> SqlOptions:
    """With the table's types, and with all its columns kept unless some were named."""
    if not options.table:
        raise RulecError("--db shows the types of one table. Name it with --table.")
    types = engine.column_types(table_name(engine.dialect, options.table))
    folded = {engine.dialect.folded(name): stored for name, stored in types.items()}
    columns = SqlWriter(rules, engine.dialect, options).columns
    for column in (*columns.values(), *options.keep):
        if engine.dialect.folded(column) not in folded:
            advice = f"{suggest(column, list(types), 'columns')} For an input, give --rename INPUT=COLUMN."
            raise RulecError(f"The table {options.table} has no column {shown(column)}. {advice}")
    found = {name: folded[engine.dialect.folded(column)] for name, column in columns.items()}
    keep = options.keep or (list(types) if options.is_query else ())
    return replace(options, column_types=found | dict(options.column_types), keep=keep)
