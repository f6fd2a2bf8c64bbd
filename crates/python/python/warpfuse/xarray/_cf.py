"""What the CF conventions say of a variable. xarray may or may not have applied them to it."""

import warnings
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray
from xarray.coders import CFDatetimeCoder, CFTimedeltaCoder
from xarray.conventions import decode_cf_variable, encode_cf_variable

from .. import _attributes
from .._attributes import FILLS, PACKING

# Readers hide the stored numbers that are outside these.
LIMITS = ("valid_min", "valid_max", "valid_range")
# The attributes that name variables which describe the grid.
_GRID = ("bounds", "climatology", "coordinates", "grid_mapping")
# The parts of an encoding that say how the last file was laid out, and not what the values mean.
_LAYOUT = (
    *("chunks", "chunksizes", "contiguous", "original_shape", "preferred_chunks", "shards"),
    *("compression", "compression_opts", "complevel", "blosc", "bzip2", "szip", "zlib", "zstd"),
    *("blosc_shuffle", "szip_coding", "szip_pixels_per_block", "fletcher32", "shuffle"),
    *("compressor", "compressors", "filters", "serializer", "endian", "fill_value", "source"),
    *("quantize_mode", "significant_digits"),
)


def setting(variable: xr.Variable, key: str, default: Any = None) -> Any:
    """An attribute, which xarray moves to the encoding when it applies it."""
    found = variable.attrs.get(key, variable.encoding.get(key))
    return default if found is None else found


def stored_dtype(variable: xr.Variable) -> np.dtype[Any]:
    dtype: np.dtype[Any] = np.dtype(variable.encoding.get("dtype", variable.dtype))
    return dtype


def is_packed(variable: xr.Variable) -> bool:
    return any(setting(variable, key) is not None for key in PACKING)


def is_time(variable: xr.Variable) -> bool:
    first = variable[(0,) * variable.ndim] if variable.dtype.kind == "O" and variable.size else None
    is_cftime = first is not None and type(first.values.item()).__module__.startswith("cftime")
    has_epoch = " since " in str(setting(variable, "units"))
    return variable.dtype.kind in "mM" or is_cftime or has_epoch


def fills(variable: xr.Variable, keys: tuple[str, ...] = FILLS) -> list[float]:
    return _attributes.fills(variable.encoding | variable.attrs, keys)


def scale_and_offset(variable: xr.Variable) -> tuple[float, float]:
    return _attributes.scale_and_offset(variable.encoding | variable.attrs)


def unpacked(variable: xr.Variable, numbers: Any) -> NDArray[Any]:
    """Some stored numbers in physical units, rounded as xarray rounds the variable's own."""
    keys = (*PACKING, "_Unsigned")
    attrs = {key: it for key in keys if (it := setting(variable, key)) is not None}
    with quietly(), np.errstate(over="ignore"):
        few = decode_cf_variable("", xr.Variable("few", np.ravel(numbers), attrs))
        return few.values.reshape(np.shape(numbers))


def grid_names(dataset: xr.Dataset) -> set[Hashable]:
    """The coordinates, with their cell bounds and any that xarray has not recognised."""
    texts = (str(setting(it, key, "")) for it in dataset.variables.values() for key in _GRID)
    return {*dataset.coords, *(word.rstrip(":") for text in texts for word in text.split())}


def tidied(variable: xr.Variable) -> xr.Variable:
    """A copy with no trace of the last file's layout, which xarray can write."""
    tidy = variable.copy(deep=False)
    encoding = {key: it for key, it in variable.encoding.items() if key not in _LAYOUT}
    if not variable.dtype.isnative:
        tidy = tidy.astype(variable.dtype.newbyteorder("="))
    if isinstance(encoding.get("dtype"), np.dtype) and not encoding["dtype"].isnative:
        encoding["dtype"] = encoding["dtype"].newbyteorder("=")
    # The engine netcdf4 moves this attribute to the encoding, which no other engine takes.
    if (digit := encoding.pop("least_significant_digit", None)) is not None:
        tidy.attrs.setdefault("least_significant_digit", digit)
    tidy.encoding = encoding
    # xarray writes NaN as one value, and refuses an encoding that has two to choose from.
    if "missing_value" in encoding and variable.dtype.kind == "f" and len(fills(tidy)) > 1:
        tidy.encoding.setdefault("_FillValue", np.ravel(encoding["missing_value"])[0])
        tidy.attrs["missing_value"] = tidy.encoding.pop("missing_value")
    return tidy


