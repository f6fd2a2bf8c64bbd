#!/usr/bin/env python3
"""Compares the HDF5 filter with hdf5plugin's ZFP, through h5py on one core, on `.npy` fields.

Needs the package, and `pip install h5py hdf5plugin`. Prints a Markdown table. ZFP's errors stay well
under its tolerance, so warpfuse's bound is the greatest error that ZFP made. Both write to the page cache
with the same chunks, and each time is the least CPU time of the whole process.
"""

import argparse
import math
import os
import statistics
import time
from collections.abc import Mapping
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any, NamedTuple

import h5py
import hdf5plugin
import numpy as np
from numpy.typing import NDArray

from warpfuse.hdf5 import Filter


class Figures(NamedTuple):
    ratio: float
    write_gbps: float
    read_gbps: float
    max_error: float


def chunk_shape(shape: tuple[int, ...], most_values: int) -> tuple[int, ...]:
    """Halves the longest side until the chunk is small enough."""
    sides = list(shape)
    while math.prod(sides) > most_values:
        sides[sides.index(max(sides))] = math.ceil(max(sides) / 2)
    return tuple(sides)


def measure(field: NDArray[Any], options: Mapping[str, Any], n_rounds: int) -> Figures:
    writes, reads, decoded = [], [], np.ones_like(field)
    for _ in range(n_rounds):
        with NamedTemporaryFile() as place, h5py.File(place.name, "w", rdcc_nbytes=0) as file:
            dataset = file.create_dataset("field", field.shape, field.dtype, **options)
            start = time.process_time()
            dataset.write_direct(field)
            file.flush()
            middle = time.process_time()
            dataset.read_direct(decoded)
            writes.append(middle - start)
            reads.append(time.process_time() - middle)
            ratio = field.nbytes / dataset.id.get_storage_size()
    error = float(np.abs(decoded.astype(np.float64) - field).max())
    return Figures(ratio, field.nbytes / min(writes) / 1e9, field.nbytes / min(reads) / 1e9, error)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fields", nargs="+", type=Path, help="with 1 to 3 axes and no missing data")
    parser.add_argument("--rel", type=float, default=1e-3, help="ZFP's tolerance, of the range")
    parser.add_argument("--coder", default="tight")
    parser.add_argument("--chunk", type=int, default=1 << 20, help="the most values in a chunk")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

    print("| Field | Ratio | ZFP's | Write, GB/s | ZFP's | Read, GB/s | ZFP's |")
    print("| --- " * 7 + "|")
    rows = {}
    for path in arguments.fields:
        field = np.ascontiguousarray(np.load(path))
        zfp = hdf5plugin.Zfp(accuracy=arguments.rel * float(np.ptp(field)))
        chunks = {"chunks": chunk_shape(field.shape, arguments.chunk)}
        theirs = measure(field, {**zfp, **chunks}, arguments.rounds)
        options = Filter(abs=theirs.max_error, coder=arguments.coder, write_once=True)
        ours = measure(field, {**options, **chunks}, arguments.rounds)
        assert ours.max_error <= theirs.max_error
        rows[path.stem] = [figure for pair in zip(ours[:3], theirs[:3]) for figure in pair]
    rows["Geometric mean"] = [statistics.geometric_mean(column) for column in zip(*rows.values())]
    for name, figures in rows.items():
        print(f"| {name} | {' | '.join(f'{figure:.3g}' for figure in figures)} |")


if __name__ == "__main__":
    main()
