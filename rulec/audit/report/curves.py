"""The gains and calibration curves, as shares of a square's side."""

from dataclasses import dataclass

from rulec.core.estimate import exact_interval
from rulec.evaluate.ranking import Ranking

_SCALES = (0.04, 0.1, 0.2, 0.4, 1.0)


@dataclass(frozen=True)
class Series:
    """`rows` says which rows it counts."""

    rows: str
    ranking: Ranking

    @property
    def gains(self) -> list[tuple[float, float]]:
        return [(0, 0), *((each.share_of_rows, each.share_of_events or 0) for each in self.ranking.gains)]

    @property
    def perfect(self) -> list[tuple[float, float]]:
        return [(0, 0), (self.ranking.event_rate or 0, 1), (1, 1)]

    @property
    def calibration(self) -> list[tuple[float, ...]]:
        """Each score, the rate that was found there, and the ends of its 95% interval."""
        gains = self.ranking.gains
        return [(each.score, each.rate, *(exact_interval(each.events, each.rows) or (0, 1))) for each in gains]


def calibration_scale(series: list[Series]) -> float:
    """Where both axes end, so that the scores of a rare event do not crowd into a corner."""
    most = max(max(gain.score, gain.rate) for each in series for gain in each.ranking.gains)
    return next((each for each in _SCALES if most <= each), 1.0)
