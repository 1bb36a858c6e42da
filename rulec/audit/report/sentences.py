"""Rules in plain English, as HTML."""

import re
from collections.abc import Iterable
from decimal import Decimal

from markupsafe import Markup

from rulec.audit.phrases import clause_phrase, values_phrase
from rulec.core.numbers import format_number
from rulec.core.rules import Condition
from rulec.core.schema import Feature, Kind, Label, Schema, Value
from rulec.core.terms import FAR, Slope
from rulec.core.values import ValueSet
from rulec.dsl.printer import escape, spell_value

_RIGHT_TO_LEFT = "\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\U00010800-\U00010fff\U0001e800-\U0001efff"
_RIGHT_TO_LEFT_WORDS = re.compile(rf"([{_RIGHT_TO_LEFT}]\w*(?: ?[{_RIGHT_TO_LEFT}]\w*)*)")
_SPACES = re.compile(" {2,}")
_SHORT_NAME = 12  # A table keeps a name of up to this many characters on one line.


def visible(text: str) -> str:
    """With a mark for each space that a reader could not count."""
    return _SPACES.sub(lambda run: "\N{OPEN BOX}" * len(run[0]), text)


def isolated(text: str) -> Markup:
    """Text in which no right-to-left word can turn the signs and numbers beside it around."""
    parts = _RIGHT_TO_LEFT_WORDS.split(text)
    return Markup().join(Markup("<bdi>%s</bdi>") % part if at % 2 else part for at, part in enumerate(parts))


def sentence(text: str) -> Markup:
    return isolated(visible(text))


def name_text(name: str) -> Markup:
    printable = "".join(each if each.isprintable() else escape(each) for each in name)
    text = re.sub("^ | $", "\N{OPEN BOX}", visible(printable))
    return Markup('<bdi class="long">%s</bdi>' if len(text) > _SHORT_NAME else "<bdi>%s</bdi>") % text


def value_text(value: Value | Label, kind: Kind = Kind.ANY) -> Markup:
    return name_text(spell_value(value, kind))


def score_text(score: float) -> str:
    """As the file has it, to six digits, so that scores which differ look different."""
    return f"{Decimal(f'{100 * score:.6g}'):f}%"


def tests_text(conditions: Iterable[Condition], schema: Schema) -> Markup:
    return Markup(", and ").join(_condition(schema.by_name[each.feature], each) for each in conditions)


def _condition(feature: Feature, condition: Condition) -> Markup:
    name = Markup('<span class="name">%s</span>') % name_text(feature.plain_name)
    if condition.values.is_empty:
        return name + Markup(' <span class="warn">passes tests that no value can pass</span>')
    return name + " is " + Markup(" and ".join(clause_phrase(feature, each, name_text) for each in condition.clauses))


def slope_text(slope: Slope, schema: Schema) -> Markup:
    feature = schema.by_name[slope.feature]
    amounts = [
        Markup("<strong>%s</strong>") % format_number(each)
        + ("" if schema.is_numeric else Markup(" to ") + value_text(schema.classes[at]))
        for at, each in slope.points
    ]
    unit = "day" if feature.kind is Kind.DATE else "unit"
    text = Markup("Add %s for each %s of %s") % (
        Markup(", ").join(amounts) or "nothing",
        unit,
        name_text(feature.plain_name),
    )
    if slope.low > -FAR or slope.above is not None:
        text += Markup(" above %s") % value_text(slope.origin, feature.kind)
    if slope.high < FAR:
        text += Markup(", up to %s") % value_text(slope.high, feature.kind)
    if slope.above is not None:
        text += ". Take as much off for each below it"
        if slope.low > -FAR:
            text += Markup(", down to %s") % value_text(slope.low, feature.kind)
    return text + ". A missing value adds nothing."


def values_text(feature: Feature, values: ValueSet) -> Markup:
    """For a table's cell, where the column's name stands beside it."""
    return Markup(values_phrase(feature, values, name_text))
