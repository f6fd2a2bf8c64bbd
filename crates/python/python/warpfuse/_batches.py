"""Many arrays to frames and back, in one launch on each GPU for each type and block shape."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import repeat
from operator import attrgetter
from typing import Any

import numpy as np

from . import _arrays, _native
from ._device import DeviceArray, allocator_of, borrow_frame, tensors_of
from ._frames import compress_borrowed, move
from ._native import Tensor
from ._options import Fill, Request

Bounds = float | Sequence[float | None] | None

_gpu_of = attrgetter("gpu")


def compress_many(
    arrays: Iterable[object],
    *,
    abs: Bounds = None,
    rel: Bounds = None,
    pointwise: Bounds = None,
    fill: Fill = None,
    coder: str = "fast",
    exact_extremes: bool = False,
) -> list[Any]:
    """Compresses each array into the frame that `compress` would give.

    Each of the bounds is one number for all, or a list with a number or None for each array.
    The frames of one GPU share a buffer, which is freed with the last of them.
    """
    arrays = _listed(arrays, "arrays")
    bounds = {"abs": abs, "rel": rel, "pointwise": pointwise}
    n_requests = len(arrays) if any(map(_is_list, bounds.values())) else 1
    amounts = zip(*(_each(bound, n_requests, name) for name, bound in bounds.items()))
    requests = [
        Request(abs, rel, fill, coder, exact_extremes, pointwise=pointwise)
        for abs, rel, pointwise in amounts
    ]
    values = _arrays.borrow_all_values(arrays)
    if len(groups := _by_device(values)) == 1:
        return compress_borrowed(values, requests, allocator_of(arrays[0]))

    frames: list[Any] = [None] * len(arrays)
    for group in groups:
        theirs = [requests[idx % len(requests)] for idx in group]
        made = compress_borrowed(
            [values[idx] for idx in group], theirs, allocator_of(arrays[group[0]])
        )
        for idx, frame in zip(group, made):
            frames[idx] = frame
    return frames


def decompress_many(
    frames: Iterable[object], *, max_nbytes: int | None = None, out: Iterable[Any] | None = None
) -> list[Any]:
    """Decodes each frame as `decompress` would, into a new array or into the one of `out`.

    Values of more than `max_nbytes` bytes in all are refused before anything is allocated.
    """
    frames = _listed(frames, "frames")
    sources = [it._tensor if type(it) is DeviceArray else borrow_frame(it) for it in frames]
    if out is None or max_nbytes is not None:
        kinds = [(held.shape, held.dtype) for held in map(_native.describe, sources)]
        _arrays.check_size(sum(_arrays.nbytes(*kind) for kind in kinds), max_nbytes)
    if out is None:
        outs = [
            _arrays.empty(*kind) if source.gpu is None else allocator_of(frame)(*kind, source.gpu)
            for frame, source, kind in zip(frames, sources, kinds)
        ]
        on_host = any(source.gpu is None for source in sources)
        targets = list(map(_borrow_new, outs)) if on_host else tensors_of(outs)
    else:
        if len(outs := _listed(out, "out")) != len(frames):
            raise ValueError(f"there are {len(frames)} frames, but out has {len(outs)} arrays")
        targets = _arrays.borrow_outputs(outs)
        if list(map(_gpu_of, sources)) != (gpus := list(map(_gpu_of, targets))):
            sources = list(map(move, sources, outs, gpus))

    if len(groups := _by_device(targets)) == 1:
        _decode(sources, targets)
    else:
        for group in groups:
            _decode([sources[idx] for idx in group], [targets[idx] for idx in group])
    return outs


def _decode(frames: list[Tensor], outs: list[Tensor]) -> None:
    if outs[0].gpu is not None:
        return _native.decompress_many_on_gpu(frames, outs)
    for held, out in zip(map(_native.describe, frames), outs):
        _arrays.check_fits(out, held.shape, held.dtype)
    _native.decompress_many_on_host(frames, outs)


def _borrow_new(array: object) -> Tensor:
    return array._tensor if isinstance(array, DeviceArray) else _arrays.borrow(array)


def _by_device(tensors: list[Tensor]) -> list[Sequence[int]]:
    """The positions of the tensors on each device."""
    if len(set(map(_gpu_of, tensors))) == 1:
        return [range(len(tensors))]
    groups = defaultdict(list)
    for idx, tensor in enumerate(tensors):
        groups[tensor.gpu].append(idx)
    return list(groups.values())


def _is_list(bounds: Any) -> bool:
    return not isinstance(bounds, float | None) and np.ndim(bounds) > 0


def _each(bounds: Any, n_arrays: int, name: str) -> Iterable[float | None]:
    if not _is_list(bounds):
        return repeat(bounds, n_arrays)
    if len(bounds) != n_arrays:
        raise ValueError(f"there are {n_arrays} arrays, but {name} has {len(bounds)} bounds")
    return list(bounds)


def _listed(items: Iterable[Any], name: str) -> list[Any]:
    if isinstance(items, bytes | bytearray | memoryview | str | DeviceArray) or hasattr(
        items, "keys"
    ):
        raise TypeError(f"{name} must be a list or the like, not {type(items).__name__}")
    return list(items)
