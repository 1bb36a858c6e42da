"""Sizes past which input is refused, so that a wrong or hostile file cannot exhaust the machine."""

from dataclasses import dataclass

from rulec.core.errors import RulecError


@dataclass(frozen=True)
class Limit:
    most: int
    unit: str
    advice: str

    def error(self, what: str) -> RulecError:
        return RulecError(f"{what} is past the limit of {self.most:,} {self.unit}. {self.advice}")

    def require(self, size: int, what: str) -> None:
        if size > self.most:
            raise self.error(what)


FEW_ROWS = 5  # What fewer rows have in common says too much of single rows, and is never written out unasked.

COLUMNS = Limit(20_000, "columns", "Keep only the columns that matter.")
CLASSES = Limit(1_000, "classes", "Check that it is the right column, or group its values.")
LEVELS = Limit(20_000, "categories, for a table that stays in its engine", "Leave it out with --ignore.")
GROUPS = Limit(200, "groups", "Group its values into a few bands first.")
CELL = Limit(1_000_000, "characters in a cell", "Look for a quote that is never closed, or remove that column.")
LINE = Limit(16_000_000, "characters in a line", "Check that the file is a table with one row per line.")
WORKBOOK_BYTES = Limit(1_000_000_000, "bytes unpacked", "Save the sheet as CSV.")
SHEET_CELLS = Limit(25_000_000, "cells", "Delete stray cells far from the table, or save the sheet as CSV.")
RULES_FILE = Limit(
    64_000_000, "characters in a rules file", "Check that it is the right file, or make a smaller model."
)
TERMS = Limit(16_000, "terms in a scorecard", "Fit fewer trees, or give data to distil the model.")
AMOUNTS = Limit(500, "amounts, for a refit", "Distil it first, with `rulec import` and --data.")
EXPRESSION = Limit(50, "inputs and numbers in an expression", "Split it into several derived inputs.")
DERIVED = Limit(200, "derived inputs", "Work some out before the rules see the table.")
TABLE_TEXT = Limit(8_000_000, "characters in a decision table", "To get rules from a table of data, use learn.")
TABLE_RULES = Limit(50_000, "rows in a decision table", "To get rules from a table of data, use learn.")
MODEL_FILE = Limit(1_000_000_000, "bytes in a model file", "Check that it is the right file.")
PREDICATE_DEPTH = Limit(100, "levels of nesting", "Export the model with flatter predicates.")
IMPORTED_RULES = Limit(50_000, "rules", "Each surrogate split multiplies them: export the model without surrogates.")
