import os
import re
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import pytest

from tests.support.forking import run_forked
from tests.support.servers import ENGINES, database, lacking, program

ROOT = Path(__file__).parents[1]
DATA = ROOT / "tests" / "data"
PENGUINS = ROOT / "examples" / "penguins.csv"
BUYS_COMPUTER = DATA / "buys_computer.csv"

# These take seconds to start, so only their own tests run them.
os.environ["RULEC_VERIFY_SKIP"] = "excel pmml dmn"
# The tests run side by side, and the peers' idle threads would spin against each other.
os.environ.setdefault("OMP_NUM_THREADS", "1")

LOAN_POLICY = (ROOT / "examples" / "loan.rules").read_text(encoding="utf-8")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Each file goes to one worker, but all tests on Spark go to the same, since it is slow to start."""
    for item in items if config.pluginmanager.hasplugin("xdist") else ():
        item.add_marker(pytest.mark.xdist_group("spark" if "spark" in item.name else item.path.stem))


@pytest.fixture
def cli(tmp_path):
    """Runs the command in a process of its own, in an empty folder, and checks its exit code."""

    def run(*arguments, code=0, stdin=None):
        done = run_forked(list(map(str, arguments)), tmp_path, stdin)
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


@pytest.fixture(scope="module")
def browser():
    require("browser")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        flags = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
        yield driver.chromium.launch(executable_path=program("chromium"), args=flags)


@pytest.fixture
def page(browser):
    """Fails the test on any error in the console, and on any request that leaves the machine."""
    trouble = []
    with browser.new_page() as opened:
        opened.on("console", lambda message: message.type == "error" and trouble.append(message.text))
        opened.on("pageerror", lambda error: trouble.append(error))
        opened.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        local = ("data:", "file:", "blob:", "http://127.0.0.1:")
        opened.on("request", lambda request: request.url.startswith(local) or trouble.append(request.url))
        yield opened
    # A test may stop its server while the page is still asking it for something: before the answer, or partway.
    cut_off = re.compile("net::ERR_(CONNECTION_|EMPTY_RESPONSE|CONTENT_LENGTH_MISMATCH)")
    assert not [each for each in trouble if not cut_off.search(str(each))]
