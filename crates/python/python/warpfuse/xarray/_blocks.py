"""Cuts variables into chunks, and goes over them a block at a time."""

import itertools
import math
from collections.abc import Callable, Hashable, Mapping
from typing import Any

import xarray as xr

# The most values in a chunk, which then fits netCDF's default cache.
_CHUNK_LEN = 1 << 20
# The longest side of a frame's blocks, except those with one axis. Longer sides of a chunk are cut
# to multiples of it.
_BLOCK_SIDE = 32


def chunk_shape(variable: xr.Variable, wanted: Mapping[Hashable, int]) -> tuple[int, ...]:
    """Halves the longest side of the variable, or of its Dask chunks, until it is small enough."""
    limits = variable.shape if variable.chunks is None else map(max, variable.chunks)
    shape = [
        max(1, min(wanted.get(dim, limit), extent))
        for dim, limit, extent in zip(variable.dims, limits, variable.shape)
    ]
    free = [axis for axis, dim in enumerate(variable.dims) if dim not in wanted]
    while math.prod(shape) > _CHUNK_LEN and any(shape[axis] > 1 for axis in free):
        axis = max(free, key=shape.__getitem__)
        step = _BLOCK_SIDE if shape[axis] > _BLOCK_SIDE else 1
        shape[axis] = math.ceil(shape[axis] / (2 * step)) * step
    return tuple(shape)


def aligned(variable: xr.Variable, shape: tuple[int, ...]) -> xr.Variable:
    """The variable with Dask chunks that hold whole chunks of `shape`, so each is written once."""
    if variable.chunks is None or not variable.size:
        return variable
    sizes = [
        -1 if len(old) == 1 else max(1, max(old) // side) * side
        for old, side in zip(variable.chunks, shape)
    ]
    return variable.copy(deep=False, data=variable.data.rechunk(sizes))


def over_blocks(function: Callable[..., Any], *variables: xr.Variable) -> list[Any]:
    """Calls `function` on the same block of each variable. Give the results to `computed`."""
    first = variables[0]
    if first.chunks is None:
        sides = chunk_shape(first, {})
        cuts = [
            [slice(at, at + n) for at in range(0, end, n)] for end, n in zip(first.shape, sides)
        ]
        return [function(*(it[box].values for it in variables)) for box in itertools.product(*cuts)]

    from dask.delayed import delayed

    blocks = (it.chunk(first.chunksizes).data.to_delayed().ravel() for it in variables)
    return [delayed(function)(*same) for same in zip(*blocks)]


def computed(results: dict[Any, list[Any]]) -> dict[Any, list[Any]]:
    """Computes any lazy results together, so that they share the work on their inputs."""
    if not any(hasattr(it, "dask") for some in results.values() for it in some):
        return results

    from dask.base import compute

    return dict(zip(results, compute(*results.values())))
