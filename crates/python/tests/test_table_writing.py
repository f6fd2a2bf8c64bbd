"""What `write_table` does with its destination, and with sources that are long, bad or failing."""

import io
import os

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from support import run_python

import warpfuse

TABLE = pa.table({"n": range(1000)})


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.wf"


def failing(error):
    def batches():
        yield from TABLE.to_batches()
        raise error

    return pa.RecordBatchReader.from_batches(TABLE.schema, batches())


def spoiled(array, buffer_idx, data):
    """A table of an array, one of whose buffers is changed after PyArrow has checked it."""
    np.frombuffer(array.buffers()[buffer_idx], np.uint8)[: len(data)] = list(data)
    return pa.table({"x": array})


def int32s(*values):
    return np.array(values, np.int32).tobytes()


REFUSED = {
    "dict": (lambda: {"n": [1]}, TypeError, "__arrow_c_stream__.*got dict"),
    "array": (lambda: pa.array([1]), TypeError, "one column of Int64"),
    "column": (lambda: TABLE["n"], TypeError, "one column of Int64"),
    "null row": (lambda: pa.array([{"n": 1}, None]), ValueError, "whole row"),
    "text": (lambda: spoiled(pa.array(["ab"]), 2, b"\xff"), ValueError, '"x".*UTF-8'),
    "cut text": (lambda: spoiled(pa.array(["é", "a"]), 1, int32s(0, 1)), ValueError, "UTF-8"),
    "inner text": (lambda: spoiled(pa.array([["ab"]]), 4, b"\xff"), ValueError, "UTF-8"),
    "offset": (lambda: spoiled(pa.array([[1], [2]]), 1, int32s(0, 9)), ValueError, "offsets"),
    "key": (lambda: spoiled(pa.array(["a"]).dictionary_encode(), 1, b"\7"), ValueError, "bounds"),
    "type": (lambda: pl.DataFrame({"x": [1]}, {"x": pl.Int128}), ValueError, 'column "x"'),
    "metadata": (lambda: TABLE.replace_schema_metadata({"k": b"\xff"}), ValueError, "metadata"),
    "other schema": (
        lambda: pa.RecordBatchReader.from_batches(TABLE.schema, [pa.record_batch({"n": ["a"]})]),
        ValueError,
        "schema",
    ),
    "failure": (lambda: failing(RuntimeError("no more rows")), ValueError, "no more rows"),
    "no memory": (lambda: failing(MemoryError()), MemoryError, None),
    "Ctrl-C": (lambda: failing(KeyboardInterrupt()), KeyboardInterrupt, None),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_failure_leaves_the_old_file_and_nothing_else(path, name):
    make, error, message = REFUSED[name]
    path.write_bytes(b"old")
    with pytest.raises(error, match=message):
        warpfuse.write_table(path, make(), row_group_rows=100)
    assert (path.read_bytes(), list(path.parent.iterdir())) == (b"old", [path])


def test_a_stream_is_consumed_once(path):
    class Once:
        capsule = TABLE.__arrow_c_stream__()

        def __arrow_c_stream__(self):
            return self.capsule

    warpfuse.write_table(path, Once())
    with pytest.raises(ValueError, match="consumed"):
        warpfuse.write_table(path, Once())


def test_destinations_are_those_of_save(path):
    file = io.BytesIO()
    warpfuse.write_table(file, TABLE)
    warpfuse.write_table(os.fsencode(path), TABLE)
    assert path.read_bytes() == file.getvalue()
    with pytest.raises(FileNotFoundError) as raised:
        warpfuse.write_table(path.parent / "none/a.wf", TABLE)
    assert raised.value.filename == str(path.parent / "none/a.wf")
    with pytest.raises(ValueError, match="Parquet"):
        warpfuse.write_table(path.with_suffix(".parquet"), TABLE)
    with pytest.raises(TypeError, match="binary file"):
        warpfuse.write_table(io.StringIO(), TABLE)


def test_row_groups_have_the_chosen_rows(path):
    warpfuse.write_table(path, TABLE.to_reader(7), row_group_rows=400)
    reader = pa.RecordBatchReader.from_stream(warpfuse.read_table(path))
    assert list(map(len, reader)) == [400, 400, 200]
    for n_rows in -1, 0, 10**30:
        with pytest.raises(ValueError, match="row.group"):
            warpfuse.write_table(path, TABLE, row_group_rows=n_rows)


def test_a_source_may_run_python_on_its_own_threads(path):
    source = """
import sys, duckdb, numpy as np, pyarrow as pa, pyarrow.dataset, warpfuse
schema = pa.schema({"n": pa.int64()})
def reader():
    batches = (pa.record_batch([np.arange(1000)], schema) for _ in range(50))
    return pa.RecordBatchReader.from_batches(schema, batches)
scanner = pa.dataset.Scanner.from_batches(reader())
for data in scanner.to_reader(), duckdb.from_arrow(reader()):
    warpfuse.write_table(sys.argv[1], data, row_group_rows=1000)
    assert warpfuse.read_table(sys.argv[1]).total_rows == 50_000
"""
    run_python(source, path)


def test_ctrl_c_stops_a_source_that_never_ends(path):
    source = """
import itertools, os, signal, sys, threading, pyarrow as pa, warpfuse
batch = pa.record_batch({"n": range(1000)})
endless = pa.RecordBatchReader.from_batches(batch.schema, itertools.repeat(batch))
threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    warpfuse.write_table(sys.argv[1], endless)
except KeyboardInterrupt:
    print("stopped")
"""
    assert run_python(source, path) == "stopped\n"
    assert not list(path.parent.iterdir())


def test_a_long_table_streams_in_little_memory(path):
    source = """
import re, sys, numpy as np, pyarrow as pa, warpfuse
def peak_mib():
    return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) >> 10
def round_trip(n_mib):
    schema = pa.schema({"n": pa.int64()})
    batches = (pa.record_batch([np.arange(1 << 17) + k], schema) for k in range(n_mib))
    warpfuse.write_table(sys.argv[1], pa.RecordBatchReader.from_batches(schema, batches))
    reader = pa.RecordBatchReader.from_stream(warpfuse.read_table(sys.argv[1]))
    assert [batch["n"][0].as_py() for batch in reader] == list(range(n_mib))
    return peak_mib()
before = round_trip(8)
print(round_trip(256) - before)
"""
    environment = os.environ | {"RAYON_NUM_THREADS": "2"}
    assert int(run_python(source, path, env=environment)) < 48
