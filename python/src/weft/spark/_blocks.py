"""Holds a block that several cells get, in an order on which they all agree."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import weft


class Room:
    """The memory that a task has for its blocks."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._free = limit // 2  # Sorting makes a copy.

    def hold(self, side_name: str, rows: pa.RecordBatchReader) -> pa.Table:
        batches = []
        for batch in rows:
            batches.append(batch)
            self._free -= batch.nbytes
            if self._free < 0:
                raise weft.MemoryLimitError(
                    f"a block of the {side_name} side does not fit in the task's memory limit of "
                    f"{self._limit:,} bytes; raise partitions or memory_limit"
                )
        return pa.Table.from_batches(batches, rows.schema)


def in_order(table: pa.Table, used: list[int]) -> pa.Table:
    keys = [key for index in used for key in _sort_keys(table.column(index))] if len(table) else []
    if not keys:
        return table
    names = [str(i) for i in range(len(keys))]
    return table.take(pc.sort_indices(pa.table(keys, names), [(name, "ascending") for name in names]))


def _sort_keys(column: pa.ChunkedArray) -> Iterator[pa.ChunkedArray]:
    """Yields columns that tie only on values which no expression can tell apart."""
    if pa.types.is_nested(column.type) or pa.types.is_null(column.type):
        # Of a map, an expression sees no more than this.
        yield column.is_null()
        if pa.types.is_struct(column.type):
            for field in column.flatten():
                yield from _sort_keys(field)
        elif pa.types.is_list(column.type):
            yield _list_key(column)
    elif pa.types.is_floating(column.type):
        # A sort of floats ties 0.0 with -0.0, which differ as divisors and as text.
        bits = pa.int64() if column.type.bit_width == 64 else pa.int32()
        yield pa.chunked_array([chunk.view(bits) for chunk in column.chunks], bits)
    else:
        yield column


def _list_key(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Arrow cannot sort lists, so each becomes bytes: the ranks of its items among those of all lists."""
    lengths, items = pc.list_value_length(column).fill_null(0).to_numpy(), pc.list_flatten(column)
    if not len(items):
        return pa.chunked_array([lengths])
    ranks = np.column_stack([pc.rank(key, tiebreaker="dense").to_numpy() for key in _sort_keys(items)])
    offsets = np.append(0, np.cumsum(lengths, dtype=np.int64)) * ranks[0].nbytes
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(ranks.ravel())]
    return pa.chunked_array([pa.Array.from_buffers(pa.large_binary(), len(column), buffers)])
