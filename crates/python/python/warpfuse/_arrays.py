"""Borrows the caller's arrays. NumPy's need help with what DLPack cannot describe."""

import importlib
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _coercion, _torch
from ._libraries import borrow_on_its_device, libraries_of
from ._native import Tensor, itemsize

# The types that NumPy has only through ml_dtypes, by the start of their names.
ML_DTYPES = ("bfloat", "float8", "float4", "int4", "uint4")
# PyTorch's type for two 4-bit floats in a byte.
FLOAT4_PAIRS = "float4_e2m1fn_x2"
# A regular expression for what may follow the name of a time, such as "[10s]". It allows no factor
# of 0 and no divisor, since those can crash NumPy.
TIME_UNIT = r"(\[([1-9][0-9]{0,8})?[A-Za-z]+\])?"
# Libraries that lend their arrays as writable, though nothing may change them.
_IMMUTABLE = frozenset({"jax", "jaxlib", "tensorflow", "pyarrow"})


def borrow(array: object, is_ordered: bool = True) -> Tensor:
    """Borrows the array as it lies in memory.

    With `is_ordered`, our work on a GPU runs after the work that the array's library has queued.
    Without it, the caller must queue its work on the right stream.
    """
    if isinstance(array, np.ndarray):
        if array.dtype.type.__module__ == "ml_dtypes":
            name = array.dtype.name
            return Tensor(array.view(f"u{itemsize(name)}"), name)
        if array.dtype.kind in "Mm" and array.dtype.isnative:
            return Tensor(array.view(np.int64), array.dtype.name)
        if array.dtype.kind not in "biufcMm" or array.dtype.char in "gG":
            raise TypeError(
                f"{array.dtype} is not supported: warpfuse takes booleans, times, and integers, "
                "floats and complex numbers with parts of up to 64 bits"
            )
    elif not hasattr(array, "__dlpack__"):
        raise TypeError(f"expected an array, but got {type(array).__name__}")
    elif (is_neg := getattr(array, "is_neg", None)) and is_neg():
        # PyTorch would lend the values from before the negation.
        raise BufferError("the tensor is a lazily negated view: call resolve_neg() first")
    elif (is_conj := getattr(array, "is_conj", None)) and is_conj():
        raise BufferError("the tensor is a lazily conjugated view: call resolve_conj() first")
    return borrow_on_its_device(array, is_ordered)


def borrow_values(array: object, is_ordered: bool = True) -> Tensor:
    """The values of anything like an array, which are copied only if they must be."""
    _coercion.refuse_extras(array)
    if array is None or isinstance(array, str | Mapping):
        raise TypeError(f"expected an array or numbers, but got {type(array).__name__}")
    if not isinstance(array, np.ndarray) and hasattr(array, "__dlpack__"):
        return borrow(array, is_ordered)
    values = array if type(array) is np.ndarray else _coercion.to_array(array)
    if not (values.dtype.isnative and values.flags.aligned):
        values = values.astype(values.dtype.newbyteorder("="))
    return borrow(values)


def borrow_all_values(arrays: Sequence[object]) -> list[Tensor]:
    return _torch.borrow_plain(arrays) or [borrow_values(array) for array in arrays]


def borrow_output(array: object, is_ordered: bool = True) -> Tensor:
    """An array that is about to be overwritten."""
    tensor = borrow(array, is_ordered)
    may_be_immutable = tensor.is_unversioned and not hasattr(array, "__setitem__")
    if may_be_immutable or libraries_of(array) & _IMMUTABLE:
        kind = type(array).__name__
        raise ValueError(f"out is read-only: a {kind} is immutable, or cannot say that it is not")
    if _torch.is_tensor(array):
        _torch.announce_write(array)
    return tensor


def borrow_outputs(arrays: Sequence[object]) -> list[Tensor]:
    return _torch.borrow_plain(arrays, to_write=True) or [borrow_output(out) for out in arrays]


def check_fits(out: Tensor, shape: tuple[int, ...], dtype: str) -> None:
    if out.shape != shape:
        raise ValueError(f"out has the shape {out.shape}, but the values have {shape}")
    if out.dtype != dtype:
        raise ValueError(f"the values are {dtype}, but out holds {out.dtype}")


def borrow_frame(frame: Any, is_ordered: bool = True) -> Tensor:
    """The bytes of a buffer, or of a uint8 array on any device."""
    if hasattr(frame, "__dlpack__"):
        return borrow(frame, is_ordered)
    return Tensor(np.frombuffer(frame, np.uint8))


def numpy_dtype(name: str) -> np.dtype[Any]:
    if not name.startswith(ML_DTYPES):
        return np.dtype(name)
    if name == FLOAT4_PAIRS:
        raise TypeError(
            f"only PyTorch holds {name}: pass a tensor as out=, or use warpfuse.torch.load"
        )
    try:
        kind: type[np.generic] = getattr(importlib.import_module("ml_dtypes"), name)
    except (ImportError, AttributeError) as error:
        raise ImportError(f"NumPy can hold {name} only after `pip install -U ml_dtypes`") from error
    return np.dtype(kind)


def empty(shape: tuple[int, ...], dtype: str) -> NDArray[Any]:
    return np.empty(shape, numpy_dtype(dtype))


def nbytes(shape: tuple[int, ...], dtype: str) -> int:
    return math.prod(shape) * itemsize(dtype)


def check_size(nbytes: int, max_nbytes: int | None) -> None:
    if max_nbytes is not None and nbytes > max_nbytes:
        raise ValueError(f"the values take {nbytes} bytes, but max_nbytes is {max_nbytes}")
