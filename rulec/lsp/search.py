"""The findings that take a search or a proof. It runs in a process of its own, where it cannot slow an answer."""

import asyncio
import multiprocessing
import warnings
from concurrent.futures import Future
from contextlib import suppress
from ctypes import c_int64
from pathlib import Path

from rulec.core.errors import RulecWarning, SourceText
from rulec.core.findings import MIN_RULE_ROWS, Finding
from rulec.lsp.document import parse_unsaved

_wanted: c_int64  # In the worker: the number of the one search whose answer is awaited.


class _Outdated(Exception):
    """Ends the search of a text that has changed since."""


class Searcher:
    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._wanted, self._turn = context.RawValue(c_int64, 0), asyncio.Lock()
        self._pool = context.Pool(1, _start, (self._wanted,))

    async def findings(self, source: SourceText, path: Path | None) -> tuple[Finding, ...]:
        """If this is cancelled, the search stops at its next rule or assertion."""
        async with self._turn:
            answer: Future[tuple[Finding, ...]] = Future()
            answer.set_running_or_notify_cancel()
            job = (source, path, self._wanted.value)
            self._pool.apply_async(_search, job, callback=answer.set_result, error_callback=answer.set_exception)
            try:
                return await asyncio.wrap_future(answer)
            finally:
                self._wanted.value += 1

    def close(self) -> None:
        self._pool.terminate()


def _start(wanted: c_int64) -> None:
    global _wanted
    _wanted = wanted
    warnings.simplefilter("ignore", RulecWarning)  # The server has told them.


def _search(source: SourceText, path: Path | None, number: int) -> tuple[Finding, ...]:
    from rulec.audit.check import check  # Only the worker needs the solver.

    def progress(*_: object) -> None:
        if _wanted.value != number:
            raise _Outdated

    with suppress(_Outdated):
        progress()
        parsed = parse_unsaved(source, path)
        return check(parsed, None, protected=(), overlaps=False, min_rows=MIN_RULE_ROWS, progress=progress).findings
    return ()
