"""A DuckDB connection has one open result at a time, and runs one query at a time."""

import duckdb
import pyarrow as pa
import pytest

import weft

# More than DuckDB puts in one Arrow batch, or buffers ahead.
ROWS = 1_200_000


@pytest.fixture
def connection():
    with duckdb.connect() as connection:
        connection.execute(f"CREATE TABLE t AS FROM range({ROWS}) AS numbers(x)")
        yield connection


def test_inputs_and_reader_share_a_connection(connection):
    joined = weft.join(connection.table("t"), connection.sql("FROM t WHERE x % 2 = 0"), "l.x = r.x")
    connection.sql("SELECT 1").fetchall()
    assert connection.sql("SELECT count(*), max(x_right) FROM joined").fetchall() == [(ROWS // 2, ROWS - 2)]
    assert joined.stats()["join"]["probe_rows"] == ROWS


def test_one_relation_is_both_sides(connection):
    t = connection.table("t")
    assert pa.table(weft.join(t, t, "l.x = r.x")).num_rows == ROWS


def test_a_relation_that_was_partly_fetched_is_read_whole(connection):
    t = connection.table("t")
    t.fetchone()
    assert pa.table(weft.join(t, connection.table("t"), "l.x = r.x")).num_rows == ROWS


@pytest.mark.parametrize(
    "statement", ["INSERT INTO t VALUES (-1) RETURNING x", "EXECUTE one", "CALL range(1)", "DESCRIBE t", "SHOW TABLES"]
)
def test_relations_of_other_statements_run_once(connection, statement):
    connection.execute("PREPARE one AS SELECT 1")
    assert pa.table(weft.join(connection.sql(statement), pa.table({"y": [1]}), "true")).num_rows == 1
    assert connection.sql("SELECT count(*) FROM t").fetchall() == [(ROWS + statement.startswith("INSERT"),)]


def test_readers_stream_from_cursors_of_their_own(connection):
    cursors = connection.cursor(), connection.cursor()
    left, right = (cursor.sql("FROM t").to_arrow_reader(10_000) for cursor in cursors)
    assert connection.from_arrow(weft.join(left, right, "l.x = r.x")).count("*").fetchall() == [(ROWS,)]


def test_two_scans_of_a_result_are_an_error(connection):
    connection.register("joined", weft.join(connection.table("t"), pa.table({"x": [1, 2]}), "l.x = r.x"))
    with pytest.raises(duckdb.Error, match="only once"):
        connection.sql("FROM joined UNION ALL FROM joined").fetchall()


def test_duckdb_filters_and_projects_a_result(connection):
    connection.register("joined", weft.join(connection.table("t"), pa.table({"y": [1, 2, 3]}), "l.x = r.y * 10"))
    assert connection.sql("SELECT y FROM joined WHERE x > 15 ORDER BY y").fetchall() == [(2,), (3,)]
