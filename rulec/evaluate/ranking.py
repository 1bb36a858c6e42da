"""How well scores put an event first, from the weight of events and of other rows at each score."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from statistics import fmean
from typing import NamedTuple

import numpy as np

from rulec.core.arrays import Floats, Integers
from rulec.core.layout import Grid, cell_text, percent
from rulec.core.model import Model
from rulec.core.schema import Label
from rulec.dsl.printer import spell_name, spell_value
from rulec.evaluate.evaluator import probabilities_at
from rulec.evaluate.statistics import ScoreCounts, SufficientStatistics

_BANDS = 10
# As in scikit-learn, a certainty that proves wrong costs much, but not infinitely much.
_LEAST_PROBABILITY = float(np.finfo(np.float64).eps)


@dataclass(frozen=True)
class Gain:
    """The rows of one `rule`, or with None of a band of scores. `score` is their mean, and `rate` their share of
    events. `share_of_rows`, `share_of_events` and `lift` count these rows and all above them."""

    rule: str | None
    score: float
    rows: float
    events: float
    rate: float
    share_of_rows: float
    share_of_events: float | None
    lift: float | None


class Top(NamedTuple):
    """The `share_of_rows` that comes first in the gains."""

    share_of_rows: float
    rows: float
    events: float
    rate: float
    share_of_events: float
    lift: float


@dataclass(frozen=True, kw_only=True)
class Ranking:
    """`flagged` is the share of rows that get the `event` as their class. If `is_macro`, `auc` and `average_precision`
    are means over the classes, each against the rest, and `log_loss` is over all classes. `unavailable` says why
    there is no AUC."""

    event: Label
    is_ranked: bool
    is_macro: bool
    event_rate: float | None
    auc: float | None
    average_precision: float | None
    log_loss: float | None
    flagged: float
    precision: float | None
    recall: float | None
    gains: tuple[Gain, ...]
    unavailable: str | None

    @property
    def _scope(self) -> str:
        """What the AUC is of."""
        return "mean of each class against the rest" if self.is_macro else f"for {spell_value(self.event)}"

    @property
    def _is_by_score(self) -> bool:
        return all(one.score >= other.score for one, other in pairwise(self.gains))

    @property
    def _order(self) -> str:
        return "highest score first" if self._is_by_score else "most money to expect first"

    def _ranking_lines(self, rows: str) -> list[str]:
        precision, loss = decimal(self.average_precision), decimal(self.log_loss)
        scores = f"AUC {decimal(self.auc)}, average precision {precision} and log loss {loss} ({self._scope}) {rows}."
        absent = f"AUC cannot be given {rows}: {self.unavailable}."
        absent += "" if self.log_loss is None else f" Log loss {loss}."
        event = "rarest class, {}," if self.is_macro else "class {}"
        found = f"{percent(self.flagged)}: precision {percent(self.precision)}, recall {percent(self.recall)}"
        return [
            absent if self.unavailable else scores,
            f"The {event.format(spell_value(self.event))} is {percent(self.event_rate)} of the rows, and the rules "
            f"flag {found if self.flagged else 'none, so its recall is 0'}.",
        ]

    def _gains_cells(self, name: Callable[[str], str] = spell_name) -> tuple[list[str], list[list[str]]]:
        """The header and the rows of the gains table."""
        first = "rule" if self.gains[0].rule is not None else "band"
        return [first, "score", "rows", "events", "rate", "rows so far", "events so far", "lift"], [
            [str(number) if each.rule is None else name(each.rule), percent(each.score),
             cell_text(each.rows), cell_text(each.events), percent(each.rate), percent(each.share_of_rows),
             percent(each.share_of_events), decimal(each.lift, 2)]
            for number, each in enumerate(self.gains, 1)
        ]  # fmt: skip

    def _gains_table(self) -> list[Grid]:
        """Empty where there are no gains."""
        title = f"Gains for {spell_value(self.event)}, the {self._order}:"
        return [Grid(*self._gains_cells(), above=title)] if self.gains else []

    def _tenths(self) -> list[Top]:
        """The top tenth, the top two, and so on. Rows of one score, or of one band, count as if in random order."""
        if not self.gains or not self.event_rate:
            return []
        rows, events = sum(each.rows for each in self.gains), sum(each.events for each in self.gains)
        ends = [list(tied)[-1] for _, tied in groupby(self.gains, lambda each: each.score)]
        shares = np.arange(1, _BANDS + 1) / _BANDS
        across, up = zip((0, 0), *((each.share_of_rows, each.share_of_events) for each in ends), strict=True)
        caught = np.interp(shares, across, up)
        return [
            Top(top, top * rows, found * events, found * events / (top * rows), found, found / top)
            for top, found in zip(shares.tolist(), caught.tolist(), strict=True)
        ]

    def _gains_line(self) -> list[str]:
        """The table in brief."""
        if not (tops := self._tenths()):
            return []
        tenth, half = tops[0], tops[4]
        return [
            f"By its score, the top tenth of the rows holds {percent(tenth.share_of_events)} of that class "
            f"(lift {tenth.lift:.2f}), and the top half {percent(half.share_of_events)}."
        ]


def decimal(figure: float | None, places: int = 3) -> str:
    return "-" if figure is None else f"{figure:.{places}f}"


def share(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def event_of(model: Model, data: SufficientStatistics) -> Label:
    """The ranked class, or else the rarest of the model's classes in these rows; of equals, the last."""
    if model.ranked is not None:
        return model.ranked
    counts = dict(zip(data.schema.classes, data.statistics(), strict=True))
    classes = model.schema.classes[::-1]
    return min(classes, key=lambda label: counts[label] or (np.inf if len(classes) > 2 else 0))


