"""An ES module with no dependency, which can also stand inside an HTML script element."""

import json
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from rulec.backends.bands import scaled_shares
from rulec.backends.inputs import arithmetic, input_context
from rulec.backends.links import COMPUTATIONS
from rulec.backends.render import render
from rulec.backends.trial import Found, Trial, compared_answers, has_probabilities, prediction_kind, run_on_node
from rulec.core.arithmetic import Constant, Name
from rulec.core.clauses import Clause, Comparison
from rulec.core.layout import LINE_WIDTH
from rulec.core.model import Link, Model
from rulec.core.numbers import format_number
from rulec.core.outcomes import Outcome, ValueOf
from rulec.core.reasons import DIRECTIONS, DOWN, MOST_REASONS, PLACES, UP, ReasonTable
from rulec.core.rules import Condition
from rulec.core.schema import Feature, Kind, Label, Schema, date_of, plain_row
from rulec.core.terms import FAR, GROUP, MOST_EXPONENT, Normal, Slope

_PLAIN_NAME = re.compile(r"[A-Za-z]\w*", re.ASCII)  # So never __proto__, which as a plain key sets the prototype.
_TYPES = {Kind.NUMBER: "number", Kind.TEXT: "string", Kind.BOOLEAN: "boolean", Kind.DATE: "string | Date"}


class _Export(NamedTuple):
    about: str
    type: str  # For a function, which always takes a row, that of its result.
    is_function: bool = True

    @property
    def jsdoc(self) -> str:
        tags = ["@param {Row} row", f"@returns {{{self.type}}}"] if self.is_function else [f"@type {{{self.type}}}"]
        return "\n * ".join(["/**", self.about, *tags]) + "\n */"


def _awards(card: Model) -> list[list[str]]:
    is_numeric = card.schema.is_numeric
    lists = (zip(term.rules, term.numbers if is_numeric else term.points, strict=True) for term in card.lists)
    return [[f"{{ rule: {literal(rule.id)}, points: {literal(points)} }};" for rule, points in each] for each in lists]


def _whole_awards(card: Model) -> list[list[str]]:
    ranks, award = ReasonTable.of(card).ranks, "{{ rule: {}, points: {}, up: {}, down: {} }};".format
    return [
        list(map(award, (literal(rule.id) for rule in term.rules), term.amounts, ranks[UP][at], ranks[DOWN][at]))
        for at, term in enumerate(card.lists)
    ]


class _JavaScriptLink(NamedTuple):
    """What a link puts into the module."""

    part: str  # The template that fills the module's blocks.
    about: str
    decision_members: tuple[str, ...]
    term_members: tuple[str, ...] = ()
    weights: str = ""  # To which the probabilities are proportional.
    awards: Callable[[Model], list[list[str]]] = _awards  # By list and line.


_OF_RULE = ("rule: string", "reason: string | null")
_HIGHEST = _JavaScriptLink(
    "highest",
    "The class with the highest total, and the rules that awarded points.",
    ("totals: number[]",),
    ("rules: string[]",),
)
_LINKS = {
    Link.NONE: _JavaScriptLink("first_match", "The decision of the first rule that holds.", _OF_RULE),
    Link.POINTS: _JavaScriptLink(
        "total",
        "Adds up the points. The first rule that holds then decides.",
        _OF_RULE,
        ("total: number", "rules: string[]", "reasons: { code: string; text: string }[]"),
        awards=_whole_awards,
    ),
    Link.SOFTMAX: _HIGHEST._replace(weights="totals.map((total) => Math.exp(total - totals[best]))"),
    Link.SHARE: _HIGHEST._replace(weights="totals.some((total) => total !== 0) ? totals : totals.map(() => 1)"),
    **{
        link: _JavaScriptLink("computed", each.about, ("terms: number[]",), ("rules: string[]",))
        for link, each in COMPUTATIONS.items()
    },
}


def to_javascript(rules: Model) -> str:
    schema, features, link = rules.schema, rules.used_features, _LINKS[rules.link]
    return render(
        f"{link.part}.js.j2",
        awards=iter(link.awards(rules)).__next__,
        reasons=ReasonTable.of(rules).reasons if rules.has_total else {},
        weights=link.weights,
        decisions=list(_decisions(rules)),
        rules=rules,
        **input_context(rules),
        derived=[(each.name, arithmetic(each, partial(_operand, schema), "finite")) for each in rules.derived_features],
        inputs=[(_key(each.name), f"read{each.kind.title()}", literal(each.name)) for each in features],
        types=_types(rules),
        exports=_exports(rules),
        labels=_labels(schema),
        slope=partial(_slope, schema),
        has_normals=any(isinstance(term, Normal) for term in rules.terms),
        computation=COMPUTATIONS.get(rules.link),
        exp=f"Math.exp(Math.min(Math.max({{}}, {-MOST_EXPONENT:g}), {MOST_EXPONENT:g}))".format,
        literal=literal,
        variable=_variable,
        test=partial(_test, rules),
        named=MOST_REASONS,
        group=GROUP,
        far=FAR,
    )


