"""The refit: proposes every single edit of each list, and makes the best supported one while any is left."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import islice
from operator import and_
from typing import Any, NamedTuple

import numpy as np

from rulec.core.arrays import Floats, Integers, Mask
from rulec.core.constraints import Constraints
from rulec.core.cuts import cuts_of
from rulec.core.model import Model
from rulec.core.progress import Progress
from rulec.core.rules import Condition, RuleList, merge
from rulec.core.schema import Feature
from rulec.core.settings import Settings
from rulec.core.values import ValueSet
from rulec.data.bins import levels_of
from rulec.data.table import Column, OrderedColumn
from rulec.dsl.printer import spell_clauses
from rulec.evaluate.evaluator import deciders_of
from rulec.evaluate.match import holding
from rulec.search.refit_evidence import Evidence, Gains, RefitRows, RowResults
from rulec.search.refit_lists import EditableList, ListRule, editable_lists
from rulec.search.refit_subgroups import Subgroup, SubgroupSearch
from rulec.search.thresholds import with_best_cut
from rulec.solver.proofs.prover import worsened
from rulec.solver.regions import Regions
from rulec.solver.search import OutOfBudget

_LONGEST_NEW = 3
_MOST_CATEGORIES_TRIED = 2
Conditions = tuple[Condition, ...]

# However sure, an edit has to save this share of the loss to be worth a new signature.
_LEAST_SAVING = 0.02
_MOST_EDITS = 20
# A rule's mean needs no search. Its gain has half the z of its distance from the number, so this is 3 standard errors.
_RESTATING_BAR = 1.5


class ProposedEdit(NamedTuple):
    """The entry at `place` was `old` and becomes `new`. None stands for no entry."""

    evidence: Evidence
    editable: EditableList
    place: int
    old: ListRule | None
    new: ListRule | None

    @property
    def model(self) -> Model:
        entries, after = self.editable.entries, self.place + (self.old is not None)
        return self.editable.rebuilt([*entries[: self.place], *filter(None, [self.new]), *entries[after:]])

    @property
    def rule(self) -> str:
        return self.editable.name_of(next(filter(None, (self.old, self.new))))

    def __str__(self) -> str:
        editable, old, new = self.editable, self.old, self.new
        then, now = (spell_clauses(each.rule.conditions, editable.schema) if each else [] for each in (old, new))
        if not (old and new):
            entry = f"IF {' AND '.join(then + now)} THEN {editable.spelled(next(filter(None, (old, new))).answer)}"
            return f"{'dropped' if old else 'added'}: {entry}"
        if old.answer != new.answer:
            return f"{editable.spelled(old.answer)} becomes {editable.spelled(new.answer)}"
        lost, won = (" AND ".join(e for e in one if e not in other) for one, other in ((then, now), (now, then)))
        return f"{lost} becomes {won}" if lost and won else f"no longer needs {lost}" if lost else f"also needs {won}"


@dataclass(frozen=True)
class Proposer:
    """`now` and `deciding` are the whole model's, and `original` what the rows got at first. An edit is
    sought that moves at most `most_moved` more weight, and gains at least `least_gain`."""

    editable: EditableList
    now: RowResults
    deciding: Integers
    original: RowResults
    subgroups: SubgroupSearch
    constraints: Constraints
    most_moved: float
    least_gain: float

    def proposals(self) -> Iterator[ProposedEdit]:
        editable = self.editable
        below = editable.result(editable.entries[-1].answer)
        for place, entry in reversed(list(enumerate(editable.entries))):
            own, holds = editable.result(entry.answer), holding(entry.rule.conditions, editable.table)
            if not entry.rule.locked:
                yield from self._other_answers(place, entry)
            if entry.rule.conditions and not entry.rule.locked:
                gains = Gains.of(below, own, self.original, editable.rows.sizes, editable.deciding >= place)
                yield ProposedEdit(gains.times(-holds.astype(np.int8)).evidence(0), editable, place, entry, None)
                yield from self._other_conditions(place, entry, holds, gains)
            below = own.where(holds, below)
        has_room = not self.constraints.is_full(len(editable.model.rules))
        for place, answer in editable.openings() if editable.takes_tests and has_room else ():
            yield from self._new_entries(place, answer)

    def new_answers(self) -> Iterator[ProposedEdit]:
        for place, entry in enumerate(self.editable.entries):
            yield from () if entry.rule.locked else self._other_answers(place, entry)

    def _gains(self, answer: Any, among: Mask) -> Gains:
        return Gains.of(self.now, self.editable.result(answer), self.original, self.editable.rows.sizes, among)

    def _other_answers(self, place: int, entry: ListRule) -> Iterator[ProposedEdit]:
        decided = self.editable.deciding == place
        for answer in self.editable.answers_for(decided, place, entry.answer):
            if answer != entry.answer:
                evidence = self._gains(answer, decided).evidence(1)
                yield ProposedEdit(evidence, self.editable, place, entry, ListRule(entry.rule, answer))

    def _other_conditions(self, place: int, entry: ListRule, holds: Mask, gains: Gains) -> Iterator[ProposedEdit]:
        old = entry.rule.conditions
        options = [*self._changed(old, gains)]
        if self.editable.takes_tests and -gains.saved[holds].clip(max=0).sum() >= self.least_gain:
            # What leaves the rule must be one test's complement, so the search is for that.
            leaving = self._subgroup(gains.times(-holds.astype(np.int8)), entry.answer, -1, 1)
            for (test,), length in [leaving] if leaving else ():
                kept = ~test.values
                has_gaps = self.editable.table.columns[test.feature].missing.any()
                options.append(
                    (merge((*old, Condition(test.feature, kept if has_gaps else kept.with_missing(False)))), length)
                )
        for new, tests in options:
            now = holding(new, self.editable.table)
            if new != old and self._admits(new, now) and (place >= self.editable.first_free or _is_within(new, old)):
                evidence = gains.times(now.astype(np.int8) - holds).evidence(tests)
                yield ProposedEdit(
                    evidence, self.editable, place, entry, ListRule(replace(entry.rule, conditions=new), entry.answer)
                )

    def _changed(self, old: Conditions, gains: Gains) -> Iterator[tuple[Conditions, float]]:
        """Each with the number of tests that were searched for."""
        table, at_stake = self.editable.table, gains.saved != 0
        for at, condition in enumerate(old):
            before, after, name = old[:at], old[at + 1 :], condition.feature
            for dropped in condition.clauses:
                kept = [each.values for each in condition.clauses if each != dropped]
                yield (*before, *([Condition(name, reduce(and_, kept))] if kept else []), *after), 0
            rows = np.flatnonzero(holding((*before, *after), table) & at_stake)
            feature, column = self.editable.schema.by_name[name], table.columns[name].take(rows)
            for values in _variants(feature, condition.values, column, gains.saved[rows]) if len(rows) else ():
                yield (*before, Condition(name, values), *after), 1

    def _admits(self, conditions: Conditions, holds: Mask) -> bool:
        is_trivial = not conditions or any(each.values.is_empty or each.values.is_everything for each in conditions)
        support = self.editable.rows.data.row_weights[holds].sum()
        return not is_trivial and self.constraints.admit(sum(each.count for each in conditions), support)

    def _subgroup(self, gains: Gains, answer: Any, sign: int, longest: int) -> Subgroup | None:
        """`sign` is 1 for rows that are to get the answer, and -1 for rows that are to lose it."""
        label, way = self.editable.favours(answer, self.editable.entries[-1].answer)
        directions = self.constraints.directions
        ways = [{sign * way * each for each in directions(one.feature.name, label)} for one in self.subgroups.inputs]
        return self.subgroups.best(gains, self.deciding, ways, longest, self.most_moved)

    def _new_entries(self, place: int, trial: Any) -> Iterator[ProposedEdit]:
        editable, reaching = self.editable, self.editable.deciding >= place
        gains = self._gains(trial, reaching)
        if gains.saved.clip(0).sum() < self.least_gain:
            return
        if not (found := self._subgroup(gains, trial, 1, int(min(self.constraints.longest, _LONGEST_NEW)))):
            return
        for conditions in dict.fromkeys([self._polished(found.conditions, gains), found.conditions]):
            if self._admits(conditions, holds := holding(conditions, editable.table)):
                for answer in editable.answers_for(holds & reaching, place):
                    evidence = self._gains(answer, holds & reaching).evidence(found.length)
                    yield ProposedEdit(evidence, editable, place, None, editable.new_entry(conditions, answer))

    def _polished(self, found: Conditions, gains: Gains) -> Conditions:
        """The search knows only the thresholds of its bins."""
        conditions, table = list(found), self.editable.table
        for at, name in enumerate(each.feature for each in found):
            rows = np.flatnonzero(holding(conditions[:at] + conditions[at + 1 :], table) & (gains.saved != 0))
            feature, column, values = self.editable.schema.by_name[name], table.columns[name], conditions[at].values
            if isinstance(column, OrderedColumn) and not feature.categories:
                for cut in range(len(cuts_of(values))):
                    values = with_best_cut(feature, values, cut, column.values[rows], gains.saved[rows])
            conditions[at] = Condition(name, values)
        return tuple(conditions)


def _is_within(new: Sequence[Condition], old: Sequence[Condition]) -> bool:
    values = {each.feature: each.values for each in new}
    return all(each.feature in values and (values[each.feature] & ~each.values).is_empty for each in old)


def _variants(feature: Feature, values: ValueSet, column: Column, gains: Floats) -> Iterator[ValueSet]:
    """The column has the rows that pass the rule's other tests, and `gains` what each gains by passing this one."""
    if column.missing.any():
        yield values.with_missing(not values.missing)
    if isinstance(column, OrderedColumn) and not feature.categories:
        yield from (with_best_cut(feature, values, at, column.values, gains) for at in range(len(cuts_of(values))))
        return
    levels, codes = levels_of(column)
    sums = np.bincount(codes + 1, gains, len(levels) + 1)[1:]
    wanted = sums * [-1 if each in values else 1 for each in levels]
    for at in np.argsort(-wanted, kind="stable")[:_MOST_CATEGORIES_TRIED].tolist():
        one = feature.set_of([levels[at]])
        yield values & ~one if levels[at] in values else values | one


