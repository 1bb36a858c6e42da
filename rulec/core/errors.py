"""Errors, warnings and diagnostics that point into a rules file."""

import difflib
import sys
import traceback
import warnings
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, takewhile

_EXCERPT_WIDTH = 100
# Each costs a search for the nearest spelling, and nobody reads more.
MOST_DIAGNOSTICS = 50


class RulecError(ValueError):
    """Bad input. The message says what is wrong, where, and what to do."""


class NotExact(RulecError):
    """A model that rules cannot equal, though they may stand in for it."""


class NotCompilable(RulecError):
    """Rules that one back end cannot express exactly, though others may."""


class RulecWarning(UserWarning):
    """The job went on, but its result may not be what was meant."""


class RulecNote(RulecWarning):
    """A choice that rulec made on the user's behalf."""


_remarks: ContextVar[list[RulecWarning]] = ContextVar("remarks")
_withholds_cells = ContextVar("withholds_cells", default=False)


@contextmanager
def collected_remarks() -> Iterator[list[RulecWarning]]:
    """Keeps each warning and note for a report, less the cells that it quotes, besides issuing it."""
    token = _remarks.set([])
    try:
        yield _remarks.get()
    finally:
        _remarks.reset(token)


@contextmanager
def cells_withheld() -> Iterator[None]:
    """Issues warnings and notes without the cells that they quote, for output that ends up in logs."""
    token = _withholds_cells.set(True)
    try:
        yield
    finally:
        _withholds_cells.reset(token)


def _issue(kind: type[RulecWarning], message: str, quoting: Iterable[str]) -> None:
    discreet = message
    for cells in quoting:
        discreet = discreet.replace(cells, "[withheld]")
    _remarks.get([]).append(kind(discreet))
    remark = kind(discreet if _withholds_cells.get() else message)
    # Python shows the line that a warning comes from, and the caller's own is the one of use.
    modules = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(sys._getframe()))
    warnings.warn(remark, stacklevel=1 + len(list(takewhile(lambda name: name.startswith("rulec."), modules))))


def warn(message: str, *, quoting: Iterable[str] = ()) -> None:
    """`quoting` has the parts of the message that come from the data's cells."""
    _issue(RulecWarning, message, quoting)


def note(message: str, *, quoting: Iterable[str] = ()) -> None:
    _issue(RulecNote, message, quoting)


def nearest(word: str, options: Iterable[str]) -> str | None:
    """The option that `word` most plausibly misspells."""
    folded = {option.casefold(): option for option in options}
    close = difflib.get_close_matches(word.casefold()[:200], folded, n=1)
    return folded[close[0]] if close else None


def is_typo_of(word: str, names: Iterable[str]) -> bool:
    """Whether one letter more, less, changed or moved gives one of the names (symmetric deletion). So `religion` is
    no typo of `region`."""
    shortened = _shortened(word)
    return any(shortened & _shortened(name) for name in names)


def _shortened(word: str) -> set[str]:
    letters = "".join(filter(str.isalnum, word.casefold()))[:200]
    return {letters, *(letters[:at] + letters[at + 1 :] for at in range(len(letters)))} - {""}


def shown(value: object, width: int = 60) -> str:
    """A user's value in a message: quoted, escaped and cut short."""
    return repr(value[:width] + "…" if isinstance(value, str) and len(value) > width else value)


def listing(values: Iterable[object], most: int = 8) -> str:
    items = list(values)
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(shown, items[:most])) + more


def suggest(word: str, options: Sequence[str], what: str) -> str:
    """A sentence that offers the nearest option, or lists them."""
    close = nearest(word, options)
    return f"Did you mean {shown(close)}?" if close is not None else f"The {what} are {listing(options, 12)}."


def require_choice(name: str, value: object, choices: Iterable[str]) -> None:
    options = list(choices)
    if value not in options:
        raise RulecError(f"{name} cannot be {shown(value)}. {suggest(str(value), options, 'choices')}")


def counted(count: float, noun: str, plural: str | None = None) -> str:
    return f"{count:,.12g} {noun if count == 1 else plural or noun + 's'}"


@dataclass(frozen=True, slots=True)
class Span:
    """Character offsets into a text."""

    start: int
    end: int


@dataclass(frozen=True)
class SourceText:
    name: str
    text: str
    sha256: str | None = None  # Of the file's bytes.
    newline: str = "\n"  # How the file ends its lines. In `text`, each ends with a line feed.

    @property
    def as_written(self) -> str:
        return self.text.replace("\n", self.newline)

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *accumulate(len(line) + 1 for line in self.text.split("\n"))]


@dataclass(frozen=True)
class Diagnostic:
    source: SourceText
    span: Span
    message: str
    help: str
    replacement: str | None = None  # What was probably meant in place of the span.

    @property
    def line(self) -> int:
        return bisect_right(self.source.line_starts, self.span.start)

    @property
    def column(self) -> int:
        return self.span.start - self.source.text.rfind("\n", 0, self.span.start)

    def __str__(self) -> str:
        offset = self.column - 1
        skipped = max(0, offset - _EXCERPT_WIDTH // 2) if offset > _EXCERPT_WIDTH else 0
        first = self.span.start - offset + skipped
        excerpt = self.source.text[first : first + 2 * _EXCERPT_WIDTH].partition("\n")[0].rstrip()
        excerpt = "".join(char if char.isprintable() else " " for char in excerpt)
        width = max(1, min(self.span.end - self.span.start, len(excerpt) - offset + skipped))
        margin = " " * len(str(self.line))
        return (
            f"{self.source.name}:{self.line}:{self.column}: {self.message}\n"
            f"  {self.line} | {excerpt}\n"
            f"  {margin} | {' ' * (offset - skipped)}{'^' * width}\n"
            f"  {margin} = {self.help}"
        )


class RulesFileError(RulecError):
    """One or more mistakes in a rules file."""

    def __init__(self, diagnostics: Sequence[Diagnostic]) -> None:
        super().__init__(diagnostics)
        self.diagnostics = tuple(diagnostics)

    def __str__(self) -> str:
        more = ["There may be more, past these."] if len(self.diagnostics) >= MOST_DIAGNOSTICS else []
        return "\n".join([*map(str, self.diagnostics), *more])
