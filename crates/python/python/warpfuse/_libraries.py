"""What PyTorch and CuPy need beyond DLPack. Neither is imported."""

import sys
from functools import lru_cache
from typing import Any

from . import _torch
from ._native import Tensor


def libraries_of(array: object) -> frozenset[str]:
    """The names of the packages that define the array's type and its bases."""
    kind: type = type(array)
    return _libraries_of_type(kind)


def borrow_on_its_device(array: Any, is_ordered: bool = True) -> Tensor:
    """Borrows an array, and checks that a PyTorch tensor really has the memory that it lends."""
    if not _torch.is_tensor(array):
        return _borrow(array, is_ordered)
    _torch.check_has_memory(array)
    borrowed = _borrow(array, is_ordered)
    _torch.check_fits_its_storage(array, borrowed)
    return borrowed


def _borrow(array: Any, is_ordered: bool) -> Tensor:
    """Borrows an array while its GPU is its library's current one.

    The `__dlpack__` of PyTorch and CuPy orders the streams of the current GPU, or refuses an array
    on another. A library with a DLPack exchange table needs no switch, since it is told the GPU.
    """
    libraries = () if hasattr(array, "__dlpack_c_exchange_api__") else libraries_of(array)
    if "cupy" in libraries:
        with array.device:
            return Tensor(array, is_ordered=is_ordered)
    if "torch" in libraries and array.is_cuda:
        with sys.modules["torch"].cuda.device(array.device):
            return Tensor(array, is_ordered=is_ordered)
    return Tensor(array, is_ordered=is_ordered)


def current_stream(array: Any, gpu: int) -> int:
    """The handle of the current stream of the array's library, on that GPU."""
    libraries = libraries_of(array)
    if "torch" in libraries:
        return int(sys.modules["torch"].cuda.current_stream(gpu).cuda_stream)
    if "cupy" in libraries:
        return int(sys.modules["cupy"].cuda.get_current_stream(gpu).ptr)
    kind = type(array).__name__
    raise TypeError(f"a call that does not wait takes PyTorch or CuPy arrays on a GPU, not {kind}")


@lru_cache
def _libraries_of_type(kind: type) -> frozenset[str]:
    return frozenset(base.__module__.partition(".")[0] for base in kind.__mro__)
