"""What the natural directions cost in accuracy, AUC and time, by five-fold cross-validation.

python -m benchmarks.constraints DATA_FOLDER
"""

import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import rulec
from benchmarks.suite import folds, read_table

# Each table's event, the inputs of which more keeps it, and those of which less does.
DIRECTIONS = {
    "credit-g": ("bad", ["duration", "credit_amount", "installment_commitment"], ["age"]),
    "diabetes": ("tested_positive", ["plas", "mass", "pedi", "age", "preg"], []),
    "adult": (">50K", ["education_num", "hours_per_week", "capital_gain"], []),
}


def measure(table, event, settings):
    runs = []
    for training, test in folds(table):
        started = time.perf_counter()
        rules = rulec.learn(training, "class", **settings)
        seconds, truth = time.perf_counter() - started, test["class"].to_numpy()
        area = roc_auc_score(truth == event, rules.predict_proba(test)[:, rules.classes.index(event)])
        runs.append((100 * np.mean(rules.predict(test) == truth), area, seconds))
    return np.mean(runs, axis=0)


if __name__ == "__main__":
    warnings.simplefilter("ignore", rulec.RulecWarning)
    results = {}
    for name, (event, more, less) in DIRECTIONS.items():
        table = read_table(Path(sys.argv[1]) / "suite" / f"{name}.csv")
        asserts = [
            f'{way} `{each}` KEEPS "{event}"' for way, names in (("MORE", more), ("LESS", less)) for each in names
        ]
        kinds = {"list": {}, "risk list": {"rank": event}, "points": {"rank": event, "algorithm": "points"}}
        for kind, settings in kinds.items():
            free, held = (measure(table, event, settings | each) for each in ({}, {"asserts": asserts}))
            results[kind, name] = [*free[:2], *(held - free)[:2], held[2] / free[2]]
    results = pd.DataFrame(results, index=["accuracy", "AUC", "accuracy change", "AUC change", "time ratio"]).T
    print(results.sort_index().round(3), results.groupby(level=0).mean().round(3), results.mean().round(3), sep="\n\n")
