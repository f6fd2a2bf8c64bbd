"""The arguments of `read_table`, its errors, and its streams."""

import io
import os
from concurrent.futures import ThreadPoolExecutor

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from support import run_python

import warpfuse

N_ROWS = 10_000
NUMBERS = np.arange(N_ROWS)
TABLE = pa.table({"n": NUMBERS, "word": [f"w{n % 10}" for n in NUMBERS], "x": np.sin(NUMBERS)})


@pytest.fixture
def path(tmp_path):
    warpfuse.write_table(tmp_path / "a.wf", TABLE, row_group_rows=1000)
    return tmp_path / "a.wf"


def read(*arguments, **options):
    return pa.table(warpfuse.read_table(*arguments, **options))


@pytest.mark.parametrize(
    "rows",
    [
        *(np.s_[:], np.s_[995:2005], np.s_[-3:], np.s_[:-9998], np.s_[7:3], np.s_[5 : 10**30]),
        *(np.s_[::-1], np.s_[3::1700], range(990, 1010), range(-2, 2), range(9000, 0, -999)),
        *(range(-1), [], [9999, 0, 0, -1], NUMBERS[::-700], NUMBERS % 999 == 0),
        *(np.array([7, 200], np.uint8), np.array([1, 2000], ">i4"), pa.array([4, 2])),
    ],
)
def test_rows_are_those_that_numpy_takes(path, rows):
    assert read(path, rows=rows).equals(TABLE.take(NUMBERS[rows]))


def test_columns_rows_and_a_condition_combine(path):
    table = warpfuse.read_table(path, ["x", "n"], range(9950, 10**9), "word in ('w1', 'w2')")
    assert (table.columns, table.total_rows) == (("x", "n"), N_ROWS)
    wanted = [n for n in range(9950, N_ROWS) if n % 10 in (1, 2)]
    assert pa.table(table).equals(TABLE.select(["x", "n"]).take(wanted))
    assert read(path, ["n"], [31, 5, 11, 31], "word = 'w1'")["n"].to_pylist() == [31, 11, 31]
    assert read(path, [], where="n < 1500").shape == (1500, 0)
    assert pl.DataFrame(warpfuse.read_table(path, where="n < 0")).shape == (0, 3)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        (dict(columns=["m"]), ValueError, 'no column "m"'),
        (dict(columns=["n", "n"]), ValueError, "twice"),
        (dict(columns="n"), TypeError, "list of names"),
        (dict(columns=[0]), TypeError, "is a string"),
        (dict(rows=[N_ROWS]), IndexError, "no row 10000; rows count"),
        (dict(rows=[-N_ROWS - 1]), IndexError, "no row -10001; rows count"),
        (dict(rows=np.array([2**64 - 1], np.uint64)), IndexError, "no row 1844"),
        (dict(rows=range(0, 10**18, 2)), IndexError, "no row"),
        (dict(rows=[True, False]), IndexError, "the mask has 2 rows"),
        (dict(rows=3), TypeError, "rows is a slice"),
        (dict(rows=[1.0]), TypeError, "float64"),
        (dict(rows=[[1]]), TypeError, "flat"),
        (dict(rows=np.ma.array([1, 2], mask=[0, 1])), TypeError, "none missing"),
        (dict(where="m > 1", rows=[1]), ValueError, 'no column "m"'),
        (dict(where="n >"), ValueError, "cannot read the condition"),
        (dict(where=""), ValueError, "cannot read the condition"),
        (dict(where="word = 1"), ValueError, "holds text"),
        (dict(where=pl.col("n") > 1), TypeError, "SQL"),
        (dict(device="tpu"), ValueError, "choose from"),
        (dict(device="cuda:99"), RuntimeError, None),
        (dict(max_nbytes=-1), ValueError, "negative"),
        (dict(name="other"), KeyError, "other"),
    ],
)
def test_mistakes_raise_at_the_call(path, options, error, message):
    with pytest.raises(error, match=message):
        warpfuse.read_table(path, **options)


def test_each_kind_of_file_names_the_call_that_reads_it(path):
    for call in warpfuse.load, warpfuse.open, warpfuse.info:
        with pytest.raises(ValueError, match="read_table"):
            call(path)
    warpfuse.save(path, NUMBERS)
    with pytest.raises(ValueError, match="warpfuse.load"):
        warpfuse.read_table(path)
    with pytest.raises(FileNotFoundError):
        warpfuse.read_table(path.with_name("b.wf"))


