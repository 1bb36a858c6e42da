"""Why a row gets its outcome, and what would change it."""

from collections.abc import Collection
from dataclasses import asdict, dataclass
from typing import Any

from rulec.analysis.nearest import changed, moved, nearest_region
from rulec.analysis.regions import Regions
from rulec.analysis.search import OutOfBudget
from rulec.core.errors import RulecError, shown
from rulec.core.layout import percent, percent_range
from rulec.core.rules import Condition, Rule, RuleList
from rulec.core.schema import Label, Row, Schema, json_row
from rulec.core.spelling import spell_cell, spell_clause, spell_clauses, spell_name, spell_rule, spell_value
from rulec.data.table import table_of
from rulec.evaluate.match import deciding_rules


@dataclass(frozen=True)
class Failure:
    rule: str
    tests: tuple[str, ...]


@dataclass(frozen=True)
class Change:
    """`values` are the new ones, of the columns that change."""

    outcome: Label
    rule: str
    values: dict[str, object]
    steps: tuple[str, ...]


@dataclass(frozen=True)
class Explanation:
    """Without a `change`, `search` says whether there is "none", or whether that is "unknown".
    `probability` and `interval` are those that the rule states for new rows, if it does."""

    row: dict[str, object]
    target: str
    outcome: Label
    rule: str
    text: str
    reason: str | None
    failed: tuple[Failure, ...]
    change: Change | None
    search: str
    probability: float | None = None
    interval: tuple[float, float] | None = None

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        answer = f"{spell_name(self.target)} = {spell_value(self.outcome)}, by rule {spell_name(self.rule)}:"
        lines = [answer, f"  {self.text}", *[f"  Because: {self.reason}"] * (self.reason is not None)]
        if self.interval:
            lines.append(
                f"  Expect it to be right on {percent(self.probability)} of the new rows that it decides "
                f"(95% interval: {percent_range(self.interval)})."
            )
        lines += ["", "Earlier rules that do not hold:"] * bool(self.failed)
        lines += [f"  {spell_name(each.rule)} needs {'; '.join(each.tests)}" for each in self.failed]
        if change := self.change:
            lines += [
                "",
                f"The smallest change gives {spell_value(change.outcome)}, by rule {spell_name(change.rule)}:",
            ]
            return "\n".join([*lines, *(f"  {step}" for step in change.steps)])
        if self.search == "unknown":
            return "\n".join([*lines, "", "The smallest change is unknown: the search ran out of budget."])
        return "\n".join([*lines, "", "No change to the columns that are free gives the other outcome sought."])


def explain(rules: RuleList, row: Row, fixed: Collection[str], wanted: Label | None) -> Explanation:
    schema, position = rules.schema, _deciding(rules, row)
    rule = rules.with_default[position]
    if wanted == rule.outcome:
        raise RulecError(f"The row has the class {shown(wanted)} already. Ask for another outcome, or for none.")
    failed = tuple(Failure(each.id, _failed_tests(each, row, schema)) for each in rules.rules[:position])
    others = [label for label in schema.classes if label != rule.outcome and wanted in (None, label)]
    try:
        change = _smallest_change(rules, row, fixed, others)
        search = "found" if change else "none"
    except OutOfBudget:
        change, search = None, "unknown"
    return Explanation(
        json_row(row, schema), schema.target, rule.outcome, rule.id, spell_rule(rule, schema), rule.reason, failed,
        change, search, *((rule.probability, rule.interval) if rule.stated else (None, None)),
    )  # fmt: skip


def _deciding(rules: RuleList, row: Row) -> int:
    return int(deciding_rules(rules, table_of([row], rules.used_features))[0])


def _failed_tests(rule: Rule, row: Row, schema: Schema) -> tuple[str, ...]:
    return tuple(
        f"{spell_clause(feature, clause)}, but it is {spell_cell(row[feature.name], feature.kind)}"
        for condition in rule.conditions
        for feature in [schema.by_name[condition.feature]]
        for clause in condition.clauses
        if row[feature.name] not in clause.values
    )


def _smallest_change(rules: RuleList, row: Row, fixed: Collection[str], wanted: list[Label]) -> Change | None:
    regions = Regions(rules)
    space, free = regions.space, regions.space.everything
    for name in set(fixed) & set(space.axes):
        free = space.with_value(free, name, row[name])
    # To lose a value, or to invent a category, is the last resort.
    box = nearest_region(regions, row, free & (space.usual() | space.point(row)), wanted)
    box = box or nearest_region(regions, row, free, wanted)
    if not box:
        return None
    after, names = moved(space, row, box), changed(space, row, box)
    rule = rules.with_default[_deciding(rules, after)]
    assert rule.outcome in wanted, "the search and the evaluator disagree"
    steps = []
    for name in names:
        kind = rules.schema.by_name[name].kind
        step = f"{spell_name(name)} from {spell_cell(row[name], kind)} to {spell_cell(after[name], kind)}"
        if kind.is_ordered and after[name] is not None:
            needed = Condition(name, space.axes[name].values(space.mask(box, name) & ~1))
            step += f" (the rules need {' AND '.join(spell_clauses((needed,), rules.schema))})"
        steps.append(step)
    return Change(rule.outcome, rule.id, json_row({name: after[name] for name in names}, rules.schema), tuple(steps))
