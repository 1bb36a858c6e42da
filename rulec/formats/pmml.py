"""PMML's elements, and the derived fields that rulec writes for READ and LET lines.

Each such field says in an extension what it was made from. An import makes it again from that, and believes the
extension only if the formulas are the same. So the one definition serves both directions.
"""

import json
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict
from xml.etree.ElementTree import Element

from rulec.core.arithmetic import PRECEDENCE, Constant, Expression, Name, Sign
from rulec.core.cleaning import AS_IT_STANDS, BOOLEANS, PLAIN_NUMBER, Cleaning
from rulec.core.date_formats import MONTHS, DateField, date_fields
from rulec.core.errors import NotCompilable, listing, shown
from rulec.core.numbers import format_number
from rulec.core.schema import Feature, Kind, date_of

DATA_TYPES = {
    Kind.NUMBER: "double",
    Kind.DATE: "date",
    Kind.BOOLEAN: "boolean",
    Kind.TEXT: "string",
    Kind.ANY: "string",
}
_EXTENDER = "rulec"

HELPERS = (" trimmed", " spelled", " parsed")  # What the fields behind a cleaned one add to its name.
_DATE_PARTS = {"DD": "0?[1-9]|[12][0-9]|3[01]", "MM": "0?[1-9]|1[0-2]", "MON": f"(?i:{'|'.join(MONTHS)})"}
_LEAP_YEAR = "[0-9]{2}(?:0[48]|[2468][048]|[13579][26])|(?:[02468][048]|[13579][26])00"
_NO_SUCH_DAY = f"0000|....-(?:02-3|(?:0[469]|11)-31)|(?!{_LEAP_YEAR})....-02-29"
# Java reads more than these, such as the number 5d.
_READABLE = {
    Kind.NUMBER: rf"\s*{PLAIN_NUMBER[1:-1]}\s*",
    Kind.BOOLEAN: "true|false",
    Kind.DATE: f"(?!{_NO_SUCH_DAY})[0-9]{{4}}-(?:0[1-9]|1[0-2])-(?:0[1-9]|[12][0-9]|3[01])",
}


def element(tag: str, /, *children: Element, text: str | None = None, **attributes: str | None) -> Element:
    built = Element(tag, {name: value for name, value in attributes.items() if value is not None})
    built.extend(children)
    built.text = text
    return built


def literal(value: object, kind: Kind = Kind.ANY) -> str:
    if isinstance(value, float):
        return str(date_of(value)) if kind is Kind.DATE else format_number(value).replace("inf", "INF")
    return str(value).lower() if isinstance(value, bool) else str(value)


def typed_field(tag: str, name: str, data_type: str, *children: Element, **attributes: str | None) -> Element:
    optype = "continuous" if data_type in ("double", "date") else "categorical"
    return element(tag, *children, text=None, name=name, optype=optype, dataType=data_type, **attributes)


def apply(function: str, *arguments: Element) -> Element:
    return element("Apply", *arguments, function=function)


def reference(name: str) -> Element:
    return element("FieldRef", field=name)


def constant(text: str, data_type: str = "string") -> Element:
    return element("Constant", text=text, dataType=data_type)


def if_present(name: str, then: Element, *otherwise: Element) -> Element:
    """Most functions fail on a missing value. With no second branch, the result is missing there."""
    return apply("if", apply("isNotMissing", reference(name)), then, *otherwise)


def table(name: str, results: Mapping[str, str], data_type: str) -> Element:
    """Looks the field up, and gives missing for any other value."""
    rows = (element("row", element("key", text=key), element("value", text=each)) for key, each in results.items())
    pair = element("FieldColumnPair", field=name, column="key")
    return element("MapValues", pair, element("InlineTable", *rows), outputColumn="value", dataType=data_type)


def extension(name: str, value: str) -> Element:
    """What rulec needs to read its own file again. Engines ignore it."""
    return element("Extension", extender=_EXTENDER, name=name, value=value)


def extended(holder: Element, name: str) -> str | None:
    found = holder.find(f"Extension[@extender='{_EXTENDER}'][@name='{name}']")
    return None if found is None else found.get("value")


