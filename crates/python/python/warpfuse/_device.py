"""Results in device memory.

Their memory comes from the library that made the input. It already has a pool, and a second one
would leave each short of the memory that the other keeps idle.
"""

import sys
from collections.abc import Callable
from typing import Any

from . import _native
from ._arrays import numpy_dtype
from ._libraries import borrow_on_its_device, libraries_of
from ._native import Descriptor, Tensor

# Makes an uninitialised array of a shape and a type, on a GPU.
Allocator = Callable[[tuple[int, ...], str, int], Any]

_HOST, _CUDA = (1, 0), 2


class DeviceArray:
    """A frame in device memory, or decoded values that belong to neither PyTorch nor CuPy.

    Any library's `from_dlpack` shares its memory, and `bytes` downloads it. No work on it is
    pending, so every stream may use it at once.
    """

    __slots__ = ("__weakref__", "_allocate", "_descriptor", "_tensor")
    _tensor: Tensor
    _allocate: Allocator
    # What a frame holds, which saves downloading its header.
    _descriptor: Descriptor | None

    def __init__(self) -> None:
        raise TypeError("only compress and decompress make a DeviceArray")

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


def wrap(tensor: Tensor, allocate: Allocator, descriptor: Descriptor | None = None) -> DeviceArray:
    array = object.__new__(DeviceArray)
    array._tensor, array._allocate, array._descriptor = tensor, allocate, descriptor
    return array


def allocator_of(array: object) -> Allocator:
    if isinstance(array, DeviceArray):
        return array._allocate
    libraries = libraries_of(array)
    return _torch if "torch" in libraries else _cupy if "cupy" in libraries else _driver


def tensor_of(array: object) -> Tensor:
    """Borrows what an allocator made."""
    return array._tensor if isinstance(array, DeviceArray) else borrow_on_its_device(array)


def _torch(shape: tuple[int, ...], dtype: str, gpu: int) -> Any:
    torch = sys.modules["torch"]
    return torch.empty(shape, dtype=getattr(torch, dtype), device=gpu)


def _cupy(shape: tuple[int, ...], dtype: str, gpu: int) -> Any:
    cupy = sys.modules["cupy"]
    with cupy.cuda.Device(gpu):
        return cupy.empty(shape, numpy_dtype(dtype))


def _driver(shape: tuple[int, ...], dtype: str, gpu: int) -> DeviceArray:
    return wrap(Tensor.empty(shape, dtype, gpu), _driver)
