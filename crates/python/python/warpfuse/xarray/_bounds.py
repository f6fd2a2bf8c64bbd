"""Which variables take which of the caller's bounds."""

from collections.abc import Hashable, Mapping

import xarray as xr

from .. import _native
from .._files import Bounds, _amounts
from .._options import Request
from . import _cf


def bounds_by_name(dataset: xr.Dataset, bounds: Bounds) -> dict[Hashable, Mapping[str, float]]:
    """The bound of each variable that gets one. The first pattern that matches wins."""
    for pattern, bound in bounds.items():
        absolute, relative, pointwise = _amounts(pattern, bound)
        _native.check_options(
            Request(absolute, relative, None, "fast", pointwise=pointwise), "float64"
        )
    grid = _cf.grid_names(dataset)
    fields = [name for name, it in dataset.variables.items() if name not in grid and _is_field(it)]
    for pattern, bound in bounds.items():
        _check_matches(pattern, list(dataset.variables), "variable")
        if bound != "exact":
            cause = "coordinates, times, integers and single values always stay exact"
            _check_matches(pattern, fields, f"variable that takes a bound: {cause}")

    names, amounts = list(dataset.variables), list(bounds.values())
    rules = [(pattern, bound == "exact") for pattern, bound in bounds.items()]
    rule_of = dict(zip(names, _native.rule_for_each(list(map(str, names)), rules)))
    chosen = {name: amounts[idx] for name in fields if (idx := rule_of[name]) is not None}
    return {name: bound for name, bound in chosen.items() if isinstance(bound, Mapping)}


def _is_field(variable: xr.Variable) -> bool:
    is_float = variable.dtype.kind == _cf.stored_dtype(variable).kind == "f"
    is_real = is_float or (variable.dtype.kind in "fiu" and _cf.is_packed(variable))
    return is_real and variable.size > 1 and not _cf.is_time(variable)


def _check_matches(pattern: str, names: list[Hashable], kind: str) -> None:
    try:
        _native.rule_for_each(list(map(str, names)), [(pattern, False)])
    except ValueError:
        raise ValueError(f"the pattern {pattern!r} matches no {kind}") from None
