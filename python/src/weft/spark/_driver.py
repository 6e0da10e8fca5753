"""What runs on the driver: it checks a join, picks a plan, and lays it out as Spark operations.

Every plan evaluates each input once, so its cells agree on the rows even if the input is not repeatable.
"""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, cast, get_args

import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema

import weft
from weft._library import analyse
from weft.spark import _hashing
from weft.spark._meaning import Predicate
from weft.spark._tasks import LEFT, RIGHT, ROUTING, SIDE_NAMES, SIDES, Cells, Join, as_batch
from weft.spark._worker import Memory

Plan = Literal["auto", "broadcast-left", "broadcast-right", "buckets", "grid"]

# Spark's estimate can be far too low, after an explode for one. A side with more rows is not broadcast unasked.
_MOST_BROADCAST_ROWS = 2_000_000


def join(
    left: DataFrame,
    right: DataFrame,
    on: str,
    how: str = "inner",
    *,
    params: Mapping[str, object] | None = None,
    plan: Plan = "auto",
    partitions: int | None = None,
    memory_limit: int = 0,
) -> DataFrame:
    """Joins two DataFrames. `on`, `how`, `params` and the output's columns are those of `weft.join`.

    By default, a side that Spark estimates within spark.sql.autoBroadcastJoinThreshold is broadcast. Otherwise
    both are shuffled: into buckets if `on` has an equality of two columns, and else onto a grid of blocks.
    `plan` overrides that. `partitions` is the number of buckets, or the most cells of the grid, and defaults to
    spark.sql.shuffle.partitions. `memory_limit` is the bytes for each task. By default, an executor's tasks divide
    half of its machine's or container's memory.

    A mistake in the arguments is raised before any job runs, and so is a predicate that depends on a collation,
    on a CHAR's padding or on a time zone other than UTC. A broadcast side is then collected by this call, and the
    rest is lazy.
    """
    _check(left, right, plan, partitions)
    query = _prepare(left, right, on, how, params, _memory(left.sparkSession, memory_limit))
    conf = left.sparkSession._jsparkSession.sessionState().conf()
    partitions = partitions or int(conf.numShufflePartitions())
    if plan == "buckets" and not query.keys:
        raise weft.ArgumentError(
            "the plan 'buckets' needs a predicate of the form `l.a = r.b AND ...`, "
            "whose columns are both numbers, both text, or of one type"
        )
    if plan.startswith("broadcast-"):
        side = SIDE_NAMES.index(plan.removeprefix("broadcast-"))
        return _broadcast(query, side, _collect(query.frames[side], query.join.inputs[side]), partitions)

    sizes = [_estimated_bytes(frame) for frame in query.frames]
    smaller = LEFT if sizes[LEFT] < sizes[RIGHT] else RIGHT
    if plan == "auto":
        small = [side for side in (smaller, 1 - smaller) if sizes[side] <= conf.autoBroadcastJoinThreshold()]
        # To broadcast a side that has lone rows costs a shuffle of the output.
        for side in sorted(small, key=lambda side: query.join.lone_rows(side) is not None):
            table = _collect(query.frames[side].limit(_MOST_BROADCAST_ROWS + 1), query.join.inputs[side])
            if len(table) <= _MOST_BROADCAST_ROWS:
                return _broadcast(query, side, table, partitions)
    if plan != "grid" and query.keys:
        return _buckets(query, smaller, partitions)
    return _grid(query, smaller, grid_shape(sizes[LEFT], sizes[RIGHT], partitions))


@dataclass(frozen=True)
class _Query:
    """A join whose columns are named by position in Spark, which has its own rules for dots, case and twins."""

    join: Join
    frames: list[DataFrame]
    keys: list[tuple[Column, Column]]  # equal in every matching pair, and hashed alike
    output: T.StructType
    names: list[str]


def _check(left: DataFrame, right: DataFrame, plan: str, partitions: int | None) -> None:
    for name, frame in zip(SIDE_NAMES, (left, right), strict=True):
        if not isinstance(frame, DataFrame):
            raise TypeError(f"the {name} input is a {type(frame).__name__}, not a Spark DataFrame")
        if "_jdf" not in vars(frame) or not hasattr(DataFrame, "repartitionById"):
            raise weft.ArgumentError("weft needs Spark 4.1 or later, and a session that is not Spark Connect")
        if frame.isStreaming:
            raise weft.ArgumentError(f"the {name} input is a stream; join its batches in foreachBatch")
        if not frame.columns:
            raise weft.ArgumentError(f"the {name} input has no columns")
    if plan not in get_args(Plan):
        raise weft.ArgumentError(f"unknown plan {plan!r}; choose from {', '.join(get_args(Plan))}")
    if partitions is not None and (not isinstance(partitions, int) or partitions < 1):
        raise weft.ArgumentError(f"partitions is {partitions!r}; it must be a positive integer")


