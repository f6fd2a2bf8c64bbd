"""What PyTorch and CuPy need beyond DLPack. Neither is imported."""

import sys
from functools import lru_cache
from typing import Any

from ._native import Tensor


def library_of(array: object) -> str | None:
    """The name of the library that made the array, if that is "torch" or "cupy"."""
    kind: type = type(array)
    return _library_of_type(kind)


def borrow_on_its_device(array: Any) -> Tensor:
    """Borrows an array while its GPU is its library's current one.

    Their `__dlpack__` orders the streams of the current GPU, or refuses an array on another. The
    exchange table is told which GPU is meant.
    """
    library = None if hasattr(array, "__dlpack_c_exchange_api__") else library_of(array)
    if library == "cupy":
        with array.device:
            return Tensor(array)
    if library == "torch" and array.is_cuda:
        with sys.modules["torch"].cuda.device(array.device):
            return Tensor(array)
    return Tensor(array)


@lru_cache
def _library_of_type(kind: type) -> str | None:
    libraries = {base.__module__.partition(".")[0] for base in kind.__mro__}
    return next((name for name in ("torch", "cupy") if name in libraries), None)
