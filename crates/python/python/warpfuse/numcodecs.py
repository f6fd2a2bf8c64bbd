"""The numcodecs codec `warpfuse`, for Zarr format 2. numcodecs finds it through an entry point."""

import re
import reprlib
from typing import Any, Self

import numpy as np
from numcodecs.abc import Codec
from numcodecs.compat import ensure_ndarray, ndarray_copy
from numpy.typing import DTypeLike, NDArray

from . import _arrays
from ._chunks import Settings, check_keys, frame_of
from ._frames import decompress
from ._options import Fill

__all__ = ["Warpfuse"]

# A type with no fields or axes, such as "<f4", "int16" or "M8[10s]".
_PLAIN_TYPE = re.compile(r"[<>|=]?(\?|[A-Za-z]\w*)" + _arrays.TIME_UNIT, re.ASCII)


class Warpfuse(Codec):  # type: ignore[misc]
    """A compressor with the settings and the chunks of `warpfuse.zarr.WarpfuseCodec`.

    numcodecs does not tell a codec of the array, so give a `fill_value` other than 0 as `fill` too.
    A bound applies to floats in this machine's byte order, or else to the `dtype` that is named:
    what looks like integers may be the bytes that a filter has made of floats.

    The bound holds for what the array's filters put out, since a codec cannot see them. After
    `Delta` it bounds each difference, and the errors add up along the chunk. So do not give a
    bound to an array that has that filter.
    """

    codec_id = "warpfuse"

    def __init__(
        self,
        *,
        abs: float = 0.0,
        pointwise: float = 0.0,
        coder: str = "fast",
        fill: Fill = (),
        write_once: bool = False,
        dtype: DTypeLike | None = None,
    ) -> None:
        self._settings = Settings(
            abs=abs, pointwise=pointwise, coder=coder, fill=fill, write_once=write_once
        )
        self._dtype = None if dtype is None else _plain_dtype(dtype)
        if self._dtype is not None:
            self._settings._codec().check(self._dtype.name)

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        check_keys(config, "dtype")
        return cls(**config)

    def get_config(self) -> dict[str, Any]:
        dtype = {} if self._dtype is None else {"dtype": self._dtype.str}
        return {"id": self.codec_id, **self._settings._configuration(), **dtype}

    def __repr__(self) -> str:
        settings = (f"{key}={it!r}" for key, it in self.get_config().items() if key != "id")
        return f"Warpfuse({', '.join(settings)})"

    def encode(self, buf: Any) -> bytes:
        values, codec = ensure_ndarray(buf), self._settings._codec()
        # A store wants the values back in the order that they have in memory.
        if values.flags.f_contiguous and not values.flags.c_contiguous:
            values = values.T
        is_plain = values.dtype.isnative and values.dtype.char not in "gG"
        if self._dtype is not None:
            if values.dtype != self._dtype:
                raise TypeError(f"the codec's dtype is {self._dtype}, but it got {values.dtype}")
        elif codec.is_lossless:
            values = values if is_plain and values.dtype.kind in "biufc" else _as_bytes(values)
        elif not (is_plain and values.dtype.kind in "fc"):
            raise TypeError(
                f"the codec got {values.dtype}; if that is the array's own type, and not the output "
                f"of a filter, give dtype={values.dtype.str!r} to apply the bound to it"
            )
        return codec.encode(_arrays.borrow_values(values), [])

    def decode(self, buf: Any, out: Any = None) -> Any:
        values = decompress(frame_of(ensure_ndarray(buf))).reshape(-1)
        if self._dtype is not None:
            if values.dtype.name != self._dtype.name:
                raise ValueError(f"the chunk holds {values.dtype}, not {self._dtype.name}")
            values = values.astype(self._dtype, copy=False)
        return ndarray_copy(values, out)


def _plain_dtype(dtype: DTypeLike) -> np.dtype[Any]:
    """A store's metadata names the type, and some names, such as "M8[s/0]", crash NumPy."""
    is_other_text = isinstance(dtype, str) and not _PLAIN_TYPE.fullmatch(dtype)
    if is_other_text or isinstance(dtype, list | dict):
        raise ValueError(f"dtype must name one plain type, not {reprlib.repr(dtype)}")
    return np.dtype(dtype)


def _as_bytes(values: NDArray[Any]) -> NDArray[np.uint8]:
    if values.dtype.hasobject:
        raise TypeError("the codec cannot store objects; put a filter such as VLenUTF8 first")
    return np.ascontiguousarray(values).reshape(-1).view(np.uint8)
