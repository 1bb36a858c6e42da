"""Holds a regression list to its ASSERT IF lines, by a floor or a cap on the rows that each is about.

A floor reaches as far as MORE and LESS carry those rows up, and a cap as far as they carry them down. The greater or
the lesser of two monotone functions is monotone, so those assertions stay true.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import count

from rulec.core.assertions import Implies, Never
from rulec.core.constraints import Constraints
from rulec.core.model import Model
from rulec.core.numbers import shortest_near
from rulec.core.rules import Condition, Rule, merge
from rulec.core.values import NumberSet
from rulec.solver.proofs.prover import prove

REQUIRED = (" An assertion requires this rule.",)
_STEP = 0.01  # The number next to one that is barred lies within this share of it.

Bound = tuple[tuple[Condition, ...], NumberSet, float]  # Some rows, the numbers allowed them, and one to give instead.


def with_bounds(model: Model, constraints: Constraints) -> Model:
    """The model starts with any leading rules, which stay as they are."""
    model, given = replace(model, assertions=constraints.assertions), {rule.id for rule in model.rules}
    ids = (name for number in count(1) if (name := f"required{number}") not in given)
    for bound in _bounds(model, constraints):
        model = model.with_decision_rules(list(_held(model.decision_rules, bound, ids)))
    for added in [rule for rule in model.rules if rule.id not in given]:
        shorter = model.with_decision_rules(rule for rule in model.decision_rules if rule is not added)
        model = shorter if all(each.is_proved for each in prove(shorter)) else model
    return model


def _bounds(model: Model, constraints: Constraints) -> Iterator[Bound]:
    implied = [each for each in constraints.assertions if isinstance(each, Implies)]
    locked = [Implies(rule.conditions, rule.label) for rule in constraints.leading] if constraints.trends else []
    for each in sorted((*locked, *implied), key=lambda each: each.is_negated):
        value = float(each.label)
        if each.is_negated:
            yield (), each.allowed, _next_to(value, 1)
            continue
        for way, sign in ((Never.LOWERS, ">"), (Never.RAISES, "<")):
            if each.sign == "=" or each.sign.startswith(sign):
                rows = constraints.conformed(Rule("", each.conditions, way), model.schema).conditions
                nearest = _next_to(value, 1 if sign == ">" else -1) if each.sign == sign else value
                yield rows, NumberSet.compared(f"{sign}=", nearest), nearest


def _next_to(value: float, way: int) -> float:
    far = value + way * _STEP * (abs(value) or 1)
    return shortest_near(far, *sorted((math.nextafter(value, way * math.inf), far)))


def _held(rules: tuple[Rule, ...], bound: Bound, ids: Iterator[str]) -> Iterator[Rule]:
    """A rule that breaks the bound on all its rows gets another number; one that does on some, a copy above it."""
    rows, allowed, nearest = bound

    def within(rule: Rule) -> tuple[Condition, ...] | None:
        both = merge((*rule.conditions, *rows))
        return None if any(each.values.is_empty for each in both) else both

    met = [rule for rule in rules if within(rule) is not None]
    # One rule serves for all those at the end that break it.
    last_sound = max((at for at, rule in enumerate(met) if rule.locked or rule.label in allowed), default=-1)
    is_served = False
    for rule in rules:
        both = within(rule)
        if both is None or rule.locked or rule.label in allowed:
            yield rule
        elif both == rule.conditions:
            yield from [] if is_served else [replace(rule, outcome=nearest)]
        else:
            if not is_served:
                is_served = met.index(rule) > last_sound
                yield Rule(next(ids), rows if is_served else both, nearest, comments=REQUIRED)
            yield rule
