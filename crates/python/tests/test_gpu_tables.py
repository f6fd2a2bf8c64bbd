"""Tables that a real GPU filters and decodes, against DuckDB and the CPU."""

import pytest

import warpfuse

torch = pytest.importorskip("torch", reason="needs a GPU, and PyTorch")
pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
pa = pytest.importorskip("pyarrow", reason="needs PyArrow")
pytest.importorskip("duckdb", reason="needs DuckDB")

from conditions import assert_rows_of_duckdb, flights


@pytest.fixture(scope="module")
def table():
    return flights()


def test_random_conditions_give_the_rows_of_duckdb(table, tmp_path):
    # Each condition compiles a kernel.
    assert_rows_of_duckdb(table, tmp_path / "a.wf", range(40), "cuda")


@pytest.mark.parametrize("rows", [None, slice(9000, 21000), [27003, 5, 5, 12000]])
def test_every_column_has_the_values_of_the_cpu(table, tmp_path, rows):
    path = tmp_path / "a.wf"
    warpfuse.write_table(path, table, row_group_rows=10_000)
    found, expected = (warpfuse.read_table(path, rows=rows, device=it) for it in ("cuda", "cpu"))
    assert pa.table(found).equals(pa.table(expected))


def test_both_devices_write_the_same_file(table, tmp_path):
    for device in ("cuda", "cpu"):
        warpfuse.write_table(tmp_path / device, table, row_group_rows=10_000, device=device)
    assert (tmp_path / "cuda").read_bytes() == (tmp_path / "cpu").read_bytes()
