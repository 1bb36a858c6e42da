"""Rules that were written in another notation, SQL or a decision table, as the rule language has them."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import PurePath
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from rulec.backends.sql.dialects import Dialect
from rulec.core.errors import RulecError, RulesFileError, SourceText, Span, counted, note, shown
from rulec.core.extras import extra_module
from rulec.core.model import Model
from rulec.core.progress import no_progress
from rulec.core.rules import Provenance
from rulec.core.schema import Kind
from rulec.data.cleaning.convert import decoded
from rulec.data.portable_sql import holds_doubles
from rulec.data.reader import column_reader
from rulec.data.sources.database import Database
from rulec.data.sources.datafile import DataFile
from rulec.data.sources.registry import open_source
from rulec.data.sources.sheets import read_sheets
from rulec.dsl.file_printer import to_dsl
from rulec.dsl.loader import Parsed, parse_pair, parse_source, parse_text
from rulec.engines.location import stored_table
from rulec.fit.facts import Fit, Tabled
from rulec.fit.history import History
from rulec.formats.sheets import SOURCE_SHEET
from rulec.importers.decision_tables.edits import stored_text, with_edits
from rulec.importers.decision_tables.grid import chosen_sheet
from rulec.importers.decision_tables.table import import_table
from rulec.importers.derived import Declared
from rulec.importers.sql.dialects import Clarifications, ColumnType, Idioms


class Inherited(NamedTuple):
    """`text` keeps the tests on one input apart, as the SQL does. `places` has where each rule's WHEN stands."""

    text: str
    sql: SourceText
    places: dict[str, Span]


def idioms_of(dialect: Dialect) -> Idioms:
    scores, hole = dialect.scores, {"sql": "{0}", "index": 0, "number": 1}
    return Idioms(
        days=dialect.arithmetic.days,
        finite=dialect.arithmetic.finite,
        date=dialect.date_literal.replace("('{}')", "({0})") if dialect.date_literal.endswith("('{}')") else None,
        as_bytes=None if dialect.text_operand == "{}" else dialect.text_operand.format("{0}"),
        as_text=None if dialect.text_output == "{}" else dialect.text_output.format("{0}"),
        binding=scores.bound(["{0}"], lambda _: "{1}") if scores.binding else None,
        reference=scores.reference.format_map(hole),
        fence=scores.fence,
    )


def stored_kinds(data: Any, names: Collection[str]) -> dict[str, ColumnType]:
    """Of those of the columns that the data has. A time of day makes it ANY, and times at midnight show nothing."""
    if data is None:
        return {}
    if isinstance(data, Database):
        with stored_table(data, {}, "", no_progress) as table:
            assert table
            empty = table.engine.arrow(f"SELECT * FROM {table.source} AS source LIMIT 0")
            # PostgreSQL's decimals are fetched as doubles, so only the catalogue tells the two apart.
            stated = table.engine.column_types(table.source) if data.table else {}
            return {
                name: ColumnType(
                    Kind.ANY if pa.types.is_timestamp(empty[each].type) else kind,
                    _is_whole(empty[each], kind),
                    stated.get(each, "").lower() in ("double", "double precision"),
                )
                for name in names
                for each in table.header.named(name)
                if (kind := table.kinds[each])
            }
    source = open_source(data, names)
    columns = {name: each for name in names for each in source.named(name)}
    batch, reader, found = source.read(list(columns.values())), column_reader(source), {}
    for name, each in columns.items():
        cells = decoded(batch.columns[each])
        if cells.null_count < batch.rows and (inferred := reader.infer(batch, each)):
            if inferred[0] is not Kind.DATE or not _holds(cells, ":"):
                found[name] = ColumnType(inferred[0], _is_whole(cells, inferred[0]), holds_doubles(cells))
            elif _holds(cells, r"[ T](00:)*0?[1-9]\d?(:|$|[.Z+-])"):
                found[name] = ColumnType(Kind.ANY)
    return found


def _is_whole(cells: pa.ChunkedArray, kind: Kind) -> bool:
    """By its type or, in a file of text, by how it is written."""
    is_text = pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type)
    return kind is Kind.NUMBER and (not _holds(cells, "[.,eE]") if is_text else pa.types.is_integer(cells.type))


def _holds(cells: pa.ChunkedArray, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(cells.cast(pa.string()), pattern)).as_py())


def inherit(sql: SourceText, dialect: Dialect, answers: Clarifications) -> tuple[Parsed, History, Inherited]:
    extra_module("sqlglot", "sql")
    from rulec.importers.sql.rules import import_sql

    imported = import_sql(sql, dialect.name, idioms_of(dialect), answers)
    for sentence in imported.assumptions:
        note(f"Assumed: {sentence}")
    text = to_dsl(imported.rules)
    parsed = parse_source(SourceText("as imported", text))
    size = f"{counted(len(parsed.rules.rules), 'rule')} of {counted(parsed.rules.condition_count, 'condition')}"
    opening = f"Imported {size}, in the order of the SQL. `rulec check` finds any that are dead or needless."
    return parsed, History(_summary=opening), Inherited(text, imported.source, imported.places)


def table_rules(file: DataFile, target: str | None, declared: Declared) -> Fit:
    listed = (declared.names, declared.whole_numbers, declared.booleans, declared.dummies, declared.classes)
    if any(listed) or declared.categories or declared.missing_value is not None:
        raise RulecError("A decision table names its own inputs, values and classes. Leave those options out.")
    sheets = read_sheets(file)
    if (text := stored_text(sheets)) is None:
        sheet = chosen_sheet(sheets, file.name)
        rules = import_table(sheet, file, target, declared.otherwise)
        rules = replace(rules, provenance=Provenance(f"decision table {PurePath(file.name).name}, exact"))
        made = Tabled(file.name, sheet.name)
    else:
        stored = _stored_rules(f"{file.name} (sheet {shown(SOURCE_SHEET)})", text)
        if declared.otherwise is not None or target not in (None, stored.schema.target.name):
            raise RulecError(f"{file.name} names its own outcome and default. Leave out --target and --otherwise.")
        rules = with_edits(stored, sheets, replace(file, decimal=file.decimal or "."))
        if rules is not stored:
            _require_valid(rules, file.name)
        made = Tabled(file.name, None, is_edited=rules is not stored)
    return Fit(rules, made)


def _stored_rules(name: str, text: str) -> Model:
    """The evidence follows the policy, from the line that opens its JSON."""
    policy, opening, rest = text.partition("\n{\n")
    source = SourceText(name, policy)
    return (
        parse_pair(source, f"The evidence in {name}", lambda: opening + rest) if rest else parse_source(source)
    ).rules


def _require_valid(rules: Model, name: str) -> None:
    """The language has the one statement of what a scorecard may test, and where."""
    try:
        parse_text(to_dsl(rules))
    except RulesFileError as error:
        first = error.diagnostics[0]
        line = first.source.text.splitlines()[first.line - 1].strip()
        raise RulecError(f"An edit to {name} gives {shown(line, 200)}, but {first.message}. {first.help}") from None
