"""Learns rules from each table of the suite, and runs every form of them on every row.

python -m benchmarks.agreement DATA_FOLDER
"""

import sys
import warnings
from pathlib import Path

import rulec
from benchmarks.suite import read_table, table_names
from tests.support.running import answers

if __name__ == "__main__":
    warnings.simplefilter("ignore", rulec.RulecWarning)
    folder = Path(sys.argv[1])
    for name in table_names(folder):
        path = folder / "suite" / f"{name}.csv"
        rules = rulec.learn(path, "class", ignore=["fold"])
        table = read_table(path)
        rows = table.astype(object).where(table.notna(), None).to_dict("records")
        assert answers(rules, rows) == rules.predict(path).tolist()
        print(f"{name}: the evaluator, the DSL, the Python and the SQL agree on all {len(rows):,} rows", flush=True)
