"""Why a row gets its outcome, and what would change it."""

from collections.abc import Collection, Iterator
from dataclasses import asdict, dataclass, field
from typing import Any

from rulec.audit.contributions import Award, PointTotal, added_up, per_unit
from rulec.core.coverage import Coverage, alone, in_place
from rulec.core.errors import RulecError, shown
from rulec.core.layout import Block, Grid, as_text, figure_range, percent, percent_range
from rulec.core.model import Model
from rulec.core.numbers import format_number
from rulec.core.outcomes import Outcome, ValueOf
from rulec.core.progress import Progress, no_progress
from rulec.core.rules import Condition, Rule
from rulec.core.schema import Kind, Label, Row, Schema, json_row
from rulec.core.terms import FAR
from rulec.data.table import table_of
from rulec.display.frames import Columns, columns_of
from rulec.display.result import Result
from rulec.dsl.outcome_text import outcome_text
from rulec.dsl.printer import (
    is_formula,
    spell_cell,
    spell_clause,
    spell_clauses,
    spell_expression,
    spell_name,
    spell_plain_name,
    spell_row,
    spell_rule,
    spell_value,
)
from rulec.evaluate.coverage_text import coverage_lines
from rulec.evaluate.evaluator import deciders_of
from rulec.solver.bounds import between
from rulec.solver.moves import Mover
from rulec.solver.nearest import nearest_by_points, nearest_region
from rulec.solver.partings import value_in
from rulec.solver.real import RealRows, spell_proviso
from rulec.solver.regions import Regions
from rulec.solver.search import OutOfBudget, Unconfirmed
from rulec.solver.space import Box, Space
from rulec.solver.totals import reach


@dataclass(frozen=True)
class Failure:
    rule: str
    tests: tuple[str, ...]


@dataclass(frozen=True)
class Counterfactual:
    """`values` are the new ones, of the columns that change."""

    outcome: Label | None
    rule: str
    values: dict[str, object]
    steps: tuple[str, ...]
    score: float | None = None
    total: int | None = None


@dataclass(frozen=True, repr=False)
class Explanation(Result):
    """Without a `change`, `search` says whether there is "none", or whether that is "unknown". It is
    "skipped" if the rule gives an input's value, which the least change moves.
    `probability` and `interval` are those that the rule states for new rows, if it does. Of a number, the
    interval is for their mean, and any `exposure` is what it is a rate of.
    `score` is the probability of the `ranked` class, and `points` the sum on a scorecard of points.
    `derived` has the values of the derived inputs, and `workings` a line on each.
    `in_place` and `alone` are the evidence's rows that the rule decides and matches, and `figures` words them."""

    row: dict[str, object]
    target: str
    outcome: Label | None
    rule: str
    text: str
    reason: str | None
    failed: tuple[Failure, ...]
    change: Counterfactual | None
    search: str
    probability: float | None = None
    interval: tuple[float, float] | None = None
    ranked: Label | None = None
    score: float | None = None
    points: PointTotal | None = None
    derived: dict[str, object] = field(default_factory=dict)
    workings: tuple[str, ...] = ()
    stale: bool = False
    exposure: str | None = None
    in_place: Coverage | None = None
    alone: Coverage | None = None
    figures: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def _gist(self) -> str:
        return f"{spell_name(self.target)} = {outcome_text(self.outcome)}, by rule {spell_name(self.rule)}"

    def _frames(self) -> dict[str, Columns]:
        values = self.row | self.derived
        return {
            "points": columns_of(Award, self.points.awards if self.points else ()),
            "rules": {
                "rule": [*(each.rule for each in self.failed), self.rule],
                "holds": [*(False for _ in self.failed), True],
                "why": [*(f"needs {'; '.join(each.tests)}" for each in self.failed), self.text],
            },
            "row": {"input": list(values), "value": list(values.values())},
        }

    def _blocks(self) -> Iterator[Block]:
        yield from self._account()
        values = (format_number(each) if isinstance(each, float) else each for each in self.row.values())
        cells = ("MISSING" if each is None else str(each) for each in values)
        yield Grid(["input", "value"], list(zip(self.row, cells, strict=True)), 2)

    def __str__(self) -> str:
        return as_text(self._account())

    def _account(self) -> Iterator[Block]:
        is_number, given = isinstance(self.outcome, float), outcome_text(self.outcome) + per_unit(self.exposure)
        answer = f"{spell_name(self.target)} = {given}, by rule {spell_name(self.rule)}:"
        lines = [answer, f"  {self.text}", *([f"  Because: {self.reason}"] if self.reason is not None else [])]
        if self.ranked is not None and self.score is not None:
            lines.append(f"  The score, the probability of {spell_value(self.ranked)}, is {self.score:.6g}.")
        if self.interval and is_number:
            lines.append(f"  New rows that it decides should average {figure_range(self.interval)} (95% interval).")
        elif self.interval:
            lines.append(
                f"  Expect it to be right on {percent(self.probability)} of the new rows that it decides "
                f"(95% interval: {percent_range(self.interval)})."
            )
        lines += [f"  {each}" for each in self.figures]
        if self.stale:
            lacking = "interval" if is_number else "probability"
            lines.append(f"  Its figures are stale after an edit, so they give no {lacking}.")
        yield "\n".join(lines)
        if self.workings:
            yield "\n  ".join(["Derived inputs:", *self.workings])
        if self.points:
            yield from self.points._blocks()
        if self.failed:
            needs = (f"{spell_name(each.rule)} needs {'; '.join(each.tests)}" for each in self.failed)
            yield "\n  ".join(["Earlier rules that do not hold:", *needs])
        if change := self.change:
            gives = outcome_text(change.outcome)
            gives += "" if change.score is None else f" with the score {change.score:.6g}"
            gives += "" if change.total is None else f", at a total of {change.total}"
            opening = f"The smallest change gives {gives}, by rule {spell_name(change.rule)}:"
            yield "\n  ".join([opening, *map(str, change.steps)])
        elif self.search == "unknown":
            yield "The smallest change is unknown: the search could neither find one nor rule it out."
        elif self.search != "skipped":
            yield "No change to the columns that are free gives the other outcome sought."


