"""An ES module with no dependency, which can also stand inside an HTML script element."""

import json
import re
import subprocess
from collections.abc import Iterator
from functools import partial

from rulec.backends.inputs import arithmetic, input_context
from rulec.backends.render import render
from rulec.backends.trial import Found, Trial, compared_answers
from rulec.core.arithmetic import Constant, Name
from rulec.core.clauses import Clause, Comparison
from rulec.core.errors import RulecError
from rulec.core.layout import LINE_WIDTH
from rulec.core.numbers import format_number
from rulec.core.rules import Condition
from rulec.core.schema import Kind, Schema, date_of, plain_row
from rulec.core.scorecard import FAR, GROUP, NAMED_INPUTS, Model, Scorecard

_PLAIN_NAME = re.compile(r"[A-Za-z]\w*", re.ASCII)  # So never __proto__, which as a plain key sets the prototype.


def to_javascript(rules: Model) -> str:
    schema, features = rules.schema, rules.used_features
    has_long_labels = any(isinstance(label, int) and abs(label) >= 2**53 for label in schema.classes)
    total = rules.total if isinstance(rules, Scorecard) and rules.deciders else None
    return render(
        "module.js.j2" if not isinstance(rules, Scorecard) else "scorecard.js.j2" if total is None else "points.js.j2",
        rules=rules,
        **input_context(rules),
        derived=[(each.name, arithmetic(each, partial(_operand, schema), "finite")) for each in rules.derived_features],
        inputs=[(_key(each.name), f"read{each.kind.title()}", literal(each.name)) for each in features],
        label=lambda label: literal(label) + "n" * has_long_labels,
        literal=literal,
        variable=_variable,
        test=partial(_test, (rules.decisions or rules).schema, total),
        named=NAMED_INPUTS,
        group=GROUP,
        far=FAR,
    )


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


def _test(schema: Schema, total: str | None, conditions: tuple[Condition, ...], pad: str) -> str:
    tests = [
        _clause(
            "total" if each.feature == total else _variable(each.feature), schema.by_name[each.feature].kind, clause
        )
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
    options = [missing] * clause.or_missing + options
    return options[0] if len(options) == 1 else f"({' || '.join(options)})"


def _comparison(variable: str, kind: Kind, comparison: Comparison) -> str:
    operator, operands = comparison.operator, comparison.operands
    if len(operands) != 1:
        return f"{'!' * (operator == 'not in')}{literal(operands, kind)}.includes({variable})"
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
        "trial.js.j2", module=to_javascript(rules), names=json.dumps(names), rows=values, compared=compared
    )
    done = subprocess.run(["node", "--input-type=module"], input=program, capture_output=True, encoding="utf-8")
    if done.returncode:
        raise RulecError(f"Node cannot run the JavaScript: {done.stderr.strip()[-500:]}")
    yield "JavaScript", {index: tuple(answer) for index, answer in enumerate(json.loads(done.stdout))}
