"""The frozen stores and HDF5 files. Each has a group of arrays that warpfuse compressed, and a
group of the values that came back, stored without it."""

import pytest
from support import FROZEN, assert_same_bits

h5py = pytest.importorskip("h5py")
zarr = pytest.importorskip("zarr")

from warpfuse.hdf5 import FILTER_ID


@pytest.mark.parametrize(("name", "n_arrays"), [("filter-version-1", 15), ("filter-padding", 4)])
def test_an_hdf5_file_reads_as_it_did(name, n_arrays):
    with h5py.File(FROZEN / f"{name}.h5") as file:
        assert len(file["filtered"]) == len(file["expected"]) >= n_arrays
        for key, dataset in file["filtered"].items():
            assert dataset.id.get_create_plist().get_filter(0)[0] == FILTER_ID
            assert_same_bits(dataset[:], file["expected"][key][:])


def test_chunks_with_padding_are_frozen():
    with h5py.File(FROZEN / "filter-padding.h5") as file:
        for dataset in file["filtered"].values():
            _, chunk = dataset.id.read_direct_chunk(dataset.chunks)
            assert chunk.startswith(b"WFPD")


@pytest.mark.parametrize(
    ("name", "n_arrays"), [("zarr-first-version", 6), ("zarr-3", 7), ("zarr-2", 4)]
)
def test_a_zarr_store_reads_as_it_did(name, n_arrays):
    with zarr.storage.ZipStore(FROZEN / f"{name}.zip") as store:
        group = zarr.open_group(store, mode="r")
        arrays = dict(group["filtered"].arrays())
        assert len(arrays) == n_arrays
        for key, array in arrays.items():
            assert "'warpfuse'" in str(array.metadata.to_dict())
            assert_same_bits(array[:], group["expected"][key][:])
