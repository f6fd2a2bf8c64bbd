"""Arrays to `.wf` files and back."""

from collections.abc import Iterable, Mapping
from typing import Any

from . import _arrays, _coercion, _native, _torch
from ._file import File, check_one_target
from ._native import Tensor
from ._options import Fill, Request
from ._paths import PathOrFile, check_destination, destination
from ._region import Region

Rule = str | Mapping[str, float]
Bounds = Mapping[str, Rule]
Attributes = Mapping[str, str | bytes]

# The name of an array that is alone in its file.
UNNAMED = ""
_RESERVED_PREFIX = "warpfuse."
_KINDS_OF_BOUND = ("abs", "rel", "pointwise")


def save(
    path: PathOrFile,
    x: object,
    *,
    abs: float | None = None,
    rel: float | None = None,
    pointwise: float | None = None,
    fill: Fill = None,
    coder: str = "fast",
    bounds: Bounds | None = None,
    attributes: Attributes | None = None,
) -> None:
    """Writes an array, or a mapping of names to arrays, to a checksummed `.wf` file.

    The options are those of `compress`. In a mapping, they apply to each float or complex array of
    more than one value. Scalars, lists, tuples and arrays of other types are kept exactly. `bounds`
    gives the names that match a pattern another bound, as in `{"*.bias": "exact", "w?": {"abs":
    0.1}}`. That is also the way to give integers one, with any pattern but a lone "*".

    Arrays on a GPU are compressed there. Any old file at a path is replaced only once the new one
    is complete. A binary file object is written to where it stands.
    """
    for key in attributes or ():
        if isinstance(key, str) and key.startswith(_RESERVED_PREFIX):
            raise ValueError(
                f"attributes that start with {_RESERVED_PREFIX!r} are reserved: {key!r}"
            )
    write(path, x, Request(abs, rel, fill, coder, pointwise=pointwise), bounds, attributes)


def write(
    path: Any,
    x: object,
    request: Request,
    bounds: Bounds | None,
    attributes: Attributes | None,
    *,
    all_names: Iterable[str] | None = None,
) -> None:
    """Like `save`, but each pattern must match one of `all_names`, if those are given."""
    check_destination(path)
    _native.check_options(request, "float64")
    _coercion.refuse_extras(x)
    if not isinstance(x, Mapping) and bounds:
        raise ValueError("bounds go by name, so they need a mapping of names to arrays")
    named = dict(x) if isinstance(x, Mapping) else {UNNAMED: x}
    tensors = _torch.borrow_plain(list(named.values())) or list(map(_borrow, named.items()))
    # A list or a tuple, such as an optimiser's betas, is a setting, so it stays exact.
    arrays = [(name, it, isinstance(named[name], list | tuple)) for name, it in zip(named, tensors)]
    rules = [(pattern, _amounts(pattern, bound)) for pattern, bound in (bounds or {}).items()]
    checkpoint = (rules, list(all_names or named)) if isinstance(x, Mapping) else None
    encoded = {key: _encode(key, value) for key, value in (attributes or {}).items()}
    with destination(path) as target:
        _native.write_file(target, arrays, request, checkpoint, encoded)


def load(
    path: PathOrFile,
    name: str | None = None,
    *,
    region: Region | None = None,
    max_nbytes: int | None = None,
    device: object = None,
    out: Any = None,
) -> Any:
    """Reads a `.wf` file into a NumPy array, or a dict of them if its arrays have names.

    A binary file object must hold the file alone. With `name`, only that array is read. With
    `region`, only the parts of the file that hold that box of the array are. Values of more than
    `max_nbytes` bytes in all are refused before anything is allocated.

    With a `device` such as "cuda", the arrays are decoded there: as PyTorch's if that has been
    imported, else as CuPy's if that has, else as `DeviceArray`s. With `out`, the values go into
    that array, or into the arrays of that mapping, and only those are read.
    """
    if out is not None:
        check_one_target(device)
    with File(path) as file:
        is_mapping = name is None and (list(file) != [UNNAMED] or isinstance(out, Mapping))
        if is_mapping and region is not None:
            raise ValueError("the file has named arrays, so a region needs a name")
        if out is not None and is_mapping != isinstance(out, Mapping):
            raise TypeError("out is an array for one array, and a mapping for named ones")
        names = list(file if out is None else out) if is_mapping else [name or UNNAMED]
        boxes = [file[name]._box(region) for name in names]
        if max_nbytes is not None:
            _arrays.check_size(sum(box.nbytes_to_read for box in boxes), max_nbytes)
        if out is not None:
            file._fill(boxes, list(out.values()) if is_mapping else [out])
            return out
        arrays = file._read(boxes, device)
    return dict(zip(names, arrays)) if is_mapping else arrays[0]


def open(path: PathOrFile) -> File:
    """Opens a `.wf` file and reads its directory, so that many arrays or boxes can be read."""
    return File(path)


def _borrow(item: tuple[str, object]) -> Tensor:
    name, array = item
    try:
        return _arrays.borrow_values(array)
    except TypeError as error:
        raise TypeError(f"{name!r}: {error}" if name else str(error)) from None


def _amounts(pattern: str, bound: object) -> tuple[float | None, ...]:
    if isinstance(bound, str) and bound == "exact":
        return (None,) * len(_KINDS_OF_BOUND)
    if (
        isinstance(bound, Mapping)
        and bound
        and all(kind in _KINDS_OF_BOUND and amount is not None for kind, amount in bound.items())
    ):
        return tuple(map(bound.get, _KINDS_OF_BOUND))
    forms = "'exact', {'abs': E}, {'rel': E} or {'pointwise': E}"
    raise ValueError(f"the bound of {pattern!r} must be {forms}, not {bound!r}")


def _encode(key: object, value: object) -> bytes:
    if not (isinstance(key, str) and isinstance(value, str | bytes)):
        raise TypeError(f"an attribute is text or bytes under a name, not {key!r}: {value!r}")
    return value.encode() if isinstance(value, str) else value
