"""Time and memory of learning and predicting, each as a ratio to a peer in this run.

python -m benchmarks.speed DATA_FOLDER

C5.0 is timed if Rscript, with the package C50, is on the PATH.
"""

import shutil
import subprocess
import sys
import tempfile
import time
import timeit
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.tree import DecisionTreeClassifier

import rulec
from benchmarks.timing import run_once, synthetic

C50 = """
x <- read.csv("{path}", stringsAsFactors = TRUE)
seconds <- system.time(model <- C50::C5.0(x[, names(x) != "class"], x$class, rules = TRUE))[["elapsed"]]
cat(seconds, sum(grepl("^type=", strsplit(model$rules, "\\n")[[1]])))
"""


def seconds(job, repeat=1):
    return min(timeit.repeat(job, number=1, repeat=repeat))


def coded(table):
    """As the peers need it: numbers only."""
    inputs = table.drop(columns="class")
    return inputs.assign(
        **{name: pd.factorize(inputs[name], sort=True)[0] for name in inputs.select_dtypes(exclude="number")}
    )


def learning(folder, make, scratch):
    make(50_000, 1).to_parquet(scratch / "test.parquet")
    runs = {}
    for rows in (100_000, 1_000_000):
        setup = f"import runpy, rulec; table = runpy.run_path({str(folder / 'synthetic.py')!r})['table']({rows})"
        runs[rows] = run_once(setup, f"rulec.learn(table, 'class').save({str(scratch / 'r.rules')!r})")
        rules = rulec.load(scratch / "r.rules")
        accuracy = rules.evaluate(scratch / "test.parquet").accuracy
        print(f"{rows:,} rows: {runs[rows].seconds:.1f} s, {runs[rows].megabytes:.0f} MB with the table, "
              f"accuracy {accuracy:.4f}, {rules.condition_count} conditions")  # fmt: skip
    small, ours = runs.values()
    print(f"growth: {ours.seconds / small.seconds:.1f} in time, {ours.megabytes / small.megabytes:.1f} in memory")
    table = make(1_000_000)
    inputs = coded(table)
    one_tree = LGBMClassifier(n_estimators=1, learning_rate=1, num_leaves=255, verbose=-1)
    for name, peer in (
        ("scikit-learn's tree", DecisionTreeClassifier(random_state=0)),
        ("one LightGBM tree", one_tree),
    ):
        taken = seconds(lambda peer=peer: peer.fit(inputs, table["class"]))
        print(f"{name}: {taken:.1f} s, {taken / ours.seconds:.2f} of our time", flush=True)
    if shutil.which("Rscript"):
        table.to_csv(scratch / "table.csv", index=False)
        taken, conditions = subprocess.check_output(["Rscript", "-e", C50.format(path=scratch / "table.csv")]).split()
        print(
            f"C5.0: {float(taken):.0f} s, {float(taken) / ours.seconds:.1f} of our time, {int(conditions)} conditions"
        )


def shapes(make):
    base, rng = make(25_000), np.random.default_rng(0)
    usual = seconds(lambda: rulec.learn(base, "class", holdout=0.2))
    tables = {
        "20 columns": base,
        "1,000 columns": base.join(pd.DataFrame(rng.normal(size=(len(base), 980)).round(3)).add_prefix("noise")),
        "10,000 categories": base.assign(shop=[f"s{each}" for each in rng.permutation(len(base)) % 10_000]),
        "26 classes": base.assign(
            **{"class": base["class"] + (base["x6"].rank(pct=True) * 12.99).astype(int).astype(str)}
        ),
    }
    for name, table in tables.items():
        chosen = ["shop"] if "shop" in table else []
        started = time.perf_counter()
        rules = rulec.learn(table, "class", categorical=chosen, holdout=0.2)
        print(f"{name}: {(time.perf_counter() - started) / usual:.1f} of the plain table's time, "
              f"held-out accuracy {rules.history.unseen_accuracy:.3f}")  # fmt: skip


def predicting(make):
    table = make(1_000_000)
    inputs = coded(table)
    tree = DecisionTreeClassifier(max_leaf_nodes=100, random_state=0).fit(inputs[:50_000], table["class"][:50_000])
    rules = rulec.from_model(tree)
    ours, theirs = (seconds(lambda model=model: model.predict(inputs), 5) for model in (rules, tree))
    print(f"predict with 100 rules: {ours:.2f} s, {ours / theirs:.2f} of the time of scikit-learn's tree")


def starting(make, scratch):
    make(1000).to_csv(scratch / "small.csv", index=False)
    commands = (["-m", "rulec", "learn", scratch / "small.csv", "--target", "class"], ["-c", "import numpy, duckdb"])
    ours, floor = (
        seconds(lambda each=each: subprocess.run([sys.executable, *each], capture_output=True, check=True), 10)
        for each in commands
    )
    print(f"rulec learn on 1,000 rows: {ours:.2f} s, {ours / floor:.1f} of the time to import numpy and duckdb")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    folder = Path(sys.argv[1]).resolve()
    make = synthetic(folder)
    with tempfile.TemporaryDirectory() as scratch:
        starting(make, Path(scratch))
        predicting(make)
        shapes(make)
        learning(folder, make, Path(scratch))
