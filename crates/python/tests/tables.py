"""Runs the command line on tables, and judges its output with other programs' readers."""

import json
import subprocess

import duckdb
import pandas as pd
import polars as pl
import polars.testing
import pyarrow as pa
import pyarrow.parquet as pq


class Folder:
    """A folder in which the command line runs."""

    def __init__(self, cli, path):
        self.cli, self.path = cli, path

    def __truediv__(self, name):
        return self.path / name

    def run(self, arguments, statuses=(0,), memory_kib="unlimited"):
        """Gives the JSON of a success, and the message of a failure."""
        capped = f'ulimit -v {memory_kib} && RAYON_NUM_THREADS=2 exec "$@" --device cpu --json'
        command = ["sh", "-c", capped, "sh", self.cli, *arguments.split()]
        done = subprocess.run(
            command, cwd=self.path, capture_output=True, text=True, timeout=300, check=False
        )
        assert done.returncode in statuses, done.stderr
        assert "panicked" not in done.stderr and "WARN" not in done.stderr
        return done.stderr if done.returncode else json.loads(done.stdout)

    def refuses(self, arguments, *causes):
        before = set(self.path.iterdir())
        message = self.run(arguments, statuses=[1])
        assert all(cause in message for cause in causes), message
        assert set(self.path.iterdir()) == before

    def compress(self, name):
        report = self.run(f"compress {name} -o a.wf --force")
        self.run(f"verify {name} a.wf")
        return report

    def round_trip(self, name, output):
        self.compress(name)
        self.run(f"decompress a.wf -o {output} --force")
        self.run(f"verify {output} a.wf")
        return self / output


def write_arrow(path, batches, schema=None, **options):
    """Writes the stream format if the name ends in `.arrows`."""
    new = pa.ipc.new_stream if path.suffix == ".arrows" else pa.ipc.new_file
    with new(path, schema or batches[0].schema, **options) as writer:
        for batch in batches:
            writer.write(batch)


def read_pyarrow(path):
    if path.suffix == ".parquet":
        # One row group at a time, since PyArrow cannot join those of a nested dictionary.
        file = pq.ParquetFile(path)
        groups = [file.read_row_group(idx) for idx in range(file.num_row_groups)]
        return pa.concat_tables(groups) if groups else file.read()
    return (pa.ipc.open_stream if path.suffix == ".arrows" else pa.ipc.open_file)(path).read_all()


def categories(table):
    """For each dictionary at any depth, its values in the order that they first appear."""

    def visit(array, place):
        if isinstance(array, pa.DictionaryArray):
            seen = found.setdefault(place, {})
            seen.update(dict.fromkeys(map(repr, array.dictionary.to_pylist())))
        elif isinstance(array, pa.StructArray | pa.UnionArray):
            for idx in range(array.type.num_fields):
                visit(array.field(idx), (*place, idx))
        elif array.type.num_fields:
            visit(array.values, (*place, 0))

    found = {}
    for idx, column in enumerate(table.columns):
        for chunk in column.chunks:
            visit(chunk, (idx,))
    return {place: list(values) for place, values in found.items() if values}


def assert_same_values(found, expected):
    assert (found.num_rows, found.num_columns) == (expected.num_rows, expected.num_columns)
    for ours, theirs in zip(found.columns, expected.columns):
        # A NaN is equal only as text, and dictionaries may be cut into other chunks.
        assert ours.equals(theirs) or repr(ours.to_pylist()) == repr(theirs.to_pylist())


def assert_same_table(found, expected):
    assert found.schema.equals(expected.schema, check_metadata=True), found.schema
    assert_same_values(found, expected)
    assert categories(found) == categories(expected)


def read_duckdb(path):
    """The name and type of each column, and the rows as text."""
    with duckdb.connect() as connection:
        table = connection.read_parquet(str(path))
        types = list(zip(table.columns, map(str, table.types)))
        return types, table.select("columns(*)::varchar").fetchall()


def read_pandas(path):
    return pd.read_parquet(path) if path.suffix == ".parquet" else pd.read_feather(path)


def read_polars(path):
    readers = {".parquet": pl.read_parquet, ".arrows": pl.read_ipc_stream}
    return readers.get(path.suffix, pl.read_ipc)(path)


def assert_read_alike(found, expected, readers="pyarrow duckdb pandas polars"):
    """Each of the readers makes the same of both files. DuckDB reads only Parquet."""
    are_parquet = found.suffix == expected.suffix == ".parquet"
    if "pyarrow" in readers:
        assert_same_table(read_pyarrow(found), read_pyarrow(expected))
    if "pyarrow" in readers and are_parquet:
        assert pq.read_metadata(found).metadata == pq.read_metadata(expected).metadata
    if "duckdb" in readers and are_parquet:
        assert read_duckdb(found) == read_duckdb(expected)
    if "pandas" in readers:
        pd.testing.assert_frame_equal(read_pandas(found), read_pandas(expected), check_exact=True)
    if "polars" in readers:
        polars.testing.assert_frame_equal(
            read_polars(found), read_polars(expected), check_exact=True
        )
