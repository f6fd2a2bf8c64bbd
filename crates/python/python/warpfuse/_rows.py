"""Turns a NumPy-style choice of rows into what the extension takes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Rows = slice | Sequence[int] | NDArray[Any]
# The ends of a slice, or the bytes of indices that are int64.
Chosen = tuple[int, int] | bytes

_MAX_INDEX = np.iinfo(np.int64).max


def resolve(rows: Rows, n_rows: int) -> Chosen:
    """The rows of a table of `n_rows`. The extension checks that those given by index exist."""
    if isinstance(rows, range) and rows.step == 1 and rows.start >= 0:
        rows = slice(rows.start, max(rows.start, rows.stop))
    if isinstance(rows, slice):
        rows = range(n_rows)[rows]
        if rows.step == 1:
            return rows.start, rows.stop
    return _indices(rows, n_rows).astype(np.int64, copy=False).tobytes()


def _indices(rows: Sequence[int] | NDArray[Any], n_rows: int) -> NDArray[Any]:
    if isinstance(rows, range):
        # A range can stand for more indices than memory holds.
        for row in (*rows[:1], *rows[-1:]):
            if not -n_rows <= row < n_rows:
                raise _missing(row, n_rows)
        return np.fromiter(rows, np.int64, len(rows))
    array = np.asanyarray(rows)
    if array.ndim != 1 or np.ma.is_masked(array) or (array.size and array.dtype.kind not in "biu"):
        found = type(rows).__name__
        if array.ndim:
            found += f" of {array.dtype} with shape {array.shape}"
        raise TypeError(
            "rows is a slice, or a flat sequence of integers or booleans with none missing, "
            f"but got {found}"
        )
    if array.dtype.kind == "b":
        if len(array) != n_rows:
            raise IndexError(f"the mask has {len(array)} rows, but the table has {n_rows}")
        return np.flatnonzero(array)
    if array.dtype.kind == "u" and (last := int(array.max(initial=0))) > _MAX_INDEX:
        raise _missing(last, n_rows)
    return array


def _missing(row: int, n_rows: int) -> IndexError:
    return IndexError(f"there is no row {row}; rows count from 0, and the table has {n_rows}")
