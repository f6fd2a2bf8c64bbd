"""Random SQL conditions over the flights table give DuckDB's rows."""

import pytest
from conditions import assert_rows_of_duckdb, flights


@pytest.fixture(scope="module")
def table():
    return flights()


@pytest.mark.parametrize(("first_seed", "row_group_rows"), [(0, 1500), (1000, 700), (2000, None)])
def test_random_conditions_give_the_rows_of_duckdb(table, tmp_path, first_seed, row_group_rows):
    seeds = range(first_seed, first_seed + 150)
    assert_rows_of_duckdb(table, tmp_path / "a.wf", seeds, "cpu", row_group_rows)
