"""Learning from Parquet files that stay on disk, in DuckDB and in Spark, beside Spark MLlib's tree.

python -m benchmarks.in_place [FOLDER]

The files are made in FOLDER, unless they are there, and are kept. Without it they are temporary.
"""

import sys
import tempfile
import time
from pathlib import Path

import rulec
from benchmarks.synthetic import synthetic
from benchmarks.timing import run_once

PART_ROWS = 1_000_000
SPARK = """
from pyspark.sql import SparkSession
session = SparkSession.builder.master("local[*]").config("spark.driver.memory", "12g").getOrCreate()
"""
JOB = """
rules = rulec.learn({data}, "class")
rules.save({saved!r})
depth = max(line.count("|") for line in rules.history.tree().splitlines())
print(rules.history.scans, rules.history.rows_fetched, depth)
"""


def learned(scratch, pattern, test, *, in_spark=False):
    """The memory is that of the Python process, which holds DuckDB but not Spark."""
    data = ("session.read.parquet({!r})" if in_spark else "{!r}").format(str(scratch / pattern))
    run = run_once("import rulec" + SPARK * in_spark, JOB.format(data=data, saved=str(scratch / "r.rules")))
    scans, fetched, depth = run.output.split()
    rules = rulec.load(scratch / "r.rules")
    print(
        f"{pattern}{' in Spark' * in_spark}: {run.seconds:.0f} s, {run.megabytes:.0f} MB, {scans} scans, "
        f"{fetched} rows fetched, depth {depth}, accuracy {rules.evaluate(test).accuracy:.4f}, "
        f"{rules.condition_count} conditions",
        flush=True,
    )
    return run, int(depth)


def mllib_seconds(scratch, depth):
    from pyspark.ml import Pipeline
    from pyspark.ml.classification import DecisionTreeClassifier
    from pyspark.ml.feature import StringIndexer, VectorAssembler
    from pyspark.sql import SparkSession

    session = SparkSession.builder.master("local[*]").config("spark.driver.memory", "12g").getOrCreate()
    started = time.perf_counter()
    table = session.read.parquet(str(scratch / "part*.parquet"))
    texts = [name for name, kind in table.dtypes if kind == "string"]
    inputs = [f"{name}_code" if name in texts else name for name in table.columns if name != "class"]
    steps = [
        StringIndexer(inputCols=texts, outputCols=[f"{name}_code" for name in texts]),
        VectorAssembler(inputCols=inputs, outputCol="features"),
        DecisionTreeClassifier(
            labelCol="class_code", maxDepth=depth, maxBins=255, minInstancesPerNode=table.count() // 15_000
        ),
    ]
    Pipeline(stages=steps).fit(table)
    return time.perf_counter() - started


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        scratch, test = Path(sys.argv[1] if sys.argv[1:] else folder), synthetic(PART_ROWS, 99)
        scratch.mkdir(parents=True, exist_ok=True)
        for seed in range(20):
            if not (part := scratch / f"part{seed:02}.parquet").exists():
                synthetic(PART_ROWS, seed).to_parquet(part)
        learned(scratch, "part00.parquet", test)
        (small, _), (large, depth) = (learned(scratch, each, test) for each in ("part0[01].parquet", "part*.parquet"))
        print(f"ten times the rows take {large.seconds / small.seconds:.1f} times as long", flush=True)
        in_spark, _ = learned(scratch, "part*.parquet", test, in_spark=True)
        depth = min(depth, 30)  # MLlib's limit.
        taken = mllib_seconds(scratch, depth)
        print(f"MLlib at depth {depth}: {taken:.0f} s")
        print(f"we take {in_spark.seconds / taken:.2f} of that in Spark, and {large.seconds / taken:.2f} in DuckDB")
