"""The layers, the wheel, the examples and the snippets in the docs."""

import ast
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import rulec
from tests.conftest import PENGUINS, ROOT

LAYERS = [
    {"core"},
    {"data"},
    {"analysis", "evaluate"},
    {"dsl", "trees", "importers", "proving"},
    {"passes"},
    {"optimize", "teachers"},
    {"ranking", "backends"},
    {"engines", "refitting"},
    {"fit"},
    {"audit"},
    {"ruleset"},
    {"api"},
    {"estimator", "workbench"},
    {"cli", "__init__"},
    {"__main__"},
]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_a_layer_imports_only_from_those_before_it():
    depth = {name: index for index, layer in enumerate(LAYERS) for name in layer}
    for path in (ROOT / "rulec").rglob("*.py"):
        own = path.relative_to(ROOT / "rulec").parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.split(".")[0] == "rulec":
                for name in node.names:
                    other = f"{node.module}.{name.name}".split(".")[1]
                    assert other == own or depth[other] < depth[own], f"{path} imports {other}"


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


def test_the_wheel_runs_the_main_job_outside_the_checkout(tmp_path):
    subprocess.run([sys.executable, "-m", "build", "--no-isolation", "-o", tmp_path, ROOT], check=True)
    shutil.unpack_archive(next(tmp_path.glob("*.whl")), tmp_path / "site", "zip")
    job = (
        f"import rulec; assert rulec.__file__.startswith({str(tmp_path)!r});"
        f"rules = rulec.parse(rulec.learn({str(PENGUINS)!r}, 'species').to_dsl());"
        "print(rules.to_python(), rules.to_sql('duckdb'))"
    )
    assert b"CASE" in subprocess.check_output([sys.executable, "-c", job], cwd=tmp_path / "site")
    assert (tmp_path / "site" / "rulec" / "py.typed").exists()


@pytest.fixture
def run_beside_examples(tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

    def run(*command):
        done = subprocess.run(command, cwd=tmp_path, env=os.environ | {"PATH": path}, capture_output=True, text=True)
        assert done.returncode == 0, f"{command}\n{done.stderr}"
        return done.stdout

    return run


@pytest.mark.parametrize("script", sorted(path.name for path in (ROOT / "examples").glob("*.py")))
def test_examples_run(run_beside_examples, script):
    assert run_beside_examples(sys.executable, f"examples/{script}")


def test_the_audit_example_runs(run_beside_examples):
    printed = run_beside_examples("bash", "examples/audit.sh")
    for expected in ("warning[stale_figures]", "0 warnings", "safe -> risky", "income from 29000 to 30000", "CASE"):
        assert expected in printed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_snippets_run(run_beside_examples, tmp_path, page):
    """Blocks marked sh, python and rules are run in order. Set-up, and what needs a server, is marked console."""
    text = page.read_text(encoding="utf-8")
    python = ""
    for language, code in re.findall(r"^```(\w+)\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        if language == "sh":
            run_beside_examples("bash", "-eo", "pipefail", "-c", code)
        elif language == "rules":
            (tmp_path / "snippet.rules").write_text(code, encoding="utf-8")
            run_beside_examples("rulec", "emit", "snippet.rules", "--to", "python")
        python += code * (language == "python")
    run_beside_examples(sys.executable, "-c", python)
    for link in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / link).exists(), link


def test_the_readme_shows_the_policy_that_the_demo_learns():
    assert str(rulec.learn(PENGUINS, "species")) in (ROOT / "README.md").read_text(encoding="utf-8")
