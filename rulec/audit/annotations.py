"""Findings and failures at their lines, as GitHub's workflow commands and as SARIF 2.1.0."""

import os
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import quote

from rulec.core.errors import Diagnostic, RulecError, RulesFileError, SourceText, Span
from rulec.core.findings import Finding

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_GITHUB_LEVELS = {"error": "error", "warning": "warning", "note": "notice"}
_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


@dataclass(frozen=True)
class Annotation:
    """`level` is error, warning or note."""

    code: str
    level: str
    place: Diagnostic

    @classmethod
    def of(cls, finding: Finding) -> "Annotation":
        return cls(finding.code.value, finding.code.severity, finding.diagnostic)

    @property
    def text(self) -> str:
        return f"{self.place.message}\n{self.place.help}".strip()

    @property
    def end(self) -> tuple[int, int]:
        """The line and the column just past it."""
        starts, end = self.place.source.line_starts, self.place.span.end
        line = bisect_right(starts, end)
        return line, end - starts[line - 1] + 1

    @property
    def path(self) -> Path:
        """From the root of the repository, where a code host looks for it, or else from the working folder."""
        path = Path(os.path.realpath(self.place.source.name))
        root = next((each for each in path.parents if os.path.lexists(each / ".git")), Path.cwd())
        return path.relative_to(root) if path.is_relative_to(root) else path


def error_annotations(path: Path, error: RulecError) -> Iterator[Annotation]:
    whole_file = Diagnostic(SourceText(str(path), ""), Span(0, 0), str(error), "")
    for place in error.diagnostics if isinstance(error, RulesFileError) else [whole_file]:
        yield Annotation("invalid_input", "error", place)


def as_errors(findings: Iterable[Finding]) -> Iterator[Annotation]:
    return (replace(Annotation.of(each), level="error") for each in findings)


def workflow_command(annotation: Annotation) -> str:
    place, path, (end_line, end_column) = annotation.place, annotation.path.as_posix(), annotation.end
    properties = {"title": f"rulec {annotation.code}", "file": path, "line": place.line, "endLine": end_line}
    if end_line == place.line:  # GitHub takes columns only within one line.
        properties |= {"col": place.column, "endColumn": end_column}
    listed = ",".join(f"{name}={str(value).translate(_IN_PROPERTY)}" for name, value in properties.items())
    # The job's log shows the message alone.
    message = f"{path}:{place.line}: {annotation.text}".translate(_IN_MESSAGE)
    return f"::{_GITHUB_LEVELS[annotation.level]} {listed}::{message}"


def sarif_log(annotations: Sequence[Annotation], is_complete: bool) -> dict[str, Any]:
    """`is_complete` says whether every file could be judged."""
    from importlib.metadata import version

    codes = sorted({each.code for each in annotations})
    rules = [{"id": code, "shortDescription": {"text": code.replace("_", " ").capitalize()}} for code in codes]
    run = {
        "tool": {"driver": {"name": "rulec", "version": version("rulec"), "rules": rules}},
        "invocations": [{"executionSuccessful": is_complete}],
        "columnKind": "unicodeCodePoints",
        "results": list(map(_sarif_result, annotations)),
    }
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}


def _sarif_result(annotation: Annotation) -> dict[str, Any]:
    place, path, (end_line, end_column) = annotation.place, annotation.path, annotation.end
    uri = path.as_uri() if path.is_absolute() else quote(os.fsencode(path.as_posix()))
    region = {"startLine": place.line, "startColumn": place.column, "endLine": end_line, "endColumn": end_column}
    # In a SARIF message, [text](target) is a link.
    text = annotation.text.replace("[", "\\[").replace("]", "\\]")
    return {
        "ruleId": annotation.code,
        "level": annotation.level,
        "message": {"text": text},
        "locations": [{"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}],
    }
