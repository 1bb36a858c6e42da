"""Proves each assertion of a file, or finds the plainest rows that break it, and says what the verdict rests on."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import pairwise

from rulec.core.arithmetic import Name
from rulec.core.assertions import Assertion, Implies, Keeps, promises
from rulec.core.errors import RulecError, counted
from rulec.core.model import Model
from rulec.core.progress import Progress, no_progress
from rulec.core.schema import Feature, Kind
from rulec.core.values import NumberSet
from rulec.dsl.printer import spell_assertion, spell_limits, spell_name
from rulec.solver.bounds import between
from rulec.solver.directions import direction
from rulec.solver.proofs.attempt import Outcome, decide
from rulec.solver.proofs.domain import scope_of
from rulec.solver.proofs.groundwork import Groundwork
from rulec.solver.proofs.proof import Proof
from rulec.solver.proofs.typos import unknown_words
from rulec.solver.real import RealRows
from rulec.solver.search import BUDGET, SEARCHES, STEPS_PER_RULE, Budget, OutOfBudget

PROOF_BUDGET = 3 * BUDGET
_SHARE_FOR_ADVICE = 5  # Each further search, for plainer rows or for a note, has the budget divided by this.
_SHARE_OF_EACH = 30  # And each assertion is sure of the budget divided by this, whatever the others have spent.
_SHORT_LIST, _MOST_RANGES_TRIED = 100, 4
_POSITIVE, _EVERYDAY = NumberSet.above(0.0, closed=False), between(1.0, 1e12)
_EXTREMES = "It leaves out rows on which a derived input has an infinite operand, or overflows or underflows."
Spare = Callable[[], Budget]  # Gives the budget for one further search.
_FROM_BEST = ("proved", "unknown", "vacuous", "broken")


def prove(model: Model, budget: int = PROOF_BUDGET, progress: Progress = no_progress) -> tuple[Proof, ...]:
    """One proof for each assertion, in order. `budget` is for one of them, in a short file."""
    whole, groundwork, proofs = Budget(SEARCHES * budget), Groundwork(), []
    for done, assertion in enumerate(model.assertions):
        progress("Proving assertions", done, len(model.assertions))
        whole.grant(budget // _SHARE_OF_EACH + _for_length(model))
        proofs.append(_prove_one(model, assertion, budget, whole, groundwork))
    return tuple(proofs)


def _for_length(model: Model) -> int:
    return STEPS_PER_RULE * max(0, len(model.decision_rules) - _SHORT_LIST)


def _prove_one(model: Model, assertion: Assertion, budget: int, whole: Budget, groundwork: Groundwork) -> Proof:
    proof = _searched(model, assertion, budget, whole, groundwork)
    if not (unknown := tuple(unknown_words(model, assertion))):
        return proof
    if proof.verdict == "broken":
        return replace(proof, notes=(*unknown, *proof.notes))
    return replace(proof, verdict="vacuous", notes=unknown, is_misspelled=True)


def _searched(model: Model, assertion: Assertion, budget: int, whole: Budget, groundwork: Groundwork) -> Proof:
    proof = Proof(assertion, spell_assertion(assertion, model.schema), "proved", _schema=model.schema)
    if not isinstance(assertion, Implies):
        for each in model.used_features:
            if each.sql and each.sql.reads(assertion.name) and each.name != assertion.name:
                note = f"The SQL of {spell_name(each.name)} reads {spell_name(assertion.name)}, unseen by proofs."
                return replace(proof, verdict="unknown", notes=(note,))
    read = [each.name for each in (*model.used_features, *model.derived_features)]
    if not isinstance(assertion, Implies) and assertion.name not in read:
        alike = [each for each in read if each.casefold() == assertion.name.casefold()]
        if alike and assertion.name not in model.schema.by_name:
            note = (
                f"The rules read {spell_name(alike[0])}, which a table can give as this very column. Spell them alike."
            )
            return replace(proof, verdict="unknown", notes=(note,))
        return replace(proof, notes=(f"No rule reads {spell_name(assertion.name)}.",), is_unread=True)
    budget += _for_length(model)
    outcome = decide(model, assertion, whole.part(budget), groundwork=groundwork)
    spare = partial(whole.part, budget // _SHARE_FOR_ADVICE)
    if outcome.verdict == "proved":
        return _with_grounds(proof, model, spare, groundwork)
    operands, notes = _operands(model, assertion), []
    if not _is_plain(outcome, model, operands):
        outcome = _plainest(model, assertion, operands, spare, groundwork) or outcome
    if (unranged := [each for each in operands if not each.limits]) and not _is_plain(outcome, model, operands):
        notes = _range_advice(model, assertion, unranged, spare, outcome.verdict == "unknown")
    return replace(
        proof, verdict=outcome.verdict, witnesses=outcome.witnesses, notes=(*filter(None, [outcome.reason]), *notes)
    )


def _inputs(model: Model, assertion: Assertion) -> tuple[Feature, ...]:
    return model.schema.behind([*assertion.names, *(each.name for each in model.tested_features)])


def _with_limits(model: Model, features: Iterable[Feature], limits: NumberSet | None) -> Model:
    names = {each.name for each in features}
    changed = (replace(each, limits=limits) if each.name in names else each for each in model.schema.features)
    return replace(model, schema=replace(model.schema, features=tuple(changed)))


def _needed(model: Model, assertion: Assertion, ranged: list[Feature], budget: Spare) -> list[Feature]:
    """Of the ranges under which the assertion is proved, those that the proof does not do without."""
    if not ranged or decide(_with_limits(model, ranged, None), assertion, budget()).verdict == "proved":
        return []
    spare: list[Feature] = []
    for each in ranged if 1 < len(ranged) <= _MOST_RANGES_TRIED else ():
        if decide(_with_limits(model, [*spare, each], None), assertion, budget()).verdict == "proved":
            spare.append(each)
    return [each for each in ranged if each not in spare]


def _with_grounds(proof: Proof, model: Model, budget: Spare, groundwork: Groundwork) -> Proof:
    assertion, inputs, notes = proof._assertion, _inputs(model, proof._assertion), []
    if _has_no_rows(model, assertion, budget, groundwork):
        note = "No row can meet its conditions, so it promises nothing. Check the bounds and the declared ranges."
        return replace(proof, verdict="vacuous", notes=(note,))
    if needed := _needed(model, assertion, [each for each in inputs if each.limits], budget):
        ranges = "; ".join(f"{spell_name(each.name)} {spell_limits(each)}" for each in needed)
        notes.append(f"It holds within the declared range{'s' if len(needed) > 1 else ''}: {ranges}.")
    if isinstance(assertion, Keeps):
        derived = (each.name for each in inputs if each.derivation and each.name != assertion.name)
        notes += [_EXTREMES] if any(direction(model.schema, each, assertion.name) != 0 for each in derived) else []
    return replace(proof, notes=tuple(notes), ranges=tuple(each.name for each in needed))


def _has_no_rows(model: Model, assertion: Assertion, budget: Spare, groundwork: Groundwork | None = None) -> bool:
    if not isinstance(assertion, Implies):
        return False
    scope = scope_of(model, assertion.conditions, groundwork=groundwork)
    with suppress(OutOfBudget):
        return RealRows(scope.space, scope.schema).find(scope.within, budget=budget()) is None
    return False


def _operands(model: Model, assertion: Assertion) -> list[Feature]:
    """The columns of numbers that derived inputs are worked out from. Divisors come last."""
    inputs = _inputs(model, assertion)
    expressions = [each.derivation for each in inputs if each.derivation]
    divisors = {step for each in expressions for step, sign in pairwise(each.steps) if sign == "/"}
    names = {name for each in expressions for name in each.names}
    found = (each for each in inputs if each.name in names and each.kind is Kind.NUMBER and not each.derivation)
    return sorted(found, key=lambda each: Name(each.name) in divisors)


def _is_plain(outcome: Outcome, model: Model, operands: list[Feature]) -> bool:
    """Whether it has rows, with no value that is missing or unheard of, and only everyday operands."""

    def is_plain(feature: Feature, value: object) -> bool:
        is_known = not feature.categories or value in feature.categories
        return value is not None and is_known and (feature not in operands or value in _EVERYDAY)

    values = (each for witness in outcome.witnesses for each in (witness.row | witness.derived).items())
    return bool(outcome.witnesses) and all(is_plain(model.schema.by_name[name], value) for name, value in values)


def _plainest(
    model: Model, assertion: Assertion, operands: list[Feature], budget: Spare, groundwork: Groundwork
) -> Outcome | None:
    tries = [(model, True)]
    if operands:
        everyday, positive = (_narrowed(model, operands, each) for each in (_EVERYDAY, _POSITIVE))
        # A negative divisor is plainer than one so small that the quotient overflows.
        negative = _narrowed(model, operands, between(-1e12, -1.0))
        tries = [(everyday, True), (everyday, False), (negative, True), (positive, True), *tries]
    outcomes = (decide(each, assertion, budget(), usual, groundwork) for each, usual in tries)
    return next((each for each in outcomes if each.verdict == "broken"), None)


def _narrowed(model: Model, features: list[Feature], values: NumberSet) -> Model:
    """As far as their declared ranges allow."""
    for each in features:
        if not (limits := (each.limits or values) & values).is_empty:
            model = _with_limits(model, [each], limits)
    return model


def _range_advice(
    model: Model, assertion: Assertion, unranged: list[Feature], budget: Spare, is_open: bool
) -> list[str]:
    positive = _with_limits(model, unranged, _POSITIVE)
    if not _has_no_rows(positive, assertion, budget) and decide(positive, assertion, budget()).verdict == "proved":
        needed = _needed(positive, assertion, unranged, budget) or unranged
        names = " and ".join(spell_name(each.name) for each in needed)
        lines = " and ".join(f"INPUT {spell_name(each.name)} NUMBER > 0" for each in needed)
        return [f"It holds for {names} above 0. If no other value can occur, declare {lines}."]
    if not is_open:
        return []
    return [f"A declared range, such as INPUT {spell_name(unranged[-1].name)} NUMBER > 0, may settle it."]


def worsened(before: Model, after: Model) -> list[Proof]:
    """The promises of `after` that are not proved, unless they were no better `before`."""
    failing = [each for each in prove(replace(after, assertions=promises(after.assertions))) if not each.is_proved]
    shared = tuple(each._assertion for each in failing if each._assertion in before.assertions)
    was = {each._assertion: each.verdict for each in prove(replace(before, assertions=shared))}
    return [
        each
        for each in failing
        if _FROM_BEST.index(each.verdict) > _FROM_BEST.index(was.get(each._assertion, "proved"))
    ]


def require_proved(before: Model, after: Model, advice: str) -> None:
    if lost := worsened(before, after):
        opening = f"The new rules would no longer keep {counted(len(lost), 'assertion')}, so they are refused."
        raise RulecError("\n".join([opening, *map(str, lost), advice]))
