"""Each first-match list of a model, with what every answer of it would cost on every row."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from rulec.core.arrays import Mask
from rulec.core.assertions import Never
from rulec.core.limits import FEW_ROWS
from rulec.core.model import Model
from rulec.core.numbers import short_mean
from rulec.core.rules import Condition, Rule, RuleList, Score
from rulec.core.schema import Label, free_name
from rulec.core.terms import PointList, points_of
from rulec.data.table import OrderedColumn, Table
from rulec.dsl.printer import spell_answer
from rulec.evaluate.evaluator import with_total_column
from rulec.evaluate.match import deciding_rules
from rulec.evaluate.residuals import number_of
from rulec.search.refit_evidence import RefitRows, RowResults, on_scale
from rulec.search.scores import falling_places, needs_order, rounded

_MOST_CLASSES_TRIED = 6
_RATIO = 1.5


class ListRule(NamedTuple):
    """An entry of a list. `answer` is a class and its score, or an amount of points."""

    rule: Rule
    answer: Any


class EditableList(ABC):
    """The entries end in the default. With `takes_tests`, they may gain conditions, and the list more entries."""

    takes_tests = True

    def __init__(self, model: Model, rows: RefitRows, entries: Sequence[ListRule], table: Table) -> None:
        self.model, self.rows, self.entries, self.table = model, rows, tuple(entries), table
        self.schema = model.decision_schema if model.decision_rules else model.schema
        *rules, default = (each.rule for each in entries)
        self.deciding = deciding_rules(RuleList(self.schema, tuple(rules), default), table)
        # An entry above this place could take rows from a locked one.
        self.first_free = max((at + 1 for at, rule in enumerate(rules) if rule.locked), default=0)

    @abstractmethod
    def result(self, answer: Any) -> RowResults:
        """If this list gave that answer to every row."""

    @abstractmethod
    def rebuilt(self, entries: Sequence[ListRule]) -> Model: ...

    @abstractmethod
    def openings(self) -> Iterator[tuple[int, Any]]:
        """The places and answers with which to look for a new entry."""

    @abstractmethod
    def answers_for(self, rows: Mask, place: int, own: Any = None) -> list[Any]:
        """Those worth trying for an entry that decides these rows, and has the answer `own` unless it is new."""

    @abstractmethod
    def favours(self, answer: Any, usual: Any) -> tuple[Label, int]:
        """A class, and 1 if the answer is more for it than the usual one is, or else -1."""

    @abstractmethod
    def new_entry(self, conditions: tuple[Condition, ...], answer: Any) -> ListRule: ...

    @abstractmethod
    def spelled(self, answer: Any) -> str: ...

    def name_of(self, entry: ListRule) -> str:
        return entry.rule.id


class EditableDecisions(EditableList):
    """A rule list, or the knock-outs and bands of a scorecard."""

    def __init__(self, model: Model, rows: RefitRows) -> None:
        entries = [ListRule(rule, rule.answer) for rule in model.decision_rules]
        super().__init__(model, rows, entries, with_total_column(model, rows.data.table))
        self.takes_tests = not model.is_additive

    def _rule(self, entry: ListRule) -> Rule:
        return replace(entry.rule, outcome=entry.answer[0], score=entry.answer[1])

    def result(self, answer: Any) -> RowResults:
        return self.rows.of_rules(
            [self._rule(ListRule(self.entries[-1].rule, answer))], 0, on_scale(self.model, self.table)
        )

    def rebuilt(self, entries: Sequence[ListRule]) -> Model:
        return self.model.with_decision_rules(map(self._rule, entries))

    def openings(self) -> Iterator[tuple[int, Any]]:
        last, data = len(self.entries) - 1, self.rows.data
        if self.rows.ranked is not None:
            flagged = sum(each.answer[0] == self.rows.ranked for each in self.entries[self.first_free : -1])
            for place in sorted({self.first_free, self.first_free + flagged, last}):
                yield place, self._scored(sum(self._room(place, place)) / 2, self._class_at(place))
            return
        missed = np.bincount(data.labels, self.rows.of(self.model).loss, len(data.schema.classes))
        for label in np.argsort(-missed, kind="stable")[:_MOST_CLASSES_TRIED].tolist():
            yield from ((place, (data.schema.classes[label], None)) for place in sorted({self.first_free, last}))

    def answers_for(self, rows: Mask, place: int, own: Any = None) -> list[Any]:
        data = self.rows.data
        if self.rows.ranked is None:
            return [(data.schema.classes[int(self.rows.loss.value(data.class_counts(rows)))], None)]
        if self.rows.price is not None and own is not None:
            return [(self._other if own[0] == self.rows.ranked else self.rows.ranked, own[1])]
        if own is not None and own[1] is None:  # A cut-off has no score of its own.
            return []
        weights = data.row_weights[rows]
        rate = (weights @ self.rows.is_event[rows] + 1) / (weights.sum() + 2)
        low, high = self._room(place, place + (own is not None))
        score = min(max(rounded(float(rate)), low), high)
        return [self._scored(score, self._class_at(place))]

    @property
    def _other(self) -> Label:
        """The class of the rows that are not flagged."""
        given = (*(each.answer[0] for each in reversed(self.entries)), *self.schema.classes)
        return next(each for each in given if each != self.rows.ranked)

    def _class_at(self, place: int) -> Any:
        """Only by flagging can a new rule gain money."""
        return self.entries[place].answer[0] if self.rows.price is None else self.rows.ranked

    def _room(self, start: int, stop: int) -> tuple[float, float]:
        """The scores that keep the list falling, between the entries before `start` and those from `stop` on."""
        if self.model.scale or not needs_order(self.model):
            return 0.0, 1.0
        scores = {at: self.entries[at].answer[1].value for at in falling_places(self.model)}
        is_knock_out = self.model.is_additive and start < len(self.model.knock_outs)
        low = 0.0 if is_knock_out else max((score for at, score in scores.items() if at >= stop), default=0.0)
        return low, min((score for at, score in scores.items() if at < start), default=1.0)

    def _scored(self, score: float, usual: Label) -> tuple[Label, Score]:
        ranked, threshold, other = self.rows.ranked, self.rows.threshold, self.entries[-1].answer[0]
        assert ranked is not None
        return usual if threshold is None else ranked if score > threshold else other, Score(ranked, score)

    def favours(self, answer: Any, usual: Any) -> tuple[Label, int]:
        if self.rows.ranked is None:
            return answer[0], 1
        return self.rows.ranked, 1 if answer[1].value >= usual[1].value else -1

    def new_entry(self, conditions: tuple[Condition, ...], answer: Any) -> ListRule:
        taken = {each.rule.id for each in self.entries}
        name = next(name for number in count(len(taken)) if (name := f"r{number}") not in taken)
        return ListRule(Rule(name, conditions, answer[0]), answer)

    def spelled(self, answer: Any) -> str:
        return spell_answer(self._rule(ListRule(self.entries[-1].rule, answer)), self.schema)


class EditableNumbers(EditableDecisions):
    """A regression list."""

    def _spread(self, rows: Mask, value: float) -> float:
        data = self.rows.data
        return math.sqrt(np.average(np.square(data.labels[rows] - value), weights=data.row_weights[rows]))

    def openings(self) -> Iterator[tuple[int, Any]]:
        """Above each of the rules that lose most, a higher and a lower number than its own."""
        missed = np.bincount(self.deciding, self.rows.of(self.model).loss)
        for at in (each for each in np.argsort(-missed, kind="stable")[:_MOST_CLASSES_TRIED].tolist() if missed[each]):
            value = float(self.entries[at].answer[0])
            step = self._spread(self.deciding == at, value)
            is_ratio = number_of(self.model).loss != "squared" and value > 0
            for trial in (value * _RATIO, value / _RATIO) if is_ratio else (value + step, value - step):
                yield max(at, self.first_free), (trial, None)

    def answers_for(self, rows: Mask, place: int, own: Any = None) -> list[Any]:
        """None that would tell the numbers of a few rows."""
        data = self.rows.data
        if np.count_nonzero(rows) < FEW_ROWS:
            return []
        count = float(data.given_weights[rows].sum())
        mean = float(np.average(data.labels[rows], weights=data.row_weights[rows]))
        is_possible = mean > 0 or number_of(data).loss == "squared"
        return [(short_mean(mean, self._spread(rows, mean) / math.sqrt(count)), None)] if is_possible else []

    def favours(self, answer: Any, usual: Any) -> tuple[Label, int]:
        return Never.LOWERS, 1 if answer[0] >= usual[0] else -1


class EditablePoints(EditableList):
    """One list of a scorecard of points. At the position after the last, it is a new and empty one."""

    def __init__(self, card: Model, rows: RefitRows, position: int, table: Table) -> None:
        """The table has the total."""
        self.card, self.position, self._is_new = card, position, position == len(card.terms)
        self.term = PointList.of("", [((), ())], card.schema) if self._is_new else card.lists[position]
        super().__init__(card, rows, list(map(ListRule, self.term.rules, self.term.amounts)), table)
        total = table.columns[card.total]
        assert isinstance(total, OrderedColumn)
        self._of_others = total.values - np.take(self.term.amounts, self.deciding)
        self._widest = max((max(each.amounts) - min(each.amounts) for each in card.lists), default=1) or 1

    def result(self, answer: Any) -> RowResults:
        table = Table({**self.table.columns, self.card.total: OrderedColumn(self._of_others + answer)}, self.table.rows)
        return self.rows.of_totalled(self.card, table)

    def _id(self, entries: Sequence[ListRule]) -> str:
        name = "_".join(each.feature for each in entries[0].rule.conditions)
        return (
            free_name(name, "_more", {each.id for each in self.card.lists}.__contains__)
            if self._is_new
            else self.term.id
        )

    def rebuilt(self, entries: Sequence[ListRule]) -> Model:
        own, name = np.array(self.card.schema.classes, object) == self.card.ranked, self._id(entries)
        rules = tuple(replace(each.rule, id=f"{name}.{number}") for number, each in enumerate(entries, 1))
        points = tuple(points_of(np.where(own, each.answer, 0)) for each in entries)
        term = replace(self.term, id=name, rules=rules, points=points)
        terms, is_idle = self.card.terms, len(entries) == 1 and not entries[0].answer
        return replace(
            self.card, terms=(*terms[: self.position], *([] if is_idle else [term]), *terms[self.position + 1 :])
        )

    def openings(self) -> Iterator[tuple[int, Any]]:
        return iter([(0, self._widest), (0, -self._widest)] if self._is_new else [])

    def answers_for(self, rows: Mask, place: int, own: Any = None) -> list[Any]:
        if own is not None and self._is_new:
            return []
        steps = {max(round(self._widest * each), 1) for each in (0, 0.15, 0.3, 0.5, 0.75, 1, 1.5, 2, 3)}
        return [(own or 0) + sign * step for step in sorted(steps) for sign in (1, -1)]

    def favours(self, answer: Any, usual: Any) -> tuple[Label, int]:
        assert self.card.ranked is not None
        is_safer = bool(self.card.scale and self.card.scale.doubling > 0)
        return self.card.ranked, 1 if (answer <= usual if is_safer else answer >= usual) else -1

    def new_entry(self, conditions: tuple[Condition, ...], answer: Any) -> ListRule:
        return ListRule(replace(self.entries[-1].rule, conditions=conditions), answer)

    def spelled(self, answer: Any) -> str:
        return f"ADD {answer}"

    def name_of(self, entry: ListRule) -> str:
        return self._id([entry]) if self._is_new else entry.rule.id


def editable_lists(model: Model, rows: RefitRows) -> Iterator[EditableList]:
    yield (decisions := (EditableNumbers if model.schema.is_numeric else EditableDecisions)(model, rows))
    if model.is_additive:
        yield from (EditablePoints(model, rows, position, decisions.table) for position in range(len(model.terms) + 1))
