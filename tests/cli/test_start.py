"""A command imports what it needs, so that a small job is quick."""

import subprocess
import sys

import pytest

from tests.conftest import ROOT

SCRIPT = """
import atexit, sys
atexit.register(lambda: print(*sys.modules, file=sys.stderr))
from rulec.cli.main import main
main()
"""
LEARNING = ("rulec.api", "rulec.fit", "rulec.search", "rulec.trees", "rulec.importers", "scipy", "sklearn", "pandas")
TABLES_AND_CODE = ("pyarrow", "duckdb", "jinja2", "rulec.data.reader", "rulec.engines", "rulec.backends")


@pytest.mark.parametrize(
    ("command", "unneeded"),
    [
        ("check", (*LEARNING, *TABLES_AND_CODE, "rulec.dsl.formatter")),
        ("fmt", (*LEARNING, *TABLES_AND_CODE, "rulec.solver")),
        ("test", (*LEARNING, "duckdb", "jinja2", "rulec.engines")),
        ("emit --to python", ("rulec.fit.pipeline", "rulec.fit.revision", "scipy", "sklearn", "pandas", "duckdb")),
    ],
)
def test_a_command_on_rules_alone_loads_no_more_than_it_needs(command, unneeded, tmp_path):
    (path := tmp_path / "two.rules").write_text("IF x > 1 THEN y = a OTHERWISE y = b ASSERT MORE x KEEPS a")
    arguments = [sys.executable, "-c", SCRIPT, *command.split(), path]
    run = subprocess.run(arguments, capture_output=True, text=True, cwd=ROOT)
    loaded = set(run.stderr.split())
    assert run.returncode == 0, run.stderr
    assert "rulec.dsl.loader" in loaded
    assert not loaded & set(unneeded)
