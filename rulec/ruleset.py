"""The rule set that users hold."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
from numpy.typing import NDArray

from rulec.backends.registry import BACKENDS
from rulec.backends.sql.dialects import dialect_named
from rulec.backends.sql.writer import SqlOptions
from rulec.core.arrays import Floats, Integers, Mask
from rulec.core.errors import RulecError, SourceText, cells_withheld
from rulec.core.findings import MIN_RULE_ROWS
from rulec.core.model import Model, require_first_match, require_rule_list
from rulec.core.outcomes import Outcome
from rulec.core.policy import policy_of
from rulec.core.progress import Progress, no_progress
from rulec.core.ranges import PART
from rulec.core.reasons import REASON_OUTPUTS
from rulec.core.schema import Label
from rulec.core.settings import ClassWeights, Settings, Stage
from rulec.data.files import PathLike, replacing
from rulec.data.reader import Context, Inputs
from rulec.data.sources.memory import collected
from rulec.data.table import Table
from rulec.data.training_set import as_names
from rulec.display.frames import frame_of
from rulec.display.html import Page, html_of
from rulec.display.result import figure_of
from rulec.dsl.evidence import Evidence
from rulec.dsl.file_printer import plain_text
from rulec.dsl.pair import save_pair
from rulec.engines.labelled import evaluation_on
from rulec.evaluate.evaluation import Evaluation
from rulec.evaluate.evaluator import (
    answers_of,
    deciders_of,
    matches_of,
    numbers_of,
    outcomes_at,
    predicted_classes,
    reasons_of,
    totals,
)
from rulec.evaluate.match import label_array
from rulec.evaluate.number_evaluation import NumberEvaluation
from rulec.fit.facts import Fit
from rulec.fit.history import History, history_of
from rulec.fit.request import ON_DATA, Request
from rulec.keywords import PruneKeywords, SqlArguments, VerifyArguments, listing_settings
from rulec.rule import Rule

# Learning and predicting do without these, so they load on first use.
if TYPE_CHECKING:
    from rulec.audit.check import Review
    from rulec.audit.contributions import Contributions
    from rulec.audit.diff import Difference
    from rulec.audit.explain import Explanation
    from rulec.audit.monitor.result import Monitoring
    from rulec.audit.tests import TestResult
    from rulec.dsl.loader import Parsed
    from rulec.transcripts import Inherited
    from rulec.verify.verification import Verification


_AS_RECORDED: Any = object()
MAX_CHANGE = 0.05


@dataclass(frozen=True, repr=False)
class RuleSet:
    """An immutable first-match list of rules, or a scorecard. Get one from `learn`, `from_model`, `parse` and so on.

    `history` tells how it was made, and is None for one that was read from text.
    """

    _model: Model
    history: History | None = field(default=None, compare=False)
    _source: SourceText | None = field(default=None, compare=False)
    _inherited: "Inherited | None" = field(default=None, compare=False)
    _edited: SourceText | None = field(default=None, compare=False)  # The text, after a refresh or a refit.

    @property
    def rules(self) -> tuple[Rule, ...]:
        """The rules in order, without the default."""
        return tuple(Rule(each, self._model) for each in self._model.rules)

    @property
    def is_scorecard(self) -> bool:
        """Whether lists add up points. See docs/guides/models.md."""
        return self._model.is_additive

    @property
    def default(self) -> Outcome:
        """The answer for a row that no rule decides."""
        return require_rule_list(self._model, "a default").decision_list.default.outcome

    @property
    def target(self) -> str:
        """The name of what the rules predict."""
        return self._model.schema.target.name

    @property
    def classes(self) -> tuple[Label, ...]:
        """Every class that the rules know. A number has none."""
        return () if self._model.schema.is_numeric else self._model.schema.classes

    @property
    def inputs(self) -> tuple[str, ...]:
        """The columns that the rules test."""
        return tuple(feature.name for feature in self._model.used_features)

    @property
    def condition_count(self) -> int:
        """One per numeric bound, category set, IS [NOT] MISSING test or slope."""
        return self._model.condition_count

    def predict(self, data: Any) -> NDArray[Any]:
        """Each row's class or number. Over an exposure, that is the rate for one unit. Missing is None, or NaN."""
        if self._model.schema.is_numeric:
            return self._per_row(lambda table: numbers_of(self._model, table).values, data)
        if not self._model.is_fixed:
            return self._per_row(lambda table: outcomes_at(self._model, table, self._deciding(table)), data)
        return label_array(list(self.classes)).take(self._per_row(partial(predicted_classes, self._model), data))

    def predict_proba(self, data: Any) -> Floats:
        """Each row's class probabilities, in the order of `classes`. They are NaN where a rule's figures are stale."""
        self._require_classes("probabilities")
        self._model.require_fixed("predict_proba")
        return self._per_row(lambda table: answers_of(self._model, table).probabilities(), data)

    def predict_totals(self, data: Any) -> Floats:
        """Each row's points in a scorecard, in the order of `classes`."""
        self._require_classes("points for each class")
        if not self._model.is_additive:
            raise RulecError("A rule list awards no points. Use predict_proba.")
        return self._per_row(partial(totals, self._model), data)

    def predict_points(self, data: Any) -> Integers:
        """Each row's total on a points scorecard."""
        self._require_classes("total of points")
        if not self._model.has_total:
            raise RulecError("Only a points scorecard has a total. Use predict_proba, or the algorithm points.")
        return np.asarray(self.predict_totals(data).sum(axis=1), np.int64)

    def predict_rule(self, data: Any) -> NDArray[Any]:
        """The id of the rule that decides each row."""
        ids = label_array([rule.id for rule in require_first_match(self._model, "predict_rule").decision_rules])
        return ids.take(self._per_row(self._deciding, data))

    def predict_matches(self, data: Any) -> dict[str, Mask]:
        """For the id of each rule that has a test, whether each row matches it, whichever rule decides the row."""
        tables = Inputs.of(self._model, data).tables_to_answer(self._model)
        pieces = [matches_of(self._model, table) for _, table in tables]
        return {name: np.concatenate([each[name] for each in pieces]) for name in pieces[0]}

    def predict_reason(self, data: Any) -> NDArray[Any]:
        """The reason of the rule that decides each row, or None. With points, the texts of `predict_reasons`."""
        rules = require_first_match(self._model, "predict_reason")
        return self._per_row(lambda table: reasons_of(rules, table, self._deciding(table))["reason"], data)

    def predict_reasons(self, data: Any) -> dict[str, NDArray[Any]]:
        """With points, the columns `reason_code_1`, `reason_1` and so on to 4. They are None past a row's last."""
        if not self._model.has_total:
            raise RulecError("Only a points scorecard has reason codes. Use predict_reason.")

        def columns(table: Table) -> NDArray[Any]:
            found = reasons_of(self._model, table, self._deciding(table))
            return np.column_stack([found[name] for name in REASON_OUTPUTS])

        return dict(zip(REASON_OUTPUTS, self._per_row(columns, data).T, strict=True))

    def evaluate(
        self,
        data: Any,
        target: Any = None,
        *,
        weights: Any = None,
        by: Collection[str] = (),
        group: Any = None,
        time: Any = None,
        value: Any = None,
        review_cost: float | None = None,
    ) -> Evaluation | NumberEvaluation:
        """Figures overall, by class, rule, `by` and period, and in money. Columns default to the rules' own."""
        context = Context(group, time, value)
        return evaluation_on(self._model, data, target, weights, as_names(by), context, review_cost)[0]

    @listing_settings("prune")
    def prune(
        self, data: Any, target: Any = None, *, progress: Progress = no_progress, **settings: Unpack[PruneKeywords]
    ) -> "RuleSet":
        """A new rule set: this one post-pruned, sorted and measured on `data`, by its own settings or those given."""
        from rulec.fit.revision import prune

        rules = require_rule_list(self._model, "pruning")
        rules.require_fixed("pruning")
        recorded = {name: value for name, value in rules.settings.items() if name not in ("weights", "group", "time")}
        applied = Request.of("prune", settings, ["progress"], recorded).applied(ON_DATA | {Stage.CLASS_WEIGHTS})
        result = prune(rules, data, target, applied, progress)
        return RuleSet(result.model, history_of(result))

    def refresh(
        self, data: Any, target: Any = None, *, weights: Any = None, class_weight: ClassWeights = _AS_RECORDED
    ) -> "RuleSet":
        """The same rules, with their figures measured anew on `data`, weighted as they were unless told otherwise.

        A stated number stays while the data agree with it, and the text keeps its comments and layout.
        """
        from rulec.fit.revision import refresh

        rules = self._revisable("a refresh") if self._model.is_fixed else self._model
        class_weight = rules.settings.get("class_weight") if class_weight is _AS_RECORDED else class_weight
        return self._edited_to(refresh(rules, data, target, Settings(weights=weights, class_weight=class_weight)))

    def refit(
        self,
        data: Any,
        target: Any = None,
        *,
        max_change: float = MAX_CHANGE,
        weights: Any = None,
        progress: Progress = no_progress,
    ) -> "RuleSet":
        """These rules with the few edits that `data` supports. At most `max_change` of it gets another answer."""
        from rulec.fit.revision import refit

        PART.require("max_change", "nothing" if max_change is None else max_change)
        result = refit(self._revisable("a refit"), data, target, weights, max_change, progress)
        return self._edited_to(result)

    def check(
        self,
        data: Any = None,
        *,
        protected: Collection[str] = (),
        overlaps: bool = False,
        min_rows: float = MIN_RULE_ROWS,
    ) -> "Review":
        """What is wrong with the rules, or could go from them. See docs/guides/reviewing.md."""
        from rulec.audit.check_command import check_rules

        review = check_rules(self._parsed(), data, as_names(protected), overlaps, min_rows)
        return review._moved(self._inherited.sql, self._inherited.places) if self._inherited else review

    def test(self, cases: Any = None) -> "TestResult":
        """Proves the assertions, and runs any example rows. See docs/guides/reviewing.md."""
        from rulec.audit.tests import run_tests

        return run_tests(self._model, cases)

    def diff(
        self,
        new: "RuleSet",
        data: Any = None,
        target: Any = None,
        *,
        limit: int = 50,
        time: Any = None,
        value: Any = None,
        review_cost: float | None = None,
    ) -> "Difference":
        """Where `new` answers otherwise, in at most `limit` regions."""
        from rulec.audit.diff_command import diff_rules

        if not isinstance(new, RuleSet):
            raise RulecError("diff compares two rule sets. Open a file with rulec.load first.")
        context = Context(time=time, value=value)
        return diff_rules(self._model, new._model, data, target, limit, no_progress, context, review_cost)

    def explain(
        self, row: Mapping[str, Any], *, fixed: Collection[str] = (), outcome: Label | None = None
    ) -> "Explanation | Contributions":
        """Why the row gets its answer, and the smallest change that gives another, or gives `outcome`."""
        from rulec.audit.commands import explain_row

        if not hasattr(row, "items") or getattr(row, "ndim", 1) != 1:
            raise RulecError("explain takes one row, as a mapping from column name to value, such as frame.iloc[3].")
        columns = {each.name for each in self._model.schema.columns}
        given = {name: value for name, value in row.items() if name in columns}
        return explain_row(self._model, given, None, None, as_names(fixed), outcome)

    def monitor(self, data: Any, target: Any = None) -> "Monitoring":
        """How `data` differs from the rows of the baseline. It needs no labels. See docs/guides/verifying.md."""
        from rulec.audit.monitor.comparison import monitor

        with cells_withheld():
            return monitor(self._model, data, target)

    def report(
        self,
        data: Any,
        target: Any = None,
        *,
        weights: Any = None,
        by: Collection[str] = (),
        protected: Collection[str] = (),
        group: Any = None,
        time: Any = None,
        value: Any = None,
        review_cost: float | None = None,
    ) -> str:
        """A self-contained HTML page for an auditor. A notebook shows it inline."""
        from rulec.audit.commands import report_on

        page = report_on(
            self._parsed(), self.history, collected(data), target, weights, as_names(by), as_names(protected),
            no_progress, Context(group, time, value), review_cost,
        )  # fmt: skip
        return Page(page)

    def verify(self, data: Any = None, **options: Unpack[VerifyArguments]) -> "Verification":
        """Runs the emitted code on probe rows, and on `data`, and compares it with the evaluator.

        Deployed code passes only if it is proved equal to the rules, unless `sample` is true.
        See docs/guides/verifying.md.
        """
        from rulec.verify.runner import VerifyOptions, verify

        return verify(self._model, data, VerifyOptions(**options))

    def to_dsl(self) -> str:
        """The policy: the text of its .rules file. See docs/reference/language.md."""
        if self._edited:
            return self._edited.as_written
        return self._inherited.text if self._inherited else BACKENDS["dsl"].render(self._model)

    def to_python(self, *, nested: bool = False) -> str:
        """A module that defines `predict(row)`, `predict_proba(row)` and `decide(row)`. Nested, it is faster."""
        return BACKENDS["python"].render(self._model, self._file, nested=nested)

    def to_javascript(self) -> str:
        """An ES module that exports `predict(row)`, `predictProba(row)` and `decide(row)`."""
        return BACKENDS["javascript"].render(self._model, self._file)

    def to_sql(self, dialect: str, **options: Unpack[SqlArguments]) -> str:
        """By default, a bare CASE expression. docs/guides/deploying.md has the options and their defaults."""
        return BACKENDS["sql"].render(
            self._model, self._file, dialect=dialect_named(dialect), options=SqlOptions(**options)
        )

    def to_pmml(self) -> str:
        """A first-hit RuleSetModel or, of points, a Scorecard."""
        return BACKENDS["pmml"].render(self._model, self._file)

    def to_dmn(self) -> str:
        """A decision table with the hit policy FIRST."""
        return BACKENDS["dmn"].render(self._model, self._file)

    def to_excel(self, path: PathLike) -> None:
        """Writes a workbook: the decision table, and a sheet whose formulas score pasted rows."""
        content = BACKENDS["excel"].render_bytes(self._model, self._file)
        with replacing(path) as stream:
            stream.write(content)

    def to_markdown(self) -> str:
        """The rules as a Markdown table."""
        return BACKENDS["markdown"].render(self._model)

    def to_frame(self) -> Any:
        """A pandas frame with a row for each line, the default too."""
        from rulec.audit.model_views import model_columns

        return frame_of(model_columns(self._model))

    def plot(self) -> Any:
        """A matplotlib figure of what the rules state: each rule's figure, a card's bands or a rate table."""
        from rulec.audit.model_views import model_plot

        return figure_of(model_plot(self._model))

    def save(self, path: PathLike) -> None:
        """Writes the policy to NAME.rules, and its evidence to NAME.evidence.json beside it."""
        save_pair(path, self.to_dsl(), self._model)

    def __eq__(self, other: object) -> bool:
        """Two are equal if their policies say the same, whatever their evidence."""
        return isinstance(other, RuleSet) and policy_of(self._model) == policy_of(other._model)

    def __hash__(self) -> int:
        return hash(policy_of(self._model))

    def __str__(self) -> str:
        return plain_text(self._model)

    def __repr__(self) -> str:
        kind = "Scorecard" if self.is_scorecard else "RuleSet"
        return f"<{kind} for {self.target!r}: {len(self.rules)} rules, {self.condition_count} conditions>"

    def _repr_html_(self) -> str:
        from rulec.backends.tables import to_html_table

        if self._model.decision_rules or self._model.schema.is_numeric:
            return to_html_table(self._model)
        from rulec.audit.model_views import sums_grid

        return html_of([sums_grid(self._model), "The class with the most points wins."])

    @property
    def _file(self) -> str | None:
        return self._source.name if self._source and self._source.sha256 else None

    def _revisable(self, job: str) -> Model:
        self._model.require_fixed(job)
        return self._model if self._model.schema.is_numeric else require_first_match(self._model, job)

    def _edited_to(self, fitted: Fit) -> "RuleSet":
        from rulec.dsl.rewriter import rewritten

        source = self._edited or self._source
        edited = source and replace(source, text=rewritten(source, fitted.model), sha256=None)
        return RuleSet(fitted.model, history_of(fitted), _edited=edited)

    def _parsed(self) -> "Parsed":
        from rulec.dsl.loader import parse_source

        return parse_source(self._source or SourceText("as saved", self.to_dsl()), Evidence.of(self._model))

    def _require_classes(self, lacking: str) -> None:
        if self._model.schema.is_numeric:
            raise RulecError(f"The target {self.target!r} is a number, so it has no {lacking}. Use predict.")

    def _deciding(self, table: Table) -> Integers:
        return deciders_of(self._model, table)

    def _per_row(self, answer: Callable[[Table], NDArray[Any]], data: Any) -> NDArray[Any]:
        tables = Inputs.of(self._model, data).tables_to_answer(self._model)
        return np.concatenate([answer(table) for _, table in tables])
