"""The layers, and the public names."""

import ast
import re
from graphlib import TopologicalSorter
from itertools import permutations

import rulec
from tests.conftest import PENGUINS, ROOT

LAYERS = [
    {"core"},
    {"display"},
    {"data"},
    {"dsl"},
    {"evaluate", "formats"},
    {"solver"},
    {"trees", "importers"},
    {"teachers"},
    {"search"},
    {"passes"},
    {"backends"},
    {"engines"},
    {"fit", "keywords"},
    {"transcripts"},
    {"audit", "verify"},
    {"rule"},
    {"ruleset"},
    {"api"},
    {"estimator", "lsp", "workbench"},
    {"cli", "__init__"},
    {"__main__"},
]


def test_a_layer_imports_only_from_those_before_it():
    depth = {name: index for index, layer in enumerate(LAYERS) for name in layer}
    for path in (ROOT / "rulec").rglob("*.py"):
        own = path.relative_to(ROOT / "rulec").parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.split(".")[0] == "rulec":
                for name in node.names:
                    other = f"{node.module}.{name.name}".split(".")[1]
                    assert other == own or depth[other] < depth[own], f"{path} imports {other}"


def test_no_modules_import_each_other_in_a_cycle():
    imports = {}
    for path in (ROOT / "rulec").rglob("*.py"):
        own = ".".join(path.relative_to(ROOT).with_suffix("").parts)
        nodes = [each for each in ast.walk(ast.parse(path.read_bytes())) if isinstance(each, ast.ImportFrom)]
        imports[own] = {node.module for node in nodes}
        imports[own] |= {f"{node.module}.{each.name}" for node in nodes for each in node.names}
    assert "rulec.core.model" in imports["rulec.fit.pipeline"]
    TopologicalSorter(imports).prepare()  # Raises an error that names the cycle.


def test_no_back_end_imports_an_importer_nor_the_reverse():
    for own, other in permutations(("backends", "importers")):
        for path in (ROOT / "rulec" / own).rglob("*.py"):
            assert f"rulec.{other}" not in path.read_text(encoding="utf-8"), f"{path} imports {other}"


def test_what_the_methods_return_is_exported():
    rules = rulec.learn(PENGUINS, "species", max_rules=2)
    row = dict.fromkeys(rules.inputs)
    results = (
        rules.rules[0],
        rules.history,
        rules.evaluate(PENGUINS),
        rules.check(),
        rules.diff(rules),
        rules.explain(row),
    )
    assert all(getattr(rulec, type(each).__name__) is type(each) for each in results)
    assert all(getattr(rulec, name).__name__ == name for name in rulec.__all__)


def test_no_test_module_imports_another():
    for path in (ROOT / "tests").rglob("*.py"):
        assert not re.search(r"^from tests\S*\.test_", path.read_text(encoding="utf-8"), re.MULTILINE), path
