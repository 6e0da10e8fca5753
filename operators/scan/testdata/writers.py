"""Makes writers.zip: small Parquet files from pyarrow, Polars and DuckDB, each with the rows that it must read as.

TABLE.arrows has the rows of every TABLE/*.parquet. Run `python writers.py` with those three packages installed.
A number after that multiplies the rows, for a sweep that is too large to commit.
"""

import io
import math
import sys
import tempfile
import uuid
import zipfile
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

SCALE = int(sys.argv[1]) if len(sys.argv) > 1 else 1
ARCHIVE = zipfile.ZipFile(Path(__file__).with_name("writers.zip"), "w")
Maker = Callable[[int], Any]


def add(name: str, data: bytes) -> None:
    ARCHIVE.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED, 9)


def add_rows(name: str, table: pa.Table) -> None:
    data = io.BytesIO()
    with pa.ipc.new_stream(data, table.schema) as writer:
        writer.write_table(table)
    add(f"{name}.arrows", data.getvalue())


def by_pyarrow(name: str, table: pa.Table, **options: Any) -> None:
    data = io.BytesIO()
    pq.write_table(table, data, compression="none", **options)
    add(f"{name}.parquet", data.getvalue())


def by_polars(name: str, frame: pl.DataFrame, **options: Any) -> None:
    data = io.BytesIO()
    frame.write_parquet(data, compression="uncompressed", **options)
    add(f"{name}.parquet", data.getvalue())


