"""Compresses numeric arrays within a guaranteed error bound, on an NVIDIA GPU or on the CPU.

`compress` and `decompress` turn NumPy, PyTorch and CuPy arrays into frames and back, and their
`_many` forms do so in batches. `save`, `load` and `open` are for `.wf` files, and `info` describes
either. `write_table` and `read_table` are for the tables of PyArrow, Polars, DuckDB and pandas.
`warpfuse.torch` stores training state. `warpfuse.hdf5` is a filter for HDF5 and netCDF, and
`warpfuse.xarray` archives datasets. Zarr finds its codecs by itself.
"""

from . import _native, _process
from ._batches import compress_many, decompress_many
from ._device import DeviceArray
from ._file import File, Info, StoredArray
from ._files import load, save
from ._files import open as open  # Not in `__all__`, so that `import *` leaves the built-in alone.
from ._frames import compress, decompress
from ._info import info
from ._queued import compress_into, decompress_into, frame_nbytes, max_frame_nbytes
from ._tables import StoredTable, read_table, write_table

__all__ = [
    "DeviceArray",
    "File",
    "Info",
    "StoredArray",
    "StoredTable",
    "compress",
    "compress_into",
    "compress_many",
    "decompress",
    "decompress_into",
    "decompress_many",
    "frame_nbytes",
    "info",
    "load",
    "max_frame_nbytes",
    "read_table",
    "save",
    "write_table",
]
__version__ = _native.VERSION

_process.start()
