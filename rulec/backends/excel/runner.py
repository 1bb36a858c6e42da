"""Pastes rows into workbooks, and has LibreOffice work out their answers."""

import math
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from python_calamine import CalamineWorkbook

from rulec.backends.excel.numbers import FIRST_SERIAL, LARGEST, SERIAL_OF_1970, SMALLEST
from rulec.backends.excel.plan import CellValue, Formula
from rulec.backends.excel.writer import HEADER_ROW, SCORE_SHEET, PasteArea, is_storable, workbook
from rulec.backends.trial import Answer, Found, Trial, compared_answers, shown_answers
from rulec.core.errors import RulecError, counted, note
from rulec.core.reasons import REASON_OUTPUTS
from rulec.core.schema import Feature, Kind, Value, date_of
from rulec.data.sources.xlsx import column_letters

_MOST_CELLS = 2_000_000
_SECONDS = 1800
_FIGURES = ("probability", "score", "prediction")
# Otherwise LibreOffice would show the values that are stored with the formulas.
_ALWAYS_CALCULATE = """<?xml version="1.0" encoding="UTF-8"?>
<oor:items xmlns:oor="http://openoffice.org/2001/registry"><item oor:path="/org.openoffice.Office.Calc/Formula/Load">
<prop oor:name="OOXMLRecalcMode" oor:op="fuse"><value>0</value></prop></item></oor:items>
"""


def run(trial: Trial) -> Iterator[Found]:
    (answers,) = answers_to([trial])
    if len(answers) < len(trial.rows):
        note(
            f"Excel is tried on {len(answers):,} of {counted(len(trial.rows), 'row')}. The others hold what a cell "
            "cannot, such as infinity, or are too many."
        )
    yield "Excel, in LibreOffice", answers


def answers_to(trials: Sequence[Trial]) -> list[dict[int, Answer]]:
    """By row number, for the rows that a sheet can hold."""
    chosen = list(map(_chosen_rows, trials))
    books = [
        workbook(each.rules, None, len(rows) or 1, partial(_paste, each, rows))
        for each, rows in zip(trials, chosen, strict=True)
    ]
    found = []
    for trial, rows, sheet in zip(trials, chosen, recalculated(books), strict=True):
        found.append({index: _answer(trial, cells) for index, cells in zip(rows, sheet[HEADER_ROW:], strict=False)})
    return found


def recalculated(books: Sequence[bytes]) -> list[list[list[Any]]]:
    """The cells of each scoring sheet, with one start of LibreOffice. An error reads as the empty text."""
    with tempfile.TemporaryDirectory(prefix="rulec-") as name:
        folder = Path(name)
        (folder / "profile" / "user").mkdir(parents=True)
        (folder / "profile" / "user" / "registrymodifications.xcu").write_text(_ALWAYS_CALCULATE, encoding="utf-8")
        files = [f"{at}.xlsx" for at in range(len(books))]
        for file, content in zip(files, books, strict=True):
            (folder / file).write_bytes(content)
        profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
        command = ["soffice", profile, "--headless", "--norestore", "--convert-to", "xlsx", "--outdir", "out", *files]
        try:
            done = subprocess.run(command, cwd=folder, capture_output=True, errors="replace", timeout=_SECONDS)
        except subprocess.TimeoutExpired:
            raise RulecError(f"LibreOffice did not calculate the workbook within {_SECONDS // 60} minutes.") from None
        if not all((folder / "out" / each).exists() for each in files):
            raise RulecError(
                f"LibreOffice cannot calculate the workbook. Is Calc installed? {done.stderr.strip()[-500:]}"
            )
        sheets = []
        for file in files:
            with CalamineWorkbook.from_path(folder / "out" / file) as book:
                sheets.append(book.get_sheet_by_name(SCORE_SHEET, load_merged_cells=False).to_python())
        return sheets


def _chosen_rows(trial: Trial) -> list[int]:
    features = trial.rules.used_features
    held = [at for at, row in enumerate(trial.rows) if all(_can_hold(row[each.name]) for each in features)]
    given = trial.rules.given_names
    held = [
        at for at in held if all(trial.rows[at].get(name) != "" for name in given)
    ]  # It would show as missing does.
    cells = len(held) * (400 + 10 * len(features) + trial.rules.condition_count)
    return held[:: cells // _MOST_CELLS + 1]


def _can_hold(value: Value | None) -> bool:
    if isinstance(value, float):
        return not value or math.isnan(value) or SMALLEST <= abs(value) <= LARGEST
    return not isinstance(value, str) or is_storable(value)


def _cell(value: Value, feature: Feature) -> CellValue:
    if not isinstance(value, float):
        return value
    if feature.kind is not Kind.DATE:
        return value
    return value + SERIAL_OF_1970 if value + SERIAL_OF_1970 >= FIRST_SERIAL else date_of(value).isoformat()


def _paste(trial: Trial, rows: Sequence[int], area: PasteArea) -> None:
    features, names = trial.rules.used_features, shown_answers(trial.rules)
    for row, index in enumerate(rows, HEADER_ROW):
        put = partial(area.book.put, area.sheet, row)
        for column, feature in enumerate(features, area.first):
            if (value := trial.rows[index][feature.name]) is not None and value == value:
                put(column, _cell(value, feature))
        put(area.first + len(features), float(index))  # So that a last row of missing values is a row.
        # LibreOffice saves 15 digits, so each figure is also given as a short number and the rest.
        for at, name in enumerate(_FIGURES):
            cell = f"ABS({column_letters(names.index(name))}{row + 1})" if name in names else '""'
            short = f"{column_letters(area.end + 2 * at)}{row + 1}"
            put(area.end + 2 * at, Formula(f"IFERROR(INT({cell}*2^(10-INT(LOG({cell},2)))-1),0)"))
            put(area.end + 2 * at + 1, Formula(f"IFERROR({cell}*2^(10-INT(LOG({cell},2)))-{short},0)"))


def _answer(trial: Trial, cells: Sequence[Any]) -> Answer:
    rules, names = trial.rules, shown_answers(trial.rules)
    found = dict(zip([*names, "problem"], cells, strict=False))
    if found["problem"]:
        return (found["problem"],)
    for at, name in enumerate(_FIGURES if rules.schema.is_numeric else _FIGURES[:-1]):
        start = 2 * (at - len(_FIGURES))
        if found.get(name) == "":
            found[name] = None
        elif found.get(name) and (scaled := cells[start] + cells[start + 1]):
            found[name] = math.copysign(scaled / 2 ** round(math.log2(scaled / abs(found[name]))), found[name])
    if found["prediction"] == "" and any(
        each.id == found["rule"] and not each.is_fixed for each in rules.decision_rules
    ):
        found["prediction"] = None
    if found.get("reason") == "" and not any(
        each.id == found["rule"] and each.reason == "" for each in rules.decision_rules
    ):
        found["reason"] = None
    found |= {name: None for name in REASON_OUTPUTS if found.get(name) == ""}
    return tuple(found[each] for each in compared_answers(rules))
