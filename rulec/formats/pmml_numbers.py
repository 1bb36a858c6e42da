"""The derived fields that take an additive model from its lists' amounts to its number."""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from xml.etree.ElementTree import Element

from rulec.core.model import Link, Model
from rulec.core.schema import Kind
from rulec.core.terms import FAR, MOST_EXPONENT, PointList, Slope, Term, grouped
from rulec.formats.pmml import apply, constant, days, if_present, literal, reference, typed_field


def _double(value: float) -> Element:
    return constant(literal(float(value)), "double")


def _clipped(value: Element, low: float, high: float) -> Element:
    return apply("min", apply("max", value, _double(low)), _double(high))


def _exp(power: Element) -> Element:
    return apply("exp", _clipped(power, -MOST_EXPONENT, MOST_EXPONENT))


def _logistic(total: Element) -> Element:
    return apply("/", _double(1), apply("+", _double(1), _exp(apply("-", _double(0), total))))


_INVERSE_LINKS = {Link.EXP: _exp, Link.LOGISTIC: _logistic}


def computing_fields(
    card: Model, lists: Mapping[str, str], cleaned: Mapping[str, str], unused: Callable[[str], str]
) -> list[Element]:
    """The last holds the number. `lists` has the field of each list's amount, by its id, and `cleaned` that of each
    cleaned input. `unused` gives a field a name that no other has."""
    sign, neutral = ("*", 1) if card.link is Link.PRODUCT else ("+", 0)
    fields: list[Element] = []

    def field(formula: Element) -> Element:
        name = unused(f"step {len(fields) + 1}")
        fields.append(typed_field("DerivedField", name, "double", formula))
        return reference(name)

    def amount(term: Term) -> Element:
        if isinstance(term, PointList):
            return reference(lists[term.id])
        assert isinstance(term, Slope)
        name = cleaned.get(term.feature, term.feature)
        value = days(reference(name)) if card.schema.by_name[term.feature].kind is Kind.DATE else reference(name)
        counted = apply("-", _clipped(value, term.low, term.high), _double(term.origin))
        units = field(if_present(name, counted, _double(0)))
        is_tiny = apply("lessThan", apply("abs", units), _double(1 / FAR))
        return apply("if", is_tiny, _double(0), apply("*", _double(dict(term.points).get(0, 0)), units))

    def joined(parts: Sequence[Element]) -> Element:
        return reduce(lambda left, right: field(apply(sign, left, right)), parts) if parts else _double(neutral)

    total = joined([joined(list(map(amount, group))) for group in grouped(card.terms)])
    field(_INVERSE_LINKS[card.link](total) if card.link in _INVERSE_LINKS else total)
    return fields
