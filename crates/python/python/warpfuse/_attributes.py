"""What the attributes of the CF conventions say of stored numbers, whichever library read them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

FILLS = ("_FillValue", "missing_value")
PACKING = ("scale_factor", "add_offset")


def fills(attributes: Mapping[Any, Any], keys: tuple[str, ...] = FILLS) -> list[float]:
    """The distinct numbers that mark missing data in the file."""
    values = (np.ravel(it) for key in keys if (it := attributes.get(key)) is not None)
    return list(dict.fromkeys(float(fill) for some in values for fill in some))


def scale_and_offset(attributes: Mapping[Any, Any]) -> tuple[float, float]:
    """A reader multiplies each stored number by the first, and adds the second."""
    scale, offset = (
        default if (it := attributes.get(key)) is None else float(np.ravel(it)[0])
        for key, default in zip(PACKING, (1.0, 0.0))
    )
    return scale, offset
