"""The Zarr v3 array-to-bytes codec `warpfuse`. Zarr finds it through an entry point.

A chunk is one frame, followed by the frame's CRC-32C in 4 little-endian bytes. Chunks in
Zarr's GPU buffers are coded where they lie, and only their frames cross the bus.
"""

import asyncio
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from zarr.abc.codec import ArrayBytesCodec
from zarr.core.array_spec import ArraySpec
from zarr.core.buffer import Buffer, NDBuffer, gpu

from . import _arrays, _native
from ._chunks import Settings, check_keys, frame_of
from ._frames import decompress
from ._info import info
from ._libraries import libraries_of

__all__ = ["WarpfuseCodec"]

T = TypeVar("T")

_NAME = "warpfuse"


@dataclass(frozen=True, kw_only=True)
class WarpfuseCodec(Settings, ArrayBytesCodec):
    """Keeps every finite value x within `abs` of its original, or `pointwise` × |x| if that is more.

    A chunk's least and greatest values, its far markers, the array's fill value and each `fill`
    stay exact. With no bound it is lossless. Errors do not add up when parts of a chunk are rewritten.

    The coder "max" cannot promise that. It needs `write_once=True`, which says that each chunk is
    written whole, from the original values.
    """

    is_fixed_size: ClassVar[bool] = False  # type: ignore[misc]

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        if data.get("name") != _NAME:
            raise ValueError(f"expected the codec {_NAME!r}, but got {data.get('name')!r}")
        if unknown := sorted(data.keys() - {"name", "configuration", "must_understand"}):
            raise ValueError(f"a codec has a 'name' and a 'configuration', not {unknown}")
        if not isinstance(configuration := data.get("configuration", {}), Mapping):
            raise TypeError(f"the configuration must be a mapping, not {configuration!r}")
        check_keys(configuration)
        return cls(**configuration)

    def to_dict(self) -> dict[str, Any]:
        return {"name": _NAME, "configuration": self._configuration()}

    def evolve_from_array_spec(self, array_spec: ArraySpec) -> Self:
        # Unlike `validate`, this is called inside shards too.
        self._codec().check(array_spec.dtype.to_native_dtype().name)
        return self

    def compute_encoded_size(self, input_byte_length: int, chunk_spec: ArraySpec) -> int:
        raise NotImplementedError("the size of a chunk depends on its values")

    async def _encode_single(self, chunk_data: NDBuffer, chunk_spec: ArraySpec) -> Buffer:
        return await _in_thread(
            self._encode_sync, chunk_data, chunk_spec, chunk_data.as_ndarray_like()
        )

    async def _decode_single(self, chunk_data: Buffer, chunk_spec: ArraySpec) -> NDBuffer:
        return await _in_thread(
            self._decode_sync, chunk_data, chunk_spec, chunk_data.as_array_like()
        )

    def _encode_sync(self, chunk_data: Any, chunk_spec: ArraySpec) -> Buffer:
        values, dtype = chunk_data.as_ndarray_like(), chunk_spec.dtype.to_native_dtype()
        if not _is_cupy(values):
            values = np.asarray(chunk_data.as_numpy_array())
        # Some filters hand over the chunk's bytes flattened, or viewed as another type.
        if values.dtype.name != dtype.name:
            values = values.view(dtype.newbyteorder(values.dtype.byteorder))
        values = values.reshape(chunk_spec.shape)
        codec = self._codec()
        store_fill = [] if codec.is_lossless else _parts(chunk_spec.fill_value, dtype)
        contents = _contents(values) if _is_cupy(values) and not codec.is_lossless else None
        chunk = codec.encode(_arrays.borrow_values(values), store_fill, contents)
        return chunk_spec.prototype.buffer.from_bytes(chunk)

    def _decode_sync(self, chunk_data: Any, chunk_spec: ArraySpec) -> NDBuffer:
        frame = frame_of(chunk_data.as_numpy_array())
        held, dtype = info(frame), chunk_spec.dtype.to_native_dtype()
        if (held.shape, held.dtype) != (chunk_spec.shape, dtype.name):
            raise ValueError(
                f"the chunk holds {held.shape} {held.dtype}, not {chunk_spec.shape} {dtype.name}"
            )
        nd_buffer = chunk_spec.prototype.nd_buffer
        if issubclass(nd_buffer, gpu.NDBuffer) and dtype.isnative:
            chunk_array = nd_buffer.create(shape=chunk_spec.shape, dtype=dtype)
            decompress(frame, out=chunk_array.as_ndarray_like())
            return chunk_array
        return nd_buffer.from_numpy_array(decompress(frame).astype(dtype, copy=False))


async def _in_thread(
    code: Callable[[Any, ArraySpec], T], chunk_data: object, chunk_spec: ArraySpec, array: Any
) -> T:
    """Codes a chunk on another thread. If `array` is CuPy's, that uses its GPU and this stream."""
    if not _is_cupy(array):
        return await asyncio.to_thread(code, chunk_data, chunk_spec)
    with array.device:
        stream = sys.modules["cupy"].cuda.get_current_stream()

    def code_on_stream() -> T:
        with array.device, stream:
            return code(chunk_data, chunk_spec)

    return await asyncio.to_thread(code_on_stream)


def _parts(value: Any, dtype: np.dtype[Any]) -> list[float]:
    number = complex(value)
    return [number.real, number.imag] if dtype.kind == "c" else [number.real]


def _is_cupy(array: object) -> bool:
    return "cupy" in libraries_of(array)


def _contents(chunk: Any) -> tuple[list[float], bool]:
    """The usual markers in a chunk on a GPU, and whether it ends in 0."""
    parts = (chunk.real, chunk.imag) if chunk.dtype.kind == "c" else (chunk,)
    markers, held = _native.markers_to_look_for(chunk.dtype.name), parts[0].dtype.type
    found = [marker for marker in markers if any((part == held(marker)).any() for part in parts)]
    # The host compares the last number, since CuPy's kernels take a subnormal for 0.
    return found, parts[-1][(-1,) * chunk.ndim].item() == 0
