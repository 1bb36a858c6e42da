"""The result of `verify`, and how it is told."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from rulec.core.errors import counted, listing
from rulec.core.layout import Block, Grid
from rulec.display.frames import Columns, columns_of
from rulec.display.result import Result
from rulec.verify.cases import AS_WRITTEN, Run
from rulec.verify.deployed.verdicts import Verdict, conclusion, verdict_blocks

_UNRECORDED = (
    "Emitted code cleans a cell only as its input's READ line says, while rulec is more lenient with a file. "
    "Add what these cells need to the READ lines, or learn the rules from this file."
)


@dataclass(frozen=True, repr=False)
class Verification(Result):
    """`misfits` says where a table's columns are not what the rules or a proof expect. With deployed code, `verdicts`
    has one for each thing that it returns, and `assumptions` are what a proof takes for granted about the table."""

    runs: tuple[Run, ...]
    misfits: tuple[str, ...] = ()
    verdicts: tuple[Verdict, ...] = ()
    assumptions: tuple[str, ...] = ()
    accepts_sample: bool = False

    @property
    def _differs(self) -> bool:
        return any(run.differences for run in self.runs) or any(each.status == "differs" for each in self.verdicts)

    @property
    def passed(self) -> bool:
        enough = ("proved", "conditional", "sampled") if self.accepts_sample else ("proved",)
        return not (self.misfits or self._differs) and all(each.status in enough for each in self.verdicts)

    def __bool__(self) -> bool:
        """So that `assert rules.verify()` can fail."""
        return self.passed

    @property
    def proved(self) -> bool:
        """Whether all that the deployed code returns is proved equal, and not only sampled."""
        return self.passed and {each.status for each in self.verdicts} == {"proved"}

    def to_dict(self) -> dict[str, Any]:
        return {"passed": self.passed, "proved": self.proved, **asdict(self)}

    def _gist(self) -> str:
        return "proved" if self.proved else "passed" if self.passed else "failed"

    def _frames(self) -> dict[str, Columns]:
        return {"runs": columns_of(Run, self.runs), "verdicts": columns_of(Verdict, self.verdicts)}

    def _blocks(self) -> list[Block]:
        table = [[run.code, run.rows_of, run.rows, run.differences] for run in self.runs]
        parts = verdict_blocks(self.verdicts, self.assumptions) if self.verdicts else []
        parts += [Grid(["code", "on", "rows", "differences"], table, text_columns=2)] if table else []
        # A row from the proof says it better than many probe rows.
        shown = tuple(f", {each._subject}" for each in self.verdicts if each.example)
        parts += [
            f"{run.code} gives {listing(each.found)}, but the rules say {listing(each.expected)}, for"
            + (f" {each.place} of {run.rows_of}:" if each.place else "")
            + f"\n  {each.row}"
            for run in self.runs
            for each in run.examples[: 1 if len(self.verdicts) > 1 else None]
            if len(self.verdicts) < 2 or not run.code.endswith(shown)
        ]
        parts += _left_out(self.runs)
        if {run.rows_of.endswith(AS_WRITTEN) for run in self.runs if run.differences} == {True}:
            parts.append(_UNRECORDED)
        return [*parts, *self.misfits, self._conclusion()]

    def _conclusion(self) -> str:
        if self._differs:
            return "The code differs."
        if self.misfits:
            return "The rules do not fit the table."
        if self.verdicts:
            return conclusion(self.verdicts, self.assumptions, self.accepts_sample)
        return "All agree with the rules."


def _left_out(runs: Sequence[Run]) -> list[str]:
    lines = [f"  {run.code}, on {run.rows_of}: {counted(run.left_out, 'row')}" for run in runs if run.left_out]
    opening = "The file is long, so these ran on an even sample of the rows. They left out:"
    return ["\n".join([opening, *lines])] if lines else []
