"""A rule list as one decision table. A scorecard of points has a table for each list as well."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from rulec.backends.bands import scaled_confidence
from rulec.backends.dmn.columns import Columns
from rulec.backends.dmn.document import DecisionTable, InputClause, InputData, LiteralExpression, TableRow, document
from rulec.backends.dmn.feel import MOST_DIGITS, TYPES, Names, literal
from rulec.backends.heading import heading
from rulec.backends.trial import has_probabilities, prediction_kind, shown_answers
from rulec.core.errors import NotCompilable, note, shown
from rulec.core.model import Link, Model
from rulec.core.outcomes import ValueOf
from rulec.core.reasons import DIRECTIONS, DOWN, MOST_REASONS, PLACES, REASON_OUTPUTS, UP, Reason, ReasonTable
from rulec.core.rules import Rule
from rulec.core.schema import Feature, Kind

MOST_CELLS = 1_000_000
_ALWAYS = InputClause("always", "true", "boolean", ())  # Modellers want at least one column.
_AWARD = {"points": "number", "up": "number", "down": "number", "code": "string", "text": "string"}


def to_dmn(rules: Model, file: str | None = None) -> str:
    names = Names(each.name for each in rules.used_features)
    text = written(rules, names, file)
    if renamed := [f"{shown(old)} is {new}" for old, new in names.inputs.items() if old != new]:
        note(f"In the DMN, some inputs have names that FEEL can read: {', '.join(renamed)}. Pass them by those names.")
    if marked := [shown(each.name) for each in rules.used_features if _has_text_marks(each)]:
        note(f"The DMN takes no text for {', '.join(marked)}. Pass null in place of a text that means missing.")
    return text


def _has_text_marks(feature: Feature) -> bool:
    numbers = len(feature.cleaning.missing_numbers) if feature.kind is Kind.NUMBER else 0
    has_texts = feature.cleaning.is_lenient or len(feature.cleaning.missing) > numbers
    return has_texts and feature.kind not in (Kind.TEXT, Kind.ANY)


def written(rules: Model, names: Names, file: str | None = None) -> str:
    """The decision that answers comes last."""
    _require_no_formula(rules)
    columns, name = Columns(rules, names), names.new(rules.schema.target.name)
    given = {each: columns.given(each) for each in sorted(rules.given_names)}
    types = {"prediction": _label_type(rules), "rule": "string", "reason": "string"}
    types |= dict.fromkeys(REASON_OUTPUTS, "string")
    outputs = {each: types.get(each, "number") for each in shown_answers(rules)}
    decisions, further, linked = _LINKS[rules.link](rules, names, columns)

    def results(at: int, rule: Rule) -> list[str]:
        outcome = rule.outcome
        cells = {
            "prediction": given[outcome.name].expression if isinstance(outcome, ValueOf) else literal(outcome),
            "rule": literal(rule.id),
            "probability": literal(rule.confidence(rules.schema) if has_probabilities(rules) else None),
            "score": literal(float(rule.score.value) if rule.score else None),
            "reason": literal(rule.reason),
            **linked[at],
        }
        if rules.scale and not rule.score:
            cells["score"] = rules.scale.formula(cells["total"], number=literal)
            cells["probability"] = scaled_confidence(rules, rule, cells["score"])
        return [cells[each] for each in outputs]

    answers = ((rule, results(at, rule)) for at, rule in enumerate(rules.decision_rules))
    further += tuple(each for column in given.values() for each in column.needs)
    decisions.append(_table(name, columns, outputs, answers, further))
    _require_few_cells(each for each in decisions if isinstance(each, DecisionTable))
    inputs = [InputData(names.inputs[each.name], TYPES[each.kind], each.name) for each in rules.used_features]
    return document(heading(rules, file), inputs, decisions)


class _Linked(NamedTuple):
    """The `decisions` before the one that answers, those of them that it needs, and `cells` for each of its rules."""

    decisions: list[DecisionTable | LiteralExpression]
    needed: tuple[str, ...]
    cells: list[dict[str, str]]


def _no_terms(rules: Model, names: Names, columns: Columns) -> _Linked:
    return _Linked([], (), [{}] * len(rules.decision_rules))


def _points(card: Model, names: Names, columns: Columns) -> _Linked:
    decisions = _adding_up(card, names, columns)
    total, *ranked = (each.name for each in decisions[-3:])
    columns.add_total(card.total, total)
    reasons = _reason_cells(card, dict(zip(DIRECTIONS, ranked, strict=True)))
    return _Linked(decisions, (total, *ranked), [each | {"total": total} for each in reasons])


# The other links would round in decimals, so the registry refuses them.
_LINKS: dict[Link, Callable[[Model, Names, Columns], _Linked]] = {Link.NONE: _no_terms, Link.POINTS: _points}


def _table(
    name: str,
    columns: Columns,
    outputs: Mapping[str, str],
    answers: Iterable[tuple[Rule, Sequence[str]]],
    further: tuple[str, ...] = (),
) -> DecisionTable:
    """`further` are the decisions that its results name."""
    rows = [
        TableRow(cells, results) for rule, results in answers if (cells := columns.cells(rule.conditions)) is not None
    ]
    tested = list(dict.fromkeys(column for row in rows for column in row.tests)) or [_ALWAYS]
    needs = dict.fromkeys([*(each for column in tested for each in column.needs), *further])
    return DecisionTable(name, tested, outputs, rows, tuple(needs))


def _adding_up(card: Model, names: Names, columns: Columns) -> list[DecisionTable | LiteralExpression]:
    """The lists, then the total, then the reasons in each direction."""
    table, tables = ReasonTable.of(card), list[DecisionTable]()
    for at, term in enumerate(card.lists):
        awards = (
            list(map(literal, (points, up, down, *table.reasons.get(up or down, (None, None)))))
            for points, up, down in zip(term.amounts, table.ranks[UP][at], table.ranks[DOWN][at], strict=True)
        )
        # Some engines know a decision's result by its id, which is its name only in ASCII.
        name = names.new(f"list_{term.id if term.id.isascii() else at + 1}")
        tables.append(_table(name, columns, _AWARD, zip(term.rules, awards, strict=True))._replace(is_required=True))
    lists = tuple(each.name for each in tables)
    total = f"sum([{', '.join(f'{each}.points' for each in lists)}])" if lists else "0"
    adding = LiteralExpression(names.new("total_points"), total, "number", lists)
    ways = DIRECTIONS.values()
    return [
        *tables,
        adding,
        *(LiteralExpression(names.new(f"reasons_{way}"), _ranked(lists, way), "Any", lists) for way in ways),
    ]


def _ranked(lists: Sequence[str], way: str) -> str:
    """A context of the `REASON_OUTPUTS`, and of their texts joined."""
    named = f"sort([{', '.join(lists)}][item.{way} > 0], function(one, other) one.{way} > other.{way})"
    entries = [f"named: {named if lists else '[]'}"]
    for at, place in enumerate(PLACES, 1):
        for name, part in zip(place, Reason._fields, strict=True):
            entries.append(f"{name}: if count(named) >= {at} then named[{at}].{part} else null")
    later = (f'(if count(named) >= {at} then ", " + named[{at}].text else "")' for at in range(2, MOST_REASONS + 1))
    entries.append(f"joined: if count(named) = 0 then null else named[1].text + {' + '.join(later)}")
    return "{" + ",\n ".join(entries) + "}"


def _reason_cells(card: Model, ranked: Mapping[int, str]) -> list[dict[str, str]]:
    """For each rule that decides. `ranked` names the decision that has the reasons of each direction."""
    table, found = ReasonTable.of(card), []
    for joins, way, own in zip(table.joins, table.directions, table.own, strict=True):
        if way:
            cells = {name: f"{ranked[way]}.{name}" for name in REASON_OUTPUTS}
            cells |= {"reason": f"{ranked[way]}.joined"} if joins else {}
        else:
            cells = dict.fromkeys(REASON_OUTPUTS, "null")
            cells.update(zip(PLACES[0], map(literal, table.reasons[own]), strict=True))
        found.append(cells)
    return found


def _require_no_formula(rules: Model) -> None:
    for rule in rules.decision_rules:
        if isinstance(rule.outcome, ValueOf) and rules.schema.by_name[rule.outcome.name].derivation:
            raise NotCompilable(
                f"Rule {rule.id} gives {shown(rule.outcome.name)}, which DMN cannot work out exactly: its decimals "
                "round otherwise than doubles do. Work it out before the decision, and give VALUE OF that input."
            )


def _label_type(rules: Model) -> str:
    for label in () if rules.schema.is_numeric else rules.schema.classes:
        if isinstance(label, int) and abs(label) >= 10**MOST_DIGITS:
            raise NotCompilable(f"DMN holds {MOST_DIGITS} digits, and the class {label} has more. Put it in quotes.")
    return TYPES[prediction_kind(rules)]


def _require_few_cells(tables: Iterable[DecisionTable]) -> None:
    """A table has a cell for every rule and input, however few inputs each rule tests."""
    if (cells := sum(len(each.rows) * (len(each.columns) + len(each.outputs)) for each in tables)) > MOST_CELLS:
        raise NotCompilable(
            f"The DMN would have {cells:,} cells, past the limit of {MOST_CELLS:,}. Use fewer rules or inputs."
        )
