"""Decision trees to short, sorted IF-THEN rules, as a DSL, plain Python or SQL."""

from rulec.api import from_model, learn, load, parse
from rulec.core.errors import RulecError, RulecWarning
from rulec.data.datafile import DataFile
from rulec.ruleset import RuleSet

__all__ = ["DataFile", "RuleSet", "RulecError", "RulecWarning", "from_model", "learn", "load", "parse"]
