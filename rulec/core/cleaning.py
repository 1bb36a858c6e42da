"""What it takes to read an input from text. Each step is one that every back end can take exactly."""

from dataclasses import dataclass

from rulec.core.values import Category


@dataclass(frozen=True)
class Cleaning:
    """The steps apply to a value that is text, in the order of these fields. docs/language.md gives their meaning."""

    trims: bool = False
    missing: tuple[str, ...] = ()
    spellings: tuple[tuple[str, float | Category], ...] = ()
    without: tuple[str, ...] = ()
    has_decimal_comma: bool = False
    has_bracketed_negatives: bool = False
    date_formats: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return self != Cleaning()

    @property
    def replacements(self) -> list[tuple[str, str]]:
        """What turns a number as it is written into a plain one, in order."""
        brackets = [("(", "-"), (")", "")] * self.has_bracketed_negatives
        return [*((each, "") for each in self.without), *[(",", ".")] * self.has_decimal_comma, *brackets]
