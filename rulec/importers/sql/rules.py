"""An inherited CASE as a rule list that reads as it does."""

import textwrap
from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate
from pathlib import PurePath

from rulec.core.errors import RulecError, SourceText, Span, shown, suggest
from rulec.core.layout import LINE_WIDTH
from rulec.core.model import Model
from rulec.core.rules import DEFAULT_ID, Condition, Rule, RuleList
from rulec.core.schema import Feature, Kind, Label, Schema, free_name
from rulec.core.target import Classes
from rulec.importers.sql.comparisons import Way, can_hold
from rulec.importers.sql.dialects import SOURCE_DIALECTS, Clarifications, Idioms
from rulec.importers.sql.lists import NEVER, CaseBranch, Lowering
from rulec.importers.sql.parser import room_to_recurse, without_jinja
from rulec.importers.sql.statement import Statement
from rulec.importers.sql.terms import SqlTerm, Unreadable, constant
from rulec.solver.real import RealRows
from rulec.solver.search import OutOfBudget
from rulec.solver.space import Space


@dataclass(frozen=True)
class ImportedSql:
    """A rule may have several conditions on one input, as its WHEN does. `places` go by the rules' ids."""

    rules: Model
    assumptions: tuple[str, ...]
    source: SourceText
    places: dict[str, Span]


def import_sql(source: SourceText, dialect: str, idioms: Idioms, answers: Clarifications) -> ImportedSql:
    try:
        with room_to_recurse():
            source = without_jinja(source, SOURCE_DIALECTS[dialect])
            return _imported(Statement(source, SOURCE_DIALECTS[dialect], idioms), dialect, answers)
    except Unreadable as refusal:
        raise refusal.error(source) from None


def _imported(statement: Statement, dialect: str, answers: Clarifications) -> ImportedSql:
    column, assumed, source = statement.deciding(answers.target, looks_within=True), statement.assumed, statement.source
    term = statement.term(column)
    names = list(dict.fromkeys(str(each.value) for each in term.columns))
    booleans = {name: Feature(name, Kind.BOOLEAN) for name in _inputs_named(answers.booleans, names)}
    lowering = Lowering([term], booleans, assumed, whole_numbers=_inputs_named(answers.whole_numbers, names))
    choices = lowering.choices(term)
    if len(choices) == 1 or not names:
        raise Unreadable(term.at, "this is no CASE that tests a column", "Give a CASE, or a query that has one.")
    features = (*(lowering.features[each] for each in names), *(e for e in lowering.features.values() if e.derivation))
    target = free_name(answers.target or column.name or "result", "_result", lowering.features.__contains__)
    choices, filling = _with_classes(choices, Schema(Classes(target, ()), features), answers.otherwise)
    labels = [each.value.value for each in choices]
    classes = tuple(dict.fromkeys(each for each in labels if isinstance(each, str | int)))
    for name in names:
        if (kind := lowering.features[name].kind) is not Kind.TEXT and name not in booleans:
            assumed.add(kind.value, name)
    for name in lowering.untyped:
        assumed.add("untyped", name)
    for clause in statement.clauses(column.scope):
        assumed.add("clause", clause.name)
    if filling is not None:
        assumed.add("null", filling)
    heading = [f"Imported from {PurePath(source.name).name}, as {dialect} SQL. Each rule is named for its line there."]
    heading += (line for each in assumed.sentences for line in textwrap.wrap(f"Assumed: {each}", LINE_WIDTH))
    *rules, default = _rules(choices, features[0], source)
    comments = tuple(map(_comment, heading))
    listed = RuleList(Schema(Classes(target, classes), features), tuple(rule for rule, _ in rules), default[0])
    return ImportedSql(
        Model.of(listed, comments=comments), assumed.sentences, source, {rule.id: at for rule, at in (*rules, default)}
    )


def _inputs_named(given: Collection[str], names: Sequence[str]) -> list[str]:
    spelled = {name.lower(): name for name in names}
    for name in given:
        if name.lower() not in spelled:
            raise RulecError(f"The SQL tests no column {shown(name)}. {suggest(name, names, 'columns')}")
    return [name if name in names else spelled[name.lower()] for name in given]


