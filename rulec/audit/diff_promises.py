"""How a new file promises less than an old one, whatever their answers."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from rulec.core.assertions import Assertion, Implies, Keeps, promises
from rulec.core.model import Model
from rulec.core.schema import Schema
from rulec.dsl.printer import spell_assertion, spell_limits, spell_name, spell_rule
from rulec.solver.proofs.proof import ProofStatus
from rulec.solver.proofs.prover import worsened


@dataclass(frozen=True)
class Weakening:
    """`subject` is the assertion, the name of a range's input, or the id of a rule."""

    kind: Literal["removed", "redefined", "narrowed", "unlocked"] | ProofStatus
    subject: str
    text: str


def weakenings(old: Model, new: Model) -> Iterator[Weakening]:
    for assertion in promises(old.assertions):
        statement = spell_assertion(assertion, old.schema)
        if not any(_covers(each, assertion, (new.schema, old.schema)) for each in new.assertions):
            yield Weakening("removed", statement, f"Removed: {statement}")
        elif name := _redefined(assertion, old.schema, new.schema):
            text = f"Redefined: {statement}\n  The LET or the order of {spell_name(name)} has changed."
            yield Weakening("redefined", statement, text)
    for proof in worsened(old, new):
        yield Weakening(proof.verdict, proof.statement, str(proof))
    yield from _narrowed(old, new)
    yield from _unlocked(old, new)


def _covers(one: Assertion, other: Assertion, schemas: tuple[Schema, Schema]) -> bool:
    """Whether `one` promises all that `other` does: the same answer or a closer bound, for the same rows or more."""
    are_numbers = schemas[0].is_numeric
    if are_numbers and isinstance(one, Keeps) and isinstance(other, Keeps):
        return (one.name, one.trend, one.is_learned) == (other.name, other.trend, other.is_learned)
    if not (isinstance(one, Implies) and isinstance(other, Implies)):
        return one == other
    narrower = {each.feature: each.values for each in other.conditions}
    is_as_strict = one.allowed <= other.allowed if are_numbers else (one.label, one.sign) == (other.label, other.sign)
    return is_as_strict and all(
        each.feature in narrower
        and len({schema.by_name[each.feature].kind for schema in schemas}) == 1
        and narrower[each.feature] <= each.values
        for each in one.conditions
    )


def _redefined(assertion: Assertion, old: Schema, new: Schema) -> str | None:
    """An input that gives the same words another meaning."""
    for before in old.behind(assertion.names):
        after = new.by_name.get(before.name, before)
        still_ordered = tuple(each for each in after.order if each in before.ranks)
        if before.derivation != after.derivation or (isinstance(assertion, Keeps) and before.order != still_ordered):
            return before.name
    return None


def _unlocked(old: Model, new: Model) -> Iterator[Weakening]:
    """Ids shift as rules come and go, so a rule is known by its tests and its class."""
    kept = {(frozenset(rule.conditions), rule.outcome) for rule in new.with_default if rule.locked}
    for rule in old.with_default:
        if rule.locked and (frozenset(rule.conditions), rule.outcome) not in kept:
            text = f"Unlocked: {spell_rule(rule, old.schema)}\n  The new file has no such LOCKED rule."
            yield Weakening("unlocked", rule.id, text)


def _narrowed(old: Model, new: Model) -> Iterator[Weakening]:
    """A first range narrows too, if something was promised without it."""
    for after in new.schema.columns:
        before = old.schema.by_name.get(after.name)
        if not (before and after.limits):
            continue
        if not before.limits <= after.limits if before.limits else promises(old.assertions):
            was = spell_limits(before) if before.limits else "any value"
            text = f"Narrowed: the range of {spell_name(after.name)}, from {was} to {spell_limits(after)}"
            yield Weakening("narrowed", after.name, f"{text}\n  The proofs cover fewer rows.")
