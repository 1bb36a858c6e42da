"""Rules in plain English, as HTML."""

import re
from collections.abc import Iterable

from markupsafe import Markup

from rulec.core.clauses import Clause, Comparison, clauses
from rulec.core.rules import Condition
from rulec.core.schema import Feature, Kind, Label, Schema, Value
from rulec.core.spelling import escape, spell_value
from rulec.core.values import ValueSet

_WORDS = {"<": "below", "<=": "at most", ">": "above", ">=": "at least"}
_DATE_WORDS = {"<": "before", "<=": "on or before", ">": "after", ">=": "on or after"}
_RIGHT_TO_LEFT = "\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\U00010800-\U00010fff\U0001e800-\U0001efff"
_RIGHT_TO_LEFT_WORDS = re.compile(rf"([{_RIGHT_TO_LEFT}]\w*(?: ?[{_RIGHT_TO_LEFT}]\w*)*)")


def isolated(text: str) -> Markup:
    """A sentence in which no right-to-left word can turn the signs and numbers beside it around."""
    parts = _RIGHT_TO_LEFT_WORDS.split(text)
    return Markup().join(Markup("<bdi>%s</bdi>") % part if at % 2 else part for at, part in enumerate(parts))


def name_text(name: str) -> Markup:
    return Markup("<bdi>%s</bdi>") % "".join(each if each.isprintable() else escape(each) for each in name)


def value_text(value: Value | Label, kind: Kind = Kind.ANY) -> Markup:
    return Markup("<bdi>%s</bdi>") % spell_value(value, kind)


def tests_text(conditions: Iterable[Condition], schema: Schema) -> Markup:
    return Markup(", and ").join(_condition(schema.by_name[each.feature], each) for each in conditions)


def _condition(feature: Feature, condition: Condition) -> Markup:
    name = Markup('<span class="name">%s</span>') % name_text(feature.name)
    if condition.values.is_empty:
        return name + Markup(' <span class="warn">passes tests that no value can pass</span>')
    return name + " is " + Markup(" and ").join(_clause(feature, clause) for clause in condition.clauses)


def values_text(feature: Feature, values: ValueSet) -> Markup:
    """For a table's cell, where the column's name stands beside it."""
    if values.is_everything or values.with_missing(False).is_empty:
        return Markup("anything" if values.is_everything else "missing")
    present = Markup(" and ").join(_clause(feature, clause) for clause in clauses(values.with_missing(False)))
    return present + ", or missing" * values.missing


def _clause(feature: Feature, clause: Clause) -> Markup:
    options = [_comparison(feature, each) for each in clause.comparisons] + [Markup("missing")] * clause.or_missing
    return options[0] if len(options) == 1 else "(" + Markup(" or ").join(options) + ")"


def _comparison(feature: Feature, comparison: Comparison) -> Markup:
    operator, values = comparison.operator, [value_text(each, feature.kind) for each in comparison.operands]
    if operator in ("missing", "present"):
        return Markup(operator)
    if operator in _WORDS:
        return f"{(_DATE_WORDS if feature.kind is Kind.DATE else _WORDS)[operator]} " + values[0]
    if len(values) == 1:
        return "not " * (operator == "not in") + values[0]
    return f"{'none' if operator == 'not in' else 'one'} of (" + Markup(", ").join(values) + ")"
