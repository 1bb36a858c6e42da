"""The mean and the total of a number in each part of a table, beside what a model expects there."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from rulec.core.arrays import Floats, Mask
from rulec.core.layout import cell_text, figure, figure_range, percent
from rulec.core.limits import FEW_ROWS
from rulec.core.model import Model
from rulec.evaluate.means import rounded_mean, rounded_outward
from rulec.evaluate.residuals import Key, Parting, Residuals, number_of
from rulec.evaluate.statistics import SufficientStatistics

Interval = tuple[float, float] | None
Cells = tuple[list[str], list[list[str]]]  # A table's header and its rows.


@dataclass(frozen=True)
class Segment:
    """Some rows, and their `share` of the weight. Over an exposure, that is in the weight, and a mean is a rate.

    `interval` is for the actual `mean`. A figure is None if there are no rows or labels, or if it is withheld.
    A rule, or a line of a list, `matches` the rows that it would take alone, which have the `matched_mean`.
    """

    name: str | None
    rows: int
    weight: float
    share: float
    mean: float | None = None
    interval: Interval = None
    total: float | None = None
    expected: float | None = None
    expected_total: float | None = None
    stated_interval: Interval = None
    actual_is: Literal["below", "above"] | None = None  # If all its interval is, of what is stated or else expected.
    matches: int | None = None
    matched_mean: float | None = None

    @property
    def ratio(self) -> float | None:
        """Actual over expected."""
        return None if self.total is None or not self.expected_total else self.total / self.expected_total

    def _judged(self, stated: Interval = None) -> "Segment":
        if self.interval is None or self.expected is None:
            return replace(self, stated_interval=stated)
        low, high = stated or (self.expected, self.expected)
        noise = 1e-9 * abs(self.expected)
        is_below, is_above = self.interval[1] < low - noise, self.interval[0] > high + noise
        return replace(self, stated_interval=stated, actual_is="below" if is_below else "above" if is_above else None)


@dataclass(frozen=True)
class Segmenter:
    """If it `is_discreet`, it gives no figure of few rows, and rounds each part's mean within its noise: the exact
    totals of two parts that differ by a row would tell that row."""

    model: Model
    rows: SufficientStatistics
    design_effect: float = 1.0
    has_actual: bool = True
    is_discreet: bool = False

    def by(self, parting: Parting, names: Sequence[str] | None = None) -> tuple[Segment, ...]:
        """Parts that go by position have `names`, and are given even without rows."""
        return self.of(self.rows.residuals(self.model, parting), names)

    def of(self, found: Mapping[Key, Residuals], names: Sequence[str] | None = None) -> tuple[Segment, ...]:
        if names is None:
            parts = [(None if key is None else str(key), each) for key, each in found.items()]
        else:
            parts = [(name, found.get(at, Residuals())) for at, name in enumerate(names)]
        sizes, weight = np.array([each.rows for _, each in parts]), sum(each.weight for _, each in parts)
        is_withheld = too_few(sizes) & self.is_discreet
        segments = (self._segment(*part, weight, out) for part, out in zip(parts, is_withheld.tolist(), strict=True))
        return tuple(map(_rounded, segments) if self.is_discreet and np.count_nonzero(sizes) > 1 else segments)

    def with_alone(self, segments: Sequence[Segment], rules: Model) -> tuple[Segment, ...]:
        """`segments` are the rows that each of the `rules` decides. A list that does not overlap takes one pass."""
        sizes = [*self.rows.match_sizes(rules), segments[-1].rows]
        if not self.has_actual or sizes == [each.rows for each in segments]:
            means = [each.mean for each in segments]
        else:
            matched = (each for each, _ in self.rows.rule_statistics(rules))
            means = list(map(self._matched_mean, segments, sizes, matched))
        return tuple(
            replace(each, matches=size, matched_mean=mean)
            for each, size, mean in zip(segments, sizes, means, strict=True)
        )

    def _matched_mean(self, decided: Segment, size: int, matched: Floats) -> float | None:
        """With the mean in place, it tells that of the rows which the rules above took, so those must not be few."""
        if size == decided.rows:
            return decided.mean
        weight, mean = float(matched[0]), float(matched[1] / matched[0])
        if not self.is_discreet:
            return mean
        if size - decided.rows < FEW_ROWS or (decided.rows and decided.mean is None):
            return None
        variance = max(float(number_of(self.model).least_error(matched)), 0) / weight
        return rounded_mean(mean, math.sqrt(variance / size))

    def groups(self) -> Iterator[tuple[str, tuple[Segment, ...]]]:
        """The name of a small group is itself too much to tell."""
        for column in self.rows.groups:
            yield column, tuple(each for each in self.by(column) if each.rows >= FEW_ROWS or not self.is_discreet)

    def _segment(self, name: str | None, sums: Residuals, weight: float, is_withheld: bool) -> Segment:
        found, target = Segment(name, int(sums.rows), sums.weight, sums.weight / weight), number_of(self.model)
        if is_withheld or not sums.rows:
            return found
        found = replace(found, expected=sums.expected / sums.weight, expected_total=sums.expected)
        if not self.has_actual:
            return found
        interval = sums.interval(target, self.design_effect)
        return replace(found, mean=sums.mean, interval=interval, total=sums.actual)._judged()


def _rounded(segment: Segment) -> Segment:
    if segment.mean is None or segment.interval is None:
        return segment
    low, high = segment.interval
    mean, low, high = rounded_outward(rounded_mean(segment.mean, (high - low) / 4), low, high)
    return replace(segment, mean=mean, interval=(low, high), total=mean * segment.weight)


def too_few(sizes: Floats) -> Mask:
    """The smallest parts, until together they are no rows, or enough: the whole would else give them away."""
    is_withheld = np.zeros(len(sizes), np.bool_)
    for at in np.argsort(sizes, kind="stable"):
        is_withheld[at] = sizes[at] > 0 and (sizes[at] < FEW_ROWS or 0 < sizes[is_withheld].sum() < FEW_ROWS)
    return is_withheld


def overlaps(segments: Sequence[Segment]) -> bool:
    """Whether some rule would take more rows alone than it does in place."""
    return any(each.matches not in (None, each.rows) for each in segments)


def segment_cells(title: str, segments: Sequence[Segment], names: Sequence[str], weight: str | None) -> Cells:
    """Only the columns that say something. `weight` is the name of that one, if it is wanted."""
    has_ratios = all((each.expected_total or 0) >= 0 and (each.total or 0) >= 0 for each in segments)
    columns: dict[str, list[str]] = {
        "share": [percent(each.share) for each in segments],
        "expected": [figure(each.expected) for each in segments],
        "actual": [figure(each.mean) for each in segments],
        "95% interval": [figure_range(each.interval) for each in segments],
        "A/E": ["-" if each.ratio is None or not has_ratios else f"{each.ratio:.2f}" for each in segments],
        "total": [figure(each.total) for each in segments],
        "stated interval": [figure_range(each.stated_interval) for each in segments],
        "actual is": [each.actual_is or "" for each in segments],
    }
    if overlaps(segments):
        columns["matches"] = [cell_text(each.matches) for each in segments]
        columns["actual alone"] = [figure(each.matched_mean) for each in segments]
    shown = [(title, list(names)), ("rows", [cell_text(each.rows) for each in segments])]
    shown += [(weight, [figure(each.weight) for each in segments])] if weight else []
    shown += [(name, cells) for name, cells in columns.items() if set(cells) - {"-", ""}]
    return [name for name, _ in shown], [list(row) for row in zip(*(cells for _, cells in shown), strict=True)]
