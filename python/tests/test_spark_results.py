"""What a Spark join gives with select, having, per and nearest, against weft.join of the same rows."""

import random
from collections import Counter

import pyarrow as pa
import pytest
from pyspark.sql import functions as F
from pyspark.sql import types as T
from spark_cluster import by_position, collect_all

import weft
from weft.spark import _driver, join

NEAR = "abs(l.v - r.v) <= $reach"
DISTANCE = "abs(l.v - r.v)"
TOTALS = "{0}.id, count(*) AS n, sum({1}.v * {0}.id) FILTER (WHERE {1}.id > $reach), min({1}.s), bool_or({1}.g = 1)"

SELECTS = [
    {"select": "l.id, r.* EXCLUDE (g), r.v - l.v AS gap", "having": "gap <> $reach"},
    {"how": "full", "select": "l.s || '!', r.id, l.v + r.v AS id", "having": "id IS NULL OR id % 2 = 0"},
    {"how": "left-anti", "having": "l.id > 5"},
    {"how": "right-mark", "select": "r.id * 2, NOT mark"},
]
NEAREST = [
    {"how": "left", "nearest": DISTANCE},
    {"nearest": DISTANCE, "k": 3, "ties": "last", "select": "*, match_rank() AS n", "having": "n > 1"},
    {"nearest": f"{DISTANCE} DESC, r.g", "k": 2, "ties": "all", "per": "left", "select": "l.id, list(r.id)"},
]
COMBINED = [
    {"how": "left", "per": "left", "select": TOTALS.format("l", "r")},
    {"per": "right", "select": TOTALS.format("r", "l"), "having": "n > 1 AND max(l.id) > 9"},
]
# Each has the sides that it cannot cut.
UNCUT = [
    ({"how": "left", "per": "left", "select": "l.id, string_agg(r.s), avg(r.v), arg_min(r.id, r.g)"}, ["right"]),
    ({"per": "right", "select": "r.id, list(l.id), count(DISTINCT l.g), covered(l.v, l.v + 2)"}, ["left"]),
    ({"how": "right", "nearest": DISTANCE, "k": 2, "per": "right", "select": "r.id, sum(match_rank())"}, ["right"]),
    ({"how": "full", "nearest": DISTANCE, "select": "l.id, r.id, match_rank()"}, ["left", "right"]),
]


def points(seed):
    """Has many ties, equal rows and NULLs. The ids are not in the rows' order."""
    rng = random.Random(seed)
    rows = [
        {"id": i, "g": rng.randrange(2), "v": rng.choice([rng.randrange(50)] * 9 + [None]), "s": f"s{i % 7}"}
        for i in rng.sample(range(50), 50)
    ]
    return pa.Table.from_pylist([*rows, *rows[:4], {"id": 50, "g": 0, "v": 100 * seed, "s": None}])


@pytest.fixture(scope="module")
def inputs(spark):
    """Gives frames of three partitions, and their rows in the frames' order."""
    frames = [
        spark.createDataFrame(points(seed)).repartitionById(3, (F.col("id") % 3).cast("int")).localCheckpoint()
        for seed in (1, 2)
    ]
    return frames, [frame.toArrow() for frame in frames]


def check(inputs, cases, on=NEAR):
    """Takes pairs of options and a plan."""
    frames, tables = inputs
    results, expected = {}, {}
    for i, (options, plan) in enumerate(cases):
        whole = pa.table(weft.join(*tables, on, params={"reach": 2}, **options))
        joined = join(*frames, on, params={"reach": 2}, plan=plan, partitions=4 if plan == "grid" else 2, **options)
        assert joined.columns == whole.column_names
        plain = by_position(joined)
        same = frames[0].sparkSession.createDataFrame(whole.rename_columns(plain.columns))
        assert plain.dtypes == same.dtypes
        results[i], expected[i] = (frame.select(F.to_json(F.struct("*"))) for frame in (plain, same))
    counts = collect_all(results)
    for i, case in enumerate(cases):
        assert counts[i] == Counter(map(tuple, expected[i].collect())) != Counter(), case


@pytest.mark.parametrize("plan", ["broadcast-left", "broadcast-right", "grid"])
def test_results_without_an_equality(inputs, plan):
    other = {"broadcast-left": "right", "broadcast-right": "left"}.get(plan)
    cases = [*SELECTS, *NEAREST, *COMBINED, *(options for options, whole in UNCUT if other not in whole)]
    check(inputs, [(options, plan) for options in cases])


def test_results_in_buckets(inputs):
    cases = [SELECTS[1], NEAREST[1], COMBINED[1], *(options for options, _ in UNCUT)]
    check(inputs, [(options, "buckets") for options in cases], f"l.g = r.g AND {NEAR}")