@pytest.mark.parametrize("is_object", [False, True])
def test_many_threads_and_libraries_read_one_table(path, is_object):
    table = warpfuse.read_table(io.BytesIO(path.read_bytes()) if is_object else path, where="n > 9")

    def by_duckdb():
        with duckdb.connect() as connection:
            return connection.from_arrow(table).to_arrow_table()

    ways = [lambda: pa.table(table), lambda: pl.DataFrame(table), by_duckdb]
    with ThreadPoolExecutor(6) as pool:
        for found in pool.map(lambda way: way(), ways * 8):
            assert np.array_equal(found["n"].to_numpy(), NUMBERS[10:])


def test_a_stream_outlives_its_table_and_its_file(path):
    n_open = len(os.listdir("/proc/self/fd"))
    with path.open("rb") as file:
        table = warpfuse.read_table(file)
    table.__arrow_c_stream__()
    reader = pa.RecordBatchReader.from_stream(table)
    del table
    path.unlink()
    assert reader.read_all().equals(TABLE)
    del reader
    assert len(os.listdir("/proc/self/fd")) == n_open


def test_only_the_row_groups_that_may_match_are_read(path):
    class Counting(io.BytesIO):
        n_read = 0

        def read(self, size):
            self.n_read += size
            return super().read(size)

    values = np.sort(np.random.default_rng(1).random(400_000))
    warpfuse.write_table(path, pa.table({"x": values}), row_group_rows=10_000)
    file = Counting(path.read_bytes())
    assert read(file, where="x < 0.001").num_rows == (values < 0.001).sum()
    assert file.n_read < path.stat().st_size / 5


def test_errors_while_streaming_reach_the_consumer(path):
    table = warpfuse.read_table(path, max_nbytes=100)
    for consume in pa.table, pl.DataFrame, lambda it: duckdb.from_arrow(it).fetchall():
        with pytest.raises(Exception, match="the limit is 100, which max_nbytes raises"):
            consume(table)
    assert read(path, max_nbytes=100_000).equals(TABLE)


def test_a_stream_that_has_failed_never_seems_to_end(path):
    warpfuse.write_table(path, pa.table({"x": np.random.default_rng(1).random(100_000)}))
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    reader = pa.RecordBatchReader.from_stream(warpfuse.read_table(io.BytesIO(data)))
    for _ in range(2):
        with pytest.raises(pa.ArrowInvalid, match="checksum"):
            reader.read_next_batch()


def test_the_exception_of_a_file_object_reaches_the_consumer(path):
    class Failing(io.BytesIO):
        is_broken = False

        def read(self, size):
            if self.is_broken:
                raise ConnectionError("the line\0 is down")
            return super().read(size)

    file = Failing(path.read_bytes())
    table, file.is_broken = warpfuse.read_table(file), True
    with pytest.raises(OSError, match="is down"):
        pa.table(table)


def test_ctrl_c_stops_a_consumer(path):
    source = """
import ctypes, operator, os, signal, sys, time, pyarrow as pa, warpfuse
from functools import partial
libc = ctypes.CDLL(None)
reader = pa.RecordBatchReader.from_stream(warpfuse.read_table(sys.argv[1]))
time.sleep(0.2)
# No Python code runs between these two calls, so it is the stream that sees the signal.
calls = [partial(libc.kill, os.getpid(), signal.SIGINT), reader.read_all]
try:
    try:
        list(map(operator.call, calls))
    except OSError:
        time.sleep(1)
except KeyboardInterrupt:
    try:
        reader.read_next_batch()
    except OSError as error:
        print(error)
"""
    assert "Ctrl-C" in run_python(source, path)


def test_no_arrow_library_is_needed(path):
    source = """
import sys, warpfuse
warpfuse.write_table(sys.argv[1], warpfuse.read_table(sys.argv[1], where="n < 5"))
assert not {"pyarrow", "polars", "duckdb", "pandas"} & set(sys.modules)
"""
    run_python(source, path)
    assert read(path).equals(TABLE[:5])
