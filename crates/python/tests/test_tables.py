"""What PyArrow, DuckDB, pandas and Polars read from a table's output is what they read from its
input. Otherwise the command line refuses, with the true cause."""

import datetime
import decimal
import struct

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from tables import (
    Folder,
    assert_read_alike,
    assert_same_values,
    categories,
    read_duckdb,
    read_pandas,
    read_polars,
    read_pyarrow,
    write_arrow,
)

ONE_GIB = 1 << 20
LEVELS = ["low", "mid", "high", "top"]


@pytest.fixture
def folder(cli, tmp_path):
    return Folder(cli, tmp_path)


def check_round_trip(folder, name, *readers):
    found = folder.round_trip(name, "back" + name[name.index(".") :])
    assert_read_alike(found, folder / name, *readers)


def replace_bytes(path, old, new, nth=0):
    """Replaces one of the places where a file has `old`."""
    data = path.read_bytes()
    at = [at for at in range(len(data)) if data.startswith(old, at)][nth]
    path.write_bytes(data[:at] + new + data[at + len(old) :])


def words(first, count, keys=None, **options):
    values = pa.array([f"word {n}" for n in range(first, first + count)])
    rows = pa.array(range(count), keys or pa.int8())
    return pa.DictionaryArray.from_arrays(rows, values, **options)


# Values and rows


def test_a_big_endian_stream_is_refused(folder):
    # A message with a schema of no fields, whose endianness is 1.
    message = struct.pack("<I5H2x", 16, 10, 12, 4, 6, 8) + struct.pack("<iHBxI", 12, 4, 1, 12)
    schema = struct.pack("<4H", 8, 12, 4, 8) + struct.pack("<iH2xII", 8, 1, 4, 0)
    (folder / "a.arrows").write_bytes(struct.pack("<iI", -1, 56) + message + schema + bytes(4))
    assert pa.ipc.open_stream(folder / "a.arrows").schema.names == []
    folder.refuses("compress a.arrows", "big-endian")


def test_a_stream_of_arrow_0_14_is_read(folder):
    old = pa.ipc.IpcWriteOptions(use_legacy_format=True, metadata_version=pa.ipc.MetadataVersion.V4)
    write_arrow(folder / "a.arrows", [pa.record_batch({"c": words(0, 3)})], options=old)
    check_round_trip(folder, "a.arrows", "pyarrow")


def test_rows_are_counted_by_row_group(folder):
    pq.write_table(pa.table({"c": range(6)}), folder / "a.parquet")
    # In Thrift, the file's count comes first, and the row group's last.
    replace_bytes(folder / "a.parquet", b"\x16\x0c\x19\x1c", b"\x16\x00\x19\x1c")
    assert pq.read_metadata(folder / "a.parquet").num_rows == 0
    assert read_pyarrow(folder.round_trip("a.parquet", "b.parquet")).num_rows == 6

    for claimed in (0, 5, 7):
        pq.write_table(pa.table({"c": range(6)}), folder / "a.parquet")
        replace_bytes(folder / "a.parquet", b"\x16\x0c\x26", bytes([0x16, 2 * claimed, 0x26]), -1)
        assert pq.read_metadata(folder / "a.parquet").row_group(0).num_rows == claimed
        for command in ("compress a.parquet", "verify a.parquet a.wf"):
            folder.refuses(command, "damaged", f"{claimed} rows")


def test_nothing_after_the_end_of_a_table_is_ignored(folder):
    def written(name, **columns):
        write_arrow(folder / name, [pa.record_batch(columns)])
        return (folder / name).read_bytes()

    first, second = written("1.arrows", c=words(0, 2)), written("2.arrows", c=words(5, 3))
    (folder / "a.arrows").write_bytes(first + second + bytes(16))
    found = read_pyarrow(folder.round_trip("a.arrows", "b.arrow"))
    assert found["c"].to_pylist() == [f"word {n}" for n in (0, 1, 5, 6, 7)]

    write_arrow(folder / "empty.arrow", [], pa.schema({"c": pa.int64()}))
    for data, cause in [
        (first + written("3.arrows", d=[1]), "another schema"),
        (first + b"more", "more follows"),
        (first[:-6], "cut short"),
        (written("4.arrow", c=[1]) * 2, "several files"),
        (written("4.arrow", c=[1]) + (folder / "empty.arrow").read_bytes(), "several files"),
    ]:
        (folder / "a.arrows").write_bytes(data)
        folder.refuses("compress a.arrows", cause)


