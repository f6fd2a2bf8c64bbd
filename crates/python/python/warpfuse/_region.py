"""Turns a NumPy-style index into a box."""

import operator
from types import EllipsisType
from typing import SupportsIndex

Pick = SupportsIndex | slice | EllipsisType
Region = Pick | tuple[Pick, ...]
Ranges = list[tuple[int, int]]


def resolve(region: Region, shape: tuple[int, ...]) -> tuple[Ranges, tuple[int, ...]]:
    """The start and end along each axis of `shape`, and the shape that NumPy would give the box."""
    picks = list(region) if isinstance(region, tuple) else [region]
    ellipses = [at for at, pick in enumerate(picks) if pick is ...]
    if len(ellipses) > 1:
        raise IndexError("a region can have only one ellipsis")
    n_given = len(picks) - len(ellipses)
    if n_given > len(shape):
        raise IndexError(f"the region has {n_given} axes, but the array has {len(shape)}")
    at = ellipses[0] if ellipses else len(picks)
    picks[at : at + 1] = [slice(None)] * (len(shape) - n_given)

    ranges = [_range(pick, extent) for pick, extent in zip(picks, shape)]
    kept = (end - start for pick, (start, end) in zip(picks, ranges) if isinstance(pick, slice))
    return ranges, tuple(kept)


def _range(pick: Pick, extent: int) -> tuple[int, int]:
    if isinstance(pick, slice):
        start, end, step = pick.indices(extent)
        if step != 1:
            raise ValueError(f"a region is a box, so its step must be 1, not {step}")
        return start, max(start, end)
    if isinstance(pick, bool) or not isinstance(pick, SupportsIndex):
        raise TypeError(f"a region is made of slices and integers, not {pick!r}")
    position = operator.index(pick)
    if not -extent <= position < extent:
        raise IndexError(f"position {position} is outside an axis of {extent}")
    return position % extent, position % extent + 1
