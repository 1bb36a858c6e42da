import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
DATA = ROOT / "tests" / "data"
PENGUINS = ROOT / "examples" / "penguins.csv"
BUYS_COMPUTER = DATA / "buys_computer.csv"

LOAN_POLICY = (ROOT / "examples" / "loan.rules").read_text(encoding="utf-8")


@pytest.fixture
def cli(tmp_path):
    """Runs the command in a process of its own, in an empty folder, and checks its exit code."""

    def run(*arguments, code=0, stdin=None):
        command = [sys.executable, "-m", "rulec", *map(str, arguments)]
        done = subprocess.run(command, cwd=tmp_path, input=stdin, capture_output=True, encoding="utf-8")
        assert done.returncode == code, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run
