#!/usr/bin/env python3
"""Prints the results of `warpfuse-bench` as Markdown tables, and plots speed against ratio."""

import argparse
import sys
from pathlib import Path

from results import Results
from tables import markdown


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="the file that warpfuse-bench wrote")
    parser.add_argument("--plot", type=Path, help="an .svg file to write; needs matplotlib")
    args = parser.parse_args()
    try:
        results = Results(args.results)
    except (OSError, ValueError, KeyError, TypeError, ZeroDivisionError) as error:
        sys.exit(f"error: {args.results} is not a file of results: {error!r}")
    if not results.cases:
        sys.exit(f"error: {args.results} has no results")
    print(markdown(results), end="")
    if args.plot:
        import plot

        plot.write(results, args.plot)


if __name__ == "__main__":
    main()
