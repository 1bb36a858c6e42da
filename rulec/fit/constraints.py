"""From assertions and a file to start from to what the search must obey, and the proof that it did."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from rulec.core.assertions import Assertion, Ignores, Implies, Keeps
from rulec.core.constraints import Constraints
from rulec.core.errors import RulecError, note, shown
from rulec.core.model import Model
from rulec.core.rules import DEFAULT_ID, Condition, Rule, RuleList, merge
from rulec.core.schema import Kind, Label, Schema
from rulec.core.settings import Settings
from rulec.core.values import NumberSet
from rulec.data.table import Dataset, OrderedColumn
from rulec.dsl.printer import spell_limits
from rulec.evaluate.match import holding
from rulec.fit.bounds import REQUIRED, with_bounds
from rulec.solver.directions import direction
from rulec.solver.proofs.prover import prove


def with_signs(data: Dataset, assertions: Sequence[Assertion]) -> Dataset:
    """Which way a ratio or a product moves turns on its operands' signs. Where that is needed, they are declared."""
    schema = data.schema
    moved = [(each.name, trend.name) for each in schema.derived for trend in assertions if isinstance(trend, Keeps)]
    for derived, name in moved:
        if direction(schema, derived, name) is not None:
            continue
        signs = {
            each.name: _sign(data, each.name)
            for each in schema.behind([derived])
            if each.kind is Kind.NUMBER and not (each.derivation or each.limits)
        }
        signed = replace(
            schema,
            features=tuple(replace(each, limits=signs.get(each.name) or each.limits) for each in schema.features),
        )
        if direction(signed, derived, name) is not None:
            schema = signed
            ranges = ", ".join(f"{shown(each)} {spell_limits(schema.by_name[each])}" for each in signs if signs[each])
            note(f"Declared {ranges}, as in every row. The proofs about {shown(derived)} hold within that.")
    return replace(data, schema=schema)


def _sign(data: Dataset, name: str) -> NumberSet | None:
    column = data.table.columns[name]
    assert isinstance(column, OrderedColumn)
    return None if (column.values < 0).any() else NumberSet.above(0.0, closed=bool((column.values == 0).any()))


def restrictions_of(schema: Schema, assertions: Sequence[Assertion], limits: Constraints) -> Constraints:
    """The inputs that no new test may read, and the directions that the others have to keep."""
    blind = {each.name for each in assertions if isinstance(each, Ignores)}
    hidden = {each.name for each in schema.features if any(one.name in blind for one in schema.behind([each.name]))}
    trends = []
    for trend in (each for each in assertions if isinstance(each, Keeps)):
        trends.append(trend)
        for name in (each.name for each in schema.derived if each.name != trend.name):
            if (found := direction(schema, name, trend.name)) is None:
                hidden.add(name)
            elif found:
                trends.append(replace(trend, name=name, direction=found * trend.direction))
    return replace(limits, assertions=tuple(assertions), hidden=frozenset(hidden), trends=tuple(trends))


def constraints_of(
    data: Dataset, assertions: Sequence[Assertion], start: Model | None, settings: Settings
) -> Constraints:
    """Ignored columns are in the data only for what is derived from them, or for a locked rule."""
    schema, deciders = data.schema, start.decision_rules if start else ()
    base = restrictions_of(schema, assertions, settings.limits)
    on_inputs = [
        rule for rule in deciders if rule.conditions and all(_fits(each, schema, start) for each in rule.conditions)
    ]
    locked = [replace(rule, statistics=None, span=None) for rule in on_inputs if rule.locked]
    leading = tuple(locked) if schema.is_numeric else (*locked, *_required(base, locked, data))
    default = next((replace(rule, statistics=None, score=None) for rule in deciders[-1:] if rule.locked), None)
    last = default or Rule(DEFAULT_ID, (), 0.0 if schema.is_numeric else schema.classes[0])
    trial = Model.of(RuleList(schema, tuple(replace(rule, score=None) for rule in leading), last))
    if schema.is_numeric:
        trial = with_bounds(trial, replace(base, leading=leading))
    _require_proved(
        replace(trial, assertions=base.assertions), "The assertions contradict each other, or a locked rule"
    )
    base = replace(base, hidden=base.hidden | (schema.by_name.keys() & set(settings.ignore)))
    widening = replace(base, trends=()) if schema.is_numeric else base  # That search holds them to the trends itself.
    offered = (
        widening.conformed(Rule(f"start_{rule.id}", rule.conditions, rule.outcome, rule.reason), schema)
        for rule in on_inputs
        if not rule.locked and (schema.is_numeric or rule.outcome in schema.classes)
    )
    return replace(base, leading=leading, offered=tuple(each for each in offered if each.conditions), default=default)