def ranking_of(
    model: Model,
    data: SufficientStatistics,
    event: Label,
    confusion: Floats | None = None,
    decided: Sequence[Floats] | None = None,
) -> Ranking:
    """`confusion` and the class counts that each rule `decided` spare a pass over the rows, if they are at hand."""
    confusion = data.confusions(model)[None] if confusion is None else confusion
    by_rule = np.array([each for _, each in data.rule_statistics(model)] if decided is None else decided)
    true, own = confusion.sum(axis=1).tolist(), data.schema.class_index[event]
    is_macro = model.ranked is None and len(model.schema.classes) > 2
    labels = [label for label, count in zip(data.schema.classes, true, strict=True) if count and is_macro]
    counts = {label: _score_counts(model, data, label, by_rule) for label in dict.fromkeys([event, *labels])}
    is_known = not any(np.isnan(each.scores[each.rows > 0]).any() for each in counts.values())
    levels = [_by_score(each) for each in counts.values() if is_known]
    parted = [each for each in levels if each.events.any() and each.others.any()]
    loss = sum(
        _loss(each.scores, each.events) + (0.0 if is_macro else _loss(1 - each.scores, each.others)) for each in levels
    )
    rules = [] if model.scale else [rule.id for rule in model.decision_rules]
    gains = _gains(counts[event], rules, model.ranks_money) if rules and is_known else ()
    right, given = confusion[own, own].item(), confusion[:, own].sum().item()
    reason = "a rule that decides some of them has no probability, as its figures are stale"
    return Ranking(
        event=event,
        is_ranked=model.ranked is not None,
        is_macro=is_macro,
        event_rate=true[own] / sum(true),
        auc=fmean(map(_auc, parted)) if parted else None,
        average_precision=fmean(map(_average_precision, parted)) if parted else None,
        log_loss=loss / sum(true) if is_known else None,
        flagged=given / sum(true),
        precision=share(right, given),
        recall=share(right, true[own]),
        gains=_banded(counts[event]) if is_known and not rules else gains,
        unavailable=None if parted else "it needs rows both of the class and of others" if is_known else reason,
    )


def gini_and_ks(model: Model, data: SufficientStatistics) -> tuple[float | None, float | None]:
    """Of a ranked model. KS is the statistic of Kolmogorov and Smirnov, between the scores of events and of others."""
    assert model.ranked is not None
    by_rule = np.array([] if model.scale else [decided for _, decided in data.rule_statistics(model)])
    levels = _by_score(_score_counts(model, data, model.ranked, by_rule))
    if not (levels.events.any() and levels.others.any()):
        return None, None
    gaps = levels.events.cumsum() / levels.events.sum() - levels.others.cumsum() / levels.others.sum()
    return 2 * _auc(levels) - 1, float(np.abs(gaps).max())


def tenth_of_each(weights: Floats) -> Integers:
    """For groups of rows in order, the tenth that the middle of each is in. Tenths that get none are not numbered."""
    middles = (weights.cumsum() - weights / 2) / weights.sum()
    return np.unique((middles * _BANDS).astype(int), return_inverse=True)[1]


