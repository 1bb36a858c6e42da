"""The target column to classes."""

import re
from collections.abc import Collection, Sequence
from datetime import date

import numpy as np

from rulec.core import limits
from rulec.core.arrays import Integers
from rulec.core.errors import RulecError, listing, note, shown
from rulec.core.schema import Label
from rulec.data.cleaning.cells import CellReader
from rulec.data.cleaning.convert import ColumnReader
from rulec.data.cleaning.notation import is_missing_mark, is_number
from rulec.data.sources.memory import text_of
from rulec.data.sources.source import Batch

_INTEGER = re.compile(r"(0|-?[1-9][0-9]{0,17})(\.0*)?")
_BOOLEANS = {"true": True, "false": False}
FEW_CLASSES, _MANY_CLASSES, _ROWS_PER_CLASS = 20, 100, 5


class NoUsableRows(RulecError):
    @classmethod
    def of(cls, table: str, target: str | None, is_weighted: bool) -> "NoUsableRows":
        wanted = [] if target is None else [f"a {shown(target)}"]
        if is_weighted:
            wanted.append("a weight above 0")
        return cls(f"No row of {table} has {' and '.join(wanted)}." if wanted else f"{table} has no rows.")


class OtherLabelType(RulecError):
    """Labels that cannot be of the type of the rules' classes."""


class TooManyLabels(RulecError):
    """More, or finer, than classes come in."""


def read_labels(
    reader: ColumnReader, batch: Batch, name: str, known: tuple[Label, ...], *, is_categorical: bool = False
) -> tuple[tuple[Label, ...], Integers]:
    """The sorted classes, `known` ones included, and each row's position among them, -1 if it has no label."""
    codes, distinct = reader.distinct(batch, name, known)
    texts = [None if value != value else text_of(value) for value in distinct]
    in_cells = isinstance(reader, CellReader)
    values = [text for text in texts if text is not None and not (in_cells and is_missing_mark(text))]
    # In a frame, the text "1" is text. In a file, all is text, and the spelling tells the type.
    is_text = not in_cells and any(isinstance(value, str) for value in distinct)
    label_type = type(known[0]) if known else str if is_text else _type_of(values)
    if not (known or is_categorical or is_text):
        _require_classes(name, distinct, values, label_type, batch.rows)
    labels = [_label(text, label_type, name, known) for text in texts]
    classes = tuple(sorted({*known, *(label for label in labels if label is not None)}))
    if len(classes) > limits.CLASSES.most:
        raise TooManyLabels(str(limits.CLASSES.error(f"The target {shown(name)}")))
    if in_cells:
        note_missing_marks(name, set(labels))
    positions: dict[Label | None, int] = {label: position for position, label in enumerate(classes)}
    return classes, np.array([*(positions.get(label, -1) for label in labels), -1], np.int32)[codes]


def note_missing_marks(target: str, labels: Collection[object]) -> None:
    # These are classes in their own right, as in "none, mild, severe" and "+, -".
    meant = {"none", "-"} if "+" in labels else {"none"}
    if marks := sorted(
        each for each in labels if isinstance(each, str) and is_missing_mark(each) and each not in meant
    ):
        options = " ".join(f"--missing {shown(mark)}" for mark in marks[:8])
        note(
            f"The target {shown(target)} has the class{'es' if len(marks) > 1 else ''} {listing(marks)}. "
            f"If such rows have no label, give {options} to leave them out."
        )


def _type_of(texts: Sequence[str]) -> type:
    if texts and all(text.lower() in _BOOLEANS for text in texts):
        return bool
    return int if texts and all(map(_INTEGER.fullmatch, texts)) else str


def _require_classes(name: str, distinct: Sequence[object], texts: Sequence[str], label_type: type, rows: int) -> None:
    many = len(texts) > _MANY_CLASSES or len(texts) > max(FEW_CLASSES, rows / _ROWS_PER_CLASS)
    numbers = [text for text in texts[:1000] if is_number(text) and not re.fullmatch(r"0\d+", text)]
    are_numbers = len(numbers) > 0.9 * len(texts[:1000])
    has_fractions = label_type is str and any(re.search(r"[.,]\d*[1-9]|e-", text) for text in numbers)
    are_dates_or_infinite = any(isinstance(value, date) or value in (np.inf, -np.inf) for value in distinct[:1000])
    if (are_numbers and (many or has_fractions)) or are_dates_or_infinite:
        raise RulecError(
            f"The target {shown(name)} is continuous ({listing(texts, 3)}), but this needs classes. Group its "
            f"values into a few, such as low and high, or give --categorical {shown(name)} if each one is a class."
        )


def _label(text: str | None, label_type: type, name: str, known: tuple[Label, ...]) -> Label | None:
    if text is None or label_type is str:
        return text
    if is_missing_mark(text):
        return None
    if label_type is bool and (value := (_BOOLEANS | {"1": True, "0": False}).get(text.lower())) is not None:
        return value
    if label_type is int and (digits := _INTEGER.fullmatch(text)):
        return int(digits[1])
    naming = " An imported booster takes their names with --class." if known == (*range(len(known)),) else ""
    raise OtherLabelType(
        f"The target {shown(name)} holds {shown(text)}, but the rules' classes are {listing(known)}. "
        f"Write the labels the same way.{naming}"
    )
