"""An inherited CASE as a rule list that reads as it does."""

import textwrap
from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import accumulate
from pathlib import PurePath
from typing import NamedTuple

from rulec.core.errors import RulecError, SourceText, Span, shown, suggest
from rulec.core.layout import LINE_WIDTH
from rulec.core.model import Model
from rulec.core.outcomes import Outcome, ValueOf
from rulec.core.rules import DEFAULT_ID, Condition, Rule, RuleList
from rulec.core.schema import Feature, Kind, Label, Schema, free_name
from rulec.core.target import Classes, Number, Target
from rulec.core.terms import FAR
from rulec.dsl.printer import formula_input
from rulec.importers.sql.comparisons import Way, can_hold
from rulec.importers.sql.defined import DefinedInputs
from rulec.importers.sql.dialects import SOURCE_DIALECTS, Assumptions, Clarifications, ColumnType, Idioms
from rulec.importers.sql.excerpts import declared_type
from rulec.importers.sql.jinja import Template
from rulec.importers.sql.kinds import column_kinds
from rulec.importers.sql.lists import NEVER
from rulec.importers.sql.literals import is_number
from rulec.importers.sql.parser import room_to_recurse
from rulec.importers.sql.queries import Definition
from rulec.importers.sql.statement import Statement
from rulec.importers.sql.targets import TargetFinder
from rulec.importers.sql.terms import Unreadable
from rulec.solver.real import RealRows
from rulec.solver.search import OutOfBudget
from rulec.solver.space import Space

_KINDS = {str: Kind.TEXT, bool: Kind.BOOLEAN, int: Kind.NUMBER, float: Kind.NUMBER}


class _Branch(NamedTuple):
    conditions: Way
    outcome: Outcome
    at: Span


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
            template = Template(source, SOURCE_DIALECTS[dialect])
            source = template.shown
            statement, column = TargetFinder(template, SOURCE_DIALECTS[dialect], idioms).find(answers.target)
            return _imported(statement, column, source, dialect, answers)
    except Unreadable as refusal:
        raise refusal.error(source) from None


def _imported(
    statement: Statement, column: Definition, source: SourceText, dialect: str, answers: Clarifications
) -> ImportedSql:
    assumed = statement.assumed
    term = statement.term(statement.origin(column))
    types = _declared(answers, list(statement.names.columns), dialect)
    declared = {name: Feature(name, each.kind) for name, each in types.items()}
    shown_kinds = column_kinds([term], {name: each.kind for name, each in declared.items()}, statement.dialect)
    for name, stored in answers.stored_kinds(shown_kinds.keys() - declared.keys()).items():
        types[name], kind = stored, stored.kind
        is_date = kind is Kind.DATE and shown_kinds[name] is not Kind.TEXT
        if is_date or kind is Kind.ANY or shown_kinds[name] in (Kind.ANY, kind):
            declared[name] = Feature(name, kind)
    term, lowering = DefinedInputs(dialect, statement.names.taken).lowered(term, declared, types)
    choices = [
        _Branch(way, lowering.comparer.result(value), at or value.at) for way, value, at in lowering.choices(term)
    ]
    names = list(dict.fromkeys(str(each.value) for each in term.columns))
    if len(choices) == 1 or not names:
        raise Unreadable(term.at, "this is no CASE that tests a column", "Give a CASE, or a query that has one.")
    inputs = {name: each for name, each in lowering.features.items() if name in names or each.derivation}
    for topic, subjects in lowering.comparer.assumed.subjects.items():
        assumed.subjects.setdefault(topic, {}).update(subjects)
    typed = lowering.comparer.declared
    kind = _kind_of_results(choices, inputs, typed, shown_kinds, assumed)
    for each in map(inputs.__getitem__, names):
        if each.kind not in (Kind.TEXT, Kind.DATE) and (each.kind is not Kind.BOOLEAN or each.name not in typed):
            assumed.add(each.kind.value, each.name)
    choices, filling = _with_nulls(choices, inputs, kind, answers.otherwise)
    choices = _with_formulas(choices, inputs, assumed)
    read = {*inputs, *(name for each in inputs.values() if each.sql for name in each.sql.columns)}
    name = free_name(column.name or "result", "_result", read.__contains__)
    target: Target = Classes(name, tuple(dict.fromkeys(e.outcome for e in choices if isinstance(e.outcome, Label))))
    if kind is Kind.NUMBER and any(isinstance(each.outcome, float | ValueOf) for each in choices):
        target, choices = Number(name), [_as_double(each) for each in choices]
    features = tuple(inputs.values())
    for clause in statement.clauses(column.scope):
        assumed.add("clause", clause.name)
    if filling is not None:
        assumed.add("null", filling)
    heading = [f"Imported from {PurePath(source.name).name}, as {dialect} SQL. Each rule is named for its line there."]
    heading += (line for each in assumed.sentences for line in textwrap.wrap(f"Assumed: {each}", LINE_WIDTH))
    *rules, default = _rules(choices, features[0], source)
    comments = tuple(map(_comment, heading))
    listed = RuleList(Schema(target, features), tuple(rule for rule, _ in rules), default[0])
    return ImportedSql(
        Model.of(listed, comments=comments), assumed.sentences, source, {rule.id: at for rule, at in (*rules, default)}
    )


