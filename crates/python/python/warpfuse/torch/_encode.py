"""Splits nested state into JSON nodes and arrays. docs/pytorch.md specifies the nodes."""

import math
import struct
from base64 import b64encode
from collections import Counter, OrderedDict
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, NoReturn

import numpy as np
import torch
from numpy.typing import NDArray

from .. import _coercion, _torch
from . import _dtypes
from ._contents import Contents
from ._json import MAX_DEPTH, check_hashes

Node = dict[str, Any]

MAPPINGS: dict[type, str] = {dict: "dict", OrderedDict: "ordered_dict", Counter: "counter"}
COLLECTIONS: dict[type, str] = {tuple: "tuple", set: "set", frozenset: "frozenset"}
# Every reader of JSON holds integers up to this.
_MAX_PLAIN_INTEGER = 2**53
# Longer bytes become an array, since a file's directory has a limit.
_MAX_INLINE_BYTES = 1024


@dataclass(slots=True)
class _Array:
    values: object
    is_exact: bool = False
    paths: list[str] = field(default_factory=list)
    # The nodes that are still to be given the array's name.
    nodes: list[Node] = field(default_factory=list)


class Encoder:
    """The nodes that `encode` gives are complete after `finish`."""

    def __init__(self) -> None:
        self._arrays: dict[Hashable, _Array] = {}
        # These stay alive, so that no other value can take their addresses.
        self._sources: list[object] = []

    def encode(self, value: Any, path: str = "", depth: int = 0) -> object:
        kind = type(value)
        if kind is torch.Tensor or kind is torch.nn.Parameter:
            return self._tensor(value, path)
        if value is None or kind is bool:
            return value
        if kind is str:
            if value.isascii() or _printable(value) == value:
                return value
            return {"is": "str", "base64": _base64(value.encode(errors="surrogatepass"))}
        if kind is int:
            return value if abs(value) <= _MAX_PLAIN_INTEGER else {"is": "int", "hex": f"{value:x}"}
        if kind is float:
            return _float(value)
        if kind is list or kind in MAPPINGS or kind in COLLECTIONS:
            if depth >= MAX_DEPTH:
                _refuse(path, f"it is inside itself, or inside {MAX_DEPTH} other containers")
            if kind is not list and kind is not tuple:
                try:
                    check_hashes(value)
                except ValueError as error:
                    _refuse(path, str(error))
            return self._container(value, f"{path}." if depth or path else "", depth + 1)
        return self._other(value, path)

    def finish(self, contents: Contents, *, is_exact: bool = False) -> None:
        for array in self._arrays.values():
            name = contents.add(array.paths, array.values, is_exact=is_exact or array.is_exact)
            for node in array.nodes:
                node["array"] = name

    def _container(self, value: Any, prefix: str, depth: int) -> object:
        if (kind := type(value)) not in MAPPINGS:
            items = [self.encode(item, f"{prefix}{at}", depth) for at, item in enumerate(value)]
            return items if kind is list else {"is": COLLECTIONS[kind], "items": items}
        keys, values = [], []
        for key, item in value.items():
            path = prefix + _label(key)
            keys.append(self.encode(key, path, depth))
            values.append(self.encode(item, path, depth))
        node: Node = {"is": MAPPINGS[kind], "keys": keys, "values": values}
        if kind is OrderedDict and hasattr(value, "_metadata"):
            node["metadata"] = self.encode(value._metadata, f"{prefix}_metadata", depth)
        return node

    def _other(self, value: Any, path: str) -> Node:
        kind = type(value)
        if kind is bytes or kind is bytearray:
            if len(value) <= _MAX_INLINE_BYTES:
                return {"is": kind.__name__, "base64": _base64(value)}
            array = self._arrays[object()] = _Array(np.frombuffer(value, np.uint8), is_exact=True)
            return _refer(array, path, {"is": kind.__name__})
        if kind is complex:
            return {"is": "complex", "real": _float(value.real), "imag": _float(value.imag)}
        if kind is torch.Size:
            return {"is": "size", "items": list(value)}
        if kind is torch.dtype:
            return {"is": "dtype", "name": _dtypes.TORCH_NAMES[value]}
        if kind is torch.device:
            return {"is": "device", "name": str(value)}
        if kind is np.ndarray:
            return self._ndarray(value, path)
        if isinstance(value, np.generic):
            scalar = np.array(value)
            dtype = _numpy_name(scalar, path)
            return {"is": "scalar", "dtype": dtype, "base64": _base64(scalar.tobytes())}
        if isinstance(value, torch.Tensor):
            check_tensor(value, path)
        way = "its state_dict()" if hasattr(value, "state_dict") else "plain values in its place"
        _refuse(path, f"it is a {kind.__module__}.{kind.__qualname__}, so save {way}")

    def _tensor(self, tensor: torch.Tensor, path: str) -> Node:
        check_tensor(tensor, path)
        if (array := self._arrays.get(key := identity(tensor))) is None:
            is_exact = _dtypes.must_be_exact(tensor)
            array = self._arrays[key] = _Array(_dtypes.plain_values(tensor), is_exact)
            self._sources.append(tensor)
        dtype = _dtypes.TORCH_NAMES[tensor.dtype]
        node: Node = {"is": "tensor", "dtype": dtype, "device": str(tensor.device)}
        # Fused optimisers need their state to be laid out as the parameters are.
        if not tensor.is_contiguous() and 0 not in (strides := tensor.stride()):
            node["order"] = sorted(range(len(strides)), key=lambda axis: -strides[axis])
        if type(tensor) is torch.nn.Parameter:
            node["parameter"] = True
        if tensor.requires_grad:
            node["requires_grad"] = True
        return _refer(array, path, node)

    def _ndarray(self, values: NDArray[Any], path: str) -> Node:
        node = {"is": "ndarray", "dtype": _numpy_name(values, path)}
        if (array := self._arrays.get(id(values))) is None:
            is_exact = _dtypes.must_be_exact(values)
            array = self._arrays[id(values)] = _Array(_dtypes.held_ndarray(values), is_exact)
            self._sources.append(values)
        return _refer(array, path, node)


