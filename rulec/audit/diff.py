"""Compares what two rule lists mean."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from rulec.analysis.regions import Regions
from rulec.analysis.search import BUDGET, OutOfBudget, find, narrowed_past
from rulec.analysis.space import Space
from rulec.core.errors import RulecError, counted, shown
from rulec.core.layout import percent, text_table
from rulec.core.rules import Condition, RuleList
from rulec.core.schema import Feature, Kind, Label, Row, Schema, json_row
from rulec.core.spelling import spell_clauses, spell_name, spell_row, spell_value
from rulec.core.values import excluding
from rulec.data.table import Table
from rulec.evaluate.match import deciding_rules

_MOST_UNKNOWN = 3
_EXCEPTIONS_SHOWN = 6
Pair = tuple[int, int]


@dataclass(frozen=True)
class Region:
    """The rows on which `where` holds and none of `unless` does. `rows` counts those in the data."""

    old: Label
    new: Label
    old_rule: str
    new_rule: str
    where: str
    unless: tuple[str, ...]
    example: dict[str, object]
    example_text: str
    rows: int | None

    def __str__(self) -> str:
        rules = f"old rule {spell_name(self.old_rule)}, new rule {spell_name(self.new_rule)}"
        rows = "" if self.rows is None else f": {counted(self.rows, 'row')} of the data"
        lines = [f"{spell_value(self.old)} -> {spell_value(self.new)} ({rules}){rows}", f"  where   {self.where}"]
        lines += [f"  unless  {each}" for each in self.unless[:_EXCEPTIONS_SHOWN]]
        if (more := len(self.unless) - _EXCEPTIONS_SHOWN) > 0:
            lines.append(f"  unless  one of {counted(more, 'more rule')} holds, which --json lists")
        return "\n".join([*lines, f"  such as {self.example_text or 'any row'}"])


@dataclass(frozen=True)
class Move:
    old: Label
    new: Label
    rows: int


@dataclass(frozen=True)
class Accuracies:
    rows: int
    old: float
    new: float
    old_rows_are: str
    new_rows_are: str


@dataclass(frozen=True)
class Difference:
    """`same` is None where the search ran out of budget before it found a difference."""

    same: bool | None
    regions: tuple[Region, ...]
    is_complete: bool
    rows: int | None = None
    moves: tuple[Move, ...] = ()
    accuracy: Accuracies | None = None

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        if self.same:
            return "The same: the two agree on every possible row."
        parts = list(map(str, self.regions))
        if self.same is None:
            parts.append("Unknown: the search found no difference, but ran out of budget before it could rule one out.")
        else:
            more = "" if self.is_complete else "; there are more, or it is unknown whether there are (see --limit)"
            parts.insert(0, f"The two differ in {counted(len(self.regions), 'region')}{more}.")
        if self.rows is not None:
            moves = [[spell_value(each.old), spell_value(each.new), each.rows] for each in self.moves]
            summary = f"{sum(each.rows for each in self.moves):,} of {counted(self.rows, 'row')} change their outcome."
            parts.append("\n".join([summary, *[text_table(["from", "to", "rows"], moves, 2)] * bool(moves)]))
        if each := self.accuracy:
            parts.append(
                f"On {counted(each.rows, 'labelled row')}, accuracy goes "
                f"from {percent(each.old)} ({each.old_rows_are}) to {percent(each.new)} "
                f"({each.new_rows_are}): {100 * (each.new - each.old):+.2f} points."
            )
        return "\n\n".join(parts)


def on_shared_inputs(old: RuleList, new: RuleList) -> tuple[RuleList, RuleList]:
    """Both lists, with the inputs of either."""
    features = {each.name: each for each in (*new.schema.features, *old.schema.features, *old.used_features)}
    tested = {each.name for each in old.used_features if each.kind is not Kind.ANY}
    for feature in new.used_features:
        known = features[feature.name]
        if known.kind is feature.kind:
            both = sorted({*known.categories, *feature.categories})
            features[feature.name] = replace(feature, categories=tuple(both))
        elif feature.name not in tested:
            features[feature.name] = feature
        elif feature.kind is not Kind.ANY:
            raise RulecError(
                f"The old rules read {shown(feature.name)} as {known.kind}, and the new ones as {feature.kind}. "
                "No row fits both, so give it one type."
            )
    return _with_inputs(old, features), _with_inputs(new, features)


def _with_inputs(rules: RuleList, features: dict[str, Feature]) -> RuleList:
    def typed(condition: Condition) -> Condition:
        if rules.schema.by_name[condition.feature].kind is not Kind.ANY:
            return condition
        nothing, takes_present = features[condition.feature].set_of(()), "" in condition.values
        values = excluding(nothing) if takes_present else nothing
        return Condition(condition.feature, values.with_missing(condition.values.missing))

    retyped = (replace(rule, conditions=tuple(map(typed, rule.conditions))) for rule in rules.rules)
    return replace(rules.with_rules(retyped), schema=replace(rules.schema, features=tuple(features.values())))


def tested_by_either(old: RuleList, new: RuleList) -> RuleList:
    return old.with_rules((*old.rules, *new.rules))


def diff(old: RuleList, new: RuleList, table: Table | None, limit: int, budget: int = BUDGET) -> Difference:
    """The lists share their inputs. Regions that hold rows of the table come first."""
    comparison = _Comparison(old, new, budget)
    counts: Counter[Pair] = Counter()
    if table:
        width = len(new.with_default)
        cells = deciding_rules(old, table).astype(np.int64) * width + deciding_rules(new, table)
        for cell, first, rows in zip(*np.unique(cells, return_index=True, return_counts=True), strict=True):
            if comparison.differ(*(pair := divmod(int(cell), width))):
                counts[pair], comparison.seen[pair] = int(rows), table.take(np.array([first])).as_rows()[0]
    regions: list[Region] = []
    unknown = 0
    for pair in (
        *(each for each, _ in counts.most_common()),
        *(each for each in comparison.pairs() if not counts[each]),
    ):
        try:
            regions += filter(None, [comparison.region(*pair, counts[pair] if table else None)])
        except OutOfBudget:
            unknown += 1
        if len(regions) > limit or unknown > _MOST_UNKNOWN:
            break
    moves: Counter[tuple[Label, Label]] = Counter()
    for (before, after), rows in counts.items():
        moves[old.with_default[before].outcome, new.with_default[after].outcome] += rows
    return Difference(
        False if regions or counts else None if unknown else True,
        tuple(regions[:limit]),
        not unknown and len(regions) <= limit,
        table.rows if table else None,
        tuple(Move(*labels, rows) for labels, rows in moves.most_common()),
    )


class _Comparison:
    """A changed region is where one old rule and one new rule decide, and give other outcomes."""

    def __init__(self, old: RuleList, new: RuleList, budget: int) -> None:
        self.schema: Schema = old.schema
        self.space, self.budget = Space.of(tested_by_either(old, new)), budget
        self.old, self.new = Regions(old, self.space), Regions(new, self.space)
        self.seen: dict[Pair, Row] = {}

    def differ(self, before: int, after: int) -> bool:
        one, other = self.old.rules[before].outcome, self.new.rules[after].outcome
        return one != other or type(one) is not type(other)

    def pairs(self) -> Iterator[Pair]:
        """Leaves out a pair if the twin of either rule stands above the other, as after most edits."""
        in_old, in_new = (
            {box: at for at, box in reversed(list(enumerate(each.boxes)))} for each in (self.old, self.new)
        )
        for before, box in enumerate(self.old.boxes):
            for after in self.new.overlapping(box):
                is_open = in_new.get(box, after) >= after and in_old.get(self.new.boxes[after], before) >= before
                if is_open and self.differ(before, after):
                    yield before, after

    def region(self, before: int, after: int, rows: int | None) -> Region | None:
        space, box = self.space, self.old.boxes[before] & self.new.boxes[after]
        sides = ((self.old, before), (self.new, after))
        earlier = list(dict.fromkeys(side.boxes[at] for side, end in sides for at in side.overlapping(box) if at < end))
        example = self.seen.get((before, after))
        if example is None:
            if not (found := find(space, box, earlier, self.budget)):
                return None
            example = space.example(found)
        box = narrowed_past(space, box, earlier)
        # Within the box, an exception needs only the tests that the box does not imply.
        unless = [self._spelled(each, box & ~each) for each in earlier if space.has_rows(each & box)]
        one, other = self.old.rules[before], self.new.rules[after]
        return Region(
            one.outcome, other.outcome, one.id, other.id, self._spelled(box, space.everything) or "anything",
            tuple(dict.fromkeys(unless)), json_row(example, self.schema), spell_row(example, self.schema), rows,
        )  # fmt: skip

    def _spelled(self, box: int, columns: int) -> str:
        names = self.space.names_in(columns)
        conditions = tuple(each for each in self.space.conditions(box) if each.feature in names)
        return " AND ".join(spell_clauses(conditions, self.schema))
