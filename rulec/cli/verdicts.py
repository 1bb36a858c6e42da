"""Runs a job on each file, and reports them all as text, JSON, GitHub annotations or SARIF."""

import json
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any, NoReturn

from typer import Exit

from rulec.audit.annotations import Annotation, error_annotations, sarif_log, workflow_command
from rulec.cli.console import Report, remarks_on, tell, write_report, write_result
from rulec.core.errors import RulecError, counted, require_choice

FORMATS = ("text", "json", "github", "sarif")


class Status(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"
    ERROR = "error"


@dataclass(frozen=True)
class Remark:
    """All that there is to say of a file."""

    message: str

    def to_dict(self) -> dict[str, Any]:
        return {"message": self.message}

    def __str__(self) -> str:
        return self.message


@dataclass(frozen=True)
class Verdict:
    path: Path
    status: Status
    report: Report
    annotations: Sequence[Annotation] = ()

    def to_dict(self) -> dict[str, Any]:
        return {"file": str(self.path), "status": self.status.value, **self.report.to_dict()}

    def __str__(self) -> str:
        """An error's message goes to standard error."""
        heading = f"== {self.path}: {self.status}"
        return heading if self.status is Status.ERROR else f"{heading}\n{self.report}"


def chosen_format(name: str | None, as_json: bool, choices: Sequence[str] = FORMATS) -> str:
    if as_json and name not in (None, "json"):
        raise RulecError("Give --json or --format, not both.")
    require_choice("--format", chosen := name or ("json" if as_json else "text"), choices)
    return chosen


def judged(files: Collection[Path], judge: Callable[[Path], Verdict]) -> list[Verdict]:
    """A file that cannot be judged does not hide the findings of the others."""
    verdicts = []
    for path in files:
        with remarks_on(path) if len(files) > 1 else nullcontext():
            try:
                verdict = judge(path)
            except RulecError as error:
                verdict = Verdict(path, Status.ERROR, Remark(str(error)), list(error_annotations(path, error)))
        verdicts.append(verdict)
    return verdicts


def exit_code(verdicts: Sequence[Verdict]) -> int:
    statuses = {each.status for each in verdicts}
    if Status.ERROR in statuses or statuses == {Status.SKIPPED}:
        return 2
    return 1 if Status.FAILED in statuses else 0


def conclude(verdicts: Sequence[Verdict], form: str, output: Path | None, *, is_alone: bool) -> NoReturn:
    """The report of a file that `is_alone` on the command line is the whole result."""
    annotations, code = [each for verdict in verdicts for each in verdict.annotations], exit_code(verdicts)
    if form == "github":
        summary = f"{counted(len(annotations), 'annotation')}." if is_alone else _summary(verdicts)
        write_result("\n".join([*map(workflow_command, annotations), summary]), output)
    elif form == "sarif":
        write_result(json.dumps(sarif_log(annotations, code != 2), indent=2), output)
    elif is_alone and code == 2:
        raise RulecError(str(verdicts[0].report))
    elif is_alone:
        write_report(verdicts[0].report, form == "json", output)
    else:
        write_report(_Listing(verdicts), form == "json", output)
    tell_errors(verdicts)
    if code == 2 and all(each.status is Status.SKIPPED for each in verdicts):
        raise RulecError(str(verdicts[0].report))
    raise Exit(code)


def tell_errors(verdicts: Sequence[Verdict]) -> None:
    for each in verdicts:
        if each.status is Status.ERROR:
            heading = f"For {each.path}:\n" if len(verdicts) > 1 else ""
            tell(f"{heading}error: {each.report}")


@dataclass(frozen=True)
class _Listing:
    verdicts: Sequence[Verdict]

    def to_dict(self) -> dict[str, Any]:
        return {"files": [each.to_dict() for each in self.verdicts]}

    def __str__(self) -> str:
        return "\n\n".join([*map(str, self.verdicts), _summary(self.verdicts)])


def _summary(verdicts: Sequence[Verdict]) -> str:
    counts = Counter(each.status for each in verdicts)
    words = {Status.ERROR: "could not be judged"}
    listed = ", ".join(f"{counts[each]:,} {words.get(each, each)}" for each in Status if counts[each])
    return f"{counted(len(verdicts), 'file')}: {listed}."
