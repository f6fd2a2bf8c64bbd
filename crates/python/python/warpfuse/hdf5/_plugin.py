"""Gives the plugin to the HDF5 libraries of this process."""

import ctypes
import importlib
import os

PLUGIN_PATH = os.path.join(os.path.dirname(os.path.abspath(__file__)), "plugin")

# An extension module of each package that may have its own copy of libhdf5.
_EXTENSIONS = ("h5py.h5z", "netCDF4._netCDF4")


def register() -> None:
    """Registers the filter with h5py and netCDF4, if they are installed, as importing does.

    Give this function to worker processes that do not import `warpfuse.hdf5` themselves.
    """
    # Setting `HDF5_PLUGIN_PATH` would come too late for a library that has started, and would hide
    # netCDF4's own plugins from one that has not.
    describe = ctypes.CDLL(os.path.join(PLUGIN_PATH, "libwarpfuse_hdf5.so")).H5PLget_plugin_info
    describe.restype = ctypes.c_void_p
    for name in _EXTENSIONS:
        try:
            extension = importlib.import_module(name)
        except ImportError:
            continue
        # A handle also finds the symbols of the libraries that its own one links to.
        if ctypes.PyDLL(extension.__file__).H5Zregister(ctypes.c_void_p(describe())) < 0:
            raise RuntimeError(f"the HDF5 library of {name} refused the warpfuse filter")
