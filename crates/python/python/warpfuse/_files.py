"""Arrays to `.wf` files and back."""

import os
from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray

from . import _arrays, _coercion, _native, _region
from ._native import Reader
from ._options import Fill, Request
from ._packed import PackedTensors
from ._region import Region

FilePath = str | os.PathLike[str]

# The name of an array that is alone in its file.
UNNAMED = ""


def save(
    path: FilePath,
    x: object,
    *,
    abs: float | None = None,
    rel: float | None = None,
    fill: Fill = None,
    coder: str = "fast",
) -> None:
    """Writes an array, or a mapping of names to arrays, to a checksummed `.wf` file.

    The options are those of `compress`. In a mapping, they apply to each float array of more than
    one value. Scalars, lists, tuples and arrays of other types are kept exactly. Any old file is
    replaced only once the new one is complete.
    """
    request = Request(abs, rel, fill, coder)
    _native.check_options(request, "float64")
    _coercion.refuse_extras(x)
    arrays = []
    for name, array in x.items() if isinstance(x, Mapping) else [(UNNAMED, x)]:
        try:
            # Numbers that are written out, such as an optimiser's betas, are settings like a scalar.
            arrays.append((name, _arrays.borrow_values(array), isinstance(array, list | tuple)))
        except TypeError as error:
            raise TypeError(f"{name!r}: {error}" if name else str(error)) from None
    try:
        _native.write_file(os.fspath(path), arrays, request, isinstance(x, Mapping))
    except OSError as error:
        if error.errno is not None:
            error.filename = os.fspath(path)
        raise


def load(
    path: FilePath,
    name: str | None = None,
    *,
    region: Region | None = None,
    max_nbytes: int | None = None,
) -> Any:
    """Reads a `.wf` file into a NumPy array, or a dict of them if its arrays have names.

    With `name`, only that array is read. With `region`, only the parts of the file that hold that
    box of the array are. Values of more than `max_nbytes` bytes in all are refused before anything
    is allocated.
    """
    reader = open_file(path)
    names = reader.names()
    if name is None and names != [UNNAMED]:
        if region is not None:
            raise ValueError("the file has named arrays, so a region needs a name")
        return _read(reader, names, ..., max_nbytes)
    if (name := name or UNNAMED) not in names:
        raise KeyError(name)
    return _read(reader, [name], ... if region is None else region, max_nbytes)[name]


def open_file(path: FilePath) -> Reader:
    with open(path, "rb") as file:
        return Reader(file)


def _read(
    reader: Reader, names: list[str], region: Region, max_nbytes: int | None
) -> dict[str, NDArray[Any]]:
    packed_tensors = PackedTensors(reader)
    boxes, nbytes = [], 0
    for name in names:
        array, packed = reader.describe(name), packed_tensors.get(name)
        ranges, shape = _region.resolve(region, tuple((packed or array).shape))
        nbytes += packed.nbytes_to_read(ranges) if packed else _arrays.nbytes(shape, array.dtype)
        boxes.append((name, array, packed, ranges, shape))
    _arrays.check_size(nbytes, max_nbytes)

    arrays = {}
    for name, array, packed, ranges, shape in boxes:
        if packed:
            arrays[name] = packed.read(reader, ranges).reshape(shape)
            continue
        if array.is_column_major:
            arrays[name] = _arrays.empty(shape[::-1], array.dtype).T
        else:
            arrays[name] = _arrays.empty(shape, array.dtype)
        reader.read(name, ranges, _arrays.borrow(arrays[name]))
    return arrays
