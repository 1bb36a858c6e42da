"""Time and memory of learning and predicting, each as a ratio to a peer in this run.

python -m benchmarks.speed [learning ranking shapes predicting starting others]

`others` times scikit-learn's tree and, if Rscript with the package C50 is on the PATH, C5.0.
"""

import shutil
import subprocess
import sys
import tempfile
import time
import timeit
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from scipy.stats import norm
from sklearn.tree import DecisionTreeClassifier

import rulec
from benchmarks.synthetic import synthetic, with_noise
from benchmarks.timing import run_once

ROWS, TURNS = 1_000_000, 5
C50 = """
x <- read.csv("{path}", stringsAsFactors = TRUE)
seconds <- system.time(model <- C50::C5.0(x[, names(x) != "class"], x$class, rules = TRUE))[["elapsed"]]
cat(seconds, sum(grepl("^type=", strsplit(model$rules, "\\n")[[1]])))
"""


def seconds(job):
    return timeit.timeit(job, number=1)


def coded(table):
    """As the peers need it: numbers only."""
    inputs = table.drop(columns="class")
    return inputs.assign(
        **{name: pd.factorize(inputs[name], sort=True)[0] for name in inputs.select_dtypes(exclude="number")}
    )


def in_turn(*jobs):
    """Each job's median seconds. They take turns, so that a slow spell of the machine falls on all."""
    return np.median([[seconds(job) for job in jobs] for _ in range(TURNS)], axis=0)


def learning(scratch):
    test, runs = synthetic(ROWS, 1), {}
    for rows in (ROWS // 10, ROWS):
        setup = f"from rulec import learn; from benchmarks.synthetic import synthetic; table = synthetic({rows})"
        runs[rows] = run_once(setup, f"learn(table, 'class').save({str(scratch / 'r.rules')!r})")
        rules = rulec.load(scratch / "r.rules")
        print(f"{rows:,} rows in a new process: {runs[rows].seconds:.1f} s, {runs[rows].megabytes:.0f} MB with the "
              f"table, accuracy {rules.evaluate(test).accuracy:.4f}, {rules.condition_count} conditions")  # fmt: skip
    small, large = runs.values()
    print(f"growth: {large.seconds / small.seconds:.1f} in time, {large.megabytes / small.megabytes:.1f} in memory")
    table = synthetic(ROWS)
    inputs, peer = coded(table), LGBMClassifier(n_estimators=1, learning_rate=1, num_leaves=255, verbose=-1)
    numbered = table.assign(**{"class": (table["class"] == "yes").astype(int)})
    for kind, rows in (("text", table), ("numeric", numbered)):
        ours, theirs = in_turn(partial(rulec.learn, rows, "class"), partial(peer.fit, inputs, rows["class"]))
        print(f"a list, {kind} labels: {ours:.1f} s, {ours / theirs:.2f} of one LightGBM tree's time ({theirs:.1f} s)")


def ranking(_):
    table = synthetic(ROWS)
    inputs = coded(table)
    theirs, *ours = in_turn(
        lambda: LGBMClassifier(verbose=-1).fit(inputs, table["class"]),
        lambda: rulec.learn(table, "class", rank="yes"),
        lambda: rulec.learn(table, "class", rank="yes", algorithm="points"),
    )
    for name, taken in zip(("a risk list", "points"), ours, strict=True):
        print(f"{name}: {taken:.1f} s, {taken / theirs:.2f} of the time of LightGBM's 100 trees ({theirs:.1f} s)")


def others(scratch):
    table = synthetic(ROWS)
    ours, inputs = seconds(lambda: rulec.learn(table, "class")), coded(table)
    taken = seconds(lambda: DecisionTreeClassifier(random_state=0).fit(inputs, table["class"]))
    print(f"scikit-learn's tree: {taken:.0f} s, {taken / ours:.1f} of our time", flush=True)
    if shutil.which("Rscript"):
        table.to_csv(scratch / "table.csv", index=False)
        taken, conditions = subprocess.check_output(["Rscript", "-e", C50.format(path=scratch / "table.csv")]).split()
        print(f"C5.0: {float(taken):.0f} s, {float(taken) / ours:.1f} of our time, {int(conditions)} conditions")


def shapes(_):
    """Each is a change to the table. Accuracy is the mean of three draws, each tested on 50,000 further rows."""
    changes = {
        "20 columns": lambda table, seed: table,
        "980 noise columns more": lambda table, seed: with_noise(table, 980, seed),
        "a column of 10,000 categories": lambda table, seed: table.assign(
            shop=[f"s{each}" for each in np.random.default_rng(seed).permutation(len(table)) % 10_000]
        ),
        "26 classes": lambda table, seed: table.assign(
            **{"class": table["class"] + (norm.cdf(table["x6"]) * 12.99).astype(int).astype(str)}
        ),
    }
    usual = None
    for name, changed in changes.items():
        taken, accuracies = 0, []
        for seed in range(3):
            table, started = changed(synthetic(25_000, seed), seed), time.perf_counter()
            rules = rulec.learn(table, "class", categorical=["shop"] if "shop" in table else [])
            taken += time.perf_counter() - started
            accuracies.append(rules.evaluate(changed(synthetic(50_000, 99), 99)).accuracy)
        usual = usual or taken
        print(f"{name}: {taken / usual:.1f} of the plain table's time, accuracy {np.mean(accuracies):.4f}")


def predicting(_):
    table = synthetic(ROWS)
    inputs = coded(table)
    tree = DecisionTreeClassifier(max_leaf_nodes=100, random_state=0).fit(inputs[:50_000], table["class"][:50_000])
    rules = rulec.from_model(tree)
    ours, theirs = in_turn(lambda: rules.predict(inputs), lambda: tree.predict(inputs))
    print(f"predict with 100 rules: {ours:.2f} s, {ours / theirs:.2f} of the time of scikit-learn's tree")


def starting(scratch):
    synthetic(1000).to_csv(scratch / "small.csv", index=False)
    commands = (["-m", "rulec", "learn", scratch / "small.csv", "--target", "class"], ["-c", "import numpy, duckdb"])
    ours, floor = in_turn(
        *(partial(subprocess.run, [sys.executable, *each], capture_output=True, check=True) for each in commands)
    )
    print(f"rulec learn on 1,000 rows: {ours:.2f} s, {ours / floor:.1f} of the time to import numpy and duckdb")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = {each.__name__: each for each in (learning, ranking, shapes, predicting, starting, others)}
    with tempfile.TemporaryDirectory() as scratch:
        for name in sys.argv[1:] or parts:
            parts[name](Path(scratch))
