"""The command that proves assertions, and runs example rows."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from typer import Argument

from rulec.audit import tests
from rulec.audit.annotations import Annotation, as_errors
from rulec.audit.check_promises import assertion_findings
from rulec.cli import options as shared
from rulec.cli.console import progress_bar
from rulec.cli.gates import FILES, Format, rules_files
from rulec.cli.paths import is_one_file, rules_and_table
from rulec.cli.verdicts import Remark, Status, Verdict, chosen_format, conclude, judged
from rulec.core.errors import Diagnostic, Span
from rulec.dsl.loader import Parsed, parse_file


def run_tests(
    arguments: Annotated[
        list[str],
        Argument(
            metavar="RULES... [CASES]",
            help=f"{FILES} Then a table of rows, with the expected answer in the target's column.",
        ),
    ],
    *,
    form: Format = None,
    as_json: shared.Json = False,
    output: shared.Output = None,
    reading: shared.Reading,
) -> None:
    """Prove the assertions, and run example rows. Exits with 0 only if all are proved and all pass."""
    form = chosen_format(form, as_json)
    paths, cases = rules_and_table(arguments)

    def judge(path: Path) -> Verdict:
        parsed = parse_file(path)
        model, table = parsed.with_warnings(), None if cases is None else reading.file(cases)
        try:
            with progress_bar() as progress:
                result = tests.run_tests(model, table, progress)
        except tests.NothingToTest as error:
            return Verdict(path, Status.SKIPPED, Remark(str(error)))
        annotations = [*as_errors(assertion_findings(parsed, result.proofs)), *_failed_cases(parsed, result)]
        return Verdict(path, Status.PASSED if result.passed else Status.FAILED, result, annotations)

    conclude(judged(rules_files(paths, cases, output), judge), form, output, is_alone=is_one_file(paths))


def _failed_cases(parsed: Parsed, result: tests.TestResult) -> Iterator[Annotation]:
    """Each at the rule that decided it, or else at the top of the file."""
    spans: dict[str | None, Span | None] = {rule.id: rule.span for rule in parsed.rules.decision_rules}
    for case in result.failures:
        place = Diagnostic(parsed.syntax.source, spans.get(case.rule) or Span(0, 0), str(case), "")
        yield Annotation("failed_case", "error", place)
