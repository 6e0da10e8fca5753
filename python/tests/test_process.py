"""What takes a process of its own: Ctrl-C, fork, exit, and the installed wheel."""

import importlib.metadata
import signal
import socket
import subprocess
import sys
import textwrap
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import weft

# Only a hang reaches it.
TIMEOUT = 60

# Two joins that would take hours. The first emits nothing, and calls no input once it has begun.
PRELUDE = """
import os, signal, sys, threading

class WithoutPandas:  # pyarrow would import it, which takes longer than most of these tests.
    def find_spec(name, *_):
        if name == "pandas":
            raise ModuleNotFoundError(name)

sys.meta_path.insert(0, WithoutPandas)
import pyarrow as pa
import weft

signal.signal(signal.SIGINT, signal.default_int_handler)
few = pa.table({"x": range(10)})

def long_join(on):
    table = pa.table({"x": pa.arange(0, 1_000_000)})
    stream = weft.join(table, table, on)

    def announce():
        while not stream.stats()["join"]["pairs_tested"]:
            pass
        print("running", flush=True)

    threading.Thread(target=announce, daemon=True).start()
    return stream

silent = lambda: long_join("sin(l.x * r.x) = 0.123456789")
talkative = lambda: long_join("xor(l.x, r.x) % 1000003 = 0")
"""


def start(code):
    command = [sys.executable, "-W", "ignore", "-c", PRELUDE + textwrap.dedent(code)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def finish(process):
    try:
        out, err = process.communicate(timeout=TIMEOUT)
    finally:
        process.kill()
    assert (process.returncode, err) == (0, "")
    return out.split()


def interrupt(code):
    process = start(code)
    if process.stdout.readline() == "running\n":
        process.send_signal(signal.SIGINT)
    return finish(process)


@pytest.mark.parametrize(
    ("module", "consume"),
    [
        ("pyarrow", "pyarrow.table(silent())"),
        ("pyarrow", "pyarrow.table(talkative())"),
        ("pyarrow", "list(pyarrow.RecordBatchReader.from_stream(silent()))"),
        ("pyarrow", "pyarrow.table(weft.join(silent(), few, 'l.x = r.x'))"),
        ("polars", "polars.DataFrame(silent())"),
        ("duckdb", "duckdb.from_arrow(silent()).sum('x').fetchall()"),
    ],
)
def test_ctrl_c(module, consume):
    assert interrupt(f"""
        import {module}
        try:
            try:
                {consume}
            except Exception as error:
                # Python raises what is pending at its next call. DuckDB may have wrapped it already.
                raise error.__cause__ or (lambda: error)()
        except KeyboardInterrupt:
            print("interrupted")
        print(pa.table(weft.join(few, few, "l.x = r.x")).num_rows)
    """) == ["interrupted", "10"]


def test_ctrl_c_leaves_a_with_block_as_keyboard_interrupt():
    assert interrupt("""
        try:
            with silent() as stream:
                pa.table(stream)
        except KeyboardInterrupt:
            print("interrupted")
    """) == ["interrupted"]


def test_ctrl_c_stops_other_threads_too():
    assert interrupt("""
        from concurrent.futures import ThreadPoolExecutor
        try:
            with ThreadPoolExecutor() as threads:
                task = threads.submit(lambda: pa.table(silent()))
                task.result()
        except KeyboardInterrupt:
            print("cancelled" in str(task.exception()))
    """) == ["True"]


def test_a_programs_own_handler_runs():
    assert interrupt("""
        signal.signal(signal.SIGINT, lambda *_: os.write(1, b"handled "))
        try:
            pa.table(silent())
        except OSError as error:
            print("cancelled" in str(error))
    """) == ["handled", "True"]


def test_an_ignored_signal_stops_nothing():
    assert finish(
        start("""
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        table = pa.table({"x": range(1000)})
        reader = pa.RecordBatchReader.from_stream(weft.join(table, table, "true"))
        rows = reader.read_next_batch().num_rows
        signal.raise_signal(signal.SIGINT)
        print(rows + reader.read_all().num_rows)
    """)
    ) == ["1000000"]


def test_ctrl_c_stops_a_scan_that_waits_for_its_server():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(TIMEOUT)
        process = start(f"""
            try:
                weft.scan("http://127.0.0.1:{server.getsockname()[1]}/a.parquet")
            except KeyboardInterrupt:
                print("interrupted")
        """)
        with server.accept()[0]:
            process.send_signal(signal.SIGINT)
            assert finish(process) == ["interrupted"]


def test_fork():
    assert finish(
        start("""
        def in_child():
            if os.fork() == 0:
                try:
                    print(pa.table(weft.join(few, few, "true")).num_rows)
                except weft.Error as error:
                    print("fork" in str(error))
                sys.exit()
            assert os.wait()[1] == 0

        in_child()
        stream = weft.join(few, few, "true")
        kept = pa.table(weft.join(few, few, "true"))
        in_child()
        print(pa.table(stream).num_rows)
    """)
    ) == ["100", "True", "100"]


def test_exit_in_the_middle_of_a_join():
    assert finish(
        start("""
        def batches():
            while True:
                yield pa.record_batch({"x": range(10_000)})

        endless = lambda: weft.join(pa.RecordBatchReader.from_batches(few.schema, batches()), few, "true")
        reader = pa.RecordBatchReader.from_stream(endless())
        batch = reader.read_next_batch()
        unread, exported = endless(), endless().__arrow_c_stream__()
        print(batch.num_rows > 0)
    """)
    ) == ["True"]


def test_the_example():
    example = Path(__file__).parent.parent / "examples" / "rates.py"
    printed = subprocess.check_output([sys.executable, example], text=True, timeout=TIMEOUT)
    assert printed.splitlines() == [
        "[('book', 4.0), ('letter', 1.5), ('piano', None)]",
        "[('letter', [1.5, 4.0]), ('book', [4.0])]",
    ]


def test_the_wheel_is_typed_and_needs_nothing(tmp_path):
    wheel = importlib.metadata.distribution("weft")
    assert not wheel.requires
    assert "Tag: py3-none-" in wheel.read_text("WHEEL") and "none-any" not in wheel.read_text("WHEEL")
    assert "weft/py.typed" in map(str, wheel.files)

    pq.write_table(pa.table({"x": [1]}), tmp_path / "a.parquet")
    code = "import sys; sys.path.append(sys.argv[1]); import weft; print(weft.scan(sys.argv[2]).stats()['output_rows'])"
    site = Path(weft.__file__).parent.parent
    assert subprocess.check_output([sys.executable, "-I", "-S", "-c", code, site, tmp_path], text=True) == "0\n"