def explain(
    rules: Model, row: Row, fixed: Collection[str], wanted: Label | None, progress: Progress = no_progress
) -> Explanation:
    schema, position = rules.schema, _deciding(rules, row)
    rule = rules.decision_rules[position]
    if wanted is not None and wanted == rule.outcome:
        given = f"number {spell_value(wanted)}" if rule.gives_number else f"class {shown(wanted)}"
        raise RulecError(f"The row has the {given} already. Ask for another outcome, or for none.")
    on_inputs = rules.knock_outs
    real = RealRows(Space.of(rules), schema)
    full = real.worked_out(row)
    failed = tuple(Failure(each.id, _failed_tests(each, full, schema)) for each in on_inputs[:position])
    try:
        change, search = None, "skipped"
        if not isinstance(rule.outcome, ValueOf):
            mover = Mover(real, row, [each.name for each in schema.behind(fixed)])
            change = _smallest_change(rules, mover, _sought(rules, rule.outcome, wanted), progress)
            if change and change.outcome == rule.outcome:  # Another rule gives an input that has this very value.
                raise Unconfirmed
            search = "found" if change else "none"
    except OutOfBudget:
        change, search = None, "unknown"
    points, is_stated = _points(rules, full, position), rule.stated and not rules.is_scaled(rule)
    return Explanation(
        json_row(row, schema), schema.target.name, value_in(full, rule.outcome), rule.id,
        spell_rule(rule, rules.decision_schema), rule.reason,
        failed, change, search, *((rule.probability, rule.interval) if is_stated else (None, None)),
        rules.ranked, rules.score_at(rule, points.total if points else None), points,
        json_row({each.name: full[each.name] for each in real.derived}, schema),
        tuple(
            ("" if is_formula(each) else f"{spell_plain_name(each)} = ")
            + f"{spell_expression(each.derivation)} = {spell_cell(full[each.name], each.kind)}"
            for each in real.derived
            if each.derivation and (each in real.told or rule.outcome == ValueOf(each.name))
        ),
        stale=rule.is_stale, exposure=schema.exposure,
        in_place=in_place(rules, rule), alone=alone(rules, rule), figures=tuple(coverage_lines(rules, rule)),
    )  # fmt: skip


