"""What a learner is given, how it is loaded, and every split of its rows."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from rulec.core.arrays import Integers
from rulec.core.constraints import Constraints
from rulec.core.errors import RulecError, counted, listing, note, shown
from rulec.core.estimate import ConfidenceBound
from rulec.core.progress import Progress, no_progress
from rulec.core.rules import Provenance
from rulec.core.settings import Settings
from rulec.core.target import Number
from rulec.core.values import NumberSet
from rulec.data.bins import Binned, FineBinner, tries_every_cut
from rulec.data.reader import Context, Inputs
from rulec.data.samples import folds, rows_aside, sampled_rows, search_sample, search_size
from rulec.data.table import Dataset
from rulec.data.training_set import read_training
from rulec.data.units import Units, counting_rows, without_heavy_rows
from rulec.engines.avc import EngineCounts, attributes_of
from rulec.engines.labelled import known_kinds, training_rows
from rulec.engines.location import stored_table
from rulec.engines.statistics import EngineStatistics
from rulec.evaluate.design_effect import as_evidence, beyond_sample, design_effect
from rulec.evaluate.statistics import MemoryStatistics, SufficientStatistics, weighted_by_class
from rulec.fit.facts import EngineWork
from rulec.fit.values import require_enough_rows
from rulec.search.accuracy_rows import SearchData, open_rows
from rulec.search.feature_screen import irrelevant_inputs, leaves_of
from rulec.trees.counts import CountSource
from rulec.trees.memory import MemoryCounts

if TYPE_CHECKING:
    from rulec.fit.requirements import Requirements


# A tree only offers rules to the search. From so many rows it offers as good ones as from all, and takes no scan.
_AMPLE_SAMPLE, _AMPLE_CLASS = 100_000, 100  # In all, and of the rarest class.
_PILOT_DEPTH = 4  # Of the tree whose residuals give the design effect.


@dataclass(frozen=True, eq=False)
class Problem:
    """`data` has the inputs and the target: all rows, or a sample of those that are `stored` in an engine.

    `settings` give the loss (class weights, costs, the ranked class) and the shares of the splits. `tables` are the
    fingerprints for the provenance. A trial is fitted only to be measured, so it tells nothing and may miss its goal.
    """

    data: Dataset
    settings: Settings
    constraints: Constraints
    progress: Progress = no_progress
    tables: tuple[str, ...] = ()
    stored: SufficientStatistics | None = None
    binners: Sequence[FineBinner] = ()  # Of the stored rows, for a tree that grows in the engine.
    pruning_rows: Dataset | None = None
    without_each_assertion: Mapping[str, Constraints] = field(default_factory=dict)
    screened_out: frozenset[str] = frozenset()
    is_trial: bool = False

    @classmethod
    def of(cls, data: Dataset, settings: Settings, progress: Progress = no_progress) -> "Problem":
        """For rows that have been read. They gain what `start` and `asserts` need."""
        untested = {data.context.get("group"), data.context.get("time")}
        hidden = frozenset(name for name in data.schema.by_name if name in untested)
        if requirements := _requirements(settings):
            data = requirements.completed(data)
            return cls(data, settings, requirements.constraints(hidden), progress)
        return cls(data, settings, replace(settings.limits, hidden=hidden), progress)

    def constrained(self, **changes: Any) -> "Problem":
        return replace(self, constraints=replace(self.constraints, **changes))

    def trial(self, **changes: Any) -> "Problem":
        return replace(self, progress=no_progress, is_trial=True, **changes)

    def screened(self) -> "Problem":
        """With the inputs hidden that show no link to the target."""
        hidden = self.constraints.hidden
        if not self.settings.searches:
            return self
        data = self.evidence(counting_rows(self.data.without(hidden)))
        if not (names := irrelevant_inputs(data, self.settings, self.constraints)):
            return self
        if not self.is_trial:
            what = "target" if data.schema.is_numeric else "class"
            note(f"The search left out {counted(len(names), 'column')} with no link to the {what}: {listing(names)}.")
        return replace(self.constrained(hidden=hidden.union(names)), screened_out=frozenset(names))

    # Evidence counts groups, not their repeats.

    @cached_property
    def design_effect(self) -> float:
        """Of `data`."""
        if self.data.groups is None:
            return 1.0
        data = self.data.without(self.constraints.hidden | (self.data.schema.by_name.keys() - self.data.table.columns))
        return design_effect(data, leaves_of(self._standard(data), _PILOT_DEPTH))

    @staticmethod
    def _standard(data: Dataset) -> Dataset:
        return Units.of(data).standard_rows(counting_rows(data)) if data.schema.is_numeric else data

    def evidence(self, data: Dataset) -> Dataset:
        return as_evidence(data, self.design_effect)

    @property
    def bound(self) -> ConfidenceBound:
        """For figures that count all rows."""
        effect = beyond_sample(self.design_effect, self.data.rows / self.rows.rows)
        return replace(self.settings.confidence_bound, design_effect=effect)

    # The splits.

    def outside(self, times: NumberSet) -> "Problem":
        """Without the rows of these times."""
        if self.stored:
            rows = self.stored.outside(times)
            return replace(self, stored=rows, data=rows.sample(self.settings.seed))
        return replace(self, data=MemoryStatistics(self.data).outside(times).data)

    def parts(self, share: float, purpose: str) -> tuple[Integers, Integers]:
        """The positions of the rows that stay, and of those set aside."""
        return rows_aside(self.data, share, self.settings.seed, purpose)

    def take(self, rows: Integers) -> "Problem":
        return replace(self, data=self.data.take(rows))

    def holdout_split(self) -> tuple["Problem", "Problem | None"]:
        if not self.settings.holdout:
            return self, None
        training, held_out = self.parts(self.settings.holdout, "holdout")
        return self.take(training), self.take(held_out)

    def pruning_split(self) -> tuple["Problem", "Problem | None"]:
        """The rows to grow a tree on, and any others on which to prune its rules."""
        growing, rows = self, self.pruning_rows
        if isinstance(share := self.settings.validation, Real):
            staying, aside = self.parts(float(share), "validation")
            growing, rows = self.take(staying), self.data.take(aside)
        return growing, None if rows is None else replace(self, data=rows, screened_out=frozenset())

    def folds(self, count: int) -> Iterator[tuple["Problem", Dataset]]:
        """A trial for each fold, and the rows to test it on."""
        return ((self.trial(data=training), test) for training, test in folds(self.data, count, self.settings.seed))

    # The rows, as each stage takes them.

    @cached_property
    def weighted(self) -> MemoryStatistics:
        return weighted_by_class(MemoryStatistics(self.data), self.settings.class_weight)

    @property
    def rows(self) -> SufficientStatistics:
        """All of them, with the class weights."""
        return self.stored or self.weighted

    def search_data(self) -> SearchData:
        """As many rows as the search can work on, less those that the leading rules decide."""
        drawn = self.data if self.stored else self.weighted.data
        if self.settings.searches and not self.stored:
            drawn = search_sample(drawn.without(self.screened_out) if self.screened_out else drawn, self.settings.seed)
        share, drawn = drawn.rows / self.weighted.rows, counting_rows(drawn)
        _, left = open_rows(self.evidence(drawn) if self.settings.prune else drawn, self.constraints)
        data = SearchData.of(left, self.settings.costs, self.rows.factors)
        return replace(data, rows_taken=drawn.rows - left.rows, share_drawn=share)

    def tree_counts(self, data: SearchData) -> tuple[CountSource, int, Progress]:
        """What a tree grows on, and how many rows that is. An engine reports its own progress."""
        rows, settings = self.stored, self.settings
        is_ample = self.data.rows >= _AMPLE_SAMPLE and settings.searches and settings.effort != "thorough"
        if is_ample or data.units or not isinstance(rows, EngineStatistics):
            binned = None if data.is_augmented or tries_every_cut(data.real) else data.binned
            guide = without_heavy_rows(data.guide) if data.units else data.guide
            if is_ample and binned and not data.units:
                guide, binned = _ample_part(guide, binned, settings.seed)
                return MemoryCounts(guide, binned), guide.rows, self.progress
            return MemoryCounts(guide, binned), data.real.rows, self.progress
        binners = [each for each in self.binners if each.feature.name not in self.constraints.hidden]
        stakes = np.ones(len(rows.factors)) if data.stakes is None else data.stakes
        stakes = stakes / np.average(stakes, weights=rows.statistics())
        stakes = stakes / self.bound.design_effect if settings.prune else stakes
        return EngineCounts(rows, binners, stakes, rows.fetch_limit), rows.rows, no_progress

    def priced_for_sample(self) -> "Problem":
        """The price of a condition grows with the sample. An engine's, if larger than memory's, would buy nothing."""
        if not self.stored or self.data.schema.is_numeric:
            return self
        share = min(1.0, search_size(self.stored.schema) / self.data.rows)
        return replace(self, settings=replace(self.settings, brevity=self.settings.brevity * share))

    def counted(self, provenance: Provenance) -> Provenance:
        """For figures that count these rows."""
        rows = self.rows
        return replace(provenance, rows=rows.rows, confidence_bound=self.bound, is_weighted=rows.is_weighted)

    @property
    def work(self) -> EngineWork | None:
        if not isinstance(self.stored, EngineStatistics):
            return None
        table = self.stored.table
        return EngineWork(table.engine.dialect.name, table.scans, table.rows_fetched)


def _ample_part(data: Dataset, binned: Binned, seed: int) -> tuple[Dataset, Binned]:
    """A tree in bins reads no column."""
    sizes = np.bincount(data.labels)
    most = max(_AMPLE_SAMPLE, data.rows * _AMPLE_CLASS // int(sizes[sizes > 0].min()))
    rows = sampled_rows(data, most, seed)
    return data.without(data.schema.by_name).take(rows), Binned(binned.binners, binned.bins.take(rows, axis=1))


@contextmanager
def load(data: Any, target: Any, settings: Settings, progress: Progress, needs_memory: bool) -> Iterator[Problem]:
    """From any data: into memory if it fits, and else left in its engine."""
    asked = _requirements(settings)
    reading, completed = (asked.reading, asked.completed) if asked else (settings, lambda data: data)
    needed = asked.needed if asked else ()
    with stored_table(data, known_kinds(reading), target, progress, records=True) as table:
        if table:
            rows = training_rows(table, target, reading, completed, needed)
        else:
            rows = completed(read_training(data, target, reading, needed)[0])
        context = rows.context if isinstance(rows, Dataset) else rows.context._asdict()
        named: dict[str, Any] = {role: name for role in ("group", "time") if (name := context.get(role))}
        settings = replace(settings, **named)
        if isinstance(number := rows.schema.target, Number) and (number.loss != "squared" or number.exposure):
            settings = replace(settings, loss=number.loss)
        constraints = asked.constraints(named.values()) if asked else settings.limits
        if isinstance(rows, Dataset):
            looser = asked.without_each(named.values()) if asked and settings.cv else {}
            yield _in_memory(Problem(rows, settings, constraints, progress, without_each_assertion=looser))
        else:
            _refuse_in_engine(rows.table.name, settings, needs_memory)
            yield _in_engine(rows, settings, constraints, progress)


def _requirements(settings: Settings) -> "Requirements | None":
    """The parser loads only if it is needed."""
    if settings.let is None and settings.start is None and not settings.asserts:
        return None
    from rulec.fit.requirements import Requirements

    return Requirements(settings)


def _in_memory(problem: Problem) -> Problem:
    data, settings = problem.data, problem.settings
    require_classes(problem.rows)
    if settings.validation is None or isinstance(settings.validation, Real):
        return replace(problem, tables=(data.fingerprint(),))
    given, weights = settings.validation, settings.weights if isinstance(settings.weights, str) else None
    table, labels = given if isinstance(given, tuple) else (given, data.schema.target.name)
    rows = Inputs(table, data.schema, data.schema.features, {}, labels, Context.of(vars(settings))).labelled(
        labels, weights
    )
    tables = (data.fingerprint(), rows.fingerprint())
    data = data if data.schema.is_numeric else data.with_classes(rows.schema.classes)
    return replace(problem, data=data, tables=tables, pruning_rows=rows)


def _in_engine(rows: EngineStatistics, settings: Settings, constraints: Constraints, progress: Progress) -> Problem:
    require_classes(weighted_by_class(rows, settings.class_weight))
    sample = rows.sample(settings.seed)
    binners = attributes_of(rows, sample)
    rows.schema = replace(rows.schema, features=tuple(each.feature for each in binners))
    sample = replace(sample, schema=rows.schema)
    return Problem(sample, settings, constraints, progress, (rows.fingerprint(),), rows, binners)


def _refuse_in_engine(table: str, settings: Settings, needs_memory: bool) -> None:
    asked = {
        "holdout": settings.holdout,
        "cv": settings.cv,
        "validation": settings.validation is not None,
        "sizes": settings.sizes,
        "This algorithm": needs_memory,
        "The fractional method": settings.missing_method == "fractional",
    }
    for name in (name for name, is_set in asked.items() if is_set):
        raise RulecError(f"{name} needs all of {table} in memory. Raise --memory, or do without it.")


def require_classes(rows: SufficientStatistics) -> None:
    """Or, for a number, rows enough."""
    present = rows.statistics().nonzero()[0]
    if rows.schema.is_numeric:
        require_enough_rows(rows)
    elif len(present) < 2:
        only = rows.schema.classes[present[0]]
        raise RulecError(
            f"The target {shown(rows.schema.target.name)} has a single class, {shown(only)}. "
            "Rules tell classes apart, so give rows of at least two."
        )
