"""An outcome for people to read, where no schema is at hand. A rules file needs `spell_outcome`."""

import re

from rulec.core.outcomes import Outcome, ValueOf
from rulec.dsl.printer import escape, spell_name, spell_value


def outcome_text(outcome: Outcome) -> str:
    if isinstance(outcome, ValueOf):
        return escape(outcome.name) if re.search(" [-+*/] ", outcome.name) else f"VALUE OF {spell_name(outcome.name)}"
    return "MISSING" if outcome is None else spell_value(outcome)
