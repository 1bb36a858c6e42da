"""The panels that show an evaluation."""

from collections.abc import Iterator, Sequence

from rulec.core.estimate import exact_interval
from rulec.display.panels import Bars, Line, Lines, Panel, Values
from rulec.dsl.printer import spell_name, spell_value
from rulec.evaluate.curves import Series
from rulec.evaluate.model_validation import ModelValidation
from rulec.evaluate.ranking import Ranking
from rulec.evaluate.rates import Rates
from rulec.evaluate.segments import Segment, overlaps


def ranking_panels(ranking: Ranking, design_effect: float) -> Iterator[Panel]:
    if not ranking.gains or not ranking.event_rate:
        return
    series, event = Series("", ranking, design_effect), spell_value(ranking.event)
    gains = [
        Line("these rules", series.gains),
        Line("perfect", series.perfect, is_guide=True),
        Line("random", [(0, 0), (1, 1)], is_guide=True),
    ]
    yield Lines("Gains", f"share of the rows, {ranking._order}", f"share of {event} caught", gains, is_share=True)
    found = sorted(series.calibration(1.0))
    points, intervals = [(score, rate) for score, rate, *_ in found], [(low, high) for *_, low, high in found]
    yield Lines("Calibration", "score", f"rate of {event}", _against_diagonal(points, intervals), is_share=True)


def _against_diagonal(
    points: Sequence[tuple[float, float]], intervals: Sequence[tuple[float, float] | None]
) -> list[Line]:
    ends = [(each, each) for each in (min(map(min, points)), max(map(max, points)))]
    return [Line("found, with 95% intervals", points, intervals), Line("as expected", ends, is_guide=True)]


def band_panels(validation: ModelValidation, design_effect: float) -> Iterator[Panel]:
    for term in validation.inputs:
        counts = [band.here for band in term.bands]
        rates = [each.event_rate if each else None for each in counts]
        intervals = [exact_interval(each.events, each.rows, design_effect) if each else None for each in counts]
        labels = [f"{band.line} ({band.points:+})" for band in term.bands]
        title, axis = f"{spell_name(term.id)}: bands and points", f"rate of {validation.bad}"
        yield Bars(title, axis, labels, [Values("", rates, intervals)], is_share=True, shares_axis=True)


def rate_panels(rates: Rates) -> Iterator[Panel]:
    parts, kind = (rates.rules, "rule") if rates.rules else (rates.classes, "class")
    labels = [row[0] for row in (rates.rule_cells() if rates.rules else rates.class_cells())[1]]
    yield Bars(f"Rows by {kind}", "share of the rows", labels, [Values("", [each.share for each in parts])], True)
    by_label = zip(rates.shown, zip(*map(rates.shown_of, parts), strict=True), strict=False)
    for label, found in by_label:
        values = Values("", [each.rate for each in found], [each.interval for each in found])
        yield Bars(f"{rates.event_text(label)} by {kind}", "rate", labels, [values], is_share=True)
    if rates.overall.amount:
        amounts = [each.amount or Segment(None, 0, 0, 0) for each in parts]
        yield Bars(f"{spell_name(rates.outcome or '')} by {kind}", "mean", labels, [_actual(amounts)])


def _actual(segments: Sequence[Segment]) -> Values:
    return Values("actual", [each.mean for each in segments], [each.interval for each in segments])


def segment_panel(title: str, axis: str, segments: Sequence[Segment]) -> Panel:
    labels = ["MISSING" if each.name is None else each.name for each in segments]
    series = [_actual(segments), Values("expected", [each.expected for each in segments])]
    if overlaps(segments):
        series.append(Values("actual alone", [each.matched_mean for each in segments]))
    known = [each for each in series if any(value is not None for value in each.values)]
    return Bars(title, axis, labels, known)


def tenth_panels(tenths: Sequence[Segment]) -> Iterator[Panel]:
    points = [(each.expected, each.mean) for each in tenths if each.expected is not None and each.mean is not None]
    if len(points) == len(tenths) > 1:
        lines = _against_diagonal(points, [each.interval for each in tenths])
        yield Lines("Calibration, by tenth of the answers", "expected mean", "actual mean", lines)
