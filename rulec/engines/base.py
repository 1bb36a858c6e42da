"""What rulec needs of a database."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self

import pyarrow as pa

from rulec.backends.sql.dialects import Dialect
from rulec.backends.sql.rows import rows_query
from rulec.core.errors import RulecError
from rulec.core.schema import Feature, Kind, Row
from rulec.data.cleaning.convert import natural_kind

_CELLS_PER_QUERY = 3000


class Engine(ABC):
    dialect: Dialect
    secrets: Sequence[str] = ()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _fetch(self, sql: str) -> list[tuple[Any, ...]]: ...

    @abstractmethod
    def column_types(self, table: str) -> dict[str, str]:
        """Of a quoted table, in order. A type that would not prove a guard needless is given as ""."""

    def fetch(self, sql: str) -> list[tuple[Any, ...]]:
        with self.querying():
            return self._fetch(sql)

    @contextmanager
    def querying(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Drivers share no base class.
            raise self.failure("lost the connection" if self.is_lost else "refused the query", error) from None

    @property
    def is_lost(self) -> bool:
        return False

    def failure(self, what: str, error: Exception) -> RulecError:
        message = str(error).strip()
        for secret in self.secrets:
            message = message.replace(secret, "***")
        return RulecError(f"{self.dialect.name} {what}: {message.partition(chr(10))[0][:400]}")

    def staged(self, features: Sequence[Feature], rows: Sequence[Row]) -> Iterator[str]:
        """Subqueries that together hold the rows, each good until the next is asked for."""
        step = max(1, _CELLS_PER_QUERY // len(features))
        for start in range(0, len(rows), step):
            yield rows_query(self.dialect, features, rows[start : start + step])


class ScanEngine(Engine):
    """One that rulec can learn in. `unnest` gives a row for each of a list of values, and `numbered` each `amount` of
    a list with its `slot`. `chance` is a seeded number from 0 to 1 for each row."""

    unnest = "unnest(ARRAY[{}])"
    numbered = "unnest(ARRAY[{slots}]) AS slot, unnest(ARRAY[{amounts}]) AS amount"
    chance: str

    @abstractmethod
    def _arrow(self, sql: str) -> pa.Table: ...

    def arrow(self, sql: str) -> pa.Table:
        with self.querying():
            return self._arrow(sql)

    def kinds(self, source: str) -> dict[str, Kind | None]:
        """The columns of a table or a subquery. None for a type that rules cannot test."""
        empty = self.arrow(f"SELECT * FROM {source} AS source LIMIT 0")
        return {name: natural_kind(column) for name, column in zip(empty.column_names, empty.columns, strict=True)}
