"""Runs seeded random rule lists and scorecards on each engine, over real tables of their probe rows.

python -m benchmarks.engines [COUNT [ENGINE ...]]

The engines trino, zetasql and mysql8 run only if named. CONTRIBUTING.md says how to install them.
"""

import sys
import warnings

import rulec
from rulec.backends.registry import BACKENDS
from rulec.verify.cases import Cases
from tests.support.generate import RandomPolicy
from tests.support.numeric_models import LINKS, random_number_model
from tests.support.random_cards import random_card
from tests.support.ranked import random_points, random_risk_list
from tests.support.servers import ENGINES, database, lacking
from tests.support.stored import STORAGES, differences, score_differences


def compare(engine, count):
    """For each kind of file: the rows tried, and those that differ."""
    lists = (rulec.parse(RandomPolicy(seed).text) for seed in range(count))
    cards = map(random_card, range(count))
    ranked = (make(seed) for seed in range(count) for make in (random_risk_list, random_points))
    for what, models, check in (
        ("lists", lists, differences),
        ("scorecards", cards, score_differences),
        ("pairs of ranked files", ranked, differences),
    ):
        runs = [check(engine, model, storage) for model in models for storage in STORAGES]
        yield what, sum(rows for rows, _ in runs), [row for _, wrong in runs for row in wrong]
    yield "sets of numeric models", *number_differences(engine, count)


def number_differences(engine, count):
    models = (random_number_model(seed, link) for seed in range(count) for link in LINKS)
    runs = [run for model in models for run in Cases.probes(model).run(BACKENDS["sql"], engine=engine)]
    return sum(run.rows for run in runs), [each for run in runs for each in run.examples]


if __name__ == "__main__":
    warnings.simplefilter("ignore", rulec.RulecWarning)
    count, names = int(sys.argv[1]) if sys.argv[1:] else 100, sys.argv[2:] or ENGINES
    if absent := list(filter(None, map(lacking, names))):
        sys.exit(f"Not installed: {', '.join(absent)}. See CONTRIBUTING.md.")
    failed = False
    for name in names:
        with database(name) as engine:
            for what, rows, wrong in compare(engine, count):
                print(f"{name}: {count} {what}, {rows:,} rows, {len(wrong)} differences", *wrong[:3], flush=True)
                failed |= bool(wrong)
    sys.exit(failed)
