"""Arrays to frames and back."""

from typing import Any, TypeVar, Unpack, overload

import numpy as np
from numpy.typing import NDArray

from . import _arrays, _capacity, _native, _region
from ._device import DeviceArray, allocator_of, tensor_of
from ._native import Descriptor, Tensor
from ._options import Fill, Options, Request
from ._region import Region

Out = TypeVar("Out")


@overload
def compress(x: np.ndarray[Any, Any], **options: Unpack[Options]) -> bytes: ...
@overload
def compress(x: object, **options: Unpack[Options]) -> bytes | DeviceArray: ...
def compress(
    x: object,
    *,
    abs: float | None = None,
    rel: float | None = None,
    fill: Fill = None,
    coder: str = "fast",
    exact_extremes: bool = False,
) -> bytes | DeviceArray:
    """Compresses an array into a frame: `bytes`, or a `DeviceArray` if `x` is on a GPU.

    Every finite value comes back within `abs` of its original, or within `rel` times the range of
    the valid values. With neither, every bit comes back, as NaN and the infinities always do. So
    does `fill`, one value or several that mark missing data, and no other value becomes one.
    The "tight" coder gives smaller frames than "fast", but is slower. "max" gives the smallest,
    but compressing its output again can add to the error.

    Under `rel`, the least and the greatest value and any far markers come back exactly too.
    `exact_extremes` asks for the same under `abs`, at the cost of one more pass over the values.
    """
    values, request = _arrays.borrow_values(x), Request(abs, rel, fill, coder, exact_extremes)
    if (gpu := values.gpu) is None:
        return _native.compress_on_host(values, request)
    return _capacity.compress(values, request, allocator_of(x), gpu)


@overload
def decompress(
    frame: object, *, region: Region | None = None, max_nbytes: int | None = None, out: Out
) -> Out: ...
@overload
def decompress(
    frame: bytes | bytearray | memoryview,
    *,
    region: Region | None = None,
    max_nbytes: int | None = None,
) -> NDArray[Any]: ...
@overload
def decompress(
    frame: object, *, region: Region | None = None, max_nbytes: int | None = None
) -> Any: ...
def decompress(
    frame: object,
    *,
    region: Region | None = None,
    max_nbytes: int | None = None,
    out: object = None,
) -> Any:
    """Decodes a frame, or only the box `region` of it, which is an index like `np.s_[3, :100]`.

    A frame on the host gives a NumPy array. One on a GPU gives a PyTorch or CuPy array there, as
    its source was. With `out`, which may be strided and on any device, the values go there instead.
    Values of more than `max_nbytes` bytes are refused before anything is allocated.
    """
    source, descriptor = _open(frame)
    ranges, shape = None, descriptor.shape
    if region is not None:
        ranges, shape = _region.resolve(region, shape)
    _arrays.check_size(_arrays.nbytes(shape, descriptor.dtype), max_nbytes)

    if out is not None:
        target = _arrays.borrow_output(out, shape, descriptor.dtype)
        if target.gpu != source.gpu:
            source = _move(source, out, target.gpu)
    elif (gpu := source.gpu) is None:
        out = _arrays.empty(shape, descriptor.dtype)
        target = _arrays.borrow(out)
    else:
        out = allocator_of(frame)(shape, descriptor.dtype, gpu)
        target = tensor_of(out)

    if target.gpu is None:
        _native.decompress_on_host(source, ranges, target)
    else:
        _native.decompress_on_gpu(source, descriptor, ranges, target)
    return out


def _open(frame: object) -> tuple[Tensor, Descriptor]:
    if isinstance(frame, DeviceArray) and frame._descriptor is not None:
        return frame._tensor, frame._descriptor
    source = _arrays.borrow_frame(frame)
    return source, _native.read_header(source)[0]


def _move(frame: Tensor, out: object, gpu: int | None) -> Tensor:
    """Copies a frame to the device that has `out`."""
    on_host = frame.on_host()
    if gpu is None:
        return on_host
    moved = tensor_of(allocator_of(out)(frame.shape, "uint8", gpu))
    _native.copy_to_gpu(on_host, moved)
    return moved
