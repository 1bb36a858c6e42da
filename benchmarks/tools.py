"""How the time and the memory of each command grow, from a file of 1,000 rules to one of 10,000.

python -m benchmarks.tools [COMMAND ...] [--shapes SHAPE ...] [--sizes SMALL LARGE] [--turns N]
python -m benchmarks.tools --start

The seconds are the processor's. They follow a run on a tiny file, since start-up would flatter the ratio. --start
times that alone. With --turns, the two sizes take turns, and each figure is a median.
"""

import argparse
import random
import re
import resource
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.timing import run_once

COMMANDS = {
    "check": "check {rules}",
    "check, classes in order": "check {in_order}",
    "diff, same": "diff {rules} {rules}",
    "diff, one changed": "diff {rules} {one_changed}",
    "diff, many changed": "diff {rules} {many_changed}",
    "diff, reworded": "diff {rules} {reworded}",
    "test": "test {asserting}",
    "test, classes in order": "test {in_order}",
    "report": "report {rules} {table}",
    "explain": "explain {rules} {table} --row 1",
    "verify": "verify {rules}",
    "fmt": "fmt {rules}",
    "emit, python": "emit {rules} --to python",
    "emit, sql": "emit {rules} --to sql --dialect duckdb",
    "emit, javascript": "emit {rules} --to javascript",
}
COLUMNS = ["x", *(f"x{each}" for each in range(1, 10))]
ROWS, TURNS = 2000, 7


def random_tests(at, size, chance):
    """Narrow enough that most of 10,000 rules still decide some row."""
    ends = ((name, chance.randrange(-200, 1000)) for name in chance.sample(COLUMNS, 4))
    return " AND ".join(f"{name} > {low} AND {name} <= {low + 200}" for name, low in ends)


# The tests of the rule at a position, in a list of some size.
SHAPES = {
    "bands": lambda at, size, chance: f"x <= {at}",
    "descending": lambda at, size, chance: f"x > {size - at}",
    "two-sided": lambda at, size, chance: f"x > {at} AND x <= {at + 1}",
    "lookups": lambda at, size, chance: f'z = "c{at}"',
    "two-column": lambda at, size, chance: f'z = "c{at // 10}" AND w = "d{at % 10}"',
    "random": random_tests,
}
# One that holds takes the whole search. More of them hold where the classes are in order.
ASSERTIONS = """
ASSERT IF v > 0 THEN y != never
ASSERT IF v > 0 THEN y = a
ASSERT IGNORES x
ASSERT IGNORES z
ASSERT IGNORES v
ASSERT MORE x KEEPS a
ASSERT LESS x KEEPS a
ASSERT MORE x KEEPS rest
ASSERT LESS x KEEPS rest
ASSERT LESS v KEEPS b
"""


def rules_text(tests, classes):
    lines = (f"IF {test} THEN y = {label}" for test, label in zip(tests, classes, strict=True))
    return "\n".join([*lines, "OTHERWISE y = rest", ""])


