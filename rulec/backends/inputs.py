"""What the Python and the JavaScript share in getting from a row to the values that rules test."""

from collections.abc import Callable
from typing import Any

from rulec.core.arithmetic import Constant, Expression, Name, Sign
from rulec.core.cleaning import BOOLEANS, PLAIN_NUMBER, stand_ins
from rulec.core.date_formats import date_pattern
from rulec.core.model import Model
from rulec.core.schema import Feature, Kind, date_of

_Steps = tuple[Name | Constant | Sign, ...]


def input_context(rules: Model) -> dict[str, Any]:
    """What the templates need to choose their helpers. `cleaned` has the steps that text takes, by kind of input."""
    reading, features = _reading_tables(rules), rules.used_features
    cleaned = {kind.value: set[str]() for kind in Kind}
    for step in reading.keys() - {"stand_ins"}:
        for name in reading[step]:
            cleaned[rules.schema.by_name[name].kind.value].add(step)
    kinds = {feature.kind.value for feature in features}
    return {
        "kinds": kinds,
        "reading": reading,
        "cleaned": cleaned,
        "subtracts_dates": _subtracts_dates(rules),
        "booleans": BOOLEANS,
        "plain_number": PLAIN_NUMBER,
    }


def _reading_tables(rules: Model) -> dict[str, dict[str, Any]]:
    """For each step of reading that some column takes, what it needs to know by column. All in plain values."""
    mentioned, tables = rules.mentioned_categories, dict[str, dict[str, Any]]()
    for feature in rules.used_features:
        cleaning, kind = feature.cleaning, feature.kind
        known = [*feature.categories, *mentioned.get(feature.name, ())] if kind is Kind.TEXT else []
        formats = cleaning.formats_tried if kind is Kind.DATE else ()
        steps = {
            "substitutions": cleaning.substitutions,
            "trimmed": cleaning.trims and kind in (Kind.TEXT, Kind.ANY),
            "missing": cleaning.missing,
            "missing_numbers": tuple(cleaning.missing_numbers),
            "spellings": {
                text: str(date_of(float(value))) if kind is Kind.DATE else value for text, value in cleaning.spellings
            },
            "replacements": tuple(cleaning.replacements),
            "trailing_minus": cleaning.has_trailing_minus,
            "date_formats": tuple(map(date_pattern, formats)),
            "first_year": formats and cleaning.first_year,
            "lenient": cleaning.is_lenient,
            "stand_ins": stand_ins(known),
        }
        for step, needed in steps.items():
            if needed:
                tables.setdefault(step, {})[feature.name] = needed
    return tables


def arithmetic(feature: Feature, operand: Callable[[Name | Constant], str], finite: str, divisor: str = "{}") -> str:
    """A derived input's expression. `finite` names the function that makes the infinities missing.

    A result that is not finite stays so in every later step, unless it is divided by. So only the divisors and the
    whole need that function."""

    def written(steps: _Steps) -> str:
        return Expression(steps).infix(lambda step: step.name if isinstance(step, Name) else operand(step))

    def apply(sign: Sign, left: _Steps, right: _Steps) -> _Steps:
        if sign == "/" and not (isinstance(right[0], Constant) and len(right) == 1 and right[0].value):
            right = (Name(divisor.format(written(right) if len(right) == 1 else f"{finite}({written(right)})")),)
        return (*left, *right, sign)

    assert feature.derivation
    steps = feature.derivation.fold(lambda step: (Name(operand(step)) if isinstance(step, Name) else step,), apply)
    return f"{finite}({written(steps)})"


def _subtracts_dates(rules: Model) -> bool:
    return any(rules.schema.by_name[each.feature].kind is Kind.DATE for each in rules.slopes) or any(
        step.is_date if isinstance(step, Constant) else rules.schema.by_name[step.name].kind is Kind.DATE
        for feature in rules.derived_features
        for step in (feature.derivation.steps if feature.derivation else ())
        if not isinstance(step, str)
    )
