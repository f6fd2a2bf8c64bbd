"""How each variable is to be stored, in either kind of file."""

import math
import operator
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from .. import _arrays, _native
from .._attributes import PACKING, interpreting
from .._chunks import Settings
from .._files import Bounds
from . import _blocks, _cf
from ._bounds import bounds_by_name
from ._errors import Tolerance, has_changed
from ._mask import MAX_DECLARED, Mask, default_fill


@dataclass(frozen=True)
class Plan:
    """One variable, with all that was decided about it."""

    variable: xr.Variable
    # What a reader must get back, in physical units, and how nearly.
    expected: xr.Variable
    tolerance: Tolerance
    # The bound on the numbers in the file, which may be packed.
    stored_abs: float
    # The stored numbers that readers hide, but for `_FillValue`. They must stay exact.
    fills: list[float]
    note: str
    chunks: tuple[int, ...]
    # False for the grid, text and single values. Those are left to the format's usual storage, so
    # that a reader without warpfuse can see them.
    uses_warpfuse: bool

    def settings(self, coder: str, more_fills: Sequence[float] = ()) -> dict[str, Any]:
        """The arguments of a codec."""
        if not (self.stored_abs or self.tolerance.pointwise):
            return {"coder": coder}
        return {
            "abs": self.stored_abs,
            "pointwise": self.tolerance.pointwise,
            "coder": coder,
            "fill": list(dict.fromkeys([*more_fills, *self.fills])),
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
    variables, expected, masks, tasks = {}, {}, {}, {}
    for name, original in dataset.variables.items():
        with interpreting(name):
            variable = variables[name] = _cf.tidied(original)
            expected[name], returned = _cf.physical(variable), _cf.round_trip(variable)
            if original.dtype.kind == "f" or name in bound_of:
                masks[name] = Mask.of(original)
        if returned is not None:
            tasks[name, "changes"] = _blocks.over_blocks(has_changed, expected[name], returned)
        if _cf.is_packed(variable) and variable.dtype.kind in "fiu":
            tasks[name, "ends"] = _blocks.over_blocks(_outermost, expected[name])
        if (mask := masks.get(name)) is None:
            continue
        if "rel" in bound_of.get(name, ()):
            tasks[name, "valid"] = _blocks.over_blocks(
                partial(_outermost, mask=mask), expected[name]
            )
        if mask.has_limits and name in bound_of:
            tasks[name, "flags"] = _blocks.over_blocks(mask.flags, expected[name])
        # Only a variable from a file, which has a type in its encoding, can have unwritten parts.
        if "dtype" in variable.encoding and not math.isnan(mask.default_fill):
            tasks[name, "unwritten"] = _blocks.over_blocks(mask.finds_default_fill, expected[name])
    found = _blocks.computed(tasks)

    plans = {}
    for name, variable in variables.items():
        bound = bound_of.get(name, {})
        ends, valid, flags = (
            [value for some in found.get((name, key), ()) for value in some]
            for key in ("ends", "valid", "flags")
        )
        absolute, pointwise = float(bound.get("abs", 0)), float(bound.get("pointwise", 0))
        if "rel" in bound:
            absolute = _native.resolve_relative(bound["rel"], valid)
        if pointwise and variable.attrs.keys() & set(PACKING):
            raise ValueError(f"{name!r} is packed, so open it decoded to give it a pointwise bound")
        if any(found.get((name, "changes"), ())) or (pointwise and _cf.is_packed(variable)):
            variable = _cf.unencoded(variable)
        if any(found.get((name, "unwritten"), ())):
            variable, expected[name] = _with_unwritten(variable, expected[name], masks[name])
        fills, note = _fills(variable, set(flags)) if absolute or pointwise else [], ""
        if fills is None:
            absolute, pointwise, fills = 0.0, 0.0, []
            note = "kept exact, since a bound could move values into or out of its valid range"
        stored_abs, rounding = _in_stored_units(absolute, variable, expected[name].dtype, ends)
        shape = _blocks.chunk_shape(variable, chunks)
        plans[name] = Plan(
            variable=_blocks.aligned(variable, shape),
            expected=_blocks.aligned(expected[name], shape),
            tolerance=Tolerance(absolute, pointwise, rounding),
            stored_abs=stored_abs,
            fills=fills,
            note=note,
            chunks=shape,
            uses_warpfuse=is_array(variable) and name not in grid,
        )
    return plans


def is_array(variable: xr.Variable) -> bool:
    """Whether it has numbers enough to compress."""
    return variable.dtype.kind in "biufmM" and variable.size > 1


def prepared(
    dataset: xr.Dataset, plans: Mapping[Hashable, Plan], layouts: Mapping[Hashable, dict[str, Any]]
) -> xr.Dataset:
    """A shallow copy of the dataset for xarray to write, with each layout added to its encoding."""
    copy = dataset.copy(deep=False)
    for name, variable in copy.variables.items():
        planned = plans[name].variable
        if name not in copy.xindexes:
            variable.data = planned.data
        variable.attrs, variable.encoding = planned.attrs, planned.encoding | layouts[name]
    return copy


def _outermost(block: NDArray[Any], mask: Mask | None = None) -> list[float]:
    values = block if mask is None else mask.valid(block)
    return _native.outermost(_arrays.borrow_values(np.ascontiguousarray(values, np.float64)))


def _with_unwritten(
    variable: xr.Variable, expected: xr.Variable, mask: Mask
) -> tuple[xr.Variable, xr.Variable]:
    """Keeps the default fills missing, given the mask that the variable had in its last file."""
    if Mask.of(variable).default_fill == mask.default_fill:
        # xarray would add a `_FillValue` of NaN, which overrides the default.
        kept = variable.copy(deep=False)
        kept.encoding["_FillValue"] = None
        return kept, expected
    # It is now stored in other units, or has a `_FillValue`.
    data = np.where(expected.data == np.float64(mask.default_fill), np.nan, expected.data)
    return variable.copy(deep=False, data=data), expected.copy(deep=False, data=data)


def _fills(variable: xr.Variable, flags: set[float]) -> list[float] | None:
    """What a codec must keep exact, given the values that are outside the valid range.

    The others then stay in that range, since no value decodes outside its chunk's extremes. This
    gives None if the flags cannot all be declared.
    """
    dtype, (scale, offset) = _cf.stored_dtype(variable), _cf.scale_and_offset(variable)
    fills = _cf.fills(variable, ("missing_value",))
    # The default fill counts if the variable holds it, or if a neighbour could become it.
    default = default_fill(variable)
    has_default = default is not None and "_FillValue" in variable.encoding
    if has_default or (default is not None and dtype.kind in "iu" and dtype.itemsize < 8):
        fills.append(float(default))
    if not flags:
        return fills
    if _cf.is_packed(variable):
        if dtype.kind == "f" or not scale:
            return None
        flags = {float(round((flag - offset) / scale)) for flag in flags}
    fills += sorted(flags)
    return fills if len(fills) <= MAX_DECLARED else None


def _in_stored_units(
    bound: float, variable: xr.Variable, dtype: np.dtype[Any], ends: list[float]
) -> tuple[float, float]:
    """The bound on a variable's stored numbers, and the most that unpacking them can round."""
    if not (_cf.is_packed(variable) and dtype.kind == "f"):
        return bound, 0.0
    scale, offset = map(abs, _cf.scale_and_offset(variable))
    # The original and the copy are each rounded by a product and a sum.
    rounding = 2 * float(np.finfo(dtype).eps) * (max(map(abs, ends), default=0) + offset + bound)
    # Under `_Unsigned`, numbers that are neighbours as stored, such as -1 and 0, are far apart as
    # read. So they stay exact.
    if _cf.setting(variable, "_Unsigned") is not None or not scale:
        return 0.0, rounding
    stored = max(0.0, bound - rounding) / scale
    return (stored if _cf.stored_dtype(variable).kind == "f" else stored // 1), rounding
