"""The gains and calibration curves, as shares of a square's side."""

from dataclasses import dataclass
from functools import partial

from rulec.core.estimate import exact_interval
from rulec.evaluate.ranking import Ranking

_SCALES = (0.04, 0.1, 0.2, 0.4, 1.0)


@dataclass(frozen=True)
class Series:
    """`rows` says which rows it counts, and how."""

    rows: str
    ranking: Ranking
    design_effect: float

    @property
    def gains(self) -> list[tuple[float, float]]:
        return [(0, 0), *((each.share_of_rows, each.share_of_events or 0) for each in self.ranking.gains)]

    @property
    def perfect(self) -> list[tuple[float, float]]:
        return [(0, 0), (self.ranking.event_rate or 0, 1), (1, 1)]

    def calibration(self, scale: float) -> list[list[float]]:
        """Each score, the rate that was found there, and the ends of its 95% interval, on axes that end at `scale`."""
        gains, interval = self.ranking.gains, partial(exact_interval, design_effect=self.design_effect)
        points = ((each.score, each.rate, *(interval(each.events, each.rows) or (0, 1))) for each in gains)
        return [[min(each / scale, 1) for each in point] for point in points]


def ticks(scale: float) -> list[tuple[float, str]]:
    """Each with its place and label."""
    return [(place, f"{100 * place * scale:g}%") for place in (0, 0.25, 0.5, 0.75, 1)]


def calibration_scale(series: list[Series]) -> float:
    """Where both axes end, so that the scores of a rare event do not crowd into a corner."""
    return scale_for(max(max(gain.score, gain.rate) for each in series for gain in each.ranking.gains))


def scale_for(most: float) -> float:
    return next((each for each in _SCALES if most <= each), 1.0)
