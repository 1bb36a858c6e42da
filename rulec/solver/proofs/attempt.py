"""One try at an assertion, by the search that suits the file."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import date
from itertools import chain
from typing import NamedTuple

import numpy as np

from rulec.core.assertions import Assertion, Implies
from rulec.core.model import Link, Model
from rulec.core.rules import Rule
from rulec.core.schema import Feature, Kind, Value, day_number
from rulec.core.terms import Normal
from rulec.data.table import Table, table_of
from rulec.solver.axes import set_bits
from rulec.solver.proofs.claims import Claim, Rows, claim_of
from rulec.solver.proofs.corners import GRAINS, corner_cases, marked_values
from rulec.solver.proofs.domain import Domain, scope_of
from rulec.solver.proofs.groundwork import Groundwork
from rulec.solver.proofs.lists import ListSearch, falling
from rulec.solver.proofs.pairs import Pairs
from rulec.solver.proofs.proof import ProofStatus, Witness
from rulec.solver.proofs.sums import NumberSearch, SumSearch
from rulec.solver.proofs.varying import VaryingClaim, in_varying_list, outcome_cuts
from rulec.solver.search import Budget, OutOfBudget, Unconfirmed
from rulec.solver.space import Box
from rulec.solver.totals import Standing, bands_holding, reach, total_runs

_CURVED = "A NORMAL term has no thresholds to search between, and no sampled row breaks the assertion."
_SLOPED = "No row that was tried breaks it, but the bounds on its slopes, with room for rounding, do not rule one out."
_VARYING = "No row that was tried breaks it, but a rule gives an input's value, which may move either way."

_SAMPLED_ROWS, _MOST_CELLS, _ALONG_A_SLOPE = 8000, 500, 21
_ROUND = [float(f"{digit}e{power}") for power in range(-1, 6) for digit in (1, 2, 5)]
_DEVIATIONS = (0, 0.5, 1, 1.5, 2, 3, 5, 10, 100)


class Outcome(NamedTuple):
    verdict: ProofStatus
    witnesses: tuple[Witness, ...] = ()
    reason: str = ""  # Why it is unknown.


def decide(
    model: Model, assertion: Assertion, budget: Budget, usual: bool = False, groundwork: Groundwork | None = None
) -> Outcome:
    """`usual` leaves out rows with missing and unheard-of values, so that only "broken" then means anything."""
    claim = claim_of(model, assertion) if model.is_fixed else VaryingClaim(model, assertion)
    search = _SEARCHES.get(model.link, _in_sums) if model.is_fixed else in_varying_list
    if isinstance(assertion, Implies):
        scope = scope_of(model, assertion.conditions, outcome_cuts(model, assertion), usual, groundwork)
        one = cases = Domain(scope, budget)
    else:
        cases = pairs = Pairs(model, assertion, budget, usual, groundwork)
        one = pairs.one_row
    derived = [each.name for each in one.told]
    if not cases.tightened(cases.within):
        return Outcome("proved")
    try:
        if rows := search(model, claim, cases):
            return Outcome("broken", claim.witnesses(rows, derived))
        if not cases.has_doubts:
            return Outcome("proved")
        reason = Unconfirmed.reason
    except OutOfBudget as error:
        reason = Unconfirmed.reason if cases.has_doubts else error.reason
    with suppress(Unconfirmed):
        if rows := sampled(claim, cases):
            return Outcome("broken", claim.witnesses(rows, derived))
    if cases.has_doubts and len(model.lists) < len(model.terms):
        reason = _CURVED if any(isinstance(each, Normal) for each in model.terms) else _SLOPED
    if cases.has_doubts and model.given_names and isinstance(cases, Pairs):
        reason = _VARYING
    return Outcome("unknown", reason=reason)


def _in_points(card: Model, claim: Claim, cases: Domain) -> Rows | None:
    return cases.first_in(breaking_points(card, claim, cases))


def _in_list(model: Model, claim: Claim, cases: Domain) -> Rows | None:
    search, levels = ListSearch(cases, model.decision_rules), claim.levels_of_deciders()
    is_pair = isinstance(cases, Pairs)
    return cases.first_in(search.worsening(falling(levels, levels)) if is_pair else search.wrong(claim.fails(levels)))


def _in_sums(card: Model, claim: Claim, cases: Domain) -> Rows | None:
    search = (NumberSearch if card.schema.is_numeric else SumSearch)(card, claim, cases)
    if search.holds_term_by_term():
        return None
    if rows := sampled(claim, cases):
        return rows
    for box in search.suspects():
        if not (rows := cases.rows_in(box)):
            continue
        # Where every list is settled, any one case has the totals of all, but for the slopes.
        for tried in chain([[rows]], corner_cases(card, search.parts, cases, box, rows) if card.slopes else ()):
            if broken := claim.first_broken(tried):
                return broken
        if not search.is_stepped:
            cases.doubt()
    return None


_SEARCHES = {Link.NONE: _in_list, Link.POINTS: _in_points}


def breaking_points(card: Model, claim: Claim, cases: Domain) -> Iterator[Box]:
    """The cases in which a scorecard of points breaks the claim."""
    cards = [card]
    if isinstance(cases, Pairs):
        if _holds_part_by_part(card, claim, cases):
            return
        cards.append(_after(card, cases))
    budget = int(cases.budget.left) // 2
    found = reach(cases.space, cards, cases.within, budget=budget, real=cases)
    broken = claim.fails(*(claim.levels_at([each[side] for each in found.boxes]) for side in range(len(cards))))
    for box, is_broken in zip(found.boxes.values(), broken, strict=True):
        if is_broken:
            yield box
            cases.doubt()  # Other boxes may have the same standings.
    if not found.is_complete:
        cases.budget.charge(budget)
        raise OutOfBudget


def _holds_part_by_part(card: Model, claim: Claim, pairs: Pairs) -> bool:
    """Whether the knock-outs keep the levels whatever the band, and every list moves the total the safe way."""
    # Within a run, a scale moves the score one way, so its ends tell all.
    bands = claim.levels_at([Standing(next(bands_holding(card, end)), end) for run in total_runs(card) for end in run])
    own = claim.levels_at([Standing(at, None) for at in range(len(card.knock_outs))])
    worse = falling(np.vstack([own, bands.max(axis=0)]), np.vstack([own, bands.min(axis=0)]))
    if not ListSearch(pairs, (*card.knock_outs, card.decision_rules[-1])).never_worsens(worse):
        return False
    steps = np.diff(bands, axis=0)
    # The total may not fall if a level rises with it anywhere, nor rise if one falls.
    signs = [sign for sign in (1, -1) if (sign * steps > 0).any()]
    amounts = ((each, np.outer(np.array(each.amounts, float), signs)) for each in card.lists if signs)
    return all(ListSearch(pairs, each.rules).never_worsens(falling(own, own)) for each, own in amounts)


def _after(card: Model, pairs: Pairs) -> Model:
    """The card that reads the second row."""

    def moved(rules: tuple[Rule, ...]) -> tuple[Rule, ...]:
        return tuple(replace(rule, conditions=tuple(map(pairs.after, rule.conditions))) for rule in rules)

    terms = tuple(replace(each, rules=moved(each.rules)) for each in card.lists)
    return replace(card, terms=terms).with_decision_rules(moved(card.decision_rules))


def sampled(claim: Claim, cases: Domain) -> Rows | None:
    """Rows that break the claim, among seeded random ones, for where the exact search is too slow."""
    one, random = cases.one_row if isinstance(cases, Pairs) else cases, np.random.default_rng(0)
    pools = {each.name: _pool(each, one, claim.model) for each in one.columns}
    if not all(pools.values()) or (isinstance(cases, Pairs) and cases.name not in pools):
        return None
    picks = [{name: random.integers(len(pool), size=_SAMPLED_ROWS) for name, pool in pools.items()}]
    if isinstance(cases, Pairs):
        both = np.sort(random.integers(len(pools[cases.name]), size=(2, _SAMPLED_ROWS)), axis=0)[:: cases.way or 1]
        picks = [picks[0] | {cases.name: each} for each in both]
    columns = {
        each.name: table_of([{each.name: v} for v in pools[each.name]], [each]).columns[each.name]
        for each in one.columns
    }
    tables = [Table({name: columns[name].take(at) for name, at in each.items()}, _SAMPLED_ROWS) for each in picks]
    broken = np.flatnonzero(claim.broken_by(tables))
    if not len(broken):
        return None
    change = sum(np.abs(picks[0][name] - picks[-1][name]) for name in pools) + np.zeros(_SAMPLED_ROWS)
    best = broken[change[broken].argmin()]
    return tuple({name: pools[name][at[best]] for name, at in each.items()} for each in picks)


def _pool(feature: Feature, one: Domain, model: Model) -> list[Value | None]:
    """Plain values that the column may take, lowest first."""
    found: set[Value | None] = set(_beyond_cells(feature, one, model))
    if axis := one.space.axes.get(feature.name):
        mask = one.space.mask(one.within, feature.name)
        cells = list(set_bits(mask))
        found.update(axis.example(1 << cell) for cell in cells[:: math.ceil(len(cells) / _MOST_CELLS) or 1])
        found = {each for each in found if mask >> axis.cell(each) & 1}
    present = feature.in_order(sorted(each for each in found if each is not None))
    return [*present, *([None] if None in found else [])]


def _beyond_cells(feature: Feature, one: Domain, model: Model) -> list[float]:
    """Values for a column that matters by more than its thresholds."""
    found = []
    is_operand = any(each.derivation and feature.name in each.derivation.names for each in one.derived)
    if is_operand or (feature.kind is Kind.NUMBER and feature.name in model.given_names):
        usual = day_number(date(2024, 1, 1))
        found += _ROUND if feature.kind is Kind.NUMBER else [usual - each for each in _ROUND if 1 <= each < 1e5]
    if slopes := [each for each in model.slopes if each.feature == feature.name]:
        values, turns = one.values(one.within, feature.name), [end for each in slopes for end in (each.low, each.high)]
        marked = [each for each in marked_values(values, turns, GRAINS[0], feature.kind) if each is not None]
        between = np.linspace(min(marked, default=0), max(marked, default=0), _ALONG_A_SLOPE)
        if feature.kind is Kind.DATE:
            found += [*marked, *between.round().tolist()]
        else:
            found += [*marked, *_ROUND, *(float(f"{each:.3g}") for each in between)]
    for term in model.terms:
        if isinstance(term, Normal) and term.feature == feature.name:
            spreads = zip(term.means, map(math.sqrt, term.variances), strict=True)
            around = (
                mean + sign * each * spread for mean, spread in spreads for each in _DEVIATIONS for sign in (1, -1)
            )
            found += [float(f"{each:.3g}") for each in around]
    return found
