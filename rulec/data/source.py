"""What the reader needs from any origin of rows."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import pyarrow as pa

from rulec.core.errors import RulecError, listing, shown, suggest


@dataclass(frozen=True)
class Batch:
    """Consecutive rows, the first of which is row `start` of the source."""

    columns: Mapping[str, pa.ChunkedArray]
    rows: int
    start: int = 0


class Source(ABC):
    name: str
    columns: tuple[str, ...]
    # Whether the cells are text as people type it, which is cleaned, and not typed values, which are not.
    holds_cells = False

    @abstractmethod
    def read(self, columns: Sequence[str]) -> Batch:
        """All rows."""

    def batches(self, columns: Sequence[str]) -> Iterator[Batch]:
        """All rows, in at least one batch, and a piece at a time if they are not in memory."""
        yield self.read(columns)

    def locate(self, rows: Sequence[int]) -> str:
        """Where the user finds these rows."""
        return f"row{'s' * (len(rows) > 1)} {listing(row + 1 for row in rows)}"

    def find(self, name: str) -> str | None:
        """The source's own spelling of a column's name."""
        if self.columns.count(name) > 1:
            raise RulecError(f"{self.name} has more than one column named {shown(name)}. Rename one of them.")
        return name if name in self.columns else None

    def require(self, name: str, purpose: str) -> str:
        found = self.find(name)
        if found is None:
            advice = suggest(name, self.columns, "columns") if self.columns else "It has no columns."
            raise RulecError(f"{self.name} has no column {shown(name)} ({purpose}). {advice}")
        return found
