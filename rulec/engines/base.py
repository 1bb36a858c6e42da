"""What rulec needs of a database."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, Self

from rulec.core.errors import RulecError
from rulec.core.schema import Feature, Row
from rulec.emit.dialects import Dialect
from rulec.emit.sql_rows import rows_query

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
        try:
            return self._fetch(sql)
        except Exception as error:  # Drivers share no base class.
            raise self.failure("refused the query", error) from None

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
