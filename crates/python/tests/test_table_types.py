"""What PyArrow, Polars, DuckDB and pandas give to `write_table` is what they get from `read_table`."""

import datetime
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import polars.testing
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import run
from tables import assert_same_table, assert_same_values

import warpfuse

N_ROWS = 700
WIDEST = 10**38 - 1


def column(make, type=None):
    return pa.array([None if n % 7 == 3 else make(n) for n in range(N_ROWS)], type)


def words(n):
    return f"wörd {n % 11}" * (n % 5)


NUMBERS, TEXT = column(lambda n: n * n - 99), column(words)
PAIRS = pa.StructArray.from_arrays(
    [NUMBERS, TEXT], ["n", "s"], mask=pa.array(column(int).is_null())
)
COLUMNS = {
    "null": pa.nulls(N_ROWS),
    "bool": column(lambda n: n % 3 == 0),
    "int": NUMBERS,
    "uint64": column(lambda n: 2**64 - 1 - n, pa.uint64()),
    "float": column(lambda n: [n / 7, float("nan"), -0.0][n % 3], pa.float32()),
    "text": TEXT,
    "large text": column(words, pa.large_string()),
    "unique text": column(lambda n: f"{n * 7919} is the number of row {n}"),
    "view": column(words, pa.string_view()),
    "binary": column(lambda n: bytes([n % 256]) * (n % 20)),
    "binary view": column(lambda n: bytes([n % 256]) * (n % 20), pa.binary_view()),
    "uuid": column(lambda n: n.to_bytes(16), pa.binary(16)).cast(pa.uuid()),
    "category": TEXT.dictionary_encode(),
    "ordered": pa.DictionaryArray.from_arrays(
        column(lambda n: n % 3, pa.int8()), ["low", "mid", "high", "top"], ordered=True
    ),
    "decimal": column(lambda n: Decimal(f"{(WIDEST - n) * (-1) ** n}e-10"), pa.decimal128(38, 10)),
    "decimal256": column(lambda n: Decimal(10**70 + n), pa.decimal256(76, 0)),
    "date": column(lambda n: datetime.date(2020, 1, 1) + datetime.timedelta(n)),
    "instant": column(lambda n: n * 10**15, pa.timestamp("ns", "Europe/Paris")),
    "list": column(lambda n: [words(n), None][: n % 3]),
    "list of lists": column(
        lambda n: [[n] * (n % 3)] * (n % 4), pa.large_list(pa.list_(pa.int32()))
    ),
    "list view": column(lambda n: [n] * (n % 3), pa.list_view(pa.int16())),
    "fixed list": column(lambda n: [n, -n], pa.list_(pa.float64(), 2)),
    "struct": PAIRS,
    "struct of structs": pa.StructArray.from_arrays([PAIRS, TEXT.dictionary_encode()], ["p", "d"]),
    "map": column(lambda n: [(words(n), n)], pa.map_(pa.string(), pa.int32())),
    "union": pa.UnionArray.from_sparse(
        pa.array([n % 2 for n in range(N_ROWS)], pa.int8()), [NUMBERS, TEXT]
    ),
    "runs": pa.RunEndEncodedArray.from_arrays([100, 333, N_ROWS], ["a", None, "c"]),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.wf"


def stored(path, data, **options):
    warpfuse.write_table(path, data, **options)
    return warpfuse.read_table(path)


class OnlyAnArray:
    def __init__(self, array):
        self.__arrow_c_array__ = array.__arrow_c_array__


@pytest.mark.parametrize("name", COLUMNS)
def test_pyarrow_gets_back_each_type(path, name):
    schema = pa.schema([pa.field(name, COLUMNS[name].type)], metadata={"made by": "a test"})
    table = pa.table([COLUMNS[name]], schema)
    found = stored(path, table, row_group_rows=300)
    assert pa.schema(found).equals(schema, check_metadata=True)
    pa.table(found).validate(full=True)
    assert_same_table(pa.table(found), table)
    assert_same_values(pa.table(warpfuse.read_table(path, rows=slice(291, 613))), table[291:613])
    picked = pa.table(warpfuse.read_table(path, rows=[650, 2, 3, 2]))
    assert_same_values(picked, pa.concat_tables(table.slice(row, 1) for row in [650, 2, 3, 2]))


@pytest.mark.parametrize("name", COLUMNS)
def test_slices_keep_their_own_rows(path, name):
    table = pa.table({name: COLUMNS[name]})
    assert_same_values(pa.table(stored(path, table[13:].to_reader(101))), table[13:])
    # Here the struct has an offset, and so does its child.
    structs = pa.StructArray.from_arrays([COLUMNS[name][5:]], [name])[9:400]
    for data in OnlyAnArray(structs), pa.chunked_array([structs[:50], structs[:0], structs[50:]]):
        assert_same_values(pa.table(stored(path, data)), table[14:405])


@pytest.mark.parametrize("type", [pa.int64(), pa.decimal128(38, 0)])
def test_buffers_need_not_be_aligned(path, type):
    values = pa.array(range(N_ROWS), type)
    shifted = pa.py_buffer(b"\0" + values.buffers()[1].to_pybytes())[1:]
    table = pa.table({"x": pa.Array.from_buffers(type, N_ROWS, [None, shifted])})
    assert pa.table(stored(path, table))["x"].to_pylist() == values.to_pylist()


def test_tables_with_no_rows_or_no_columns(path):
    table = pa.table(COLUMNS)
    for empty in table[:0], pa.RecordBatchReader.from_batches(table.schema, []):
        found = pa.table(stored(path, empty))
        assert (found.schema, found.num_rows) == (table.schema, 0)
    assert pa.table(stored(path, table.select([]))).shape == (N_ROWS, 0)


def test_polars_gets_back_its_frame(path):
    names = ["bool", "int", "view", "binary", "decimal", "date", "instant", "list", "fixed list"]
    frame = pl.DataFrame(pa.table(COLUMNS).select([*names, "struct"])).with_columns(
        category=pl.col("view").cast(pl.Categorical),
        level=pl.Series(["mid", "low"] * (N_ROWS // 2), dtype=pl.Enum(["low", "mid", "top"])),
        masked=pl.when(pl.col("bool")).then(pl.col("view")),
        nothing=None,
        nothings=pl.Series([[None]] * N_ROWS),
    )
    for part in frame, frame[33:500], pl.concat([frame, frame[5:]], rechunk=False):
        found = pl.DataFrame(stored(path, part, row_group_rows=300))
        polars.testing.assert_frame_equal(found, part, check_exact=True)


@pytest.mark.parametrize("has_views", [False, True])
def test_duckdb_gets_back_its_rows_as_often_as_it_asks(path, has_views):
    with duckdb.connect() as connection:
        connection.execute(
            f"set arrow_output_version = '1.4'; set produce_arrow_string_view = {has_views}"
        )
        connection.execute(f"""
            create table original as select
                n, if(n % 5 = 0, null, repeat('tëxt ', n % 9)) as s, ({WIDEST} - n)::decimal(38) as d,
                [n, null] as l, {{'a': n, 'b': [n::varchar]}} as r, map {{n: 'x'}} as m,
                date '2020-01-01' + n::int as day, to_days(n::int) as span,
                ['low', 'top'][n % 2 + 1]::enum('low', 'top') as e
            from range(5000) as numbers(n)""")
        table = stored(path, connection.sql("from original"), row_group_rows=2000)
        assert table.total_rows == 5000
        for _ in range(2):
            found = connection.sql('from "table" order by n').fetchall()
            assert found == connection.sql("from original order by n").fetchall()
        joined = 'select count(*) from "table" a join "table" b on a.n = b.n + 1 where a.n < 100'
        assert connection.sql(joined).fetchall() == [(99,)]


def test_pandas_gets_back_its_frame(path):
    levels = ["low", "mid", "high", "top"]
    frame = pd.DataFrame(
        {
            "id": [1234567890123456789, 2, 3],
            "x": [0.5, np.nan, 2.5],
            "text": ["a", None, "ç"],
            "count": pd.array([1, None, 3], "Int16"),
            "level": pd.Categorical(["high", "low", "mid"], levels, ordered=True),
            "flag": pd.Categorical([True, False, True]),
            "at": pd.date_range("2020-03-28", periods=3, tz="Europe/Paris"),
        },
        index=pd.Index(["p", "q", "r"], name="key"),
    )
    found = pa.table(stored(path, frame)).to_pandas()
    pd.testing.assert_frame_equal(found, frame, check_exact=True)


def test_the_command_line_has_the_same_files(cli, root, path):
    sample, theirs = root / "tests/samples/flights_january.parquet", path.with_name("b.wf")
    table, back = pq.read_table(sample), path.with_name("back.parquet")
    run(cli, "compress", sample, "-o", theirs)
    assert_same_values(pa.table(warpfuse.read_table(theirs)), table)
    warpfuse.write_table(path, table)
    run(cli, "verify", sample, path)
    run(cli, "decompress", path, "-o", back, "--where", "dep_delay > 60")
    assert_same_values(
        pq.read_table(back), pa.table(warpfuse.read_table(path, where="dep_delay > 60"))
    )
