"""Accuracy, size and seconds on a folder of tables, beside the peers' figures.

    python -m benchmarks.suite DATA_FOLDER [--tables a,b] [--set effort=thorough ...]

DATA_FOLDER holds peers.csv and suite/*.csv, each table with a `class` column and a `fold` column (0 to 4).
"""

import argparse
import ast
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import rulec

PEERS = ("c50", "part", "ripper", "c50boost")


def read_table(path):
    """Only an empty cell is missing."""
    return pd.read_csv(path, keep_default_na=False, na_values=[""], low_memory=False)


def folds(table):
    for fold in range(5):
        in_test = table["fold"] == fold
        yield table[~in_test].drop(columns="fold"), table[in_test].drop(columns="fold")


def measure(table, settings):
    runs = []
    for training, test in folds(table):
        started = time.perf_counter()
        rules = rulec.learn(training, "class", **settings)
        seconds = time.perf_counter() - started
        accuracy = np.mean(rules.predict(test) == test["class"].to_numpy())
        runs.append((accuracy, len(rules.rules), rules.condition_count, seconds))
    return pd.DataFrame(runs, columns=["accuracy", "rules", "conditions", "seconds"]).mean()


def overall(results):
    """Accuracy and seconds are means over the tables; sizes are geometric means."""
    figures = results.mean(numeric_only=True)
    for size in ("rules", "conditions"):
        figures[size] = np.exp(np.log(results[size].clip(lower=1)).mean())
    return figures


def line(name, ours, peers):
    cells = [f"{each['accuracy'] * 100:7.2f} {each['rules']:6.1f} {each['conditions']:7.1f}" for each in (ours, *peers)]
    return f"{name:<14}{cells[0]} {ours['seconds']:7.2f} |" + " |".join(cells[1:])


def run(folder, names, settings):
    """Prints a line per table as it goes, and returns rulec's figures."""
    peers = pd.read_csv(folder / "peers.csv").set_index(["system", "dataset"]).sort_index()
    print(
        f"{'':<14}{'rulec':>7} {'rules':>6} {'conds':>7} {'seconds':>7} |" + " |".join(f"{p:>7}{'':15}" for p in PEERS)
    )
    results = {}
    for name in names:
        results[name] = measure(read_table(folder / "suite" / f"{name}.csv"), settings)
        print(line(name, results[name], [peers.loc[peer, name] for peer in PEERS]), flush=True)
    ours = pd.DataFrame(results).T
    print(line("overall", overall(ours), [overall(peers.loc[peer].loc[names]) for peer in PEERS]))
    return ours


def table_names(folder):
    return sorted(path.stem for path in (folder / "suite").glob("*.csv"))


def setting(text):
    name, _, value = text.partition("=")
    try:
        return name, ast.literal_eval(value)
    except ValueError:
        return name, value


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tables", type=lambda text: text.split(","))
    parser.add_argument("--set", type=setting, action="append", default=[], help="a keyword of rulec.learn")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", rulec.RulecWarning)
    run(arguments.folder, arguments.tables or table_names(arguments.folder), dict(arguments.set))
