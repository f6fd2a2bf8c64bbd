"""Things that are like arrays: each is stored exactly, or refused with the way to store it."""

import array
from collections import UserDict, deque, namedtuple

import numpy as np
import pytest
from support import assert_same_bits

import warpfuse

pd = pytest.importorskip("pandas")
xr = pytest.importorskip("xarray")

ID = 1234567890123456789
TABLE = pd.DataFrame({"id": [ID, 2], "x": [0.5, 1.5]})
LABELLED = xr.DataArray([0.5, 1.5], coords={"t": [10, 20]})
MASKED = np.ma.masked_less([1.0, -1.0], 0)


class Lazy:
    """Has only `__array__` and these attributes, as the datasets of file formats do."""

    def __init__(self, values, **attributes):
        self.values = values
        vars(self).update(attributes)

    def __array__(self, dtype=None, copy=None):
        return self.values


class Quantity(np.ndarray):
    unit = "km"


LOSSY = {
    "frame": (TABLE, "dict of its columns"),
    "frame of one type": (TABLE[["x"]], "names"),
    "series": (TABLE.set_index("id").x, "to_numpy"),
    "nullable series": (pd.Series([ID, None], dtype="Int64"), "to_numpy"),
    "nullable array": (pd.array([ID, None], dtype="Int64"), "to_numpy"),
    "categories": (pd.Categorical([3, 1], [3, 2, 1]), "types"),
    "data array": (LABELLED, "coordinates"),
    "variable": (LABELLED.variable, "names"),
    "dataset": (xr.Dataset({"a": LABELLED}), "to_zarr"),
    "dataset of coordinates": (xr.Dataset(coords={"t": [1]}), "to_zarr"),
    "masked": (MASKED, "filled"),
    "lazily masked": (Lazy(MASKED), "filled"),
    "list of masked": ([MASKED, MASKED], "filled"),
    "list with a masked value": ([1.0, np.ma.masked], "filled"),
    "list of series": ([TABLE.x, TABLE.x], "to_numpy"),
    "nulls": (Lazy(np.array([1, np.nan]), null_count=1), "nulls"),
    "units": (np.ones(2).view(Quantity), "units"),
    "named tuple": (namedtuple("Point", "x y")(1.0, 2.0), "dict of its fields"),
    "id and float": ([ID, 0.5], "no type in common"),
    "rows": (deque([(1, 0.5), (-ID, 1.5)]), "no type in common"),
    "both signs": ([2**63 + 1, -1], "no type in common"),
    "arrays of two types": ([np.array([ID]), np.float32([1])], "no type in common"),
    "huge": ([2**64], "no type in common"),
    "huge scalar": (2**64, "64 bits"),
    "none": ([1.0, None], "not supported"),
}


@pytest.mark.parametrize(("values", "way"), LOSSY.values(), ids=LOSSY)
def test_what_would_lose_something_is_refused(tmp_path, values, way):
    for call in (
        lambda: warpfuse.compress(values),
        lambda: warpfuse.save(tmp_path / "a.wf", values),
        lambda: warpfuse.save(tmp_path / "a.wf", {"a": values}),
    ):
        with pytest.raises(TypeError, match=way):
            call()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([ID, -1], np.int64([ID, -1])),
        ([2**64 - 1], np.uint64([2**64 - 1])),
        ([[1, 0.1], (2**53, 2)], np.float64([[1, 0.1], [2**53, 2]])),
        ([np.int8([1]), np.float32([0.1])], np.float32([[1], [0.1]])),
        (range(3), np.arange(3)),
        ([], np.float64([])),
        (array.array("h", [1, 2]), np.int16([1, 2])),
        (memoryview(np.eye(2)), np.eye(2)),
        (Lazy(np.float32([1, 2]), null_count=0), np.float32([1, 2])),
        (np.eye(2).view(np.matrix), np.eye(2)),
    ],
)
def test_what_loses_nothing_is_taken(values, expected):
    assert_same_bits(warpfuse.decompress(warpfuse.compress(values)), expected)


def test_the_way_that_is_named_for_a_frame_is_exact(tmp_path):
    warpfuse.save(tmp_path / "a.wf", {name: TABLE[name].to_numpy() for name in TABLE})
    assert pd.DataFrame(warpfuse.load(tmp_path / "a.wf")).equals(TABLE)


def test_a_mapping_may_offer_its_keys_as_attributes(tmp_path):
    batch = UserDict(mask=np.array([True, False]))
    batch.mask = batch["mask"]
    warpfuse.save(tmp_path / "a.wf", batch)
    assert_same_bits(warpfuse.load(tmp_path / "a.wf", "mask"), batch.mask)


def test_a_dask_array_is_taken_unless_it_is_masked():
    da = pytest.importorskip("dask.array")
    assert warpfuse.compress(da.ones(3)) == warpfuse.compress(np.ones(3))
    with pytest.raises(TypeError, match="mask"):
        warpfuse.compress(da.ma.masked_less(da.ones(3), 2))
