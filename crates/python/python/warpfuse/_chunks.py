"""What the codecs of Zarr, numcodecs and HDF5 share. Their rules are the library's."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _arrays, _native
from ._options import Fill, Request

_KEYS = ("abs", "pointwise", "coder", "fill", "write_once")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """How the chunks of one array are coded. They are checked, and then fit in JSON."""

    abs: float = 0.0
    pointwise: float = 0.0
    coder: str = "fast"
    fill: Fill = ()
    write_once: bool = False

    def __post_init__(self) -> None:
        try:
            codec = self._codec()
        except OverflowError as error:
            raise ValueError("a bound or a fill is too large for a float") from error
        object.__setattr__(self, "fill", tuple(codec.fills))
        object.__setattr__(self, "abs", float(self.abs))
        object.__setattr__(self, "pointwise", float(self.pointwise))

    def _codec(self) -> _native.ChunkCodec:
        request = Request(self.abs, None, self.fill, self.coder, pointwise=self.pointwise)
        return _native.ChunkCodec(request, self.write_once)

    def _configuration(self) -> dict[str, Any]:
        """The bound, and the other settings that are not the default."""
        others = {
            "pointwise": self.pointwise,
            "coder": self.coder != "fast" and self.coder,
            "fill": self._codec().fills,
            "write_once": self.write_once,
        }
        return {"abs": self.abs} | {key: value for key, value in others.items() if value}


def check_keys(configuration: Mapping[str, Any], *more_keys: str) -> None:
    if unknown := sorted(configuration.keys() - {*_KEYS, *more_keys}):
        hint = "; a relative bound would differ from chunk to chunk" if "rel" in unknown else ""
        raise ValueError(f"warpfuse takes {[*_KEYS, *more_keys]}, not {unknown}{hint}")


def frame_of(chunk: NDArray[Any]) -> NDArray[np.uint8]:
    """The frame in a chunk's bytes, once they have passed their checksum."""
    stored = np.ascontiguousarray(chunk).reshape(-1).view(np.uint8)
    return stored[: _native.open_chunk(_arrays.borrow_frame(stored))]
