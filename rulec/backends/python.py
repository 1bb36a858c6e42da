"""A Python module that needs no installed package."""

import keyword
import re
import unicodedata
from collections.abc import Iterator
from functools import partial
from typing import Any

from rulec.analysis import nesting
from rulec.backends.render import render
from rulec.backends.trial import Answer, Found, Trial, full_answer
from rulec.core.clauses import Clause, Comparison
from rulec.core.errors import RulecError
from rulec.core.layout import LINE_WIDTH
from rulec.core.numbers import format_number
from rulec.core.rules import Condition, Expected, Rule
from rulec.core.schema import Feature, Kind, Label, Schema, Value, date_of, plain_row
from rulec.core.scorecard import FAR, GROUP, Model, Normal, Scorecard
from rulec.core.spelling import quoted

# The names that `decide` uses for itself.
_TAKEN = frozenset({"row", "date", "isnan", "float", "decide", "DECISIONS", "TypeError"})
_TYPES = {Kind.NUMBER: "float", Kind.TEXT: "str | None", Kind.BOOLEAN: "bool | None", Kind.DATE: "date | None",
          Kind.ANY: "object"}  # fmt: skip
_DEPTH = 40  # Python takes 100 levels of indentation.


def literal(value: Value | Label | None, kind: Kind = Kind.ANY) -> str:
    if isinstance(value, str):
        return quoted(value)
    if isinstance(value, float) and kind is Kind.DATE:
        day = date_of(value)
        return f"date({day.year}, {day.month}, {day.day})"
    if isinstance(value, float):
        # Python compares an integer literal exactly, and from 2**53 on the shortest digits are not exact.
        return format_number(value) if abs(value) < 2**53 else repr(value)
    return repr(value)


def to_python(rules: Model, *, nested: bool = False) -> str:
    features, classes = rules.used_features, rules.schema.classes
    variables, kinds = _variables(features), {feature.kind.value for feature in features}
    from_math = ["isnan", "nan"] * ("number" in kinds)
    fill = partial(
        render,
        target=literal(rules.schema.target),
        label_type=type(classes[0]).__name__,
        classes=_tuple([literal(label) for label in classes]),
        kinds=kinds,
        from_math=from_math,
        inputs=[(variables[feature.name], feature.kind.value, literal(feature.name)) for feature in features],
        test=partial(_test, rules.schema, variables),
    )
    if isinstance(rules, Scorecard):
        from_math = ["exp"] * (rules.link == "softmax") + from_math
        return fill("scorecard.py.j2", from_math=from_math, **_terms(rules, variables, nested))
    if nested:
        # A row meets few tests, so converting at each costs less than converting every input first.
        # A date is tested against None and then compared, which a type checker follows only on a variable.
        values = variables | {
            each.name: f"{'float' if each.kind is Kind.NUMBER else '_' + each.kind}({variables[each.name]})"
            for each in features
            if each.kind is not Kind.DATE
        }
        fill = partial(fill, test=partial(_test, rules.schema, values))
    return fill(
        "module.py.j2",
        decisions=[_decision(rule, classes) for rule in rules.with_default],
        results=[f"DECISIONS[{literal(rule.id)}]" for rule in rules.with_default],
        nest=nested,
        root=nesting.nested(rules, _DEPTH) if nested else nesting.flat(rules),
    )


def _terms(card: Scorecard, variables: dict[str, str], nested: bool) -> dict[str, object]:
    calls, lists = [], []
    for number, term in enumerate(card.terms, 1):
        if isinstance(term, Normal):
            calls.append(f"_normal({variables[term.feature]}, {', '.join(map(repr, term.curves))})")
            continue
        rules = term.as_list(card.schema)
        used = [(variables[each.name], _TYPES[each.kind]) for each in rules.used_features]
        calls.append(f"_list_{number}({', '.join(name for name, _ in used)})")
        signature = f"_list_{number}({', '.join(map(': '.join, used))})"
        root = nesting.nested(rules, _DEPTH) if nested else nesting.flat(rules)
        lists.append((signature, literal(term.id), root, list(map(repr, term.points))))
    precedence = tuple(card.precedence)
    return {"calls": calls, "lists": lists, "precedence": precedence, "link": card.link, "group": GROUP, "far": FAR}


def _tuple(items: list[str]) -> str:
    return f"({', '.join(items)}{',' * (len(items) == 1)})"


def _decision(rule: Rule, classes: tuple[Label, ...]) -> tuple[str, str, Expected | None]:
    arguments = [literal(rule.outcome), literal(rule.id), _tuple([repr(each) for each in rule.probabilities(classes)])]
    return literal(rule.id), ", ".join(arguments + [literal(rule.reason)] * (rule.reason is not None)), rule.stated


def _variables(features: tuple[Feature, ...]) -> dict[str, str]:
    taken, variables = set(_TAKEN), {}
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
    options = [missing] * clause.or_missing + options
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
    for name, source in modules:
        module: dict[str, Any] = {"__name__": "emitted"}
        try:
            exec(compile(source, name, "exec"), module)
            found = [(module["predict"](row),) if own else _answer(module, row) for row in rows]
        except Exception as error:
            raise RulecError(f"Cannot run predict(row) of {name}: {type(error).__name__}: {error}") from None
        yield name, dict(enumerate(found))


def _answer(module: dict[str, Any], row: object) -> Answer:
    label, decision = module["predict"](row), module["decide"](row)
    return full_answer(label, getattr(decision, "rule", None), decision.probabilities[module["CLASSES"].index(label)])
