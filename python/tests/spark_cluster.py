"""A local cluster of two executors, and ways to run many cases in one job."""

import os
import shutil
import sys
from collections import Counter, defaultdict
from functools import reduce
from pathlib import Path

import pyspark
from pyspark.sql import SparkSession
from pyspark.sql import functions as F


def cluster(tmp_path_factory):
    """Yields a session, and then stops it."""
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    # The executors run for seconds, too briefly for the optimizing compiler to pay.
    java = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.driver.extraJavaOptions": java,
        "spark.executor.extraJavaOptions": java,
        "spark.locality.wait": "0",
        "spark.python.sql.dataFrameDebugging.enabled": "false",
        "spark.sql.adaptive.enabled": "false",
        "spark.sql.codegen.wholeStage": "false",
        "spark.sql.execution.arrow.maxRecordsPerBatch": "16",
        "spark.sql.session.timeZone": "Asia/Kolkata",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
    }
    master = os.environ.get("WEFT_TEST_SPARK_MASTER", "local-cluster[2,1,1024]")
    session = SparkSession.builder.master(master).config(map=settings).getOrCreate()
    logs = Path(pyspark.__file__).parent / "work" / session.sparkContext.applicationId
    jvm = session.sparkContext._gateway.proc
    yield session
    session.stop()
    jvm.stdin.close()
    jvm.wait(60)
    shutil.rmtree(logs, ignore_errors=True)


def by_position(frame):
    return frame.toDF(*(f"c{i}" for i in range(len(frame.columns))))


def collect_all(frames):
    """Runs frames of like columns in one job, and counts each one's rows."""
    tagged = [frame.select(F.lit(i), "*") for i, frame in enumerate(frames.values())]
    cases, counts = list(frames), defaultdict(Counter)
    for i, *row in reduce(lambda a, b: a.union(b), tagged).collect():
        counts[cases[i]][tuple(row)] += 1
    return counts
