"""The tables of a workbook that rulec wrote, read again. The rules that it stores supply what a table cannot say."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby, product

from rulec.core.errors import RulecError, shown, suggest, warn
from rulec.core.freshness import Measured, with_figures
from rulec.core.model import Link, Model
from rulec.core.outcomes import Outcome
from rulec.core.rules import DEFAULT_ID, Condition, Rule, Score
from rulec.core.schema import Feature, Kind, Label
from rulec.core.terms import FAR, MOST_POINTS, PointList, Term, award, points_of
from rulec.data.sources.datafile import DataFile
from rulec.data.sources.header import Record
from rulec.data.sources.memory import text_of
from rulec.data.sources.sheets import Sheet
from rulec.dsl.printer import is_formula, named_by_let
from rulec.formats.sheets import (
    LIST_HEADERS,
    OWN_HEADERS,
    POINTS_SHEET,
    RULES_SHEET,
    SOURCE_SHEET,
    SOURCE_TITLE,
    SOURCE_TOP,
    VALUE_OF,
    atom_of,
    own_header,
    points_headers,
)
from rulec.importers.decision_tables.grid import Grid, find_grid
from rulec.importers.decision_tables.outcomes import VaryingOutcomes, is_missing
from rulec.importers.decision_tables.table import origin_comments, rule_ids, with_one_default


def stored_text(sheets: Sequence[Sheet]) -> str | None:
    """Each line has the number of its row, so that a message about it points there."""
    for sheet in sheets:
        if sheet.title == SOURCE_SHEET and sheet.records and sheet.records[0].filled[:1] == [SOURCE_TITLE]:
            return "".join("".join(cells) + "\n" if place > SOURCE_TOP else "\n" for place, cells in sheet.records)
    return None


def with_edits(stored: Model, sheets: Sequence[Sheet], file: DataFile) -> Model:
    """A rule that the table leaves as it was keeps its figures. One that it changes is stale, as after any edit."""
    known = dict(stored.decision_schema.by_name)
    edited = stored
    if edited.lists:
        edited = replace(edited, terms=_terms(edited, _grid(sheets, POINTS_SHEET, "list"), known, file))
    if stored.decision_rules:
        edited = edited.with_decision_rules(_decision_rules(stored, _grid(sheets, RULES_SHEET, "rule"), known, file))
    worked_out = stored.decision_schema.by_name.keys() - stored.schema.by_name.keys()
    worked_out |= {each for each in stored.given_names - edited.given_names if _is_inline(known[each], stored)}
    features = (each for each in known.values() if each.name not in worked_out)
    edited = replace(edited, schema=replace(stored.schema, features=tuple(features)))
    if edited == stored:
        return stored
    edited = replace(edited, provenance=stored.provenance and stored.provenance.after("edited"))
    return with_figures(edited, Measured.of(stored))


def _is_inline(feature: Feature, stored: Model) -> bool:
    return is_formula(feature) and feature not in named_by_let(stored)


def _grid(sheets: Sequence[Sheet], title: str, first: str) -> Grid:
    sheet = next((each for each in sheets if each.title == title), None)
    if sheet is None:
        raise RulecError(f"{sheets[0].file} has no sheet {shown(title)} any more. Give its table that name again.")
    records = [
        Record(place, list(map(own_header, cells)) if first in cells else cells) for place, cells in sheet.records
    ]
    grid = find_grid(replace(sheet, records=records), [first])
    if not grid.headed(first, grid.positions):
        raise RulecError(f"{sheet.name} has no column {shown(first)} any more. Put it back.")
    return grid


def _inputs(grid: Grid) -> list[int]:
    own = grid.headed(f"(?s:{OWN_HEADERS})", grid.positions)
    return [each for each in grid.positions if each not in own]


def _column(grid: Grid, header: str) -> int:
    if not (found := grid.headed(re.escape(header), grid.positions)):
        raise RulecError(f"{grid.sheet.name} has no column {shown(header)} any more. Put it back.")
    return found[0]


def _reason(grid: Grid, row: Record) -> str | None:
    cells = (row.cells[at] for at in grid.headed("reason", grid.positions))
    return next((atom_of(each).text for each in cells if each.strip()), None)


def _number(grid: Grid, row: Record, position: int, least: float, most: float) -> float:
    where, text = grid.written(row, position)
    try:
        if least <= (number := float(text)) <= most:
            return number
    except ValueError:
        pass
    raise RulecError(f"{where}: {shown(text)} is no number from {least:g} to {most:g}.")


def _as_stored(tests: tuple[Condition, ...], stored: Rule | None) -> tuple[Condition, ...]:
    """The stored conditions, in their own order, if they mean the same."""
    if stored is None:
        return tests
    mine, theirs = (
        {it.feature: it.values for it in each if not it.values.is_everything} for each in (tests, stored.conditions)
    )
    is_same = mine.keys() == theirs.keys() and all(mine[it] <= theirs[it] and theirs[it] <= mine[it] for it in mine)
    return stored.conditions if is_same else tests


def _require_default(grid: Grid, row: Record, tests: tuple[Condition, ...]) -> None:
    if tests:
        raise RulecError(
            f"{grid.sheet.name}, {grid.sheet.row(row.place)}: the last rule is the default, so it needs - for every "
            "input. Move this rule up, or add such a row below it."
        )


def _decision_rules(stored: Model, grid: Grid, known: dict[str, Feature], file: DataFile) -> list[Rule]:
    schema, inputs = stored.schema, _inputs(grid)
    outcome = next((each for each in reversed(inputs) if grid.name(each) == schema.target.name), None)
    if outcome is None:
        raise RulecError(f"{grid.sheet.name} has no column {shown(schema.target.name)} any more. Put it back.")
    tested = [each for each in inputs if each != outcome]
    grid.conditions(tested, known, file)  # For the types of new inputs, which outcomes may name.
    outcomes = [_outcome(stored, grid, row, outcome, known) for row in grid.rows]
    conditions = grid.conditions(tested, known, file)
    _require_default(grid, grid.rows[-1], conditions[-1])
    ids = [*rule_ids(row.cells[_column(grid, "rule")] for row in grid.rows[:-1]), DEFAULT_ID]
    by_id, rules = {rule.id: rule for rule in stored.decision_rules}, []
    for row, rule_id, tests, label in zip(grid.rows, ids, conditions, outcomes, strict=True):
        score = None
        is_cut_off = stored.scale and all(each.feature == stored.total for each in tests)
        if stored.ranked is not None and not is_cut_off:
            score = Score(stored.ranked, _number(grid, row, _column(grid, "score"), 0, 1))
        old = by_id.get(rule_id) or Rule(rule_id, tests, label, comments=origin_comments(grid, row))
        if (label, score) != old.answer:  # What it stated was of another answer.
            old = replace(old, shares=(), is_stale=not is_cut_off and (bool(old.statistics) or old.is_stale))
            old = replace(old, statistics=None) if is_cut_off else old
            old = old if isinstance(label, Label) else replace(old, statistics=None, is_stale=False)
        rules.append(
            replace(old, conditions=_as_stored(tests, old), outcome=label, score=score, reason=_reason(grid, row))
        )
    return with_one_default(rules, next(iter(known.values()), Feature("", Kind.ANY)), DEFAULT_ID)


def _outcome(stored: Model, grid: Grid, row: Record, position: int, known: dict[str, Feature]) -> Outcome:
    """Only a plain list can give a column, a formula or nothing."""
    schema, cell = stored.schema, grid.written(row, position)
    text, reader = cell.text.strip(), VaryingOutcomes(known, schema.target.name)
    if not stored.is_additive and stored.ranked is None:
        if is_missing(text):
            if not text:
                warn(f"{cell.where}: the outcome is blank, so the rule gives a missing value.")
            return None
        if schema.is_numeric and re.search(r"[^\s\d.,eE+-]|(?<![\d.])[eE]", text):
            return reader.number(cell)
        if VALUE_OF.fullmatch(text) and not any(type(each) is int for each in schema.classes):
            kinds = [schema.by_name[name].kind for name in stored.given_names]
            is_boolean = Kind.BOOLEAN in kinds or any(isinstance(each, bool) for each in schema.classes)
            return reader.column(cell, Kind.BOOLEAN if is_boolean else Kind.TEXT)
    return _number(grid, row, position, -FAR, FAR) if schema.is_numeric else _label(schema.classes, *cell)


def _label(classes: Sequence[Label], where: str, text: str) -> Label:
    by_text, given = {text_of(each): each for each in classes}, atom_of(text).text
    given = given.lower() if any(isinstance(each, bool) for each in classes) else given
    if given not in by_text:
        raise RulecError(
            f"{where}: {shown(given)} is no class. {suggest(given, list(by_text), 'classes')} To add one, put it on "
            f"the TARGET line of the sheet {shown(SOURCE_SHEET)}."
        )
    return by_text[given]


def _terms(card: Model, grid: Grid, known: dict[str, Feature], file: DataFile) -> tuple[Term, ...]:
    conditions = grid.conditions(_inputs(grid), known, file)
    names, columns = _column(grid, "list"), [_column(grid, each) for each in points_headers(card)]
    stored, lists = {each.id: each for each in card.lists}, []
    for name, run in groupby(zip(grid.rows, conditions, strict=True), lambda each: atom_of(each[0].cells[names]).text):
        rows, rules, points = list(run), [], []
        _require_default(grid, *rows[-1])
        old = stored.get(name) or PointList(name, (), ())
        for at, (row, tests) in enumerate(rows):
            amounts = _amounts(card, grid, row, columns)
            before = old.rules[at] if at < len(old.rules) else None
            fresh = award(f"{name}.{at + 1}", _as_stored(tests, before), points_of(amounts), card.schema)
            is_same = before and (before.conditions, points_of(_spread(old, at, len(amounts)))) == (
                fresh.conditions,
                points_of(amounts),
            )
            rules.append(replace(before if before and is_same else fresh, reason=_reason(grid, row)))
            points.append(old.points[at] if is_same else points_of(amounts))
        rules = with_one_default(rules, next(iter(known.values()), Feature("", Kind.ANY)), rules[-1].id)
        term = replace(old, rules=tuple(rules), points=tuple(points))
        lists.append(_with_list_cells(term, grid, [row for row, _ in rows]))
    # The order of a sum matters, so the other terms keep their places.
    waiting = iter(lists)
    placed = [next(waiting, None) if isinstance(each, PointList) else each for each in card.terms]
    return (*filter(None, placed), *waiting)


def _with_list_cells(term: PointList, grid: Grid, rows: Sequence[Record]) -> PointList:
    """Any row of the list may hold them, as one may have been put above the first."""
    if not grid.headed("|".join(LIST_HEADERS), grid.positions):
        return term
    average, code, text = (_column(grid, header) for header in LIST_HEADERS)
    filled: dict[int, Record] = {}
    for row, at in product(rows, (average, code, text)):
        if row.cells[at].strip() and filled.setdefault(at, row).cells[at] != row.cells[at]:
            raise RulecError(f"{grid.sheet.cell(row.place, at)}: a row above gives this list another. Keep one.")
    texts = {at: atom_of(row.cells[at]).text for at, row in filled.items()}
    number = _number(grid, filled[average], average, -MOST_POINTS, MOST_POINTS) if average in filled else None
    return replace(term, average=number, code=texts.get(code, ""), text=texts.get(text, ""))


def _spread(term: PointList, at: int, classes: int) -> list[float]:
    given = dict(term.points[at])
    return [given.get(index, 0.0) for index in range(classes)]


def _amounts(card: Model, grid: Grid, row: Record, columns: Sequence[int]) -> list[float]:
    """By class."""
    if card.link is not Link.POINTS:
        return [_number(grid, row, each, -FAR, FAR) for each in columns]
    amount = _number(grid, row, columns[0], -MOST_POINTS, MOST_POINTS)
    if not amount.is_integer():
        raise RulecError(f"{grid.sheet.cell(row.place, columns[0])}: points are whole numbers, and {amount:g} is not.")
    return [amount if each == card.ranked else 0.0 for each in card.schema.classes]
