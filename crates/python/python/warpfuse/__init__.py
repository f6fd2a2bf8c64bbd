"""Compresses numeric arrays within a guaranteed error bound, on an NVIDIA GPU or on the CPU.

`compress` and `decompress` turn NumPy, PyTorch and CuPy arrays into frames and back. `save` and
`load` do the same for `.wf` files, and `info` describes either. Zarr finds its codec by itself.
"""

from . import _native, _process
from ._device import DeviceArray
from ._files import load, save
from ._frames import compress, decompress
from ._info import Info, info

__all__ = ["DeviceArray", "Info", "compress", "decompress", "info", "load", "save"]
__version__ = _native.VERSION

_process.start()
