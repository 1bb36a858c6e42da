"""The edits that turn one list of rules into another."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from rulec.audit.diff_matching import in_order, is_named, matched
from rulec.audit.diff_reasons import spell_reason
from rulec.audit.edit import Edit
from rulec.audit.phrases import clause_phrase, tests_phrase, values_phrase
from rulec.core.clauses import clauses
from rulec.core.numbers import format_number
from rulec.core.rules import Rule
from rulec.core.schema import Feature, Kind, Schema
from rulec.core.values import CategorySet, NumberSet, ValueSet, excluding
from rulec.dsl.outcome_text import outcome_text
from rulec.dsl.printer import spell_plain_name, spell_value


def spell_given(rule: Rule) -> str:
    return outcome_text(rule.outcome) + (f" (score {format_number(rule.score.value)})" if rule.score else "")


class Side(NamedTuple):
    """One file's rules. `gives` words what a rule does."""

    rules: Sequence[Rule]
    schema: Schema
    gives: Callable[[Rule], str] = spell_given

    def phrase(self, rule: Rule) -> str:
        tests = tests_phrase(rule.conditions, self.schema)
        return f"if {tests}, then {self.gives(rule)}" if tests else f"otherwise {self.gives(rule)}"


def answer_edits(old: Rule, new: Rule) -> Iterator[Edit]:
    if (was := outcome_text(old.outcome)) != (now := outcome_text(new.outcome)):
        yield Edit("outcome", was, now)
    if old.score and new.score and old.score.value != new.score.value:
        yield Edit("score", old.score.value, new.score.value)
    # An edited number makes its rule stale, and is an edit all the more.
    old, new = (replace(each, is_stale=False) if each.stated_probabilities else each for each in (old, new))
    is_stated = not (old.score or new.score) and None not in (old.probability, new.probability)
    if is_stated and old.probability != new.probability:
        yield Edit("probability", old.probability, new.probability)
    elif old.outcome == new.outcome and old.score == new.score and _runners_up(old) != _runners_up(new):
        yield Edit("runners-up", _runners_up(old), _runners_up(new))


def _runners_up(rule: Rule) -> str:
    named = sorted(f"{spell_value(label)}: {share}" for label, share in rule.shares if label != rule.outcome)
    return ", ".join(named) or "none named"


def rule_edits(
    old: Side, new: Side, of_answer: Callable[[Rule, Rule], Iterable[Edit]] = answer_edits
) -> Iterator[Edit]:
    """In the order of the new file, and then the rules that are gone."""
    sources = matched(old.rules, new.rules)
    staying = in_order(list(sources.values()))
    for at, rule in enumerate(new.rules):
        if at not in sources:
            yield Edit("rule added", new=new.phrase(rule), rule=rule.id)
            continue
        before = old.rules[sources[at]]
        edits = [] if sources[at] in staying else [Edit("moved", sources[at] + 1, at + 1)]
        edits += [*_test_edits(before, old.schema, rule, new.schema), *of_answer(before, rule)]
        if before.reason != rule.reason:
            edits.append(Edit("reason", spell_reason(before.reason), spell_reason(rule.reason)))
        if before.locked != rule.locked:
            edits.append(Edit("locked" if rule.locked else "unlocked"))
        if not edits and before.id != rule.id and (is_named(before) or is_named(rule)):
            edits.append(Edit("renamed", before.id, rule.id))
        yield from (replace(each, rule=rule.id, old_rule=before.id) for each in edits)
    kept = set(sources.values())
    for rule in (each for at, each in enumerate(old.rules) if at not in kept):
        yield Edit("rule removed", old.phrase(rule), old_rule=rule.id)


def _test_edits(old: Rule, old_schema: Schema, new: Rule, new_schema: Schema) -> Iterator[Edit]:
    before, after = ({each.feature: each.values for each in rule.conditions} for rule in (old, new))
    for name in before | after:
        feature = new_schema.by_name.get(name) or old_schema.by_name[name]
        was = values_phrase(old_schema.by_name[name], before[name]) if name in before else None
        now = values_phrase(feature, after[name]) if name in after else None
        if was == now:
            continue
        if was is None or now is None:
            edits = [Edit("condition added" if was is None else "condition removed", was, now)]
        elif feature.kind is old_schema.by_name[name].kind:
            edits = _value_edits(feature, before[name], after[name]) or [Edit("test", was, now)]
        else:
            edits = [Edit("test", was, now)]
        yield from (replace(each, about=spell_plain_name(feature), input=name) for each in edits)


def _value_edits(feature: Feature, old: ValueSet, new: ValueSet) -> list[Edit]:
    """Empty if the test is best told whole."""
    before, after = old.with_missing(False), new.with_missing(False)
    if any(each.is_empty or excluding(each).is_empty for each in (before, after)):
        return []
    edits: list[Edit] = []
    if before != after:
        if isinstance(before, NumberSet):
            edits = _bound_edits(feature, before, after)
        elif feature.kind is Kind.TEXT:
            edits = _category_edits(feature, before, after)
        if not edits:
            return []
    if old.missing != new.missing:
        edits.append(Edit("missing added" if new.missing else "missing removed"))
    return edits


def _bound_edits(feature: Feature, old: ValueSet, new: ValueSet) -> list[Edit]:
    """The end of a range that stays is left out."""
    before, after = ([clause_phrase(feature, each) for each in clauses(values)] for values in (old, new))
    was, now = (
        " and ".join(each for each in mine if each not in theirs) for mine, theirs in ((before, after), (after, before))
    )
    if was and now:
        is_listed = any("in" in one.operator for each in (*clauses(old), *clauses(new)) for one in each.comparisons)
        return [] if is_listed else [Edit("threshold", was, now)]
    return [Edit("condition removed", was) if was else Edit("condition added", new=now)]


def _category_edits(feature: Feature, old: CategorySet, new: ValueSet) -> list[Edit]:
    assert isinstance(new, CategorySet)
    if old.negated != new.negated:
        return []
    added, removed = (
        " or ".join(map(spell_value, feature.in_order(sorted(each.listed)))) for each in (new & ~old, old & ~new)
    )
    edits = [Edit("categories added", new=added)] if added else []
    return [*edits, Edit("categories removed", removed)] if removed else edits
