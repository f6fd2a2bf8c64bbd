"""Which variables take which of the caller's bounds."""

from collections.abc import Hashable, Mapping

import xarray as xr

from .. import _native
from .._files import Bounds, _amounts
from .._options import Request
from . import _cf


def bounds_by_name(dataset: xr.Dataset, bounds: Bounds) -> dict[Hashable, Mapping[str, float]]:
    """The bound of each variable that gets one. The first pattern that matches wins."""
    rules = [(pattern, _amounts(pattern, bound)) for pattern, bound in bounds.items()]
    for _, (absolute, relative, pointwise) in rules:
        _native.check_options(
            Request(absolute, relative, None, "fast", pointwise=pointwise), "float64"
        )
    grid, names = _cf.grid_names(dataset), list(map(str, dataset.variables))
    fields = [name for name, it in dataset.variables.items() if name not in grid and _is_field(it)]
    for rule, (pattern, bound) in zip(rules, bounds.items()):
        if not (matched := _native.names_matching(names, rule)):
            raise ValueError(f"the pattern {pattern!r} matches no variable")
        if bound != "exact" and set(matched).isdisjoint(map(str, fields)):
            raise ValueError(
                f"the pattern {pattern!r} matches no variable that takes a bound: coordinates, "
                "times, integers and single values always stay exact"
            )

    amounts = list(bounds.values())
    rule_of = dict(zip(dataset.variables, _native.rule_for_each(names, rules)))
    chosen = {name: amounts[idx] for name in fields if (idx := rule_of[name]) is not None}
    return {name: bound for name, bound in chosen.items() if isinstance(bound, Mapping)}


def _is_field(variable: xr.Variable) -> bool:
    is_float = variable.dtype.kind == _cf.stored_dtype(variable).kind == "f"
    is_real = is_float or (variable.dtype.kind in "fiu" and _cf.is_packed(variable))
    return is_real and variable.size > 1 and not _cf.is_time(variable)
