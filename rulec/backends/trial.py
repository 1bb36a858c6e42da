"""What a back end is given to run its code, what it hands back, and Node for those that run there."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from rulec.core.errors import RulecError
from rulec.core.model import Model
from rulec.core.reasons import REASON_OUTPUTS
from rulec.core.schema import Feature, Kind, Row

if TYPE_CHECKING:
    from rulec.backends.sql.dialects import Dialect

# The first of the `compared_answers`, or as many of them as the code gives.
Answer = tuple[Any, ...]
Found = tuple[str, dict[int, Answer]]  # The name of a form of the code, and its answers by row number.


class Connection(Protocol):
    """What running SQL asks of an engine."""

    @property
    def dialect(self) -> "Dialect": ...

    def staged(self, features: Sequence[Feature], rows: Sequence[Row], /) -> Iterable[str]: ...

    def fetch(self, query: str, /) -> Sequence[tuple[Any, ...]]: ...


class Deployed(NamedTuple):
    """A user's own code, to try in place of the emitted forms."""

    name: str
    text: str


@dataclass(frozen=True)
class Trial:
    rules: Model
    rows: Sequence[Row]
    own: Deployed | None = None
    engine: Connection | None = None
    as_text: frozenset[str] = frozenset()  # The columns whose values are raw text, whatever their inputs' kinds.
    unpaid: frozenset[int] = frozenset()  # The rows past the budget, which are for a fast form only.


def has_probabilities(rules: Model) -> bool:
    return rules.is_fixed and not rules.schema.is_numeric


def prediction_kind(rules: Model) -> Kind:
    schema = rules.schema
    if schema.is_numeric or not schema.classes:
        usual = Kind.NUMBER if schema.is_numeric else Kind.TEXT
        return next((schema.by_name[name].kind for name in rules.given_names), usual)
    label = schema.classes[0]
    return Kind.TEXT if isinstance(label, str) else Kind.BOOLEAN if isinstance(label, bool) else Kind.NUMBER


def compared_answers(rules: Model) -> tuple[str, ...]:
    """What is held against the evaluator. A query's answers start with these, in this order."""
    if not has_probabilities(rules):
        return ("prediction", "rule") if rules.decision_rules else ("prediction",)
    if not rules.decision_rules:
        return "prediction", "probability"
    score = () if rules.ranked is None else ("score",)
    return (
        "prediction",
        "rule",
        "probability",
        *score,
        *(("total", "reason", *REASON_OUTPUTS) if rules.has_total else ()),
    )


def shown_answers(rules: Model) -> tuple[str, ...]:
    """The columns of a query, a sheet or a decision table: those, and the reason if any rule states one."""
    compared, is_stated = compared_answers(rules), any(rule.reason is not None for rule in rules.decision_rules)
    return (*compared, "reason") if is_stated and "reason" not in compared else compared


def node_package(name: str) -> Path | None:
    """On NODE_PATH, or installed globally beside this Python or Node. Never in the working folder, whose code the
    user has not asked to run."""
    node = shutil.which("node")
    prefixes = [Path(sys.prefix), *([Path(node).parent.parent, Path(node).resolve().parent.parent] if node else [])]
    folders = [Path(each) for each in os.environ.get("NODE_PATH", "").split(os.pathsep) if each]
    folders += [each / "lib" / "node_modules" for each in (*prefixes, Path("/usr/local"))]
    # On Windows there is no lib, and the prefix is Node's own folder or one of the user's.
    folders += [Path(node).parent / "node_modules"] if node else []
    folders += [Path(roaming, "npm", "node_modules")] if (roaming := os.environ.get("APPDATA")) else []
    return next(((each / name).resolve() for each in folders if (each / name / "package.json").is_file()), None)


def run_on_node(program: str, what: str) -> Any:
    """The JSON that an ES module prints."""
    done = subprocess.run(["node", "--input-type=module"], input=program, capture_output=True, encoding="utf-8")
    if done.returncode:
        raise RulecError(f"Node cannot run {what}: {done.stderr.strip()[-500:]}")
    return json.loads(done.stdout)
