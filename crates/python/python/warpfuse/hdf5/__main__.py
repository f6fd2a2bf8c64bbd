"""Prints what programs outside Python need to use the HDF5 filter."""

import argparse

from .._chunks import Settings
from . import FILTER_ID, PLUGIN_PATH
from ._input import fills_in_hdf5, fills_in_netcdf


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m warpfuse.hdf5", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("path", help="the folder for HDF5_PLUGIN_PATH")
    for name, text in ("nccopy", "the argument of -F"), ("h5repack", "the argument of -f"):
        _add_options(commands.add_parser(name, help=text))
    arguments = vars(parser.parse_args())
    if (command := arguments.pop("command")) == "path":
        print(PLUGIN_PATH)
        return
    names, source = arguments.pop("names"), arguments.pop("input")
    try:
        if source is not None:
            find = fills_in_netcdf if command == "nccopy" else fills_in_hdf5
            arguments["fill"] = list(dict.fromkeys(arguments["fill"] + find(source, names)))
        words = Settings(**arguments)._codec().hdf5_parameters()
    except (ValueError, LookupError, OSError, ImportError) as error:
        parser.error(str(error))
    if command == "nccopy":
        # Without the suffix, netCDF reads a word as a signed number.
        print("&".join(names), FILTER_ID, *(f"{word}u" for word in words), sep=",")
    else:
        # The 0 makes the filter mandatory, so that a chunk that fails is an error.
        print(f"{','.join(names)}:UD={FILTER_ID}", 0, len(words), *words, sep=",")


def _add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("names", nargs="+", metavar="NAME", help="a variable or dataset to compress")
    add("--abs", type=float, default=0.0, metavar="E", help="the most that a value may change")
    add("--pointwise", type=float, default=0.0, metavar="E", help="the same, as a part of it")
    add("--coder", default="fast", help="fast, tight or max")
    add("--fill", type=float, action="append", default=[], metavar="V", help="marks missing data")
    add("--input", metavar="FILE", help="declare the fills that these names have in this file")
    add("--write-once", action="store_true", help="each chunk is written whole, as max needs")


main()
