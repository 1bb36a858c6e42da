"""Figures and lists as plain text."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

LINE_WIDTH = 100
POLICY_WIDTH = 120
_LEAST_SHARE = 1e-8


def percent(share: float | None) -> str:
    """Rounding makes no imperfect figure look perfect, and leaves a small one two digits."""
    if share is None:
        return "-"
    if 0 < share < _LEAST_SHARE:
        return f"<{_LEAST_SHARE:.6%}"
    if 0 < share < 0.00995:
        return f"{share:.{-1 - math.floor(math.log10(share))}%}"
    return f"{min(share, 0.999) if share < 1 else share:.1%}"


def percent_range(ends: tuple[float, float] | None) -> str:
    return " to ".join(map(percent, ends)) if ends else "-"


def figure(value: float | None) -> str:
    """An amount to four digits, or to the unit if that is finer."""
    if value is None:
        return "-"
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value + 0.0:.4g}"


def figure_range(ends: tuple[float, float] | None) -> str:
    return " to ".join(map(figure, ends)) if ends else "-"


def cell_text(value: object) -> str:
    return f"{round(value, 2):,.12g}" if isinstance(value, int | float) else str(value)


@dataclass(frozen=True)
class Grid:
    """A table as its cells. The first `text_columns` are aligned left, the others right."""

    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    text_columns: int = 1
    above: str = ""
    below: str = ""

    def __str__(self) -> str:
        return "\n".join(filter(None, [self.above, text_table(self.header, self.rows, self.text_columns), self.below]))


Block = str | Grid  # A paragraph or a table. A terminal and a notebook lay out the same ones.


def as_text(blocks: Iterable[Block]) -> str:
    return "\n\n".join(map(str, blocks))


def text_table(header: Sequence[str], rows: Sequence[Sequence[object]], text_columns: int = 1) -> str:
    """The first `text_columns` are aligned left, the others right."""
    cells = [list(header), *([cell_text(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        "  ".join(
            cell.ljust(width) if index < text_columns else cell.rjust(width)
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in cells
    )


def wrapped(items: list[str], start: str, indent: str = "    ") -> str:
    """A comma-separated list after `start`, broken between items where a line would grow too long."""
    lines = [start]
    for index, item in enumerate(items):
        text = f"{item}," if index < len(items) - 1 else item
        if index and len(lines[-1]) + len(text) >= LINE_WIDTH:
            lines.append(indent + text)
        else:
            lines[-1] += f" {text}" if index else text
    return "\n".join(lines)