def to_declarations(rules: Model) -> str:
    """For TypeScript, what the module's JSDoc says."""
    return render("declarations.ts.j2", types=_types(rules), exports=_exports(rules))


def _slope(schema: Schema, term: Slope) -> str:
    ends = ", ".join(map(literal, (term.low, term.high, term.origin)))
    units = f"units({_operand(schema, Name(term.feature))}, {ends})"
    if schema.is_numeric:
        return f"{literal(dict(term.points).get(0, 0.0))} * {units}"
    return f"[{', '.join(f'[{index}, {literal(points)} * {units}]' for index, points in term.points)}]"


def _outcome(outcome: Outcome, schema: Schema, labels: dict[Label, str]) -> str:
    if isinstance(outcome, ValueOf):
        own = _variable(outcome.name)
        return f"Number.isNaN({own}) ? null : {own}" if schema.is_numeric else own
    return "null" if outcome is None else labels.get(outcome, literal(outcome))


def _answer_type(rules: Model) -> str:
    return ("number" if rules.schema.is_numeric else "Label") + ("" if rules.is_fixed else " | null")


def _decisions(rules: Model) -> Iterator[str]:
    """What each rule that decides returns."""
    labels, table = _labels(rules.schema), ReasonTable.of(rules) if rules.has_total else None
    for at, rule in enumerate(rules.decision_rules):
        arguments = [_outcome(rule.outcome, rules.schema, labels), literal(rule.id)]
        if has_probabilities(rules):
            arguments.append(literal(rule.probabilities(rules.schema.classes)))
        if rule.score:
            arguments.append(literal(rule.score.value))
        elif rules.scale:
            arguments[2:] = f"[{', '.join(scaled_shares(rules, rule, 'score'))}]", "score"
        if table:
            way = table.directions[at]
            reasons = f'strongest(awards, "{DIRECTIONS[way]}")' if way else f"[REASONS.get({table.own[at]})]"
            arguments += [reasons] if table.joins[at] else [reasons, literal(rule.reason)]
        elif rule.reason is not None:
            arguments.append(literal(rule.reason))
        yield f"decision({', '.join(arguments)});"


def _exports(rules: Model) -> dict[str, _Export]:
    target = _Export("The name of what is predicted.", "string", is_function=False)
    decide = _Export(_LINKS[rules.link].about, "Decision")
    predict = _Export(f"The row's {'number' if rules.schema.is_numeric else 'class'}.", _answer_type(rules))
    if not has_probabilities(rules):
        return {"TARGET": target, "decide": decide, "predict": predict}
    return {
        "TARGET": target,
        "CLASSES": _Export("Every class.", "readonly Label[]", is_function=False),
        "decide": decide,
        "predict": predict,
        "predictProba": _Export("A Map from each class to its probability.", "Map<Label, number>"),
    }


def _types(rules: Model) -> dict[str, tuple[str, str]]:
    """By name, each type's description and definition."""
    link = _LINKS[rules.link]
    columns = [f"{_in_comment(literal(each.name))}: {_input_type(each)}" for each in rules.used_features]
    score = [] if rules.ranked is None else ["score: number"]
    members = [*link.decision_members, *score, *link.term_members]
    # With `unknown`, a value whose type is an interface would be no row.
    row = "The inputs. Other columns are ignored.", _object_type([*columns, "[other: string]: any"])
    if rules.schema.is_numeric:
        return {"Row": row, "Decision": ("An answer.", _object_type([f"value: {_answer_type(rules)}", *members]))}
    labels = _TYPES[prediction_kind(rules)] if rules.given_names else " | ".join(_labels(rules.schema).values())
    label = "A class.", _in_comment(labels or "never")
    if not rules.is_fixed:
        decision = "An answer.", _object_type([f"label: {_answer_type(rules)}", *members])
        return {"Label": label, "Row": row, "Decision": decision}
    parts = ["label: Label", "probabilities: number[]", *members]
    return {
        "Label": label,
        "Row": row,
        "Decision": ("An answer. Its lists of numbers are in the order of CLASSES.", _object_type(parts)),
    }


