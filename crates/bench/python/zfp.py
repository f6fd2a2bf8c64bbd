#!/usr/bin/env python3
"""Compares warpfuse with ZFP on one CPU core, on the same arrays at the same absolute bound.

Needs `pip install numpy zfpy` and `cargo build --release -p warpfuse-cli`. Prints a Markdown table.
The codecs take turns, and each figure is the best of the rounds' medians. ZFP is timed by CPU time,
since its longer calls are interrupted more often, so a busy machine never flatters warpfuse. GB/s
counts uncompressed bytes.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import zfpy  # type: ignore[import-not-found, import-untyped, unused-ignore]
from numpy.typing import NDArray

RELEASE_BINARY = Path(__file__).resolve().parents[3] / "target/release/warpfuse"
N_CALLS = 5


class Figures(NamedTuple):
    """What a round measured, under the keys of `warpfuse bench --json`."""

    ratio: float
    compress_gbps: float
    decompress_gbps: float


def time_zfp(array: NDArray[np.floating], bound: float) -> Figures:
    def gbps(call: Callable[[], object]) -> float:
        seconds = []
        for _ in range(N_CALLS):
            start = time.process_time()
            call()
            seconds.append(time.process_time() - start)
        return array.nbytes / statistics.median(seconds) / 1e9

    stream = zfpy.compress_numpy(array, tolerance=bound)
    return Figures(
        ratio=array.nbytes / len(stream),
        compress_gbps=gbps(lambda: zfpy.compress_numpy(array, tolerance=bound)),
        decompress_gbps=gbps(lambda: zfpy.decompress_numpy(stream)),
    )


def time_warpfuse(binary: Path, path: Path, bound: float, fill: float | None) -> Figures:
    command = [str(binary), "bench", str(path), f"--abs={bound!r}", f"--repeat={N_CALLS}"]
    command += ["--device=cpu", "--json"] + ([] if fill is None else [f"--fill={fill!r}"])
    one_thread = os.environ | {"RAYON_NUM_THREADS": "1"}
    report = json.loads(subprocess.check_output(command, env=one_thread))
    return Figures(*(report[key] for key in Figures._fields))


def compare(path: Path, args: argparse.Namespace) -> str:
    """Times both codecs on one file, and returns its row of the table."""
    array = np.load(path)
    if array.dtype.kind != "f" or array.itemsize < 4 or not 1 <= array.ndim <= 4:
        raise ValueError("ZFP takes only f32 or f64 arrays of 1 to 4 axes")
    array = np.ascontiguousarray(array, array.dtype.newbyteorder("="))
    valid = array[np.isfinite(array)]
    if args.fill is not None:
        valid = valid[valid != args.fill]
    bound = args.abs if args.rel is None else args.rel * (float(valid.max()) - float(valid.min()))

    rounds = [
        (time_warpfuse(args.warpfuse, path, bound, args.fill), time_zfp(array, bound))
        for _ in range(args.rounds)
    ]
    ours, theirs = (Figures(*best) for best in np.max(rounds, axis=0))
    cells = [path.stem, f"{bound:.3g}", f"{ours.ratio:.2f} / {theirs.ratio:.2f}"]
    cells += [f"{a:.2f} / {b:.3f} = {a / b:.1f}×" for a, b in zip(ours[1:], theirs[1:])]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+", metavar="IN.npy")
    bound = parser.add_mutually_exclusive_group(required=True)
    bound.add_argument("--abs", type=float, metavar="E", help="the absolute bound")
    bound.add_argument("--rel", type=float, metavar="E", help="a fraction of each array's range")
    parser.add_argument("--fill", type=float, metavar="V", help="a value that marks missing data")
    parser.add_argument("--rounds", type=int, default=9, metavar="N", help="default: %(default)s")
    parser.add_argument("--warpfuse", type=Path, default=RELEASE_BINARY, metavar="BINARY")
    args = parser.parse_args()
    if args.rounds < 1:
        parser.error("--rounds must be at least 1")

    print("| Field (warpfuse / ZFP) | Bound | Ratio | Compress, GB/s | Decompress, GB/s |")
    print("| --- | --- | --- | --- | --- |")
    for path in args.files:
        try:
            print(compare(path, args), flush=True)
        except (OSError, ValueError, subprocess.CalledProcessError) as error:
            sys.exit(f"error: {path}: {error}")


if __name__ == "__main__":
    main()
