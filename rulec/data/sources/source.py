"""What the reader needs from any origin of rows."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa

from rulec.core.arrays import Integers, Mask
from rulec.core.errors import RulecError, listing, note, shown, suggest
from rulec.core.schema import Feature, folded


@dataclass(frozen=True)
class Batch:
    """Consecutive rows. `places` are their numbers as the user counts them, by default from 1.

    A column that mixes types is held as text, and `typed` marks its values that were not text.
    """

    columns: Mapping[str, pa.ChunkedArray]
    rows: int
    places: Integers | None = None
    typed: Mapping[str, Mask] = field(default_factory=dict)

    def places_of(self, rows: Sequence[int] | Integers) -> list[int]:
        return [int(row + 1 if self.places is None else self.places[row]) for row in rows]


def joined(batches: Sequence[Batch]) -> Batch:
    columns = {
        name: pa.chunked_array([chunk for batch in batches for chunk in batch.columns[name].chunks], column.type)
        for name, column in batches[0].columns.items()
    }
    places = [batch.places for batch in batches if batch.places is not None]
    typed = {name: np.concatenate([batch.typed[name] for batch in batches]) for name in batches[0].typed}
    return Batch(columns, sum(batch.rows for batch in batches), np.concatenate(places) if places else None, typed)


class Source(ABC):
    name: str
    columns: tuple[str, ...]
    place = "row"
    is_file = True
    is_sample = False  # If so, its counts are not the table's, and are not told.
    advice_on_names = ""  # Ends the error for a column that is not there.

    @abstractmethod
    def batches(self, columns: Sequence[str]) -> Iterator[Batch]:
        """All rows, in at least one batch, and a piece at a time if they are not in memory."""

    def expect(self, column: str, feature: Feature, known: Collection[object] = ()) -> None:  # noqa: B027
        """Before any row is read: the input that a column is for, and its categories. Typed values need neither."""

    def read(self, columns: Sequence[str]) -> Batch:
        return joined(list(self.batches(columns)))

    def locate(self, places: Sequence[int], count: int = 0) -> str:
        """Where the user finds these rows, which are the first of `count`."""
        more = max(count, len(places)) - len(places[:8])
        rest = f" and {more:,} more" if more > 0 else ""
        return f"{self.place}{'s' if len(places) > 1 else ''} {listing(places[:8])}{rest}"

    @cached_property
    def _spellings(self) -> dict[str, list[str]]:
        spellings = defaultdict(list)
        for column in self.columns:
            spellings[folded(column)].append(column)
        return dict(spellings)

    def named(self, name: str, taken: Collection[str] = ()) -> list[str]:
        """The columns of this name or, failing any, of this name in another letter case, unless that is `taken`."""
        alike = self._spellings.get(folded(name), [])
        return [each for each in alike if each == name] or [each for each in alike if each not in taken]

    def require_any(self, name: str, purpose: str, taken: Collection[str] = ()) -> list[str]:
        found = self.named(name, taken)
        if not found:
            advice = suggest(name, self.columns, "columns") if self.columns else "It has no columns."
            raise RulecError(f"{self.name} has no column {shown(name)} ({purpose}). {advice}{self.advice_on_names}")
        return found

    def require(self, name: str, purpose: str, taken: Collection[str] = ()) -> str:
        """The source's own spelling of the one column that `name` can mean."""
        found = self.require_any(name, purpose, taken)
        if len(found) > 1:
            ignoring = f", or leave them out with --ignore {shown(name)}" if purpose == "an input" else ""
            raise RulecError(
                f"{self.name} has more than one column named {shown(name)} ({purpose}): {listing(found)}. "
                f"Rename all but one{ignoring}."
            )
        if found[0] != name:
            note(f"Took the column {shown(found[0])} for {shown(name)}.")
        return found[0]
