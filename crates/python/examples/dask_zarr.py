#!/usr/bin/env python3
"""Writes a field to a Zarr store with a Dask cluster, reads it back and checks every value.

Needs `pip install 'warpfuse[zarr]' 'dask[array]' distributed`. By default it starts two worker
processes on this machine, each with less memory than the store takes even when compressed.
"""

import argparse
import sys
from contextlib import nullcontext
from typing import Any

import dask.array as da
import numpy as np
import zarr
from distributed import Client, LocalCluster
from numpy.typing import NDArray

CHUNK = (8, 512, 512)
BOUND = 1e-4
N_CHUNKS = 128
WORKER_MEMORY = 400_000_000


def simulate(block_id: tuple[int, ...]) -> NDArray[np.float32]:
    """Stands for your data: one chunk of noisy waves, which is the same each time it is made."""
    z, y, x = np.indices(CHUNK, np.float32, sparse=True)
    waves = np.sin((z + block_id[0] * CHUNK[0]) / 9) * np.cos(y / 40) + np.sin(x / 25)
    values: NDArray[np.float32] = np.random.default_rng(block_id).random(CHUNK, np.float32)
    values += waves
    return values


def make_field(n_chunks: int) -> Any:
    chunks = ((CHUNK[0],) * n_chunks, *CHUNK[1:])
    return da.map_blocks(simulate, chunks=chunks, meta=np.empty((0, 0, 0), np.float32))


def write(field: Any, store: str) -> None:
    """Each task writes whole chunks, so tasks need no lock, and one can safely be run again."""
    array = zarr.create_array(
        store,
        shape=field.shape,
        chunks=field.chunksize,
        dtype=field.dtype,
        serializer={"name": "warpfuse", "configuration": {"abs": BOUND}},
        compressors=None,
    )
    field.store(array, lock=False)


def max_error(field: Any, store: str) -> float:
    def of_chunk(original: NDArray[np.float32], decoded: NDArray[np.float32]) -> NDArray[Any]:
        errors = [np.abs(a.astype(float) - b).max() for a, b in zip(original, decoded)]
        return np.reshape(errors, (-1, 1, 1))

    chunks = (CHUNK[0], 1, 1)
    errors = da.map_blocks(of_chunk, field, da.from_zarr(store), chunks=chunks, dtype=float)
    return float(errors.max().compute())


def local_cluster() -> LocalCluster:
    """Two worker processes, which only this machine can reach."""
    return LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        memory_limit=WORKER_MEMORY,
        host="127.0.0.1",
        # By default, dashboards listen to every network.
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", help="a new folder, which every worker can reach")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="use a cluster that is running")
    parser.add_argument("--chunks", type=int, default=N_CHUNKS, help="of 8 MiB each")
    args = parser.parse_args()

    field = make_field(args.chunks)
    with nullcontext(args.scheduler) if args.scheduler else local_cluster() as at, Client(at):
        write(field, args.store)
        error = max_error(field, args.store)
    stored = zarr.open_array(args.store).nbytes_stored()
    print(f"{field.nbytes:,} bytes stored in {stored:,}; the greatest error is {error:.3g}")
    if not error <= BOUND:
        sys.exit(f"the bound of {BOUND} is broken")


if __name__ == "__main__":
    main()
