"""Reads what the filter cannot see of the file that a tool is about to copy: its attributes."""

from collections.abc import Mapping
from typing import Any

from .. import _attributes


def fills_in_netcdf(path: str, names: list[str]) -> list[float]:
    """The fills of these variables. One that nccopy would not compress is an error."""
    import netCDF4

    with netCDF4.Dataset(path) as file:
        for name in names:
            if any((file[name].filters() or {}).values()):
                way = "use h5repack, or first make a copy with `nccopy -d0`"
                raise ValueError(f"{name!r} has a filter, so nccopy would ignore ours; {way}")
        return [fill for name in names for fill in _fills(name, vars(file[name]))]


def fills_in_hdf5(path: str, names: list[str]) -> list[float]:
    import h5py

    with h5py.File(path, "r") as file:
        return [fill for name in names for fill in _fills(name, file[name].attrs)]


def _fills(name: str, attributes: Mapping[str, Any]) -> list[float]:
    with _attributes.interpreting(name):
        scales = _attributes.numbers(attributes, "scale_factor")
        fills = _attributes.fills(attributes)
    if any(scale != 1 for scale in scales):
        way = "warpfuse.xarray.to_netcdf takes it in physical units"
        raise ValueError(f"{name!r} is packed, so a bound would be in steps of its scale; {way}")
    return fills
