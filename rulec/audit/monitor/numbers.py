"""For a model of a number: whether its answers have shifted, and whether the actual numbers have left them."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from rulec.audit.monitor import causes
from rulec.audit.monitor.inputs import compare_bands
from rulec.audit.monitor.result import BiasChange
from rulec.audit.monitor.significance import LEAST_CHANGE, Z_95, ShareTest, significant
from rulec.core.baseline import Baseline, Bias
from rulec.core.fingerprint import routing_prints
from rulec.core.limits import FEW_ROWS
from rulec.core.model import Model
from rulec.core.numbers import format_number
from rulec.core.rules import Rule
from rulec.data.cleaning.labels import NoUsableRows
from rulec.data.reader import Labels
from rulec.engines.labelled import statistics_of
from rulec.evaluate.design_effect import design_effect_under
from rulec.evaluate.profile import DataProfile
from rulec.evaluate.residuals import Residuals, number_of
from rulec.evaluate.segments import Segmenter
from rulec.evaluate.statistics import SufficientStatistics


def current_baseline(model: Model) -> Baseline | None:
    """As long as the model gives the answers that it did."""
    return model.baseline if model.baseline and model.baseline.logic[:1] == routing_prints(model)[:1] else None


def shift_of_answers(model: Model, profile: DataProfile) -> str | None:
    """A list's shows in the shares of its rules."""
    spread = baseline.numbers if (baseline := current_baseline(model)) else None
    if not (spread and spread.bands and profile.numbers):
        return None
    (has_shifted,) = significant([compare_bands(spread.bands, profile.numbers.in_bands(spread.cuts))], "classes")
    return (
        f"The answers have shifted: they are {causes.of_widest_gap(spread, profile.numbers)}." if has_shifted else None
    )


def compare_biases(model: Model, data: Any, target: Any) -> tuple[int, tuple[BiasChange, ...]]:
    """The rows that have an actual number, and how far those lie from the answers: overall, and in each part."""
    weights, labels = model.settings.get("weights"), Labels.IF_ANY if target is None else target
    if labels is Labels.NONE:
        return 0, ()
    try:
        with statistics_of(model, data, labels, None, usual_weights=weights) as (rows, source):
            if target is None and not source.named(model.schema.target.name):
                return 0, ()
            was_weighted = model.provenance and model.provenance.is_weighted and not model.schema.exposure
            is_alike = bool(source.named(weights)) if weights else not was_weighted
            return rows.rows, tuple(_changes(model, rows, is_alike))
    except NoUsableRows:
        return 0, ()


def _changes(model: Model, rows: SufficientStatistics, is_weighted_alike: bool) -> Iterator[BiasChange]:
    baseline, rules = current_baseline(model), model.decision_rules
    whole, *bands = (baseline.biases if baseline else ()) or (None,)
    cuts = baseline.numbers.cuts if baseline and baseline.numbers and bands else ()
    names = [rule.id for rule in rules] or _band_names(cuts)
    found, effect = rows.residuals(model, model if rules else cuts), design_effect_under(model, rows)
    segmenter = Segmenter(model, rows, effect, is_discreet=True)
    sums = [Residuals.total(found.values()), *(found.get(at, Residuals()) for at in range(len(names)))]
    segments = [*segmenter.of({0: sums[0]}, ["all"]), *(segmenter.of(found, names) if names else ())]
    before = [whole, *(map(_stated_bias, rules) if rules else bands[: len(names)])]
    before = before if is_weighted_alike else [None] * len(before)
    tests = [
        _test(model, then, now, effect) if segment.mean is not None else ShareTest()
        for segment, then, now in zip(segments, before, sums, strict=True)
    ]
    for at, (segment, then, has_moved) in enumerate(zip(segments, before, significant(tests, "rates"), strict=True)):
        yield BiasChange(
            "all" if not at else "rule" if rules else "band", segment.name or "", segment.rows, segment.mean,
            segment.expected, then.mean if then else None, has_moved,
        )  # fmt: skip


def _band_names(cuts: tuple[float, ...]) -> list[str]:
    ends = list(map(format_number, cuts))
    inner = (f"from {low} to {high}" for low, high in pairwise(ends))
    return [f"up to {ends[0]}", *inner, f"above {ends[-1]}"] if ends else []


def _stated_bias(rule: Rule) -> Bias | None:
    """The interval's own width stands for the noise of the rows behind it."""
    if not (rule.current and rule.stated):
        return None
    mean, low, high = rule.stated
    return Bias(rule.current.decided[0], mean - float(rule.label), max(mean - low, high - mean) / Z_95)


def _test(model: Model, then: Bias | None, now: Residuals, design_effect: float) -> ShareTest:
    """Of two means. Few rows may lie close by chance, so theirs is no surer than the earlier scatter says."""
    target = number_of(model)
    if then is None or not now.rows or now.effective_rows < FEW_ROWS:
        return ShareTest()
    bias = now.bias(design_effect)
    variance = max(bias.standard_error**2, then.standard_error**2 * then.weight / now.weight) + then.standard_error**2
    gap, expected = abs(bias.mean - then.mean), abs(now.expected) / now.weight
    unit = math.sqrt(now.scatter / now.weight) if target.loss == "squared" else expected
    if gap <= max(LEAST_CHANGE * unit, 1e-9 * expected):
        return ShareTest()
    return ShareTest(math.erfc(gap / math.sqrt(2 * variance)) if variance else 0.0, gap / (unit or gap))
