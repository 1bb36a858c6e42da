"""Reads what explain and the report need, and runs them."""

import hashlib
import math
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from rulec.audit.check import Usage, check
from rulec.audit.check_command import require_known
from rulec.audit.check_promises import Strays
from rulec.audit.check_rows import flagging_on
from rulec.audit.contributions import Contributions, contributions, terms_of_number
from rulec.audit.explain import Explanation, explain
from rulec.audit.monitor.comparison import monitor
from rulec.audit.report.page import Audit, pruning_texts, report_page
from rulec.core.errors import RulecError, collected_remarks, counted, listing, note, shown, suggest
from rulec.core.findings import MIN_RULE_ROWS
from rulec.core.fingerprint import TablePrint, logic_hash
from rulec.core.model import Model, require_first_match
from rulec.core.progress import Progress, no_progress
from rulec.core.ranges import AT_LEAST_ONE
from rulec.core.schema import Feature, Label, Row, Schema, folded
from rulec.data.reader import NO_CONTEXT, Context, Inputs, Labels
from rulec.data.sources.datafile import DataFile
from rulec.data.sources.large import files_for_engine
from rulec.data.sources.memory import MemorySource, as_arrow
from rulec.data.table import UNREAD
from rulec.data.weights import class_position
from rulec.dsl.loader import Parsed
from rulec.engines.labelled import evaluation_on
from rulec.engines.location import located
from rulec.evaluate.accuracy import UnseenAccuracy
from rulec.evaluate.evaluation import Evaluation
from rulec.evaluate.number_evaluation import NumberEvaluation
from rulec.fit.history import History


def explain_row(
    rules: Model,
    given: Mapping[str, Any],
    data: Any,
    number: int | None,
    fixed: Collection[str],
    outcome: object,
    progress: Progress = no_progress,
) -> Explanation | Contributions:
    """The row is row `number` of `data`, if there is any, with the `given` values in place of its own."""
    given, defined = _with_defined(rules, given)
    if derived := [each for each in rules.schema.derived if each.name in given]:
        columns = [each.name for each in rules.schema.behind([derived[0].name]) if not each.derivation]
        raise RulecError(f"{shown(derived[0].name)} is derived, so it takes no value. Give {listing(columns, 30)}.")
    features, row = rules.used_features, defined
    if data is not None:
        row |= _numbered_row(Inputs(data, rules.schema, [f for f in features if f.name not in given | row], {}), number)
    if absent := [each.name for each in features if each.name not in row and each.name not in given]:
        raise RulecError(f"The rules test {listing(absent, 30)}. Give each a value, or an empty one for missing.")
    for feature in (each for each in features if each.name not in row):
        row |= _as_read(rules, feature, {feature.name: given[feature.name]})
        known = {*feature.categories, *rules.mentioned_categories.get(feature.name, ()), None}
        if feature.categories and row[feature.name] not in known:
            advice = suggest(str(row[feature.name]), list(map(str, feature.categories)), "categories")
            note(f"{shown(row[feature.name])} is an unseen category of {shown(feature.name)}. {advice}")
    if rules.schema.is_numeric and not rules.decision_rules:
        if fixed or outcome is not None:
            raise RulecError("No change is searched for where terms give the number. Leave out --fixed and --outcome.")
        return terms_of_number(rules, row)
    if outcome is not None:
        rules.require_fixed("--outcome")
    wanted = None if outcome is None else _wanted(rules.schema, outcome)
    if not (rules.decision_rules or fixed):
        return contributions(rules, row, wanted)
    return explain(
        require_first_match(rules, "--fixed"), row, [_input_name(rules, name) for name in fixed], wanted, progress
    )


def _as_read(rules: Model, feature: Feature, values: Mapping[str, Any]) -> Row:
    source = MemorySource(list(values), 1, [as_arrow([each]) for each in values.values()].__getitem__)
    source.name = "the values given"
    return Inputs(source, rules.schema, [feature], {}).table().as_rows()[0]


