"""The command that lays files out, or checks their layout."""

from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from rulec.audit.annotations import Annotation
from rulec.cli import options as shared
from rulec.cli.console import tell, write_result, write_rules
from rulec.cli.gates import Format, rules_files
from rulec.cli.paths import RULES, files_in, is_one_file
from rulec.cli.verdicts import Remark, Status, Verdict, chosen_format, conclude, exit_code, judged, tell_errors
from rulec.core.errors import Diagnostic, RulecError, Span
from rulec.data.files import write_text
from rulec.data.sources.datafile import STANDARD_INPUT
from rulec.dsl.formatter import formatted
from rulec.dsl.loader import parse_file


def fmt(
    rules: Annotated[
        list[Path], Argument(metavar="RULES...", help="With --check or --write, any number of files and folders.")
    ],
    *,
    only_check: Annotated[bool, Option("--check", help="Write nothing; exit with 1 if a file would change.")] = False,
    write: Annotated[bool, Option("--write", "-w", help="Rewrite each file in place.")] = False,
    form: Format = None,
    output: shared.Output = None,
) -> None:
    """Lay a rules file out canonically, keeping its comments and its meaning."""
    if write and (only_check or output):
        raise RulecError("--write goes with neither --check nor -o.")
    if only_check:
        _check_layouts(rules, chosen_format(form, False), output)
    elif form:
        raise RulecError("--format is for what --check finds. Give that too, or leave it out.")
    elif write:
        _rewrite(files_in(rules, RULES))
    elif not is_one_file(rules):
        raise RulecError("Several files, or a folder, need --check or --write.")
    else:
        parsed = parse_file(rules[0])
        if output and parsed.rules.provenance and not parsed.syntax.is_legacy:
            write_rules(formatted(parsed), parsed.rules, output)
        else:
            write_result(formatted(parsed), output)


def _rewrite(files: Sequence[Path]) -> None:
    """If one has a mistake, none is touched."""
    if Path(STANDARD_INPUT) in files:
        raise RulecError("Standard input cannot be rewritten. Leave out --write.")
    parsed = {path: parse_file(path) for path in files}
    for path, text in {path: formatted(each) for path, each in parsed.items()}.items():
        if text != parsed[path].syntax.source.text:
            write_text(path, text)
            tell(f"Formatted {path}.")


def _check_layouts(paths: Sequence[Path], form: str, output: Path | None) -> None:
    verdicts = judged(rules_files(paths, None, output), _check_layout)
    if form != "text" or output:
        conclude(verdicts, form, output, is_alone=False)
    for each in verdicts:
        if each.status is Status.FAILED:
            tell(str(each.report))
    tell_errors(verdicts)
    raise Exit(exit_code(verdicts))


def _check_layout(path: Path) -> Verdict:
    parsed = parse_file(path)
    source, text = parsed.syntax.source, formatted(parsed)
    if text == source.text:
        return Verdict(path, Status.PASSED, Remark(f"{path} is formatted."))
    alike = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(text, source.text, strict=False)))
    advice = "`rulec fmt --write` mends that."
    place = Diagnostic(source, Span(alike, alike), "the layout is not canonical from here on", advice)
    remark = Remark(f"{path} is not formatted. {advice}")
    return Verdict(path, Status.FAILED, remark, [Annotation("not_formatted", "warning", place)])