@pytest.mark.parametrize("last", [[4, 5, 6], [4], []], ids=len)
def test_parquet_files_in_a_row_are_refused(folder, last):
    with (folder / "a.parquet").open("wb") as file:
        for rows in ([1, 2, 3], last):
            pq.write_table(pa.table({"c": pa.array(rows, pa.int64())}), folder / "part.parquet")
            file.write((folder / "part.parquet").read_bytes())
    folder.refuses("compress a.parquet", "several files")


def test_a_page_that_fails_its_checksum_is_refused(folder):
    options = dict(write_page_checksum=True, compression="none", write_statistics=False)
    pq.write_table(pa.table({"c": ["intact"]}), folder / "a.parquet", **options)
    replace_bytes(folder / "a.parquet", b"intact", b"intacu")
    folder.refuses("compress a.parquet", '"c"', "checksum")


@pytest.mark.parametrize("version", ["1.0", "2.0"])
def test_strings_whose_lengths_are_deltas_are_read(folder, version):
    texts = [None] * 300 + [None if n % 7 == 0 else "ab" * (n * n % 23) for n in range(700)]
    table = pa.table({"lengths": texts, "prefixes": texts, "lists": [[it, it] for it in texts]})
    encodings = dict.fromkeys(["prefixes", "lists.list.element"], "DELTA_BYTE_ARRAY")
    pq.write_table(
        table,
        folder / "a.parquet",
        use_dictionary=False,
        column_encoding=encodings | {"lengths": "DELTA_LENGTH_BYTE_ARRAY"},
        data_page_version=version,
        data_page_size=1,
        write_batch_size=260,
    )
    assert read_pyarrow(folder.round_trip("a.parquet", "b.arrow")).to_pydict() == table.to_pydict()


def test_no_flipped_byte_is_a_panic(folder):
    table = pa.table({"c": words(0, 3), "l": [[1], None, [2, 3]]})
    pq.write_table(table, folder / "a.parquet", compression="none")
    write_arrow(folder / "a.arrow", table.to_batches())
    for name in ("a.parquet", "a.arrow"):
        intact = (folder / name).read_bytes()
        for at in range(0, len(intact), 13):
            (folder / name).write_bytes(intact[:at] + bytes([intact[at] ^ 0x81]) + intact[at + 1 :])
            folder.run(f"compress {name} -o a.wf --force", statuses=[0, 1])


# Types


DUCKDB_VALUES = {
    "UUID": "'0193a1b2-0000-7000-8000-0123456789ab'::uuid",
    "JSON": "'{\"a\": 1}'::json",
    "INTERVAL": "interval '14 months 3 days 1 second'",
    "TIME WITH TIME ZONE": "'12:00:00+00'::timetz",
    "VARIANT": "42::variant",
    "GEOMETRY('OGC:CRS83')": "'POINT(1 2)'::geometry('OGC:CRS83')",
}


def write_duckdb(path, columns):
    duckdb.sql(f"copy (select {columns}) to '{path}' (geoparquet_version 'V2')")


@pytest.mark.parametrize("name", DUCKDB_VALUES)
def test_logical_types_come_back_at_any_depth(folder, name):
    value = DUCKDB_VALUES[name]
    nested = "" if name == "VARIANT" else f", [{{'x': {value}}}] deep, map {{1: {value}}} by_key"
    write_duckdb(folder / "a.parquet", f"1 id, {value} c{nested}")
    check_round_trip(folder, "a.parquet", "pyarrow duckdb")
    folder.run("decompress a.wf -o c.parquet --column c --column id")
    assert read_duckdb(folder / "c.parquet")[0] == [("c", name), ("id", "INTEGER")]


@pytest.mark.parametrize("name", ["UUID", "JSON", "VARIANT", "GEOMETRY('OGC:CRS83')"])
def test_extension_types_carry_logical_types_through_arrow(folder, name):
    write_duckdb(folder / "a.parquet", f"{DUCKDB_VALUES[name]} c")
    found = read_pyarrow(folder.round_trip("a.parquet", "b.arrow"))
    assert found.schema.types == read_pyarrow(folder / "a.parquet").schema.types
    assert read_duckdb(folder.round_trip("b.arrow", "c.parquet")) == read_duckdb(
        folder / "a.parquet"
    )


@pytest.mark.parametrize("name", ["INTERVAL", "TIME WITH TIME ZONE"])
def test_verify_sees_a_lost_logical_type(folder, name):
    write_duckdb(folder / "a.parquet", f"{DUCKDB_VALUES[name]} c")
    folder.compress(folder.round_trip("a.parquet", "b.arrow").name)
    folder.refuses("verify a.parquet a.wf", '"c"', "Parquet types")


