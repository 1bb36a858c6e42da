"""Assertions about a list in which some rule gives an input's value, or a missing one."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count
from typing import cast

import numpy as np

from rulec.core.arrays import Floats, Outcomes
from rulec.core.assertions import Assertion, Implies, Keeps
from rulec.core.model import Model
from rulec.core.outcomes import ValueOf
from rulec.core.rules import Condition, Rule
from rulec.core.schema import Row
from rulec.core.values import Category, CategorySet, ValueSet, excluding
from rulec.data.table import Table
from rulec.evaluate.evaluator import deciders_of, outcomes_at, plain_outcomes
from rulec.solver.proofs.claims import Claim, Rows
from rulec.solver.proofs.domain import Domain
from rulec.solver.proofs.lists import ListSearch, falling
from rulec.solver.proofs.pairs import Pairs
from rulec.solver.proofs.proof import Witness
from rulec.solver.totals import Standing


def _allowed(model: Model, assertion: Implies) -> ValueSet:
    """A missing outcome meets no comparison."""
    if model.schema.is_numeric:
        return assertion.allowed
    named = CategorySet(frozenset([cast(Category, assertion.label)]))
    return excluding(named) if assertion.is_negated else named


def outcome_cuts(model: Model, assertion: Implies) -> list[Condition]:
    """The assertion's test, of each input that a rule gives."""
    return [Condition(name, _allowed(model, assertion)) for name in sorted(model.given_names)]


class VaryingClaim(Claim):
    """Its answers are the outcomes' own values. A missing one has the lowest level."""

    def __init__(self, model: Model, assertion: Assertion) -> None:
        super().__init__(model, assertion)
        self._codes: dict[object, int] = defaultdict(count().__next__)

    def levels(self, answers: Outcomes) -> Floats:
        assertion, values = self.assertion, plain_outcomes(answers)
        if isinstance(assertion, Implies):
            allowed = _allowed(self.model, assertion)
            return np.array([[each in allowed] for each in values], float)
        if not isinstance(assertion, Keeps):
            return np.outer([self._codes[each] for each in values], [1.0, -1.0])
        if not self.model.schema.is_numeric:
            return np.array([[each == assertion.label] for each in values], float)
        way = assertion.trend * assertion.direction
        return np.array([[-np.inf if each is None else way * float(each)] for each in values])

    def levels_at(self, standings: Sequence[Standing]) -> Floats:
        """Two more levels tell the given inputs apart, since a change from one to another may go either way."""
        outcomes = [self.model.decision_rules[each.decider].outcome for each in standings]
        fixed = np.array([None if isinstance(each, ValueOf) else each for each in outcomes], object)
        given = [self._codes[each] + 1 if isinstance(each, ValueOf) else 0 for each in outcomes]
        return np.hstack([self.levels(fixed), np.outer(given, [1, -1])])

    def _levels_in(self, table: Table) -> Floats:
        return self.levels(outcomes_at(self.model, table, deciders_of(self.model, table)))

    def _witnesses(self, table: Table, rows: Rows, derived: Sequence[Row]) -> Iterator[Witness]:
        deciding = deciders_of(self.model, table)
        for at, value in enumerate(plain_outcomes(outcomes_at(self.model, table, deciding))):
            yield Witness(rows[at], derived[at], value, self._rule_id(deciding, at))


def in_varying_list(model: Model, claim: Claim, cases: Domain) -> Rows | None:
    if isinstance(claim.assertion, Implies):
        return _wrong_row(model, claim.assertion, cases)
    assert isinstance(cases, Pairs)
    levels = claim.levels_of_deciders()
    for box in ListSearch(cases, model.decision_rules).worsening(falling(levels, levels)):
        if rows := cases.rows_in(box):
            if claim.first_broken([rows]):
                return rows
            cases.doubt()
    # A row that stays with its rule gets another value too, if the input that the rule gives moves.
    safe = claim.assertion.trend if isinstance(claim.assertion, Keeps) and model.schema.is_numeric else 0
    if any(cases.moving[name] != safe for name in model.given_names & cases.moving.keys()):
        cases.doubt()
    return None


def _wrong_row(model: Model, assertion: Implies, cases: Domain) -> Rows | None:
    """A rule that gives an input's value counts as two: where that value is allowed, and elsewhere."""
    allowed, arms = _allowed(model, assertion), list[tuple[Rule, bool]]()
    for rule in model.decision_rules:
        if isinstance(rule.outcome, ValueOf):
            meeting = replace(rule, conditions=(*rule.conditions, Condition(rule.outcome.name, allowed)))
            arms += [(meeting, False), (rule, True)]
        else:
            arms.append((rule, rule.outcome not in allowed))
    search = ListSearch(cases, [rule for rule, _ in arms])
    return cases.first_in(search.wrong(np.array([is_wrong for _, is_wrong in arms])))
