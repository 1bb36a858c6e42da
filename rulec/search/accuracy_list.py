"""Local search for the list with the least objective, by adding, dropping and editing rules."""

import heapq
import itertools
import math
import statistics
from collections.abc import Iterable
from dataclasses import replace
from functools import cache, cached_property

import numpy as np

from rulec.core.constraints import Constraints
from rulec.core.progress import Progress
from rulec.core.rules import Rule, RuleList
from rulec.core.settings import Settings
from rulec.search.accuracy_edits import TIE_BREAK, Editor, Rounder, Variant
from rulec.search.accuracy_objective import LEANING_RULE, Objective
from rulec.search.accuracy_rows import SearchData
from rulec.search.accuracy_state import SLACK, Candidate, ListState, SortKey
from rulec.search.accuracy_steps import best_steps, flights, steps_between

# Besides the best single answer, so many classes are tried as the default, if each holds this share of the objective.
_OTHER_DEFAULTS, _WORTH_A_SEARCH = 2, 0.1
# Another default costs a condition, or a few rows would turn a short list around. At a rule's price or more, a last
# rule that takes nearly every row would stand in for it.
_UNUSUAL_DEFAULT = 1
# A turn gives the list the next default. Rules of that class stay only as exceptions to the new ones, which can then be
# wider. No single edit leads there.
_TURNS = 4
# A rebuild drops this share of the best list's rules at random, and searches on (ruin and recreate, Schrimpf and
# others). The rules that stay can then widen into the gap.
_REBUILDS, _DROPPED = 8, 0.3
# Further rounds and swaps cost time, and seldom change the list.
_ROUNDS, _SWAPS_TRIED = 3, 8
_MANY_ROWS = 20_000  # Enough to show a slanted border finely, and too many for turns.
# Finer steps would go on mending a little more, in a list that nobody could read. So each pays this many times over.
_STEP_PRICE = 3
# A penalty that moved by less than this share has settled. So has a rule whose edits gained less of it.
_SETTLED = 0.1

Penalised = tuple[ListState, float]


