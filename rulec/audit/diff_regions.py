"""The regions in which one old rule and one new rule decide, for rule lists and for scorecards of points."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from rulec.audit.diff_amounts import signed
from rulec.audit.diff_points import spell_run
from rulec.audit.diff_reasons import spell_reason
from rulec.core.errors import counted
from rulec.core.layout import Grid
from rulec.core.model import Model
from rulec.core.outcomes import Outcome, ValueOf
from rulec.core.progress import Progress
from rulec.core.rules import DEFAULT_ID, Rule, RuleList
from rulec.core.schema import Row, json_row
from rulec.data.table import table_of
from rulec.dsl.outcome_text import outcome_text
from rulec.dsl.printer import spell_clauses, spell_name
from rulec.evaluate.evaluator import answers_of, totals
from rulec.solver.equivalence import Overlay, Pair
from rulec.solver.index import STEPS_PER_QUERY, BoxIndex
from rulec.solver.partings import parting_row, value_in
from rulec.solver.real import RealRows
from rulec.solver.search import SEARCHES, STEPS_PER_RULE, Budget, OutOfBudget, Unconfirmed, narrowed_past
from rulec.solver.space import Box, Space
from rulec.solver.totals import Standing, bands_holding, is_band, reach, total_runs

_EXCEPTIONS_SHOWN = 6
_BOXES_TRIED = 10


def differ(one: Outcome, other: Outcome) -> bool:
    """The class 1 is not the class true."""
    return one != other or type(one) is not type(other)


@dataclass(frozen=True)
class Region:
    """The rows on which `where` holds and none of `unless` does. `rows` counts those in the data.

    The `example` is invented, so that a diff can be shared. It is None if only the data shows such rows.
    """

    old: Outcome
    new: Outcome
    old_rule: str
    new_rule: str
    where: str
    unless: tuple[str, ...]
    example: dict[str, object] | None
    example_text: str | None
    rows: int | None
    old_score: float | None = None
    new_score: float | None = None
    old_reason: str | None = None
    new_reason: str | None = None

    @property
    def _changes_class(self) -> bool:
        return differ(self.old, self.new)

    @property
    def _changes_score(self) -> bool:
        return None not in (self.old_score, self.new_score) and self.old_score != self.new_score

    @property
    def _changes(self) -> str:
        outcome = "number" if isinstance(self.old, float) else "class"
        if any(each is None or isinstance(each, ValueOf) for each in (self.old, self.new)):
            outcome = "outcome"
        return outcome if self._changes_class else "score alone" if self._changes_score else "reason alone"

    @property
    def _change(self) -> str:
        change = f"{outcome_text(self.old)} -> {outcome_text(self.new)}"
        if isinstance(self.old, float) and isinstance(self.new, float):
            change += f", {signed(self.new - self.old)}"
        if not self._changes_class:
            change = f"stays {outcome_text(self.old)}"
        if self.old_score is not None and self.new_score is not None and (self._changes_class or self._changes_score):
            change += f", score {self.old_score:.6g} -> {self.new_score:.6g}"
        if not self._changes_class and self.old_reason != self.new_reason:
            change += f", reason {spell_reason(self.old_reason)} -> {spell_reason(self.new_reason)}"
        return change

    def __str__(self) -> str:
        rules = f"old rule {spell_name(self.old_rule)}, new rule {spell_name(self.new_rule)}"
        rows = "" if self.rows is None else f": {counted(self.rows, 'row')} of the data"
        lines = [f"{self._change} ({rules}){rows}", f"  where   {self.where}"]
        lines += [f"  unless  {each}" for each in self.unless[:_EXCEPTIONS_SHOWN]]
        if (more := len(self.unless) - _EXCEPTIONS_SHOWN) > 0:
            lines.append(f"  unless  one of {counted(more, 'more rule')} holds, which --json lists")
        if self.example is not None:
            lines.append(f"  such as {self.example_text or 'any row'}")
        return "\n".join(lines)


def tested_by_either(old: Model, new: Model) -> Model:
    default = old.decision_rules[-1] if old.decision_rules else Rule(DEFAULT_ID, (), 0.0)
    giving = (rule for rule in new.decision_rules[-1:] if isinstance(rule.outcome, ValueOf))
    either = Model.of(RuleList(old.schema, (*old.rules, *new.rules, *giving), default))
    return replace(either, terms=(*old.slopes, *new.slopes))


def region_grid(regions: Sequence[Region]) -> Grid:
    rows = [
        [each._change, f"{spell_name(each.old_rule)} -> {spell_name(each.new_rule)}", each.where,
         "\n".join(each.unless), each.example_text or "", "-" if each.rows is None else each.rows]
        for each in regions
    ]  # fmt: skip
    return Grid(["change", "rules", "where", "unless", "such as", "rows"], rows, 5)


class ModelComparison:
    """`seen` has the pairs that decide a row of the data. `has_all_pairs` is False if `pairs` may omit some."""

    has_all_pairs = True

    def __init__(self, old: Model, new: Model) -> None:
        self.models, self.schema = (old, new), old.schema
        self.space = Space.of(tested_by_either(old, new))
        self.real = RealRows(self.space, self.schema)
        self.seen: set[Pair] = set()

    def pairs(self) -> Iterator[Pair]:
        """Those that may decide a row together. It can raise OutOfBudget."""
        raise NotImplementedError

    def region(self, pair: Pair, rows: int | None) -> Region | None:
        """None if the two decide no row together. It can raise OutOfBudget."""
        raise NotImplementedError

    def outcomes(self, pair: Pair) -> tuple[Outcome, Outcome]:
        return self.models[0].decision_rules[pair[0]].outcome, self.models[1].decision_rules[pair[1]].outcome

    def may_part(self, pair: Pair) -> bool:
        """Whether it depends on the row if the pair's outcomes differ."""
        return differ(*self.outcomes(pair)) and any(isinstance(each, ValueOf) for each in self.outcomes(pair))

    def size(self, pair: Pair) -> float:
        """How far a fixed number moves. All other changes are alike."""
        old, new = self.outcomes(pair)
        return abs(new - old) or 1.0 if isinstance(old, float) and isinstance(new, float) else 1.0

    def changes_score(self, pair: Pair) -> bool:
        """For some row that the pair decides."""
        return self.models[0].decision_rules[pair[0]].score != self.models[1].decision_rules[pair[1]].score

    def boxes_of_totals(self) -> Iterator[tuple[Pair, Box]]:
        """A box for each total, or pair of totals, that a pair of rules decides."""
        return iter(())

    def _described(
        self,
        pair: Pair,
        box: Box,
        earlier: Sequence[Box],
        example: Row | None,
        rows: int | None,
        totals: Sequence[str] = (),
    ) -> Region:
        space = self.space
        box = narrowed_past(space, box, earlier)
        # Within the box, an exception needs only the tests that the box does not imply.
        unless = [self._spelled(each, box & ~each) for each in earlier if space.has_rows(each & box)]
        where = " AND ".join(filter(None, [self._spelled(box, space.everything), *totals])) or "anything"
        one, other = (model.decision_rules[at] for model, at in zip(self.models, pair, strict=True))
        old_score, new_score = (
            _score_of(*each, example, self.real) for each in zip(self.models, (one, other), strict=True)
        )
        row = None if example is None else json_row(example, self.schema)
        text = None if example is None else self.real.spelled(example)
        if example is not None and self.may_part(pair):
            values = (value_in(self.real.worked_out(example), each) for each in self.outcomes(pair))
            text = f"{text}: {' -> '.join(map(outcome_text, values))}"
        return Region(
            one.outcome, other.outcome, one.id, other.id, where, tuple(dict.fromkeys(unless)), row, text, rows,
            old_score, new_score, one.reason, other.reason,
        )  # fmt: skip

    def _spelled(self, box: int, columns: int) -> str:
        names = self.space.names_in(columns)
        conditions = tuple(each for each in self.space.conditions(box) if each.feature in names)
        return " AND ".join(spell_clauses(conditions, self.schema))


