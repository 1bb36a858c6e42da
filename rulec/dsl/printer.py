"""Prints the parts of the rule language: names, values, conditions and rules."""

import math
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence

from rulec.core.arithmetic import Expression, Name
from rulec.core.assertions import Assertion, Ignores, Keeps, Never
from rulec.core.clauses import Clause, Comparison
from rulec.core.date_formats import FIRST_SHORT_YEAR
from rulec.core.layout import POLICY_WIDTH
from rulec.core.model import Link, Model, Policy
from rulec.core.numbers import format_number
from rulec.core.outcomes import Outcome, ValueOf
from rulec.core.rules import Condition, Rule
from rulec.core.scale import Scale
from rulec.core.schema import Feature, Kind, Label, Row, Schema, Value, date_of, free_name
from rulec.core.target import Number, usual_loss
from rulec.core.terms import FAR, Points, Slope

FORMAT_VERSION = 3
ESCAPES = {"\\": "\\", '"': '"', "`": "`", "n": "\n", "r": "\r", "t": "\t"}
_ESCAPED = {char: "\\" + letter for letter, char in ESCAPES.items()}
# Words that would mislead a reader, or the parser, if a name or value were written bare.
_KEYWORD = re.compile("and|because|between|false|if|in|is|missing|not|null|or|otherwise|then|true", re.IGNORECASE)
_INDENT = "  "
_PIECE = re.compile(r"""(?:"(?:[^"\\]|\\.)*"|`(?:[^`\\]|\\.)*`|\S)+""")  # Spaces part them, outside quotes.


def escape(text: str, quote: str = "") -> str:
    """Text with its quote, backslashes and everything invisible escaped."""

    def spelled(char: str) -> str:
        if char.isprintable() and char not in (quote, "\\"):
            return char
        return _ESCAPED.get(char) or (f"\\u{ord(char):04x}" if ord(char) <= 0xFFFF else f"\\U{ord(char):08x}")

    return "".join(map(spelled, text))


def quoted(text: str, quote: str = '"') -> str:
    return quote + escape(text, quote) + quote


def _is_bare(text: str) -> bool:
    starts_well = text[:1].isalpha() or text.startswith("_")
    return starts_well and text.isidentifier() and text.isprintable() and not _KEYWORD.fullmatch(text)


def spell_name(name: str) -> str:
    return name if _is_bare(name) else quoted(name, "`")


def spell_plain_name(feature: Feature) -> str:
    """For people, and not for a rules file."""
    return escape(feature.called) or spell_name(feature.name)


def spell_value(value: Value | Label, kind: Kind = Kind.ANY) -> str:
    if isinstance(value, str):
        return value if _is_bare(value) else quoted(value)
    if kind is Kind.DATE:
        return date_of(value).isoformat()
    return str(value).lower() if isinstance(value, int) else format_number(value)


def spell_expression(expression: Expression) -> str:
    return expression.infix(
        lambda each: (
            spell_name(each.name)
            if isinstance(each, Name)
            else spell_value(each.value, Kind.DATE if each.is_date else Kind.NUMBER)
        )
    )


def formula_input(expression: Expression, inputs: Mapping[str, Feature]) -> Feature:
    """The derived input that a formula is the value of. It may be among the `inputs` already."""
    name = free_name(spell_expression(expression), "_", lambda n: n in inputs and inputs[n].derivation != expression)
    return inputs.get(name) or Feature(name, Kind.NUMBER, derivation=expression)


def is_formula(feature: Feature) -> bool:
    """Whether an outcome that gives it is written as its expression."""
    return feature.derivation is not None and feature.name == spell_expression(feature.derivation)


def named_by_let(model: Model) -> list[Feature]:
    """The derived inputs, but for the formulas that only outcomes use."""
    derived, named = model.schema.derived, {each.feature for each in model.conditions}
    named.update(name for each in model.assertions for name in each.names)
    named.update(name for each in derived if each.derivation for name in each.derivation.names)
    inline = model.given_names - named
    return [each for each in derived if each.name not in inline or each.called or not is_formula(each)]


def lets_in_use(model: Model) -> list[str]:
    needed = {each.name for each in model.derived_features}
    return [spell_let(each) for each in named_by_let(model) if each.name in needed]