def _fits(condition: Condition, schema: Schema, start: Model | None) -> bool:
    """Whether the data has the input that a rule of `start` tests."""
    own, found = (each.by_name.get(condition.feature) for each in (start.schema if start else schema, schema))
    return bool(own and found and own.kind is found.kind)


def _required(base: Constraints, locked: Sequence[Rule], data: Dataset) -> Iterator[Rule]:
    """A rule for each ASSERT IF, and for what MORE, LESS and IGNORES make of that or of a locked rule."""
    schema, taken = data.schema, {rule.id for rule in locked}
    ids = (name for number in count(1) if (name := f"required{number}") not in taken)
    implied = sorted((each for each in base.assertions if isinstance(each, Implies)), key=lambda each: each.is_negated)
    wanted = [(rule.conditions, rule.outcome) for rule in locked]
    wanted += [(each.conditions, _class_for(each, implied, data)) for each in implied]
    found = {(rule.conditions, rule.outcome) for rule in locked}
    for conditions, label in wanted:
        rule = base.conformed(Rule("", conditions, label, comments=REQUIRED, locked=True), schema)
        if (rule.conditions, label) not in found:
            found.add((rule.conditions, label))
            # One that would take every row is left to the proof, which shows why.
            yield replace(rule, id=next(ids), conditions=rule.conditions or conditions)


def _class_for(assertion: Implies, implied: Sequence[Implies], data: Dataset) -> Label:
    """For one that only bars a class, the commonest among its rows of those that nothing bars there."""
    if not assertion.is_negated:
        return assertion.label
    overlapping = (
        each
        for each in implied
        if not any(one.values.is_empty for one in merge((*each.conditions, *assertion.conditions)))
    )
    barred = {each.label for each in overlapping if each.is_negated}
    counts = (
        data.class_counts(holding(assertion.conditions, data.table)) + data.class_counts() / data.class_counts().sum()
    )
    classes: list[Label] = [data.schema.classes[at] for at in np.argsort(-counts, kind="stable")]
    return min(classes, key=lambda label: (label == assertion.label, label in barred))


def _require_proved(model: Model, trouble: str) -> None:
    for proof in (each for each in prove(model) if not each.is_proved) if model.assertions else ():
        raise RulecError(f"{trouble}.\n{proof}\nChange or leave out one of them.")


def with_constraints(rules: Model, constraints: Constraints) -> Model:
    """With the leading rules and the assertions. A rule that an assertion requires stands as low as it can, since
    those that it passes give a class that is allowed; if it can pass them all and the default, it goes."""
    leading = [replace(rule, score=None) for rule in constraints.leading]
    default = constraints.default or rules.decision_list.default
    rules = replace(rules.with_decision_rules((*leading, *rules.rules, default)), assertions=constraints.assertions)
    is_only_barring = any(isinstance(each, Implies) and each.is_negated for each in rules.assertions)
    for rule in (each for each in reversed(leading) if each.comments == REQUIRED):
        at, others = rules.rules.index(rule), [each for each in rules.rules if each is not rule]
        places = range(len(others), at, -1) if is_only_barring and len(rules.schema.classes) > 2 else ()
        options = (others, *([*others[:place], rule, *others[place:]] for place in places))
        moved = (rules.with_decision_rules((*each, default)) for each in options)
        rules = next((each for each in moved if all(one.is_proved for one in prove(each))), rules)
    return rules


def require_kept(model: Model) -> int:
    """Proves the assertions, and says how many there are."""
    _require_proved(model, "The assertions cannot all be kept with these locked rules and settings")
    return len(model.assertions)