def _score_of(model: Model, rule: Rule, example: Row | None, real: RealRows) -> float | None:
    """On a scale, scores vary within a region, so it is the example's."""
    if example is None or not model.is_scaled(rule):
        return model.score_at(rule, None)
    return model.score_at(rule, totals(model, table_of([example], real.columns)).sum())


class ListComparison(ModelComparison):
    def __init__(self, old: Model, new: Model, budget: int, progress: Progress) -> None:
        super().__init__(old, new)
        boxes = ([self.space.box(rule.conditions) for rule in each.decision_rules] for each in self.models)
        self.overlay = Overlay(*(BoxIndex(self.space, each) for each in boxes))
        self.budget, self.progress = budget, progress
        self.whole = Budget(SEARCHES * budget + STEPS_PER_RULE * (len(old.rules) + len(new.rules)))

    def pairs(self) -> Iterator[Pair]:
        pairs = self.overlay.pairs(self.whole, self.progress)
        yield from sorted(pairs, key=self.size, reverse=True) if self.schema.is_numeric else pairs

    def region(self, pair: Pair, rows: int | None) -> Region | None:
        is_seen = pair in self.seen
        # A row of the data has shown that the region is there, so it is described whatever is left.
        whole = Budget() if is_seen else self.whole
        whole.spend(2 * STEPS_PER_QUERY)
        budget = whole.part(whole.left if is_seen else self.budget)
        box, earlier = self.overlay.region(pair, self.space.everything, budget)
        example = None
        if is_seen:
            with suppress(OutOfBudget):
                example = self._example(pair, box, earlier, self.whole.part(self.budget))
        elif not box or (example := self._example(pair, box, earlier, budget)) is None:
            return None
        return self._described(pair, box, earlier, example, rows)

    def _example(self, pair: Pair, box: Box, earlier: Sequence[Box], budget: Budget) -> Row | None:
        old, new = (model.decision_rules[at] for model, at in zip(self.models, pair, strict=True))
        if self.may_part(pair):
            row = parting_row(self.real, self.outcomes(pair), box, earlier, budget)
            if row is not None or old.reason == new.reason:
                return row
        return self.real.row(box, earlier, budget)


