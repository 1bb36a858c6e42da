"""One edit between two files, and the words for each kind."""

from dataclasses import dataclass

from rulec.core.numbers import format_number
from rulec.dsl.printer import spell_name

_WORDING = {
    "header": "the {about} is now {new}, and was {old}",
    "called": "{name} is now called {new}, and was called {old}",
    "let added": "the file gains {new}",
    "let removed": "the file loses {old}",
    "let": "LET {name}: from {old} to {new}",
    "reading added": "READ of {name} gains: {new}",
    "reading removed": "READ of {name} loses: {old}",
    "assertion added": "the file gains {new}",
    "assertion removed": "the file loses {old}",
    "rule added": "added: {new}",
    "rule removed": "removed: {old}",
    "moved": "moved from place {old} to place {new}",
    "renamed": "renamed",
    "threshold": "{about} {old} is now {new}",
    "test": "{about} had to be {old}, and now has to be {new}",
    "categories added": "{about} may now also be {new}",
    "categories removed": "{about} may no longer be {old}",
    "missing added": "{about} may now also be missing",
    "missing removed": "{about} may no longer be missing",
    "condition added": "now also needs {about} to be {new}",
    "condition removed": "no longer needs {about} to be {old}",
    "outcome": "the outcome {old} is now {new}",
    "score": "the score {old} is now {new}",
    "probability": "the probability {old} is now {new}",
    "runners-up": "the runners-up ({old}) are now ({new})",
    "reason": "the reason {old} is now {new}",
    "locked": "now locked",
    "unlocked": "no longer locked",
    "points": "{about}: from {old} to {new} points",
    "amount": "{about}: adds {new}, and added {old}",
    "factor": "{about}: multiplies by {new}, and multiplied by {old}",
    "base": "the base {old} is now {new}",
    "slope": "{old} is now {new}",
    "slope added": "the file gains {new}",
    "slope removed": "the file loses {old}",
    "line points": "from {old} to {new} points",
    "points reason": "{about}: the reason {old} is now {new}",
    "scale": "the scale {old} is now {new}",
    "average": "{about}: the average {old} is now {new}",
    "reason code": "{about}: the reason code {old} is now {new}",
    "band": "a total of {about}: from {old} to {new}",
    "band reason": "a total of {about}: the reason {old} is now {new}",
}


@dataclass(frozen=True)
class Edit:
    """`rule` is an id in the new file, and `old_rule` in the old. `about` is what was edited, as people call it.

    `old` and `new` are numbers for a place, score, probability, points or amount, or else phrases such as "above 60".
    """

    kind: str
    old: str | float | None = None
    new: str | float | None = None
    about: str = ""
    input: str | None = None
    rule: str | None = None
    old_rule: str | None = None

    def __str__(self) -> str:
        old, new = (format_number(each) if isinstance(each, float) else each for each in (self.old, self.new))
        words = _WORDING[self.kind].format(old=old, new=new, about=self.about, name=spell_name(self.input or ""))
        return f"{self._place}: {words}" if self._place else words

    @property
    def _place(self) -> str:
        if self.rule is None:
            return "" if self.old_rule is None else f"old {spell_name(self.old_rule)}"
        was = "" if self.old_rule in (None, self.rule) else f" (was {spell_name(self.old_rule or '')})"
        return spell_name(self.rule) + was
