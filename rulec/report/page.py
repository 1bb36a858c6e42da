"""Fills the report's template."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import version

from rulec.core.errors import counted
from rulec.core.estimate import exact_interval
from rulec.core.layout import cell_text, percent, percent_range
from rulec.core.scorecard import Model, Scorecard
from rulec.core.spelling import setting_line, spell_setting, spell_value
from rulec.emit.dsl import plain_text
from rulec.emit.render import environment
from rulec.evaluate.evaluation import Evaluation, RuleFigures
from rulec.report import case_form
from rulec.report.sentences import phrases
from rulec.review.check import Review


@dataclass(frozen=True)
class Audit:
    """`pruning` is the summary and the trace, where they are known."""

    rules: Model
    evaluation: Evaluation
    review: Review
    data_name: str
    hashes: Mapping[str, str]
    pruning: tuple[str, str] | None


def report_page(audit: Audit) -> str:
    rules, evaluation = audit.rules, audit.evaluation
    total = sum(each.rows for each in evaluation.per_class)
    majority = max(evaluation.per_class, key=lambda each: each.rows)

    def has_drifted(figures: RuleFigures) -> bool:
        low, high = exact_interval(figures.decides, total) or (0, 1)
        return figures.stated_share is not None and not low <= figures.stated_share <= high

    page = environment("rulec.report").get_template("report.html.j2")
    return page.render(
        vars(audit),
        scorecard=plain_text(rules).splitlines() if isinstance(rules, Scorecard) else None,
        settings=[setting_line(name, spell_setting(value)).strip() for name, value in rules.settings.items()],
        majority=majority,
        baseline=majority.rows / total,
        rows_are={"unknown": "possibly training"}.get(evaluation.rows_are, evaluation.rows_are),
        fields=case_form.fields(rules),
        logic=case_form.logic(rules),
        version=version("rulec"),
        has_drifted=has_drifted,
        phrases=phrases,
        spell=spell_value,
        number=cell_text,
        counted=counted,
        percent=percent,
        percent_range=percent_range,
    )
