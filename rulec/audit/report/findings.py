"""All that the report has to say against the rules and the data, in one list, so that its top can count them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from rulec.audit.check import Review
from rulec.audit.monitor.result import Monitoring
from rulec.core.errors import RulecNote, RulecWarning, counted
from rulec.evaluate.evaluation import Evaluation
from rulec.evaluate.number_evaluation import NumberEvaluation

# The rest of a kind go to the end of the report, so that the rules come early.
_LEADING = 3


@dataclass(frozen=True)
class ListedFinding:
    severity: str
    topic: str
    message: str
    advice: str = ""
    rules: Sequence[str] = ()


@dataclass(frozen=True)
class Group:
    """The entries of one severity and topic."""

    anchor: str
    severity: str
    topic: str
    leading: Sequence[ListedFinding]
    further: Sequence[ListedFinding]


@dataclass(frozen=True)
class Findings:
    """The `alarms` are among the `warnings`, whose groups come first."""

    groups: Sequence[Group]
    warnings: int
    alarms: int
    notes: int
    proved: int

    @property
    def long_groups(self) -> list[Group]:
        return [each for each in self.groups if each.further]


def findings_of(
    review: Review, evaluation: Evaluation | NumberEvaluation, drift: Monitoring, remarks: Iterable[RulecWarning]
) -> Findings:
    of_figures = _of_figures(evaluation) if isinstance(evaluation, Evaluation) else _of_means(evaluation)
    found = [*_of_drift(drift), *of_figures, *_of_logic(review), *_of_data(remarks)]
    kinds: dict[tuple[str, str], list[ListedFinding]] = defaultdict(list)
    for entry in sorted(found, key=lambda each: each.severity != "warning"):
        kinds[entry.severity, entry.topic].append(entry)
    groups = [
        Group(f"findings-{number}", *kind, entries[:_LEADING], entries[_LEADING:])
        for number, (kind, entries) in enumerate(kinds.items(), 1)
    ]
    warnings, proved = sum(each.severity == "warning" for each in found), sum(each.is_proved for each in review.proofs)
    return Findings(groups, warnings, len(drift.alarms), len(found) - warnings, proved)


def _of_drift(drift: Monitoring) -> Iterator[ListedFinding]:
    for alarm in drift.alarms:
        rules = [alarm.subject] if alarm.topic in ("share", "rate") else []
        yield ListedFinding("warning", f"drift ({alarm.topic})", alarm.message, rules=rules)


def _of_figures(evaluation: Evaluation) -> Iterator[ListedFinding]:
    short = [each for each in evaluation.rules if each._falls_short]
    for figure, has_interval in (("interval", True), ("estimate", False)):
        if below := [each.id for each in short if bool(each.stated_interval) == has_interval]:
            message = f"{counted(len(below), 'rule is', 'rules are')} clearly below the stated {figure}."
            yield ListedFinding(
                "warning", "accuracy", message, "The whole 95% interval on these rows lies under it.", below
            )


def _of_means(evaluation: NumberEvaluation) -> Iterator[ListedFinding]:
    if side := evaluation.overall.actual_is:
        message = f"The actual mean is {side} the expected one."
        yield ListedFinding("warning", "calibration", message, "Its whole 95% interval on these rows is.")
    if off := [each.name or "" for each in evaluation.rules if each.actual_is and each.stated_interval]:
        message = f"The actual mean of {counted(len(off), 'rule')} is clearly outside the stated interval."
        yield ListedFinding("warning", "calibration", message, "The whole 95% interval on these rows is.", off)


def _of_logic(review: Review) -> Iterator[ListedFinding]:
    for each in review.findings:
        message = f"Line {each.diagnostic.line}: {each.diagnostic.message}."
        yield ListedFinding(each.code.severity, each.code, message, each.diagnostic.help, (each.rule, *each.others))


def _of_data(remarks: Iterable[RulecWarning]) -> Iterator[ListedFinding]:
    for message, remark in {str(each): each for each in remarks}.items():
        yield ListedFinding("note" if isinstance(remark, RulecNote) else "warning", "data", message)
