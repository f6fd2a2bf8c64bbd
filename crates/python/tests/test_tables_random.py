"""Seeded tables of random nested types come back from Arrow and Parquet files."""

import decimal
import itertools
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from tables import (
    Folder,
    assert_read_alike,
    assert_same_table,
    assert_same_values,
    categories,
    read_pyarrow,
    write_arrow,
)

SEEDS = range(30)
WORDS = ["", "é", "low", "mid", "high", "a text past twelve bytes"]


def whole(low, high):
    return lambda rng: rng.choice([low, high, rng.randint(low, high)])


def digits(count, scale):
    units = whole(1 - 10**count, 10**count - 1)
    return lambda rng: decimal.Decimal(f"{units(rng)}e-{scale}")


def word(rng):
    return rng.choice(WORDS)


TEXTS = [(ty, word) for ty in (pa.string(), pa.large_string(), pa.binary())]
LEAVES = [
    *TEXTS,
    (pa.binary(3), lambda rng: rng.randbytes(3)),
    (pa.bool_(), lambda rng: rng.random() < 0.5),
    (pa.int8(), whole(-128, 127)),
    (pa.uint32(), whole(0, 2**32 - 1)),
    (pa.int64(), whole(-(2**63), 2**63 - 1)),
    (pa.uint64(), whole(0, 2**64 - 1)),
    (pa.float32(), lambda rng: rng.choice([0.1, -0.0, float("nan"), float("inf")])),
    (pa.float64(), lambda rng: rng.random()),
    (pa.decimal32(5, 2), digits(5, 2)),
    (pa.decimal128(15, 2), digits(15, 2)),
    (pa.decimal128(38, 5), digits(38, 5)),
    (pa.decimal256(50, 0), digits(50, 0)),
    (pa.date32(), whole(-9999, 9999)),
    (pa.date64(), lambda rng: 86_400_000 * rng.randint(-9999, 9999)),
    (pa.time32("s"), whole(0, 86_399)),
    (pa.time64("us"), whole(0, 10**10)),
    (pa.duration("ms"), whole(-(10**9), 10**9)),
    (pa.timestamp("s"), whole(-(10**9), 10**9)),
    (pa.timestamp("s", "Europe/Paris"), whole(0, 10**9)),
    (pa.timestamp("us", "Asia/Tokyo"), whole(0, 10**15)),
]


