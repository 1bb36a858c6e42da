"""What a back end is given to run its code, and what it hands back."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from rulec.core.schema import Feature, Row
from rulec.core.scorecard import Model

if TYPE_CHECKING:
    from rulec.backends.sql.dialect import Dialect

# The prediction and, where the code gives them, the deciding rule and the prediction's probability.
Answer = tuple[Any, ...]
Found = tuple[str, dict[int, Answer]]  # The name of a form of the code, and its answers by row number.


class Connection(Protocol):
    """What running SQL asks of an engine."""

    @property
    def dialect(self) -> "Dialect": ...

    def staged(self, features: Sequence[Feature], rows: Sequence[Row], /) -> Iterable[str]: ...

    def fetch(self, query: str, /) -> Sequence[tuple[Any, ...]]: ...


class Deployed(NamedTuple):
    """A user's own code, to try in place of the emitted forms."""

    name: str
    text: str


@dataclass(frozen=True)
class Trial:
    rules: Model
    rows: Sequence[Row]
    own: Deployed | None = None
    engine: Connection | None = None


def full_answer(label: Any, rule: str | None, probability: float) -> Answer:
    return (label, probability) if rule is None else (label, rule, probability)
