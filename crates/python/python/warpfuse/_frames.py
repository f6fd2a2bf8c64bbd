"""Arrays to frames and back."""

from typing import Any, TypeVar, Unpack, overload

import numpy as np
from numpy.typing import NDArray

from . import _arrays, _native, _region
from ._device import Allocator, DeviceArray, allocator_of, borrow_frame, tensor_of, wrap
from ._native import Tensor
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
    pointwise: float | None = None,
    fill: Fill = None,
    coder: str = "fast",
    exact_extremes: bool = False,
) -> bytes | DeviceArray:
    """Compresses an array into a frame: `bytes`, or a `DeviceArray` if `x` is on a GPU.

    Every finite value comes back within `abs` of its original, or within `rel` times the range of
    the valid values. A float can instead be held within `pointwise` times its own magnitude, or
    within `abs` where that is more. The parts of a complex number are each held so. With no bound,
    every bit comes back, as NaN and the infinities always do. So does `fill`, one value or several
    that mark missing data, and no other value becomes one.
    The "tight" coder gives smaller frames than "fast", but is slower. "max" gives the smallest,
    but compressing its output again can add to the error.

    Under `rel`, the least and the greatest value and any far markers come back exactly too.
    `exact_extremes` asks for the same under the others, at the cost of one more pass.
    """
    return compress_as(x, Request(abs, rel, fill, coder, exact_extremes, pointwise=pointwise))


def compress_as(x: object, request: Request) -> bytes | DeviceArray:
    return compress_borrowed([_arrays.borrow_values(x)], [request], allocator_of(x))[0]


def compress_borrowed(
    values: list[Tensor], requests: list[Request], allocate: Allocator
) -> list[bytes] | list[DeviceArray]:
    """The frames of arrays that are on one device, with one request for all or one for each."""
    if (gpu := values[0].gpu) is None:
        return _native.compress_on_host(values, requests)
    frames = _native.compress_on_gpu(
        values, requests, lambda nbytes: tensor_of(allocate((nbytes,), "uint8", gpu))
    )
    return wrap(frames, allocate)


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
    descriptor = _native.describe(source := borrow_frame(frame))
    ranges, shape = None, descriptor.shape
    if region is not None:
        ranges, shape = _region.resolve(region, shape)
    _arrays.check_size(_arrays.nbytes(shape, descriptor.dtype), max_nbytes)

    if out is not None:
        _arrays.check_fits(target := _arrays.borrow_output(out), shape, descriptor.dtype)
        source = move(source, out, target.gpu)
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


def move(frame: Tensor, out: object, gpu: int | None) -> Tensor:
    """The frame on the device that has `out`."""
    if frame.gpu == gpu:
        return frame
    on_host = frame.on_host()
    if gpu is None:
        return on_host
    moved = tensor_of(allocator_of(out)(frame.shape, "uint8", gpu))
    _native.copy_to_gpu(on_host, moved)
    return moved
