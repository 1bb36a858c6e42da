import os
import subprocess
import sys
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import pytest

from tests.servers import ENGINES, database, lacking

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


def require(name):
    """Skips the test if a program is not installed, unless every test has to run."""
    if absent := lacking(name):
        (pytest.fail if os.environ.get("RULEC_TEST_ALL") else pytest.skip)(f"{name} is not tested: no {absent} here")


@pytest.fixture(scope="session")
def engines():
    """Gives an engine by name, starting it on first use."""
    with ExitStack() as cleanup:

        @cache
        def started(name):
            require(name)
            return cleanup.enter_context(database(name))

        yield started


@pytest.fixture(params=ENGINES)
def engine(request, engines):
    return engines(request.param)
