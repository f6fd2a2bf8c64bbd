"""Versioned JSON documents, and checks of what they hold."""

import json
import reprlib
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn, TypeVar

T = TypeVar("T")

VERSION = 1
# The most containers that a state may have inside one another.
MAX_DEPTH = 64
# The most keys of a mapping, or items of a set, that may have one hash.
_MAX_COLLISIONS = 1024


def dump(**fields: object) -> bytes:
    document = {"version": VERSION, **fields}
    return json.dumps(document, separators=(",", ":"), allow_nan=False).encode()


def parse(data: bytes) -> dict[str, Any]:
    document = expect(dict, json.loads(data.decode(), parse_constant=_refuse_constant))
    if (version := expect(int, document["version"])) != VERSION:
        raise ValueError(f"it has version {version}, but this release of warpfuse reads {VERSION}")
    return document


def expect(kind: type[T], value: Any) -> T:
    if type(value) is not kind:
        raise ValueError(f"expected {kind.__name__}, but found {reprlib.repr(value)}")
    return value


def integers(values: object) -> list[int]:
    """A list of integers that PyTorch can hold."""
    numbers = expect(list, values)
    if not all(type(number) is int and -(2**63) <= number < 2**63 for number in numbers):
        raise ValueError(f"expected integers of 64 bits, but found {reprlib.repr(values)}")
    return numbers


def check_hashes(keys: Collection[object]) -> None:
    """Integers can be chosen to share a hash, and a set or a dict of those takes quadratic time."""
    if len(keys) > _MAX_COLLISIONS and max(Counter(map(hash, keys)).values()) > _MAX_COLLISIONS:
        raise ValueError(f"more than {_MAX_COLLISIONS} keys have the same hash")


@contextmanager
def reading(what: str) -> Iterator[None]:
    """Turns whatever a malformed document raises into a `ValueError`."""
    try:
        yield
    except KeyError as error:
        raise ValueError(f"cannot read {what}: {error} is missing") from error
    except (ValueError, TypeError, IndexError, OverflowError, RecursionError) as error:
        raise ValueError(f"cannot read {what}: {error}") from error


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not JSON")
