"""Holds a profile of new rows against what a file records. The command and the report both come here."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

from rulec.audit.monitor.causes import from_to, named
from rulec.audit.monitor.inputs import compare_inputs
from rulec.audit.monitor.numbers import compare_biases, current_baseline, shift_of_answers
from rulec.audit.monitor.reference import Reference, for_outcome, gaps, has_fair_labels, reference_of
from rulec.audit.monitor.result import Alarm, BiasChange, ClassChange, Monitoring, RuleChange, Topic
from rulec.audit.monitor.significance import ShareTest, beyond_interval, significant, two_shares
from rulec.core.errors import RulecError, counted, listing, shown, warn
from rulec.core.layout import figure, percent, percent_range
from rulec.core.model import Model
from rulec.core.schema import Label, folded
from rulec.data.cleaning.labels import OtherLabelType
from rulec.data.reader import Labels
from rulec.dsl.printer import spell_name, spell_value
from rulec.engines.location import located
from rulec.engines.profile import profile_of_every_row
from rulec.evaluate.by_outcome import by_outcome
from rulec.evaluate.discretion import discreet_labels
from rulec.evaluate.measurement import are_amounts, are_unrelated, may_be_bands, outcome_name, with_text_classes
from rulec.evaluate.profile import DataProfile, outcomes_of

_MOST_CAUSES = 3


def monitor(rules: Model, data: Any, target: Any) -> Monitoring:
    if not rules.is_fixed:
        if target is not None and target is not Labels.NONE:
            rules.require_fixed("monitoring against labels")
        rules, target = by_outcome(rules), Labels.NONE
    if rules.schema.is_numeric:
        return _monitor_numbers(rules, located(data), target)
    profile, reference = _profile(rules, data, target), reference_of(rules)
    are_bands = _are_bands(rules, profile, outcome_name(rules, target))
    names = discreet_labels({*rules.schema.classes, *(reference.classes or ())}, profile.true_classes)
    profile = replace(profile, classes=tuple(names.values()))
    if are_bands:
        reference = for_outcome(reference, profile)
    elif strange := [label for label in profile.classes if label not in rules.schema.classes]:
        warn(f"The data has the classes {listing(strange)}, and the rules have only {listing(rules.schema.classes)}.")
    inputs, of_inputs = compare_inputs(rules, profile)
    shifted = list(dict.fromkeys(each.subject for each in of_inputs if each.topic != "range"))
    changes = _rule_changes(rules, profile, reference)
    known_classes = reference.classes if has_fair_labels(profile) else None
    true_classes = profile.true_classes
    if are_bands:
        changes = [replace(each, labelled=0, rate=None) for each in changes]
        true_classes = {label: rows for label, rows in true_classes.items() if rows}
    answers, classes = _class_changes(
        [(profile.answers(rules), reference.answers, reference.answer_slack), (true_classes, known_classes, 0)]
    )
    alarms = [
        *of_inputs,
        *_of_shares(rules, changes, shifted),
        *_of_mix("answers", rules, answers, "The rules give {} to", shifted[:_MOST_CAUSES]),
        *_of_mix("classes", rules, classes, "The true class is {} in", ()),
        *_of_rates(rules, changes, shifted),
    ]
    return Monitoring(
        profile.rows,
        profile.labelled,
        reference.rows or None,
        tuple(alarms),
        tuple(gaps(rules, reference, profile, are_bands)),
        tuple(changes),
        answers,
        classes,
        tuple(inputs),
    )


def _monitor_numbers(rules: Model, data: Any, target: Any) -> Monitoring:
    profile, reference = profile_of_every_row(rules, data, target), reference_of(rules)
    inputs, alarms = compare_inputs(rules, profile)
    shifted = list(dict.fromkeys(each.subject for each in alarms if each.topic != "range"))
    changes, name, causes = _rule_changes(rules, profile, reference), rules.schema.target.name, shifted[:_MOST_CAUSES]
    labelled, biases = compare_biases(rules, data, target)
    alarms += _of_shares(rules, changes, shifted)
    if shift := shift_of_answers(rules, profile):
        alarms.append(Alarm("answers", name, shift + _because(causes), tuple(causes)))
    alarms += _of_biases(rules, biases, shifted)
    unknown = (
        [] if rules.decision_rules or current_baseline(rules) else ["the answers, which have no current baseline."]
    )
    if names := [each.name for each in biases if each.baseline_bias is None]:
        unknown.append(
            f"actual against expected for {listing(names)}, with no current figures that are weighted alike."
        )
    not_compared = tuple(gaps(rules, reference, profile, False, unknown))
    return Monitoring(
        profile.rows, labelled, reference.rows or None, tuple(alarms), not_compared, tuple(changes), (), (),
        tuple(inputs), biases,
    )  # fmt: skip


def _of_biases(rules: Model, biases: Sequence[BiasChange], shifted: Sequence[str]) -> Iterator[Alarm]:
    for at, each in enumerate(biases, -1):
        if not each.moved:
            continue
        is_rule = each.part == "rule"
        causes = _causes(rules, at, shifted) if is_rule else tuple(shifted[:_MOST_CAUSES])
        whose = {"all": "The mean answer", "band": f"Of the answers {each.name}, the mean"}
        opening = f"{_title(rules, at)} gives" if is_rule else f"{whose[each.part]} is"
        message = (
            f"{opening} {figure(each.expected)}, and the actual mean of {counted(each.rows, 'row')} is "
            f"{figure(each.actual)}: an excess of {figure(each.bias)}, against {figure(each.baseline_bias)} before."
        )
        subject = each.name if is_rule else rules.schema.target.name
        yield Alarm("rate" if is_rule else "bias", subject, message + _because(causes), causes)


def _may_be_grades(rules: Model, outcome: str) -> bool:
    """Recording a baseline gives a hand-written file a PROVENANCE too, so here that is no sign of learned rules."""
    return may_be_bands(replace(rules, provenance=None), outcome)


def _profile(rules: Model, data: Any, target: Any) -> DataProfile:
    profile, outcome = _labelled_profile(rules, data, target), outcome_name(rules, target)
    if folded(outcome) != folded(rules.schema.target.name) and are_amounts(rules, profile.classes):
        raise RulecError(
            f"{shown(outcome)} is a number, and these rules give classes. Leave out --target. "
            "`rulec eval` gives its mean and total for each rule."
        )
    return profile


def _labelled_profile(rules: Model, data: Any, target: Any) -> DataProfile:
    try:
        return profile_of_every_row(rules, data, target)
    except OtherLabelType:
        if not _may_be_grades(rules, outcome_name(rules, target)):
            raise
        return profile_of_every_row(with_text_classes(rules), data, target)


def _are_bands(rules: Model, profile: DataProfile, outcome: str) -> bool:
    """Whether the labels are another outcome than the rules give. In their own target, strange labels are a fault."""
    given = {folded(str(each)) for each in outcomes_of(rules)}
    found = {folded(str(label)) for label, rows in profile.true_classes.items() if rows}
    if not found or len(given) < 2 or folded(outcome) == folded(rules.schema.target.name):
        return False
    return are_unrelated(given, found, may_be_grades=_may_be_grades(rules, outcome))


def _rule_changes(rules: Model, profile: DataProfile, reference: Reference) -> list[RuleChange]:
    decided, labelled = profile.cells.sum(axis=1).tolist(), profile.cells[:, :-1].sum(axis=1).tolist()
    right = [profile.of_class(at, rule.label) for at, rule in enumerate(rules.decision_rules)]
    moved = significant(
        [
            ShareTest()
            if then is None
            else two_shares(then, reference.rows, decided[at], profile.rows, reference.slack[at])
            for at, then in enumerate(reference.decided)
        ],
        "rules",
    )
    tests = [
        beyond_interval(*each, right[at], labelled[at]) if each else ShareTest()
        for at, each in enumerate(reference.promises)
    ]
    changes = []
    for at, (rule, is_off) in enumerate(zip(rules.decision_rules, significant(tests, "rates"), strict=True)):
        then, promise = reference.decided[at], reference.promises[at]
        rate = right[at] / labelled[at] if labelled[at] else None
        side: Literal["below", "above"] = "below" if promise and (rate or 0) < promise[0] else "above"
        changes.append(
            RuleChange(
                rule.id, rule.label, decided[at], decided[at] / profile.rows,
                None if then is None else then / reference.rows, moved[at],
                labelled[at], rate, promise[1] if promise else None, side if is_off else None,
            )
        )  # fmt: skip
    return changes


def _class_changes(
    mixes: Sequence[tuple[Mapping[Label, int], Mapping[Label, float] | None, float]],
) -> list[tuple[ClassChange, ...]]:
    """Each mix has its counts now and before, and its slack. They are one family of tests."""
    found = []
    for mix, (now, then, slack) in enumerate(mixes):
        rows, before = sum(now.values()), sum(then.values()) if then else 0
        for label in dict.fromkeys([*now, *(then or ())]) if rows else ():
            count, earlier = now.get(label, 0), (then or {}).get(label, 0)
            test = two_shares(earlier, before, count, rows, slack)
            found.append((mix, label, count / rows, earlier / before if before else None, test))
    flags = significant([each[-1] for each in found], "classes")
    return [
        tuple(ClassChange(*each[1:4], flag) for each, flag in zip(found, flags, strict=True) if each[0] == mix)
        for mix in range(len(mixes))
    ]


def _causes(rules: Model, position: int, shifted: Sequence[str]) -> tuple[str, ...]:
    """The shifted inputs that the rule reads or, failing those, that the rules above it do."""
    for deciders in (rules.decision_rules[position : position + 1], rules.decision_rules[:position]):
        tested = {condition.feature for rule in deciders for condition in rule.conditions}
        if tested - rules.schema.by_name.keys():  # The total, which rests on all that the terms test.
            tested |= {each.name for each in rules.tested_features}
        behind = {each.name for each in rules.schema.behind(tested)}
        if found := tuple(name for name in shifted if name in behind):
            return found[:_MOST_CAUSES]
    return ()


def _because(causes: Sequence[str]) -> str:
    return f" The likely cause is the change in {' or '.join(map(named, causes))}." if causes else ""


def _title(rules: Model, position: int) -> str:
    return f"Rule {spell_name(rule.id)}" if (rule := rules.decision_rules[position]).conditions else "The default"


def _of_shares(rules: Model, changes: Sequence[RuleChange], shifted: Sequence[str]) -> Iterator[Alarm]:
    moved = [(at, each) for at, each in enumerate(changes) if each.moved]
    for at, each in sorted(moved, key=lambda pair: -abs(pair[1].share - (pair[1].baseline_share or 0))):
        causes = _causes(rules, at, shifted)
        message = f"{_title(rules, at)} decides {from_to(each.baseline_share or 0, each.share)}."
        alone = " No one input explains it, so inputs may now go together differently." if rules.baseline else ""
        yield Alarm("share", each.id, message + (_because(causes) or alone), causes)


def _of_mix(
    topic: Topic, rules: Model, changes: Sequence[ClassChange], opening: str, causes: Sequence[str]
) -> Iterator[Alarm]:
    """One alarm, for the class that rose most, since what one class gains another loses."""
    if moved := [each for each in changes if each.moved]:
        most = max(moved, key=lambda each: each.share - (each.baseline_share or 0))
        message = f"{opening.format(spell_value(most.label))} {from_to(most.baseline_share or 0, most.share)}."
        yield Alarm(topic, rules.schema.target.name, message + _because(causes), tuple(causes))


def _of_rates(rules: Model, changes: Sequence[RuleChange], shifted: Sequence[str]) -> Iterator[Alarm]:
    """A rule that is right more often than it promised is no fault, but a score that is off either way is."""
    for at, each in enumerate(changes):
        if each.rate_is == "below" or (each.rate_is and rules.ranked is not None):
            causes = _causes(rules, at, shifted)
            message = (
                f"{_title(rules, at)} gives {spell_value(each.outcome)}, which is true of {percent(each.rate)} of its "
                f"{counted(each.labelled, 'labelled row')}, against an expected {percent_range(each.interval)}."
            )
            yield Alarm("rate", each.id, message + _because(causes), causes)
