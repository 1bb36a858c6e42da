"""Results go to standard output or a file; everything else goes to standard error."""

import json
import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO, Protocol

import typer

from rulec.core.errors import RulecError, RulecNote
from rulec.core.options import Progress
from rulec.data.datafile import STANDARD_INPUT
from rulec.data.files import file_errors, replacing

_QUIET_SECONDS = 1.0


def tell(text: str) -> None:
    print(text, file=sys.stderr)


_tell_once = cache(tell)


def show_warning(message: Warning | str, category: type[Warning], *_: object, **__: object) -> None:
    _tell_once(f"{'note' if issubclass(category, RulecNote) else 'warning'}: {message}")


def refuse_overwriting(output: Path | None, *inputs: Path | str | None) -> None:
    if output is None:
        return
    for given in filter(None, inputs):
        is_same = isinstance(given, Path) and given == output and str(given) != "-"
        with suppress(OSError):
            status = os.fstat(0) if given == STANDARD_INPUT else Path(given).stat()
            is_same = output.is_file() and os.path.samestat(output.stat(), status)
        if is_same:
            raise RulecError(f"The output {output} is also an input, or another output. Write to another file.")


@contextmanager
def result_stream(output: Path | None) -> Iterator[BinaryIO]:
    if output is not None and str(output) != "-":
        with replacing(output) as stream:
            yield stream
        return
    try:
        with file_errors("standard output", "write to"):
            yield sys.stdout.buffer
            sys.stdout.flush()
    except BrokenPipeError:
        # The reader has what it wanted. Python would complain again as it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise typer.Exit from None


def write_result(text: str, output: Path | None) -> None:
    with result_stream(output) as stream:
        stream.write((text.removesuffix("\n") + "\n").encode())


class Report(Protocol):
    def to_dict(self) -> dict[str, Any]: ...


def write_report(report: Report, as_json: bool, output: Path | None) -> None:
    write_result(json.dumps(report.to_dict(), indent=2, default=str) if as_json else str(report), output)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Shows itself on a terminal, once the work has lasted long enough to be worth watching.

    Elsewhere, each scan of an engine gets a line.
    """
    shown_from = time.monotonic() + _QUIET_SECONDS
    with ExitStack() as cleanup:
        bars: list[tuple[Any, Any]] = []

        def report(stage: str, done: float, total: float) -> None:
            if time.monotonic() < shown_from:
                return
            if not sys.stderr.isatty():
                if stage.startswith("Scan"):
                    _tell_once(stage)
                return
            if not bars:
                from rich import console, progress

                bar = cleanup.enter_context(progress.Progress(console=console.Console(stderr=True), transient=True))
                bars.append((bar, bar.add_task(stage)))
            bar, task = bars[0]
            bar.update(task, description=stage, completed=done, total=total)

        yield report
