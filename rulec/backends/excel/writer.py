"""Lays the workbook out, with decision tables in the spelling that `rulec import` reads.

The user's text only ever enters as the value of a cell.
"""

import io
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple

from rulec.backends.excel import plan as marks
from rulec.backends.excel.formulas import LINKS, scoring
from rulec.backends.excel.numbers import DIGITS, number
from rulec.backends.excel.plan import LOOKUP_SHEET, MOST_COLUMNS, MOST_ROWS, CellValue, Formula, too_wide
from rulec.backends.heading import heading
from rulec.core import limits
from rulec.core.errors import NotCompilable, shown
from rulec.core.extras import extra_module
from rulec.core.model import Model
from rulec.core.numbers import format_number, significant_digits
from rulec.core.rules import Rule
from rulec.core.schema import Feature, Kind, Label, Value
from rulec.core.terms import PointList
from rulec.core.values import CategorySet, ValueSet, excluding
from rulec.data.sources.xlsx import column_letters
from rulec.dsl.evidence import Evidence, to_json
from rulec.dsl.file_printer import to_dsl
from rulec.dsl.printer import escape, lets_in_use, quoted, scale_sentence, spell_outcome, spell_value
from rulec.formats.sheets import (
    ANY,
    LIST_HEADERS,
    OWN_HEADERS,
    POINTS_SHEET,
    RULES_SHEET,
    SOURCE_SHEET,
    SOURCE_TITLE,
    SOURCE_TOP,
    VALUE_OF,
    Atom,
    BadCell,
    CellTerm,
    CellTest,
    called_header,
    is_any,
    parse_cell,
    points_headers,
    range_text,
)

SCORE_SHEET = "Score"
HEADER_ROW = 4
LONGEST_TEXT = 32_767
_ROWS, _FEWEST_ROWS, _FORMULA_CHARACTERS = 1000, 10, 12_000_000
_PASTED_COLUMNS = 300
_LONGEST_GAP = 100  # Of empty rows that still count as rows, since one with values follows.
_NOT_LIVE = (
    f"The formulas on the sheet {SCORE_SHEET} do NOT follow edits to this table. To apply an edit, run rulec import "
    "on this workbook, and emit it again."
)
_LEGEND = (
    "In a test, a comma means or, and [1..5) runs from 1 to just under 5. A missing value passes only - and missing."
)
_BORDER = {"border": 1, "border_color": "#BFBFBF", "valign": "top"}
_STYLES: dict[str, dict[str, Any]] = {
    "title": {"bold": True, "font_size": 14},
    "plain": {},
    "left": {"align": "left"},
    "faint": {"font_color": "#595959"},
    "alert": {"bold": True, "font_color": "#C00000"},
    "input": {"bold": True, "bg_color": "#DDEBF7", "text_wrap": True, **_BORDER},
    "answer": {"bold": True, "bg_color": "#E2EFDA", "text_wrap": True, **_BORDER},
    # As text, so that an edit such as 1-2 does not turn into a date.
    "cell": {"num_format": "@", "text_wrap": True, **_BORDER},
    "last": {"num_format": "@", "text_wrap": True, "bg_color": "#F2F2F2", **_BORDER},
    "figure": _BORDER,
    "last figure": {"bg_color": "#F2F2F2", **_BORDER},
    "code": {"font_name": "Courier New", "num_format": "@"},
}


class SheetTable(NamedTuple):
    """`inputs` are the positions of their columns, and `ends` the rows that end a list."""

    header: list[str]
    rows: list[list[str | float]]
    inputs: range
    ends: set[int]
    is_parted: bool = False  # Whether each list is a table of its own.


def _is_plain(text: str) -> bool:
    return text.isprintable() and text == " ".join(text.split()) and not re.match('$|["“„]', text)


def _phrase(text: str) -> str:
    """A text that stands alone in its cell."""
    return text if _is_plain(text) and "_x" not in text else _quoted(text)


def _quoted(text: str) -> str:
    # In a workbook's XML, _x000D_ is itself an escape, which not every reader undoes.
    return quoted(text).replace("_x", "\\u005fx")


def _header(name: str) -> str:
    is_reserved = re.fullmatch(OWN_HEADERS, name, re.IGNORECASE) or _text(name) != name
    return _quoted(name) if is_reserved else name


def _input_header(feature: Feature) -> str:
    name = _header(feature.name)
    return called_header(escape(feature.called), name) if feature.called else name


def _text(text: str) -> str:
    try:
        is_bare = _phrase(text) == text and parse_cell(text) == ((CellTerm((CellTest("=", (Atom(text),)),)),),)
    except BadCell:
        is_bare = False
    is_bare = is_bare and not is_any(text) and not re.search(r'[,()\[\]"“”„]|^(not|in|is)$', text, re.IGNORECASE)
    return text if is_bare else _quoted(text)


