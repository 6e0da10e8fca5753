"""Computed columns, totals, the k nearest and order, against the same in DuckDB's SQL."""

import random

import duckdb
import pyarrow as pa
import pytest

import weft

ON = "abs(l.v - r.v) <= 3"
DISTANCE = "abs(l.v - r.v)"


def points(seed, rows):
    rng = random.Random(seed)
    return pa.table({"id": range(rows), "v": [rng.choice([rng.randrange(300)] * 9 + [None]) for _ in range(rows)]})


LEFT, RIGHT = points(1, 200), points(2, 150)


def ranked(function, order):
    return f"""SELECT l.id AS a, r.id AS b, {function}() OVER (PARTITION BY l.id ORDER BY {order}) AS place
               FROM l JOIN r ON {ON}"""


CASES = [
    (
        {"how": "left", "select": "l.rowid, r.v - l.v AS gap", "having": "gap IS NULL OR gap > $least"},
        f"SELECT l.id, r.v - l.v AS gap FROM l LEFT JOIN r ON {ON} WHERE gap IS NULL OR gap > 1 ORDER BY l.id, r.id",
    ),
    (
        {"how": "left", "per": "left", "select": "l.id, count(*), sum(r.v) FILTER (WHERE r.id > $least)"},
        f"SELECT l.id, count(r.id), sum(r.v) FILTER (r.id > 1) FROM l LEFT JOIN r ON {ON} GROUP BY 1 ORDER BY 1",
    ),
    (
        {"per": "right", "select": "r.id, list(l.id), median(l.v)", "having": "count(*) > $least"},
        f"""SELECT r.id, list(l.id ORDER BY l.id), median(l.v) FROM l JOIN r ON {ON}
            GROUP BY 1 HAVING count(*) > 1 ORDER BY 1""",
    ),
    (
        {"nearest": DISTANCE, "k": 3, "select": "l.id, r.id, match_rank()"},
        f"FROM ({ranked('row_number', DISTANCE + ', r.id')}) WHERE place <= 3 ORDER BY a, place",
    ),
    (
        {"nearest": f"{DISTANCE} DESC, r.v", "ties": "last", "select": "l.id, r.id"},
        f"SELECT a, b FROM ({ranked('row_number', DISTANCE + ' DESC, r.v, r.id DESC')}) WHERE place = 1 ORDER BY a",
    ),
    (
        {"nearest": DISTANCE, "k": 2, "ties": "all", "select": "l.id, r.id"},
        f"SELECT a, b FROM ({ranked('rank', DISTANCE)}) WHERE place <= 2 ORDER BY a, place, b",
    ),
]


@pytest.mark.parametrize(("options", "query"), CASES, ids=range(len(CASES)))
def test_results_are_duckdbs(options, query):
    params = {"least": 1} if "$least" in str(options) else None
    result = pa.table(weft.join(LEFT.to_reader(7), RIGHT.to_reader(11), ON, ordered=True, params=params, **options))
    with duckdb.connect() as connection:
        expected = connection.register("l", LEFT).register("r", RIGHT).sql(query).fetchall()
    assert len(expected) > 50
    assert list(zip(*(column.to_pylist() for column in result.columns), strict=True)) == expected


def test_an_inputs_twin_columns_pass_through():
    twins = pa.table([[1], [2]], ["twin", "twin"])
    assert pa.table(weft.join(twins, pa.table({"x": [3]}), "true")) == pa.table([[1], [2], [3]], ["twin", "twin", "x"])


def test_sorted_inputs_give_the_same_rows_and_others_are_refused():
    left, right = LEFT.sort_by("v"), RIGHT.sort_by("v")
    want = pa.table(weft.join(left, right, ON, "full", ordered=True))
    assert pa.table(weft.join(left.to_reader(7), right.to_reader(11), ON, "full", ordered=True, sorted=True)) == want
    with weft.join(left, RIGHT, ON, sorted=True) as stream:
        with pytest.raises(pa.ArrowInvalid, match=r"right input is not sorted by r\.v: row"):
            pa.table(stream)
        assert isinstance(stream.error(), weft.DataError)
