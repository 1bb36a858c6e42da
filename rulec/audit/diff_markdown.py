"""A difference as GitHub's Markdown, for a comment on a pull request."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from rulec.audit.diff import Difference
from rulec.core.errors import counted
from rulec.formats.markdown import escaped_line, fenced

_MOST_CHARACTERS = 65_000  # GitHub refuses a comment of over 65,536.
_GAP = "\n\n"
_SEE_THE_REST = "`rulec diff` prints the rest, which does not fit in a comment."


class Section(NamedTuple):
    verdict: str
    details: str = ""


def comment(sections: Sequence[Section]) -> str:
    """Every verdict comes before any details, and those are kept or left out whole, the shortest first."""
    parts = [_joined([each.verdict, _SEE_THE_REST if each.details else ""]) for each in sections]
    room = _MOST_CHARACTERS
    for at, part in enumerate(parts):
        room -= len(part) + len(_GAP)
        if room < 0:
            return _joined([*parts[:at], f"**Not shown: {counted(len(parts) - at, 'file')}.** {_SEE_THE_REST}"])
    for at, section in sorted(enumerate(sections), key=lambda each: len(each[1].details)):
        whole = _joined(section)
        if (growth := len(whole) - len(parts[at])) <= room:
            parts[at], room = whole, room - growth
    return _joined(parts)


def difference_section(difference: Difference, limit: int | None) -> Section:
    """The verdict, the edits and the weaker promises show at once, and the regions on a click."""
    verdict = difference._verdict()
    if difference.weakened and not difference.same:
        verdict += " Promises are weaker too."
    parts = _bullets("What changed:", difference._changes_shown(limit))
    parts += _bullets("The new file promises less:", (each.text for each in difference.weakened))
    if not difference.same:
        money = difference.backtests._money_lines() if difference.backtests else ()
        effects = map(str, (*money, *difference._effects()))
        parts += (fenced(each) if "\n" in each else escaped_line(each) for each in effects)
        if regions := _joined(difference._regions_shown(limit)):
            parts.append(folded("Where the answers change", regions))
    return Section(f"**{escaped_line(verdict)}**", _joined(parts))


def folded(title: str, text: str) -> str:
    return _joined([f"<details><summary>{title}</summary>", fenced(text), "</details>"])


def _joined(parts: Iterable[str]) -> str:
    return _GAP.join(filter(None, parts))


def _bullets(title: str, items: Iterable[str]) -> list[str]:
    listed = "\n".join("- " + "\\\n  ".join(map(escaped_line, each.splitlines())) for each in items)
    return [title, listed] if listed else []
