"""Finds the columns that a policy should not be learned from, and those that deserve a second look."""

import re
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from rulec.core.arrays import Floats, Integers, Mask
from rulec.core.errors import listing, note, shown, warn
from rulec.data.cleaning.notation import is_number
from rulec.data.table import CategoryColumn, Column, Dataset

_ID_NAME = re.compile(
    r"(?i:(.*[\W_])?(r?id|[gu]?uid|uuid|idx|key|no|nr|number|code)\.?|(row|case|record|serial|customer|user)_?(id|num)?"
    r"|index|name|#|column1|unnamed: 0)|.*[a-z](Id|ID|No)"
)
_POSTAL_NAME = re.compile(
    r"(.*[\W_]|.*[a-z](?=[A-Z]))?"
    r"(?i:(zip|postal)([\W_]?(code|cd))?|(post|pin)[\W_]?code|plz|postleitzahl|postnummer|cep|邮编|邮政编码|郵便番号)"
    r"[\W_]?\d?"
)
POSTAL_CODES = "holds postal codes, whose order means nothing"
_VARIABLE_NAME = re.compile(r"[A-Za-z]\d*")
# With fewer rows, values that never repeat say little.
_TELLING_ROWS, _TELLING_ROWS_IF_NAMED = 20, 5
_SAMPLE_ROWS = 5000
_MANY_VALUES, _MORE_THAN_A_SCALE = 50, 20
_TELLING_CLASS_ROWS = 10


def reason_to_leave_out(name: str, column: Column, *, is_first_of_several: bool) -> str | None:
    missing = column.missing
    rows = len(missing) - int(missing.sum())
    if not rows:
        return "is empty"
    is_named_id = _ID_NAME.fullmatch(name) is not None and rows >= _TELLING_ROWS_IF_NAMED
    if isinstance(column, CategoryColumn):
        levels = column.present_levels()
        if len(levels) == 1 and rows == len(missing):
            return "is constant"
        is_prose = len(levels) > 50 and np.median([str(level).count(" ") for level in levels[:1000]]) >= 5
        most_repeats = 2 if len(levels) > 100 else 1.25 if rows >= _TELLING_ROWS else 1 if is_named_id else 0
        return "holds names, ids or free text" if is_prose or rows <= most_repeats * len(levels) else None
    values = column.values if rows == len(missing) else column.values[~missing]
    if rows == len(missing) and values.min() == values.max():
        return "is constant"
    if _POSTAL_NAME.fullmatch(name) and (np.floor(values) == values).all() and values.min() >= 0 and values.max() > 999:
        return POSTAL_CODES
    counts_rows = is_first_of_several and rows >= _TELLING_ROWS and not _VARIABLE_NAME.fullmatch(name)
    if counts_rows and values[0] in (0, 1) and (values == values[0] + np.arange(rows)).all():
        return "numbers the rows"
    if is_named_id and (np.floor(values) == values).all() and len(np.unique(values)) >= 0.9 * rows:
        return "is a row id"
    return None


def warn_of_look_alikes(name: str, values: Iterable[object]) -> None:
    spellings = defaultdict(list)
    for value in values:
        if isinstance(value, str):
            spellings[value.casefold()].append(value)
    if alike := [value for group in spellings.values() if len(group) > 1 for value in group]:
        warn(
            f"Column {shown(name)} has values that differ only in letter case, and they are kept apart: "
            f"{listing(alike)}. If they mean the same, spell them the same.",
            quoting=[listing(alike)],
        )


def are_numbers(values: tuple[object, ...]) -> bool:
    """Whether texts such as 00202 may be amounts as well as codes."""
    sample = _spread_sample(values)
    return sum(map(is_number, sample)) > 0.9 * len(sample)