def table_text(size, chance):
    """The first row is decided halfway down the list."""
    lines = [",".join([*COLUMNS, "z", "w", "y"])]
    for at in [size // 2, *(chance.randrange(size) for _ in range(ROWS - 1))]:
        others = (chance.randrange(1000) for _ in COLUMNS[1:])
        lines.append(",".join(map(str, [at, *others, f"c{at // 10}", f"d{at % 10}", chance.choice("abc")])))
    return "\n".join(lines)


def write_files(folder, shape, size):
    chance = random.Random(0)
    tests = [SHAPES[shape](at, size, chance) for at in range(size)]
    classes = [chance.choice("abc") for _ in tests]
    other = {"a": "b", "b": "c", "c": "a"}
    last = 'v <= 0 AND x < -1000 AND z = "none"'
    halves = ["ab"[2 * at // size] for at in range(size)]
    texts = {
        "rules": rules_text(tests, classes),
        "one_changed": rules_text(tests, [other[each] if at == size // 2 else each for at, each in enumerate(classes)]),
        "many_changed": rules_text(tests, [each if at % 7 else other[each] for at, each in enumerate(classes)]),
        # The same answers, with no rule in common.
        "reworded": rules_text(
            [f"{test} AND {half}" for test in tests for half in ("v > 0", "(v <= 0 OR MISSING)")],
            [each for each in classes for _ in range(2)],
        ),
        "asserting": rules_text([*tests, last], [*classes, "never"]) + ASSERTIONS,
        "in_order": rules_text([*tests, last], [*halves, "never"]) + ASSERTIONS,
        "table": table_text(size, chance),
    }
    paths = {name: folder / f"{name}{size}.{'csv' if name == 'table' else 'rules'}" for name in texts}
    for name, text in texts.items():
        paths[name].write_text(text)
    return paths


def measured(command, paths, tiny, output):
    """Seconds, megabytes, and whether anything is left unknown."""
    warming, arguments = ([*command.format(**each).split(), "-o", str(output)] for each in (tiny, paths))
    run_with = "sys.argv[1:] = {}\nwith contextlib.suppress(SystemExit): main()\n".format
    setup = f"import contextlib, os, sys\nfrom rulec.cli.main import main\n{run_with(warming)}os.remove(sys.argv[-1])"
    job = f"used = time.process_time()\n{run_with(arguments)}print(time.process_time() - used)"
    run = run_once(setup, job)
    is_unknown = re.search(r"(?i)\bunknown(\]|:| whether (it|any|they))|not fully checked", output.read_text())
    return float(run.output.split()[-1]), run.megabytes, bool(is_unknown)


def clocks():
    """Seconds on the wall, and of the processor in the processes that have ended."""
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return np.array([time.perf_counter(), used.ru_utime + used.ru_stime])


def seconds_of(arguments):
    started = clocks()
    subprocess.run([sys.executable, *arguments], capture_output=True, check=True)
    return clocks() - started


def start_up():
    """The commands take turns, so that a slow spell of the machine falls on both."""
    with tempfile.TemporaryDirectory() as scratch:
        (path := Path(scratch, "two.rules")).write_text(rules_text(["x > 2", "x > 1"], "ab"))
        commands = (["-m", "rulec", "check", path], ["-c", "import numpy, lark, jinja2"])
        ours, floor = np.median([list(map(seconds_of, commands)) for _ in range(TURNS)], axis=0)
    for clock, own, least in zip(("wall", "processor"), ours, floor, strict=True):
        print(f"check on two rules, {clock}: {own:.2f} s, {own / least:.1f} of importing numpy, lark and jinja2")


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("commands", nargs="*")
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=SHAPES)
    parser.add_argument("--sizes", nargs=2, type=int, default=[1000, 10_000])
    parser.add_argument("--turns", type=int, default=1)
    parser.add_argument("--start", action="store_true")
    given = parser.parse_args()
    if given.start:
        start_up()
        return
    names = [name for name in COMMANDS if name.startswith(tuple(given.commands) or "")]
    small, large = given.sizes
    print(f"| command | shape | s at {small:,} | s at {large:,} | ratio | MB | MB | ratio | unknown |")
    print("| --- " * 9 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        for shape in given.shapes:
            files = [write_files(Path(scratch), shape, size) for size in given.sizes]
            tiny = write_files(Path(scratch), shape, 30)
            for name in names:
                run = partial(measured, COMMANDS[name], tiny=tiny, output=Path(scratch) / "output")
                runs = np.median([list(map(run, files)) for _ in range(given.turns)], axis=0)
                (quick, slow), (light, heavy), unknown = runs.T
                print(
                    f"| {name} | {shape} | {quick:.2f} | {slow:.2f} | {slow / quick:.1f} "
                    f"| {light:.0f} | {heavy:.0f} | {heavy / light:.1f} | {'some' if any(unknown) else 'none'} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