def by_duckdb(name: str, rows: duckdb.DuckDBPyRelation, options: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        rows.query("source", f"COPY source TO '{folder}/t.parquet' (compression uncompressed, {options})")
        add(f"{name}.parquet", Path(folder, "t.parquet").read_bytes())


def column(values: list[Any], kind: pa.DataType) -> pa.Array:
    if kind == pa.float16():
        values = [None if value is None else np.float16(value) for value in values]
    if pa.types.is_dictionary(kind):
        return pa.array(values, kind.value_type).dictionary_encode().cast(kind)
    return pa.array(values, kind)


def in_struct(values: pa.Array, absent: list[bool]) -> pa.Array:
    return pa.StructArray.from_arrays([values], ["v"], mask=pa.array(absent))


def scattered(bits: int, signed: bool = True) -> Maker:
    """Values all over a type's range, whose differences overflow it."""
    return lambda i: (i**3 * 0x9E3779B97F4A7C15 >> 7) % 2**bits - signed * 2 ** (bits - 1)


def decimals(digits: int) -> Maker:
    return lambda i: Decimal(f"{(-1) ** i * (i**9 * 7919**9 % 10**digits)}e-2")


def word(i: int) -> str:
    return f"word {i // 3} " * (i % 3) + "é" * (i % 2)


# By physical type.
INTEGERS = {
    "int8": (pa.int8(), scattered(8)),
    "uint16": (pa.uint16(), scattered(16, False)),
    "int32": (pa.int32(), scattered(32)),
    "uint32": (pa.uint32(), scattered(32, False)),
    "int64": (pa.int64(), scattered(64)),
    "uint64": (pa.uint64(), scattered(64, False)),
    "date": (pa.date32(), scattered(20)),
    "time": (pa.time64("us"), scattered(36, False)),
    "timestamp": (pa.timestamp("us"), scattered(58)),
    "duration": (pa.duration("ms"), scattered(40)),
}
FLOATS = {"float32": (pa.float32(), lambda i: i / 4 - 3), "float64": (pa.float64(), lambda i: math.tan(i))}
TEXTS = {
    "text": (pa.string(), word),
    "large_bytes": (pa.large_binary(), lambda i: word(i).encode()),
    "json": (pa.json_(), lambda i: f'{{"a": {i}}}'),
}
FIXED = {
    "float16": (pa.float16(), lambda i: i % 999 / 4 - 3),
    "decimal9": (pa.decimal128(9, 2), decimals(9)),
    "decimal38": (pa.decimal128(38, 2), decimals(38)),
    "decimal50": (pa.decimal256(50, 2), decimals(50)),
    "fixed": (pa.binary(3), lambda i: (i // 2).to_bytes(3)),
    "uuid": (pa.uuid(), lambda i: uuid.UUID(int=i**19 % 2**128).bytes),
}
BOOLEANS = {"bool": (pa.bool_(), lambda i: i % 3 == 0)}
CODED = {"coded": (pa.dictionary(pa.int8(), pa.string()), lambda i: word(i % 50))}
ALL = INTEGERS | FLOATS | TEXTS | FIXED | BOOLEANS | CODED


def shapes(types: dict[str, tuple[pa.DataType, Maker]], third: int) -> pa.Table:
    """Each type flat, in a struct and in a list. The thirds of the rows have only NULL, some, and none."""
    rows = range(3 * third)
    columns = {"row": pa.array(rows, pa.int32())}
    absent = [i < 2 * third and i % 5 == 1 for i in rows]
    for name, (kind, make) in types.items():
        flat = column([None if i < third or i < 2 * third and i % 3 == 0 else make(i) for i in rows], kind)
        offsets = pa.array([i - i % 3 for i in rows] + [len(rows)], pa.int32())
        lists = pa.ListArray.from_arrays(offsets, flat, mask=pa.array([gone and i % 3 != 2 for i, gone in enumerate(absent)]))
        columns |= {name: flat, f"{name}_struct": in_struct(flat, absent), f"{name}_list": lists}
    return pa.table(columns)


def encodings() -> None:
    third = 24 * SCALE
    add_rows("encodings", shapes(ALL, third))
    for encoding, types in {
        "PLAIN": ALL,
        "DICTIONARY": ALL,
        "DELTA_BINARY_PACKED": INTEGERS,
        "DELTA_LENGTH_BYTE_ARRAY": TEXTS | CODED,
        "DELTA_BYTE_ARRAY": TEXTS | FIXED | CODED,
        "BYTE_STREAM_SPLIT": INTEGERS | FLOATS | FIXED,
        "RLE": BOOLEANS,
    }.items():
        leaves = {name + path: encoding for name in types for path in ("", "_struct.v", "_list.list.element")}
        chosen = {} if encoding == "DICTIONARY" else {"use_dictionary": False, "column_encoding": leaves}
        for version in ("1.0", "2.0"):
            by_pyarrow(f"encodings/{encoding}-{version}", shapes(types, third), data_page_version=version, data_page_size=1,
                       write_batch_size=third, write_statistics=False, write_page_index=version == "2.0", **chosen)  # fmt: skip
    times = shapes({"timestamp": INTEGERS["timestamp"]}, third)
    for coded in (False, True):
        by_pyarrow(f"encodings/INT96-{coded}", times, use_deprecated_int96_timestamps=True, use_dictionary=coded, store_schema=coded)
    changed = ("decimal50", "float16", "time", "duration", "json", "uuid", "fixed")  # by Polars or DuckDB
    common = {name: each for name, each in ALL.items() if name not in changed}
    by_polars("encodings/polars", pl.DataFrame(shapes(common, third)))
    for version in ("v1", "v2"):
        rows = duckdb.from_arrow(shapes(common, third))
        by_duckdb(f"encodings/duckdb-{version}", rows, f"parquet_version {version}, dictionary_size_limit 1")


def duckdb_types() -> None:
    """What Arrow and Parquet spell differently. DuckDB's own export to Arrow gives the rows."""
    values = {
        "span": "to_months(i % 14) + to_days(i * 37 % 400) + to_milliseconds(i % 97 * 40000000::BIGINT)",
        "key": "md5(i::TEXT)::UUID",
        "doc": "to_json({'a': i})",
        "until": "['infinity', '-infinity', '1965-03-01 12:00:00'][i % 3 + 1]::TIMESTAMP",
        "day": "['infinity', '-infinity', '1965-03-01'][i % 3 + 1]::DATE",
    }
    parts = ["i AS row"]
    for name, value in values.items():
        some = f"CASE WHEN i % 4 > 0 THEN {value} END"
        parts += [f"{value} AS {name}", f"CASE WHEN i < 0 THEN {value} END AS {name}_null", f"[{some}, {value}] AS {name}_list"]
        parts += [f"CASE WHEN i % 5 > 0 THEN {{'v': {some}}} END AS {name}_struct", f"MAP {{i: {some}}} AS {name}_map"]
    # Arrays of a fixed size come back as lists.
    array = "(CASE WHEN i % 3 > 0 THEN [i, NULL, -i] END)::INT[SIZE3]"
    parts += [f"{array} AS vector", f"[{array}, NULL] AS vector_list"]
    query = f"SELECT {', '.join(parts)} FROM (SELECT range::INT AS i FROM range({30 * SCALE}))"
    rows = duckdb.sql(query.replace("SIZE", ""))
    duckdb.sql("SET arrow_lossless_conversion = true")
    add_rows("duckdb", duckdb.sql(query.replace("SIZE3", "")).to_arrow_table())
    duckdb.sql("SET arrow_lossless_conversion = false")
    for version in ("v1", "v2"):
        by_duckdb(f"duckdb/{version}", rows, f"parquet_version {version}")


def long_nulls() -> None:
    """More NULLs in a page of deltas than are spelled out at once."""
    rows = duckdb.sql("SELECT CASE WHEN range > 33000 THEN 'x' || range END AS late FROM range(33100)")
    add_rows("nulls", rows.to_arrow_table())
    by_duckdb("nulls/duckdb", rows, "parquet_version v2, dictionary_size_limit 1")


def narrow_codes() -> None:
    """A row group that has more texts than the codes of its chunks can count."""
    chunks = []
    for part in range(3):
        words = [f"{part}-{n}" for n in range(100)]
        signed, unsigned = (pa.DictionaryArray.from_arrays(pa.array(range(100), codes), words) for codes in (pa.int8(), pa.uint8()))
        chunks.append(pa.table({"signed": signed, "unsigned": unsigned, "list": pa.ListArray.from_arrays(range(101), unsigned)}))
    add_rows("codes", pa.concat_tables(chunks))
    by_pyarrow("codes/pyarrow", pa.concat_tables(chunks))


def bounds() -> None:
    """Columns that rise through the places where orders differ: zero, the sign bit, and the end of a text."""
    count = 240 * SCALE
    steps = [i // SCALE - 100 for i in range(count)]
    types: dict[str, tuple[pa.DataType, Maker]] = {
        "int8": (pa.int8(), lambda n: n // 2),
        "int64": (pa.int64(), lambda n: n),
        "uint8": (pa.uint8(), lambda n: n + 110),
        "uint32": (pa.uint32(), lambda n: 2**31 + n),
        "uint64": (pa.uint64(), lambda n: 2**63 + n),
        "float16": (pa.float16(), lambda n: n * 3),
        "float32": (pa.float32(), lambda n: math.nan if n in (-100, 30, 139) else n),
        "float64": (pa.float64(), lambda n: math.nan if n == -70 or n > 100 else -0.0 if n == 0 else n),
        "decimal9": (pa.decimal128(9, 2), Decimal),
        "decimal38": (pa.decimal128(38, 2), lambda n: Decimal(n) * 10**20),
        "prefixes": (pa.string(), lambda n: "a" * (abs(n) // 20)),
        "long": (pa.string(), lambda n: "é" * 40 + f"{n + 100:03}"),
        "bytes": (pa.binary(), lambda n: bytes([n + 115]) * 20),
        "coded": (pa.dictionary(pa.int32(), pa.string()), lambda n: f"k{n // 30}"),
        "halves": (pa.int64(), lambda n: 7 if n % 2 else None),
        "empty": (pa.string(), lambda n: "" if n % 2 else None),
        "gap": (pa.int64(), lambda n: None if -60 < n < 60 else n),
        "flag": (pa.bool_(), lambda n: n > 10),
        "day": (pa.date32(), lambda n: n),
    }
    columns = {name: column([make(n) for n in steps], kind) for name, (kind, make) in types.items()}
    table = pa.table(columns | {"member": in_struct(columns["int64"], [n % 90 == 0 for n in steps])})
    add_rows("bounds", table)
    by_pyarrow("bounds/pyarrow", table, row_group_size=count // 2, write_page_index=True, data_page_size=1, write_batch_size=count // 6)
    categories = ["z", *sorted(set(table["coded"].to_pylist())), "a"]
    frame = pl.DataFrame(table)
    by_polars("bounds/polars-pages", frame, data_page_size=300 * SCALE)
    by_polars("bounds/polars-groups", frame.cast({"coded": pl.Enum(categories)}), row_group_size=count // 2)
    only_nulls = {"min": False, "max": False, "distinct_count": False, "null_count": True}
    by_polars("bounds/polars-only-nulls", frame, data_page_size=1000 * SCALE, statistics=only_nulls)
    rows = duckdb.from_arrow(table.drop_columns("float16")).select(f"* REPLACE (coded::ENUM{tuple(categories)} AS coded)")
    by_duckdb("bounds/duckdb", rows, f"dictionary_size_limit {count}, row_group_size 2048")


def unknown_types() -> None:
    frame = pl.DataFrame({"big": pl.Series([2**100], dtype=pl.Int128), "bigs": pl.Series([[1]], dtype=pl.List(pl.Int128))})
    frame = frame.with_columns(wait=pl.duration(seconds=90, time_unit="ms"))
    by_polars("int128", frame)
    for name, write in {"int128.stream": frame.write_ipc_stream, "int128.file": frame.write_ipc}.items():
        data = io.BytesIO()
        write(data)
        add(name, data.getvalue())


with ARCHIVE:
    for make_files in (encodings, duckdb_types, long_nulls, narrow_codes, bounds, unknown_types):
        make_files()
