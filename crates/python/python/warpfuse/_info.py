"""What frames and files say of themselves."""

import os
from dataclasses import dataclass, replace
from typing import Any, overload

from . import _arrays, _native
from ._device import DeviceArray
from ._files import UNNAMED, FilePath, open_file
from ._packed import PackedTensors


@dataclass(frozen=True, kw_only=True)
class Info:
    """A compressed array."""

    shape: tuple[int, ...]
    dtype: str
    """The type of the values, by NumPy's name for it."""
    abs: float
    """How far a value can be from its original, however the bound was given. 0 is lossless."""
    fills: tuple[float, ...]
    """The declared fill values, as the array's type holds them."""
    nbytes: int
    """The compressed size."""

    @property
    def fill(self) -> float | None:
        """The first of `fills`."""
        return next(iter(self.fills), None)


@overload
def info(source: bytes | bytearray | memoryview | DeviceArray) -> Info: ...
@overload
def info(source: FilePath) -> Info | dict[str, Info]: ...
@overload
def info(source: object) -> Any: ...
def info(source: object) -> Info | dict[str, Info]:
    """Describes a frame, or the file at a path, without decoding it.

    A file whose arrays have names gives a dict, as it does in `load`.
    """
    if isinstance(source, str | os.PathLike):
        reader = open_file(source)
        infos = {name: _describe(reader, name) for name in reader.names()}
        for packed in filter(None, map(PackedTensors(reader).get, infos)):
            infos[packed.name] = replace(infos[packed.name], shape=packed.shape, dtype=packed.dtype)
        return infos[UNNAMED] if list(infos) == [UNNAMED] else infos
    frame = source._tensor if isinstance(source, DeviceArray) else _arrays.borrow_frame(source)
    descriptor, bound, fills, nbytes = _native.read_header(frame)
    shape, dtype = descriptor.shape, descriptor.dtype
    return Info(shape=shape, dtype=dtype, abs=bound, fills=tuple(fills), nbytes=nbytes)


def _describe(reader: _native.Reader, name: str) -> Info:
    array = reader.describe(name)
    shape, fills = tuple(array.shape), tuple(array.fills)
    return Info(shape=shape, dtype=array.dtype, abs=array.bound, fills=fills, nbytes=array.nbytes)