def _value(value: Value | Label, kind: Kind = Kind.ANY) -> str:
    return _text(value) if isinstance(value, str) else spell_value(value, kind)


def spell_test(values: ValueSet, feature: Feature) -> str:
    if values.is_everything or values.is_empty:
        return ANY if values.is_everything else f"not({ANY})"
    if excluding(values).is_empty:
        return "not(missing)"
    if isinstance(values, CategorySet):
        options, is_negated = [_value(each) for each in feature.in_order(sorted(values.listed))], values.negated
    else:
        gaps = (~values).intervals
        is_negated = all(each.is_point for each in gaps)
        spell = partial(_value, kind=feature.kind)
        options = [range_text(each, spell) for each in (gaps if is_negated else values.intervals)]
    tests = [f"not({', '.join(options)})"] if is_negated else options
    return ", ".join([*tests, "missing"] if values.missing else tests)


def _figure(value: float) -> str | float:
    """As text if a spreadsheet would drop digits."""
    return value if significant_digits(value) <= DIGITS and (not value or abs(value) > 1e-300) else format_number(value)


def _tested(rules: Iterable[Rule], features: Iterable[Feature]) -> list[Feature]:
    names = {each.feature for rule in rules for each in rule.conditions}
    return [each for each in features if each.name in names]


def _tests(rule: Rule, features: Sequence[Feature]) -> list[str]:
    sets = {each.feature: each.values for each in rule.conditions}
    return [spell_test(sets[each.name], each) if each.name in sets else ANY for each in features]


def _reason(rule: Rule) -> str:
    return "" if rule.reason is None else _phrase(rule.reason)


def _outcome(rule: Rule, rules: Model) -> str | float:
    if not rule.is_fixed:
        return spell_outcome(rule.outcome, rules.schema)
    if isinstance(rule.label, str) and VALUE_OF.fullmatch(rule.label):
        return _quoted(rule.label)
    return _figure(float(rule.label)) if rules.schema.is_numeric else _value(rule.label)


def rules_table(rules: Model) -> SheetTable:
    schema = rules.decision_schema
    features = _tested(rules.decision_rules, schema.features)
    is_ranked = rules.ranked is not None
    has_figures = any(rule.statistics or rule.shares or rule.is_stale for rule in rules.decision_rules)
    has_figures = has_figures and not schema.is_numeric
    header = ["rule", *map(_input_header, features), _header(schema.target.name)]
    header += [name for name, is_shown in (("score", is_ranked), ("probability", has_figures)) if is_shown] + ["reason"]
    rows: list[list[str | float]] = []
    for rule in rules.decision_rules:
        name = _quoted(rule.id) if re.fullmatch(r"[0-9]+\.?", rule.id) else _text(rule.id)
        rows.append([name, *_tests(rule, features), _outcome(rule, rules)])
        if is_ranked:
            rows[-1].append(_figure(rule.score.value) if rule.score else "by the scale")
        if has_figures:
            unstated = "stale" if rule.is_fixed else ""
            rows[-1].append(unstated if rule.probability is None else round(rule.probability, 3))
        rows[-1].append(_reason(rule))
    return SheetTable(header, rows, range(1, len(features) + 1), {len(rows) - 1})


def _list_cells(term: PointList) -> list[str | float]:
    average = "" if term.average is None else _figure(term.average)
    return [average, *(each and _phrase(each) for each in (term.code, term.text))]


def points_table(card: Model) -> SheetTable:
    features = _tested((rule for each in card.lists for rule in each.rules), card.schema.features)
    rows: list[list[str | float]] = []
    ends = set()
    for term in card.lists:
        for rule, points in zip(term.rules, map(dict, term.points), strict=True):
            amounts = [points.get(index, 0.0) for index in range(card.schema.sums)]
            amounts = [sum(amounts)] if card.has_total else amounts
            rows.append([_text(term.id), *_tests(rule, features), *map(_figure, amounts), _reason(rule)])
            if card.has_total:
                rows[-1] += _list_cells(term) if rule is term.rules[0] else [""] * len(LIST_HEADERS)
        ends.add(len(rows) - 1)
    header = ["list", *map(_input_header, features), *points_headers(card), "reason"]
    header += LIST_HEADERS if card.has_total else ()
    return SheetTable(header, rows, range(1, len(features) + 1), ends, card.has_total)


