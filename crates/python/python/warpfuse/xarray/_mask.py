"""The values that netCDF's readers take as missing, though xarray does not.

They are those outside a variable's valid range and, if it has no `_FillValue`, the default fill of
its type, which netCDF gives to whatever was never written.
"""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from . import _cf

# The most fills that the HDF5 filter takes, besides the dataset's own.
MAX_DECLARED = 3

_DEFAULT_FILLS = {
    **dict.fromkeys(("f4", "f8"), 9.969209968386869e36),
    "i1": -127,
    "i2": 1 - 2**15,
    "i4": 1 - 2**31,
    "i8": 2 - 2**63,
    "u1": 255,
    "u2": 2**16 - 1,
    "u4": 2**32 - 1,
    "u8": 2**64 - 2,
}


@dataclass(frozen=True)
class Mask:
    """A variable's default fill and valid range, in physical units."""

    # NaN if there is none.
    default_fill: float
    least: float
    greatest: float

    @classmethod
    def of(cls, variable: xr.Variable) -> Self:
        def physical(number: Any) -> float:
            return float(_cf.unpacked(variable, number))

        default = default_fill(variable)
        limits = {key: it for key in _cf.LIMITS if (it := _limit(variable, key)) is not None}
        # The range overrides the other two.
        ends = limits.get("valid_range", (limits.get("valid_min"), limits.get("valid_max")))
        low, high = reversed(ends) if _cf.scale_and_offset(variable)[0] < 0 else ends
        return cls(
            math.nan if default is None else physical(default),
            -math.inf if low is None else physical(low),
            math.inf if high is None else physical(high),
        )

    @property
    def has_limits(self) -> bool:
        return math.isfinite(self.least) or math.isfinite(self.greatest)

    def finds_default_fill(self, block: NDArray[Any]) -> bool:
        return bool((block == np.float64(self.default_fill)).any())

    def flags(self, block: NDArray[Any]) -> list[float]:
        """The distinct finite values outside the range, or enough to show that they are too many."""
        found = block[self._is_outside(block) & np.isfinite(block)]
        others = np.unique(found[found != np.float64(self.default_fill)])
        return [float(it) for it in others[: MAX_DECLARED + 1]]

    def valid(self, block: NDArray[Any]) -> NDArray[Any]:
        is_hidden = self._is_outside(block) | (block == np.float64(self.default_fill))
        return block[~is_hidden] if is_hidden.any() else block

    def _is_outside(self, block: NDArray[Any]) -> NDArray[np.bool]:
        return (block < np.float64(self.least)) | (block > np.float64(self.greatest))


def default_fill(variable: xr.Variable) -> Any:
    """The stored number that marks missing data without being named, if there is one."""
    dtype = _cf.stored_dtype(variable)
    fill = _DEFAULT_FILLS.get(dtype.str[1:])
    if fill is None or _cf.setting(variable, "_FillValue") is not None:
        return None
    return dtype.type(fill)


def _limit(variable: xr.Variable, key: str) -> Any:
    """An attribute as stored numbers. netCDF4 ignores one that the stored integers cannot hold."""
    limit, dtype = np.ravel(variable.attrs.get(key, ())), _cf.stored_dtype(variable)
    if limit.dtype.kind not in "fiu" or limit.size != (2 if key == "valid_range" else 1):
        return None
    with np.errstate(invalid="ignore", over="ignore"):
        stored = limit.astype(dtype)
    return stored.squeeze() if dtype.kind == "f" or np.array_equal(stored, limit) else None