def _memory(spark: SparkSession, limit: int) -> Memory:
    if type(limit) is not int or not 0 <= limit < 2**63:
        raise weft.ArgumentError(f"memory_limit is {limit!r}; it must be a number of bytes, or 0 for the default")
    context = spark.sparkContext
    master = context.master or ""
    if local := re.match(r"local(?:$|\[(\d+))", master):
        return Memory(limit, int(local[1] or 1))
    unset = "1" if master.startswith("k8s:") else "0"
    return Memory(limit, int(context.getConf().get("spark.executor.cores", unset)))


def _session_is_utc(spark: SparkSession) -> bool:
    times = cast(Any, spark._jvm).org.apache.spark.sql.catalyst.util.DateTimeUtils
    return bool(times.getZoneId(spark.conf.get("spark.sql.session.timeZone")).normalized().getId() == "Z")


def _prepare(
    left: DataFrame, right: DataFrame, on: str, how: str, params: Mapping[str, object] | None, memory: Memory
) -> _Query:
    large = left.sparkSession.conf.get("spark.sql.execution.arrow.useLargeVarTypes") or ""

    def to_arrow(fields: list[T.StructField]) -> pa.Schema:
        return to_arrow_schema(
            T.StructType(fields),
            error_on_duplicated_field_names_in_struct=True,
            prefers_large_types=large.lower() == "true",
        )

    # Rows travel padded with NULLs for the other side's columns.
    fields = [frame.schema.toNullable().fields for frame in (left, right)]
    schemas = [to_arrow(side) for side in fields]
    empty = [pa.Table.from_batches([], schema) for schema in schemas]
    with weft.join(empty[LEFT], empty[RIGHT], on, how, params=params) as stream:
        names = pa.schema(stream).names
    analysis = analyse(schemas[LEFT], schemas[RIGHT], on, params)
    read = (analysis.left_columns, analysis.right_columns)
    Predicate(on, params or {}, fields, read, to_arrow).check(_session_is_utc(left.sparkSession))

    frames, shown = [], []
    for side, frame in zip(SIDES, (left, right), strict=True):
        kept = list(range(len(fields[side])))
        if how.startswith(SIDE_NAMES[1 - side] + "-"):
            kept = [i for i in kept if fields[side][i].name in read[side]] or [0]
        else:
            shown += fields[side]
        fields[side] = [fields[side][i] for i in kept]
        by_position = frame.toDF(*(f"c{i}" for i in range(len(frame.columns))))
        frames.append(by_position.select(*(F.col(f"c{i}").alias(_name(side, n)) for n, i in enumerate(kept))))
    if how.endswith("-mark"):
        shown.append(T.StructField("mark", T.BooleanType()))
    output = [T.StructField(f"c{i}", field.dataType, True, field.metadata) for i, field in enumerate(shown)]

    inputs = to_arrow(fields[LEFT]), to_arrow(fields[RIGHT])
    used = [[i for i, name in enumerate(inputs[side].names) if name in read[side]] for side in SIDES]
    keys = []
    for left_name, right_name in analysis.equalities:
        a, b = inputs[LEFT].names.index(left_name), inputs[RIGHT].names.index(right_name)
        kind = _hashing.key_type(fields[LEFT][a].dataType, fields[RIGHT][b].dataType)
        if kind is not None:
            keys.append((F.col(_name(LEFT, a)).cast(kind), F.col(_name(RIGHT, b)).cast(kind)))
    checked = Join(on, how, dict(params or {}), inputs, (used[LEFT], used[RIGHT]), to_arrow(output), memory)
    return _Query(checked, frames, keys, T.StructType(output), names)


def _name(side: int, index: int) -> str:
    return f"{SIDE_NAMES[side]}{index}"


def _estimated_bytes(frame: DataFrame) -> int:
    return int(str(frame._jdf.queryExecution().optimizedPlan().stats().sizeInBytes()))


