"""Compares values that were read back with their originals."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Tolerance:
    """How far a value may be from its original, in physical units."""

    abs: float
    pointwise: float
    # Readers unpack the same integers in different precisions. Zarr, for one, widens the scale.
    rounding: float

    def measure(self, expected: NDArray[Any], found: NDArray[Any]) -> tuple[float, int]:
        """The greatest error, and the number of values that are out of bound."""
        differs = _differs(expected, found)
        if not differs.any():
            return 0.0, 0
        if expected.dtype.kind != "f":
            return np.inf, int(differs.sum())
        original = expected[differs].astype(np.float64)
        with np.errstate(invalid="ignore", over="ignore"):
            errors = np.abs(found[differs] - original)
            allowed = np.maximum(max(self.abs, self.rounding), self.pointwise * np.abs(original))
        is_within = np.isfinite(errors) & (errors <= allowed)
        return float(errors.max()), int(np.count_nonzero(~is_within))


def has_changed(expected: NDArray[Any], found: NDArray[Any]) -> bool:
    return bool(_differs(expected, found).any())


def _differs(expected: NDArray[Any], found: NDArray[Any]) -> NDArray[np.bool]:
    # NaN and NaT are the values that are not equal to themselves.
    is_missing = np.not_equal(expected, expected) & np.not_equal(found, found)
    return np.asarray((expected != found) & ~is_missing)