def spell_outcome(outcome: Outcome, schema: Schema) -> str:
    if isinstance(outcome, ValueOf):
        return outcome.name if is_formula(schema.by_name[outcome.name]) else f"VALUE OF {spell_name(outcome.name)}"
    return "MISSING" if outcome is None else spell_value(outcome)


def spell_let(feature: Feature) -> str:
    assert feature.derivation
    return f"LET {spell_name(feature.name)} = {spell_expression(feature.derivation)}"


def spell_policy(policy: Policy) -> list[str]:
    """One line, or as many as it needs."""
    given = (("OWNER", policy.owner), ("VERSION", policy.version))
    parts = [f"POLICY {quoted(policy.title)}", *(f"{word} {quoted(text)}" for word, text in given if text)]
    return [line] if len(line := " ".join(parts)) <= POLICY_WIDTH else [parts[0], *(f"  {each}" for each in parts[1:])]


def spell_sql(dialect: str, text: str) -> str:
    return f"SQL {dialect} {quoted(text)}"


def spell_called(called: str) -> list[str]:
    return [f"CALLED {quoted(called)}"] if called else []


def filled(parts: Iterable[str]) -> list[str]:
    """A statement on as few lines as fit. It breaks between its parts, and within one only if that needs it."""
    lines: list[str] = []
    for part in parts:
        for piece in [part] if len(part) + len(_INDENT) <= POLICY_WIDTH else _PIECE.findall(part):
            if lines and len(lines[-1]) + len(piece) < POLICY_WIDTH:
                lines[-1] += f" {piece}"
            else:
                lines.append(_INDENT + piece if lines else piece)
    return lines


def rule_lines(tests: Sequence[str], answer: str) -> list[str]:
    """From its spelled parts. The answer has the last line to itself, unless that would take one more."""
    fewest, apart = filled([*tests, answer]), [*filled(tests), _INDENT + answer]
    return apart if len(apart) == len(fewest) and len(apart[-1]) <= POLICY_WIDTH else fewest


def declaration(opening: str, order: list[str] | None, others: list[str] | None) -> str:
    """Of the target or an input, from its spelled values."""
    if order is not None:
        opening += f" IN ORDER ({', '.join(order)})" + ("" if others is None else " OR")
    return opening if others is None else f"{opening} IN ({', '.join(others)})"


def spell_target(schema: Schema) -> str:
    target = schema.target
    opening = f"TARGET {spell_name(target.name)}"
    if not isinstance(target, Number):
        return declaration(opening, None, list(map(spell_value, schema.classes)))
    exposure = f" PER {spell_name(target.exposure)}" if target.exposure else ""
    loss = "" if target.loss == usual_loss(target.exposure) else f" LOSS {target.loss}"
    return f"{opening} NUMBER{exposure}{loss}"


def spell_mark(text: str) -> str:
    """A text as it arrives. Accents that are not composed are escaped, since they look the same as those that are."""
    if unicodedata.is_normalized("NFC", text):
        return spell_value(text)
    return '"' + re.sub(r"[^\0-\x7f\U00010000-\U0010ffff]", lambda char: f"\\u{ord(char[0]):04x}", quoted(text)[1:])


def reading_line(steps: list[tuple[str, list[str] | str]]) -> str:
    """READ, from each step's word and its spelled argument or list."""
    items: list[str] = []
    for word, given in steps:
        if isinstance(given, str):
            items.append(f"{word} {given}".rstrip())
        else:
            items += [f"{word} ({given[0]}", *given[1:]]
            items[-1] += ")"
    return f"READ {', '.join(items)}"


def spell_reading(feature: Feature) -> str:
    cleaning = feature.cleaning
    spellings = [f"{spell_mark(text)} AS {spell_value(value, feature.kind)}" for text, value in cleaning.spellings]
    substitutions = [f"{spell_mark(old)} AS {spell_mark(new)}" for old, new in cleaning.substitutions]
    steps: list[tuple[str, list[str] | str, object]] = [
        ("REPLACING", substitutions, substitutions),
        ("TRIMMED", "", cleaning.trims),
        ("MISSING", list(map(spell_mark, cleaning.missing)), cleaning.missing),
        ("SPELLED", spellings, spellings),
        ("WITHOUT", list(map(spell_value, cleaning.without)), cleaning.without),
        ("DECIMAL", '","', cleaning.has_decimal_comma),
        ("NEGATIVE", '"()"', cleaning.has_bracketed_negatives),
        ("TRAILING", '"-"', cleaning.has_trailing_minus),
        ("WRITTEN", list(map(spell_value, cleaning.date_formats)), cleaning.date_formats),
        ("SINCE", f'"{cleaning.first_year}"', cleaning.first_year != FIRST_SHORT_YEAR),
        ("LENIENTLY", "", cleaning.is_lenient),
    ]
    return reading_line([(word, given) for word, given, is_taken in steps if is_taken])


