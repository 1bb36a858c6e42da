"""Fingerprints that tie each rule's figures to the logic they were measured on.

They are part of the file format: a change to what is hashed would turn the figures of every saved file stale.
"""

import hashlib
import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from rulec.core.cleaning import AS_IT_STANDS
from rulec.core.model import Model
from rulec.core.outcomes import Outcome, ValueOf
from rulec.core.policy import policy_of
from rulec.core.reasons import ReasonTable
from rulec.core.schema import Feature, Schema
from rulec.core.target import Number
from rulec.core.terms import Normal, Slope
from rulec.core.values import NumberSet, ValueSet

_DIGITS, _ROUTING_DIGITS = 8, 4


class TablePrint(NamedTuple):
    """The parts of a table's fingerprint: hashes of its values, its class counts and its columns' names, and a sketch
    of its rows. A very small table has no sketch, nor has one that stayed in its engine."""

    values: str
    classes: str
    columns: str
    sketch: str

    @classmethod
    def read(cls, text: str) -> "TablePrint":
        return cls(*[*text.split("-"), "", "", ""][:4])

    @property
    def exact(self) -> str:
        return f"{self.values}-{self.classes}-{self.columns}"

    def __str__(self) -> str:
        return "-".join(self).rstrip("-")


def canonical(values: ValueSet) -> list[object]:
    if isinstance(values, NumberSet):
        return [values.missing, [[(each.first + 0.0).hex(), (each.last + 0.0).hex()] for each in values.intervals]]
    return [values.missing, values.negated, sorted(values.listed)]


def derivations(names: Iterable[str], schema: Schema) -> list[object]:
    """How these inputs are worked out, defined and cleaned."""
    behind = schema.behind(names) if schema.derived else [schema.by_name.get(name) for name in sorted(set(names))]
    return [
        [each.name, each.derivation.steps if each.derivation else each.cleaning.signature, *_definition(each)]
        for each in sorted(filter(None, behind), key=lambda each: each.name)
        if each.derivation or each.cleaning or each.sql
    ]


def _definition(feature: Feature) -> list[object]:
    return [feature.sql.dialect, feature.sql.text] if feature.sql else []


def _outcome(outcome: Outcome, schema: Schema) -> object:
    return [outcome.name, derivations([outcome.name], schema)] if isinstance(outcome, ValueOf) else outcome


def _hashed(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


class RulePrint(NamedTuple):
    """Hashes of a rule's `tests` as written, of the numbers that it has `stated`, of all the `logic` that its figures
    rest on, and of the tests `above` it."""

    id: str
    tests: str
    stated: str
    logic: str
    above: str


def rule_prints(model: Model) -> list[RulePrint]:
    """One for each decision rule. The default's test is that no other holds, so it changes with any of theirs."""
    schema, terms, above, prints = model.schema, terms_digest(model), 0, []
    for rule in model.decision_rules:
        tests = {condition.feature: canonical(condition.values) for condition in rule.conditions}
        numbers = [value + 0.0 for _, value in rule.stated_probabilities]
        numbers += [float(rule.label) + 0.0] if schema.is_numeric and rule.is_fixed else []
        rows = _hashed(tests, derivations(tests, schema), terms if model.total in tests else "")
        labels = [
            schema.target.name,
            _outcome(rule.outcome, schema),
            *(label for label, _ in rule.stated_probabilities),
        ]
        logic = _hashed(rows if tests else [above, terms], labels, numbers)
        hashes = (_hashed(tests), _hashed(numbers), logic, _hashed(above))
        prints.append(RulePrint(rule.id, *(each[:_DIGITS] for each in hashes)))
        above += int(rows, 16)  # A sum, since the order of the rules above makes no difference.
    return prints


def routing_prints(rules: Model) -> tuple[str, ...]:
    """One of all that gives a row its class, and then for each decision rule, one of all that sends a row to it.

    Figures, ids and cleaning take no part: a step that mends new rows leaves them comparable with the old.
    """
    schema = rules.schema
    schema = replace(schema, features=tuple(replace(each, cleaning=AS_IT_STANDS) for each in schema.features))
    terms, above, prints = terms_digest(replace(rules, schema=schema, scale=None)), 0, []
    for rule in rules.decision_rules:
        logic = {condition.feature: canonical(condition.values) for condition in rule.conditions}
        own = _hashed(logic, derivations(logic, schema), terms if rules.total in logic else "")
        prints.append(_hashed(own, above))
        above += int(own, 16)  # A sum, since the order of the rules above makes no difference.
    whole = _hashed(terms, prints, [_outcome(rule.outcome, schema) for rule in rules.decision_rules])
    return tuple(each[:_ROUTING_DIGITS] for each in (whole, *prints))


def logic_hash(rules: Model) -> str:
    """The SHA-256 of all that an answer depends on. Layout, comments, settings and unused inputs take no part."""
    rules = policy_of(rules)
    schema = rules.schema
    inputs = {
        each.name: [
            each.kind,
            each.categories,
            each.cleaning.signature,
            each.derivation and each.derivation.steps,
            *_definition(each),
        ]
        for each in (*rules.used_features, *rules.derived_features)
    }
    decision = [
        [
            {each.feature: canonical(each.values) for each in rule.conditions},
            [
                rule.id,
                _outcome(rule.outcome, schema),
                rule.reason,
                rule.score,
                () if schema.is_numeric or not rule.is_fixed else rule.probabilities(schema.classes),
            ],
        ]
        for rule in rules.decision_rules
    ]
    parts: list[object] = [schema.target.name, _outcomes(schema), rules.ranked, inputs, decision]
    if terms := terms_digest(rules):
        parts += [terms, _reasons(rules) if rules.has_total else []]
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def _outcomes(schema: Schema) -> object:
    """The classes, or what a number is a rate of."""
    return schema.target.exposure if isinstance(schema.target, Number) else schema.classes


def _reasons(card: Model) -> list[object]:
    table = ReasonTable.of(card)
    return [table.directions, table.ranks, table.reasons]


def _term_texts(card: Model) -> Iterator[bytes]:
    of_values = cache(canonical)
    for term in card.terms:
        if isinstance(term, Normal):
            yield json.dumps([term.feature, [each + 0.0 for each in term.means], term.variances]).encode()
        elif isinstance(term, Slope):
            stated = [each + 0.0 for each in (term.low, term.high, term.above) if each is not None]
            yield json.dumps([term.feature, term.points, *stated]).encode()
        else:
            logic = [{each.feature: of_values(each.values) for each in rule.conditions} for rule in term.rules]
            yield json.dumps([logic, term.points], sort_keys=True).encode()


def term_prints(card: Model) -> list[str]:
    return [hashlib.sha256(each).hexdigest()[:_DIGITS] for each in _term_texts(card)]


def terms_digest(card: Model) -> str:
    """Empty for a rule list."""
    if not card.is_additive:
        return ""
    schema = card.schema
    precedence = [] if schema.is_numeric else card.precedence
    digest = hashlib.sha256(json.dumps([schema.target.name, _outcomes(schema), card.link, precedence]).encode())
    if card.scale:
        digest.update(json.dumps([*(each + 0.0 for each in card.scale), *card.sharing]).encode())
    for text in _term_texts(card):
        digest.update(text)
    for each in derivations((feature.name for feature in card.tested_features), card.schema):
        digest.update(json.dumps(each).encode())
    return digest.hexdigest()