class Maker:
    """Picks types. Each comes with a function that makes an array of any length."""

    def __init__(self, seed, for_parquet):
        self.rng, self.for_parquet = random.Random(seed), for_parquet

    def batches(self):
        makers = {f"c{idx}": self.any(depth=3) for idx in range(4)}
        lengths = [self.rng.randint(1, 40) for _ in range(3)]
        # The slices start inside their buffers.
        return [
            pa.record_batch({name: make(length + 3) for name, make in makers.items()}).slice(3)
            for length in lengths
        ]

    def any(self, depth):
        kinds = [self.leaf, self.dictionary]
        if depth:
            kinds += [self.struct, self.list, self.fixed_list, self.map]
        if depth and not self.for_parquet:
            kinds += [self.union, self.list_view, self.view, self.runs, self.nulls]
        return self.rng.choice(kinds)(depth - 1)

    def view(self, _):
        texts = self.rng.choice([pa.string_view(), pa.binary_view()])
        return lambda n: pa.array([self.rng.choice([None, *WORDS]) for _ in range(n)], texts)

    def nulls(self, _):
        return pa.nulls

    def runs(self, depth):
        values = self.leaf(depth)

        def make(n):
            ends = sorted({n, self.rng.randint(0, n)} - {0})
            return pa.RunEndEncodedArray.from_arrays(pa.array(ends, pa.int32()), values(len(ends)))

        return make

    def mask(self, length):
        return pa.array([self.rng.random() < 0.2 for _ in range(length)], pa.bool_())

    def offsets(self, length, ty=None):
        ends = [0]
        for _ in range(length):
            ends.append(ends[-1] + self.rng.randint(0, 3))
        return pa.array(ends, ty or pa.int32()), ends[-1]

    def leaf(self, _):
        ty, value = self.rng.choice(LEAVES)
        return lambda n: pa.array(
            [None if self.rng.random() < 0.2 else value(self.rng) for _ in range(n)], ty
        )

    def dictionary(self, _):
        """Its batches have the same categories, or else unordered ones of their own."""
        is_text = self.for_parquet or self.rng.random() < 0.7
        ty, value = self.rng.choice(TEXTS if is_text else LEAVES[3:9])
        keys = self.rng.choice([pa.int8(), pa.uint16(), pa.int32()])
        is_shared = self.rng.random() < 0.6
        is_ordered = is_shared and value is word and self.rng.random() < 0.5

        def pick():
            return pa.array(list(dict.fromkeys(value(self.rng) for _ in range(5))), ty)

        def make(n):
            values = shared if is_shared else pick()
            rows = [self.rng.choice([None, *range(len(values))]) for _ in range(n)]
            return pa.DictionaryArray.from_arrays(pa.array(rows, keys), values, ordered=is_ordered)

        shared = pick()
        return make

    def struct(self, depth):
        a, b = self.any(depth), self.any(depth)
        return lambda n: pa.StructArray.from_arrays([a(n), b(n)], ["a", "b"], mask=self.mask(n))

    def list(self, depth):
        items = self.any(depth)
        kind, ty = self.rng.choice([(pa.ListArray, pa.int32()), (pa.LargeListArray, pa.int64())])

        def make(n):
            offsets, end = self.offsets(n, ty)
            return kind.from_arrays(offsets, items(end), mask=self.nulls_among_empty(offsets))

        return make

    def map(self, depth):
        items = self.any(depth)

        def make(n):
            offsets, end = self.offsets(n)
            keys, mask = pa.array(range(end), pa.int32()), self.nulls_among_empty(offsets)
            return pa.MapArray.from_arrays(offsets, keys, items(end), mask=mask)

        return make

    def nulls_among_empty(self, offsets):
        """PyArrow's Parquet writer refuses a null list that has items."""
        ends = offsets.to_pylist()
        are_null = [a == b and self.rng.random() < 0.5 for a, b in itertools.pairwise(ends)]
        return pa.array(are_null, pa.bool_())

    def fixed_list(self, depth):
        items = self.any(depth)
        return lambda n: pa.FixedSizeListArray.from_arrays(items(2 * n), 2)

    def list_view(self, depth):
        items = self.any(depth)

        def make(n):
            starts = pa.array([self.rng.randint(0, 3) for _ in range(n)], pa.int32())
            sizes = pa.array([2] * n, pa.int32())
            return pa.ListViewArray.from_arrays(starts, sizes, items(5), mask=self.mask(n))

        return make

    def union(self, depth):
        a, b = self.any(depth), self.any(depth)

        def make(n):
            ids = pa.array([self.rng.randint(0, 1) for _ in range(n)], pa.int8())
            return pa.UnionArray.from_sparse(ids, [a(n), b(n)])

        return make


@pytest.fixture
def folder(cli, tmp_path):
    return Folder(cli, tmp_path)


@pytest.mark.parametrize("seed", SEEDS)
def test_through_arrow(folder, seed):
    write_arrow(folder / "a.arrows", Maker(seed, for_parquet=False).batches())
    expected = read_pyarrow(folder / "a.arrows")
    for output in ("b.arrows", "b.arrow"):
        assert_same_table(read_pyarrow(folder.round_trip("a.arrows", output)), expected)


@pytest.mark.parametrize("seed", SEEDS)
def test_through_parquet(folder, seed):
    batches = Maker(seed, for_parquet=True).batches()
    with pq.ParquetWriter(folder / "a.parquet", batches[0].schema) as writer:
        for batch in batches:
            writer.write(batch)
    found = folder.round_trip("a.parquet", "b.parquet")
    assert_read_alike(found, folder / "a.parquet", "pyarrow duckdb")

    # From Arrow, the file is one that PyArrow itself could have written.
    write_arrow(folder / "a.arrows", batches)
    found, expected = read_pyarrow(folder.round_trip("a.arrows", "c.parquet")), read_pyarrow(found)
    assert found.schema.types == expected.schema.types
    assert_same_values(found, expected)
    original = categories(pa.Table.from_batches(batches))
    assert categories(found) == {place: original[place] for place in categories(found)}
