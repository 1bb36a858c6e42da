"""The checks that only ranked files need: the order of scores, and the bands on a total."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import groupby, pairwise
from typing import NamedTuple

from rulec.core.errors import Span
from rulec.core.findings import Code
from rulec.core.model import Model
from rulec.core.numbers import format_number
from rulec.core.rules import Rule
from rulec.dsl.printer import spell_name, spell_value
from rulec.solver.real import RealRows
from rulec.solver.search import Unconfirmed
from rulec.solver.space import Box, Space
from rulec.solver.totals import bands_holding, reach


class Objection(NamedTuple):
    code: Code
    rule: Rule
    text: str
    advice: str
    others: tuple[str, ...] = ()
    span: Span | None = None


def _score(rule: Rule) -> float:
    assert rule.score
    return rule.score.value


def _beside(rule: Rule) -> str:
    return f"the {format_number(_score(rule))} of {spell_name(rule.id)}"


def rising_scores(rules: Sequence[Rule], place: str) -> Iterator[Objection]:
    """The rules are in the order in which scores should fall, and `place` says where the earlier one stands."""
    for above, rule in dict.fromkeys(pairwise(each for each in rules if not each.locked)):
        if _score(rule) > _score(above):
            text = f"scores {format_number(_score(rule))}, more than {_beside(above)}, {place}"
            advice = "The riskiest rows should come first. Check both scores, or write LOCKED if this is policy."
            yield Objection(Code.SCORE_ORDER, rule, text, advice, (above.id,))


def misplaced_classes(rules: Sequence[Rule]) -> Iterator[Objection]:
    flagged = [rule for rule in rules if rule.score and rule.outcome == rule.score.label]
    top = max((rule for rule in rules if rule.score and rule.outcome != rule.score.label), key=_score, default=None)
    for rule in flagged:
        if top and _score(rule) < _score(top):
            text = (
                f"gives {spell_value(rule.label)} at a score of {format_number(_score(rule))}, "
                f"less than {_beside(top)}, which gives {spell_value(top.label)}"
            )
            advice = "The rows that get the class are then not those with the highest scores. Check that this is meant."
            yield Objection(Code.CLASS_ORDER, rule, text, advice, (top.id,))


def _misplaced_cut_offs(riskiest_first: Sequence[Rule], card: Model) -> Iterator[Objection]:
    for riskier, rule in dict.fromkeys(pairwise(riskiest_first)):
        if rule.outcome == card.ranked != riskier.label and not card.ranks_money:
            text = (
                f"gives {spell_value(rule.label)} to totals that the scale makes safer than those of "
                f"{spell_name(riskier.id)}, which gives {spell_value(riskier.label)}"
            )
            advice = "Check the cut-offs, and whether more points double the odds or halve them."
            yield Objection(Code.CLASS_ORDER, rule, text, advice, (riskier.id,))


def _has_example(real: RealRows, box: Box) -> bool:
    with suppress(Unconfirmed):
        return real.example(box) is not None
    return False


def _stands_in(later: Rule, band: Rule, card: Model) -> bool:
    """A cut-off may be there for its reason alone, as one that refers is."""
    return later.answer == band.answer and not (card.scale and later.reason != band.reason)


def check_bands(card: Model, budget: int, report: Callable[[Objection], None]) -> list[Rule]:
    """Returns the bands that may decide a row."""
    real = RealRows(Space.of(card), card.schema)
    found, rules = reach(real.space, [card], budget=budget, real=real), card.decision_rules
    totals = sorted((each.total for (each,) in found.boxes if each.total is not None), reverse=True)
    holding = [list(bands_holding(card, total)) for total in totals]
    by_total = [rules[at] for at, _ in groupby(each[0] for each in holding)]
    if card.scale:
        order = _misplaced_cut_offs(by_total if card.scale.doubling < 0 else by_total[::-1], card)
    else:
        order = rising_scores(() if card.ranks_money else by_total, "which has higher totals")
    for claim in order:
        report(claim)
    if not found.is_complete:
        text = "is not fully checked: it is unknown which totals a row can reach"
        report(Objection(Code.UNKNOWN, card.bands[0], text, "The search ran out of budget. Judge the bands on data."))
        return list(card.bands)
    rivals: dict[int, list[list[int]]] = defaultdict(list)
    for bands in holding:
        for at in bands:
            rivals[at].append(bands)
    reached = f"Totals run from {totals[-1]} to {totals[0]}." if totals else "Knock-outs take every row."
    for at, band in enumerate(card.bands[:-1], len(card.knock_outs)):
        if not rivals[at]:
            report(Objection(Code.NEVER_HOLDS, band, "can never hold: no row reaches such a total", reached))
        elif all(each[0] != at for each in rivals[at]):
            takers = tuple(rules[each].id for each in sorted({each[0] for each in rivals[at]}))
            text = f"never decides: all its totals are taken by {', '.join(map(spell_name, takers))}"
            report(Objection(Code.SHADOWED, band, text, "Move it further up, or delete it.", takers))
        elif not any(_has_example(real, box) for (each,), box in found.boxes.items() if each.decider == at):
            text = "is not fully checked: it is unknown whether it decides any row"
            report(Objection(Code.UNKNOWN, band, text, f"{Unconfirmed.reason} Judge it on data."))
        elif all(_stands_in(rules[each[1]], band, card) for each in rivals[at] if each[0] == at):
            text = "changes no answer: later rules give its totals the same class and score"
            report(Objection(Code.REDUNDANT_RULE, band, text, "It can go. Check again after each removal."))
    return [rules[at] for at in sorted({each[0] for each in holding})]
