"""What the attributes of the CF conventions say of stored numbers, whichever library read them."""

import reprlib
from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

FILLS = ("_FillValue", "missing_value")
PACKING = ("scale_factor", "add_offset")


@contextmanager
def interpreting(name: Hashable) -> Iterator[None]:
    """Turns whatever a variable's malformed attributes raise into a `ValueError` that names it."""
    try:
        yield
    except (ValueError, TypeError, OverflowError) as error:
        raise ValueError(f"cannot apply the attributes of {name!r}: {error}") from error


def fills(attributes: Mapping[Any, Any], keys: tuple[str, ...] = FILLS) -> list[float]:
    """The distinct numbers that mark missing data in the file."""
    return list(dict.fromkeys(fill for key in keys for fill in numbers(attributes, key)))


def scale_and_offset(attributes: Mapping[Any, Any]) -> tuple[float, float]:
    """A reader multiplies each stored number by the first, and adds the second."""
    return _number(attributes, "scale_factor", 1.0), _number(attributes, "add_offset", 0.0)


def _number(attributes: Mapping[Any, Any], key: str, default: float) -> float:
    if (value := attributes.get(key)) is None:
        return default
    if len(found := numbers(attributes, key)) != 1 or np.asarray(value).dtype.kind in "SU":
        raise ValueError(f"{key} must be one number, not {reprlib.repr(value)}")
    return found[0]


def numbers(attributes: Mapping[Any, Any], key: str) -> list[float]:
    """All the numbers of an attribute, which may be absent."""
    if (value := attributes.get(key)) is None:
        return []
    try:
        return [float(number) for number in np.ravel(value).tolist()]
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{key} must hold real numbers, not {reprlib.repr(value)}") from error