class Book:
    def __init__(self) -> None:
        self._bytes = io.BytesIO()
        self._book = extra_module("xlsxwriter", "excel").Workbook(self._bytes, {"in_memory": True})
        self._book.set_properties({"created": datetime(2000, 1, 1)})  # So that the same rules give the same bytes.
        self.styles = {name: self._book.add_format(each) for name, each in _STYLES.items()}

    def sheet(self, name: str) -> Any:
        sheet = self._book.add_worksheet(name)
        sheet.set_landscape()
        sheet.fit_to_pages(1, 0)
        return sheet

    def put(self, sheet: Any, row: int, column: int, value: CellValue, style: str | None = None) -> None:
        place, look = (row, column), style and self.styles[style]
        if isinstance(value, Formula):
            sheet.write_formula(*place, value.text, look, value.cached)
        elif isinstance(value, bool):
            sheet.write_boolean(*place, value, look)
        elif isinstance(value, str):
            _require_storable(value)
            if value.startswith("<r>"):  # Older versions of XlsxWriter take this for markup of their own.
                sheet.write_rich_string(*place, value[:1], self.styles["plain"], value[1:], *([look] if look else []))
            elif value:
                sheet.write_string(*place, value, look)
            elif look:
                sheet.write_blank(*place, None, look)
            else:  # A blank would be looked up as 0.
                sheet.write_formula(*place, '""', None, "")
        elif significant_digits(value) <= DIGITS:
            sheet.write_number(*place, value, look)
        else:  # XlsxWriter stores 16 digits, and a double can need 17.
            sheet.write_formula(*place, number(value), look, value)

    def close(self) -> bytes:
        self._book.close()
        return self._bytes.getvalue()


def is_storable(text: str) -> bool:
    return not re.search("[\0\r\ud800-\udfff\ufffe\uffff]", text) and len(text.encode("utf-16-le")) <= 2 * LONGEST_TEXT


def _require_storable(text: str) -> None:
    if not is_storable(text):
        raise NotCompilable(
            f"A spreadsheet's cell cannot keep {shown(text)}: it takes {LONGEST_TEXT:,} characters, and no carriage "
            "return or null among them. Change that text."
        )


class PasteArea(NamedTuple):
    """The scoring sheet, and its columns from `first` up to `end`."""

    book: Book
    sheet: Any
    first: int
    end: int


def to_excel(rules: Model, file: str | None = None) -> bytes:
    return workbook(rules, file, None, lambda area: None)


def workbook(rules: Model, file: str | None, rows: int | None, fill: Callable[[PasteArea], None]) -> bytes:
    """With formulas for so many `rows`, or for as many as keep the file small. `fill` may paste some."""
    book, top = Book(), heading(rules, file)
    lets = lets_in_use(rules)
    target, title = rules.schema.target.name, escape(rules.policy.title)
    if rules.decision_rules:
        notes = ["The first row whose tests all hold decides."]
        if rules.ranked is not None:
            notes[0] += f" The score is the probability of {spell_value(rules.ranked)}."
        if rules.has_total:
            notes[0] += f" The column {rules.total} is the sum from the sheet {POINTS_SHEET}."
        if rules.scale:
            notes.append(scale_sentence(rules.scale, rules.ranked))
        _table_sheet(book, RULES_SHEET, title or f"Rules for {target}", [*notes, *lets], top, rules_table(rules))
    if rules.lists:
        notes = ["In each list, the first row whose tests all hold gives its points."]
        notes[0] += f" {LINKS[rules.link].about}"
        if len(rules.lists) + len(rules.slopes) < len(rules.terms):
            notes[0] += f" The NORMAL terms on the sheet {SOURCE_SHEET} add to it."
        if rules.slopes:
            notes[0] += f" The slopes on the sheet {SOURCE_SHEET} add to the total."
        _table_sheet(book, POINTS_SHEET, f"Points for {title or target}", [*notes, *lets], top, points_table(rules))
    fill(_score_sheet(book, rules, rows))
    _source_sheet(book, rules, top)
    return book.close()


def _table_sheet(
    book: Book, name: str, title: str, notes: Sequence[str], top: Sequence[str], table: SheetTable
) -> None:
    if len(table.rows) > limits.TABLE_RULES.most - 1000:
        raise NotCompilable(f"A table of {len(table.rows):,} rows is too long to read again. Use fewer rules.")
    sheet = book.sheet(name)
    sheet.hide_gridlines(2)
    lines = [(title, "title"), *((each, "plain") for each in notes), (_LEGEND, "plain"), (_NOT_LIVE, "alert")]
    lines += [(each, "faint") for each in top]
    for row, (text, style) in enumerate(lines):
        book.put(sheet, row, 0, text, style)
    start = len(lines) + 1
    for column, text in enumerate(table.header):
        width = max(*map(len, text.split("\n")), *(len(str(cells[column])) for cells in table.rows))
        sheet.set_column(column, column, min(max(width + 3, 9), 45))
    place = start
    for row, cells in enumerate(table.rows):
        if not row or (table.is_parted and row - 1 in table.ends):
            place += 2 if row else 0
            for column, text in enumerate(table.header):
                book.put(sheet, place, column, text, "input" if column in table.inputs else "answer")
        place += 1
        for column, value in enumerate(cells):
            styles = ("cell", "last") if isinstance(value, str) and len(value) < 256 else ("figure", "last figure")
            book.put(sheet, place, column, value, styles[row in table.ends])
    sheet.repeat_rows(start)


