"""Results in device memory.

Their memory comes from the library that made the input. It already has a pool, and a second one
would leave each short of the memory that the other keeps idle.
"""

import re
import sys
from collections.abc import Callable
from typing import Any

from . import _arrays, _native
from ._libraries import borrow_on_its_device, libraries_of
from ._native import Tensor
from ._torch import borrow_plain

# Makes an uninitialised array of a shape and a type, on a GPU.
Allocator = Callable[[tuple[int, ...], str, int], Any]

_HOST, _CUDA = (1, 0), 2


class DeviceArray:
    """A frame in device memory, or decoded values that belong to neither PyTorch nor CuPy.

    Any library's `from_dlpack` shares its memory, and `bytes` downloads it. No work on it is
    pending, so every stream may use it at once.
    """

    __slots__ = ("__weakref__", "_allocate", "_tensor")
    _tensor: Tensor
    _allocate: Allocator

    def __init__(self) -> None:
        raise TypeError("only the calls of warpfuse make a DeviceArray")

    @property
    def shape(self) -> tuple[int, ...]:
        return self._tensor.shape

    @property
    def dtype(self) -> str:
        """The type of the values, by NumPy's name for it."""
        return self._tensor.dtype

    @property
    def nbytes(self) -> int:
        return self._tensor.nbytes

    @property
    def _gpu(self) -> int:
        return self._tensor.gpu or 0

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("an array with no axes has no length")
        return self.shape[0]

    def __bytes__(self) -> bytes:
        return self._tensor.on_host().to_bytes()

    def __reduce__(self) -> Any:
        raise TypeError("device memory cannot be pickled: send bytes(frame) instead")

    def __repr__(self) -> str:
        return f"<warpfuse.DeviceArray: {self.shape} {self.dtype} on cuda:{self._gpu}>"

    def __dlpack_device__(self) -> tuple[int, int]:
        return _CUDA, self._gpu

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        # No work is pending, so there is nothing to order the stream after.
        if stream is not None and (stream == 0 or stream < -1):
            raise ValueError(f"a CUDA stream is -1, 1, 2 or a handle, not {stream}")
        tensor = self._tensor
        if dl_device is not None and tuple(dl_device) != self.__dlpack_device__():
            if tuple(dl_device) != _HOST or copy is False:
                raise BufferError(f"cannot share device memory with DLPack device {dl_device}")
            tensor = tensor.on_host()
        elif copy:
            tensor = Tensor.empty(tensor.shape, tensor.dtype, self._gpu)
            _native.copy_to_gpu(self._tensor, tensor)
        versioned = max_version is not None and max_version[0] >= 1
        return tensor.export(versioned, copied=tensor is not self._tensor)


def wrap(tensors: list[Tensor], allocate: Allocator) -> list[DeviceArray]:
    arrays = list(map(object.__new__, [DeviceArray] * len(tensors)))
    for array, tensor in zip(arrays, tensors):
        array._tensor, array._allocate = tensor, allocate
    return arrays


def allocator_of(array: object) -> Allocator:
    if isinstance(array, DeviceArray):
        return array._allocate
    libraries = libraries_of(array)
    return _torch if "torch" in libraries else _cupy if "cupy" in libraries else _driver


def allocator_on(device: object) -> tuple[Allocator, int] | None:
    """The allocator and the GPU that `device` names, or None for the host.

    A name such as "cuda:1" means PyTorch if that has been imported, else CuPy if that has.
    """
    if "cupy" in libraries_of(device) and isinstance(gpu := getattr(device, "id", None), int):
        return _cupy, gpu
    if device is None or str(device) == "cpu":
        return None
    if not (match := re.fullmatch(r"cuda(?::([0-9]+))?", str(device))):
        raise ValueError(f"the device is 'cpu', 'cuda' or 'cuda:N', not {device!r}")
    if (torch := sys.modules.get("torch")) and torch.cuda.is_available():
        return _torch, int(match[1] or torch.cuda.current_device())
    if cupy := sys.modules.get("cupy"):
        return _cupy, int(match[1] or cupy.cuda.Device().id)
    return _driver, int(match[1] or 0)


def tensor_of(array: object, is_ordered: bool = True) -> Tensor:
    """Borrows what an allocator made."""
    if isinstance(array, DeviceArray):
        return array._tensor
    return borrow_on_its_device(array, is_ordered)


def tensors_of(arrays: list[Any]) -> list[Tensor]:
    return borrow_plain(arrays) or [tensor_of(array) for array in arrays]


def borrow_frame(frame: object, is_ordered: bool = True) -> Tensor:
    if isinstance(frame, DeviceArray):
        return frame._tensor
    return _arrays.borrow_frame(frame, is_ordered)


def _torch(shape: tuple[int, ...], dtype: str, gpu: int) -> Any:
    torch = sys.modules["torch"]
    # Its own int4 and uint4 are placeholders, with no values.
    if dtype.endswith("int4") or not hasattr(torch, dtype):
        raise TypeError(f"PyTorch cannot hold {dtype}: decode it into a NumPy array")
    return torch.empty(shape, dtype=getattr(torch, dtype), device=gpu)


def _cupy(shape: tuple[int, ...], dtype: str, gpu: int) -> Any:
    cupy = sys.modules["cupy"]
    if dtype.startswith(("datetime", "timedelta")):
        raise TypeError(f"CuPy cannot hold {dtype}: decode it into a NumPy array")
    with cupy.cuda.Device(gpu):
        return cupy.empty(shape, _arrays.numpy_dtype(dtype))


def _driver(shape: tuple[int, ...], dtype: str, gpu: int) -> DeviceArray:
    return wrap([Tensor.empty(shape, dtype, gpu)], _driver)[0]
