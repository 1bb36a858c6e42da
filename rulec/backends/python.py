"""A Python module that needs no installed package."""

import keyword
import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from rulec.backends.bands import scaled_shares
from rulec.backends.inputs import arithmetic, input_context
from rulec.backends.links import COMPUTATIONS, takes_exp
from rulec.backends.render import render
from rulec.backends.trial import Answer, Found, Trial, compared_answers, has_probabilities, prediction_kind
from rulec.core.arithmetic import Constant, Name
from rulec.core.clauses import Clause, Comparison
from rulec.core.errors import RulecError
from rulec.core.layout import LINE_WIDTH
from rulec.core.model import Link, Model
from rulec.core.numbers import format_number
from rulec.core.outcomes import ValueOf
from rulec.core.reasons import DIRECTIONS, DOWN, MOST_REASONS, PLACES, UP, ReasonTable
from rulec.core.rules import Condition, Rule, RuleList
from rulec.core.schema import Feature, Kind, Schema, date_of, plain_row
from rulec.core.terms import FAR, GROUP, MOST_EXPONENT, Normal, Slope
from rulec.dsl.printer import quoted
from rulec.solver import nesting

# The names that `decide` uses for itself.
_TAKEN = frozenset({"row", "date", "isnan", "nan", "float", "type", "cell", "DECISIONS"})
_TYPES = {Kind.NUMBER: "float", Kind.TEXT: "str | None", Kind.BOOLEAN: "bool | None", Kind.DATE: "date | None",
          Kind.ANY: "object"}  # fmt: skip
_DEPTH = 40  # Python takes 100 levels of indentation.


def literal(value: object, kind: Kind = Kind.ANY) -> str:
    if isinstance(value, tuple):
        return _tuple(list(map(literal, value)))
    if isinstance(value, dict):
        return "{" + ", ".join(f"{literal(key)}: {literal(each)}" for key, each in value.items()) + "}"
    if isinstance(value, str):
        return quoted(value)
    if isinstance(value, float) and kind is Kind.DATE:
        day = date_of(value)
        return f"date({day.year}, {day.month}, {day.day})"
    if isinstance(value, float):
        # Python compares an integer literal exactly, and from 2**53 on the shortest digits are not exact.
        return format_number(value) if abs(value) < 2**53 else repr(value).replace("inf", "1e999")
    return repr(value)


def _class_awards(card: Model) -> list[list[str]]:
    return [list(map(repr, term.points)) for term in card.lists]


def _number_awards(card: Model) -> list[list[str]]:
    return [list(map(repr, term.numbers)) for term in card.lists]


def _whole_awards(card: Model) -> list[list[str]]:
    ranks = ReasonTable.of(card).ranks
    return [
        list(map("Award({}, up={}, down={})".format, term.amounts, ranks[UP][at], ranks[DOWN][at]))
        for at, term in enumerate(card.lists)
    ]


def _explained(card: Model, results: list[str]) -> dict[str, object]:
    table = ReasonTable.of(card)
    return {
        "results": [
            f'_explained({each}, awards, "{DIRECTIONS[way]}")' if way else f"{each}._replace(reasons=(REASONS[{own}],))"
            for each, way, own in zip(results, table.directions, table.own, strict=True)
        ],
        "reasons": table.reasons,
        "named": MOST_REASONS,
    }


class _PythonLink(NamedTuple):
    """What a link puts into the module."""

    part: str  # The template that fills the module's blocks.
    weights: str = ""  # To which the probabilities are proportional.
    from_math: tuple[str, ...] = ()
    award_type: str = "Points"
    awards: Callable[[Model], list[list[str]]] = _class_awards  # By list and line.
    result: str = "DECISIONS[{id}]"  # What a rule that decides returns.
    taken: frozenset[str] = _TAKEN


_LINKS = {
    Link.NONE: _PythonLink("first_match"),
    Link.POINTS: _PythonLink(
        "total",
        award_type="Award",
        awards=_whole_awards,
        result="Decision({arguments}, total=total)",
        taken=_TAKEN | {"awards", "total", "score", "sum", "list", "Award", "Decision", "REASONS"},
    ),
    Link.SOFTMAX: _PythonLink("highest", "[exp(total - totals[best]) for total in totals]", from_math=("exp",)),
    Link.SHARE: _PythonLink("highest", "totals if any(totals) else [1.0] * len(totals)"),
    **{
        link: _PythonLink("computed", "", ("exp",) if takes_exp(link) else (), "float", _number_awards)
        for link in COMPUTATIONS
    },
}


