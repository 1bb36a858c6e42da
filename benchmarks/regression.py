"""Regression lists, additive models and rate tables, beside the peers' figures.

    python -m benchmarks.regression DATA_FOLDER [--tables a,b] [--models list,additive] [--times]

DATA_FOLDER holds numeric.csv and rates.csv, and their tables in numeric/ and rates/. With --times, it times one fold of
each table of over 5,000 rows against 300 LightGBM trees on one thread, in processor seconds.
"""

import argparse
import time
import timeit
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import d2_tweedie_score

import rulec
from benchmarks.suite import folds, read_table

MODELS = {"list": {}, "additive": {"algorithm": "additive"}}
LARGE = 5_000


def tables_of(folder, names):
    paths = (each for each in sorted(folder.iterdir()) if not names or each.stem in names)
    return {path.stem: read_table(path) if path.suffix == ".csv" else pd.read_parquet(path) for path in paths}


def learned(training, settings):
    """A target with few whole values would be read as classes."""
    target = {"exposure": "exposure"} if "exposure" in training else {"loss": "squared"}
    return rulec.learn(training, "target", **target, **settings)


def rates_of(table):
    """The outcome for one unit of exposure, and the row's weight."""
    weights = table.get("exposure", pd.Series(1.0, table.index))
    return table["target"] / weights, weights


def quality(training, test, settings):
    rules, (actual, weights) = learned(training, settings), rates_of(test)
    explained = d2_tweedie_score(actual, rules.predict(test), sample_weight=weights, power=int("exposure" in test))
    return {"explained": explained, "size": rules.condition_count}


def summary(results):
    """Over tables, the mean of the figure and the geometric mean of the size."""
    return pd.Series({"explained": results["explained"].mean(), "size": np.exp(np.log(results["size"]).mean())})


def seconds(table, settings):
    import lightgbm

    training, _ = next(folds(table))
    inputs = training.drop(columns=["target", "exposure"], errors="ignore")
    inputs = inputs.astype(dict.fromkeys(inputs.select_dtypes(exclude="number"), "category"))
    objective = "poisson" if "exposure" in training else "regression"
    peer = lightgbm.LGBMRegressor(objective=objective, n_estimators=300, num_leaves=15, n_jobs=1, verbose=-1)
    jobs = (lambda: learned(training, settings), lambda: peer.fit(inputs, *rates_of(training)))
    own, theirs = (min(timeit.repeat(job, timer=time.process_time, number=1, repeat=2)) for job in jobs)
    return {"seconds": own, "LightGBM": theirs, "ratio": own / theirs}


def report(tables, peers, settings):
    runs = {name: pd.DataFrame(quality(*each, settings) for each in folds(table)) for name, table in tables.items()}
    results = pd.DataFrame({name: each.mean() for name, each in runs.items()}).T
    peers = peers[peers["dataset"].isin(tables)].rename(columns={"r2": "explained"})
    means = {"rulec": summary(results), **{name: summary(each) for name, each in peers.groupby("system")}}
    return pd.concat([results, pd.DataFrame(means).T])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tables", type=lambda text: text.split(","))
    parser.add_argument("--models", type=lambda text: text.split(","), default=list(MODELS))
    parser.add_argument("--times", action="store_true")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", rulec.RulecWarning)
    for kind in ("numeric", "rates"):
        tables = tables_of(arguments.folder / kind, arguments.tables)
        for model in arguments.models if tables else ():
            if arguments.times:
                large = {name: table for name, table in tables.items() if len(table) > LARGE}
                results = pd.DataFrame({name: seconds(table, MODELS[model]) for name, table in large.items()}).T
            else:
                results = report(tables, pd.read_csv(arguments.folder / f"{kind}.csv"), MODELS[model])
            print(f"{model}, {kind}\n{results.round(4).to_string()}\n", flush=True)