def check_tensor(tensor: torch.Tensor, path: str) -> None:
    """Refuses a tensor that is more than plain values, on the CPU or on a GPU."""
    try:
        _torch.check_has_memory(tensor)
        _coercion.refuse_extras(tensor)
    except TypeError as error:
        _refuse(path, str(error))
    if not (tensor.is_cuda or tensor.is_cpu):
        _refuse(path, f"it is on {tensor.device}, so save its cpu()")


def identity(tensor: torch.Tensor) -> Hashable:
    """The same for two live tensors if they are the same view of the same memory."""
    if not tensor.numel():
        return id(tensor)
    view = tensor.dtype, tensor.shape, tensor.stride(), tensor.is_conj(), tensor.is_neg()
    return tensor.get_device(), tensor.data_ptr(), view


def _refer(array: _Array, path: str, node: Node) -> Node:
    array.paths.append(path)
    array.nodes.append(node)
    return node


def _numpy_name(values: NDArray[Any], path: str) -> str:
    if (name := _dtypes.numpy_name(values.dtype)) is None:
        _refuse(path, f"it holds NumPy's {values.dtype}")
    return name


def _float(value: float) -> object:
    return value if math.isfinite(value) else {"is": "float", "hex": struct.pack(">d", value).hex()}


def _label(key: object) -> str:
    """A key as it appears in a path."""
    try:
        label = str(key)
    except ValueError:
        # Python refuses to print an integer of thousands of digits.
        return type(key).__name__
    return label if label.isascii() else _printable(label)


def _printable(text: str) -> str:
    """The text with lone surrogates spelled out, since UTF-8 has none."""
    return text.encode(errors="backslashreplace").decode()


def _base64(data: bytes | bytearray) -> str:
    return b64encode(data).decode()


def _refuse(path: str, reason: str) -> NoReturn:
    raise TypeError(f"cannot store {repr(path) if path else 'the state'}: {reason}") from None
