#!/usr/bin/env python3
"""Compares warpfuse with ZFP or SZ3 on one CPU core, on the same arrays at the same absolute bound.

Needs `pip install numpy zfpy pysz` and `cargo build --release -p warpfuse-cli`. Prints a Markdown
table. The codecs take turns, and each figure is the best of the rounds' medians. The peer is timed by
CPU time, since its longer calls are interrupted more often, so a busy machine never flatters warpfuse.
GB/s counts uncompressed bytes.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sized
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pysz  # type: ignore[import-not-found, import-untyped, unused-ignore]
import zfpy  # type: ignore[import-not-found, import-untyped, unused-ignore]
from numpy.typing import NDArray

RELEASE_BINARY = Path(__file__).resolve().parents[3] / "target/release/warpfuse"
N_CALLS = 5


class Figures(NamedTuple):
    """What a round measured, under the keys of `warpfuse bench --json`."""

    ratio: float
    compress_gbps: float
    decompress_gbps: float


class Peer(NamedTuple):
    """Another compressor's calls, for one array."""

    compress: Callable[[], Sized]
    decompress: Callable[[Sized], object]


def zfp(array: NDArray[np.floating], bound: float) -> Peer:
    return Peer(lambda: zfpy.compress_numpy(array, tolerance=bound), zfpy.decompress_numpy)


def sz3(array: NDArray[np.floating], bound: float) -> Peer:
    config = pysz.szConfig()
    config.errorBoundMode, config.absErrorBound = pysz.szErrorBoundMode.ABS, bound
    return Peer(
        lambda: pysz.sz.compress(array, config)[0],
        lambda stream: pysz.sz.decompress(stream, array.dtype, array.shape),
    )


PEERS = {"zfp": zfp, "sz3": sz3}


def time_peer(peer: Peer, n_bytes: int) -> Figures:
    def gbps(call: Callable[[], object]) -> float:
        seconds = []
        for _ in range(N_CALLS):
            start = time.process_time()
            call()
            seconds.append(time.process_time() - start)
        return n_bytes / statistics.median(seconds) / 1e9

    stream = peer.compress()
    return Figures(
        n_bytes / len(stream), gbps(peer.compress), gbps(lambda: peer.decompress(stream))
    )


def time_warpfuse(args: argparse.Namespace, path: Path, bound: float) -> Figures:
    command = [str(args.warpfuse), "bench", str(path), f"--abs={bound!r}", f"--repeat={N_CALLS}"]
    command += [f"--coder={args.coder}", "--device=cpu", "--json"]
    command += [] if args.fill is None else [f"--fill={args.fill!r}"]
    one_thread = os.environ | {"RAYON_NUM_THREADS": "1"}
    report = json.loads(subprocess.check_output(command, env=one_thread))
    return Figures(*(report[key] for key in Figures._fields))


def compare(path: Path, args: argparse.Namespace) -> str:
    """Times both codecs on one file, and returns its row of the table."""
    array = np.load(path)
    if array.dtype.kind != "f" or array.itemsize < 4 or not 1 <= array.ndim <= 4:
        raise ValueError("the peers take only f32 or f64 arrays of 1 to 4 axes")
    array = np.ascontiguousarray(array, array.dtype.newbyteorder("="))
    valid = array[np.isfinite(array)]
    if args.fill is not None:
        valid = valid[valid != args.fill]
    bound = args.abs if args.rel is None else args.rel * (float(valid.max()) - float(valid.min()))

    peer = PEERS[args.peer](array, bound)
    rounds = [
        (time_warpfuse(args, path, bound), time_peer(peer, array.nbytes))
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
    parser.add_argument("--peer", choices=PEERS, default="zfp", help="default: %(default)s")
    parser.add_argument("--coder", default="fast", help="warpfuse's; default: %(default)s")
    parser.add_argument("--rounds", type=int, default=9, metavar="N", help="default: %(default)s")
    parser.add_argument("--warpfuse", type=Path, default=RELEASE_BINARY, metavar="BINARY")
    args = parser.parse_args()
    if args.rounds < 1:
        parser.error("--rounds must be at least 1")

    field = f"Field (warpfuse / {args.peer.upper()})"
    print(f"| {field} | Bound | Ratio | Compress, GB/s | Decompress, GB/s |")
    print("| --- | --- | --- | --- | --- |")
    for path in args.files:
        try:
            print(compare(path, args), flush=True)
        except (OSError, ValueError, subprocess.CalledProcessError) as error:
            sys.exit(f"error: {path}: {error}")


if __name__ == "__main__":
    main()
