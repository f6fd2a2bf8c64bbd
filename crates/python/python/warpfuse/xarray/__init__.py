"""Archives a whole xarray Dataset, with an error bound for each variable that you name."""

from ._netcdf import to_netcdf
from ._report import Report, Stored
from ._zarr import to_zarr

__all__ = ["Report", "Stored", "to_netcdf", "to_zarr"]
