"""The expression of a derived input. It is held in postfix order, so that nothing recurses on it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeVar

Sign = Literal["+", "-", "*", "/"]
PRECEDENCE: dict[str, int] = {"+": 1, "-": 1, "*": 2, "/": 2}
_ATOM = 3
Result = TypeVar("Result")


class Name(NamedTuple):
    """An input, real or derived."""

    name: str


class Constant(NamedTuple):
    """A number, or a date as its day number."""

    value: float
    is_date: bool = False


@dataclass(frozen=True)
class Expression:
    """Worked out in doubles. A step that has a missing operand, or whose result is not finite, gives missing, and so
    does a whole that is not finite. A date is only ever subtracted from a date, which gives days."""

    steps: tuple[Name | Constant | Sign, ...]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(step.name for step in self.steps if isinstance(step, Name)))

    def fold(
        self, operand: Callable[[Name | Constant], Result], apply: Callable[[Sign, Result, Result], Result]
    ) -> Result:
        stack: list[Result] = []
        for step in self.steps:
            if isinstance(step, str):
                stack[-2:] = [apply(step, stack[-2], stack[-1])]
            else:
                stack.append(operand(step))
        return stack[0]

    def infix(self, operand: Callable[[Name | Constant], str]) -> str:
        """With the brackets that keep the order of the steps, on which the rounding depends."""

        def joined(sign: Sign, left: tuple[str, int], right: tuple[str, int]) -> tuple[str, int]:
            own = PRECEDENCE[sign]
            first, second = (
                text if binds > least else f"({text})" for (text, binds), least in ((left, own - 1), (right, own))
            )
            return f"{first} {sign} {second}", own

        return self.fold(lambda each: (operand(each), _ATOM), joined)[0]
