"""The derived fields that take an additive model from its lists' amounts to its number.

As in pmml.py, an extension says what they were made from, and an import believes it only if it gives the same fields.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import NamedTuple, get_args
from xml.etree.ElementTree import Element

from rulec.core.model import Link, Model
from rulec.core.schema import Kind
from rulec.core.target import LossName, Number
from rulec.core.terms import FAR, MOST_EXPONENT, PointList, Slope, grouped, points_of
from rulec.formats.pmml import (
    apply,
    constant,
    days,
    element,
    extended,
    extension,
    if_present,
    is_same,
    literal,
    reference,
    typed_field,
)


def _double(value: float) -> Element:
    return constant(literal(float(value)), "double")


def _clipped(value: Element, low: float, high: float) -> Element:
    return apply("min", apply("max", value, _double(low)), _double(high))


def _exp(power: Element) -> Element:
    return apply("exp", _clipped(power, -MOST_EXPONENT, MOST_EXPONENT))


def _logistic(total: Element) -> Element:
    return apply("/", _double(1), apply("+", _double(1), _exp(apply("-", _double(0), total))))


_INVERSE_LINKS = {Link.EXP: _exp, Link.LOGISTIC: _logistic}
_COMPUTED = (Link.SUM, Link.PRODUCT, *_INVERSE_LINKS)


class Recipe(NamedTuple):
    """Each term is a field, with the id of the list whose amount it holds, or with a slope on it."""

    link: Link
    terms: list[tuple[str, str | Slope]]
    dates: list[str]

    @classmethod
    def of(cls, card: Model, lists: Mapping[str, str], cleaned: Mapping[str, str]) -> "Recipe":
        """`lists` has the field of each list's amount, by its id, and `cleaned` that of each cleaned input."""
        fields = {each.feature: cleaned.get(each.feature, each.feature) for each in card.slopes}
        terms: list[tuple[str, str | Slope]] = [
            (fields[each.feature], each) if isinstance(each, Slope) else (lists[each.id], each.id)
            for each in card.terms
            if isinstance(each, Slope | PointList)
        ]
        return cls(card.link, terms, [fields[name] for name in fields if card.schema.by_name[name].kind is Kind.DATE])


def computation(recipe: Recipe, unused: Callable[[str], str]) -> list[Element]:
    """The body of the RegressionModel that gives the number. `unused` gives a field a name that no other has."""
    terms = [
        [field, term]
        if isinstance(term, str)
        else [field, dict(term.points).get(0, 0.0), term.low, term.high, term.origin]
        for field, term in recipe.terms
    ]
    source, steps = extension("SCORECARD", json.dumps([recipe.link, terms, recipe.dates])), _steps(recipe, unused)
    result = element("NumericPredictor", name=steps[-1].get("name"), coefficient="1")
    return [element("LocalTransformations", source, *steps), element("RegressionTable", result, intercept="0")]


def recipe_of(model: Element) -> Recipe | None:
    """What a RegressionModel claims to be made from. Raises what Python does, if the claim is garbled."""
    steps = model.find("LocalTransformations")
    if steps is None or (text := extended(steps, "SCORECARD")) is None:
        return None
    link, stated, dates = json.loads(text)
    terms: list[tuple[str, str | Slope]] = [
        (field, str(rest[0]) if len(rest) == 1 else _slope(field, *map(float, rest))) for field, *rest in stated
    ]
    return Recipe(Link(link), terms, dates)


def _slope(field: str, per_unit: float, low: float, high: float, origin: float) -> Slope:
    return Slope(field, points_of([per_unit]), low, high).counted_from(origin)


def is_made_by(recipe: Recipe, model: Element) -> bool:
    names = (each.attrib["name"] for each in model.iterfind("LocalTransformations/DerivedField"))
    made = computation(recipe, lambda wanted: next(names, wanted))
    is_plain = model.get("normalizationMethod", "none") == "none" and recipe.link in _COMPUTED
    return is_plain and all(is_same(model.find(each.tag), each) for each in made)


def target_extension(target: Number) -> Element:
    return extension("TARGET", json.dumps([target.loss, target.exposure]))


def stated_target(field: Element) -> Number | None:
    if (text := extended(field, "TARGET")) is None:
        return None
    loss, exposure = json.loads(text)
    return Number(field.attrib["name"], loss, str(exposure)) if loss in get_args(LossName) else None


def _steps(recipe: Recipe, unused: Callable[[str], str]) -> list[Element]:
    """The last holds the number."""
    sign, neutral = ("*", 1) if recipe.link is Link.PRODUCT else ("+", 0)
    fields: list[Element] = []

    def field(formula: Element) -> Element:
        name = unused(f"step {len(fields) + 1}")
        fields.append(typed_field("DerivedField", name, "double", formula))
        return reference(name)

    def amount(name: str, term: str | Slope) -> Element:
        if isinstance(term, str):
            return reference(name)
        value = days(reference(name)) if name in recipe.dates else reference(name)
        counted = apply("-", _clipped(value, term.low, term.high), _double(term.origin))
        units = field(if_present(name, counted, _double(0)))
        is_tiny = apply("lessThan", apply("abs", units), _double(1 / FAR))
        return apply("if", is_tiny, _double(0), apply("*", _double(dict(term.points).get(0, 0)), units))

    def joined(parts: Sequence[Element]) -> Element:
        return reduce(lambda left, right: field(apply(sign, left, right)), parts) if parts else _double(neutral)

    total = joined([joined([amount(*each) for each in group]) for group in grouped(recipe.terms)])
    field(_INVERSE_LINKS[recipe.link](total) if recipe.link in _INVERSE_LINKS else total)
    return fields