class Edit(NamedTuple):
    """`rows` got another class or score by it. `gain` is the loss that it is expected to save on a new row."""

    rule: str
    change: str
    rows: int
    gain: float


@dataclass
class Refitter:
    """`held_back` has the best edit that each limit stopped, by that limit. Moved rows count by their weight."""

    rows: RefitRows
    settings: Settings
    constraints: Constraints
    most_moved: float
    design_effect: float = 1.0
    edits: list[Edit] = field(default_factory=list)
    held_back: dict[str, ProposedEdit] = field(default_factory=dict)

    def run(self, model: Model, progress: Progress) -> Model:
        self._subgroups = SubgroupSearch(self.rows.data.without(self.constraints.hidden))
        signed, self.moved = model, 0.0
        self._first = self.rows.of(model)
        model = self._edited(model, progress)
        if self.rows.price is not None:  # Money has settled who is flagged. The scores then follow their rows.
            held_back, self.rows = self.held_back, replace(self.rows, price=None)
            model = self._edited(model, progress)
            self.held_back |= held_back
        return self._without_shadowed(model, signed) if self.edits else model

    def _edited(self, model: Model, progress: Progress) -> Model:
        now, most = self.rows.of(model), _MOST_EDITS + (len(model.decision_rules) if model.schema.is_numeric else 0)
        while len(self.edits) < most:
            progress("Weighing edits", len(self.edits), most)
            self.held_back = {}
            if not (best := self._best(model, now)):
                break
            model, before, now = best.model, now, self.rows.of(best.model)
            self.moved = float(self.rows.sizes @ now.moved_from(self._first))
            gain = best.evidence.expected_gain / float(self.rows.data.row_weights.sum())
            self.edits.append(Edit(best.rule, str(best), int(now.moved_from(before).sum()), gain))
        return model

    def _without_shadowed(self, model: Model, signed: Model) -> Model:
        """Drops each entry that the edits left no row to decide. One that had none before is the author's matter."""
        kept = [editable.entries[at].rule.conditions for editable, at in self._shadowed(signed)]
        while found := [(e, at) for e, at in self._shadowed(model) if e.entries[at].rule.conditions not in kept]:
            editable, at = found[-1]
            self.edits.append(
                Edit(editable.name_of(editable.entries[at]), "dropped: earlier rules now take all its rows", 0, 0.0)
            )
            model = editable.rebuilt([*editable.entries[:at], *editable.entries[at + 1 :]])
        return model

    def _shadowed(self, model: Model) -> Iterator[tuple[EditableList, int]]:
        for editable in editable_lists(model, self.rows):
            *rules, default = (each.rule for each in editable.entries)
            sizes = np.bincount(editable.deciding, minlength=len(rules))
            if idle := [at for at, rule in enumerate(rules) if not (sizes[at] or rule.locked)]:
                regions = Regions(RuleList(editable.schema, tuple(rules), default))
                for at in idle:
                    with suppress(OutOfBudget):
                        if not regions.decided(at):
                            yield editable, at

    def _best(self, model: Model, now: RowResults) -> ProposedEdit | None:
        """If the best of all moves too many rows, a second search stays within what is left."""
        left = self.most_moved - self.moved
        for most_moved in (math.inf, left):
            for proposal in sorted(self._supported(model, now, most_moved), key=lambda each: -each.evidence.merit):
                if not (limit := self._limit_on(proposal, model, left)):
                    return proposal
                self.held_back.setdefault(limit, proposal)
                if limit == "max_change" and most_moved != left:
                    break
            if "max_change" not in self.held_back:
                break
        return None

    def _supported(self, model: Model, now: RowResults, most_moved: float) -> Iterator[ProposedEdit]:
        least, constraints = _LEAST_SAVING * self.rows.worth_editing(now), self.constraints
        deciding = deciders_of(model, self.rows.data.table)
        keeps_classes = model.ranks_money and self.rows.price is None
        for editable in islice(editable_lists(model, self.rows), 1 if keeps_classes else None):
            proposer = Proposer(editable, now, deciding, self._first, self._subgroups, constraints, most_moved, least)
            proposals = self._sure(proposer.new_answers() if keeps_classes else proposer.proposals())
            edits = [each for each in proposals if each.evidence.gain >= least]
            restated = list(self._restated(proposer)) if model.schema.is_numeric else []
            # When all numbers have drifted, moving rows to a rule with a higher one would only mask that.
            best = max((each.evidence.gain for each in edits), default=0.0)
            yield from restated if sum(each.evidence.gain for each in restated) >= best else edits

    def _sure(self, proposals: Iterable[ProposedEdit]) -> Iterator[ProposedEdit]:
        for each in proposals:
            evidence = each.evidence._replace(squares=each.evidence.squares * self.design_effect)
            if evidence.merit > 0:
                yield each._replace(evidence=evidence)

    def _restated(self, proposer: Proposer) -> Iterator[ProposedEdit]:
        """New numbers. Each has to save only its own rows' part of the least gain."""
        losses = np.bincount(proposer.deciding, proposer.now.loss)
        means = (each._replace(evidence=each.evidence._replace(bar=_RESTATING_BAR)) for each in proposer.new_answers())
        for each in self._sure(means):
            if each.evidence.gain * losses.sum() >= proposer.least_gain * losses[each.place]:
                yield each

    def _limit_on(self, proposal: ProposedEdit, model: Model, left: float) -> str | None:
        if proposal.evidence.moved > left:
            return "max_change"
        if limit := self._missed_goal(model, proposal.model):
            return limit
        return "an assertion" if model.assertions and worsened(model, proposal.model) else None

    def _missed_goal(self, before: Model, after: Model) -> str | None:
        """An edit may not take the rules further from a budget or a floor that they miss."""
        budget, floor = self.settings.budget, self.settings.min_precision
        if before.ranked is None or (budget is None and floor is None):
            return None
        (share, precision), (new_share, new_precision) = map(self.flagged, (before, after))
        if budget is not None and new_share > max(budget, share):
            return "the budget"
        return "the floor of precision" if floor is not None and new_precision < min(floor, precision) else None

    def flagged(self, model: Model) -> tuple[float, float]:
        """The share of the rows that get the ranked class, and its precision."""
        data = self.rows.data
        weights = np.where(self.rows.of(model).classes == data.schema.classes.index(model.ranked), data.row_weights, 0)
        taken = float(weights.sum())
        return taken / float(data.row_weights.sum()), float(weights @ self.rows.is_event) / taken if taken else 1.0
