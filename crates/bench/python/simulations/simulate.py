#!/usr/bin/env python3
"""Simulates five well-resolved fields, and writes each to FOLDER/NAME.npy as a cube of f32.

Needs NumPy 2, and is faster with SciPy. `--gpu` needs CuPy. For each simulation it prints a line of
JSON, with the seconds taken and figures that show whether the physics held. A seed gives the same
start on either device, but rounding differs between them.
"""

import argparse
import json
import sys
import time
from pathlib import Path

import acoustic
import gray_scott
import numpy as np
import turbulence
import universe
from grid import Grid

# Each simulation, under the fields that it makes.
SIMULATIONS = {
    ("cosmic_density",): universe.simulate,
    ("turbulent_velocity", "mixed_scalar"): turbulence.simulate,
    ("gray_scott",): gray_scott.simulate,
    ("wave_field",): acoustic.simulate,
}
FIELDS = [name for names in SIMULATIONS for name in names]
MIN_SIZE, MAX_SIZE = 32, 512


def write_fields(args: argparse.Namespace) -> None:
    grid = Grid(args.size, gpu=args.gpu)
    args.folder.mkdir(parents=True, exist_ok=True)
    for index, (names, simulate) in enumerate(SIMULATIONS.items()):
        wanted = [name for name in names if name in (args.names or FIELDS)]
        if not wanted:
            continue
        start = time.perf_counter()
        # Each has its own random numbers, so a field does not depend on which others are made.
        fields, checks = simulate(grid, np.random.default_rng([args.seed, index]))
        for name in wanted:
            field = fields[name].get() if args.gpu else fields[name]
            if not np.isfinite(field).all():
                raise ValueError(f"{name} has values that are not finite")
            np.save(args.folder / f"{name}.npy", field)
        figures = {"seconds": time.perf_counter() - start} | checks
        rounded = {key: float(f"{figure:.5g}") for key, figure in figures.items()}
        print(json.dumps({"fields": wanted, **rounded}), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument(
        "names", nargs="*", default=[], metavar="NAME", help=f"default: {' '.join(FIELDS)}"
    )
    parser.add_argument(
        "--size", type=int, default=256, metavar="N", help="cells an axis; default: %(default)s"
    )
    parser.add_argument("--seed", type=int, default=0, metavar="S", help="default: %(default)s")
    parser.add_argument("--gpu", action="store_true", help="run on CuPy")
    args = parser.parse_intermixed_args()
    if unknown := set(args.names).difference(FIELDS):
        parser.error(f"no field is named {', '.join(sorted(unknown))}; use {', '.join(FIELDS)}")
    if not MIN_SIZE <= args.size <= MAX_SIZE:
        parser.error(f"--size must be from {MIN_SIZE} to {MAX_SIZE}")
    if args.seed < 0:
        parser.error("--seed must not be negative")

    try:
        write_fields(args)
    except (ImportError, MemoryError, OSError, ValueError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
