"""Forms of a batch that the C data interface allows, or that hosts give, and that pyarrow does not export."""

import ctypes

import pyarrow as pa
import pytest
from test_types import COLUMNS

import weft
from weft._native import ARRAY, address

# Read as an offset, this is negative. As validity, it says NULL.
JUNK = ctypes.create_string_buffer(b"\xf0" * 64)
IDS = pa.table({"id": range(5)})


class CArray(ctypes.Structure):
    pass


CArray._fields_ = [
    *((name, ctypes.c_int64) for name in ("length", "null_count", "offset", "n_buffers", "n_children")),
    ("buffers", ctypes.POINTER(ctypes.c_void_p)),
    ("children", ctypes.POINTER(ctypes.POINTER(CArray))),
    ("dictionary", ctypes.POINTER(CArray)),
]


def walk(array):
    yield array
    for inner in [*array.children[: array.n_children], *filter(None, [array.dictionary])]:
        yield from walk(inner.contents)


class Altered:
    """A batch of one column and `id`, whose C structs a function has changed."""

    def __init__(self, column, alter):
        self.batch = pa.record_batch({"v": column, "id": range(len(column))})
        self.capsules = self.batch.__arrow_c_array__()
        alter(CArray.from_address(address(self.capsules[1], ARRAY)))

    def __arrow_c_array__(self, requested_schema=None):
        return self.capsules


def joined(batch, on="l.id = r.id", build="left"):
    table = pa.table(weft.join(batch, IDS, on, "left-semi", build=build))
    table.validate(full=True)
    return sorted(table.to_pylist(), key=lambda row: row["id"])


def around(empty):
    """Yields columns of two rows that have an empty array within."""
    zeros = pa.array([0, 0, 0], pa.int32())
    lists = pa.ListArray.from_arrays(zeros, empty)
    yield lists
    yield pa.LargeListArray.from_arrays(zeros.cast(pa.int64()), lists[:0])
    yield pa.ListViewArray.from_arrays(zeros[:2], zeros[:2], empty)
    yield pa.MapArray.from_arrays(zeros, pa.array([], pa.string()), empty)
    yield pa.StructArray.from_arrays([lists], ["a"])
    yield pa.Array.from_buffers(pa.list_(empty.type, 0), 2, [None], children=[empty])
    yield pa.UnionArray.from_dense(pa.array([0, 0], pa.int8()), zeros[:2], [pa.array([7]), empty])
    if not pa.types.is_run_end_encoded(empty.type):
        yield pa.RunEndEncodedArray.from_arrays([2], lists[:1])
    if not isinstance(empty, pa.ExtensionArray | pa.DictionaryArray):
        yield pa.DictionaryArray.from_arrays(pa.nulls(2, pa.int8()), empty)


@pytest.mark.parametrize("column", COLUMNS, ids=lambda column: str(column.type))
def test_the_buffers_of_an_empty_array_are_not_read(column):
    for pointer, offset, build in (None, 0, "left"), (ctypes.addressof(JUNK), 3, "right"):

        def spoil(batch, pointer=pointer, offset=offset):
            for array in walk(batch):
                if array.length == 0:
                    array.offset, array.null_count = offset, -1
                    for i in range(array.n_buffers):
                        array.buffers[i] = pointer

        for outer in column[:0], *around(column[:0]):
            batch = Altered(outer, spoil)
            assert joined(batch, "l.id = r.id OR l.v IS NULL", build) == batch.batch.to_pylist(), outer.type


@pytest.mark.parametrize("column", COLUMNS, ids=lambda column: str(column.type))
def test_unknown_null_counts_and_a_batch_with_an_offset(column):
    def alter(batch):
        batch.offset, batch.length = 1, 3
        for array in walk(batch):
            array.null_count = -1

    batch = Altered(column, alter)
    assert joined(batch) == batch.batch[1:4].to_pylist()


@pytest.mark.parametrize("kind", [pa.string(), pa.large_binary(), pa.string_view()], ids=str)
def test_empty_texts_need_no_bytes(kind):
    def alter(batch):
        batch.children[0].contents.buffers[0] = ctypes.addressof(JUNK)
        batch.children[0].contents.buffers[2] = None

    batch = Altered(pa.array(["", ""], kind), alter)
    assert joined(batch, "l.v = ''") == batch.batch.to_pylist()


def set_to(depth, name, value):
    def alter(batch):
        array = list(walk(batch))[depth]
        if isinstance(name, int):
            array.buffers[name] = value
        else:
            setattr(array, name, value)

    return alter


@pytest.mark.parametrize(
    ("values", "alter", "text"),
    [
        ([1, None], set_to(1, 0, None), "no validity"),
        ([1, 2], set_to(1, 1, None), "16 bytes"),
        (["a", "bc"], set_to(1, 2, None), "3 bytes"),
        (["a", "b"], set_to(1, 1, ctypes.addressof(JUNK)), "lacks"),
        ([1, 2], set_to(1, "n_buffers", 1), "1 buffers"),
        ([1, 2], set_to(1, "offset", -1), "offset -1"),
        ([1, 2], set_to(1, "offset", 2**63 - 1), "offset 9223372036854775807"),
        ([[1], [2, 3]], set_to(2, "length", 2), "2 rows, not 3"),
        ([{"a": 1}, {"a": 2}], set_to(2, "length", 0), "0 rows, not 2"),
    ],
)
def test_a_malformed_batch_is_refused_and_released(values, alter, text):
    before = pa.total_allocated_bytes()
    with weft.join(Altered(pa.array(values), alter), IDS, "true") as stream, pytest.raises(OSError, match=text):
        pa.table(stream)
    assert isinstance(stream.error(), weft.InputError)
    assert pa.total_allocated_bytes() <= before