def times():
    paris = pa.timestamp("s", "Europe/Paris")
    return pa.table(
        {
            "struct": pa.array([{"d": datetime.date(2020, 2, 29)}], pa.struct({"d": pa.date64()})),
            "seconds": pa.array([[1, None]], pa.list_(pa.timestamp("s"))),
            "zoned": pa.array([[-7]], pa.list_(paris)),
            "map": pa.array([[(1, 86_399)]], pa.map_(paris, pa.time32("s"))),
        }
    )


def test_times_below_the_top_level_stay_times(folder):
    pq.write_table(times(), folder / "a.parquet")
    check_round_trip(folder, "a.parquet")
    assert (
        read_pyarrow(folder.round_trip("a.parquet", "b.arrow")).schema.types == times().schema.types
    )
    write_arrow(folder / "a.arrow", times().to_batches())
    found = folder.round_trip("a.arrow", "c.parquet")
    assert_read_alike(found, folder / "a.parquet", "duckdb pandas polars")


def test_the_ends_of_time_have_names(folder):
    rows = "('2020-01-01', '12:00'), ('infinity', '24:00'), ('-infinity', '0:00')"
    write_duckdb(
        folder / "a.parquet", f"d::date d, d::timestamp s, t::time t from (values {rows}) v(d, t)"
    )
    folder.compress("a.parquet")
    answer = folder.run("query a.wf --min d --max d --max s --max t")
    assert answer["min"] == {"d": "-Infinity"}
    assert answer["max"] == {"d": "Infinity", "s": "Infinity", "t": "24:00:00"}
    for condition in ("d<infinity", "s>-Infinity", "t<24:00:00"):
        assert folder.run(f"query a.wf --where {condition}")["count"] == 2


def test_physical_types_come_back(folder):
    far = [datetime.datetime(1, 1, 1), None, datetime.datetime(9999, 12, 31)]
    cents = [decimal.Decimal("-1.28"), None, decimal.Decimal("999.99")]
    table = pa.table({"far": far, "near": pa.array([-1, 0, 1], "timestamp[ns]"), "cents": cents})
    for store_schema in (True, False):
        options = dict(use_deprecated_int96_timestamps=True, store_schema=store_schema)
        pq.write_table(table, folder / "a.parquet", **options)
        check_round_trip(folder, "a.parquet", "pyarrow duckdb")
        assert pq.ParquetFile(folder / "back.parquet").schema.column(0).physical_type == "INT96"


def test_the_wide_integers_of_polars_come_back_as_parquet(folder):
    wide = pl.Series([1, None, -(2**100)], dtype=pl.Int128)
    frame = pl.DataFrame({"n": [1, 2, 3], "wide": wide, "list": wide.reshape((3, 1))})
    frame.write_parquet(folder / "a.parquet")
    check_round_trip(folder, "a.parquet", "polars duckdb")
    folder.run("decompress a.wf -o b.parquet --column wide --column n")
    assert read_polars(folder / "b.parquet").equals(frame.select("wide", "n"))
    folder.refuses("decompress a.wf -o b.arrow", '"wide"', "128-bit", ".parquet")
    folder.run("decompress a.wf -o b.arrow --column n")
    frame.write_ipc(folder / "a.arrow")
    folder.refuses("compress a.arrow", '"wide"', "128-bit", "Parquet")


@pytest.mark.parametrize(
    "column",
    [
        pa.array([[(1, 2, 3)]], pa.list_(pa.month_day_nano_interval())),
        pa.array([{}], pa.struct([])),
        pa.array([decimal.Decimal("1e2")], pa.decimal128(3, -2)),
        pa.UnionArray.from_sparse(pa.array([0], pa.int8()), [pa.array([1])]),
        pa.DictionaryArray.from_arrays([1], [30, 10], ordered=True),
        pa.DictionaryArray.from_arrays([1], [30, 10]),
        pa.RunEndEncodedArray.from_arrays([1], [7]),
        pa.array([[2**62]], pa.list_(pa.timestamp("s"))),
    ],
    ids=lambda column: str(column.type),
)
def test_what_parquet_cannot_hold_names_the_column_and_the_way_out(folder, column):
    write_arrow(folder / "a.arrow", [pa.record_batch({"fine": [1], "odd": column})])
    check_round_trip(folder, "a.arrow", "pyarrow")
    folder.refuses("decompress a.wf -o b.parquet", '"odd"', ".arrow")


