"""LightGBM lists the labels of a frame's category columns in order, and does not say which columns those are."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

from rulec.core.errors import NotExact, counted, listing, note

Places = tuple[int, ...]
_ADVICE = "give the training frame as data, or the labels of each such column as categories (--category COL=VALUE)"


@dataclass(frozen=True)
class Seen:
    """What the model says of a column: `info` is its categories' codes, its range as [least:most], or none."""

    name: str
    info: str
    is_marked: bool  # It is split by sets of codes, which a column of integers can be too.

    def could_hold(self, labels: Sequence[Any]) -> bool:
        numbers = [] if self.info == "none" else map(float, self.info.strip("[]").split(":"))
        least = 0 if self.info.startswith("[") else -1
        return all(each.is_integer() and least <= each < max(len(labels), 1) for each in numbers)


def category_places(
    columns: Sequence[Seen], stored: Sequence[Sequence[Any]], given: Collection[int], in_data: Places
) -> Places:
    """The column of each `stored` list. The user has `given` some, and `in_data` are those of the user's frame."""

    def fits(at: int, labels: Sequence[Any]) -> bool:
        return columns[at].could_hold(labels)

    def fits_well(at: int, labels: Sequence[Any]) -> bool:
        # A range of 0 to 1 is no evidence, since every flag has it.
        spans_all = len(labels) > 2 and columns[at].info == f"[0:{len(labels) - 1}]"
        return fits(at, labels) and (spans_all or at in usual)

    def is_possible(places: Places) -> bool:
        return len(places) == len(stored) and set(given) <= set(places) and all(map(fits, places, stored))

    usual = tuple(at for at, each in enumerate(columns) if each.is_marked or at in given)
    if is_possible(in_data):
        return in_data
    if len(possible := _placements(len(columns), stored, given, fits)) == 1:
        return possible[0]
    if is_possible(usual) and _placements(len(columns), stored, given, fits_well) == [usual]:
        note(
            f"Took {listing((columns[at].name for at in usual), 30)} for the frame's category columns, as they are "
            f"unless categorical_feature named others. If it did, {_ADVICE}."
        )
        return usual
    raise NotExact(
        f"The LightGBM model lists the labels of {counted(len(stored), 'category column')}, such as "
        f"{listing(stored[0], 3)}, and does not say which they are. To settle it, {_ADVICE}."
    )


def _placements(
    count: int, stored: Sequence[Sequence[Any]], given: Collection[int], fits: Callable[[int, Sequence[Any]], bool]
) -> list[Places]:
    """Up to two ways to give the lists, in order, to columns that include the `given` ones."""
    by_length: list[list[Places]] = [[()], *([] for _ in stored)]
    for at in range(count):
        taking = [
            [(*places, at) for places in shorter] if shorter and fits(at, labels) else []
            for shorter, labels in zip(by_length, stored, strict=False)
        ]
        by_length = [
            (taken if at in given else taken + passed)[:2]
            for taken, passed in zip([[], *taking], by_length, strict=True)
        ]
    return by_length[-1]
