"""Decision trees to short, sorted IF-THEN rules, as a DSL, plain Python or SQL."""

from importlib import import_module
from typing import TYPE_CHECKING

# RuleClassifier is left out, so that `import *` works without scikit-learn.
__all__ = ["DataFile", "Database", "RuleSet", "RulecError", "RulecWarning", "from_model", "learn", "load", "parse"]

if TYPE_CHECKING:
    from rulec.api import from_model, learn, load, parse
    from rulec.core.errors import RulecError, RulecWarning
    from rulec.data.sources.database import Database
    from rulec.data.sources.datafile import DataFile
    from rulec.estimator import RuleClassifier as RuleClassifier
    from rulec.ruleset import RuleSet
else:
    # Names load on first use, so that the command can take charge of Ctrl-C before the slow imports.
    _MODULES = {
        "api": ("from_model", "learn", "load", "parse"),
        "core.errors": ("RulecError", "RulecWarning"),
        "data.database": ("Database",),
        "data.datafile": ("DataFile",),
        "estimator": ("RuleClassifier",),
        "ruleset": ("RuleSet",),
    }

    def __getattr__(name: str) -> object:
        if name == "RuleClassifier":
            import_module("rulec.core.extras").extra_module("sklearn", "sklearn")
        for module, names in _MODULES.items():
            if name in names:
                return getattr(import_module(f"rulec.{module}"), name)
        raise AttributeError(f"module 'rulec' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
