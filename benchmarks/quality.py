"""Accuracy, size, form, stability, honesty and speed of learned lists.

    python -m benchmarks.quality DATA_FOLDER [--tables a,b] [--parts lists,honesty,speed] [--set effort=thorough ...]

Without --set, it also runs effort=thorough.
"""

import argparse
import time
import warnings
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import combinations, islice
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from threadpoolctl import threadpool_limits

import rulec
from benchmarks.suite import folds, read_table, setting, table_names
from rulec.core.numbers import significant_digits
from rulec.fit.summary import expected_accuracy

FORM_FOLDS, LARGE, LEARNED_FROM, DRAWS, COUNTED_FROM = 3, 2000, 1200, 4, 50


def tests_of(rules):
    conditions = (each for rule in rules._model.rules for each in rule.conditions)
    return [(each.feature, test) for each in conditions for clause in each.clauses for test in clause.comparisons]


def form_of(lists, table):
    """Over the lists of a table's first folds, each with the rows that it was learned from."""
    tests = [tests_of(rules) for rules, _ in lists]
    bounds = [test.operands[0] for each in tests for _, test in each if test.operator[0] in "<>"]
    decided = [(Counter(rules.predict_rule(rows)), rules, len(rows)) for rules, rows in lists]
    answers = [rules.predict(table) for rules, _ in lists]
    counted = map(Counter, tests)
    return {
        "digits": np.mean([significant_digits(each) for each in bounds if isinstance(each, float)] or np.nan),
        "long": np.mean([rule.condition_count > 4 for rules, _ in lists for rule in rules.rules] or np.nan),
        "small": np.mean(
            [of[rule.id] < max(5, 0.003 * n) for of, rules, n in decided for rule in rules.rules] or np.nan
        ),
        "shared": np.mean([2 * (a & b).total() / max((a + b).total(), 1) for a, b in combinations(counted, 2)]),
        "differ": np.mean([np.mean(a != b) for a, b in combinations(answers, 2)]),
    }


def lists(table, settings):
    runs, learned = [], []
    for training, test in folds(table):
        started = time.process_time()
        rules = rulec.learn(training, "class", **settings)
        seconds, right = time.process_time() - started, rules.predict(test) == test["class"].to_numpy()
        runs.append({"accuracy": right.mean(), "conditions": rules.condition_count, "cpu seconds": seconds})
        runs[-1]["forecast too high"] = (expected_accuracy(rules._model) or np.nan) - right.mean()
        learned.append((rules, training))
    figures = dict(pd.DataFrame(runs).mean())
    has_numbers = table.drop(columns=["class", "fold"]).select_dtypes("number").shape[1] > 0
    has_form = table["class"].nunique() == 2 and has_numbers and not rules.is_scorecard
    return figures | (form_of(learned[:FORM_FOLDS], table) if has_form else {})


def honesty(table, settings):
    """Each rule's stated figures against the rest of a large table."""
    if len(table) <= LARGE or table["class"].nunique() > 3:
        return {}
    found = []
    for draw in range(DRAWS):
        shuffled = table.drop(columns="fold").sample(frac=1, random_state=draw)
        rules, test = rulec.learn(shuffled[:LEARNED_FROM], "class", **settings), shuffled[LEARNED_FROM:]
        deciding = rules.predict_rule(test)
        for rule in rules.rules:
            if (right := test["class"].to_numpy()[deciding == rule.id] == rule.outcome).size >= COUNTED_FROM:
                (low, high), real = rule.interval, right.mean()
                found.append({"too high": rule.probability - real, "held": low <= real <= high, "width": high - low})
    return dict(pd.DataFrame(found).mean()) | {"rules": len(found)} if found else {}


def speed(table, settings):
    """The best of two runs on the first fold. The forest gets categories as flags, made before its clock starts."""
    if len(table) <= LARGE:
        return {}
    ((training, _),) = islice(folds(table), 1)
    inputs = pd.get_dummies(training.drop(columns="class")).to_numpy(np.float32)
    jobs = (
        lambda: rulec.learn(training, "class", **settings),
        lambda: RandomForestClassifier(random_state=0).fit(inputs, training["class"]),
    )
    ours, forest = (min(seconds_of(job) for _ in range(2)) for job in jobs)
    return {"seconds": ours, "forest": forest, "ratio": ours / forest}


def seconds_of(job):
    started = time.perf_counter()
    job()
    return time.perf_counter() - started


def on_table(part, settings, path):
    warnings.simplefilter("ignore", rulec.RulecWarning)
    with threadpool_limits(None if part is speed else 1):
        return part(read_table(path), settings)


def show(part, paths, settings):
    """Over tables, sizes and times are geometric means, honesty is a mean over rules, and the rest are means."""
    paths = sorted(paths, key=lambda path: -path.stat().st_size)
    with ProcessPoolExecutor(1 if part is speed else None) as pool:
        results = zip(paths, pool.map(partial(on_table, part, settings), paths), strict=True)
        found = pd.DataFrame({path.stem: figures for path, figures in results if figures}).T.sort_index()
    overall = found.mean() if part is not honesty else found.mul(found["rules"], axis=0).sum() / found["rules"].sum()
    for name in {"conditions", "seconds", "forest", "ratio"} & set(found):
        overall[name] = np.exp(np.log(found[name].clip(lower=1 if name == "conditions" else 0)).mean())
    found.loc["overall"] = overall.drop("rules", errors="ignore")
    shares = found.columns.intersection(
        ["accuracy", "long", "small", "shared", "differ", "too high", "held", "forecast too high"]
    )
    found[shares] *= 100
    print(f"\n{part.__name__} {settings or ''}\n{found.to_string(float_format='%.2f', na_rep='')}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tables", type=lambda text: text.split(","))
    parser.add_argument("--parts", type=lambda text: text.split(","), default=["lists", "honesty", "speed"])
    parser.add_argument("--set", type=setting, action="append", default=[], help="a keyword of rulec.learn")
    arguments = parser.parse_args()
    files = [arguments.folder / "suite" / f"{name}.csv" for name in arguments.tables or table_names(arguments.folder)]
    for each in (part for part in (lists, honesty, speed) if part.__name__ in arguments.parts):
        show(each, files, dict(arguments.set))
    if "lists" in arguments.parts and not arguments.set:
        show(lists, files, {"effort": "thorough"})
