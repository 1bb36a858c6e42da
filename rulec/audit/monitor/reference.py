"""What a file still knows of its rules' earlier rows, after any edit, and what it does not."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from rulec.audit.monitor.inputs import recorded_spreads
from rulec.core.errors import listing
from rulec.core.fingerprint import routing_prints
from rulec.core.model import Model
from rulec.core.rules import Rule, RuleStatistics
from rulec.core.schema import Label
from rulec.evaluate.figures import DEFAULTS_PART, expected
from rulec.evaluate.profile import DataProfile, watched

_HOW = "`rulec prune RULES DATA --refresh -o RULES` records a baseline from labelled rows that are as they should be."
# A test that was fitted to some rows holds about this many more of them, or fewer, than it will of new ones.
_ROWS_PER_TEST = 1.0
# Labels that only some rows have are seldom a fair sample: a refused loan is never repaid.
_NEARLY_ALL = 0.95

Promise = tuple[float, tuple[float, float]]


@dataclass(frozen=True)
class Reference:
    """Counts of `rows`, with None for what is not known. `slack` has the rows that each decider may owe to luck.

    A promise is the rate to expect of a decider on unweighted rows, with its interval.
    """

    rows: int
    decided: Sequence[float | None]
    slack: Sequence[float]
    promises: Sequence[Promise | None]
    answers: Mapping[Label, float] | None
    classes: Mapping[Label, float] | None
    answer_slack: float


def reference_of(rules: Model) -> Reference:
    baseline, origin, deciders = rules.baseline, rules.provenance, rules.decision_rules
    answers: Mapping[Label, float] | None = None
    classes: Mapping[Label, float] | None = None
    decided: list[float | None] = [None] * len(deciders)
    right: list[float | None] = [None] * len(deciders)
    is_weighted = bool(origin and origin.is_weighted)
    if baseline:
        rows, (whole, *each_rule) = baseline.rows, routing_prints(rules)
        for at, (now, then, (_, count)) in enumerate(
            zip(each_rule, baseline.logic[1:], baseline.decided, strict=False)
        ):
            if now == then:
                decided[at], right[at] = count, baseline.right[at][1] if baseline.right else None
        answers = dict(baseline.answers) or None if baseline.logic[:1] == (whole,) else None
        classes = dict(baseline.classes) or None
    else:
        rows = origin.rows if origin and not is_weighted else 0
        figures = [rule.current if rows else None for rule in deciders]
        decided = [rule.weight_of(each.decided) if each else None for rule, each in zip(deciders, figures, strict=True)]
        if figures and all(figures) and not rules.schema.is_numeric:
            counts = [each.decided for each in figures if each]
            classes = dict(zip(rules.schema.classes, map(sum, zip(*counts, strict=True)), strict=True))
    if deciders and None not in decided:
        given: Counter[Label] = Counter()
        for rule, taken in zip(deciders, decided, strict=True):
            given[rule.label] += round(taken or 0)
        answers = given
    was_fitted = bool(origin and (origin.data or origin.role == "training"))
    promises = [
        _unweighted(rules, *each) if is_weighted else _promise(each[0])
        for each in zip(deciders, decided, right, strict=True)
    ]
    slack = [each * was_fitted for each in _slack(rules)]
    of_answers = max(slack) if slack else _ROWS_PER_TEST * math.sqrt(rules.condition_count) * was_fitted
    return Reference(rows, decided, slack, promises, answers, classes, of_answers)


def for_outcome(reference: Reference, profile: DataProfile) -> Reference:
    """For labels that are not the rules' classes: no rule promises a rate of those, but their mix may be on record."""
    known, found = reference.classes or {}, [label for label, rows in profile.true_classes.items() if rows]
    classes = {label: rows for label, rows in known.items() if rows} if all(map(known.get, found)) else None
    return replace(reference, promises=[None] * len(reference.promises), classes=classes)


def _slack(rules: Model) -> Iterator[float]:
    """What slips past the fitted tests of the rules above lands on a later rule, and most of all on the default."""
    above = 0
    for rule in rules.decision_rules:
        inherited = math.sqrt(above) if rule.conditions else max(math.sqrt(above), DEFAULTS_PART * above)
        yield _ROWS_PER_TEST * (rule.condition_count + inherited)
        above += rule.condition_count


def _promise(rule: Rule) -> Promise | None:
    return (rule.probability, rule.interval) if rule.probability is not None and rule.interval else None


def _unweighted(rules: Model, rule: Rule, decided: float | None, right: float | None) -> Promise | None:
    """The rule's own interval is for weighted rows, so one is worked out in the same way from the baseline."""
    if not (decided and right is not None and rules.provenance and rule.current):
        return None
    counts, conditions = (right, decided - right), rule.condition_count or DEFAULTS_PART * rules.condition_count
    found = expected(RuleStatistics(counts, counts, 0.0, own=0), conditions, rules.provenance.optimism)
    return found.probability, (found.low, found.high)


def has_fair_labels(profile: DataProfile) -> bool:
    return profile.labelled >= _NEARLY_ALL * profile.rows


def gaps(
    rules: Model, reference: Reference, profile: DataProfile, are_bands: bool, of_numbers: Iterable[str] = ()
) -> list[str]:
    """What cannot be compared, each with its reason."""
    reason = "changed since the baseline" if rules.baseline else "no current figures from unweighted rows"
    found, recorded = [], recorded_spreads(rules)
    if not rules.baseline:
        found.append("the inputs' spreads and missing shares, as the file has no baseline.")
    elif names := [each.name for each in watched(rules) if each.name not in recorded]:
        found.append(f"the inputs {listing(names)}, which are new or have changed since the baseline.")
    if ids := [rule.id for rule, count in zip(rules.decision_rules, reference.decided, strict=True) if count is None]:
        found.append(f"the shares of the rules {listing(ids)} ({reason}).")
    if reference.answers is None and not rules.schema.is_numeric:
        found.append(f"the mix of answers ({reason}).")
    if profile.labelled and not are_bands:
        if reference.classes is None:
            found.append("the mix of true classes, which the file does not record.")
        if ids := [
            rule.id for rule, each in zip(rules.decision_rules, reference.promises, strict=True) if each is None
        ]:
            found.append(f"the rates of the rules {listing(ids)}, which have no current interval for unweighted rows.")
    found += of_numbers
    if found:
        found[-1] += f" {_HOW}"
    if are_bands:
        mix = " or the mix of labels" if reference.classes is None else ""
        advice = "`rulec eval` gives their rate in each band."
        found.append(f"the rules' rates{mix}, as the labels are not the rules' classes. {advice}")
    if profile.labelled and reference.classes and not has_fair_labels(profile):
        found.append("the mix of true classes, as the rows that have a label may not be a fair sample.")
    return found