def test_the_default_plan_keeps_a_broadcast_sides_order(inputs):
    check(inputs, [(options, "auto") for options in (NEAREST[0], UNCUT[1][0])])


def test_an_empty_side(inputs):
    (left, right), (left_rows, right_rows) = inputs
    cases = [(options, plan) for options in (NEAREST[0], COMBINED[0]) for plan in ("broadcast-left", "grid")]
    check(((left, right.limit(0)), (left_rows, right_rows.slice(0, 0))), cases)


def test_only_what_cannot_be_combined_keeps_a_side_whole(inputs, monkeypatch):
    monkeypatch.setattr(_driver, "_grid", lambda query, held, blocks: blocks)
    for options, whole in [*((options, []) for options in NEAREST + COMBINED), *UNCUT]:
        blocks = join(*inputs[0], NEAR, params={"reach": 2}, plan="grid", partitions=4, **options)
        assert [side for side, count in zip(("left", "right"), blocks, strict=True) if count == 1] == whole, options


def test_columns_keep_their_spark_types(spark):
    frame = spark.range(2).selectExpr(
        "id",
        "collate('a', 'UTF8_LCASE') AS name",
        "timestamp_micros(id) AS at",
        "TIMESTAMP_NTZ '2024-01-01 00:00:00' AS wall",
        "CAST(id AS DECIMAL(9, 2)) AS price",
    )
    totals = "l.name, max(r.at), min(r.wall), sum(r.price), max(r.at - l.at)"
    types = [T.StringType("UTF8_LCASE"), T.TimestampType(), T.TimestampNTZType(), T.DecimalType(38, 2)]
    results = {}
    for name, more in {"combined": "count(*)", "listed": "count(DISTINCT r.id)"}.items():
        joined = join(frame, frame, "l.id <= r.id", per="left", select=f"{totals}, {more}", plan="grid", partitions=4)
        assert [field.dataType for field in joined.schema] == [*types, T.DayTimeIntervalType(), T.LongType()]
        results[name] = joined
    counts = collect_all(results)
    assert counts["combined"] == counts["listed"]
    assert sorted((row[4].microseconds, row[5]) for row in counts["listed"]) == [(0, 1), (1, 2)]


def test_a_named_zone_gives_the_local_calendar(spark):
    frame = spark.range(1).selectExpr("timestamp_seconds(id) AS at")
    select = "extract(hour FROM l.at AT TIME ZONE $zone), extract(epoch FROM r.at)"
    joined = join(frame, frame, "l.at = r.at", select=select, params={"zone": "Asia/Tokyo"})
    assert [tuple(row) for row in joined.collect()] == [(9, 0)]


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"ordered": True}, weft.ArgumentError, "ordered"),
        ({"select": "l.rowid"}, weft.ExpressionError, "rowid"),
        ({"on": "l.rowid < r.id"}, weft.ExpressionError, "rowid"),
        ({"per": "left", "select": "sum(r.rowid)"}, weft.ExpressionError, "rowid"),
        ({"select": "l.id::UBIGINT AS big"}, weft.ExpressionError, "'big' has the type uint64"),
        ({"select": "l.nothing"}, weft.ExpressionError, "nothing"),
        ({"params": {"spare": 1}}, weft.ExpressionError, "spare"),
        ({"k": 2}, weft.ArgumentError, "nearest"),
        ({"per": "left", "select": "median(r.id)", "plan": "broadcast-left"}, weft.ArgumentError, "only count"),
        ({"how": "full", "nearest": "r.id", "plan": "broadcast-right"}, weft.ArgumentError, "no left row keeps"),
        ({"nearest": "r.name"}, weft.ExpressionError, "collate"),
        ({"per": "left", "select": "min(r.name)"}, weft.ExpressionError, "collate"),
        ({"having": "l.names = r.names"}, weft.ExpressionError, "collate"),
        ({"select": "date_trunc('day', l.at)"}, weft.ExpressionError, "no zone"),
        ({"select": "extract(hour FROM l.at)"}, weft.ExpressionError, "no zone"),
        ({"having": "date_part('day', l.at) = 1"}, weft.ExpressionError, "no zone"),
    ],
)
def test_what_spark_cannot_honour_is_refused(spark, options, error, message):
    name = "collate('a', 'UTF8_LCASE')"
    frame = spark.range(3).selectExpr("id", f"{name} AS name", f"array({name}) AS names", "timestamp_micros(id) AS at")
    with pytest.raises(error, match=message):
        join(frame, frame, **{"on": "l.id < r.id", "plan": "grid", **options})