def _input_type(feature: Feature) -> str:
    if feature.kind is Kind.ANY:
        return "unknown"
    is_read_from_text = bool(feature.cleaning) and feature.kind in (Kind.NUMBER, Kind.BOOLEAN)
    return f"{_TYPES[feature.kind]}{' | string' if is_read_from_text else ''} | null | undefined"


def _object_type(members: list[str]) -> str:
    return "{\n" + "".join(f"  {each};\n" for each in members) + "}"


def _in_comment(literals: str) -> str:
    """In JSDoc, `*/` ends the comment and `@` starts a tag, inside a string too."""
    return literals.replace("*", "\\u002a").replace("@", "\\u0040")


def _labels(schema: Schema) -> dict[Label, str]:
    if schema.is_numeric:
        return {}
    has_long_labels = any(isinstance(label, int) and abs(label) >= 2**53 for label in schema.classes)
    return {label: f"{literal(label)}n" if has_long_labels else literal(label) for label in schema.classes}


def literal(value: object, kind: Kind = Kind.ANY) -> str:
    if isinstance(value, dict):
        return f"new Map({literal(list(value.items()))})"
    if isinstance(value, tuple | list):
        return f"[{', '.join(literal(each, kind) for each in value)}]"
    if isinstance(value, float) and kind is Kind.DATE:
        return f'"{date_of(value)}"'
    if isinstance(value, float):
        return format_number(value).replace("inf", "Infinity").replace("nan", "NaN")
    # In HTML, `</script` ends the element and `<!--` changes how it ends, inside a string too.
    text = json.dumps(value, ensure_ascii=False).replace("<", "\\u003c")
    return "".join(char if char.isprintable() else f"\\u{{{ord(char):x}}}" for char in text)


def _key(name: str) -> str:
    return name if _PLAIN_NAME.fullmatch(name) else f"[{literal(name)}]"


def _variable(name: str) -> str:
    return f"input.{name}" if _PLAIN_NAME.fullmatch(name) else f"input[{literal(name)}]"


def _operand(schema: Schema, step: Name | Constant) -> str:
    if isinstance(step, Constant):
        return f"dayNumber({literal(step.value, Kind.DATE)})" if step.is_date else literal(step.value)
    return f"dayNumber({_variable(step.name)})" if schema.by_name[step.name].kind is Kind.DATE else _variable(step.name)


def _test(rules: Model, conditions: tuple[Condition, ...], pad: str) -> str:
    inputs, tested = rules.schema.by_name, rules.decision_schema.by_name
    tests = [
        _clause(_variable(each.feature) if each.feature in inputs else "total", tested[each.feature].kind, clause)
        for each in conditions
        for clause in each.clauses
    ]
    line = " && ".join(tests) or "true"
    return line if len(f"{pad}if ({line}) {{") <= LINE_WIDTH else f"\n{pad}    && ".join(tests)


def _clause(variable: str, kind: Kind, clause: Clause) -> str:
    """A missing number is NaN, and other missing values are null. Both fail every order test, as a date is text."""
    missing = f"Number.isNaN({variable})" if kind is Kind.NUMBER else f"{variable} === null"
    present = f"!{missing}" if kind is Kind.NUMBER else f"{variable} !== null"
    operator = clause.comparisons[0].operator
    if operator in ("missing", "present"):
        return missing if operator == "missing" else "true" if clause.or_missing else present
    options = [_comparison(variable, kind, comparison) for comparison in clause.comparisons]
    if operator == "not in":
        return options[0] if clause.or_missing else f"{present} && {options[0]}"
    options = [missing, *options] if clause.or_missing else options
    return options[0] if len(options) == 1 else f"({' || '.join(options)})"


def _comparison(variable: str, kind: Kind, comparison: Comparison) -> str:
    operator, operands = comparison.operator, comparison.operands
    if len(operands) != 1:
        return f"{'!' if operator == 'not in' else ''}{literal(operands, kind)}.includes({variable})"
    sign = {"in": "===", "not in": "!=="}.get(operator, operator)
    return f"{variable} {sign} {literal(operands[0], kind)}"


def run(trial: Trial) -> Iterator[Found]:
    rules = trial.rules
    names = [feature.name for feature in rules.used_features]
    rows = (plain_row(row, rules.schema) for row in trial.rows)
    # Python writes NaN and the infinities as JavaScript does.
    values = json.dumps([[row[name] for name in names] for row in rows], default=str)
    compared = json.dumps(compared_answers(rules))
    program = render(
        "trial.js.j2",
        module=to_javascript(rules),
        names=json.dumps(names),
        rows=values,
        compared=compared,
        places=json.dumps(PLACES),
    )
    yield "JavaScript", {index: tuple(answer) for index, answer in enumerate(run_on_node(program, "the JavaScript"))}
