"""A difference as GitHub's Markdown, for a comment on a pull request."""

from collections.abc import Iterable

from rulec.audit.diff import Difference
from rulec.formats.markdown import escaped_line, fenced


def difference_markdown(difference: Difference, limit: int | None) -> str:
    """The verdict, the edits and the weaker promises show at once, and the regions on a click."""
    parts = [f"**{escaped_line(difference._verdict())}**"]
    parts += _bullets("What changed:", difference._changes_shown(limit))
    parts += _bullets("The new file promises less:", (each.text for each in difference.weakened))
    if not difference.same:
        money = difference.backtests._money_lines() if difference.backtests else ()
        parts += (
            fenced(each) if "\n" in each else escaped_line(each) for each in map(str, (*money, *difference._effects()))
        )
        if regions := "\n\n".join(difference._regions_shown(limit)):
            parts += ["<details><summary>Where the answers change</summary>", fenced(regions), "</details>"]
    return "\n\n".join(parts)


def _bullets(title: str, items: Iterable[str]) -> list[str]:
    listed = "\n".join("- " + "\\\n  ".join(map(escaped_line, each.splitlines())) for each in items)
    return [title, listed] if listed else []
