"""Decision trees to short, sorted IF-THEN rules, as a DSL, plain Python or SQL."""

from importlib import import_module
from typing import TYPE_CHECKING

# The estimators are left out, so that `import *` works without scikit-learn.
__all__ = [
    "Contributions",
    "DataFile",
    "Database",
    "Difference",
    "Evaluation",
    "Explanation",
    "Finding",
    "History",
    "Monitoring",
    "NumberEvaluation",
    "Review",
    "Rule",
    "RuleSet",
    "RulecError",
    "RulecWarning",
    "TestResult",
    "Verification",
    "fmt",
    "from_model",
    "from_sql",
    "learn",
    "load",
    "parse",
]

if TYPE_CHECKING:
    from rulec.api import fmt, from_model, from_sql, learn, load, parse
    from rulec.audit.check import Review
    from rulec.audit.contributions import Contributions
    from rulec.audit.diff import Difference
    from rulec.audit.explain import Explanation
    from rulec.audit.monitor.result import Monitoring
    from rulec.audit.tests import TestResult
    from rulec.core.errors import RulecError, RulecWarning
    from rulec.core.findings import Finding
    from rulec.data.sources.database import Database
    from rulec.data.sources.datafile import DataFile
    from rulec.estimator import RuleClassifier as RuleClassifier
    from rulec.estimator import RuleRegressor as RuleRegressor
    from rulec.evaluate.evaluation import Evaluation
    from rulec.evaluate.number_evaluation import NumberEvaluation
    from rulec.fit.history import History
    from rulec.rule import Rule
    from rulec.ruleset import RuleSet
    from rulec.verify.verification import Verification
else:
    # Names load on first use, so that the command can take charge of Ctrl-C before the slow imports.
    _MODULES = {
        "api": ("fmt", "from_model", "from_sql", "learn", "load", "parse"),
        "audit.check": ("Review",),
        "audit.contributions": ("Contributions",),
        "audit.diff": ("Difference",),
        "audit.explain": ("Explanation",),
        "audit.monitor.result": ("Monitoring",),
        "audit.tests": ("TestResult",),
        "verify.verification": ("Verification",),
        "core.errors": ("RulecError", "RulecWarning"),
        "core.findings": ("Finding",),
        "data.sources.database": ("Database",),
        "data.sources.datafile": ("DataFile",),
        "estimator": ("RuleClassifier", "RuleRegressor"),
        "evaluate.evaluation": ("Evaluation",),
        "evaluate.number_evaluation": ("NumberEvaluation",),
        "fit.history": ("History",),
        "rule": ("Rule",),
        "ruleset": ("RuleSet",),
    }

    def __getattr__(name: str) -> object:
        if name in _MODULES["estimator"]:
            import_module("rulec.core.extras").extra_module("sklearn", "sklearn")
        for module, names in _MODULES.items():
            if name in names:
                return getattr(import_module(f"rulec.{module}"), name)
        raise AttributeError(f"module 'rulec' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