# Categories


@pytest.mark.parametrize("source", ["a.parquet", "a.feather"])
@pytest.mark.parametrize("output", ["b.parquet", "b.feather"])
def test_categories_keep_their_order_and_those_not_used(folder, source, output):
    frame = pd.DataFrame(
        {
            "level": pd.Categorical(["high", "low", "mid"], LEVELS, ordered=True),
            "unordered": pd.Categorical(["top", None, "mid"], LEVELS),
            "missing": pd.Categorical([None] * 3, LEVELS),
        }
    )
    (frame.to_parquet if source == "a.parquet" else frame.to_feather)(folder / source)
    found = folder.round_trip(source, output)
    # Polars does not open the Feather files of pandas that have a missing category.
    assert_read_alike(found, folder / source, "duckdb pandas")
    assert list(categories(read_pyarrow(found)).values()) == [list(map(repr, LEVELS))] * 3
    assert read_polars(found)["unordered"].to_list() == ["top", None, "mid"]
    assert read_pandas(found)["level"].max() == "high"


def test_categories_that_are_not_text(folder):
    flags, sizes = pd.Categorical([True, False]), pd.Categorical([3, 1], [5, 3, 1], ordered=True)
    frame = pd.DataFrame({"flag": flags, "size": sizes})
    frame.to_parquet(folder / "a.parquet")
    frame.to_feather(folder / "a.feather")
    check_round_trip(folder, "a.parquet")
    assert_read_alike(folder.round_trip("a.parquet", "b.feather"), folder / "a.parquet")
    check_round_trip(folder, "a.feather", "pyarrow pandas")


def test_categories_without_rows_need_arrow(folder):
    write_arrow(folder / "a.arrow", [pa.record_batch({"c": words(0, 3)[:0]})])
    check_round_trip(folder, "a.arrow", "pyarrow")
    folder.refuses("decompress a.wf -o b.parquet", '"c"', "without rows", ".arrow")


@pytest.mark.parametrize("count", [128, 300, 70_000])
def test_categories_of_every_key_width(folder, count):
    column = words(0, count, pa.int8() if count == 128 else pa.int32()).take(
        [count - 1, None, 5] * 400
    )
    pq.write_table(pa.table({"c": column}), folder / "a.parquet")
    check_round_trip(folder, "a.parquet", "pyarrow duckdb polars")


def test_categories_that_outgrow_their_page(folder):
    # With a second dictionary in one row group, PyArrow goes on with plain values.
    chunks = [words(0, 4).take([2, None]), words(3, 3).take([2, None, 0])]
    pq.write_table(pa.table({"c": pa.chunked_array(chunks)}), folder / "a.parquet")
    check_round_trip(folder, "a.parquet")


def test_the_enums_and_categoricals_of_polars(folder):
    rows = ["high", "low", None, "high"]
    frame = pl.DataFrame({"e": rows, "c": rows}, {"e": pl.Enum(LEVELS), "c": pl.Categorical})
    frame.write_parquet(folder / "a.parquet", row_group_size=2)
    frame.write_ipc(folder / "a.arrow")
    for source in ("a.parquet", "a.arrow"):
        for output in ("b.parquet", "b.arrow", "b.arrows"):
            assert_read_alike(folder.round_trip(source, output), folder / source, "polars")


def test_a_dictionary_that_batches_share_is_stored_once(folder):
    rng = np.random.default_rng(0)
    names = [f"{n:x}" for n in rng.permutation(1 << 20)[:100_000]]
    frame = pd.DataFrame(
        {"c": pd.Categorical.from_codes(rng.integers(0, len(names), 400_000), names)}
    )
    frame.to_feather(folder / "a.feather", chunksize=16_000)
    report = folder.compress("a.feather")
    assert report["file_bytes"] < (folder / "a.feather").stat().st_size
    assert report["raw_bytes"] == pytest.approx(pa.Table.from_pandas(frame).nbytes, rel=0.02)
    folder.run("decompress a.wf -o b.feather")
    assert_read_alike(folder / "b.feather", folder / "a.feather", "pandas")


