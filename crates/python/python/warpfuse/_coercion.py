"""Makes NumPy arrays of things that are like arrays, unless something would be lost.

`numpy.asarray` silently drops masks, names, coordinates and units, and rounds large integers that
are mixed with floats. No other library is imported here: their objects are known by their types'
modules, or by their attributes.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _torch
from ._libraries import libraries_of

_TABLE = "save a dict of its columns as arrays, or use warpfuse.write_table"
_MASK = ("mask", "pass array.filled(value), and fill=value")
_UNITS = ("units", "pass its bare values, as numpy.asarray(array)")

# What conversion loses of each library's objects, and the way to store them.
_BY_LIBRARY = {
    "pandas": ("names, index and types", f"pass .to_numpy() of a column; for a frame, {_TABLE}"),
    "polars": ("names, nulls and types", f"pass .to_numpy() of a column; for a frame, {_TABLE}"),
    "xarray": ("names and coordinates", "pass .values, or use warpfuse.xarray.to_zarr"),
}
# The same for any other object that has something in one of these attributes.
_BY_ATTRIBUTE = {
    "mask": _MASK,
    "null_count": ("nulls", "replace them with a value, and pass that as fill="),
    "columns": ("names", _TABLE),
    "_fields": ("names", "save a dict of its fields"),
    "coords": ("coordinates", "pass its bare values, as numpy.asarray(array)"),
    "dimensions": ("names of axes", "pass its bare values, as numpy.asarray(array)"),
    "unit": _UNITS,
    "units": _UNITS,
}
# A float64 holds every integer up to this.
_MAX_EXACT_INTEGER = 2**53


def to_array(values: object) -> NDArray[Any]:
    """An array with exactly these values, which have passed `refuse_extras`."""
    if not _is_nested(values):
        # A lazy array may turn out to have a mask.
        array = np.asanyarray(values)
        refuse_extras(array)
        return np.asarray(array)
    largest = max(_magnitudes_of_integers(values), default=0)
    array = np.asarray(values)
    if largest > _MAX_EXACT_INTEGER and array.dtype.kind not in "iu":
        raise TypeError(
            f"these numbers have no type in common that holds integers as large as {largest}: "
            "make an array of each type, and save a dict of them"
        )
    return array


def refuse_extras(values: object) -> None:
    """Raises `TypeError` if there is more to `values` than a shape, a type and numbers."""
    if (loss := _loss(values)) is not None:
        lost, way = loss
        raise TypeError(f"the {lost} of this {type(values).__name__} would be lost: {way}")


def _loss(values: object) -> tuple[str, str] | None:
    if type(values) is np.ndarray:
        return None
    libraries = libraries_of(values)
    if "torch" in libraries:
        is_named = _torch.is_tensor(values) and _torch.has_names(values)
        return ("names of axes", "pass tensor.rename(None)") if is_named else None
    if "cupy" in libraries:
        return None
    if "dask" in libraries and isinstance(getattr(values, "_meta", None), np.ma.MaskedArray):
        return _MASK
    for library, loss in _BY_LIBRARY.items():
        if library in libraries:
            return loss
    if isinstance(values, Mapping):
        # Some offer their keys as attributes.
        return None
    for attribute, loss in _BY_ATTRIBUTE.items():
        found = getattr(values, attribute, None)
        if not (found is None or callable(found) or (type(found) is int and found == 0)):
            return loss
    return None


def _is_nested(values: object) -> bool:
    """Whether NumPy would go through the items, which may each have another type."""
    return isinstance(values, Sequence) and not isinstance(
        values, str | bytes | bytearray | memoryview
    )


def _magnitudes_of_integers(items: Any) -> Iterator[int]:
    """The magnitude of each integer among nested items, and the greatest of each integer array.

    It also passes every item that is not a number to `refuse_extras`.
    """
    for item in items:
        if isinstance(item, float | np.floating):
            continue
        if isinstance(item, int | np.integer):
            yield abs(int(item))
            continue
        refuse_extras(item)
        if _is_nested(item):
            yield from _magnitudes_of_integers(item)
        elif (array := to_array(item)).dtype.kind in "iu":
            yield max(int(array.max(initial=0)), -int(array.min(initial=0)))
