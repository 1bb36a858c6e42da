"""Clauses as predicates.

A test on a missing value is UNKNOWN, and a rule fires only on TRUE. No predicate negates, so UNKNOWN acts as false.
"""

from collections.abc import Iterator, Sequence
from xml.etree.ElementTree import Element

from rulec.core.clauses import Clause, Comparison
from rulec.core.schema import Kind
from rulec.formats.pmml import element, literal

_OPERATORS = {"<": "lessThan", "<=": "lessOrEqual", ">": "greaterThan", ">=": "greaterOrEqual"}
_OPERATORS |= {"in": "equal", "not in": "notEqual", "missing": "isMissing", "present": "isNotMissing"}


def compound(operator: str, operands: Sequence[Element]) -> Element:
    flat = [inner for each in operands for inner in (each if each.get("booleanOperator") == operator else [each])]
    if not flat:
        return element("True" if operator == "and" else "False")
    return flat[0] if len(flat) == 1 else element("CompoundPredicate", *flat, booleanOperator=operator)


def predicate(field: str, kind: Kind, clause: Clause) -> Element:
    options = [
        compound("and" if each.operator == "not in" else "or", list(_tests(field, kind, each)))
        for each in clause.comparisons
    ]
    if clause.or_missing:
        options.append(element("SimplePredicate", field=field, operator="isMissing"))
    return compound("or", options)


def _tests(field: str, kind: Kind, comparison: Comparison) -> Iterator[Element]:
    operator, texts = comparison.operator, [literal(each, kind) for each in comparison.operands]
    if operator in ("missing", "present"):
        yield element("SimplePredicate", field=field, operator=_OPERATORS[operator])
    listed = [each for each in texts if kind is Kind.NUMBER or (kind is Kind.TEXT and _fits_an_array(each))]
    if len(listed) > 1:
        items = " ".join(f'"{each}"' if kind is Kind.TEXT else each for each in listed)
        array = element("Array", text=items, n=str(len(listed)), type="string" if kind is Kind.TEXT else "real")
        yield element(
            "SimpleSetPredicate", array, field=field, booleanOperator="isIn" if operator == "in" else "isNotIn"
        )
        texts = sorted({*texts} - {*listed})
    yield from (element("SimplePredicate", field=field, operator=_OPERATORS[operator], value=each) for each in texts)


def _fits_an_array(text: str) -> bool:
    """An Array has no escape for a backslash, and engines differ on the others."""
    return text.isprintable() and bool(text.strip()) and not {*text} & {'"', "\\"}
