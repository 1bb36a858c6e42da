"""Text, tables and whole pages as the HTML of a notebook's cell."""

from collections.abc import Iterable
from html import escape

from rulec.core.layout import Block, Grid, cell_text

MOST_ROWS = 200


class Verbatim(str):
    """Text whose columns are aligned."""


def html_of(blocks: Iterable[Block]) -> str:
    return f"<div>\n{''.join(map(_block, blocks))}</div>"


def _block(block: Block) -> str:
    return _text(block.above) + _table(block) + _text(block.below) if isinstance(block, Grid) else _text(block)


def _text(text: str) -> str:
    if isinstance(text, Verbatim):
        return f"<pre>{escape(text)}</pre>\n"
    paragraphs = filter(None, text.strip("\n").split("\n\n"))
    return "".join(f'<p style="white-space: pre-wrap; margin: 0.8em 0">{_inert(each)}</p>\n' for each in paragraphs)


def _table(grid: Grid) -> str:
    def line(tag: str, cells: Iterable[object]) -> str:
        sides = (("left" if at < grid.text_columns else "right", each) for at, each in enumerate(cells))
        style = "white-space: pre-line; text-align"
        spelled = (f'<{tag} style="{style}: {side}">{_inert(cell_text(each))}</{tag}>' for side, each in sides)
        return f"<tr>{''.join(spelled)}</tr>\n"

    if not grid.rows:
        return ""
    body, more = "".join(line("td", row) for row in grid.rows[:MOST_ROWS]), len(grid.rows) - MOST_ROWS
    table = (
        f'<table style="margin: 0.8em 0">\n<thead>{line("th", grid.header)}</thead>\n<tbody>{body}</tbody></table>\n'
    )
    return table + (_text(f"{more:,} more are not shown.") if more > 0 else "")


def _inert(text: str) -> str:
    return without_formulas(escape(text))


def without_formulas(html: str) -> str:
    """Jupyter would typeset what stands between two dollar signs, unless they are in different elements."""
    return html.replace("$", "<span>$</span>")


class Page(str):
    """The text of an HTML page. A notebook shows it in a frame, which keeps its styles and scripts to itself."""

    def __repr__(self) -> str:
        return f"<HTML page of {len(self):,} characters>"

    def _repr_html_(self) -> str:
        # Without a base of its own, a link within the page would load the notebook into the frame.
        page = self.replace("<head>", '<head><base href="about:srcdoc">', 1)
        return (
            f'<iframe title="Report" sandbox="allow-scripts" srcdoc="{escape(page)}" '
            'style="width: 100%; height: 720px; border: 1px solid #8888"></iframe>'
        )
