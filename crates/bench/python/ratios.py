#!/usr/bin/env python3
"""Compares the size of warpfuse's files with other compressors' ratios on the same fields.

Needs only `cargo build --release -p warpfuse-cli`. Prints Markdown tables. Each row of the CSV has
`field` (a .npy file's stem), `rel`, `abs_bound`, and a ratio for each compressor. A field is
compressed at the row's absolute bound, and verified. Ratios count the whole file.
"""

import argparse
import csv
import json
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Container
from pathlib import Path
from typing import NamedTuple

RELEASE_BINARY = Path(__file__).resolve().parents[3] / "target/release/warpfuse"
# The columns of the CSV that each coder is held against, if it has them.
RIVALS = {"fast": ("cuszp", "fsz"), "tight": ("cuszp", "fsz", "pfpl"), "max": ("sz3",)}
# Of those, the one that keeps its bound beside a huge fill value.
MASKED_RIVAL = "pfpl"

Case = dict[str, str]


class Run(NamedTuple):
    """One file that warpfuse wrote."""

    ratio: float
    predictor: str


class Warpfuse(NamedTuple):
    """The command line, and the folders that it reads and writes."""

    binary: Path
    fields: Path
    scratch: Path

    def run(self, case: Case, *flags: str) -> Run:
        original, archive = self.fields / f"{case['field']}.npy", self.scratch / "field.wf"
        self.call("compress", original, "-o", archive, "-f", f"--abs={case['abs_bound']}", *flags)
        self.call("verify", original, archive)
        info = json.loads(self.call("info", archive))
        return Run(info["ratio"], info["entries"][0]["predictor"])

    def call(self, *words: str | Path) -> bytes:
        return subprocess.check_output([self.binary, *words, "--json"])


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def print_head(*cells: str) -> None:
    print_row(*cells)
    print_row(*["---"] * len(cells))


def versus(run: Run, rival: float) -> str:
    return f"{run.ratio:.2f} / {rival:.2f} = {run.ratio / rival:.3f}×"


def rivals_in(columns: Container[str]) -> dict[str, tuple[str, ...]]:
    return {coder: names for coder, names in RIVALS.items() if all(n in columns for n in names)}


def compare(warpfuse: Warpfuse, cases: list[Case]) -> None:
    """Holds each coder against the best of its rivals."""
    held = rivals_in(cases[0])
    gains: dict[str, list[float]] = {coder: [] for coder in held}
    print_head("Field", "Bound", *(f"{c} / best of {', '.join(r)}" for c, r in held.items()))
    for case in cases:
        cells = []
        for coder, rivals in held.items():
            run = warpfuse.run(case, f"--coder={coder}")
            rival = max(float(case[name]) for name in rivals)
            gains[coder].append(run.ratio / rival)
            cells.append(f"{versus(run, rival)} ({run.predictor})")
        print_row(case["field"], case["rel"], *cells)
    means = (statistics.geometric_mean(each) for each in gains.values())
    print_row("geometric mean", "", *(f"{mean:.3f}×" for mean in means))
    print_row("least", "", *(f"{min(each):.3f}×" for each in gains.values()))


def compare_masked(warpfuse: Warpfuse, cases: list[Case], fills: dict[str, str]) -> None:
    """Holds the default coder against one rival, with and without being told the fill."""
    columns = (f"fill {how} / {MASKED_RIVAL}" for how in ("declared", "undeclared"))
    print_head("Masked field", "Bound", *columns)
    for case in cases:
        runs = warpfuse.run(case, f"--fill={fills[case['field']]}"), warpfuse.run(case)
        rival = float(case[MASKED_RIVAL])
        print_row(case["field"], case["rel"], *(versus(run, rival) for run in runs))


def read_cases(path: Path, fields: Path) -> list[Case]:
    """The rows whose field is in the folder."""
    with path.open(newline="") as file:
        reader = csv.DictReader(file, restval="")
        columns = reader.fieldnames or ()
        if missing := {"field", "rel", "abs_bound"}.difference(columns):
            raise ValueError(f"{path} lacks the columns {', '.join(sorted(missing))}")
        if not rivals_in(columns):
            raise ValueError(f"{path} has none of these sets of columns: {list(RIVALS.values())}")
        cases = [row for row in reader if (fields / f"{row['field']}.npy").exists()]
    if not cases:
        raise ValueError(f"{fields} has none of the fields in {path}")
    return cases


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fields", type=Path, metavar="FOLDER", help="holds the .npy fields")
    parser.add_argument("ratios", type=Path, metavar="RATIOS.csv")
    parser.add_argument(
        "--fill",
        action="append",
        default=[],
        metavar="FIELD=V",
        help="a masked field and its fill value; it gets a table of its own",
    )
    parser.add_argument("--warpfuse", type=Path, default=RELEASE_BINARY, metavar="BINARY")
    args = parser.parse_args()
    fills = {field: fill for field, _, fill in (pair.partition("=") for pair in args.fill)}

    try:
        cases = read_cases(args.ratios, args.fields)
        if unknown := fills.keys() - {case["field"] for case in cases}:
            parser.error(f"--fill names no field: {', '.join(sorted(unknown))}")
        with tempfile.TemporaryDirectory() as scratch:
            warpfuse = Warpfuse(args.warpfuse, args.fields, Path(scratch))
            if plain := [case for case in cases if case["field"] not in fills]:
                compare(warpfuse, plain)
            if masked := [case for case in cases if case["field"] in fills]:
                print()
                compare_masked(warpfuse, masked, fills)
    except (OSError, ValueError, subprocess.CalledProcessError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
