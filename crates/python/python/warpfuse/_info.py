"""What frames and files say of themselves."""

import io
import os
from typing import Any, overload

from . import _native
from ._device import DeviceArray, borrow_frame
from ._file import File, Info
from ._files import UNNAMED
from ._paths import PathOrFile


@overload
def info(source: bytes | bytearray | memoryview | DeviceArray) -> Info: ...
@overload
def info(source: PathOrFile) -> Info | dict[str, Info]: ...
@overload
def info(source: object) -> Any: ...
def info(source: object) -> Info | dict[str, Info]:
    """Describes a frame, or a file, without decoding it.

    A file whose arrays have names gives a dict, as it does in `load`.
    """
    if isinstance(source, str | os.PathLike | io.IOBase):
        with File(source) as file:  # type: ignore[arg-type]
            infos = {name: array.info for name, array in file.items()}
        return infos[UNNAMED] if list(infos) == [UNNAMED] else infos
    descriptor, (bound, pointwise), fills, nbytes = _native.read_header(borrow_frame(source))
    shape, dtype = descriptor.shape, descriptor.dtype
    return Info(
        shape=shape, dtype=dtype, abs=bound, pointwise=pointwise, fills=tuple(fills), nbytes=nbytes
    )
