"""Which answers break an assertion, and the evaluator's word on the rows that a search puts forward."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

import numpy as np

from rulec.core.arrays import Floats, Integers, Mask, Outcomes
from rulec.core.assertions import Assertion, Implies, Keeps
from rulec.core.model import Model
from rulec.core.schema import Label, Row
from rulec.data.derived import with_derived
from rulec.data.table import OrderedColumn, Table, table_of
from rulec.evaluate.evaluator import Answers, answers_of, numbers_of, probabilities_at
from rulec.evaluate.match import holding, matches
from rulec.solver.bounds import between
from rulec.solver.proofs.proof import Witness
from rulec.solver.search import Unconfirmed
from rulec.solver.totals import Standing

Rows = tuple[Row, ...]  # One row, or a row before a change and after it.


class Claim(ABC):
    """An answer has levels, a row of numbers. One row breaks ASSERT IF by a level of 0, and a pair of rows breaks any
    other assertion if one of the levels falls."""

    def __init__(self, model: Model, assertion: Assertion) -> None:
        self.model, self.assertion = model, assertion

    @abstractmethod
    def levels(self, answers: Outcomes) -> Floats:
        """Of numbers, or of the positions of classes."""

    @abstractmethod
    def levels_at(self, standings: Sequence[Standing]) -> Floats: ...

    @abstractmethod
    def _levels_in(self, table: Table) -> Floats: ...

    @abstractmethod
    def _witnesses(self, table: Table, rows: Rows, derived: Sequence[Row]) -> Iterator[Witness]: ...

    def levels_of_deciders(self) -> Floats:
        return self.levels_at([Standing(at, None) for at in range(len(self.model.decision_rules))])

    @staticmethod
    def fails(*levels: Floats) -> Mask:
        """Given the levels of one answer or two. The arrays broadcast."""
        return np.asarray((levels[0] == 0 if len(levels) == 1 else levels[1] < levels[0]).any(axis=-1))

    def broken_by(self, tables: Sequence[Table]) -> Mask:
        """By the evaluator, row for row. Two tables differ only as the assertion lets them."""
        tables = [with_derived(table, self.model.schema.derived) for table in tables]
        broken = self.fails(*map(self._levels_in, tables))
        return broken & holding(self.assertion.conditions, tables[0]) if isinstance(self.assertion, Implies) else broken

    def first_broken(self, cases: Sequence[Rows]) -> Rows | None:
        features = [self.model.schema.by_name[name] for name in cases[0][0]]
        broken = self.broken_by([table_of(side, features) for side in zip(*cases, strict=True)])
        return cases[int(broken.argmax())] if broken.any() else None

    def witnesses(self, rows: Rows, derived: Sequence[str]) -> tuple[Witness, ...]:
        """Raises Unconfirmed unless the evaluator finds that the rows break the assertion."""
        schema = self.model.schema
        table = with_derived(table_of(rows, (schema.by_name[name] for name in rows[0])), schema.derived)
        worked_out = table.as_rows()
        if not (self.fails(*self._levels_in(table)) and self._is_about(table, worked_out)):
            raise Unconfirmed
        return tuple(self._witnesses(table, rows, [{name: row[name] for name in derived} for row in worked_out]))

    def _rule_id(self, deciding: Integers | None, at: int) -> str | None:
        return None if deciding is None else self.model.decision_rules[deciding[at]].id

    def _is_about(self, table: Table, rows: list[Row]) -> bool:
        if isinstance(self.assertion, Implies):
            return bool(holding(self.assertion.conditions, table).all())
        before, after = (row[self.assertion.name] for row in rows)
        if not isinstance(self.assertion, Keeps):
            return before != after
        if before is None or after is None:
            return False
        ranks = self.model.schema.by_name[self.assertion.name].ranks
        before, after = (float(ranks[each] if ranks else each) for each in (before, after))
        return after > before if self.assertion.direction > 0 else after < before


class ClassClaim(Claim):
    def __init__(self, model: Model, assertion: Assertion) -> None:
        super().__init__(model, assertion)
        self.scored: Label | None = model.ranked
        if isinstance(assertion, Keeps) and model.ranked is not None:
            self.scored = assertion.label

    def levels(self, answers: Outcomes, scores: Floats | None = None) -> Floats:
        assertion, index = self.assertion, self.model.schema.class_index
        scored = [] if scores is None else [scores]
        if isinstance(assertion, Implies):
            return np.array([(answers == index[assertion.label]) != assertion.is_negated], float).T
        if isinstance(assertion, Keeps):
            return np.array([answers == index[assertion.label], *scored], float).T
        either_way = np.array([answers, *scored], float).T
        return np.hstack([either_way, -either_way])

    def levels_at(self, standings: Sequence[Standing]) -> Floats:
        index, rules, scores = self.model.schema.class_index, self.model.decision_rules, None
        deciding = np.array([each.decider for each in standings], np.intp)
        if self.scored is not None:
            totals = np.array([each.total or 0 for each in standings], float)
            scores = probabilities_at(self.model, deciding, totals)[:, index[self.scored]]
        return self.levels(np.array([index[rule.label] for rule in rules]).take(deciding), scores)

    def _scores(self, answers: Answers) -> Floats | None:
        return None if self.scored is None else answers.probabilities()[:, self.model.schema.class_index[self.scored]]

    def _levels_in(self, table: Table) -> Floats:
        answers = answers_of(self.model, table)
        return self.levels(answers.classes, self._scores(answers))

    def _witnesses(self, table: Table, rows: Rows, derived: Sequence[Row]) -> Iterator[Witness]:
        scores = self._scores(answers := answers_of(self.model, table))
        for at, row in enumerate(rows):
            yield Witness(
                row,
                derived[at],
                self.model.schema.classes[answers.classes[at]],
                self._rule_id(answers.deciding, at),
                None if scores is None else float(scores[at]),
                self.scored,
                None if answers.deciding is None or answers.totals is None else int(answers.totals[at].sum()),
            )


class NumberClaim(Claim):
    def levels(self, answers: Outcomes) -> Floats:
        if isinstance(self.assertion, Implies):
            return matches(self.assertion.allowed, OrderedColumn(answers.astype(float))).astype(float)[:, None]
        signs = [self.assertion.trend * self.assertion.direction] if isinstance(self.assertion, Keeps) else [1, -1]
        return np.outer(answers, signs).astype(float)

    def may_fail(self, *ranges: tuple[float, float]) -> bool:
        """Given the least and the most that one row, or each of two, can get."""
        if isinstance(self.assertion, Implies):
            return not between(*ranges[0]) <= self.assertion.allowed
        before, after = (self.levels(np.array(each)) for each in ranges)
        return bool(self.fails(before[:, None], after).any())

    def levels_at(self, standings: Sequence[Standing]) -> Floats:
        return self.levels(np.array([self.model.decision_rules[each.decider].outcome for each in standings], float))

    def _levels_in(self, table: Table) -> Floats:
        return self.levels(numbers_of(self.model, table).values)

    def _witnesses(self, table: Table, rows: Rows, derived: Sequence[Row]) -> Iterator[Witness]:
        values, deciding = numbers_of(self.model, table)
        for at, row in enumerate(rows):
            yield Witness(row, derived[at], float(values[at]), self._rule_id(deciding, at))


def claim_of(model: Model, assertion: Assertion) -> Claim:
    return (NumberClaim if model.schema.is_numeric else ClassClaim)(model, assertion)
