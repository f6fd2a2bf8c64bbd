"""Borrows the caller's arrays. NumPy's need help with what DLPack cannot describe."""

import importlib
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._libraries import borrow_on_its_device
from ._native import Tensor, itemsize


def borrow(array: object) -> Tensor:
    """The array as it lies in memory."""
    if isinstance(array, np.ndarray):
        if array.dtype.kind not in "biuf" or array.itemsize > 8:
            if array.dtype.name == "bfloat16":
                return Tensor(array.view(np.uint16), "bfloat16")
            raise TypeError(f"{array.dtype} is not supported: warpfuse takes floats and integers")
    elif not hasattr(array, "__dlpack__"):
        raise TypeError(f"expected an array, but got {type(array).__name__}")
    elif (is_neg := getattr(array, "is_neg", None)) and is_neg():
        # PyTorch would lend the values from before the negation.
        raise BufferError("the tensor is a lazily negated view: call resolve_neg() first")
    return borrow_on_its_device(array)


def borrow_values(array: object) -> Tensor:
    """The values of anything like an array, which are copied only if they must be."""
    if not isinstance(array, np.ndarray) and hasattr(array, "__dlpack__"):
        return borrow(array)
    if isinstance(array, np.ma.MaskedArray):
        raise TypeError("the mask would be lost: pass array.filled(value), and fill=value")
    values = np.asarray(array)
    if not (values.dtype.isnative and values.flags.aligned):
        values = values.astype(values.dtype.newbyteorder("="))
    return borrow(values)


def borrow_frame(frame: Any) -> Tensor:
    """The bytes of a buffer, or of a uint8 array on any device."""
    if hasattr(frame, "__dlpack__"):
        return borrow(frame)
    return Tensor(np.frombuffer(frame, np.uint8))


def numpy_dtype(name: str) -> np.dtype[Any]:
    if name != "bfloat16":
        return np.dtype(name)
    try:
        bfloat16: type[np.generic] = importlib.import_module("ml_dtypes").bfloat16
    except ImportError as error:
        raise ImportError("NumPy can hold bfloat16 only after `pip install ml_dtypes`") from error
    return np.dtype(bfloat16)


def empty(shape: tuple[int, ...], dtype: str) -> NDArray[Any]:
    return np.empty(shape, numpy_dtype(dtype))


def check_size(arrays: list[tuple[tuple[int, ...], str]], max_nbytes: int | None) -> None:
    """Refuses arrays of these shapes and types if together they take more than `max_nbytes`."""
    if max_nbytes is None:
        return
    nbytes = sum(math.prod(shape) * itemsize(dtype) for shape, dtype in arrays)
    if nbytes > max_nbytes:
        raise ValueError(f"the values take {nbytes} bytes, but max_nbytes is {max_nbytes}")
