"""Draws a plot with matplotlib. It leaves pyplot alone, so no window opens and no figure is kept."""

from io import BytesIO
from math import nan
from textwrap import fill
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from rulec.core.layout import figure, percent
from rulec.display.panels import Bars, Lines, Panel, Plot

_MOST_PANELS = 12
_MOST_BARS = 30
_LABEL_WIDTH = 34
_LONG_LABEL = 24
_KEY: dict[str, Any] = {"frameon": False, "fontsize": 9}


class NotebookFigure(Figure):
    def _repr_png_(self) -> bytes:
        """A notebook shows a plain figure only once pyplot has drawn one."""
        self.savefig(stream := BytesIO(), format="png")
        return stream.getvalue()


def drawn(plot: Plot) -> Figure:
    panels, title = plot.panels[:_MOST_PANELS], plot.title
    if len(panels) < len(plot.panels):
        title += f" (the first {len(panels)} of {len(plot.panels):,} panels)"
    columns = min(len(panels), 2)
    rows = [panels[at : at + columns] for at in range(0, len(panels), columns)]
    heights = [max(map(_height, row)) for row in rows]
    canvas = NotebookFigure(figsize=(12 if columns > 1 else 9, sum(heights) + 0.5), layout="constrained")
    canvas.suptitle(_plain(title, 100), fontweight="bold")
    grid, shared = canvas.add_gridspec(len(rows), columns, height_ratios=heights), None
    for at, panel in enumerate(panels):
        is_shared = isinstance(panel, Bars) and panel.shares_axis
        axes = canvas.add_subplot(grid[divmod(at, columns)], sharex=shared if is_shared else None)
        shared = axes if is_shared else shared
        has_key = isinstance(panel, Bars) and len(panel.series) > 1
        axes.set_title(_plain(panel.title, 44), loc="left", fontsize=11, pad=22 if has_key else 6)
        axes.locator_params(axis="x", nbins=4)
        axes.spines[["top", "right"]].set_visible(False)
        axes.set_axisbelow(True)
        if isinstance(panel, Bars):
            _draw_bars(axes, panel)
        else:
            _draw_lines(axes, panel)
    return canvas


def _height(panel: Panel) -> float:
    """In inches."""
    if isinstance(panel, Lines):
        return 3.8
    labels = panel.labels[:_MOST_BARS]
    lines = max(_label(each).count("\n") + 1 for each in labels)
    return 1.25 + len(labels) * (0.12 + 0.17 * max(lines, len(panel.series)))


def _plain(text: str, width: int, most_lines: int | None = None) -> str:
    """matplotlib would read what stands between two dollar signs as a formula."""
    return fill(text, width, max_lines=most_lines, placeholder=" …").replace("$", r"\$")


def _label(text: str) -> str:
    return _plain(text, _LABEL_WIDTH, 4)


def _draw_bars(axes: Axes, panel: Bars) -> None:
    labels, thickness = panel.labels[:_MOST_BARS], 0.76 / len(panel.series)
    spell, bars = percent if panel.is_share else figure, []
    for number, series in enumerate(panel.series):
        places = [at - 0.38 + thickness * (number + 0.5) for at in range(len(labels))]
        values = series.values[:_MOST_BARS]
        lengths = [nan if each is None else each - panel.base for each in values]
        bars.append(axes.barh(places, lengths, thickness, left=panel.base, color=f"C{number}", alpha=0.8))
        for place, value, ends in zip(places, values, series.intervals or [None] * len(values), strict=False):
            if ends:
                axes.hlines(place, *ends, color="0.15", linewidth=1)
            # Beside the bar and its interval, on the side that leads away from the labels.
            end = max(panel.base if value is None else value, panel.base, *(ends or ()))
            axes.annotate(spell(value), (end, place), (4, 0), textcoords="offset points", va="center", fontsize=8)
    axes.set_yticks(range(len(labels)), list(map(_label, labels)), fontsize=9)
    axes.set_ylim(len(labels) - 0.5, -0.5)
    axes.axvline(panel.base, color="0.4", linewidth=0.8)
    axes.use_sticky_edges = panel.is_share
    axes.margins(x=0.16)
    axes.grid(axis="x", color="0.9")
    notes = [panel.axis, *(["lines are 95% intervals"] if any(any(each.intervals) for each in panel.series) else [])]
    notes += [f"the first {len(labels)} of {len(panel.labels):,}"] if len(labels) < len(panel.labels) else []
    axes.set_xlabel(_plain("; ".join(notes), 60))
    if panel.is_share:
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    if len(bars) > 1:
        names = [_plain(each.name, _LONG_LABEL, 1) for each in panel.series]
        axes.legend(bars, names, loc="lower left", bbox_to_anchor=(0, 1), borderaxespad=0, ncols=len(bars), **_KEY)


def _draw_lines(axes: Axes, panel: Lines) -> None:
    handles = []
    for line in panel.lines:
        across, up = zip(*line.points, strict=True)
        if line.is_guide:
            handles += axes.plot(across, up, color="0.55", linewidth=1, linestyle=":" if len(up) > 2 else "--")
            continue
        handles += axes.plot(across, up, marker="o" if len(up) <= _MOST_BARS else "", markersize=4)
        for place, ends in zip(across, line.intervals, strict=False):
            if ends:
                axes.vlines(place, *ends, color=handles[-1].get_color(), linewidth=1)
    axes.set_xlabel(_plain(panel.across, 60))
    axes.set_ylabel(_plain(panel.up, 40))
    axes.grid(color="0.9")
    if panel.is_share:
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    if len(handles) > 1:
        axes.legend(handles, [_plain(each.name, _LABEL_WIDTH, 1) for each in panel.lines], **_KEY)