def _sought(rules: Model, given: Outcome, wanted: Label | None) -> set[Outcome]:
    """The outcomes that a change may give. A wanted number is reached by any that goes as far, or further."""
    others = {rule.outcome for rule in rules.decision_rules} - {given}
    if isinstance(wanted, float) and isinstance(given, float):
        numbers = (each for each in others if isinstance(each, float))
        return {each for each in numbers if (each >= wanted if wanted > given else each <= wanted)}
    return others if wanted is None else others & {wanted}


def _deciding(rules: Model, row: Row) -> int:
    return int(deciders_of(rules, table_of([row], rules.used_features))[0])


def _points(rules: Model, row: Row, position: int) -> PointTotal | None:
    return added_up(rules, row, position) if rules.is_additive else None


def _failed_tests(rule: Rule, row: Row, schema: Schema) -> tuple[str, ...]:
    return tuple(
        f"{spell_clause(feature, clause, schema, plainly=True)}, "
        f"but it is {spell_cell(row[feature.name], feature.kind)}"
        for condition in rule.conditions
        for feature in [schema.by_name[condition.feature]]
        for clause in condition.clauses
        if row[feature.name] not in clause.values
    )


def _smallest_change(rules: Model, mover: Mover, wanted: set[Outcome], progress: Progress) -> Counterfactual | None:
    real, space, row = mover.real, mover.space, mover.row

    def nearest(within: Box) -> Box | None:
        if rules.is_additive:
            return nearest_by_points(rules, mover, within, wanted)
        return nearest_region(Regions(rules.decision_list, space), mover, within, wanted, progress)

    free = space.everything
    for name in set(mover.fixed) & set(space.axes):
        free = space.with_mask(free, name, space.mask(mover.point, name))
    # To lose a value, or to invent a category, is the last resort.
    box = nearest(free & (space.usual() | mover.point)) or nearest(free)
    if not (box and (move := mover.into(box))):
        if mover.has_doubts:
            raise Unconfirmed
        return None
    after, names = row | move.values, [each.name for each in real.columns if each.name in move.values]
    before, full = real.worked_out(row), real.worked_out(after)
    position = _deciding(rules, after)
    rule, points = rules.decision_rules[position], _points(rules, full, position)
    assert rule.outcome in wanted, "the search and the evaluator disagree"
    steps = []
    for name in names:
        kind, called = rules.schema.by_name[name].kind, spell_plain_name(rules.schema.by_name[name])
        step = f"{called} from {spell_cell(row[name], kind)} to {spell_cell(after[name], kind)}"
        moved = [each.name for each in real.derived if name in real.columns_behind((each.name,))]
        if derived := {each: full[each] for each in moved if full[each] != before[each]}:
            step += _onwards(rules, real, row, after, name) if len(names) == 1 else ""
            step += f" (which makes {spell_row(derived, rules.schema, plainly=True)})"
        elif kind.is_ordered and after[name] is not None and name in space.axes:
            needed = Condition(name, space.axes[name].values(space.mask(box, name) & ~1))
            tests = " AND ".join(spell_clauses((needed,), rules.schema, plainly=True))
            step += f" (into the band {tests})" if points else f" (the rules need {tests})"
        steps.append(step + spell_proviso([name], rules.schema))
    values = json_row({name: after[name] for name in names}, rules.schema)
    total = points.total if points and not points.is_knocked_out else None
    return Counterfactual(
        value_in(full, rule.outcome), rule.id, values, tuple(steps), rules.score_at(rule, total), total
    )


def _onwards(rules: Model, real: RealRows, row: Row, after: Row, name: str) -> str:
    """Words such as "or less", if going further is proved to give the same outcome."""
    start, end = row[name], after[name]
    if not (isinstance(start, float) and isinstance(end, float) and abs(end) < FAR):
        return ""
    further = between(end, FAR) if end > start else between(-FAR, end)
    found = reach(real.space, [rules], real.image(after, name, further))
    if not found.is_complete or len({rules.decision_rules[each.decider].outcome for (each,) in found.boxes}) > 1:
        return ""
    words = ("earlier", "later") if rules.schema.by_name[name].kind is Kind.DATE else ("less", "more")
    return f" or {words[end > start]}"
