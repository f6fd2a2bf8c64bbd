"""The HDF5 filter. Importing this lets h5py, h5netcdf, netCDF4 and xarray read its datasets.

`Filter` gives h5py and h5netcdf the arguments to write one. Other programs find the filter if
`HDF5_PLUGIN_PATH` holds `PLUGIN_PATH`, and `python -m warpfuse.hdf5` prints their arguments.
"""

from typing import TYPE_CHECKING

from .._native import HDF5_FILTER_ID as FILTER_ID
from ._plugin import PLUGIN_PATH, register

if TYPE_CHECKING:
    from ._filter import Filter

__all__ = ["FILTER_ID", "PLUGIN_PATH", "Filter", "register"]

register()


def __getattr__(name: str) -> object:
    # Only this class needs h5py.
    if name == "Filter":
        from ._filter import Filter

        return Filter
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
