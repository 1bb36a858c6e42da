"""What one assertion's search can take over from the one before: on a long list, most of its time."""

from collections.abc import Sequence

from rulec.core.rules import Condition, Rule
from rulec.core.schema import Feature
from rulec.solver.index import BoxIndex
from rulec.solver.space import Space


class Groundwork:
    """Keeps only the last space and the last index, since each can be as large as the square of the list."""

    def __init__(self) -> None:
        self._space: tuple[object, Space] | None = None
        self._index: tuple[object, BoxIndex] | None = None

    def space(self, features: Sequence[Feature], conditions: Sequence[Condition]) -> Space:
        if not self._space or self._space[0] != (features, conditions):
            self._space, self._index = ((features, conditions), Space(features, conditions)), None
        return self._space[1]

    def index(self, space: Space, rules: Sequence[Rule]) -> BoxIndex:
        tests = [rule.conditions for rule in rules]
        if not self._index or self._index[0] != (space, tests):
            self._index = (space, tests), BoxIndex(space, list(map(space.box, tests)))
        return self._index[1]
