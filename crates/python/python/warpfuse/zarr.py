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
from ._frames import compress_as, decompress
from ._info import info
from ._libraries import libraries_of
from ._options import Fill, Request

__all__ = ["WarpfuseCodec"]

T = TypeVar("T")

_NAME = "warpfuse"
_CHECKSUM_LEN = 4
# A rewrite can widen a chunk's range past a marker, which is then no longer far from the data. So
# these usual ones are declared wherever they occur.
_USUAL_MARKERS = (-999.0, -9999.0, -99999.0)
# With those and the array's fill value, that makes the 8 that a frame can hold.
_MAX_FILLS = 4


@dataclass(frozen=True, kw_only=True)
class WarpfuseCodec(ArrayBytesCodec):
    """Keeps every finite value within `abs` of its original.

    A chunk's least and greatest values, its far markers, the array's fill value and each `fill`
    stay exact. An `abs` of 0 is lossless. Errors do not add up when parts of a chunk are rewritten.

    The coder "max" cannot promise that. It needs `write_once=True`, which says that each chunk is
    written whole, from the original values.
    """

    is_fixed_size: ClassVar[bool] = False  # type: ignore[misc]

    abs: float = 0.0
    coder: str = "fast"
    fill: Fill = ()
    write_once: bool = False

    def __post_init__(self) -> None:
        self._check("float64")
        if not isinstance(self.write_once, bool):
            raise TypeError(f"write_once must be true or false, not {self.write_once!r}")
        if self.coder == "max" and self.abs and not self.write_once:
            raise ValueError(
                "with the coder 'max', each write to a part of a chunk can add the bound to the "
                "error of the rest; use 'tight', or set write_once if every chunk is written "
                "whole, in one write, from values that were never compressed with a bound"
            )
        # A NumPy scalar would not go into JSON.
        object.__setattr__(self, "abs", float(self.abs))
        object.__setattr__(self, "fill", tuple(self._fills()))
        if len(self._fills()) > _MAX_FILLS:
            raise ValueError(f"the {_NAME} codec takes up to {_MAX_FILLS} fills, not {self.fill}")

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        if data.get("name") != _NAME:
            raise ValueError(f"expected the codec {_NAME!r}, but got {data.get('name')!r}")
        if unknown := sorted(data.keys() - {"name", "configuration", "must_understand"}):
            raise ValueError(f"a codec has a 'name' and a 'configuration', not {unknown}")
        if not isinstance(configuration := data.get("configuration", {}), Mapping):
            raise TypeError(f"the configuration must be a mapping, not {configuration!r}")
        if unknown := sorted(configuration.keys() - {"abs", "coder", "fill", "write_once"}):
            hint = "; a relative bound would differ from chunk to chunk" if "rel" in unknown else ""
            known = "'abs', 'coder', 'fill' and 'write_once'"
            raise ValueError(f"{_NAME} takes {known}, not {unknown}{hint}")
        return cls(**configuration)

    def to_dict(self) -> dict[str, Any]:
        coder = {} if self.coder == "fast" else {"coder": self.coder}
        fill = {"fill": self._fills()} if self.fill else {}
        once = {"write_once": True} if self.write_once else {}
        return {"name": _NAME, "configuration": {"abs": self.abs, **coder, **fill, **once}}

    def evolve_from_array_spec(self, array_spec: ArraySpec) -> Self:
        # Unlike `validate`, this is called inside shards too.
        self._check(array_spec.dtype.to_native_dtype().name)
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
        # Zarr's default fill value of 0 pads chunks. It does not declare that 0 marks missing data.
        is_declared = chunk_spec.fill_value != 0 or np.signbit(chunk_spec.fill_value)
        # The host compares the last value, since CuPy's kernels take a subnormal for 0.
        is_padded = not is_declared and values[(-1,) * values.ndim].item() == 0
        fills = [float(chunk_spec.fill_value)] if is_declared else []
        fills = fills + self._fills() + _usual_markers(values) if self.abs else []
        request = Request(self.abs, None, fills, self.coder, exact_extremes=True, padded=is_padded)
        frame = bytes(compress_as(values, request))
        return chunk_spec.prototype.buffer.from_bytes(frame + _checksum(frame))

    def _decode_sync(self, chunk_data: Any, chunk_spec: ArraySpec) -> NDBuffer:
        chunk = np.ascontiguousarray(chunk_data.as_numpy_array()).view(np.uint8)
        frame, stored = chunk[:-_CHECKSUM_LEN], chunk[-_CHECKSUM_LEN:]
        if stored.tobytes() != _checksum(frame):
            raise ValueError("the chunk is damaged: it fails its checksum")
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

    def _fills(self) -> list[float]:
        """Those that were declared, but for NaN and the infinities, which are exact anyway."""
        fills = np.array(() if self.fill is None else self.fill, float).ravel()
        return [float(fill) for fill in fills if np.isfinite(fill)]

    def _check(self, dtype: str) -> None:
        _native.check_options(Request(self.abs, None, self.fill, self.coder), dtype)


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


def _is_cupy(array: object) -> bool:
    return "cupy" in libraries_of(array)


def _usual_markers(chunk: Any) -> list[float]:
    least, held = float(np.finfo(chunk.dtype).min), chunk.dtype.type
    return [usual for usual in _USUAL_MARKERS if usual > least and (chunk == held(usual)).any()]


def _checksum(frame: object) -> bytes:
    return _native.checksum(_arrays.borrow_frame(frame)).to_bytes(_CHECKSUM_LEN, "little")