def _score_sheet(book: Book, rules: Model, rows: int | None) -> PasteArea:
    plan, answers, status = scoring(rules)
    columns, features = [*answers, *plan.working], rules.used_features
    first = len(columns)
    end = min(first + len(features) + _PASTED_COLUMNS, MOST_COLUMNS - 10)
    if first + len(features) >= end:
        raise too_wide()
    rows = rows or max(_FEWEST_ROWS, min(_ROWS, _FORMULA_CHARACTERS // sum(len(each.formula) for each in columns)))
    left, right = column_letters(first), column_letters(end - 1)
    areas = {
        marks.PASTED: f"${left}{marks.ROW}:${right}{marks.ROW}",
        marks.BELOW: f"${left}{marks.ROW}:${right}{marks.FAR_ROW}",
        marks.HEADER: f"{SCORE_SHEET}!${left}${HEADER_ROW}:${right}${HEADER_ROW}",
        marks.BODY: f"{SCORE_SHEET}!${left}${HEADER_ROW + 1}:${right}${MOST_ROWS}",
    }

    def placed(formula: str) -> str:
        return re.sub(r"\[\w+\]", lambda mark: areas[mark[0]], formula)

    sheet = book.sheet(SCORE_SHEET)
    book.put(sheet, 0, 0, f"Score rows for {rules.schema.target.name}", "title")
    advice = f"Paste a table, with its header, at {left}{HEADER_ROW}. Its columns are found by name."
    book.put(sheet, 1, 0, advice)
    is_row = column_letters(len(answers))
    filled = f"COUNTA(${is_row}${HEADER_ROW + 1}:${is_row}${MOST_ROWS})"
    beyond = f"COUNTA(INDEX({marks.BODY},{filled}+1,1):${right}${MOST_ROWS})>0"
    more = "The last rows have no answer. Copy a whole row of formulas down as far as needed, and paste again."
    book.put(sheet, 2, 0, Formula(placed(f'IF({beyond},"{more}",{status})')), "alert")
    for column, (header, formula, cached) in enumerate(columns):
        is_answer = column < len(answers)
        book.put(
            sheet,
            HEADER_ROW - 1,
            column,
            header if is_answer else f"({header[:200]})",
            "answer" if is_answer else "faint",
        )
        formula = placed(formula)
        for row in range(HEADER_ROW, HEADER_ROW + rows):
            text = formula.replace(marks.ROW, str(row + 1)).replace(marks.FAR_ROW, str(row + 1 + _LONGEST_GAP))
            sheet.write_formula(row, column, text, None, cached)
        if is_answer:
            sheet.set_column(column, column, 26 if header in ("reason", "problem") else 12, book.styles["left"])
    sheet.set_column(len(answers), first - 1, 12, None, {"hidden": True})
    for column, feature in enumerate(features, first):
        book.put(sheet, HEADER_ROW - 1, column, feature.name, "input")
        sheet.set_column(column, column, min(max(len(feature.name) + 3, 12), 40), book.styles["left"])
    sheet.freeze_panes(HEADER_ROW, 0)

    lookup = book.sheet(LOOKUP_SHEET)
    book.put(lookup, 0, 0, f"The values that the formulas on the sheet {SCORE_SHEET} look up.", "faint")
    for row, value in plan.placed_constants():
        book.put(lookup, row, 0, Formula(placed(value.text), value.cached) if isinstance(value, Formula) else value)
    lookup.set_column(0, 0, 60)
    lookup.protect()
    lookup.hide()
    return PasteArea(book, sheet, first, end)


def _source_sheet(book: Book, rules: Model, top: Sequence[str]) -> None:
    sheet = book.sheet(SOURCE_SHEET)
    book.put(sheet, 0, 0, SOURCE_TITLE, "title")
    advice = "rulec import takes the inputs, their cleaning and the figures from here, and the rules from the tables."
    book.put(sheet, 1, 0, f"{advice} {top[1]}", "faint")
    # The baseline describes the training rows, and changes no answer.
    lines = (to_dsl(rules) + to_json(Evidence.of(replace(rules, baseline=None)))).split("\n")
    if len(lines) + SOURCE_TOP > MOST_ROWS:
        raise NotCompilable(f"The text of these rules is past Excel's {MOST_ROWS:,} rows. Use fewer rules.")
    piece = LONGEST_TEXT // 2
    for row, line in enumerate(lines, SOURCE_TOP):
        for column, start in enumerate(range(0, len(line), piece)):
            book.put(sheet, row, column, line[start : start + piece], "code")
    sheet.set_column(0, 0, 130)
