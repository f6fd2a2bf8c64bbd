"""How each variable is to be stored, in either kind of file."""

import operator
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from .. import _arrays, _native
from .._chunks import Settings
from .._files import Bounds
from . import _blocks, _cf
from ._bounds import bounds_by_name
from ._errors import Tolerance, has_changed


@dataclass(frozen=True)
class Plan:
    """One variable, with all that was decided about it."""

    variable: xr.Variable
    # What a reader must get back, in physical units, and how nearly.
    expected: xr.Variable
    tolerance: Tolerance
    # The bound on the numbers in the file, which may be packed.
    stored_abs: float
    chunks: tuple[int, ...]
    # The others are left to the format's usual compressor, so that any reader can see the grid.
    uses_warpfuse: bool

    def settings(self, coder: str, fill_keys: tuple[str, ...] = _cf.FILLS) -> dict[str, Any]:
        """The arguments of a codec, which declare the fills in the attributes of these names."""
        if not (self.stored_abs or self.tolerance.pointwise):
            return {"coder": coder}
        return {
            "abs": self.stored_abs,
            "pointwise": self.tolerance.pointwise,
            "coder": coder,
            "fill": _cf.fills(self.variable, fill_keys),
            "write_once": coder == "max",
        }


def plan(
    dataset: xr.Dataset, bounds: Bounds | None, coder: str, chunks: Mapping[Any, int] | None
) -> dict[Hashable, Plan]:
    """Checks the arguments, then makes one pass over the values that any decision depends on."""
    if not isinstance(dataset, xr.Dataset):
        kind = type(dataset).__name__
        raise TypeError(f"expected a Dataset, but got {kind}; see its method to_dataset")
    Settings(coder=coder)
    for dim, side in (chunks := chunks or {}).items():
        if dim not in dataset.dims or operator.index(side) < 1:
            raise ValueError(f"chunks must map dimensions to lengths above 0, not {dim!r}: {side}")
    bound_of, grid = bounds_by_name(dataset, bounds or {}), _cf.grid_names(dataset)
    variables = {name: _cf.tidied(it) for name, it in dataset.variables.items()}
    expected = {name: _cf.physical(it) for name, it in variables.items()}

    tasks = {}
    for name, variable in variables.items():
        if (returned := _cf.round_trip(variable)) is not None:
            tasks[name, "changes"] = _blocks.over_blocks(has_changed, expected[name], returned)
        is_packed = _cf.is_packed(variable) and variable.dtype.kind in "fiu"
        if is_packed or "rel" in bound_of.get(name, ()):
            tasks[name, "ends"] = _blocks.over_blocks(_outermost, expected[name])
    found = _blocks.computed(tasks)

    plans = {}
    for name, variable in variables.items():
        bound = bound_of.get(name, {})
        ends = [value for some in found.get((name, "ends"), ()) for value in some]
        absolute, pointwise = float(bound.get("abs", 0)), float(bound.get("pointwise", 0))
        if "rel" in bound:
            absolute = _native.resolve_relative(bound["rel"], ends)
        if pointwise and variable.attrs.keys() & set(_cf.PACKING):
            raise ValueError(f"{name!r} is packed, so open it decoded to give it a pointwise bound")
        if any(found.get((name, "changes"), ())) or (pointwise and _cf.is_packed(variable)):
            variable = _cf.unencoded(variable)
        stored_abs, rounding = _in_stored_units(absolute, variable, expected[name].dtype, ends)
        shape = _blocks.chunk_shape(variable, chunks)
        is_array = variable.dtype.kind in "biufmM" and variable.size > 1
        plans[name] = Plan(
            variable=_blocks.aligned(variable, shape),
            expected=_blocks.aligned(expected[name], shape),
            tolerance=Tolerance(absolute, pointwise, rounding),
            stored_abs=stored_abs,
            chunks=shape,
            uses_warpfuse=is_array and name not in grid,
        )
    return plans


def prepared(
    dataset: xr.Dataset, plans: Mapping[Hashable, Plan], layouts: Mapping[Hashable, dict[str, Any]]
) -> xr.Dataset:
    """A shallow copy of the dataset for xarray to write, with each layout added to its encoding."""
    copy = dataset.copy(deep=False)
    for name, variable in copy.variables.items():
        planned = plans[name].variable
        if name not in copy.xindexes and (planned.chunks or not variable.dtype.isnative):
            variable.data = planned.data
        variable.attrs, variable.encoding = planned.attrs, planned.encoding | layouts[name]
    return copy


def _outermost(block: NDArray[Any]) -> list[float]:
    return _native.outermost(_arrays.borrow_values(np.ascontiguousarray(block, np.float64)))


def _in_stored_units(
    bound: float, variable: xr.Variable, dtype: np.dtype[Any], ends: list[float]
) -> tuple[float, float]:
    """The bound on a variable's stored numbers, and the most that unpacking them can round."""
    if not (_cf.is_packed(variable) and dtype.kind == "f"):
        return bound, 0.0
    scale = abs(float(np.ravel(_cf.setting(variable, "scale_factor", 1))[0]))
    offset = abs(float(np.ravel(_cf.setting(variable, "add_offset", 0))[0]))
    # The original and the copy are each rounded by a product and a sum.
    rounding = 2 * float(np.finfo(dtype).eps) * (max(map(abs, ends), default=0) + offset + bound)
    # As signed integers, the greatest and the least unsigned ones are neighbours.
    if _cf.setting(variable, "_Unsigned") is not None or not scale:
        return 0.0, rounding
    stored = max(0.0, bound - rounding) / scale
    return (stored if _cf.stored_dtype(variable).kind == "f" else stored // 1), rounding
