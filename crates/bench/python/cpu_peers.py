#!/usr/bin/env python3
"""Compares the ratios of `tight` and `max` with SZ3's and SPERR's, at the same absolute bounds.

Needs `pip install numpy pysz imagecodecs` and `cargo build --release -p warpfuse-cli`. Prints
Markdown tables. Every result is decoded and compared with its original. A peer's error of up to 1.01
times the bound is taken for rounding and marked with *, and a larger one voids that result. SPERR runs
in its pointwise-error mode, and takes only arrays of 2 or 3 axes.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple, TypeAlias

import imagecodecs  # type: ignore[import-not-found, import-untyped, unused-ignore]
import numpy as np
import pysz  # type: ignore[import-not-found, import-untyped, unused-ignore]
from numpy.typing import NDArray
from ratios import RELEASE_BINARY, Warpfuse, print_head, print_row

CODERS = ("tight", "max")
# The greatest error, as a multiple of the bound, that is put down to a peer's rounding.
MAX_ROUNDED_ERROR = 1.01

Field: TypeAlias = NDArray[np.floating]


class Result(NamedTuple):
    """A peer's ratio, and its greatest error as a multiple of the bound."""

    ratio: float
    error: float

    @classmethod
    def of(cls, field: Field, bound: float, n_bytes: int, decoded: Field) -> "Result":
        errors = np.abs(np.subtract(decoded.reshape(field.shape), field, dtype=np.float64))
        return cls(field.nbytes / n_bytes, float(errors.max()) / bound)

    def counts(self) -> bool:
        return self.error <= MAX_ROUNDED_ERROR

    def __str__(self) -> str:
        if not self.counts():
            return f"void: {self.error:.3g} times the bound"
        return f"{self.ratio:.2f}{'*' if self.error > 1 else ''}"


class Row(NamedTuple):
    """One field at one bound. A peer that cannot take the field has `None`."""

    rel: float
    ours: dict[str, float]
    peers: dict[str, Result | None]


def sz3(field: Field, bound: float) -> Result | None:
    if field.ndim > 4:
        return None
    config = pysz.szConfig()
    config.errorBoundMode, config.absErrorBound = pysz.szErrorBoundMode.ABS, bound
    stream, _ = pysz.sz.compress(field, config)
    decoded, _ = pysz.sz.decompress(stream, field.dtype, field.shape)
    return Result.of(field, bound, len(stream), decoded)


def sperr(field: Field, bound: float) -> Result | None:
    if field.ndim not in (2, 3):
        return None
    # The whole array is one chunk, as it is for SZ3.
    chunks = (field.shape[0], field.shape[1], field.shape[2]) if field.ndim == 3 else None
    stream = imagecodecs.sperr_encode(field, bound, "pwe", chunks=chunks)
    return Result.of(field, bound, len(stream), imagecodecs.sperr_decode(stream))


PEERS = {"SZ3": sz3, "SPERR": sperr}


def load(path: Path) -> tuple[Field, float]:
    """A field and its range."""
    field = np.load(path)
    if field.dtype.kind != "f" or field.itemsize not in (4, 8):
        raise ValueError("the peers take only f32 or f64")
    value_range = float(field.max()) - float(field.min())
    if not 0 < value_range < np.inf:
        raise ValueError("the values must be finite, and not all the same")
    return np.ascontiguousarray(field, field.dtype.newbyteorder("=")), value_range


def measure(path: Path, rels: list[float], warpfuse: Warpfuse) -> list[Row]:
    """Prints and returns a field's rows."""
    field, value_range = load(path)
    rows = []
    for rel in rels:
        bound = rel * value_range
        case = {"field": path.stem, "abs_bound": repr(bound)}
        ours = {coder: warpfuse.run(case, f"--coder={coder}").ratio for coder in CODERS}
        peers = {name: peer(field, bound) for name, peer in PEERS.items()}
        cells = [f"{ratio:.2f}" for ratio in ours.values()]
        cells += ["none" if result is None else str(result) for result in peers.values()]
        print_row(path.stem, f"{rel:g}", *cells)
        rows.append(Row(rel, ours, peers))
    return rows


def summarise(rows: list[Row], rels: list[float]) -> None:
    """Prints each coder's ratio as a multiple of each peer's, over the results that count."""
    at_each = (f"At {rel:g}" for rel in rels)
    print_head("Ratios", "Geometric mean", *at_each, "Least", "Greatest", "Runs won")
    for coder in CODERS:
        for peer in PEERS:
            gains: dict[float, list[float]] = {rel: [] for rel in rels}
            for row in rows:
                if (result := row.peers[peer]) and result.counts():
                    gains[row.rel].append(row.ours[coder] / result.ratio)
            if every := [gain for each in gains.values() for gain in each]:
                means = map(mean_cell, (every, *gains.values()))
                extremes = (f"{gain:.3f}×" for gain in (min(every), max(every)))
                won = f"{sum(gain > 1 for gain in every)} of {len(every)}"
                print_row(f"{coder} / {peer}", *means, *extremes, won)


def mean_cell(gains: list[float]) -> str:
    return f"{statistics.geometric_mean(gains):.3f}×" if gains else "none"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+", metavar="IN.npy")
    parser.add_argument(
        "--rel",
        type=float,
        nargs="+",
        default=[1e-2, 1e-3, 1e-4],
        metavar="E",
        help="bounds, as fractions of each array's range; default: %(default)s",
    )
    parser.add_argument("--warpfuse", type=Path, default=RELEASE_BINARY, metavar="BINARY")
    args = parser.parse_args()
    if not all(0 < rel < 1 for rel in args.rel):
        parser.error("--rel must be between 0 and 1")
    if others := [str(path) for path in args.files if path.suffix != ".npy"]:
        parser.error(f"these are not .npy files: {', '.join(others)}")

    rows, rels = [], list(dict.fromkeys(args.rel))
    print_head("Field", "Bound", *CODERS, *PEERS)
    with tempfile.TemporaryDirectory() as scratch:
        for path in args.files:
            try:
                rows += measure(path, rels, Warpfuse(args.warpfuse, path.parent, Path(scratch)))
            except (OSError, RuntimeError, ValueError, subprocess.CalledProcessError) as error:
                sys.exit(f"error: {path}: {error}")
    print()
    summarise(rows, rels)


if __name__ == "__main__":
    main()
