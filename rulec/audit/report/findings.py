"""All that the report has to say against the rules and the data, in one list, so that its top can count them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from rulec.audit.check import Review
from rulec.audit.monitor.result import Monitoring
from rulec.core.errors import RulecNote, RulecWarning, counted
from rulec.evaluate.evaluation import Evaluation


@dataclass(frozen=True)
class Entry:
    severity: str
    topic: str
    message: str
    advice: str = ""
    rules: Sequence[str] = ()


def entries(review: Review, evaluation: Evaluation, drift: Monitoring, remarks: Iterable[RulecWarning]) -> list[Entry]:
    """Warnings first."""
    found = [*_of_figures(evaluation, drift), *_of_logic(review), *_of_data(remarks)]
    return sorted(found, key=lambda each: each.severity != "warning")


def _of_figures(evaluation: Evaluation, drift: Monitoring) -> Iterator[Entry]:
    for alarm in (each for each in drift.alarms if each.topic in ("missing", "unseen", "spread", "answers", "classes")):
        yield Entry("warning", "drift", alarm.message)
    if moved := [each.id for each in drift.rules if each.moved]:
        message = f"The share of rows has moved for {len(moved):,} of {counted(len(drift.rules), 'rule')}."
        yield Entry("warning", "drift", message, "These rows differ from those behind the stated figures.", moved)
    short = [each for each in evaluation.rules if each.falls_short]
    for figure, has_interval in (("interval", True), ("estimate", False)):
        if below := [each.id for each in short if bool(each.stated_interval) == has_interval]:
            message = f"{counted(len(below), 'rule is', 'rules are')} clearly below the stated {figure}."
            yield Entry("warning", "accuracy", message, "The whole 95% interval on these rows lies under it.", below)


def _of_logic(review: Review) -> Iterator[Entry]:
    for each in review.findings:
        message = f"Line {each.diagnostic.line}: {each.diagnostic.message}."
        yield Entry(each.code.severity, each.code, message, each.diagnostic.help, (each.rule, *each.others))


def _of_data(remarks: Iterable[RulecWarning]) -> Iterator[Entry]:
    for message, remark in {str(each): each for each in remarks}.items():
        yield Entry("note" if isinstance(remark, RulecNote) else "warning", "data", message)
