"""Results go to standard output or a file; everything else goes to standard error."""

import errno
import json
import os
import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO, Protocol, TextIO

from rulec.core.errors import RulecNote
from rulec.core.model import Model
from rulec.core.progress import Progress
from rulec.data.files import file_errors, replacing
from rulec.dsl.pair import save_pair

_QUIET_SECONDS = 1.0


@contextmanager
def _until_closed(stream: TextIO) -> Iterator[None]:
    """A reader that leaves has what it wanted. The command goes on, and its exit code still tells its result."""
    try:
        yield
    except OSError as error:
        is_closed_on_windows = sys.platform == "win32" and error.errno == errno.EINVAL
        if not (isinstance(error, BrokenPipeError) or is_closed_on_windows):
            raise
        # Python would complain again as it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def tell(text: str) -> None:
    with _until_closed(sys.stderr):
        print(text, file=sys.stderr, flush=True)


_tell_once = cache(tell)


def show_warning(message: Warning | str, category: type[Warning], *_: object, **__: object) -> None:
    _tell_once(_remark(message, category))


def _remark(message: Warning | str, category: type[Warning]) -> str:
    return f"{'note' if issubclass(category, RulecNote) else 'warning'}: {message}"


@contextmanager
def remarks_on(path: Path) -> Iterator[None]:
    """Tells the warnings and notes that arise meanwhile under the file's name."""
    with warnings.catch_warnings(record=True) as issued:
        yield
    if remarks := dict.fromkeys(_remark(each.message, each.category) for each in issued):
        tell("\n".join([f"For {path}:", *remarks]))


@contextmanager
def result_stream(output: Path | None) -> Iterator[BinaryIO]:
    if output is not None and str(output) != "-":
        with replacing(output) as stream:
            yield stream
        return
    with file_errors("standard output", "write to"), _until_closed(sys.stdout):
        yield sys.stdout.buffer
        sys.stdout.flush()


def write_result(text: str, output: Path | None) -> None:
    with result_stream(output) as stream:
        stream.write((text.removesuffix("\n") + "\n").encode())


def write_rules(policy: str, model: Model, output: Path | None) -> None:
    """A file gets the evidence beside it, and standard output only the policy."""
    if output is not None and str(output) != "-":
        save_pair(output, policy, model)
        return
    write_result(policy, output)
    if model.provenance:
        tell("note: This is the policy alone. To keep its evidence too, add -o policy.rules.")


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