def _spread_sample(values: tuple[object, ...]) -> list[str]:
    return [str(value) for value in values[:: len(values) // 200 + 1]]


def note_padded_numbers(name: str, values: tuple[object, ...]) -> None:
    if len(values) > _MANY_VALUES and re.match(r"0\d", str(values[0])) and are_numbers(values):
        note(
            f"Column {shown(name)} has leading zeros, as in {shown(values[0])}, so each of its {len(values):,} values "
            f"is a category. If they are amounts, give --numeric {shown(name)}.",
            quoting=[shown(values[0])],
        )


def warn_of_numbers_as_text(name: str, values: tuple[object, ...]) -> None:
    sample = _spread_sample(values)
    numbers = sum(is_number(text) and not re.match(r"0\d|\d{16}", text) for text in sample)
    if len(values) > _MORE_THAN_A_SCALE and numbers > 0.9 * len(sample):
        warn(
            f"Column {shown(name)} holds numbers stored as text, so each of its {len(values):,} values is a category. "
            f"Convert it, or name it under --numeric or --categorical."
        )


def warn_of_giveaways(data: Dataset) -> None:
    sample = data
    if data.rows > _SAMPLE_ROWS:
        sample = data.take(np.random.default_rng(0).choice(data.rows, _SAMPLE_ROWS, replace=False))
    sizes = np.bincount(data.schema.target.strata_of(data.labels))
    for name, column in data.table.columns.items():
        if data.schema.is_numeric:
            how = "" if _has_the_same_order(sample.table.columns[name], sample.labels) else None
        else:
            how = "" if _decides(sample.table.columns[name], sample) else _telling_gaps(column.missing, data, sizes)
        if how is not None:
            warn(
                f"Column {shown(name)} alone gives the target {shown(data.schema.target.name)} away{how}. If it is not "
                f"known when the decision is made, leave it out with --ignore {shown(name)}."
            )


def warn_of_a_far_number(data: Dataset) -> None:
    """A slip of the keyboard can outweigh all other rows."""
    if data.schema.is_numeric and data.rows >= _TELLING_ROWS:
        amounts = data.labels * data.row_weights / data.given_weights
        squares = np.square(amounts - amounts.mean())
        if squares.max() > 0.9 * squares.sum() and np.ptp(amounts):
            warn(
                f"One row holds over 90% of the variance of {shown(data.schema.target.name)}, and sways every mean "
                "that it is in. Check the largest and the least value."
            )


def _has_the_same_order(column: Column, labels: Floats) -> bool:
    """As the target in other units has, or its logarithm: by Spearman's correlation."""
    if isinstance(column, CategoryColumn) or column.missing.mean() > 0.01 or len(labels) < _TELLING_ROWS:
        return False
    ranks = [np.searchsorted(np.sort(each), each) for each in (column.values[~column.missing], labels[~column.missing])]
    return all(each.any() for each in ranks) and bool(abs(np.corrcoef(ranks).min()) > 0.999)


def _decides(column: Column, data: Dataset) -> bool:
    blind_errors = data.rows - np.bincount(data.labels).max()
    if data.rows < _TELLING_ROWS or blind_errors < 5:
        return False
    groups = column.codes + 1 if isinstance(column, CategoryColumn) else _ranges(column.values, data.labels)
    pairs, counts = np.unique(groups.astype(np.int64) * len(data.schema.classes) + data.labels, return_counts=True)
    starts = np.flatnonzero(np.diff(pairs // len(data.schema.classes), prepend=-1))
    errors = data.rows - np.maximum.reduceat(counts, starts).sum()
    return bool(len(starts) <= data.rows / 4 and errors <= min(0.01 * data.rows, 0.05 * blind_errors))


def _telling_gaps(missing: Mask, data: Dataset, sizes: Integers) -> str | None:
    """How the column marks one class, if it does so just by being missing or by being filled in."""
    gaps, smaller_side = np.bincount(data.labels[missing], minlength=len(sizes)), np.minimum(sizes, data.rows - sizes)
    for state, marked in (("missing", gaps), ("filled in", sizes - gaps)):
        errors = (sizes - marked) + (marked.sum() - marked)
        for label in np.flatnonzero((smaller_side >= _TELLING_CLASS_ROWS) & (errors <= 0.15 * smaller_side)):
            return f": it is {state} on nearly every row of {shown(data.schema.classes[label])}, and on few others"
    return None


def note_survey_weights(weights: Floats) -> None:
    """Among counts of rows, some are 1. Survey weights hardly ever are."""
    if (mean := float(weights.mean())) >= 2 and (weights == 1).mean() < 0.01:
        note(
            f"The weights average about {float(f'{mean:.2g}'):,.12g}, and are taken as counts of rows, so each row is "
            "that much evidence. If they are survey weights, divide them by their average, or the rules will fit noise."
        )


def _ranges(values: Floats, labels: Integers) -> Integers:
    """Each row's range of values: one per class if the classes do not overlap, or else a hundredth of the rows."""
    order = np.argsort(values)[: int((~np.isnan(values)).sum())]
    cuts = values[order[1:][np.diff(labels[order]) != 0]]
    if len(cuts) > labels.max():
        cuts = values[order[:: max(5, len(order) // 100)]]
    return np.where(np.isnan(values), 0, np.searchsorted(cuts, values, side="right") + 1)