def _spell_comparison(feature: Feature, name: str, comparison: Comparison, schema: Schema) -> str:
    operator = comparison.operator
    listed = feature.in_order(comparison.operands)
    operands = [
        quoted(str(each)) if schema.looks_like_input(each, feature.name) else spell_value(each, feature.kind)
        for each in listed
    ]
    if operator == "in" and 1 < len(listed) < len(feature.order):
        # A label that is a range itself, such as "<100", would read badly after a sign.
        for sign, run, bound in (("<=", feature.order[: len(listed)], -1), (">=", feature.order[-len(listed) :], 0)):
            if tuple(listed) == run and _is_bare(run[bound]):
                return f"{name} {sign} {run[bound]}"
    if operator in ("missing", "present"):
        return f"{name} IS MISSING" if operator == "missing" else f"{name} IS NOT MISSING"
    if len(operands) == 1:
        return f"{name} { {'in': '=', 'not in': '!='}.get(operator, operator) } {operands[0]}"
    return f"{name} {operator.upper()} ({', '.join(operands)})"


def spell_clause(feature: Feature, clause: Clause, schema: Schema, *, plainly: bool = False) -> str:
    name = spell_plain_name(feature) if plainly else spell_name(feature.name)
    options = [_spell_comparison(feature, name, each, schema) for each in clause.comparisons]
    if clause.or_missing:
        options.append("MISSING")
    return options[0] if len(options) == 1 else f"({' OR '.join(options)})"


def spell_clauses(conditions: tuple[Condition, ...], schema: Schema, *, plainly: bool = False) -> list[str]:
    return [
        spell_clause(schema.by_name[each.feature], clause, schema, plainly=plainly)
        for each in conditions
        for clause in each.clauses
    ]


def spell_scale(scale: Scale) -> str:
    points, odds, step = map(format_number, (scale.points, scale.odds, abs(scale.doubling)))
    return f"SCALE {points} AT {odds} TO 1, {'DOUBLING' if scale.doubling > 0 else 'HALVING'} EVERY {step}"


def scale_sentence(scale: Scale, ranked: Label | None) -> str:
    assert ranked is not None
    points, odds, step = map(format_number, (scale.points, scale.odds, abs(scale.doubling)))
    return (
        f"At {points} points, the odds against {spell_value(ranked)} are {odds} to 1, "
        f"and every {step} more {'double' if scale.doubling > 0 else 'halve'} them."
    )


def spell_answer(rule: Rule, schema: Schema) -> str:
    score = f" SCORE {format_number(rule.score.value)}" if rule.score else ""
    verb = "IS" if rule.outcome is None else "="
    return f"{spell_name(schema.target.name)} {verb} {spell_outcome(rule.outcome, schema)}{score}"


def spell_probabilities(rule: Rule) -> str:
    """What follows `spell_answer` in a file."""
    if rule.is_withheld:
        return " STALE"
    others = rule.stated_probabilities[1:]
    named = ", ".join(f"{spell_value(label)}: {format_number(value)}" for label, value in others)
    own = f" PROBABILITY {format_number(rule.shares[0][1])}" if rule.shares and not rule.score else ""
    return f"{own} ({named})" if named else own


def spell_rule(rule: Rule, schema: Schema) -> str:
    """A rule on one line."""
    outcome = spell_answer(rule, schema)
    tests = " AND ".join(spell_clauses(rule.conditions, schema))
    return f"IF {tests} THEN {outcome}" if tests else f"OTHERWISE {outcome}"


def spell_assertion(assertion: Assertion, schema: Schema) -> str:
    if isinstance(assertion, Ignores):
        return f"ASSERT IGNORES {spell_name(assertion.name)}"
    label, target = spell_value(assertion.label), spell_name(schema.target.name)
    if isinstance(assertion, Keeps):
        way, learned = "MORE" if assertion.direction > 0 else "LESS", " AS LEARNED" if assertion.is_learned else ""
        kept = f"NEVER {label.upper()} {target}" if isinstance(assertion.label, Never) else f"KEEPS {label}"
        return f"ASSERT {way} {spell_name(assertion.name)} {kept}{learned}"
    tests = " AND ".join(spell_clauses(assertion.conditions, schema))
    return f"ASSERT {spell_premise(tests, target)} {assertion.sign} {label}"