class PointsComparison(ModelComparison):
    """At least one of the two is a scorecard of points."""

    def __init__(self, old: Model, new: Model, budget: int) -> None:
        super().__init__(old, new)
        found = reach(self.space, self.models, budget=budget, real=self.real)
        self.boxes, self.has_all_pairs = found.boxes, found.is_complete
        self.standings: dict[Pair, list[tuple[Standing, ...]]] = defaultdict(list)
        for each in found.boxes:
            self.standings[each[0].decider, each[1].decider].append(each)
        for standings in self.standings.values():  # So that an example shows any change of score.
            standings.sort(key=self._keeps_score)

    def _keeps_score(self, standings: tuple[Standing, ...]) -> bool:
        pairs = zip(self.models, standings, strict=True)
        before, after = (model.score_at(model.decision_rules[at], total) for model, (at, total) in pairs)
        return before == after

    def changes_score(self, pair: Pair) -> bool:
        if not any(model.scale for model in self.models):
            return super().changes_score(pair)
        return not all(map(self._keeps_score, self.standings.get(pair, [])[:1]))

    def pairs(self) -> Iterator[Pair]:
        return iter(sorted(self.standings))

    def boxes_of_totals(self) -> Iterator[tuple[Pair, Box]]:
        return ((pair, self.boxes[each]) for pair, standings in self.standings.items() for each in standings)

    def _example(self, pair: Pair) -> Row | None:
        for each in self.standings.get(pair, [])[:_BOXES_TRIED]:
            with suppress(Unconfirmed):
                if (row := self.real.example(self.boxes[each])) is not None:
                    self._confirm(row, pair)
                    return row
        return None

    def _confirm(self, row: Row, pair: Pair) -> None:
        table = table_of([row], self.real.columns)
        for model, at in zip(self.models, pair, strict=True):
            deciding = answers_of(model, table).deciding
            assert deciding is not None and deciding[0] == at, "the search and the evaluator disagree"

    def region(self, pair: Pair, rows: int | None) -> Region | None:
        space = self.space
        if pair not in self.seen and pair not in self.standings:
            return None
        if (example := self._example(pair)) is None and pair not in self.seen:
            raise Unconfirmed
        box, totals = space.everything, []
        earlier: list[Rule] = []
        for side, (model, at) in enumerate(zip(self.models, pair, strict=True)):
            if is_band(model, at):
                earlier += model.knock_outs
                totals.append(f"the {('old', 'new')[side]} total is {self._totals(model, pair, side)}")
            else:
                earlier += model.decision_rules[:at]
                box &= space.box(model.decision_rules[at].conditions)
        return self._described(pair, box, [space.box(rule.conditions) for rule in earlier], example, rows, totals)

    def _totals(self, card: Model, pair: Pair, side: int) -> str:
        """Those of the card's band, within the least and the most that the region's rows have, if that is known."""
        runs = [run for run in total_runs(card) if next(bands_holding(card, run[0])) == pair[side]]
        if self.has_all_pairs:
            reached = [total for each in self.standings[pair] if (total := each[side].total) is not None]
            runs = [(max(first, min(reached)), min(last, max(reached))) for first, last in runs]
        return " or ".join(spell_run(first, last) for first, last in runs if first <= last)