@pytest.mark.parametrize("nested", [False, True])
@pytest.mark.parametrize("firsts", [(0, 0, 0), (0, 100, 200)], ids=["growing", "replaced"])
def test_every_reader_opens_merged_dictionaries(folder, firsts, nested):
    columns = [words(first, count) for first, count in zip(firsts, (60, 80, 100))]
    if nested:
        columns = [pa.StructArray.from_arrays([column], ["inner"]) for column in columns]
    options = pa.ipc.IpcWriteOptions(emit_dictionary_deltas=True)
    write_arrow(
        folder / "a.arrows", [pa.record_batch({"c": it}) for it in columns], options=options
    )
    found, expected = folder.round_trip("a.arrows", "b.feather"), read_pyarrow(folder / "a.arrows")
    assert_same_values(read_pyarrow(found), expected)
    assert categories(read_pyarrow(found)) == categories(expected)
    rows = expected["c"].to_pylist()
    assert read_polars(found)["c"].to_list() == read_pandas(found)["c"].tolist() == rows


def test_nested_categories_are_merged(folder):
    def batch(first):
        values = pa.ListArray.from_arrays([0, 1, 3], words(first, 3))
        return pa.record_batch({"c": pa.DictionaryArray.from_arrays([1, None, 0], values)})

    write_arrow(folder / "a.arrows", [batch(0), batch(1), batch(0)])
    assert_same_values(
        read_pyarrow(folder.round_trip("a.arrows", "b.arrow")), read_pyarrow(folder / "a.arrows")
    )


def test_verify_sees_other_categories(folder):
    def write(levels, ordered):
        column = pd.Categorical(["high", "low"], levels, ordered=ordered)
        write_arrow(folder / "a.arrow", [pa.record_batch({"c": column})])

    write(LEVELS, True)
    folder.compress("a.arrow")
    for levels, ordered in [(LEVELS[::-1], True), (LEVELS[:3], True), (LEVELS, False)]:
        write(levels, ordered)
        folder.refuses("verify a.arrow a.wf", '"c"', "categories")


# Metadata


def write_with_metadata(path, of_batches):
    batch = pa.record_batch({"c": words(0, 3), "n": [1, 2, 3]})
    with pa.ipc.new_file(path, batch.schema, metadata={"of": "footer"}) as writer:
        for length in (2, 0, 3):
            metadata = {"rows": str(length)} if of_batches else None
            writer.write_batch(batch.slice(0, length), custom_metadata=metadata)


def assert_has_metadata(path):
    file = pa.ipc.open_file(path)
    batches = [file.get_batch_with_custom_metadata(idx) for idx in range(file.num_record_batches)]
    found = [(batch.num_rows, metadata[b"rows"]) for batch, metadata in batches]
    assert (file.metadata, found) == ({b"of": b"footer"}, [(2, b"2"), (0, b"0"), (3, b"3")])


def test_the_metadata_of_a_footer_and_of_batches_is_kept(folder):
    write_with_metadata(folder / "a.arrow", of_batches=True)
    check_round_trip(folder, "a.arrow")
    assert_has_metadata(folder / "back.arrow")
    folder.round_trip("a.arrow", "b.arrows")
    assert_has_metadata(folder.round_trip("b.arrows", "c.arrow"))
    folder.refuses("decompress a.wf -o b.parquet", "batches", ".arrow")

    write_with_metadata(folder / "a.arrow", of_batches=False)
    assert pq.read_metadata(folder.round_trip("a.arrow", "b.parquet")).metadata[b"of"] == b"footer"
    folder.refuses("verify back.arrow a.wf", "footer or batches")


@pytest.mark.parametrize("of_field", [False, True])
def test_metadata_that_is_not_text_is_refused_as_such(folder, of_field):
    metadata = {b"key": b"\xff\x00"}
    field = pa.field("c", pa.int64(), metadata=metadata if of_field else None)
    table = pa.table([[1]], pa.schema([field], None if of_field else metadata))
    pq.write_table(table, folder / "a.parquet")
    for name in ("a.parquet", "a.arrow", "a.arrows"):
        if name != "a.parquet":
            write_arrow(folder / name, table.to_batches())
        folder.refuses(f"compress {name}", "not UTF-8")


@pytest.mark.parametrize("place", ["schema", "field", "footer"])
def test_a_key_with_two_values_is_refused(folder, place):
    of = {place: pa.KeyValueMetadata([("k", "1"), ("k", "2")])}
    item = pa.field("item", pa.int64(), metadata=of.get("field"))
    schema = pa.schema({"c": pa.list_(item)}, of.get("schema"))
    write_arrow(folder / "a.arrow", [], schema, metadata=of.get("footer"))
    folder.refuses("compress a.arrow", 'several values for "k"')
    if place != "footer":
        pq.write_table(schema.empty_table(), folder / "a.parquet")
        check_round_trip(folder, "a.parquet", "pyarrow")
        folder.refuses("decompress a.wf -o b.arrow", 'several values for "k"', ".parquet")