def content(holder: Element) -> list[Element]:
    return [each for each in holder if each.tag != "Extension"]


def is_same(one: Element | None, other: Element) -> bool:
    """But for the layout."""

    def flat(top: Element) -> list[object]:
        return [(each.tag, each.attrib, len(each) or each.text or "") for each in top.iter()]

    return one is not None and flat(one) == flat(other)


def finite_function() -> Element:
    within = apply("lessOrEqual", apply("abs", reference("x")), constant(literal(sys.float_info.max), "double"))
    parameter = typed_field("ParameterField", "x", "double")
    return typed_field(
        "DefineFunction", "finite", "double", parameter, if_present("x", apply("if", within, reference("x")))
    )


def derived_field(feature: Feature, inputs: Mapping[str, Feature], fields: Mapping[str, str]) -> Element:
    """`fields` has the field that holds each cleaned input."""

    def operand(step: Name | Constant) -> Element:
        if isinstance(step, Constant):
            text = literal(step.value, Kind.DATE if step.is_date else Kind.NUMBER)
            return days(constant(text, "date")) if step.is_date else constant(text, "double")
        name = fields.get(step.name, step.name)
        return if_present(name, days(reference(name))) if inputs[step.name].kind is Kind.DATE else reference(name)

    def worked_out(sign: Sign, left: Element, right: Element) -> Element:
        return apply("finite", element("Apply", left, right, function=sign, invalidValueTreatment="asMissing"))

    assert feature.derivation
    formula = feature.derivation.fold(operand, worked_out)
    formula = formula if len(feature.derivation.steps) > 1 else apply("finite", formula)
    source = extension("LET", json.dumps(feature.derivation.steps))
    return typed_field("DerivedField", feature.name, "double", source, formula)


def days(day: Element) -> Element:
    return apply("dateDaysSinceYear", day, constant("1970", "integer"))


def cleaning_fields(feature: Feature, name: str) -> Iterator[Element]:
    """The last is called `name`, and holds the value that the input's text stands for."""
    cleaning, kind, text = feature.cleaning, feature.kind, feature.name
    trimmed, spelled, parsed = (name + each for each in HELPERS)
    marks = list(cleaning.missing)
    first = [(re.escape(old), re.sub(r"[\\$]", r"\\\g<0>", new)) for old, new in cleaning.substitutions]
    if cleaning.trims or kind not in (Kind.TEXT, Kind.ANY):
        first, marks = [*first, (r"\A +| +\z", "")], [*marks, ""]
    if first:
        yield typed_field("DerivedField", trimmed, "string", if_present(text, _replaced(text, first)))
        text = trimmed
    value = _replaced(text, _rewritings(feature))
    if cleaning.is_lenient:
        is_readable = apply("matches", _replaced(text, _rewritings(feature)), constant(rf"\A(?:{_READABLE[kind]})\z"))
        value = apply("if", is_readable, value)
    elif kind is Kind.NUMBER:
        value = apply("if", apply("not", apply("matches", reference(text), constant(r"(?i)\A[+-]?nan\z"))), value)
    if cleaning.spellings:
        meanings = {each: literal(meant, kind) for each, meant in cleaning.spellings}
        yield typed_field("DerivedField", spelled, DATA_TYPES[kind], table(text, meanings, DATA_TYPES[kind]))
        value = if_present(spelled, reference(spelled), value)
    if marks:
        value = apply("if", apply("isNotIn", reference(text), *map(constant, marks)), value)
    if kind is Kind.NUMBER and (numbers := [literal(each, kind) for each in cleaning.missing_numbers]):
        yield typed_field("DerivedField", parsed, "double", if_present(text, value))
        is_value = apply("isNotIn", reference(parsed), *(constant(each, "double") for each in numbers))
        value = if_present(parsed, apply("if", is_value, reference(parsed)))
    steps = {step: given for step, given in asdict(cleaning).items() if given != getattr(AS_IT_STANDS, step)}
    source = extension("READ", json.dumps([feature.name, kind, steps]))
    yield typed_field("DerivedField", name, DATA_TYPES[kind], source, if_present(text, value))