def _with_defined(rules: Model, given: Mapping[str, Any]) -> tuple[dict[str, Any], Row]:
    """The values by their inputs' names, and those that SQL works out from columns that are given."""
    by_folded, defined, read = {folded(name): value for name, value in given.items()}, Row(), set[str]()
    for feature in rules.used_features:
        columns = feature.sql.columns if feature.sql and folded(feature.name) not in by_folded else ()
        if named := [name for name in columns if folded(name) in by_folded]:
            if absent := [name for name in columns if name not in named]:
                raise RulecError(f"The input {shown(feature.name)} also reads {listing(absent)}. Give each a value.")
            defined |= _as_read(rules, feature, {name: by_folded[folded(name)] for name in named})
            read |= set(map(folded, named))
    raw = read - set(map(folded, rules.schema.by_name))
    return {_input_name(rules, name): value for name, value in given.items() if folded(name) not in raw}, defined


def _wanted(schema: Schema, outcome: object) -> Label:
    if not schema.is_numeric:
        return schema.classes[class_position(schema, outcome, "a way to reach it")]
    with suppress(ValueError):
        if math.isfinite(number := float(str(outcome))):
            return number
    raise RulecError(f"The target is a number, and {shown(str(outcome))} is not. Give the number to reach, as in 12.5.")


def _input_name(rules: Model, name: str) -> str:
    names = list(rules.schema.by_name)
    found = [each for each in names if each == name] or [each for each in names if folded(each) == folded(name)]
    if len(found) != 1:
        raise RulecError(f"The rules have no input {shown(name)}. {suggest(name, names, 'inputs')}")
    return found[0]


def _numbered_row(inputs: Inputs, number: int | None) -> Row:
    AT_LEAST_ONE.require("row", number)
    passed = 0
    for _, table in inputs.tables():
        if number and number <= passed + table.rows:
            return table.take(np.array([number - passed - 1])).as_rows()[0]
        passed += table.rows
    if number is None and passed == 1:
        return _numbered_row(inputs, 1)
    raise RulecError(f"{inputs.source.name} has {counted(passed, 'row')}. Choose one with --row, counting from 1.")


def report_on(
    parsed: Parsed,
    history: History | None,
    data: Any,
    target: Any,
    weights: Any,
    by: Sequence[str],
    protected: Collection[str],
    progress: Progress = no_progress,
    context: Context = NO_CONTEXT,
    review_cost: float | None = None,
) -> str:
    rules, text, data = parsed.rules, parsed.syntax.source, located(data)
    hashes = {f"Rules ({text.name}), SHA-256": text.sha256 or hashlib.sha256(text.text.encode()).hexdigest()}
    hashes["Logic, SHA-256"] = logic_hash(rules)
    with collected_remarks() as remarks:
        evaluation, rows, source = evaluation_on(
            rules, data, target, weights, by, context, review_cost, is_discreet=True
        )
        require_known(protected, rules, source)
        if isinstance(evaluation, NumberEvaluation):
            has_truth, is_weighted, counts = bool(evaluation.outcome), evaluation.is_weighted, evaluation._usage
        else:
            has_truth, is_weighted = not evaluation.rates, rows.is_weighted
            counts = [(each.matches, each.decides) for each in evaluation.rules]
        drift = monitor(rules, data, target if has_truth and rules.is_fixed else Labels.NONE)
    for file in files_for_engine(data) or [data] if isinstance(data, DataFile) else ():
        hashes[f"Data ({file.name}), SHA-256"] = file._sha256()
    fingerprint = TablePrint.read(rows.fingerprint()).exact
    hashes[f"Data, fingerprint of its {'classes and columns only' if UNREAD in fingerprint else 'values'}"] = (
        fingerprint
    )
    usage = Usage(evaluation.rows, counts)
    if not rules.is_fixed:  # The figures may lack the very rows that get a missing value.
        with collected_remarks():
            every = evaluation_on(rules, data, Labels.NONE, None, ())[0]
        assert isinstance(every, Evaluation)
        usage = Usage(every.rows, [(each.matches, each.decides) for each in every.rules])
    strays = [Strays(rules.schema.by_name[each.name], each.outside) for each in drift.inputs if each.outside]
    review = check(
        parsed, usage, protected=protected, overlaps=False, min_rows=MIN_RULE_ROWS, strays=strays,
        flagging=flagging_on(rules, data, target, weights), progress=progress,
    )  # fmt: skip
    pruning, unseen = pruning_texts(history, rules) if history else None, UnseenAccuracy.of(rules)
    remarks = [*(history._remarks if history else ()), *remarks]
    audit = Audit(
        rules, evaluation, is_weighted, review, source.name, hashes, by, protected, remarks, pruning, unseen, drift
    )
    return report_page(audit)
