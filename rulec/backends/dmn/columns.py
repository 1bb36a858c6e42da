"""Turns conditions into the cells of a table. Cleaning goes into the cells, as the values that arrive.

FEEL works in decimals, which round otherwise than doubles, so of a derived input it is left only the exact steps.
"""

import math
import re
import sys
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rulec.backends.dmn.document import InputClause
from rulec.backends.dmn.feel import TYPES, Names, as_date, literal, unary_tests
from rulec.core.arithmetic import Constant, Name, Sign
from rulec.core.arrays import Floats
from rulec.core.cleaning import Cleaning
from rulec.core.errors import NotCompilable, shown
from rulec.core.model import Model
from rulec.core.rules import Condition, merge
from rulec.core.schema import Feature, Kind, free_name
from rulec.core.steps import Monotone
from rulec.core.values import CategorySet, Interval, NumberSet, ValueSet
from rulec.data.derived import OPERATIONS

_FINITE = NumberSet((Interval(-sys.float_info.max, sys.float_info.max),))
_MOST_DAYS = 4e6  # No two dates are so far apart.


class Columns:
    def __init__(self, rules: Model, names: Names) -> None:
        for feature in rules.used_features:
            _require_typed(feature)
        self._schema, self._mentioned = rules.schema, rules.mentioned_categories
        self._derived = DerivedColumns(rules, names.inputs)
        self._own = {each.name: _column_of(each, names.inputs[each.name]) for each in rules.used_features}
        self._never_null: dict[str, InputClause] = {}

    def add_total(self, name: str, decision: str) -> None:
        self._own[name] = InputClause(name, decision, "number", (decision,))

    def given(self, name: str) -> InputClause:
        """An input's value once cleaned, for a rule to give."""
        feature = self._schema.by_name[name]
        column = self._own[name]
        changed = _cleaned_texts(feature) if feature.kind is Kind.TEXT else dict.fromkeys(missing_marks(feature))
        arms = (f"if {column.expression} = {literal(old)} then {literal(new)} else " for old, new in changed.items())
        return column._replace(expression="".join(arms) + column.expression)

    def cells(self, conditions: Iterable[Condition]) -> dict[InputClause, str] | None:
        """None if no value that FEEL has can meet them."""
        cells = {}
        for condition in merge(conditions):
            feature = self._schema.by_name.get(condition.feature) or Feature(condition.feature, Kind.NUMBER)
            if feature.derivation:
                column, values = self._derived.tested(feature.name, condition.values)
            else:
                column, values = self._own[feature.name], _before_cleaning(feature, condition.values)
            if isinstance(values, NumberSet):
                finite = (each for each in values.intervals if each.low != math.inf and each.high != -math.inf)
                values = replace(values, intervals=tuple(finite))
            elif values.negated and values.listed and values.missing:
                column = self._without_null(feature)
            if values.is_empty:
                return None
            cells[column] = unary_tests(values, feature.kind)
        return cells

    def _without_null(self, feature: Feature) -> InputClause:
        """With a text that no cell lists in place of null, which then passes a negation on every engine."""
        if feature.name not in self._never_null:
            column = self._own[feature.name]
            listed = {*self._mentioned[feature.name], *_cleaned_texts(feature)}
            filler = literal(free_name("missing", "_", listed.__contains__))
            expression = f"if {column.needs[0]} = null then {filler} else {column.expression}"
            self._never_null[feature.name] = column._replace(label=f"{feature.name}, or missing", expression=expression)
        return self._never_null[feature.name]


def _require_typed(feature: Feature) -> None:
    """FEEL cannot raise an error, so it would take a text that it failed to read for a missing value."""
    parses = replace(feature.cleaning, trims=False, missing=(), is_lenient=False) != Cleaning()
    if parses and feature.kind not in (Kind.TEXT, Kind.ANY):
        raise NotCompilable(
            f"DMN takes {shown(feature.name)} as a {feature.kind}, and cannot read it from text as its READ line says. "
            "Convert it before the decision, and leave no step but MISSING in that line."
        )