def _replaced(field: str, rewritings: Iterable[tuple[str, str]]) -> Element:
    text = reference(field)
    for pattern, replacement in rewritings:
        text = apply("replace", text, constant(pattern), constant(replacement))
    return text


def _rewritings(feature: Feature) -> Iterator[tuple[str, str]]:
    """Regular expressions that turn a text into one that an engine reads as the right value, or cannot read."""
    kind, cleaning = feature.kind, feature.cleaning
    if kind is Kind.DATE:
        yield from _date_rewritings(feature)
    elif kind in _READABLE:
        yield from ((re.escape(old), new) for old, new in cleaning.replacements)
        if cleaning.has_trailing_minus:
            yield r"\A *([^-]*)- *\z", "-$1"
        for truth in (True, False) if kind is Kind.BOOLEAN else ():
            words = "|".join(re.escape(word) for word, meant in BOOLEANS.items() if meant is truth)
            yield rf"\A(?i:{words})\z", str(truth).lower()
        yield rf"\A(?!(?:{_READABLE[kind]})\z)", f"not a {kind}: "


def _date_rewritings(feature: Feature) -> Iterator[tuple[str, str]]:
    """A space in front marks a date that a format has taken, since no trimmed text starts with one."""
    cleaning = feature.cleaning
    own, formats = cleaning.date_formats, cleaning.formats_tried
    if len(own) > 1 and any("YYYY" not in each and date_fields(each)[-1].name != "YY" for each in own):
        raise NotCompilable(
            f"PMML cannot choose among the formats {listing(own)} of {shown(feature.name)}, as it cannot ask "
            "whether a day exists. Keep one of them in its READ line."
        )
    for form in formats:
        yield rf"(?s)\A{''.join(map(_group, date_fields(form)))}(?:[ T].*)?\z", " ${y}-${m}-${d}"
    if any("MON" in each for each in formats):
        yield from ((rf"(?i)\A( [0-9]+-){month}", f"$1{number:02}") for number, month in enumerate(MONTHS, 1))
    if cleaning.has_short_years:
        century, first = divmod(cleaning.first_year, 100)
        early = "|".join(f"{year:02}" for year in range(first, 100))
        yield from ((rf"\A (?=(?:{early})-)", f" {century}"), (r"\A (?=[0-9]{2}-)", f" {century + 1}"))
    if formats:
        yield r"(?<=\A .{4,7})-(?=[0-9](?![0-9]))", "-0"
    yield r"(?s)\A |(?<=\A.{10})[ T].*", ""


def _group(field: DateField) -> str:
    """Only days and months that some date has fit, so that a text can go on to the next format."""
    if field.name == "MONTH":
        return f"(?<m>{_DATE_PARTS['MON']})[A-Za-z]{{0,6}}{field.ending}"
    pattern = _DATE_PARTS.get(field.name.removesuffix("TH"), field.characters)
    pattern = pattern.replace("0?", "0") if len(field.widths) == 1 else pattern
    return f"(?<{field.part[0]}>{pattern}){field.ending}"


def described(field: Element) -> Feature | None:
    """The input that a derived field claims to be. Raises what Python does, if the claim is garbled."""
    if (text := extended(field, "LET")) is not None:
        steps = tuple(map(_step, json.loads(text)))
        return Feature(field.attrib["name"], Kind.NUMBER, derivation=Expression(steps))
    if (text := extended(field, "READ")) is None:
        return None
    name, kind, given = json.loads(text)
    given = {step: tuple(each) if isinstance(each, list) else each for step, each in given.items()}
    for pairs in ("spellings", "substitutions"):
        given[pairs] = tuple((each, meant) for each, meant in given.get(pairs, ()))
    return Feature(name, Kind(kind), cleaning=Cleaning(**given))


def _step(given: Sign | list[str | float]) -> Name | Constant | Sign:
    if isinstance(given, str):
        if given not in PRECEDENCE:
            raise ValueError(given)
        return given
    return Name(str(given[0])) if len(given) == 1 else Constant(float(given[0]), bool(given[1]))
