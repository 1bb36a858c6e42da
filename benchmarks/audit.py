"""Times `check` and `diff` on 300 learned rules, and counts "unknown" on the rules of every table of the suite.

python -m benchmarks.audit DATA_FOLDER
"""

import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import rulec
from benchmarks.suite import folds, read_table, table_names


def timed(name, *arguments):
    started = time.perf_counter()
    done = subprocess.run([sys.executable, "-m", "rulec", *arguments], capture_output=True, text=True)
    print(f"{name}: {time.perf_counter() - started:.1f} s, exit code {done.returncode}")


def speed(table, scratch):
    first, second = (rulec.learn(rows, "class", max_rules=300) for rows, _ in list(folds(table))[:2])
    lines = str(first).splitlines()
    print(f"{len(first.rules)} rules, {first.condition_count} conditions")
    files = {"first": str(first), "second": str(second), "edited": "\n".join(lines[:100] + lines[101:])}
    # The same meaning in other words: a rule in two halves.
    name = first.inputs[0]
    halves = [
        lines[100].replace(" THEN", f" AND {test} THEN") for test in (f"`{name}` < 5", f"(`{name}` >= 5 OR MISSING)")
    ]
    files["reworded"] = "\n".join(lines[:100] + halves + lines[101:])
    for name, text in files.items():
        (scratch / name).write_text(text)
    timed("check", "check", scratch / "first")
    for name in ("edited", "reworded", "second"):
        timed(f"diff with {name}", "diff", scratch / "first", scratch / name)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    folder = Path(sys.argv[1])
    with tempfile.TemporaryDirectory() as scratch:
        speed(read_table(folder / "suite" / "letter.csv"), Path(scratch))
    unknown = warned = 0
    for name in table_names(folder):
        (rows, _), (others, _), *_ = folds(read_table(folder / "suite" / f"{name}.csv"))
        rules, again = rulec.learn(rows, "class"), rulec.learn(others, "class")
        review = rules.check(rows)
        unknown += sum(each.code == "unknown" for each in review.findings) + (rules.diff(again).same is None)
        warned += review.warnings
    print(f"on the suite: {unknown} unknown, {warned} warnings")
