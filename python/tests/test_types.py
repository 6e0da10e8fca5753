"""Every layout crosses the boundary in both directions."""

import datetime as dt
import decimal
import uuid

import duckdb
import polars as pl
import pyarrow as pa
import pytest

import weft

TEXTS = ["a", None, "a text that is too long for a view", "", "b"]
LISTS = [[1], None, [], [2, None, 3], [4]]
NUMBERS = [1, None, 3, 4, 5]
CODES = pa.array([0, 1, 0, 1, 1], pa.int8())

COLUMNS = [
    pa.nulls(5),
    pa.array([True, None, False, True, False]),
    *(pa.array(NUMBERS, t) for t in (pa.int8(), pa.uint64(), pa.float32(), pa.date32(), pa.time64("ns"))),
    *(pa.array(NUMBERS, t) for t in (pa.timestamp("ms", "Europe/Paris"), pa.duration("s"))),
    *(pa.array(NUMBERS, t(9, 2)) for t in (pa.decimal32, pa.decimal64, pa.decimal128, pa.decimal256)),
    pa.array(NUMBERS, pa.float32()).cast(pa.float16()),
    pa.array([(1, 2, 3), None, (4, 5, 6), (0, 0, 0), (7, 8, 9)], pa.month_day_nano_interval()),
    *(pa.array(TEXTS, t) for t in (pa.string(), pa.large_string(), pa.string_view(), pa.binary(), pa.binary_view())),
    pa.array(["a", "b", None, "c", "d"], pa.string_view()),
    pa.array([b"ab", None, b"cd", b"ef", b"gh"], pa.binary(2)),
    pa.array(TEXTS).dictionary_encode(),
    pa.DictionaryArray.from_arrays(CODES, ["low", "high"], ordered=True),
    *(pa.array(LISTS, t(pa.int32())) for t in (pa.list_, pa.large_list, pa.list_view, pa.large_list_view)),
    pa.array([[], None, [], [], []], pa.list_(pa.string())),
    pa.array([[1, 2], None, [3, None], [5, 6], [7, 8]], pa.list_(pa.int16(), 2)),
    pa.array([{"a": n, "b": {"c": t}} if n else None for n, t in zip(NUMBERS, TEXTS, strict=True)]),
    pa.array([[("a", 1)], None, [], [("b", None), ("c", 3)], []], pa.map_(pa.string(), pa.int8())),
    pa.MapArray.from_arrays(range(6), list("abcde"), pa.array([bytes(16)] * 5, pa.uuid())),
    pa.array([[("a", 1)]] * 5, pa.map_(pa.string(), pa.field("value", pa.int8(), nullable=False), keys_sorted=True)),
    pa.UnionArray.from_sparse(CODES, [pa.array(NUMBERS), pa.array(TEXTS)]),
    pa.UnionArray.from_dense(CODES, pa.array([0, 0, 1, 1, 2], pa.int32()), [pa.array(NUMBERS), pa.array(TEXTS)]),
    pa.RunEndEncodedArray.from_arrays([2, 3, 5], ["a", None, "b"]),
    pa.array([uuid.UUID(int=n).bytes if n else None for n in NUMBERS], pa.uuid()),
]


@pytest.mark.parametrize("how", ["inner", "left-semi"])
@pytest.mark.parametrize("build", ["left", "right"])
@pytest.mark.parametrize("column", COLUMNS, ids=lambda column: str(column.type))
def test_pyarrow_types(column, build, how):
    whole = pa.record_batch({"id": range(5), "v": column})
    batches = [whole.slice(0, 0), whole.slice(1, 2), whole.slice(3), whole.slice(0, 1)]
    reader = pa.RecordBatchReader.from_batches(whole.schema, batches)
    joined = pa.table(weft.join(reader, pa.table({"id": [4, 0, 2, 1]}), "l.id = r.id", how, select="l.*", build=build))
    joined.validate(full=True)
    assert joined.schema == whole.schema
    expected = pa.Table.from_batches([whole.slice(0, 3), whole.slice(4)])
    assert sorted(joined.to_pylist(), key=lambda row: row["id"]) == expected.to_pylist()


def test_polars_types():
    frame = pl.DataFrame(
        {
            "id": [1, 2, 3],
            "nothing": [None] * 3,
            "nothings": [[None], [], None],
            "text": TEXTS[:3],
            "category": pl.Series(["x", None, "y"], dtype=pl.Categorical),
            "level": pl.Series(["high", "low", None], dtype=pl.Enum(["low", "high"])),
            "price": [decimal.Decimal("1.50"), None, decimal.Decimal("-2.25")],
            "when": [dt.datetime(2020, 1, 1), None, dt.datetime(1900, 1, 1)],
            "nested": [{"a": ["x"]}, None, {"a": []}],
            "pair": pl.Series([[1, 2], None, [3, 4]], dtype=pl.Array(pl.Int8, 2)),
        }
    )
    for part in frame, frame[1:], frame.clear():
        joined = pl.DataFrame(weft.join(part, frame, "l.id = r.id", select="l.*")).sort("id")
        assert joined.schema == part.schema
        assert joined.rows() == part.rows()


def test_duckdb_types():
    relation = duckdb.sql("""
        SELECT i AS id, i::HUGEINT AS huge, [i, NULL] AS list, {'a': 'x' || i} AS struct, MAP {i: 'v'} AS map,
               INTERVAL (i) MONTH AS span, 'b'::ENUM('a', 'b') AS choice, union_value(n := i) AS one_of, NULL AS nothing
        FROM range(3) AS numbers(i)""")
    joined = duckdb.from_arrow(weft.join(relation, relation, "l.id = r.id", select="l.*"))
    assert joined.order("id").fetchall() == relation.fetchall()