def _inputs_named(given: Collection[str], names: Sequence[str]) -> list[str]:
    spelled = {name.lower(): name for name in names}
    for name in given:
        if name.lower() not in spelled:
            raise RulecError(f"The SQL tests no column {shown(name)}. {suggest(name, names, 'columns')}")
    return [name if name in names else spelled[name.lower()] for name in given]


def _declared(answers: Clarifications, names: Sequence[str], dialect: str) -> dict[str, ColumnType]:
    """The columns whose types the user gave."""
    types = dict.fromkeys(answers.whole_numbers, "BIGINT") | dict.fromkeys(answers.booleans, "BOOLEAN")
    types |= answers.column_types
    named = zip(_inputs_named(types, names), types.values(), strict=True)
    return {name: declared_type(each, SOURCE_DIALECTS[dialect]) for name, each in named}


def _kind_of_results(
    choices: Sequence[_Branch],
    inputs: dict[str, Feature],
    typed: Collection[str],
    shown_kinds: Mapping[str, Kind],
    assumed: Assumptions,
) -> Kind:
    """An input that is given, and whose type nothing shows, becomes text. `shown_kinds` count what stayed SQL too."""
    first = None
    for _, outcome, at in choices:
        if outcome is None:
            continue
        kind = inputs[outcome.name].kind if isinstance(outcome, ValueOf) else _KINDS[type(outcome)]
        if isinstance(outcome, ValueOf) and kind is Kind.ANY and outcome.name not in typed:
            if (kind := shown_kinds.get(outcome.name, Kind.ANY)) is Kind.ANY:
                kind = Kind.TEXT
                assumed.add("untyped", outcome.name)
            inputs[outcome.name] = replace(inputs[outcome.name], kind=kind)
        if kind in (Kind.DATE, Kind.ANY):
            assert isinstance(outcome, ValueOf)
            given = sql.text if (sql := inputs[outcome.name].sql) else outcome.name
            message = f"no rule can give {shown(given)}, nor any date, time or other value of this type"
            raise Unreadable(at, message, "Cast it to text, a number or a boolean.")
        if kind is not (first := first or kind):
            message = f"this result is not of the same type as those before it, which are {first}"
            raise Unreadable(at, message, "Give all the results one type.")
    if first is None:
        raise Unreadable(choices[0].at, "every result of this CASE is NULL", "Give a CASE that decides something.")
    return first


def _with_nulls(
    choices: list[_Branch], inputs: Mapping[str, Feature], kind: Kind, otherwise: Label | None
) -> tuple[list[_Branch], Label | None]:
    """Leaves out a NULL that no row gets. Also gives what stands for the others, if anything does."""
    schema = Schema(Classes("", ()), tuple(inputs.values()))
    reached = {at for at, each in enumerate(choices) if each.outcome is None and _may_decide(choices, at, schema)}
    kept = choices if reached else [*(each for each in choices[:-1] if each.outcome is not None), choices[-1]]
    if kept[-1].outcome is None and len(choices) - 1 not in reached:  # The last WHEN takes all that is left.
        *kept, _ = kept
        is_live = _may_decide(kept, len(kept) - 1, schema)
        kept = [*(kept[:-1] if is_live else kept), kept[-1]._replace(conditions=())]
    if otherwise is None or not (reached or any(isinstance(each.outcome, ValueOf) for each in kept)):
        return kept, None
    label, filled = _as_result(otherwise, kind), []
    for way, outcome, at in kept:
        if isinstance(outcome, ValueOf):
            missing = Condition(outcome.name, inputs[outcome.name].set_of(()).with_missing(True))
            filled += [_Branch((*way, missing), label, at)] if can_hold((*way, missing)) else []
        filled.append(_Branch(way, label if outcome is None else outcome, at))
    return filled, label


