"""Conditions in plain English."""

from rulec.core.clauses import Clause, Comparison
from rulec.core.rules import Condition
from rulec.core.schema import Feature, Kind, Schema
from rulec.core.spelling import spell_value

_WORDS = {"<": "below", "<=": "at most", ">": "above", ">=": "at least"}
_DATE_WORDS = {"<": "before", "<=": "on or before", ">": "after", ">=": "on or after"}


def phrases(conditions: tuple[Condition, ...], schema: Schema) -> list[tuple[str, str]]:
    """Each column's name, and what it has to be."""
    return [
        (each.feature, " and ".join(_clause(schema.by_name[each.feature], clause) for clause in each.clauses))
        for each in conditions
    ]


def _clause(feature: Feature, clause: Clause) -> str:
    options = " or ".join(_comparison(feature, each) for each in clause.comparisons)
    return f"{options} (or missing)" if clause.or_missing else options


def _comparison(feature: Feature, comparison: Comparison) -> str:
    operator, values = comparison.operator, [spell_value(each, feature.kind) for each in comparison.operands]
    if operator in ("missing", "present"):
        return operator
    if operator in _WORDS:
        return f"{(_DATE_WORDS if feature.kind is Kind.DATE else _WORDS)[operator]} {values[0]}"
    if len(values) == 1:
        return "not " * (operator == "not in") + values[0]
    return f"{'none' if operator == 'not in' else 'one'} of ({', '.join(values)})"
