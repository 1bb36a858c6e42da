"""What a plot shows, as plain data. `drawing.py` alone knows matplotlib."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

Range = tuple[float, float] | None


class Values(NamedTuple):
    """None is a value that is unknown. The intervals are at 95%."""

    name: str
    values: Sequence[float | None]
    intervals: Sequence[Range] = ()


@dataclass(frozen=True)
class Bars:
    """A row for each label, with a bar from `base` for each series."""

    title: str
    axis: str
    labels: Sequence[str]
    series: Sequence[Values]
    is_share: bool = False
    base: float = 0.0
    shares_axis: bool = False  # With the other panels that say so.


class Line(NamedTuple):
    name: str
    points: Sequence[tuple[float, float]]
    intervals: Sequence[Range] = ()
    is_guide: bool = False


@dataclass(frozen=True)
class Lines:
    title: str
    across: str
    up: str
    lines: Sequence[Line]
    is_share: bool = False


Panel = Bars | Lines


class Plot(NamedTuple):
    """The title says which rows the figures came from."""

    title: str
    panels: Sequence[Panel]
