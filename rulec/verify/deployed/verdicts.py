"""What is known of each thing that deployed code returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from textwrap import indent
from typing import Literal

from rulec.core.errors import listing, shown
from rulec.core.layout import Block, Grid
from rulec.verify.cases import Mismatch

Status = Literal["proved", "conditional", "differs", "sampled", "unchecked"]
NO_ROW = "no row"
_DROPPED = "the query's WHERE drops this row, but the rules answer it"
_WORDS = {
    "proved": "proved equal",
    "conditional": "equal on a condition",
    "differs": "differs",
    "sampled": "only sampled",
    "unchecked": "not checked",
}


@dataclass(frozen=True)
class Verdict:
    """`why` says what stood in the way of a proof. An `example` is a row that the proof found.

    `column` is given for a second column of the same answer.
    """

    returns: str
    status: Status
    why: str | None = None
    example: Mismatch | None = None
    column: str | None = None
    language: Literal["SQL", "Python"] = "SQL"

    @property
    def _subject(self) -> str:
        return f"{self.returns} as {shown(self.column)}" if self.column else self.returns


def verdict_blocks(verdicts: Sequence[Verdict], assumptions: Sequence[str]) -> list[Block]:
    parts: list[Block] = [
        Grid([f"the {language}'s", "result"], [[each._subject, _WORDS[each.status]] for each in group], 2)
        for language, group in groupby(verdicts, lambda each: each.language)
    ]
    rows: dict[str, list[str]] = {}
    obstacles: dict[str, list[str]] = {}
    for each in verdicts:
        if row := each.example:
            said = f"{each._subject}: the SQL gives {listing(row.found)}, but the rules say {listing(row.expected)}"
            rows.setdefault(row.row, []).append(_DROPPED if row.found == (NO_ROW,) else said)
        elif each.why:
            obstacles.setdefault(each.why, []).append(each._subject)
    parts += [f"For {row}\n" + indent("\n".join(dict.fromkeys(lines)), "  ") for row, lines in rows.items()]
    parts += [f"No proof for {', '.join(things)}:\n{indent(why, '  ')}" for why, things in obstacles.items()]
    if assumptions and any(each.status in ("proved", "conditional") for each in verdicts):
        parts.append("\n  ".join(["The SQL does not guard against everything, so the proof assumes:", *assumptions]))
    return parts


def conclusion(verdicts: Sequence[Verdict], assumptions: Sequence[str], accepts_sample: bool) -> str:
    """Where nothing differs."""
    named = {status: ", ".join(each._subject for each in verdicts if each.status == status) for status in _WORDS}
    closing = "That passes, as you asked." if accepts_sample else "To accept that, give --sample."
    if named["unchecked"]:
        return f"Not verified: there is no proof for {named['unchecked']}, and no engine ran it. Give --db URL."
    if named["sampled"]:
        return (
            f"Not proved: for {named['sampled']}, rows were only sampled. Those agree, but others may differ. {closing}"
        )
    if named["conditional"]:
        return f"Not proved: the SQL equals the rules only on a condition that nothing has checked. {closing}"
    languages = list(dict.fromkeys(f"the {each.language}" for each in verdicts))
    subject = f"{languages[0]} equals" if len(languages) == 1 else f"{' and '.join(languages)} equal"
    return f"Proved: {subject} the rules on every row{' that meets these assumptions' if assumptions else ''}."
