"""Tables that are too wide for a sheet of paper, as several that are not."""

from collections.abc import Sequence

# In characters of a table's text: an A4 sheet, a cell's padding, and the width at which a heading wraps.
_SHEET, _PADDING, _LONGEST = 92, 3, 20


def column_blocks(header: Sequence[str], rows: Sequence[Sequence[str]]) -> list[list[int]]:
    """The positions of the columns in each table. The first column, which names the rows, is left to repeat."""
    first, *widths = (min(max(map(len, column)), _LONGEST) + _PADDING for column in zip(header, *rows, strict=True))
    blocks: list[list[int]] = []
    room = 0
    for position, width in enumerate(widths, 1):
        if width > room:
            blocks.append([])
            room = _SHEET - first
        blocks[-1].append(position)
        room -= width
    return blocks
