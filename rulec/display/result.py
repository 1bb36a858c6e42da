"""What every result can do in a notebook."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import Any

from rulec.core.errors import RulecError
from rulec.core.extras import extra_module
from rulec.core.layout import Block, as_text
from rulec.display.frames import Columns, chosen, frame_of
from rulec.display.html import html_of
from rulec.display.panels import Bars, Plot


class Result(ABC):
    """A dataclass that extends it gives `repr=False`."""

    @abstractmethod
    def _gist(self) -> str:
        """A few words."""

    @abstractmethod
    def _frames(self) -> Mapping[str, Columns]:
        """By name, the main one first."""

    @abstractmethod
    def _blocks(self) -> Iterable[Block]:
        """What a notebook shows and, unless the result has a text of its own, what it prints."""

    def to_frame(self, table: str | None = None) -> Any:
        """One of its tables as a pandas frame: by default, the first that has rows."""
        return frame_of(chosen(self._frames(), table))

    def __str__(self) -> str:
        return as_text(self._blocks())

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self._gist()}>"

    def _repr_html_(self) -> str:
        return html_of(self._blocks())


class PlottedResult(Result):
    @abstractmethod
    def _plot(self) -> Plot: ...

    def plot(self) -> Any:
        """A matplotlib figure."""
        return figure_of(self._plot())


def figure_of(plot: Plot) -> Any:
    panels = [
        panel
        for panel in plot.panels
        if not isinstance(panel, Bars) or any(value is not None for each in panel.series for value in each.values)
    ]
    if not panels:
        raise RulecError("There are no figures to plot. Give the rules some with refresh, or plot what evaluate gives.")
    extra_module("matplotlib", "notebook")
    from rulec.display.drawing import drawn

    return drawn(Plot(plot.title, panels))