def _with_classes(
    choices: list[CaseBranch], schema: Schema, otherwise: Label | None
) -> tuple[list[CaseBranch], Label | None]:
    """Also gives the class that stands for NULL, if any row gets that."""
    given = [each.value for each in choices if not each.value.is_null]
    for value in given:
        if value.op != "const" or not isinstance(value.value, str | int):
            advice = "A class is a text, a whole number or a boolean. Give a name here, and look the amount up by it."
            raise Unreadable(value.at, f"this result is {_described(value)}, so it cannot be a class", advice)
        if type(value.value) is not type(given[0].value):
            message = f"this result is not of the same type as {shown(given[0].value)}"
            raise Unreadable(value.at, message, "Write all the results as text, or none.")
    if not given:
        raise Unreadable(
            choices[0].value.at, "every result of this CASE is NULL", "Give a CASE that decides something."
        )
    nulls = [position for position, each in enumerate(choices) if each.value.is_null]
    reached = next((choices[each] for each in nulls if _may_decide(choices, each, schema)), None)
    if reached and otherwise is None:
        message = "this gives NULL for some rows, as a CASE with no ELSE does, but rules give every row a class"
        raise Unreadable(reached.at or reached.value.at, message, "Name the class for those with --otherwise CLASS.")
    if reached:
        label = _as_class(otherwise, given[0])
        filled = (
            each._replace(value=constant(label, each.value.at)) if each.value.is_null else each for each in choices
        )
        return list(filled), label
    kept = [each for each in choices if not each.value.is_null]
    if choices[-1].value.is_null:  # The last WHEN takes all that is left, so it is the ELSE.
        is_live = _may_decide(kept, len(kept) - 1, schema)
        kept = [*(kept[:-1] if is_live else kept), kept[-1]._replace(conditions=())]
    return kept, None


def _described(value: SqlTerm) -> str:
    if value.op != "const":
        return "a column's value" if value.op == "column" else "worked out"
    return "a number with a point" if isinstance(value.value, float) else "a date"


def _as_class(label: Label | None, like: SqlTerm) -> Label:
    text = str(label)
    if isinstance(like.value, str):
        return text
    if isinstance(like.value, bool) and text.lower() in ("true", "false"):
        return text.lower() == "true"
    with suppress(ValueError):
        if not isinstance(like.value, bool):
            return int(text)
    raise RulecError(f"The SQL gives classes such as {shown(like.value)}, so --otherwise cannot be {shown(label)}.")


def _may_decide(choices: Sequence[CaseBranch], position: int, schema: Schema) -> bool:
    if not can_hold(own := choices[position].conditions):
        return False
    earlier = [each.conditions for each in choices[:position] if can_hold(each.conditions)]
    space = Space(schema.features, (test for way in (*earlier, own) for test in way))
    with suppress(OutOfBudget):
        return bool(RealRows(space, schema).find(space.box(own), list(map(space.box, earlier))))
    return True


def _rules(choices: Sequence[CaseBranch], first: Feature, source: SourceText) -> Iterator[tuple[Rule, Span]]:
    lines = source.text.split("\n")
    starts = list(accumulate((len(each) + 1 for each in lines), initial=0))
    seen: Counter[int] = Counter()
    for position, (conditions, value, place) in enumerate(choices, 1):
        at = place or value.at
        line = bisect_right(starts, at.start)
        seen[line] += 1
        assert isinstance(value.value, str | int)
        quoted = lines[line - 1][: 2 * LINE_WIDTH].strip()
        quoted = f"{quoted[:LINE_WIDTH]}…" if len(quoted) > LINE_WIDTH else quoted
        comments = (_comment(f"Line {line}: {quoted}"),) if seen[line] == 1 else ()
        if position == len(choices):
            yield Rule(DEFAULT_ID, (), value.value, comments=comments), at
        else:
            name = f"line_{line}_{seen[line]}" if seen[line] > 1 else f"line_{line}"
            yield Rule(name, _written(conditions, first), value.value, comments=comments), at


def _written(conditions: Way, first: Feature) -> Way:
    """A rule has to test something, even if its WHEN always holds or never does."""
    nothing = Condition(first.name, first.set_of(()))
    return tuple(nothing if each is NEVER else each for each in conditions) or (Condition(first.name, ~nothing.values),)


def _comment(text: str) -> str:
    return " " + "".join(each if each.isprintable() else " " for each in text)