def to_python(rules: Model, *, nested: bool = False) -> str:
    features, link = rules.used_features, _LINKS[rules.link]
    classes = rules.schema.classes if has_probabilities(rules) else ()
    variables, context = _variables((*features, *rules.derived_features), link.taken), input_context(rules)
    operand = partial(_operand, rules.schema, variables)
    derived = [
        (variables[each.name], arithmetic(each, operand, "_finite", "({} or nan)")) for each in rules.derived_features
    ]
    test = partial(_test, rules.decision_schema, {rules.total: "total"} | variables)
    from_math = list(link.from_math)
    if derived:
        from_math.append("isfinite")
    if derived or "number" in context["kinds"]:
        from_math += ["isnan", "nan"]
    elif any("isnan" in test(band.conditions, "") for band in rules.bands):
        from_math.append("isnan")
    return render(
        f"{link.part}.py.j2",
        **context,
        **_terms(rules, link, variables, nested),
        **_decision(rules, link, variables, nested),
        target=literal(rules.schema.target.name),
        answer="value" if rules.schema.is_numeric else "label",
        label_type=_label_type(rules) + ("" if rules.is_fixed else " | None"),
        classes=classes and _tuple([literal(label) for label in classes]),
        ranked=None if rules.ranked is None else literal(rules.ranked),
        scale=rules.scale,
        literal=literal,
        derived=derived,
        from_math=from_math,
        inputs=[(variables[each.name], _read(each, nested)) for each in features],
        test=test,
    )


def _label_type(rules: Model) -> str:
    if rules.schema.is_numeric:
        return "float"
    return {Kind.NUMBER: "int", Kind.TEXT: "str", Kind.BOOLEAN: "bool"}[prediction_kind(rules)]


def _read(feature: Feature, is_inlined: bool) -> str:
    """Reading every input takes most of the nested form's time, so there a float is spared the call."""
    name = literal(feature.name)
    if is_inlined and feature.kind is Kind.NUMBER and not feature.cleaning.missing_numbers:
        return f"cell if type(cell := row[{name}]) is float else _number(cell, {name})"
    return f"_{feature.kind}(row[{name}], {name})"


def _operand(schema: Schema, variables: dict[str, str], step: Name | Constant) -> str:
    if isinstance(step, Constant):
        return f"_day({literal(step.value, Kind.DATE)})" if step.is_date else repr(step.value)
    return f"_day({variables[step.name]})" if schema.by_name[step.name].kind is Kind.DATE else variables[step.name]


def _branches(rules: RuleList, nested: bool) -> nesting.Block:
    return nesting.nested(rules, _DEPTH) if nested else nesting.flat(rules)


def _terms(card: Model, link: _PythonLink, variables: dict[str, str], nested: bool) -> dict[str, object]:
    calls, lists, awards = [], [], iter(link.awards(card))
    for number, term in enumerate(card.terms, 1):
        if isinstance(term, Normal):
            calls.append(f"_normal({variables[term.feature]}, {', '.join(map(repr, term.curves))})")
            continue
        if isinstance(term, Slope):
            calls.append(_slope(term, variables[term.feature], card.schema))
            continue
        rules = term.as_list(card.schema)
        used = [(variables[each.name], _TYPES[each.kind]) for each in rules.tested_features]
        calls.append(f"_list_{number}({', '.join(name for name, _ in used)})")
        signature = f"_list_{number}({', '.join(map(': '.join, used))})"
        lists.append((signature, literal(term.id), _branches(rules, nested), next(awards)))
    return {
        "calls": calls,
        "lists": lists,
        "award_type": link.award_type,
        "has_slopes": bool(card.slopes),
        "has_normals": any(isinstance(term, Normal) for term in card.terms),
        "computation": COMPUTATIONS.get(card.link),
        "exp": f"exp(min(max({{}}, {-MOST_EXPONENT}), {MOST_EXPONENT}))".format,
        "group": GROUP,
        "far": FAR,
    }


def _slope(term: Slope, variable: str, schema: Schema) -> str:
    if schema.by_name[term.feature].kind is Kind.DATE:
        variable = f"_day({variable}) - _day({literal(0.0, Kind.DATE)})"
    units = f"_units({variable}, {term.low}, {term.high}, {term.origin})"
    if schema.is_numeric:
        return f"{dict(term.points).get(0, 0.0)} * {units}"
    return _tuple([f"({index}, {points} * {units})" for index, points in term.points])


def _decision(rules: Model, link: _PythonLink, variables: dict[str, str], nested: bool) -> dict[str, object]:
    if rules.link in COMPUTATIONS:
        return {}
    if not rules.decision_rules:
        return {"precedence": tuple(rules.precedence), "weights": link.weights}
    decisions = [
        {
            "id": literal(rule.id),
            "arguments": _arguments(rule, rules),
        }
        for rule in rules.decision_rules
    ]
    results = list(map(link.result.format_map, decisions))
    for at, rule in enumerate(rules.decision_rules):
        if isinstance(rule.outcome, ValueOf):
            own = variables[rule.outcome.name]
            given = f"value=None if isnan({own}) else {own}" if rules.schema.is_numeric else f"label={own}"
            results[at] += f"._replace({given})"
    return {
        "decisions": decisions,
        "results": results,
        "root": _branches(rules.decision_list, nested),
        **(_explained(rules, results) if rules.has_total else {}),
    }


def _tuple(items: list[str]) -> str:
    return f"({items[0]},)" if len(items) == 1 else f"({', '.join(items)})"


