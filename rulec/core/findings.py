"""What a review of a rules file can find. The codes are stable: files and scripts name them."""

from dataclasses import dataclass
from enum import StrEnum

from rulec.core.errors import Diagnostic

MIN_RULE_ROWS = 5  # By default, a rule that decides fewer gets a note.


class Code(StrEnum):
    NEVER_HOLDS = "never_holds"
    SHADOWED = "shadowed"
    UNKNOWN_CATEGORY = "unknown_category"
    NEAR_SPELLING = "near_spelling"
    INPUT_AS_TEXT = "input_as_text"
    STALE_FIGURES = "stale_figures"
    COMMENT_IN_WORD = "comment_in_word"
    PROTECTED_COLUMN = "protected_column"
    NEVER_FIRES = "never_fires"
    PAST_TIME = "past_time"
    UNKNOWN = "unknown"
    SCORE_ORDER = "score_order"
    UNUSUAL_REWARDED = "unusual_rewarded"
    TURNING_POINTS = "turning_points"
    GAP_IN_BANDS = "gap_in_bands"
    BROKEN_ASSERTION = "broken_assertion"
    UNKNOWN_ASSERTION = "unknown_assertion"
    MISSPELLED_NAME = "misspelled_name"
    OUT_OF_RANGE = "out_of_range"
    MISSED_SETTING = "missed_setting"
    NARROW_MISS = "narrow_miss"
    CLASS_ORDER = "class_order"
    MISSING_IN_BAND = "missing_in_band"
    FEW_ROWS = "few_rows"
    REDUNDANT_RULE = "redundant_rule"
    REDUNDANT_CONDITION = "redundant_condition"
    UNUSED_CLASS = "unused_class"
    UNUSED_INPUT = "unused_input"
    OVERLAP = "overlap"
    NO_ELSE = "no_else"

    @property
    def severity(self) -> str:
        return "note" if self in _NOTES else "warning"


_NOTES = (
    Code.FEW_ROWS,
    Code.REDUNDANT_RULE,
    Code.REDUNDANT_CONDITION,
    Code.UNUSED_CLASS,
    Code.UNUSED_INPUT,
    Code.OVERLAP,
    Code.NO_ELSE,
    Code.CLASS_ORDER,
    Code.NARROW_MISS,
    Code.MISSING_IN_BAND,
)


@dataclass(frozen=True)
class Finding:
    code: Code
    rule: str
    diagnostic: Diagnostic
    others: tuple[str, ...] = ()  # The further rules that it names.

    def to_dict(self) -> dict[str, object]:
        place = self.diagnostic
        return {
            "code": self.code.value, "severity": self.code.severity, "rule": self.rule, "file": place.source.name,
            "line": place.line, "column": place.column, "message": place.message, "help": place.help,
            "others": list(self.others),
        }  # fmt: skip

    def __str__(self) -> str:
        return f"{self.code.severity}[{self.code}]: {self.diagnostic}"
