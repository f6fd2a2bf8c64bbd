"""Views tensors and NumPy arrays of any type as arrays that a file can hold."""

import re
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from .. import _arrays

TORCH_DTYPES: dict[str, torch.dtype] = {
    str(dtype).removeprefix("torch."): dtype
    for dtype in vars(torch).values()
    if isinstance(dtype, torch.dtype)
}
TORCH_NAMES = {dtype: name for name, dtype in TORCH_DTYPES.items()}

# The types that a file holds as they are. PyTorch and NumPy have the same names for them.
HELD = frozenset(
    ["bool", "bfloat16", "float16", "float32", "float64"]
    + [f"{sign}int{n_bits}" for sign in ("", "u") for n_bits in (8, 16, 32, 64)]
    + [f"float8_{kind}" for kind in ("e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz", "e8m0fnu")]
)
# With those of ml_dtypes that PyTorch lacks, or has only as placeholders.
_HELD_OF_NUMPY = HELD.union(
    ["float8_e4m3", "float8_e4m3b11fnuz", "float8_e3m4", "float4_e2m1fn", "int4", "uint4"]
)
# NumPy's `dtype.str`, for types that are plain bytes and mean the same on every machine.
_TYPE_STRING = re.compile(
    rf"[<>|]([biuf][1248]|c8|c16|[SU][1-9][0-9]{{0,7}}|[Mm]8{_arrays.TIME_UNIT})"
)


def held_tensor(tensor: torch.Tensor) -> torch.Tensor:
    """A view of the tensor in a type that a file can hold.

    If its own type is not in `HELD`, the view has one more axis, with the parts of each value.
    """
    if TORCH_NAMES[tensor.dtype] in HELD:
        return tensor
    if tensor.is_complex():
        return torch.view_as_real(tensor)
    return tensor.view(TORCH_DTYPES[f"uint{8 * tensor.dtype.itemsize}"]).unsqueeze(-1)


def tensor_parts(dtype: torch.dtype) -> tuple[str, tuple[int, ...]]:
    """The type of `held_tensor`, and the axes that it adds."""
    if (name := TORCH_NAMES[dtype]) in HELD:
        return name, ()
    if dtype.is_complex:
        return TORCH_NAMES[dtype.to_real()], (2,)
    return f"uint{8 * dtype.itemsize}", (1,)


def held_ndarray(array: NDArray[Any]) -> NDArray[Any]:
    """The same as `held_tensor`, for NumPy."""
    part, axes = ndarray_parts(array.dtype)
    return array[..., None].view(part) if axes else array


def ndarray_parts(dtype: np.dtype[Any]) -> tuple[str, tuple[int, ...]]:
    if dtype.isnative and dtype.name in _HELD_OF_NUMPY:
        return dtype.name, ()
    if dtype.isnative and dtype.kind == "c":
        return f"float{4 * dtype.itemsize}", (2,)
    return "uint8", (dtype.itemsize,)


def numpy_name(dtype: np.dtype[Any]) -> str | None:
    """What `parse_numpy` takes, if the type can be stored."""
    if dtype.isnative and dtype.name in _HELD_OF_NUMPY:
        return dtype.name
    is_plain = dtype.type.__module__ == "numpy" and _TYPE_STRING.fullmatch(dtype.str)
    return dtype.str if is_plain else None


def parse_numpy(name: str) -> np.dtype[Any]:
    if name in _HELD_OF_NUMPY:
        return _arrays.numpy_dtype(name)
    if not _TYPE_STRING.fullmatch(name):
        raise ValueError(f"{name!r} is not a type of NumPy that can be stored")
    return np.dtype(name)


def parse_torch(name: str) -> torch.dtype:
    if name not in TORCH_DTYPES:
        raise ValueError(f"PyTorch {torch.__version__} has no type {name!r}")
    return TORCH_DTYPES[name]


def plain_values(tensor: torch.Tensor) -> torch.Tensor:
    """The values as a file takes them. Only a lazily conjugated or negated tensor is copied."""
    if tensor.requires_grad:
        tensor = tensor.detach()
    return held_tensor(tensor.resolve_conj().resolve_neg())


def holds_integers(array: Any) -> bool:
    dtype = array.dtype
    return "int" in (dtype.name if isinstance(dtype, np.dtype) else TORCH_NAMES[dtype])


def must_be_exact(array: torch.Tensor | NDArray[Any]) -> bool:
    """Whether a bound must be kept off the array, though its view for the file would take one.

    That view may be the raw bits of another type, which a bound would corrupt. Or it may be the two
    parts of one complex value, which stays exact as any single value does.
    """
    if isinstance(array, np.ndarray):
        (part, axes), n_values = ndarray_parts(array.dtype), array.size
    else:
        (part, axes), n_values = tensor_parts(array.dtype), array.numel()
    return bool(axes) and (n_values == 1 or part.startswith("uint"))
