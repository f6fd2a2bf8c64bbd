"""Calls that do not wait for the GPU, and so can be captured in a CUDA graph.

Each gives a *status*: four int64 on the array's device. The first is the frame's length, the second
is 0 if the call succeeded, and the others are private.
"""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _arrays, _native, _torch
from ._device import allocator_of, tensor_of
from ._frames import compress_borrowed
from ._libraries import current_stream
from ._options import Fill, Request

STATUS_LEN = 4


def max_frame_nbytes(shape: Sequence[int], dtype: Any, *, predictor: str | None = None) -> int:
    """The most bytes that the frame of an array can take, whatever its values and its bound."""
    name = str(dtype).removeprefix("torch.")
    if name == str(dtype) and not name.startswith(_arrays.ML_DTYPES):
        name = np.dtype(dtype).name
    request = Request(None, None, None, "fast", predictor=predictor)
    return _native.max_frame_nbytes(tuple(shape), name, request)


def compress_into(
    x: Any,
    frame: Any,
    *,
    abs: float | None = None,
    rel: float | None = None,
    pointwise: float | None = None,
    fill: Fill = None,
    coder: str = "fast",
    exact_extremes: bool = False,
    predictor: str | None = None,
) -> Any:
    """Queues the compression of `x` into the start of the uint8 array `frame`, and gives a status.

    The options are those of `compress`, but "max" under a bound needs a `predictor`, such as
    "transform3d". On the host, the work is done at once, and a failure is raised.
    """
    request = Request(
        abs, rel, fill, coder, exact_extremes, predictor=predictor, pointwise=pointwise
    )
    values, buffer = _arrays.borrow_values(x, False), _arrays.borrow_output(frame, False)
    allocate = allocator_of(x)
    if (gpu := values.gpu) is None:
        made = bytes(compress_borrowed([values], [request], allocate)[0])
        _native.place_frame(made, buffer)
        return _finished(x, len(made))
    stream = current_stream(x, gpu)
    scratch = allocate((_native.scratch_nbytes(values, request),), "uint8", gpu)
    status = allocate((STATUS_LEN,), "int64", gpu)
    outputs = buffer, tensor_of(scratch, False), tensor_of(status, False)
    _native.enqueue_compress(values, request, outputs, stream)
    return status


def decompress_into(
    frame: Any,
    out: Any,
    *,
    lossless: bool | None = None,
    pointwise: float | None = None,
    coder: str = "fast",
    predictor: str | None = None,
) -> Any:
    """Queues the decoding of the frame at the start of `frame` into `out`, and gives a status.

    The frame is not read until its kernel runs. So `out` says which type and shape it has, and
    `lossless` or `pointwise`, `coder` and `predictor` must say how it was made, or else the status
    is a failure. On the host, the work is done at once and needs none of them, and a failure is
    raised.
    """
    request = Request(None, None, None, coder, predictor=predictor, pointwise=pointwise)
    # A `DeviceArray` is borrowed like any other, so that freeing it waits for this work.
    source, target = _arrays.borrow_frame(frame, False), _arrays.borrow_output(out, False)
    if (gpu := target.gpu) is None:
        _native.check_options(request, target.dtype)
        held, _, _, nbytes = _native.read_header(source)
        _arrays.check_fits(target, held.shape, held.dtype)
        _native.decompress_on_host(source, None, target)
        return _finished(out, nbytes)
    if lossless is None and pointwise is None:
        raise TypeError(
            "on a GPU, decompress_into needs lossless=True, lossless=False or pointwise"
        )
    if lossless is not None and not lossless:
        # All absolute and relative bounds have the same kernel.
        request = request._replace(abs=1.0)
    stream = current_stream(out, gpu)
    status = allocator_of(out)((STATUS_LEN,), "int64", gpu)
    _native.enqueue_decompress(source, request, (target, tensor_of(status, False)), stream)
    return status


def frame_nbytes(status: object) -> int:
    """Waits for the current stream, and gives the frame's length. A failed call raises `ValueError`."""
    return _native.frame_nbytes(_arrays.borrow(status).on_host())


def _finished(array: Any, nbytes: int) -> Any:
    status = np.array([nbytes, 0, 0, 0], np.int64)
    return sys.modules["torch"].tensor(status, device="cpu") if _torch.is_tensor(array) else status
