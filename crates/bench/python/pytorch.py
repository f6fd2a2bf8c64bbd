#!/usr/bin/env python3
"""Times `warpfuse.compress` and `warpfuse.decompress` on a PyTorch tensor, by the wall clock.

The field is mirrored on the GPU as `warpfuse bench --tile-to` mirrors it, so the two can be
compared. Each figure is a median, and includes allocating and freeing the result. GB/s counts
uncompressed bytes.
"""

import argparse
import importlib
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import warpfuse

torch: Any = importlib.import_module("torch")

N_WARM_UP_CALLS = 5
N_CALLS = 101


def mirror(field: Any, shape: tuple[int, ...]) -> Any:
    field = field.reshape((1,) * (len(shape) - field.ndim) + field.shape)
    for axis, (old, new) in enumerate(zip(field.shape, shape, strict=True)):
        positions = np.pad(np.arange(old), (0, max(new - old, 0)), "symmetric")[:new]
        field = field.index_select(axis, torch.from_numpy(positions).cuda())
    return field


def microseconds(call: Callable[[], object]) -> float:
    torch.cuda.synchronize()
    times = []
    for _ in range(N_WARM_UP_CALLS + N_CALLS):
        start = time.perf_counter()
        call()
        times.append(1e6 * (time.perf_counter() - start))
    return statistics.median(times[N_WARM_UP_CALLS:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, metavar="IN.npy")
    parser.add_argument("--abs", type=float, metavar="E", help="default: 1e-3 of the range")
    parser.add_argument("--tile-to", default="256x1024x1024", metavar="SHAPE")
    args = parser.parse_args()

    field = np.load(args.file)
    bound = 1e-3 * float(np.ptp(field)) if args.abs is None else args.abs
    x = mirror(torch.from_numpy(field).cuda(), tuple(map(int, args.tile_to.split("x"))))
    frame = warpfuse.compress(x, abs=bound)
    error = float((warpfuse.decompress(frame).double() - x).abs().max())
    print(f"{torch.cuda.get_device_name()}: {x.nbytes:,} bytes, ratio {x.nbytes / len(frame):.2f}")
    print(f"the greatest error is {error:.5g}, and the bound {bound:.5g}")

    calls: dict[str, Callable[[], object]] = {
        "compress": lambda: warpfuse.compress(x, abs=bound),
        "decompress": lambda: warpfuse.decompress(frame),
    }
    for name, call in calls.items():
        elapsed = microseconds(call)
        print(f"{name:44}{elapsed:8.1f} µs {x.nbytes / elapsed / 1e3:8.1f} GB/s", flush=True)
    if not error <= bound:
        sys.exit("error: the bound is broken")


if __name__ == "__main__":
    main()
