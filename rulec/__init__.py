"""Decision trees to short, sorted IF-THEN rules, as a DSL, plain Python or SQL."""

from typing import TYPE_CHECKING

from rulec.api import from_model, learn, load, parse
from rulec.core.errors import RulecError, RulecWarning
from rulec.data.database import Database
from rulec.data.datafile import DataFile
from rulec.ruleset import RuleSet

# RuleClassifier is left out, so that `import *` works without scikit-learn.
__all__ = ["DataFile", "Database", "RuleSet", "RulecError", "RulecWarning", "from_model", "learn", "load", "parse"]

if TYPE_CHECKING:
    from rulec.estimator import RuleClassifier as RuleClassifier
else:

    def __getattr__(name: str) -> object:
        if name != "RuleClassifier":
            raise AttributeError(f"module 'rulec' has no attribute {name!r}")
        from rulec.core.extras import extra_module

        extra_module("sklearn", "sklearn")
        from rulec.estimator import RuleClassifier

        return RuleClassifier