def _column_of(feature: Feature, name: str) -> InputClause:
    cleaning, expression = feature.cleaning, name
    if feature.kind is Kind.DATE:
        # Camunda 7 throws on a FEEL date in a column of the type date.
        return InputClause(feature.name, f"if {name} = null then null else {as_date(name)}", None, (name,))
    for old, new in cleaning.substitutions:
        pattern, replacement = re.sub(r"[][\\.^$*+?{}|()]", r"\\\g<0>", old), re.sub(r"[\\$]", r"\\\g<0>", new)
        expression = f"replace({expression}, {literal(pattern)}, {literal(replacement)})"
    if cleaning.trims and feature.kind in (Kind.TEXT, Kind.ANY):
        # The # marks the very end: in Java, $ also matches before a last line break.
        expression = f'replace(replace({expression} + "#", " *#$", ""), "^ +", "")'
    if feature.kind is Kind.ANY and cleaning:
        # Its marks are of two types, and a test across types is null, which a negation would pass on.
        text = _null_among(expression, _cleaned_texts(feature), name)
        expression = f"if {name} instance of string then {text} else {_null_among(name, missing_marks(feature), name)}"
    elif expression != name:
        expression = f"(if {name} = null then null else {expression})"
    return InputClause(feature.name, expression, TYPES[feature.kind], (name,))


def _null_among(expression: str, marks: Iterable[object], otherwise: str) -> str:
    test = " or ".join(f"{expression} = {literal(each)}" for each in marks)
    return f"(if {test} then null else {otherwise})" if test else otherwise


def _cleaned_texts(feature: Feature) -> dict[str, object]:
    """What each text that cleaning changes becomes, once it is trimmed."""
    cleaning = feature.cleaning
    return dict(cleaning.spellings) | dict.fromkeys(("", *cleaning.missing) if cleaning.trims else cleaning.missing)


def _before_cleaning(feature: Feature, values: ValueSet) -> ValueSet:
    if isinstance(values, NumberSet):
        marks = NumberSet.points(missing_marks(feature))
        return values | marks if values.missing else values & ~marks
    if feature.kind is not Kind.TEXT or not feature.cleaning:
        return values
    changed = _cleaned_texts(feature)
    passing = CategorySet(frozenset(text for text, cleaned in changed.items() if cleaned in values))
    return (values & ~CategorySet(frozenset(changed))) | passing


class _Step(NamedTuple):
    sign: Sign
    constant: float
    is_constant_first: bool


class _Form(NamedTuple):
    """An expression that FEEL works out, and the steps with constants that follow it in doubles."""

    base: str
    inputs: tuple[str, ...]
    kind: Kind = Kind.NUMBER
    is_days: bool = False
    is_only_sign_exact: bool = False
    steps: tuple[_Step, ...] = ()

    @property
    def is_input(self) -> bool:
        return not (self.steps or self.is_days or self.is_only_sign_exact)

    def after_steps(self, values: Floats) -> Floats:
        for sign, constant, is_constant_first in self.steps:
            values = OPERATIONS[sign](constant, values) if is_constant_first else OPERATIONS[sign](values, constant)
        return values

    def pulled(self, values: ValueSet) -> NumberSet:
        """The values of the base that give these."""
        pulled = Monotone(self.after_steps).pull([values])[0] if self.steps else values
        assert isinstance(pulled, NumberSet)
        if not self.is_days:
            return pulled
        ends = ((float(np.ceil(each.first)), float(np.floor(each.last))) for each in pulled.intervals)
        return NumberSet(tuple(Interval(low, high) for low, high in ends if low <= high), pulled.missing)


