"""The report's tables of figures. Each caption says which rows it counts, and how."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rulec.audit.monitor.result import Monitoring
from rulec.audit.report.points import band_texts
from rulec.core.layout import cell_text, percent, percent_range
from rulec.core.model import Model
from rulec.core.numbers import format_number
from rulec.core.schema import Schema
from rulec.core.terms import Normal
from rulec.dsl.printer import spell_value
from rulec.evaluate.backtest import Backtest, Period
from rulec.evaluate.curves import Series
from rulec.evaluate.evaluation import Evaluation
from rulec.evaluate.model_validation import ModelValidation
from rulec.evaluate.ranking import decimal
from rulec.evaluate.rates import Rates

# In characters of a table's text: an A4 sheet, a cell's padding, and the width at which a name wraps.
_SHEET, _PADDING, _LONGEST = 92, 3, 20


@dataclass(frozen=True)
class Exhibit:
    """The first `text_columns` hold names, and the others figures. With `has_diagonal`, row n marks its figure n."""

    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1
    has_diagonal: bool = False

    @property
    def parts(self) -> list[list[int]]:
        """The positions of the columns in each. The first column, which names the rows, is left to repeat."""
        columns = zip(self.header, *self.rows, strict=True)
        first, *widths = (min(max(map(len, column)), _LONGEST) + _PADDING for column in columns)
        parts: list[list[int]] = []
        room = 0
        for position, width in enumerate(widths, 1):
            if width > room:
                parts.append([])
                room = _SHEET - first
            parts[-1].append(position)
            room -= width
        return parts


def whole(count: float) -> str:
    return f"{count:,.0f}"


def classes_grid(evaluation: Evaluation, counted_on: str) -> Exhibit:
    labels = [spell_value(each.label) for each in evaluation.per_class]
    rows = [
        [label, *map(cell_text, counts), percent(each.recall), percent(each.precision)]
        for label, counts, each in zip(labels, evaluation.confusion, evaluation.per_class, strict=True)
    ]
    header = ["true class", *(f"gets {label}" for label in labels), "recall", "precision"]
    return Exhibit(f"True class by predicted class, on {counted_on}", header, rows, has_diagonal=True)


def group_grids(evaluation: Evaluation, counted_on: str) -> Iterator[Exhibit]:
    header = ["rows", "error rate", "95% interval", *(f"gets {spell_value(label)}" for label in evaluation.classes)]
    for column in dict.fromkeys(each.column for each in evaluation.groups):
        rows = [
            ["(missing)" if each.group is None else each.group, cell_text(each.rows), percent(each.error_rate),
             percent_range(each.interval), *map(percent, each.rates)]
            for each in evaluation.groups
            if each.column == column
        ]  # fmt: skip
        yield Exhibit(f"Errors, and the share that gets each class, on {counted_on}", [column, *header], rows)


def rate_grids(rates: Rates, counted_on: str) -> Iterator[Exhibit]:
    yield Exhibit(f"Each class, on {counted_on}", *rates.class_cells())
    if rates.rules:
        yield Exhibit(f"Each rule, on {counted_on}", *rates.rule_cells(str), text_columns=2)
    for cells in rates.group_cells(str):
        yield Exhibit(f"Each group, and each class within it, on {counted_on}", *cells, text_columns=2)


def ranking_grids(series: Series) -> Iterator[Exhibit]:
    ranking, event = series.ranking, spell_value(series.ranking.event)
    rows = [
        [f"{each.share_of_rows:.0%}", whole(each.rows), whole(each.events), percent(each.rate),
         percent(each.share_of_events), decimal(each.lift, 2)]
        for each in ranking._tenths()
    ]  # fmt: skip
    header = ["top", "rows", "events", "rate", "share of events", "lift"]
    yield Exhibit(f"Tenths by score for {event}, on {series.rows}", header, rows)
    yield Exhibit(f"Gains for {event}, on {series.rows}", *ranking._gains_cells(str))


def validation_grids(validation: ModelValidation) -> Iterator[Exhibit]:
    return (Exhibit(*each) for each in validation._summaries())


def band_grids(validation: ModelValidation, card: Model) -> Iterator[Exhibit]:
    for term, figures in zip((each for each in card.lists if each.inputs), validation.inputs, strict=True):
        yield Exhibit(*validation._bands(figures, [each.striptags() for each in band_texts(term, card)]))


def backtest_grids(backtest: Backtest, counted_on: str) -> Iterator[Exhibit]:
    yield Exhibit(f"Rows by {backtest.unit}, on {counted_on}", *backtest._cells(Period._counts))
    if backtest.total.money:
        yield Exhibit(f"Money by {backtest.unit}, on {counted_on}", *backtest._cells(Period._amounts))


def drift_grids(drift: Monitoring) -> Iterator[Exhibit]:
    for caption, header, rows, text_columns in drift._tables(str):
        yield Exhibit(f"{caption}, counting each row once", header, rows, text_columns)


def curves_grid(term: Normal, schema: Schema) -> Exhibit:
    rows = [
        [spell_value(label), format_number(mean), format_number(variance)]
        for label, mean, variance in zip(schema.classes, term.means, term.variances, strict=True)
    ]
    caption = f"Each class gets the log of its density at {term.feature}, or nothing if that is missing"
    return Exhibit(caption, ["class", "mean", "variance"], rows)
