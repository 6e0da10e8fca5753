"""Memory and lifetimes: nothing is copied, read early or kept late."""

import gc
import itertools
import threading

import polars as pl
import pyarrow as pa
import pytest

import weft

SCHEMA = pa.schema({"x": pa.int64()})
FEW = pa.table({"x": range(10)})


class Endless:
    """An input without end, which counts its batches."""

    def __init__(self):
        self.given = 0
        self.started, self.released = threading.Event(), threading.Event()

    def reader(self):
        return pa.RecordBatchReader.from_batches(SCHEMA, self.batches())

    def batches(self):
        try:
            self.started.set()
            for self.given in itertools.count(1):
                yield pa.record_batch({"x": range(5000)})
        finally:
            self.released.set()


def test_rows_come_before_the_input_ends():
    endless = Endless()
    with weft.join(endless.reader(), FEW, "l.x >= r.x", threads=2) as stream:
        reader = pa.RecordBatchReader.from_stream(stream)
        assert endless.given == 0
        assert reader.read_next_batch().num_rows > 0
    assert endless.released.wait(60)
    with pytest.raises(OSError, match="cancelled"):
        reader.read_next_batch()
    with pytest.raises(weft.ArgumentError, match="closed"):
        pa.table(stream)


def test_a_reader_keeps_the_query_alive_and_dropping_it_stops_it():
    endless = Endless()
    reader = pa.RecordBatchReader.from_stream(weft.join(endless.reader(), FEW, "l.x >= r.x"))
    gc.collect()
    batch = reader.read_next_batch()
    values = batch.to_pydict()
    del reader
    assert endless.released.wait(60)
    pa.table(weft.join(pa.table({"x": range(100_000, 200_000)}), FEW, "true"))
    assert batch.to_pydict() == values


def test_an_input_may_hold_the_last_reference_to_its_stream():
    released = threading.Event()

    def start():
        def batches():
            try:
                while stream.stats():
                    yield pa.record_batch({"x": range(5000)})
            finally:
                released.set()

        stream = weft.join(pa.RecordBatchReader.from_batches(SCHEMA, batches()), FEW, "true")
        return pa.RecordBatchReader.from_stream(stream)

    assert start().read_next_batch().num_rows > 0
    assert released.wait(60)


@pytest.mark.parametrize("consume", [pa.table, pl.DataFrame])
def test_another_thread_runs_and_cancels(consume):
    endless = Endless()
    stream = weft.join(endless.reader(), FEW, "l.x < r.x - 100")
    canceller = threading.Thread(target=lambda: endless.started.wait() and stream.cancel())
    canceller.start()
    with pytest.raises(Exception, match="cancelled"):
        consume(stream)
    canceller.join()
    assert isinstance(stream.error(), weft.CancelledError)


def test_closing_stops_a_join_that_feeds_it():
    endless = Endless()
    inner = weft.join(endless.reader(), FEW, "l.x < r.x - 100")
    outer = weft.join(inner, FEW, "l.x = r.x")
    closer = threading.Thread(target=lambda: endless.started.wait() and outer.close())
    closer.start()
    with pytest.raises(OSError, match="cancelled"):
        pa.table(outer)
    closer.join()
    assert endless.released.wait(60)


@pytest.mark.parametrize("use", [pa.table, weft.Stream.close, weft.Stream.__arrow_c_stream__, lambda stream: None])
def test_inputs_are_freed_without_the_collector(use):
    gc.collect()
    before = pa.total_allocated_bytes()
    stream = weft.join(pa.table({"x": range(100_000)}), pa.table({"x": range(50_000)}), "l.x = r.x")
    assert pa.total_allocated_bytes() >= before + 8 * 150_000
    use(stream)
    del stream
    assert pa.total_allocated_bytes() == before


def test_the_held_side_is_read_in_place():
    memory = bytearray(8 * 1000)
    held = pa.table({"id": range(1000), "v": pa.Array.from_buffers(pa.int64(), 1000, [None, pa.py_buffer(memory)])})
    changed = threading.Event()

    def probes():
        yield pa.record_batch({"x": range(1000)})
        changed.wait()
        yield pa.record_batch({"x": range(1000)})

    probe = pa.RecordBatchReader.from_batches(SCHEMA, probes())
    reader = pa.RecordBatchReader.from_stream(weft.join(probe, held, "l.x <= r.id", select="r.v", threads=1))
    assert set(reader.read_next_batch()["v"].to_pylist()) == {0}
    memory[:] = b"\xff" * len(memory)
    changed.set()
    assert reader.read_all()["v"][-1].as_py() == -1


@pytest.mark.parametrize("build", ["left", "right"])
def test_output_shares_the_buffers_that_it_can(build):
    words = pa.array([f"word {i}" for i in range(1000)])
    left = pa.table({"x": range(1000), "word": pa.DictionaryArray.from_arrays(pa.array(range(1000)), words)})
    joined = pa.table(weft.join(left, left, "l.x = r.x", select="l.word", build=build))
    assert joined.num_rows == 1000
    assert {chunk.dictionary.buffers()[2].address for chunk in joined["word"].chunks} == {words.buffers()[2].address}


def test_output_is_not_copied_by_its_reader():
    left = pa.table({"x": range(100_000)})
    gc.collect()
    before = pa.total_allocated_bytes()
    joined = pa.table(weft.join(left, FEW, "true"))
    assert joined.nbytes >= 16_000_000
    assert pa.total_allocated_bytes() == before
