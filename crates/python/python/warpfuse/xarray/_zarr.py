"""A Dataset as a Zarr store."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal

import xarray as xr

from .._files import Bounds
from . import _cf
from ._draft import check_no_groups, draft_of, resolved
from ._plan import Plan, plan, prepared
from ._report import Report, verify


def to_zarr(
    dataset: xr.Dataset,
    store: Any,
    *,
    bounds: Bounds | None = None,
    coder: str = "tight",
    chunks: Mapping[Any, int] | None = None,
    mode: Literal["w-", "w"] = "w-",
    zarr_format: Literal[2, 3] = 3,
    consolidated: bool | None = None,
) -> Report:
    """Like `to_netcdf`, for a Zarr store: a path, a URL or one of Zarr's `Store` objects.

    It must be new, unless it is a path and `mode` is "w". An old store is then replaced only once
    the new one is complete and has kept every bound, and never if it has groups below its root.
    `consolidated` is as for xarray's `to_zarr`.
    """
    import zarr

    if mode not in ("w-", "w") or zarr_format not in (2, 3):
        raise ValueError(
            f"mode is 'w-' or 'w' and zarr_format 2 or 3, not {mode!r}, {zarr_format!r}"
        )
    is_path = isinstance(store, os.PathLike) or (isinstance(store, str) and "://" not in store)
    if mode == "w" and not is_path:
        raise ValueError("only a path can be replaced safely; write to a new store instead")
    with _local_draft(store, mode) if is_path else _new_store(store, zarr_format) as draft:
        plans = plan(dataset, bounds, coder, chunks)
        layouts = {name: _layout(it, coder, zarr_format) for name, it in plans.items()}
        copy = prepared(dataset, plans, layouts)
        copy.to_zarr(draft, mode="w", zarr_format=zarr_format, consolidated=consolidated)
        group = zarr.open_group(draft, mode="r")
        arrays: dict[Any, Any] = {name: group[str(name)] for name in plans}
        sizes = {name: (it.nbytes_stored(), it.nbytes) for name, it in arrays.items()}
        return verify(draft, plans, sizes, engine="zarr", consolidated=False)


def _layout(plan: Plan, coder: str, zarr_format: int) -> dict[str, Any]:
    from ..numcodecs import Warpfuse
    from ..zarr import WarpfuseCodec

    layout = {"chunks": plan.chunks} if plan.variable.ndim else {}
    if not plan.uses_warpfuse:
        return layout
    settings = plan.settings(coder, _cf.fills(plan.variable, ("_FillValue",)))
    if zarr_format == 3:
        return layout | {"serializer": WarpfuseCodec(**settings), "compressors": None}
    dtype = _cf.stored_dtype(plan.variable) if "abs" in settings else None
    return layout | {"compressors": (Warpfuse(**settings, dtype=dtype),)}


@contextmanager
def _local_draft(path: str | os.PathLike[str], mode: str) -> Iterator[Any]:
    target = resolved(path)
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        if not any((target / name).is_file() for name in ("zarr.json", ".zgroup")):
            raise FileExistsError(f"{target} is not a Zarr store, so it will not be replaced")
        if mode != "w":
            raise FileExistsError(f"{target} exists; give mode='w' to replace it")
        check_no_groups(target, sorted(it.name for it in target.iterdir() if _is_group(it)))
    with draft_of(target) as draft:
        yield draft


def _is_group(folder: Path) -> bool:
    if (metadata := folder / "zarr.json").is_file():
        with suppress(ValueError, RecursionError):
            if isinstance(document := json.loads(metadata.read_bytes()), dict):
                return bool(document.get("node_type") == "group")
    return (folder / ".zgroup").is_file()


@contextmanager
def _new_store(store: Any, zarr_format: Literal[2, 3]) -> Iterator[Any]:
    """A store that is not a local path has no draft, so it must be empty. An error empties it."""
    import zarr
    from zarr.core.sync import sync

    place = zarr.open_group(store, mode="w-", zarr_format=zarr_format).store_path
    try:
        yield store
    except BaseException:
        sync(place.delete_dir())
        raise
