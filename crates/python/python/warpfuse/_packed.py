"""Packed tensors of a checkpoint, such as 4-bit floats, whose type the codec lacks.

The command line stores such a tensor as a row of bytes, which are not one value each. Its shape is
in the original .safetensors header, which the file keeps.
"""

import json
import math
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _arrays
from ._native import Reader
from ._region import Ranges

if TYPE_CHECKING:
    from ._native import _Stored

_HEADER_KEY = "warpfuse.safetensors_header"
# The most that NumPy allows.
_MAX_AXES = 64


class Packed(NamedTuple):
    """One tensor. If NumPy has no such type, `dtype` is the file's name for it and `bits` is 0."""

    name: str
    shape: tuple[int, ...]
    dtype: str
    bits: int

    def nbytes_to_read(self, ranges: Ranges) -> int:
        """The size of the values that `read` decodes, which are whole layers of the first axis."""
        return len(self._layers(ranges)) * math.ceil(self.bits / 8)

    def read(self, reader: Reader, ranges: Ranges) -> NDArray[Any]:
        """The box, with all its axes."""
        if not self.bits:
            raise TypeError(
                f"{self.name!r} holds {self.dtype}, which NumPy cannot: load the other arrays by "
                "name, or write the file as .safetensors with `warpfuse decompress`"
            )
        layers, dtype = self._layers(ranges), _arrays.numpy_dtype(self.dtype)
        start, end = layers.start * self.bits // 8, (layers.stop * self.bits + 7) // 8
        data = np.frombuffer(reader.read_packed(self.name, start, end), np.uint8)
        if self.bits == 4:
            # The first value of each pair is in the low bits.
            data = np.stack([data & 15, data >> 4], axis=-1).ravel()
            data = data[layers.start % 2 :][: len(layers)]
        n_layers = [end - start for start, end in ranges[:1]]
        values = data.view(dtype).reshape([*n_layers, *self.shape[1:]])
        box = [slice(None) for _ in n_layers] + [slice(*pair) for pair in ranges[1:]]
        return np.array(values[tuple(box)])

    def _layers(self, ranges: Ranges) -> range:
        """The positions of the values in the layers that the box touches."""
        (start, end), layer_len = ranges[0] if ranges else (0, 1), math.prod(self.shape[1:])
        return range(start * layer_len, end * layer_len)


class PackedTensors:
    """Finds such tensors in a file. The header is parsed once, and only if there are any."""

    def __init__(self, attributes: dict[str, bytes]) -> None:
        self._attributes = attributes

    def get(self, name: str, stored: "_Stored") -> Packed | None:
        if (bits := stored.packed_bits) is None:
            return None
        shape = self._shape(name)
        if shape is None or (bits and stored.shape != [(math.prod(shape) * bits + 7) // 8]):
            # Nothing says how the bytes make up values.
            return Packed(name, tuple(stored.shape), stored.dtype, 0)
        return Packed(name, shape, stored.dtype, bits)

    def _shape(self, name: str) -> tuple[int, ...] | None:
        match self._header.get(name):
            case {"shape": list(shape)} if _is_shape(shape):
                return tuple(shape)
        return None

    @cached_property
    def _header(self) -> dict[str, Any]:
        try:
            return dict(json.loads(self._attributes.get(_HEADER_KEY) or b"{}"))
        except (TypeError, ValueError, RecursionError) as error:
            raise ValueError("the file's .safetensors header is malformed") from error


def _is_shape(extents: list[Any]) -> bool:
    """Whether an array can have these extents. The product of any others could take hours."""
    if len(extents) > _MAX_AXES or not all(type(n) is int and 0 <= n < 2**63 for n in extents):
        return False
    return bool(math.prod(filter(None, extents)) < 2**63)