def unencoded(variable: xr.Variable) -> xr.Variable:
    """A copy that is stored in the type that it has in memory."""
    plain = variable.copy(deep=False)
    if any(key in variable.encoding for key in PACKING):
        # Limits are in the units of the packed values, unless they are floats beside integers.
        dtype, limits = stored_dtype(variable), {}
        for key in LIMITS:
            if (limit := np.asarray(plain.attrs.get(key))).dtype.kind in "iu" + dtype.kind:
                del plain.attrs[key]
                stored = (
                    limit.astype(dtype) if np.array_equal(limit.astype(dtype), limit) else limit
                )
                limits[key] = unpacked(variable, stored).astype(variable.dtype)[()]
        if scale_and_offset(variable)[0] < 0:
            opposite = {"valid_min": "valid_max", "valid_max": "valid_min"}
            limits = {opposite.get(key, key): np.flip(it) for key, it in limits.items()}
        plain.attrs |= limits
        plain.attrs.pop("missing_value", None)
    dropped = ("dtype", "units", "_Unsigned", *FILLS, *PACKING)
    plain.encoding = {key: it for key, it in variable.encoding.items() if key not in dropped}
    return plain


def physical(variable: xr.Variable) -> xr.Variable:
    """The values that a reader should get: unpacked, and with NaN for what is missing."""
    if variable.dtype.kind not in "fiu":
        return variable
    # xarray would find these malformed only once the values are read. It ignores text as a fill.
    scale_and_offset(variable)
    fills(variable, tuple(it for it in FILLS if not isinstance(setting(variable, it), str | bytes)))
    bare = variable.copy(deep=False)
    bare.encoding = {}
    if not any(key in variable.encoding for key in PACKING):
        bare.attrs |= {key: it for key in FILLS if (it := setting(variable, key)) is not None}
    else:
        bare.attrs.pop("missing_value", None)
    with quietly():
        return decode_cf_variable("", bare, decode_times=False, decode_timedelta=False)


def round_trip(variable: xr.Variable) -> xr.Variable | None:
    """What the variable's encoding makes of its values, if it could change them."""
    converts = stored_dtype(variable) != variable.dtype or variable.encoding.keys() & set(PACKING)
    if not (converts and (variable.dtype.kind in "fiu" or is_time(variable))):
        return None
    with quietly(), np.errstate(invalid="ignore", over="ignore"):
        return decode_cf_variable("", encode_cf_variable(variable), **time_decoding(variable))


def time_decoding(variable: xr.Variable) -> dict[str, Any]:
    """The arguments with which xarray reads the variable's times as the type that they have now."""
    times: CFDatetimeCoder | bool = False
    durations: CFTimedeltaCoder | bool = False
    if variable.dtype.kind in "mM":
        unit: Any = np.datetime_data(variable.dtype)[0]
        if variable.dtype.kind == "M":
            times = CFDatetimeCoder(time_unit=unit)
        else:
            durations = CFTimedeltaCoder(time_unit=unit, decode_via_units=True)
    elif variable.dtype.kind == "O" and is_time(variable):
        times = CFDatetimeCoder(use_cftime=True)
    return {"decode_times": times, "decode_timedelta": durations}


@contextmanager
def quietly() -> Iterator[None]:
    """Hides xarray's warnings during a trial encoding, since the real write repeats them."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", xr.SerializationWarning)
        yield