def grid_shape(left_bytes: int, right_bytes: int, cells: int) -> tuple[int, int]:
    """Returns each side's number of blocks. Blocks of equal size make the fewest copies."""
    # Spark gives 2**63 - 1 for a size that it does not know, and multiplies sizes in a join.
    unknown = max(left_bytes, right_bytes) >= 2**62
    ratio = 1 if unknown else max(left_bytes, 1) / max(right_bytes, 1)
    fewer = max(1, round(math.sqrt(cells * min(ratio, 1 / ratio))))
    return (cells // fewer, fewer) if ratio >= 1 else (fewer, cells // fewer)


def _collect(frame: DataFrame, schema: pa.Schema) -> pa.Table:
    # DataFrame.toArrow fails on a NULL variant, and on a NULL struct that has a required field.
    batches = cast(Any, frame)._collect_as_arrow()
    return pa.Table.from_batches([as_batch(batch.columns, schema) for batch in batches], schema)


def _broadcast(query: _Query, side: int, table: pa.Table, partitions: int) -> DataFrame:
    spark = query.frames[side].sparkSession
    sent = spark.sparkContext.broadcast(table)
    routes = partitions if query.join.gives_pairs else 1
    cells = Cells(query.join, side, (1, 1), (side == LEFT, side == RIGHT), routes)
    schema = _cell_schema(query, cells)
    joined = query.frames[1 - side].mapInArrow(
        lambda batches: cells.join_broadcast(sent.value, iter(batches), _task().partitionId(), _task().cpus()), schema
    )
    if cells.merged:
        # The owner is a task of its own, since the other side may have no partitions at all.
        owner = spark.range(1, numPartitions=1)
        joined = joined.union(owner.mapInArrow(lambda once: cells.own_broadcast(sent.value, iter(once)), schema))
    return _finish(query, cells, joined)


def _buckets(query: _Query, held: int, partitions: int) -> DataFrame:
    placed = []
    for side, frame in enumerate(query.frames):
        keys = [pair[side] for pair in query.keys]
        if query.join.lone_rows(side) in (None, "semi"):
            # NULL keys match nothing, and would all crowd into one bucket.
            for key in keys:
                frame = frame.where(key.isNotNull())
        placed.append(frame.withColumn("cell", _hashing.bucket(keys, partitions)))
    return _cogroup(query, Cells(query.join, held, (1, 1), (False, False), routes=0), placed, partitions)


def _grid(query: _Query, held: int, blocks: tuple[int, int]) -> DataFrame:
    placed = []
    strides = (blocks[RIGHT], 1)
    for side, frame in enumerate(query.frames):
        read = [frame.schema[i] for i in query.join.used[side]]
        values = [part for field in read for part in _hashing.hashable_parts(F.col(field.name), field.dataType)]
        first = _hashing.bucket(values, blocks[side]) * strides[side]
        last = first + (blocks[1 - side] - 1) * strides[1 - side]
        placed.append(frame.withColumn("cell", F.explode(F.sequence(first, last, F.lit(strides[1 - side])))))
    count = blocks[LEFT] * blocks[RIGHT]
    # Each shared block needs a merging task of its own, and a grid has at least as many cells as those.
    routes = count if query.join.gives_pairs else blocks[LEFT if query.join.lone_rows(LEFT) else RIGHT]
    cells = Cells(query.join, held, blocks, (blocks[RIGHT] > 1, blocks[LEFT] > 1), routes)
    return _cogroup(query, cells, placed, count)


def _cogroup(query: _Query, cells: Cells, placed: list[DataFrame], count: int) -> DataFrame:
    # Spark's cogroup().applyInArrow would hold both sides of a cell and all its output in memory. This streams.
    padded = []
    for side, frame in enumerate(placed):
        columns = [
            F.col(field.name) if owner == side else F.lit(None).cast(field.dataType).alias(field.name)
            for owner in SIDES
            for field in query.frames[owner].schema.toNullable()
        ]
        padded.append(frame.select(*columns, "cell", F.lit(side != cells.held).alias("streamed")))
    grouped = padded[LEFT].union(padded[RIGHT]).repartitionById(count, "cell").sortWithinPartitions("streamed")
    schema = _cell_schema(query, cells)
    joined = grouped.mapInArrow(lambda batches: cells.join_cell(iter(batches), _task().cpus()), schema)
    return _finish(query, cells, joined)


def _cell_schema(query: _Query, cells: Cells) -> T.StructType:
    return T.StructType([*query.output, *from_arrow_schema(pa.schema(ROUTING))]) if cells.merged else query.output


def _finish(query: _Query, cells: Cells, joined: DataFrame) -> DataFrame:
    if cells.merged:
        routed = joined.repartitionById(cells.routes, "route").sortWithinPartitions(F.col("marks").isNull())
        joined = routed.mapInArrow(lambda batches: cells.merge(iter(batches)), query.output)
    return joined.toDF(*query.names)


def _task() -> TaskContext:
    context = TaskContext.get()
    assert context is not None
    return context