@pytest.mark.parametrize("columns", [{}, {"c": pd.Series([], dtype="int8")}], ids=len)
def test_an_empty_frame_comes_back(folder, columns):
    pd.DataFrame(columns).to_parquet(folder / "a.parquet")
    pd.DataFrame(columns).to_feather(folder / "a.feather")
    for source in ("a.parquet", "a.feather"):
        for output in ("b.parquet", "b.feather"):
            assert_read_alike(folder.round_trip(source, output), folder / source, "pyarrow pandas")


def test_frozen_tables_keep_what_their_files_said(folder, root):
    folder.run(f"decompress {root}/tests/frozen/table-parquet-types.wf -o b.parquet")
    types, rows = read_duckdb(folder / "b.parquet")
    assert [name for _, name in types] == list(DUCKDB_VALUES)
    assert (
        rows
        == duckdb.sql(f"select {'::varchar, '.join(DUCKDB_VALUES.values())}::varchar").fetchall()
    )
    folder.run(f"decompress {root}/tests/frozen/table-arrow-metadata.wf -o b.arrow")
    assert_has_metadata(folder / "b.arrow")


# Memory


def test_a_wide_table_fits_in_little_memory(folder):
    column = pa.array(range(100))
    table = pa.table({f"c{idx}": column for idx in range(20_000)})
    write_arrow(folder / "a.arrow", table.to_batches())
    folder.run("compress a.arrow -o a.wf", memory_kib=ONE_GIB)
    folder.run("decompress a.wf -o b.parquet", memory_kib=ONE_GIB)
    folder.run("verify b.parquet a.wf", memory_kib=ONE_GIB)
    assert read_pyarrow(folder / "b.parquet").equals(table)


def test_the_memory_limit_holds_for_inputs(folder):
    one_list = pa.table({"c": pa.ListArray.from_arrays([0, 1 << 20], np.zeros(1 << 20, np.int64))})
    pq.write_table(one_list, folder / "list.parquet")
    pq.write_table(pa.table({"c": ["a" * (8 << 20)]}), folder / "text.parquet", compression="zstd")
    zstd = pa.ipc.IpcWriteOptions(compression="zstd")
    write_arrow(folder / "list.arrow", one_list.to_batches(), options=zstd)
    pq.write_table(
        pa.table({"c": [dict.fromkeys(map(str, range(99)), 1)]}), folder / "wide.parquet"
    )
    texts = pa.array([f"{n:1000000}" for n in range(8)])
    growing = [
        pa.record_batch({"c": pa.DictionaryArray.from_arrays([n], texts[: n + 1])})
        for n in range(8)
    ]
    write_arrow(
        folder / "deltas.arrows",
        growing,
        options=pa.ipc.IpcWriteOptions(emit_dictionary_deltas=True),
    )
    for name in ("list.parquet", "text.parquet", "wide.parquet", "list.arrow", "deltas.arrows"):
        folder.refuses(f"compress {name} --max-memory 4MiB", "--max-memory raises")

    # Many small rows are read a few at a time.
    pq.write_table(pa.table({"c": np.zeros(1 << 20, np.int64)}), folder / "rows.parquet")
    folder.run("compress rows.parquet -o a.wf --max-memory 1MiB")
    assert folder.run("verify rows.parquet a.wf --max-memory 1MiB")["rows"] == 1 << 20


def test_long_values_that_lie_together_stay_within_the_limit(folder):
    keys = (np.arange(1 << 16) < 1100).astype(np.int32)
    column = pa.DictionaryArray.from_arrays(keys, ["", "x" * 10**6])
    options = dict(store_schema=False, compression="zstd", write_statistics=False)
    pq.write_table(pa.table({"c": column}), folder / "a.parquet", **options)
    folder.run("compress a.parquet -o a.wf --max-memory 64MiB", memory_kib=ONE_GIB)
    assert folder.run("info a.wf")["entries"][0]["rows"] == len(keys)

    lists = pa.ListArray.from_arrays(np.arange(len(keys) + 1).clip(0, 1) * 1100, column[:1100])
    pq.write_table(pa.table({"c": lists}), folder / "b.parquet", **options)
    assert "--max-memory raises" in folder.run(
        "compress b.parquet --max-memory 64MiB", [1], ONE_GIB
    )