class AccuracySearch:
    def __init__(
        self, rules: RuleList, data: SearchData, settings: Settings, constraints: Constraints, progress: Progress
    ) -> None:
        self.rules, self.progress, self.settings, self.data = rules, progress, settings, data
        self.objective, self.constraints = Objective.of(self.data, self.settings), constraints
        self.edits = self.settings.refine and self.settings.sort
        self.serial, self.estimate = itertools.count(), cache(self.settings.confidence_bound.of)
        self.on_staircase: set[str] = set()
        self.mended_when_edited: dict[Candidate, float] = {}
        self.penalty = self.objective.penalty_terms.least
        offered = (*rules.rules, *self.data.more_candidates, *self.constraints.offered)
        self.pool = [each for each in map(self._candidate, offered) if each]

    @cached_property
    def editor(self) -> Editor:
        return Editor(self.data, self.objective.loss, self.constraints)

    @cached_property
    def rounder(self) -> Rounder:
        return Rounder(self.data)

    def _candidate(self, rule: Rule) -> Candidate | None:
        """None for a rule that breaks a constraint. If rules can change, estimates rank them; else their order does."""
        rule = rule if rule.locked else self.constraints.conformed(rule, self.rules.schema)
        if not rule.conditions:
            return None
        label, cover = self.rules.schema.class_index[rule.label], self.data.covers.of(rule.conditions)
        right, support = self.data.weigh(cover, label)
        key = SortKey(0, 0, next(self.serial))
        if self.edits:
            key = SortKey(1 - round(self.estimate(right, support), 6), rule.condition_count, key.serial)
        candidate = Candidate(rule, label, cover, key, self.objective.size(rule), right, support)
        return candidate if rule.locked or self.constraints.admit(rule.condition_count, support) else None

    def run(self) -> ListState:
        """Follows up the best of a few defaults, turns the list around, and then rebuilds parts of it."""
        starts = self._starts()
        defaults = [state.default for state, _ in starts]
        found = [self._improved(*self._best(starts, defaults[0]))]
        for _ in range(self._turns(len(defaults))):
            state, penalty = found[-1]
            following = defaults[(defaults.index(state.default) + 1) % len(defaults)]
            found.append(self._improved(self._list_of(state.chosen, following), penalty))
        rng = np.random.default_rng(self.settings.seed)
        for _ in range(_REBUILDS if self.objective.is_thorough else 0):
            state, penalty = self._best(found, defaults[0])
            kept = (each for each in state.chosen if each.rule.locked or rng.random() > _DROPPED)
            found.append(self._improved(self._list_of(kept, state.default), penalty))
        return self._finished(*self._best(found, defaults[0]))

    def _turns(self, defaults: int) -> int:
        if self.data.is_augmented:
            return 0 if self.settings.effort == "fast" else _TURNS
        # On real rows alone, more than a turn for each default would only fit their noise.
        return defaults - 1 if self.data.real.rows <= _MANY_ROWS else 0

    def _starts(self) -> list[Penalised]:
        """The first has the usual default."""
        if not self.settings.choose_default:
            return [self._start(self.rules.schema.class_index[self.rules.default.label])]
        first, penalty = self._start(int(self.data.loss.sum(axis=1).argmin()))
        # The class that takes most to describe has most to gain from being the default.
        dear = np.bincount(self.data.labels, first.cost, len(self.data.loss))
        for each in first.chosen:
            dear[each.label] += penalty * each.size
        others = [each for each in np.argsort(-dear, kind="stable").tolist() if each != first.default]
        worth_it = (each for each in others[:_OTHER_DEFAULTS] if dear[each] > _WORTH_A_SEARCH * dear.sum())
        return [(first, penalty), *map(self._start, worth_it)]

    def _best(self, found: list[Penalised], usual_default: int) -> Penalised:
        penalty = statistics.fmean(penalty for _, penalty in found)

        def value(state: ListState) -> float:
            form = self.objective.all_surcharges(state) + (0 if state.default == usual_default else _UNUSUAL_DEFAULT)
            return round(self.objective.value(state, penalty) + penalty * form, 9)

        return min(found, key=lambda each: value(each[0]))

    def _list_of(self, candidates: Iterable[Candidate], default: int) -> ListState:
        state = ListState(self.objective.loss, default)
        for each in candidates:
            state.add(each)
        return state

    def _start(self, default: int) -> Penalised:
        state = self._list_of((each for each in self.pool if each.rule.locked), default)
        self.penalty = self.objective.penalty_terms.least
        self._add(state)
        self._adapt_penalty(state)
        self._prune(state)
        return state, self.penalty

    def _improved(self, state: ListState, penalty: float) -> Penalised:
        self.penalty = penalty
        self.mended_when_edited.clear()
        for done in range(_ROUNDS):
            self.progress("Selecting rules", done, _ROUNDS)
            has_moved, before = self._adapt_penalty(state), self.objective.value(state, self.penalty)
            self._add(state)
            if done and self.edits and self.data.real.rows > _MANY_ROWS:
                self._add_steps(state)
            if self.edits:
                self._edit_all(state)
            else:
                self._prune(state)
            self._swap(state)
            if not has_moved and self.objective.value(state, self.penalty) > before - SLACK:
                break
        while self._prune(state):
            pass
        return state, self.penalty

    def _finished(self, state: ListState, penalty: float) -> ListState:
        """Rounds the thresholds, which no edit may then move."""
        self.penalty = penalty
        for candidate in state.unlocked[::-1] if self.objective.for_reading else ():
            state.remove(candidate)
            state.add(self._rounded(state, candidate))
        # Only the teacher speaks for a rule that decides no real row.
        for candidate in state.unlocked if self.data.is_augmented else ():
            if not (candidate.cover & state.reaching(candidate) & self.data.real_rows).any():
                state.remove(candidate)
        while self._prune(state):
            pass
        return state

    def _rounded(self, state: ListState, candidate: Candidate) -> Candidate:
        """The rounder is sure of the loss at the rule's present place. Its new estimate may give it a worse one."""
        for keeps_rows in (False, True):
            conditions, allowed = self.rounder.rounded(candidate, state, 0.0 if keeps_rows else self.penalty)
            if conditions == candidate.rule.conditions:
                break
            variant = self._candidate(replace(candidate.rule, conditions=conditions))
            if variant and self._is_as_good(state, variant, candidate, allowed):
                return variant
            if variant and keeps_rows:
                return replace(variant, key=candidate.key)
        return candidate

    def _is_as_good(self, state: ListState, new: Candidate, old: Candidate, allowed: float) -> bool:
        """Within `allowed` in its loss, and no worse in its form."""
        new_form, old_form = (sum(self.objective.surcharges(state, each)) for each in (new, old))
        return new_form <= old_form + SLACK and state.mended(new) >= state.mended(old) - allowed - SLACK

    def _adapt_penalty(self, state: ListState) -> bool:
        """Whether the penalty moved much. It rises by steps, which gives edits the time to merge small rules."""
        if not state.chosen or not self.penalty:
            return False
        old, wanted = self.penalty, self.objective.fair_penalty(state)
        self.penalty = min(wanted, 2 * (old * wanted) ** 0.5)
        return abs(self.penalty / old - 1) > _SETTLED

    def _gain(self, state: ListState, candidate: Candidate, to_beat: float = -math.inf) -> float:
        """Surcharges only lower it, so they are left out where it falls short anyway."""
        gain = state.mended(candidate) - self.penalty * candidate.size
        return gain - self.penalty * sum(self.objective.surcharges(state, candidate)) if gain > to_beat else gain

    def _offers(self, state: ListState) -> list[tuple[float, int]]:
        """The pool's rules that would gain, best first. An edited rule keeps its id, so its original stays out."""
        taken = {each.rule.id for each in state.chosen}
        gains = ((self._gain(state, each, 0), at) for at, each in enumerate(self.pool) if each.rule.id not in taken)
        return sorted((-gain, at) for gain, at in gains if gain > SLACK)

    def _add(self, state: ListState) -> None:
        """Lazy greedy (Minoux): gains mostly fall as rules are added, so only the leader's is worked out again."""
        queue = [] if self.constraints.is_full(len(state.chosen)) else self._offers(state)
        while queue and not self.constraints.is_full(len(state.chosen)):
            _, at = heapq.heappop(queue)
            gain = self._gain(state, self.pool[at], 0)
            if gain > SLACK and queue and gain < -queue[0][0]:
                heapq.heappush(queue, (-gain, at))
            elif gain > SLACK:
                state.add(self.pool[at])

    def _add_steps(self, state: ListState) -> None:
        """Only many rows show a slanted border more finely than the tree has drawn it."""
        for flight in flights(state.unlocked, self.data):
            if self._respace(state, flight) or any(each.rule.id in self.on_staircase for each in flight):
                continue
            for step in self._steps(flight[0], steps_between(flight, self.rules.schema)):
                if self.constraints.is_full(len(state.chosen)):
                    break
                edited = self._edited(state, step, may_add=False)
                # It will mend about as much again once its neighbours have made room.
                if self._gain(state, edited) + state.mended(edited) > SLACK:
                    state.add(edited)

    def _respace(self, state: ListState, flight: list[Candidate]) -> bool:
        """Whether the best staircase takes the flight's place."""
        before = self.objective.value(state, self.penalty)
        state.exchange(flight, [])
        price = _STEP_PRICE * self.penalty * flight[0].size
        steps = self._steps(flight[0], best_steps(flight, state, self.data, price))
        state.exchange([], steps)
        if self.objective.value(state, self.penalty) < before and self.constraints.room(len(state.chosen)) >= 0:
            self.on_staircase.update(each.rule.id for each in steps)
            return True
        state.exchange(steps, flight)
        return False

    def _steps(self, like: Candidate, conditions: Iterable[Variant]) -> list[Candidate]:
        rules = (replace(like.rule, id=f"step_{next(self.serial)}", conditions=each) for each in conditions)
        return [each for each in map(self._candidate, rules) if each]

    def _prune(self, state: ListState) -> bool:
        """Drops each rule that does not gain, from the last up. Says whether there was one."""
        before = len(state.chosen)
        for candidate in state.unlocked[::-1]:
            if self._worth(state, candidate) <= SLACK:
                state.remove(candidate)
        return len(state.chosen) < before

    def _edit_all(self, state: ListState) -> None:
        """Takes each rule out, from the last up, and puts back the best form of it, if that still gains.

        A rule that mends what it did after its last edit is left as it is.
        """
        for candidate in state.unlocked[::-1]:
            state.remove(candidate)
            is_at_rest = self.mended_when_edited.get(candidate) == state.mended(candidate)
            best = candidate if is_at_rest else self._edited(state, candidate)
            self.mended_when_edited[best] = state.mended(best)
            if self._gain(state, best) > SLACK:
                state.add(best)

    def _edited(self, state: ListState, candidate: Candidate, *, may_add: bool = True) -> Candidate:
        def merit(each: Candidate, to_beat: float = -math.inf) -> float:
            tie_break = TIE_BREAK * (each.right - each.support / 2)
            return self._gain(state, each, to_beat - tie_break) + tie_break

        gain = merit(candidate)
        while True:
            start, gain_at_start, edited = candidate, gain, set()
            lengthens = may_add and start.rule.condition_count < self.constraints.longest
            # A rule that leans on others gets proposals that shed the wrong rows which those take from it.
            leans = self.objective.surcharges(state, start)[1] > 0
            purity = max(TIE_BREAK, 2 * LEANING_RULE * self.penalty / start.support) if leans else TIE_BREAK
            margin = 0.0 if leans else self.objective.new_test_margin * self.penalty
            new_test = self.penalty + margin if lengthens else math.inf
            for edit in self.editor.edits(start, state, self.penalty, purity, new_test):
                # The edits of different columns build on each other, and so share one histogram.
                if edit.feature in edited:
                    continue
                rule = candidate.rule
                conditions = edit.applied_to(rule.conditions)
                variant = self._candidate(replace(rule, conditions=conditions))
                to_beat = gain + (margin if len(conditions) > len(rule.conditions) else 0.0) + SLACK
                if variant and (found := merit(variant, to_beat)) > to_beat and self._leaves_rows(variant):
                    candidate, gain = variant, found
                    edited.add(edit.feature)
            if gain - gain_at_start <= _SETTLED * self.penalty:
                return candidate

    def _leaves_rows(self, candidate: Candidate) -> bool:
        """A rule that took them all would be the default in disguise."""
        return not np.array_equal(candidate.cover, self.data.covers.everything)

    def _swap(self, state: ListState) -> None:
        """A full list takes a rule in only for the one that it then needs least."""
        if not (state.chosen and self.constraints.is_full(len(state.chosen))):
            return
        for _, at in self._offers(state)[:_SWAPS_TRIED]:
            newcomer = self._edited(state, self.pool[at]) if self.edits else self.pool[at]
            state.add(newcomer)
            state.remove(min(state.unlocked, key=lambda each: (self._worth(state, each), each is not newcomer)))

    def _worth(self, state: ListState, candidate: Candidate) -> float:
        """The gain of a rule that is in the list."""
        price = self.penalty * sum(self.objective.surcharges(state, candidate))
        return state.saved_by(candidate) - self.penalty * candidate.size - price
