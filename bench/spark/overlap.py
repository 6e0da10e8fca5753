"""Joins exons with the conserved regions that overlap them, by Spark alone and by weft in Spark.

Both run in one local cluster of two executors. Each builds every column of every output row, and must give the
same count and checksum. A run is timed from the call of join, so weft's time includes its broadcast.
"""

import argparse
import os
import shutil
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pyspark
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

import weft.spark

ON = "l.chrom = r.chrom AND l.lo < r.hi AND r.lo < l.hi"
WARM_UP_ROWS = 1000

Joiner = Callable[[DataFrame, DataFrame], DataFrame]
JOINERS: dict[str, Joiner] = {
    "spark": lambda left, right: left.alias("l").join(right.alias("r"), F.expr(ON)),
    "weft": lambda left, right: weft.spark.join(left, right, ON),
}


@contextmanager
def cluster() -> Iterator[SparkSession]:
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    spark = (
        SparkSession.builder.master("local-cluster[2,1,1024]")
        .config("spark.driver.host", "127.0.0.1")
        .config("spark.driver.bindAddress", "127.0.0.1")
        .config("spark.ui.enabled", "false")
        .config("spark.ui.showConsoleProgress", "false")
        .config("spark.scheduler.minRegisteredResourcesRatio", "1")
        .config("spark.log.level", "ERROR")
        .getOrCreate()
    )
    logs = Path(pyspark.__file__).parent / "work" / spark.sparkContext.applicationId
    try:
        yield spark
    finally:
        spark.stop()
        shutil.rmtree(logs, ignore_errors=True)


def run(join: Joiner, left: DataFrame, right: DataFrame) -> tuple[float, tuple[int, int]]:
    """Returns the seconds that a join takes, and its rows' count and checksum."""
    start = time.perf_counter()
    joined = join(left, right)
    joined = joined.toDF(*(f"c{i}" for i in range(len(joined.columns))))
    rows, checksum = joined.agg(F.count("*"), F.sum(F.xxhash64(*joined.columns).cast("decimal(38)"))).collect()[0]
    return time.perf_counter() - start, (rows, int(checksum or 0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("exons", help="a Parquet file")
    parser.add_argument("conserved", help="a Parquet file")
    parser.add_argument("--rows", type=int, help="join only this many exons")
    parser.add_argument("--runs", type=int, default=3, help="runs of each join, in turns (default: 3)")
    args = parser.parse_args()
    if args.runs < 1:
        parser.error("--runs must be at least 1")

    with cluster() as spark:
        tables = [spark.read.parquet(path) for path in (args.exons, args.conserved)]
        if args.rows is not None:
            tables[0] = tables[0].limit(args.rows)
        # A file this small is one partition, which would leave Spark's join on one core.
        exons, conserved = (table.repartition(2).cache() for table in tables)
        print(f"{exons.count():,} exons, {conserved.count():,} conserved regions, on {ON}")
        for join in JOINERS.values():
            run(join, exons.limit(WARM_UP_ROWS).repartition(2), conserved)

        seconds: dict[str, list[float]] = {name: [] for name in JOINERS}
        results = set()
        for _ in range(args.runs):
            for name, join in JOINERS.items():
                elapsed, result = run(join, exons, conserved)
                print(f"{name:6}{elapsed:8.2f} s{result[0]:12,} rows", flush=True)
                seconds[name].append(elapsed)
                results.add(result)
    if len(results) > 1:
        sys.exit(f"the joins differ in their rows' count or checksum: {sorted(results)}")
    alone, with_weft = (statistics.median(seconds[name]) for name in JOINERS)
    print(f"same rows; medians {alone:.2f} s and {with_weft:.2f} s: weft is {alone / with_weft:.1f} times as fast")


if __name__ == "__main__":
    main()
