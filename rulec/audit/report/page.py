"""Fills the report's templates."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version

from rulec.audit.check import Review
from rulec.audit.report import case_form
from rulec.audit.report.findings import drift_of, entries
from rulec.audit.report.grid import column_blocks
from rulec.audit.report.sentences import isolated, name_text, tests_text, value_text
from rulec.audit.report.verdict import ROWS_ARE, verdict_on
from rulec.backends.javascript import to_javascript
from rulec.backends.render import environment
from rulec.core.errors import RulecWarning, counted
from rulec.core.estimate import ESTIMATE_CAVEAT
from rulec.core.layout import cell_text, percent, percent_range
from rulec.core.numbers import format_number
from rulec.core.scorecard import Model, Scorecard
from rulec.core.spelling import setting_line, spell_setting, spell_value
from rulec.data.sources.source import folded
from rulec.evaluate.accuracy import UnseenAccuracy
from rulec.evaluate.evaluation import Evaluation

_HELPERS = {
    "column_blocks": column_blocks,
    "counted": counted,
    "estimate_caveat": ESTIMATE_CAVEAT,
    "exact": format_number,
    "isolated": isolated,
    "name_text": name_text,
    "number": cell_text,
    "percent": percent,
    "percent_range": percent_range,
    "spell": spell_value,
    "tests_text": tests_text,
    "value_text": value_text,
}


@dataclass(frozen=True)
class Audit:
    """`hashes` starts with that of the rules. `pruning` is the summary and the trace, where they are known."""

    rules: Model
    evaluation: Evaluation
    review: Review
    data_name: str
    hashes: Mapping[str, str]
    protected: Collection[str]
    remarks: Sequence[RulecWarning]
    pruning: tuple[str, str] | None
    unseen: UnseenAccuracy | None


def report_page(audit: Audit) -> str:
    rules, evaluation = audit.rules, audit.evaluation
    drift = drift_of(rules.deciders, evaluation)
    tested = {folded(each.name) for each in rules.used_features}
    includes_holdout = evaluation.rows_are == "training" and "holdout" in rules.settings
    anchors = {rule.id: f"rule-{number}" for number, rule in enumerate(rules.with_default, 1)}
    page = environment("rulec.audit.report").get_template("report.html.j2", globals=_HELPERS)
    return page.render(
        vars(audit),
        is_scorecard=isinstance(rules, Scorecard),
        verdict=verdict_on(evaluation, rules.schema, audit.unseen),
        rows_are="training and held-out" if includes_holdout else ROWS_ARE[evaluation.rows_are],
        findings=entries(audit.review, evaluation, drift, audit.remarks),
        drift=drift,
        untested=[name for name in audit.protected if folded(name) not in tested],
        anchors=anchors,
        settings=[setting_line(name, spell_setting(value)).strip() for name, value in rules.settings.items()],
        wording=case_form.wording(rules, anchors),
        javascript=to_javascript(rules),
        version=version("rulec"),
    )
