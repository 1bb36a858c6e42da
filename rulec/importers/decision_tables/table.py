"""A decision table as people write it: a column per input, a row per rule, and the first hit decides."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import count

from rulec.core import limits
from rulec.core.errors import RulecError, counted, listing, note, shown, suggest, warn
from rulec.core.model import Model
from rulec.core.outcomes import Outcome
from rulec.core.rules import DEFAULT_ID, Condition, Rule, RuleList
from rulec.core.schema import Feature, Kind, Label, Schema, folded
from rulec.core.target import Classes, Number, Target
from rulec.data.sources.datafile import DataFile
from rulec.data.sources.header import Record
from rulec.data.sources.memory import text_of
from rulec.data.sources.sheets import Sheet
from rulec.formats.sheets import COMMENTS, VALUE_OF, Atom, atom_of, is_any, looks_like_test
from rulec.importers.decision_tables.grid import Grid, Written, find_grid
from rulec.importers.decision_tables.outcomes import VaryingOutcomes, is_amount, is_formula, is_missing

# DMN puts the letter of the hit policy above the numbers.
_NUMBERS = r"#|№|no\.?|nr\.?|id|row|rule([ _]?(#|no\.?|nr\.?|number|id|name))?|[fu]"
_OTHER_POLICIES = r"[apro]|c[+<>#]?"
_BOUNDS = r"(min|max|minimum|maximum|from|to)([ _.].*)?|.*[ _(](min|max|minimum|maximum|from|to)\)?"
_RANKS = r"priority|order|step|number"
_REASONS = r"reasons?|because"
_USE_LEARN = "To get rules from a table of data, use learn."


def import_table(sheet: Sheet, file: DataFile, target: str | None, otherwise: object) -> Model:
    grid = find_grid(sheet, [target] if target else ())
    numbers = _number_column(grid, target)
    rest = [each for each in grid.positions if each != numbers]
    asides = [each for each in grid.headed(f"{_REASONS}|{COMMENTS}", rest) if not _is_named(grid, each, target)]
    asides = [each for each in asides if not _has_comparisons(grid, each)]
    inputs, outcome = _inputs_and_outcome(grid, [each for each in rest if each not in asides], target)
    catch_all = next((row for row in grid.rows if _accepts_all(row, inputs)), None)
    _require_default(grid, inputs, catch_all is not None, otherwise)

    features: dict[str, Feature] = {}
    conditions = grid.conditions(inputs, features, file)
    if grid.name(outcome) in features:
        raise RulecError(f"{sheet.name} has an input and an outcome named {shown(grid.name(outcome))}. Rename one.")
    _doubt_bounds(grid, [each for each in inputs if features[grid.name(each)].kind.is_ordered])
    cells = [grid.written(row, outcome) for row in grid.rows]
    _require_outcomes(cells, grid.name(outcome), features)
    if not catch_all:
        cells.append(Written("--otherwise", text_of(otherwise)))
    tested = dict(features)
    mark = file.decimal or ("," if sheet.delimiter == ";" else ".")
    predicted, labels = _outcomes(cells, grid.name(outcome), features, mark)
    if any(features[name] != each for name, each in tested.items()):  # An outcome gave an input its type.
        conditions = grid.conditions(inputs, features, file)
    if isinstance(predicted, Classes):
        limits.CLASSES.require(len(predicted.classes), f"The column {shown(grid.name(outcome))} of {sheet.name}")
        _doubt_spellings((each for each in labels if isinstance(each, Label)), sheet.name)
    reasons = grid.headed(_REASONS, asides)[:1]
    rules = []
    ids = rule_ids(row.cells[numbers] if numbers is not None else "" for row in grid.rows)
    for row, rule_id, tests, label in zip(grid.rows, ids, conditions, labels, strict=False):
        reason = next((text for at in reasons if not is_any(text := row.cells[at].strip())), None)
        comments = [row.cells[at] for at in asides if at not in reasons and not is_any(row.cells[at])]
        rules.append(Rule(rule_id, tests, label, reason, comments=origin_comments(grid, row, comments)))
    if rules[-1].conditions:
        rules.append(Rule(DEFAULT_ID, (), labels[grid.rows.index(catch_all) if catch_all else -1]))
    schema = Schema(predicted, tuple(features.values()))
    return Model.of(RuleList.of(schema, with_one_default(rules, schema.features[0], DEFAULT_ID)))


def with_one_default(rules: Sequence[Rule], first: Feature, default_id: str) -> list[Rule]:
    """A row of dashes above the last gets a test that always holds, so that the rows below it stay for `check`."""
    always = (Condition(first.name, ~first.set_of(())),)
    return [
        *(replace(each, conditions=each.conditions or always) for each in rules[:-1]),
        replace(rules[-1], id=default_id),
    ]


def origin_comments(grid: Grid, row: Record, remarks: Iterable[str] = ()) -> tuple[str, ...]:
    sheet = f" of the sheet {shown(grid.sheet.title)}" if grid.sheet.title else ""
    lines = [f"From {grid.sheet.row(row.place)}{sheet}.", *(line for each in remarks for line in each.splitlines())]
    plain = ("".join(char if char.isprintable() else " " for char in each).strip() for each in lines)
    return tuple(f" {each}" for each in plain if each)


def rule_ids(cells: Iterable[str]) -> list[str]:
    """As the table has them. A number n becomes rn, and a row with none, or with one that is taken, gets a free one."""
    atoms = list(map(atom_of, cells))
    wanted = [
        f"r{text.rstrip('.')}" if re.fullmatch(r"[0-9]+\.?", text) and not quoted else text for text, quoted in atoms
    ]
    reserved, taken, ids = set(wanted), {"", "-", DEFAULT_ID}, []
    for number, name in enumerate(wanted, 1):
        if name in taken:
            spare = (f"r{number}_{each}" if each > 1 else f"r{number}" for each in count(1))
            name = next(each for each in spare if each not in reserved and each not in taken)
        taken.add(name)
        ids.append(name)
    return ids


def _is_named(grid: Grid, position: int, target: str | None) -> bool:
    return target is not None and folded(grid.name(position)) == folded(target)


def _has_comparisons(grid: Grid, position: int) -> bool:
    filled = [cell for row in grid.rows if not is_any(cell := row.cells[position])]
    return bool(filled) and all(map(looks_like_test, filled))


def _accepts_all(row: Record, positions: Iterable[int]) -> bool:
    return all(is_any(row.cells[each]) for each in positions)


def _number_column(grid: Grid, target: str | None) -> int | None:
    counting = [str(each + 1) for each in range(len(grid.rows))]
    counters = (
        at for at in grid.headed(_NUMBERS, grid.positions) if [row.cells[at].strip() for row in grid.rows] == counting
    )
    first = next(counters, grid.positions[0])
    cells = [row.cells[first].strip() for row in grid.rows]
    if len(grid.positions) < 3 or _is_named(grid, first, target):
        return None
    if grid.headed(_OTHER_POLICIES, [first]) and cells == counting:
        raise RulecError(
            f"{grid.sheet.cell(grid.header.place, first)}: {shown(grid.name(first))} looks like a hit policy, and "
            "rulec takes the first hit. If that is right, write F there. If it is an input, put its name in quotes."
        )
    if grid.headed(_RANKS, [first]):  # These are inputs too, unless they count the rows.
        is_count = all(map(str.isdecimal, cells)) and len(set(cells)) == len(cells) > 1
        if not is_count:
            return None
    elif not grid.headed(_NUMBERS, [first]) or any(looks_like_test(each) and not is_any(each) for each in cells):
        return None
    numbers = [float(each) for each in cells if each.isdecimal()]
    if numbers != sorted(numbers):
        warn(f"The numbers under {shown(grid.name(first))} are out of order. Rows are tried from the top all the same.")
    return first


def _inputs_and_outcome(grid: Grid, positions: list[int], target: str | None) -> tuple[list[int], int]:
    if len(positions) < 2:
        raise RulecError(f"{grid.sheet.name} needs a column for each input, and one for the outcome.")
    named = [each for each in positions if _is_named(grid, each, target)]
    if target is not None and not named:
        advice = suggest(target, list(map(grid.name, positions)), "columns")
        raise RulecError(f"{grid.sheet.name} has no column {shown(target)}. {advice}")
    outcome = (named or positions)[-1]
    before, after = positions[: positions.index(outcome)], positions[positions.index(outcome) + 1 :]
    # Further outcomes hold plain values. An input has a dash in some row, or at least in the default's.
    plain = [at for at in after if before and not any(looks_like_test(row.cells[at]) for row in grid.rows)]
    last = grid.rows[-1]
    others = [at for at in plain if not _accepts_all(last, [at]) and _accepts_all(last, before)] or [
        at for at in plain if not any(_accepts_all(row, [at]) for row in grid.rows)
    ]
    if others:
        note(f"Left out {listing(map(grid.name, others))}, as other outcomes. An input goes left of the outcome.")
    return before + [each for each in after if each not in others], outcome


def _require_default(grid: Grid, inputs: Sequence[int], has_default: bool, otherwise: object) -> None:
    name = grid.sheet.name
    has_tests = any(looks_like_test(row.cells[at]) for row in grid.rows for at in inputs)
    if has_default and otherwise is not None:
        note(f"{name} has a row of dashes, which is its default, so --otherwise has no effect.")
    if (has_default or otherwise is not None) and not has_tests:
        warn(f"No cell of {name} holds a test such as < 18, so each row matches only its own values. {_USE_LEARN}")
    if has_default or otherwise is not None:
        return
    advice = "end it with a row that has - for every input, or give --otherwise CLASS"
    if not has_tests:
        raise RulecError(
            f"{name} is not a model file, and looks like data: no cell holds a test such as < 18 or -. {_USE_LEARN} "
            f"If it is a decision table, {advice}."
        )
    plain = [
        at for at in inputs if not any(_accepts_all(row, [at]) or looks_like_test(row.cells[at]) for row in grid.rows)
    ]
    if plain and _accepts_all(grid.rows[-1], set(inputs).difference(plain)):
        advice += f". If {shown(grid.name(plain[0]))} is the outcome, give it as --target"
    raise RulecError(f"{name} does not say what a row gets that no rule matches. To say so, {advice}. {_USE_LEARN}")


def _require_outcomes(cells: Sequence[Written], header: str, features: Collection[str]) -> None:
    advice = "If the outcome is another column, give --target."
    for where, text in cells:
        if looks_like_test(text) and not (text.strip().startswith("=") and is_formula(text, features)):
            raise RulecError(
                f"{where}: {shown(text.strip())} is no outcome under {shown(header)}. Give one, in double quotes if it "
                f"looks like a test. {advice}"
            )
    blank = [where for where, text in cells if not text.strip()]
    if len(blank) == len(cells):
        raise RulecError(f"{blank[0]}: no rule has an outcome under {shown(header)}. {advice}")
    if blank:
        more = f" Blanks give one in {counted(len(blank), 'rule')}." if len(blank) > 1 else ""
        warn(f"{blank[0]}: the outcome is blank, so the rule gives a missing value.{more}")


def _outcomes(
    cells: Sequence[Written], name: str, known: dict[str, Feature], mark: str
) -> tuple[Target, list[Outcome]]:
    """A bare word is a class. Only among amounts is it a column, or missing."""
    reader, names = (
        VaryingOutcomes(known, name, mark),
        [each.name for each in known.values() if each.kind is not Kind.TEXT],
    )
    bare = [atom.text for each in cells if not (atom := atom_of(each.text)).is_quoted]
    columns = [found[1] for each in bare if (found := VALUE_OF.fullmatch(each))]
    kinds = [each.kind for each in map(reader.found, columns) if each and each.kind is not Kind.ANY]
    others = [each for each in bare if not (is_missing(each) or VALUE_OF.fullmatch(each))]
    has_number = any(each not in known or known[each].kind is Kind.NUMBER for each in others)
    are_amounts = len(bare) == len(cells) and has_number and all(is_amount(each, names) for each in others)
    if (
        any(is_formula(each, names) for each in others)
        or Kind.NUMBER in kinds
        or (are_amounts and (any(each in names for each in others) or (columns and not kinds)))
    ):
        return Number(name), [_number(each, reader, mark) for each in cells]
    fixed = [each for each in cells if each.text.strip() and not VALUE_OF.fullmatch(each.text.strip())]
    atoms = [atom_of(each.text) for each in fixed]
    are_plain = all(not each.is_quoted and re.fullmatch(_plain(mark), each.text) for each in atoms)
    if are_plain and not columns and any(mark in each.text for each in atoms):  # As in a rules file.
        return Number(name), [_number(each, reader, mark) for each in cells]
    labels = _labels(atoms)
    if columns and not (labels and isinstance(labels[0], bool) and Kind.TEXT not in kinds):
        labels = [each.text for each in atoms]
    is_boolean = isinstance(labels[0], bool) if labels else Kind.BOOLEAN in kinds
    given: dict[Written, Outcome] = dict(zip(fixed, labels, strict=True))
    for cell in (each for each in cells if each.text.strip() and each not in given):
        given[cell] = reader.column(cell, Kind.BOOLEAN if is_boolean else Kind.TEXT)
    return Classes(name, tuple(sorted(set(labels)))), [given.get(each) for each in cells]


def _plain(mark: str) -> str:
    return rf"-?(0|[1-9][0-9]{{0,17}})([{mark}][0-9]+)?([eE]-[0-9]+)?"


def _number(cell: Written, reader: VaryingOutcomes, mark: str) -> Outcome:
    if re.fullmatch(_plain(mark), text := cell.text.strip()):
        return float(text.replace(mark, "."))
    return None if is_missing(text) else reader.number(cell)


def _labels(atoms: Sequence[Atom]) -> list[Label]:
    """Whole numbers or booleans if all are, and otherwise text."""
    texts = [each.text for each in atoms]
    if not any(each.is_quoted for each in atoms):
        if all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", each) for each in texts):
            return list(map(int, texts))
        if all(each.lower() in ("true", "false") for each in texts):
            return [each.lower() == "true" for each in texts]
    return list(texts)


def _doubt_bounds(grid: Grid, ordered: Sequence[int]) -> None:
    for position in grid.headed(_BOUNDS, ordered):
        if not any(looks_like_test(cell) for row in grid.rows if not is_any(cell := row.cells[position])):
            warn(
                f"{shown(grid.name(position))} is read as an input that has to equal its cells. If it holds the end of "
                "a range, give the input one column, with tests such as [18..65]."
            )


def _doubt_spellings(labels: Iterable[Label], name: str) -> None:
    first: dict[str, Label] = {}
    for label in dict.fromkeys(labels):
        if (other := first.setdefault(folded(str(label)), label)) != label:
            warn(f"{name} has the outcomes {shown(other)} and {shown(label)}, which count as two classes.")
