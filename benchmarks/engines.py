"""Runs seeded random rule lists on each engine, over real tables of their probe rows, and counts the differences.

python -m benchmarks.engines [LISTS [ENGINE ...]]
"""

import sys
import warnings

import rulec
from tests.generate import RandomPolicy
from tests.servers import ENGINES, database
from tests.stored import STORAGES, differences

if __name__ == "__main__":
    warnings.simplefilter("ignore", rulec.RulecWarning)
    lists = int(sys.argv[1]) if sys.argv[1:] else 100
    failed = False
    for name in sys.argv[2:] or ENGINES:
        with database(name) as engine:
            policies = (rulec.parse(RandomPolicy(seed).text) for seed in range(lists))
            runs = [differences(engine, rules, storage) for rules in policies for storage in STORAGES]
        wrong = [row for _, rows in runs for row in rows]
        print(f"{name}: {lists} lists, {sum(count for count, _ in runs):,} rows, {len(wrong)} differences", *wrong[:3])
        failed |= bool(wrong)
    sys.exit(failed)
