"""A Dataset as a netCDF-4 file."""

import os
import sys
from collections.abc import Hashable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import xarray as xr

from .. import hdf5
from .._files import Bounds
from ._draft import check_no_groups, draft_of, resolved
from ._plan import Plan, is_array, plan, prepared
from ._report import Report, verify

# netCDF stores a variable under this prefix if it has the name of a dimension that is not its own.
_CLASH_PREFIX = "_nc4_non_coord_"


def to_netcdf(
    dataset: xr.Dataset,
    path: str | os.PathLike[str],
    *,
    bounds: Bounds | None = None,
    coder: str = "tight",
    chunks: Mapping[Any, int] | None = None,
) -> Report:
    """Writes a netCDF-4 file, reads it back, and reports each variable's size and error.

    `bounds` maps names or patterns to bounds, as in `{"t": {"abs": 0.5}, "q*": {"rel": 1e-3}}`.
    Coordinates, times, integers and variables that no pattern matches stay exact. `chunks` fixes
    the length of a chunk along some dimensions.

    An old file is replaced only once the new one is complete and has kept every bound. One
    that has groups is never replaced, since a Dataset cannot hold them.
    """
    target = resolved(path)
    if target.exists() and not target.is_file():
        raise ValueError(f"{target} is not a file, so it will not be replaced")
    check_no_groups(target, _groups(target))
    plans = plan(dataset, bounds, coder, chunks)
    layouts = {name: _layout(it, coder) for name, it in plans.items()}
    _register_with_workers()
    with draft_of(target) as draft:
        prepared(dataset, plans, layouts).to_netcdf(draft, engine="h5netcdf")
        return verify(draft, plans, _sizes(draft, list(plans)), engine="h5netcdf")


def _groups(path: Path) -> list[str]:
    """The groups of an old file. There are none if HDF5 cannot read it."""
    import h5py

    if not path.exists():
        return []
    # Given a path, HDF5 would refuse a file that another reader has opened in another way.
    with path.open("rb") as stream, suppress(OSError), h5py.File(stream, "r") as file:
        return [name for name in file if isinstance(file.get(name), h5py.Group)]
    return []


def _layout(plan: Plan, coder: str) -> dict[str, Any]:
    if plan.uses_warpfuse:
        # The filter reads `_FillValue` from the dataset.
        return {
            **hdf5.Filter(**plan.settings(coder)),
            "chunksizes": plan.chunks,
        }
    if is_array(plan.variable):
        return {"zlib": True, "shuffle": True, "chunksizes": plan.chunks}
    return {}


def _register_with_workers() -> None:
    """Registers the filter with Dask's workers, which would otherwise store their chunks raw."""
    if distributed := sys.modules.get("distributed"):
        client = None
        with suppress(ValueError):
            client = distributed.get_client()
        if client is not None:
            client.run(hdf5.register)


def _sizes(path: Path, names: list[Hashable]) -> dict[Hashable, tuple[int, int]]:
    import h5py

    with h5py.File(path, "r") as file:
        held = {name: file.get(f"{_CLASH_PREFIX}{name}") or file[name] for name in names}
        return {name: (it.id.get_storage_size(), int(it.nbytes)) for name, it in held.items()}