def over_folds(folds: Sequence[Ranking], weights: Sequence[float]) -> Ranking:
    """AUC and average precision are means over the folds that have them, as each fold has its own scores.
    The other figures pool the rows, of which each fold has its weight."""

    def pooled(figures: Sequence[float | None]) -> float:
        return float(np.average([each or 0.0 for each in figures], weights=weights))

    parted = [each for each in folds if each.auc is not None]
    is_known = all(each.log_loss is not None for each in folds)
    rate, flagged = pooled([each.event_rate for each in folds]), pooled([each.flagged for each in folds])
    right = pooled([each.flagged * (each.precision or 0) for each in folds])
    bands = [(gain.score, gain.events, gain.rows - gain.events) for each in folds for gain in each.gains]
    return replace(
        folds[0],
        event_rate=rate,
        auc=fmean(each.auc or 0 for each in parted) if parted else None,
        average_precision=fmean(each.average_precision or 0 for each in parted) if parted else None,
        log_loss=pooled([each.log_loss for each in folds]) if is_known else None,
        flagged=flagged,
        precision=share(right, flagged),
        recall=share(right, rate),
        gains=_banded(ScoreCounts(*np.array(bands).T)) if is_known else (),
        unavailable=None if parted else "no fold has rows both of the class and of others",
    )


def _score_counts(model: Model, data: SufficientStatistics, label: Label, by_rule: Floats) -> ScoreCounts:
    known = model.schema.class_index.get(label)
    if known is not None and not model.decision_rules:
        return data.score_counts(model, label)
    counts = by_rule if model.decision_rules else data.statistics()[np.newaxis]
    own = data.schema.class_index[label]
    scores = [0.0] * len(counts)
    if known is not None and model.scale:
        deciding, totals, counts = data.total_counts(model)
        scores = probabilities_at(model, deciding, totals)[:, known].tolist()
    elif known is not None:
        scores = [rule.probabilities(model.schema.classes)[known] for rule in model.decision_rules]
    return ScoreCounts(np.array(scores), counts[:, own], np.delete(counts, own, axis=1).sum(axis=1))


def _by_score(counts: ScoreCounts) -> ScoreCounts:
    """One entry for each score that has rows, the highest first."""
    kept = counts.rows > 0
    negated, level = np.unique(-counts.scores[kept], return_inverse=True)
    events, others = (np.bincount(level, each[kept]).astype(np.float64) for each in (counts.events, counts.others))
    return ScoreCounts(-negated, events, others)


def _auc(levels: ScoreCounts) -> float:
    """The chance that an event outranks another row, a tie counting half (Mann and Whitney)."""
    ahead = levels.events.cumsum() - levels.events / 2
    return float(ahead @ levels.others / (levels.events.sum() * levels.others.sum()))


def _average_precision(levels: ScoreCounts) -> float:
    return float(np.average(levels.events.cumsum() / levels.rows.cumsum(), weights=levels.events))


def _loss(probabilities: Floats, weights: Floats) -> float:
    return float(-np.log(probabilities.clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)) @ weights)


def _banded(counts: ScoreCounts) -> tuple[Gain, ...]:
    """About a tenth of the rows to a band. Rows of one score stay together."""
    levels = _by_score(counts)
    band = tenth_of_each(levels.rows)
    summed = (levels.scores * levels.rows, levels.events, levels.others)
    expected, events, others = (np.bincount(band, each).astype(np.float64) for each in summed)
    return _gains(ScoreCounts(expected / (events + others), events, others), [None] * len(events))


def _gains(counts: ScoreCounts, rules: Sequence[str | None], keeps_order: bool = False) -> tuple[Gain, ...]:
    places = np.arange(len(rules)) if keeps_order else np.argsort(-counts.scores, kind="stable")
    order = [at for at in places if counts.rows[at]]
    rows, events = counts.rows[order].cumsum().tolist(), counts.events[order].cumsum().tolist()
    gains = []
    for at, rows_so_far, events_so_far in zip(order, rows, events, strict=True):
        size, found, reached = float(counts.rows[at]), float(counts.events[at]), rows_so_far / rows[-1]
        caught = share(events_so_far, events[-1])
        lift = None if caught is None else caught / reached
        gains.append(Gain(rules[at], float(counts.scores[at]), size, found, found / size, reached, caught, lift))
    return tuple(gains)