def _with_formulas(choices: Sequence[_Branch], inputs: dict[str, Feature], assumed: Assumptions) -> list[_Branch]:
    """A derived input that is only ever given is written in its rules."""
    needed = {test.feature for each in choices for test in each.conditions}
    needed.update(name for each in inputs.values() if each.derivation for name in each.derivation.names)
    formulas: dict[Outcome, Outcome] = {}
    for name, feature in list(inputs.items()):
        if feature.derivation and name not in needed and any(each.outcome == ValueOf(name) for each in choices):
            del inputs[name]
            formula = formula_input(feature.derivation, inputs)
            inputs[formula.name], formulas[ValueOf(name)] = formula, ValueOf(formula.name)
            assumed.rename(name, formula.name)
    return [each._replace(outcome=formulas.get(each.outcome, each.outcome)) for each in choices]


def _as_double(branch: _Branch) -> _Branch:
    if not isinstance(number := branch.outcome, int | float):
        return branch
    if float(number) != number or abs(number) > FAR:
        raise Unreadable(branch.at, "a rule cannot give a number of this size", "If it is a code, give it as text.")
    return branch._replace(outcome=float(number))


def _as_result(label: Label, kind: Kind) -> Label:
    text = str(label)
    if kind is Kind.TEXT:
        return text
    if kind is Kind.BOOLEAN and text.lower() in ("true", "false"):
        return text.lower() == "true"
    if kind is Kind.NUMBER and is_number(text):
        return int(text) if text.lstrip("-").isdigit() else float(text)
    raise RulecError(f"The results of the SQL are of type {kind}, so --otherwise cannot be {shown(label)}.")


def _may_decide(choices: Sequence[_Branch], position: int, schema: Schema) -> bool:
    if not can_hold(own := choices[position].conditions):
        return False
    earlier = [each.conditions for each in choices[:position] if can_hold(each.conditions)]
    space = Space(schema.features, (test for way in (*earlier, own) for test in way))
    with suppress(OutOfBudget):
        return bool(RealRows(space, schema).find(space.box(own), list(map(space.box, earlier))))
    return True


def _rules(choices: Sequence[_Branch], first: Feature, source: SourceText) -> Iterator[tuple[Rule, Span]]:
    lines = source.text.split("\n")
    starts = list(accumulate((len(each) + 1 for each in lines), initial=0))
    seen: Counter[int] = Counter()
    for position, (conditions, outcome, at) in enumerate(choices, 1):
        line = bisect_right(starts, at.start)
        seen[line] += 1
        quoted = lines[line - 1][: 2 * LINE_WIDTH].strip()
        quoted = f"{quoted[:LINE_WIDTH]}…" if len(quoted) > LINE_WIDTH else quoted
        comments = (_comment(f"Line {line}: {quoted}"),) if seen[line] == 1 else ()
        if position == len(choices):
            yield Rule(DEFAULT_ID, (), outcome, comments=comments), at
        else:
            name = f"line_{line}_{seen[line]}" if seen[line] > 1 else f"line_{line}"
            yield Rule(name, _written(conditions, first), outcome, comments=comments), at


def _written(conditions: Way, first: Feature) -> Way:
    """A rule has to test something, even if its WHEN always holds or never does."""
    nothing = Condition(first.name, first.set_of(()))
    return tuple(nothing if each is NEVER else each for each in conditions) or (Condition(first.name, ~nothing.values),)


def _comment(text: str) -> str:
    return " " + "".join(each if each.isprintable() else " " for each in text)