class DerivedColumns:
    def __init__(self, rules: Model, names: Mapping[str, str]) -> None:
        self._schema, self._names = rules.schema, names
        self._forms: dict[str, _Form | float] = {}
        self._columns: dict[str, InputClause] = {}
        for feature in rules.derived_features:
            self._forms[feature.name] = self._form_of(feature)

    def tested(self, name: str, values: ValueSet) -> tuple[InputClause, ValueSet]:
        """The column to test in place of a derived input, and the values that pass."""
        form = self._forms[name]
        if not isinstance(form, _Form):
            raise _refusal(name)
        passing = form.pulled(values)
        ends = (end for each in passing.intervals for end in (each.low, each.high))
        if form.is_only_sign_exact and any(end and math.isfinite(end) for end in ends):
            raise _refusal(name)
        if name not in self._columns:
            label = f"{name}, as {'days' if form.is_days else form.base}" if form.steps else name
            needs = tuple(self._names[each] for each in form.inputs)
            self._columns[name] = InputClause(label, self._guarded(name, form), "number", needs)
        return self._columns[name], passing

    def _guarded(self, name: str, form: _Form) -> str:
        """Null where the derived input is missing: for a missing operand, or where doubles overflow."""
        finite = form.pulled(_FINITE) & _FINITE
        if len(finite.intervals) != 1:
            raise _refusal(name)
        low, high = finite.intervals[0].first, finite.intervals[0].last
        guards = [
            f"{self._names[each]} != {mark}"
            for each in form.inputs
            for mark in ["null", *map(literal, missing_marks(self._schema.by_name[each]))]
        ]
        if not (form.is_days and low < -_MOST_DAYS and high > _MOST_DAYS):
            within = f"{form.base} >= {literal(low)} and {form.base} <= {literal(high)}"
            guards.append(f"abs({form.base}) <= {literal(high)}" if low == -high else within)
        return f"if {' and '.join(guards)} then {form.base} else null"

    def _form_of(self, feature: Feature) -> _Form | float:
        def apply(sign: Sign, left: _Form | float, right: _Form | float) -> _Form | float:
            with np.errstate(all="ignore"):
                form = _joined(sign, left, right)
            if form is None:
                raise _refusal(feature.name)
            return form

        assert feature.derivation
        return feature.derivation.fold(self._operand, apply)

    def _operand(self, step: Name | Constant) -> _Form | float:
        if isinstance(step, Constant):
            return _Form(literal(step.value, Kind.DATE), (), Kind.DATE) if step.is_date else step.value
        if step.name in self._forms:
            return self._forms[step.name]
        name, kind = self._names[step.name], self._schema.by_name[step.name].kind
        return _Form(as_date(name) if kind is Kind.DATE else name, (step.name,), kind)


def missing_marks(feature: Feature) -> list[float]:
    """The numbers that stand for a missing value of this input, as far as FEEL has them."""
    can_be_number = feature.kind in (Kind.NUMBER, Kind.ANY)
    return [each for each in feature.cleaning.missing_numbers if can_be_number and math.isfinite(each)]


def _joined(sign: Sign, left: _Form | float, right: _Form | float) -> _Form | float | None:
    """None if it has no exact form. Each step that is kept only ever rises, or only ever falls."""
    if isinstance(left, _Form) and isinstance(right, _Form):
        inputs = tuple(dict.fromkeys(left.inputs + right.inputs))
        if left.kind is Kind.DATE:
            return _Form(f"({left.base} - {right.base}).days", inputs, is_days=True)
        is_plain_sum = sign in "+-" and left.is_input and right.is_input
        return _Form(f"{left.base} {sign} {right.base}", inputs, is_only_sign_exact=True) if is_plain_sum else None
    if isinstance(left, _Form) and not isinstance(right, _Form):
        form, step = left, _Step(sign, right, is_constant_first=False)
    elif isinstance(right, _Form) and not isinstance(left, _Form):
        form, step = right, _Step(sign, left, is_constant_first=True)
    else:
        constant = float(OPERATIONS[sign](left, right))
        return constant if math.isfinite(constant) else None
    if form.is_only_sign_exact or (sign == "/" and step.is_constant_first) or (sign in "*/" and not step.constant):
        return None
    return form._replace(steps=(*form.steps, step))


def _refusal(name: str) -> NotCompilable:
    return NotCompilable(
        f"DMN cannot work out the derived input {shown(name)} exactly: its decimals round otherwise than doubles do. "
        "Work it out before the decision, and replace its LET line with an INPUT line."
    )