def spell_premise(tests: str, target: str) -> str:
    """An assertion up to its sign. Right after ASSERT, three more words are keywords."""
    if tests:
        return f"IF {tests} THEN {target}"
    return f"`{target}`" if target.upper() in ("MORE", "LESS", "IGNORES") else target


def spell_limits(feature: Feature) -> str:
    """As in ">= 18 AND <= 120"."""
    assert feature.limits
    (each,) = feature.limits.intervals
    ends = ((">=" if each.low_closed else ">", each.low), ("<=" if each.high_closed else "<", each.high))
    return " AND ".join(f"{sign} {spell_value(bound, feature.kind)}" for sign, bound in ends if math.isfinite(bound))


def spell_counts(counts: tuple[float, ...], classes: tuple[Label, ...]) -> str:
    """Class counts, largest first, without the zeros."""
    ranked = sorted(zip(classes, counts, strict=True), key=lambda pair: -pair[1])
    return ", ".join(f"{spell_value(label)}: {format_number(count)}" for label, count in ranked if count)


def spell_points(points: Points, card: Model) -> str:
    if card.link in (Link.POINTS, Link.PRODUCT):
        return format_number(points[0][1] if points else 0.0)
    if card.schema.is_numeric:
        return format_number(points[0][1]) if points else "NOTHING"
    classes = card.schema.classes
    return ", ".join(f"{format_number(value)} TO {spell_value(classes[index])}" for index, value in points) or "NOTHING"


def spell_effect(points: Points, card: Model) -> str:
    return f"{'MULTIPLY BY' if card.link is Link.PRODUCT else 'ADD'} {spell_points(points, card)}"


def slope_line(effect: str, name: str, above: str, low: str, high: str) -> str:
    """From its spelled parts. One that it lacks is empty."""
    upper = f" {'TO' if low else 'UP TO'} {high}" if high else ""
    return f"{effect} PER {name}{f' ABOVE {above}' if above else ''}{f' FROM {low}' if low else ''}{upper}"


def spell_slope(slope: Slope, card: Model) -> str:
    kind = card.schema.by_name[slope.feature].kind
    low, high = (spell_value(end, kind) if abs(end) < FAR else "" for end in (slope.low, slope.high))
    above = "" if slope.above is None else spell_value(slope.above, kind)
    return slope_line(spell_effect(slope.points, card), spell_name(slope.feature), above, low, high)


def spell_award(rule: Rule, points: Points, card: Model) -> str:
    tests = " AND ".join(spell_clauses(rule.conditions, card.schema))
    return f"{f'IF {tests} THEN' if tests else 'OTHERWISE'} {spell_effect(points, card)}"


def spell_setting(value: object) -> list[str] | str:
    """One value, or the items of a list. A pair of classes reads "bad AS good": a bad row answered as good."""
    if isinstance(value, Mapping):
        keys = (" AS ".join(map(spell_value, key if isinstance(key, tuple) else (key,))) for key in value)
        return [f"{key}: {format_number(number)}" for key, number in zip(keys, value.values(), strict=True)]
    if isinstance(value, tuple):
        return list(map(spell_value, value))
    assert isinstance(value, str | int | float)
    return spell_value(value)


def setting_line(name: str, spelled: list[str] | str) -> str:
    return f"{name} = {spelled}" if isinstance(spelled, str) else f"{name} = ({', '.join(spelled)})"


def spell_cell(value: Value | None, kind: Kind) -> str:
    return "MISSING" if value is None else "NaN" if value != value else spell_value(value, kind)


def spell_row(row: Row, schema: Schema, *, plainly: bool = False) -> str:
    cells = ((schema.by_name[name], value) for name, value in row.items())
    return ", ".join(
        f"{spell_plain_name(each) if plainly else spell_name(each.name)} = {spell_cell(value, each.kind)}"
        for each, value in cells
    )


def derivation_text(name: str, schema: Schema) -> str:
    """Its expression, after those of the derived inputs that it needs. Empty for a column."""
    return "; ".join(spell_expression(each.derivation) for each in schema.behind([name]) if each.derivation)
