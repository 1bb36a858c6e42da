"""Runs the DMN's FEEL on feelin, under Node. That reads no XML, so its expressions and cells are handed to it."""

import json
import math
from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import Element, fromstring

from rulec.backends.dmn.document import MODEL
from rulec.backends.dmn.feel import Names
from rulec.backends.dmn.writer import written
from rulec.backends.render import render
from rulec.backends.trial import Found, Trial, compared_answers, node_package, run_on_node
from rulec.core.errors import NotCompilable
from rulec.core.schema import Kind, plain_row

_IN_MODEL = {"": MODEL}


def run(trial: Trial) -> Iterator[Found]:
    rules, features = trial.rules, trial.rules.used_features
    if any(each.name in trial.as_text and each.kind not in (Kind.TEXT, Kind.ANY) for each in features):
        return  # The DMN's inputs are typed.
    if any(isinstance(rule.outcome, int) and abs(rule.outcome) > 2**53 for rule in rules.decision_rules):
        raise NotCompilable("feelin, which runs it, cannot hold classes that are such long numbers.")
    names = Names(each.name for each in features)
    rows = (plain_row(row, rules.schema) for row in trial.rows)
    root = fromstring(written(rules, names))
    named = {f"#{each.get('id')}": each.get("name") for each in root}
    job = {
        "decisions": [_decision(each, named) for each in root.iterfind("decision", _IN_MODEL)],
        "inputs": [{"name": names.inputs[each.name], "isDate": each.kind is Kind.DATE} for each in features],
        "rows": [[row[each.name] for each in features] for row in rows],
        "compared": compared_answers(rules),
    }
    # Python writes NaN and the infinities as JavaScript does.
    program = render(
        "dmn_trial.js.j2", feelin=json.dumps(str(node_package("feelin"))), job=json.dumps(job, default=str)
    )
    answers = zip(trial.rows, run_on_node(program, "the DMN"), strict=True)
    given, infinite = rules.given_names, (math.inf, -math.inf)  # FEEL has no such number to give.
    found = {at: tuple(each) for at, (row, each) in enumerate(answers) if all(row[it] not in infinite for it in given)}
    yield "DMN, on feelin", found


def _decision(element: Element, named: dict[str, str | None]) -> dict[str, Any]:
    def texts(parent: Element, path: str) -> list[str | None]:
        return [each.text for each in parent.iterfind(f"{path}/text", _IN_MODEL)]

    return {
        "name": element.get("name"),
        "needs": [named[each.attrib["href"]] for each in element.iterfind("informationRequirement/*", _IN_MODEL)],
        "formula": element.findtext("literalExpression/text", None, _IN_MODEL),
        "columns": texts(element, "decisionTable/input/inputExpression"),
        "outputs": [each.get("name") for each in element.iterfind("decisionTable/output", _IN_MODEL)],
        "rules": [
            {"tests": texts(rule, "inputEntry"), "results": texts(rule, "outputEntry")}
            for rule in element.iterfind("decisionTable/rule", _IN_MODEL)
        ],
    }
