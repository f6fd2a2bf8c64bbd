"""Sizes a frame's buffer on a GPU before the frame's length is known.

The worst case is as large as the array, and copying a frame out of it adds a fifth to a call. So
the buffer is sized by the last array of the same kind. A frame that does not fit is compressed
again, and one that leaves much of its buffer unused is copied.
"""

from . import _native
from ._device import Allocator, DeviceArray, tensor_of, wrap
from ._native import Tensor
from ._options import Request

_FIRST_GUESS = 1 / 4
_HEADROOM = 1 + 1 / 8
_MOST_WASTE = 1 + 1 / 2
# Room for the header of a small array.
_SPARE_BYTES = 1024
_MAX_KINDS = 1024

# The fraction of its array's bytes that the last frame of each kind took.
_fractions: dict[object, float] = {}


def compress(values: Tensor, request: Request, allocate: Allocator, gpu: int) -> DeviceArray:
    n_bytes = values.nbytes
    kind = (request, values.dtype, len(values.shape), n_bytes.bit_length())
    length = int(n_bytes * _fractions.get(kind, _FIRST_GUESS))
    while True:
        capacity = int(length * _HEADROOM) + _SPARE_BYTES
        frame = tensor_of(allocate((capacity,), "uint8", gpu))
        length, descriptor = _native.compress_on_gpu(values, request, frame)
        if descriptor is not None:
            break
        del frame

    if len(_fractions) >= _MAX_KINDS:
        _fractions.clear()
    _fractions[kind] = length / max(n_bytes, 1)
    if capacity > length * _MOST_WASTE + _SPARE_BYTES:
        roomy, frame = frame, tensor_of(allocate((length,), "uint8", gpu))
        _native.copy_to_gpu(roomy.finished(length), frame)
    return wrap(frame.finished(length), allocate, descriptor)