def _arguments(rule: Rule, model: Model) -> str:
    if not has_probabilities(model):
        outcome = repr(float(rule.label)) if rule.gives_number else literal(rule.label if rule.is_fixed else None)
        reason = [] if rule.reason is None else [literal(rule.reason)]
        return ", ".join([outcome, literal(rule.id), *reason])
    shares = [repr(each).replace("nan", 'float("nan")') for each in rule.probabilities(model.schema.classes)]
    if model.is_scaled(rule):
        shares = scaled_shares(model, rule, "score")
    arguments = [literal(rule.outcome), literal(rule.id), _tuple(shares)]
    if model.ranked is not None or rule.reason is not None:
        arguments.append(literal(rule.reason))
    if model.ranked is not None:
        arguments.append(f"score={rule.score.value!r}" if rule.score else "score=score")
    return ", ".join(arguments)


def _variables(features: tuple[Feature, ...], reserved: frozenset[str]) -> dict[str, str]:
    taken, variables = set(reserved), {}
    for feature in features:
        # Python normalises identifiers, so two spellings that differ only before that are one variable.
        stem = re.sub(r"\W+", "_", unicodedata.normalize("NFKC", feature.name)).strip("_")
        stem = stem if stem.isidentifier() else f"column_{stem}" if f"_{stem}".isidentifier() else "column"
        name, number = stem, 1
        while name in taken or keyword.iskeyword(name):
            number += 1
            name = f"{stem}_{number}"
        taken.add(name)
        variables[feature.name] = name
    return variables


def _test(schema: Schema, values: dict[str, str], conditions: tuple[Condition, ...], pad: str) -> str:
    tests = [
        _clause(values[each.feature], schema.by_name[each.feature].kind, clause)
        for each in conditions
        for clause in each.clauses
    ]
    line = " and ".join(tests)
    return line if len(pad + line) + 4 <= LINE_WIDTH else f"(\n{pad}    " + f"\n{pad}    and ".join(tests) + f"\n{pad})"


def _clause(variable: str, kind: Kind, clause: Clause) -> str:
    """A missing number is NaN, which fails every order test by itself. Other missing values are None."""
    missing = f"isnan({variable})" if kind is Kind.NUMBER else f"{variable} is None"
    present = f"not isnan({variable})" if kind is Kind.NUMBER else f"{variable} is not None"
    operator = clause.comparisons[0].operator
    if operator in ("missing", "present"):
        return missing if operator == "missing" else "True" if clause.or_missing else present
    options = [_comparison(variable, kind, comparison) for comparison in clause.comparisons]
    if operator == "not in":
        return options[0] if clause.or_missing else f"{present} and {options[0]}"
    options = [missing, *options] if clause.or_missing else options
    text = options[0] if len(options) == 1 else f"({' or '.join(options)})"
    return f"{present} and {text}" if kind is Kind.DATE and operator != "in" and not clause.or_missing else text


def _comparison(variable: str, kind: Kind, comparison: Comparison) -> str:
    operands = [literal(operand, kind) for operand in comparison.operands]
    if len(operands) != 1:
        return f"{variable} {comparison.operator} " + ("{" + ", ".join(operands) + "}" if operands else "()")
    sign = {"in": "is" if kind is Kind.BOOLEAN else "==", "not in": "!="}.get(comparison.operator, comparison.operator)
    return f"{variable} {sign} {operands[0]}"


def run(trial: Trial) -> Iterator[Found]:
    rules, own = trial.rules, trial.own
    modules = [own] if own else [("Python", to_python(rules)), ("Python, nested", to_python(rules, nested=True))]
    rows = [plain_row(row, rules.schema) for row in trial.rows]
    for (name, source), skipped in zip(modules, (trial.unpaid, frozenset[int]()), strict=False):
        module: dict[str, Any] = {"__name__": "emitted"}
        try:
            exec(compile(source, name, "exec"), module)
            # A deployed module needs only predict. One that was emitted for a ranked file is asked for its score too.
            is_whole = not own or (rules.ranked is not None and {"decide", "CLASSES"} <= module.keys())
            names = compared_answers(rules)
            found = {
                at: _answer(module, row, names if is_whole else ()) for at, row in enumerate(rows) if at not in skipped
            }
        except Exception as error:
            raise RulecError(f"Cannot run predict(row) of {name}: {type(error).__name__}: {error}") from None
        yield name, found


def _answer(module: dict[str, Any], row: object, names: tuple[str, ...]) -> Answer:
    """With no `names`, the prediction alone."""
    try:
        label = module["predict"](row)
    except ValueError as error:
        return (f"an error: {error}",)
    if not names:
        return (label,)
    decision = module["decide"](row)
    own = {"prediction": label}
    if "probability" in names:
        probability = decision.probabilities[module["CLASSES"].index(label)]
        own["probability"] = None if probability != probability else probability
    for place, reason in zip(PLACES, getattr(decision, "reasons", ()), strict=False):
        own.update(zip(place, reason, strict=True))
    return tuple(own[name] if name in own else getattr(decision, name, None) for name in names)
