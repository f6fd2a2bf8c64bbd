"""Builds nested state from JSON nodes that are not trusted, and from the arrays of a file.

Only the types that are named here are ever made, and each array is allocated at most once.
"""

import math
import reprlib
import struct
import sys
from base64 import b64decode
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from .. import File
from . import _dtypes
from ._encode import COLLECTIONS, MAPPINGS, Node
from ._json import MAX_DEPTH, check_hashes, expect, integers

_MAPPINGS = {name: kind for kind, name in MAPPINGS.items()}
_COLLECTIONS = {name: kind for kind, name in COLLECTIONS.items()}


class Decoder:
    """The tensors and arrays that `decode` gives have their values after `finish`."""

    def __init__(self, file: File, device: torch.device | None = None) -> None:
        self._file, self._device = file, device
        self._devices: dict[str, torch.device] = {}
        # By the name of each array, how it was first described and what was made of it.
        self._made: dict[str, tuple[object, Any]] = {}
        self._with_flags: dict[tuple[str, bool, bool], torch.Tensor] = {}
        self._requests: list[tuple[str, None, Any]] = []
        self._texts: list[NDArray[Any]] = []

    def decode(self, node: Any, depth: int = 0) -> Any:
        if isinstance(node, list):
            kind, node = "list", {"items": node}
        elif not isinstance(node, dict):
            return node
        elif (kind := expect(str, node["is"])) == "tensor":
            return self._tensor(node)
        elif kind not in _MAPPINGS and kind not in _COLLECTIONS:
            return self._other(kind, node)
        if depth >= MAX_DEPTH:
            raise ValueError(f"more than {MAX_DEPTH} containers are inside one another")
        if kind in _MAPPINGS:
            return self._mapping(kind, node, depth + 1)
        items = self._items(node["items"], depth + 1)
        if kind in ("set", "frozenset"):
            check_hashes(items)
        return _COLLECTIONS.get(kind, list)(items)

    def finish(self) -> None:
        self._file.read_into(self._requests)
        for text in self._texts:
            _check_characters(text)

    def _items(self, nodes: object, depth: int) -> list[Any]:
        return [self.decode(node, depth) for node in expect(list, nodes)]

    def _mapping(self, kind: str, node: Node, depth: int) -> Any:
        keys, values = self._items(node["keys"], depth), self._items(node["values"], depth)
        if len(keys) != len(values):
            raise ValueError(f"a mapping has {len(keys)} keys, but {len(values)} values")
        check_hashes(keys)
        if len(items := dict(zip(keys, values))) != len(keys):
            raise ValueError("a mapping has the same key twice")
        mapping = _MAPPINGS[kind](items)
        if kind == "ordered_dict" and "metadata" in node:
            mapping._metadata = self.decode(node["metadata"], depth)
        return mapping

    def _other(self, kind: str, node: Node) -> Any:
        match kind:
            case "int":
                return int(expect(str, node["hex"]), 16)
            case "float":
                return _float(node)
            case "complex":
                return complex(_float(node["real"]), _float(node["imag"]))
            case "str":
                return _base64(node).decode(errors="surrogatepass")
            case "bytes":
                return self._bytes(node)
            case "bytearray":
                return bytearray(self._bytes(node))
            case "size":
                return torch.Size(integers(node["items"]))
            case "dtype":
                return _dtypes.parse_torch(expect(str, node["name"]))
            case "device":
                return _parse_device(expect(str, node["name"]))
            case "scalar":
                return _scalar(node)
            case "ndarray":
                return self._once(node, self._empty_ndarray)
        raise ValueError(f"{reprlib.repr(kind)} is not a kind of node")

    def _bytes(self, node: Node) -> bytes:
        if "array" not in node:
            return _base64(node)
        if (name := expect(str, node["array"])) in self._made:
            raise ValueError(f"the array {name!r} is used as bytes, and also elsewhere")
        self._made[name] = None, None
        values = np.empty(self._shape(name, "uint8", ()), np.uint8)
        self._file.read_into([(name, None, values)])
        return values.tobytes()

    def _tensor(self, node: Node) -> torch.Tensor:
        tensor = self._once(node, self._empty_tensor)
        is_parameter = expect(bool, node.get("parameter", False))
        requires_grad = expect(bool, node.get("requires_grad", False))
        if not (is_parameter or requires_grad):
            return tensor
        if requires_grad and not (tensor.is_floating_point() or tensor.is_complex()):
            raise ValueError(f"a tensor of {tensor.dtype} cannot require a gradient")
        if (key := (node["array"], is_parameter, requires_grad)) not in self._with_flags:
            self._with_flags[key] = (
                torch.nn.Parameter(tensor, requires_grad)
                if is_parameter
                else tensor.detach().requires_grad_()
            )
        return self._with_flags[key]

    def _once(self, node: Node, allocate: Callable[[str, Node], Any]) -> Any:
        name, description = expect(str, node["array"]), (node["is"], expect(str, node["dtype"]))
        if name not in self._made:
            self._made[name] = description, allocate(name, node)
        first, made = self._made[name]
        if first != description:
            raise ValueError(f"the array {name!r} is described in two ways")
        return made

    def _empty_tensor(self, name: str, node: Node) -> torch.Tensor:
        dtype = _dtypes.parse_torch(node["dtype"])
        if node["dtype"].startswith(("qint", "quint")):
            raise ValueError(f"the tensor {name!r} cannot be of the quantised type {dtype}")
        shape = self._shape(name, *_dtypes.tensor_parts(dtype))
        device = self._device or self._saved_device(expect(str, node["device"]))
        if "order" not in node:
            tensor = torch.empty(shape, dtype=dtype, device=device)
        elif sorted(order := integers(node["order"])) == list(range(len(shape))):
            tensor = torch.empty_permuted(shape, order, dtype=dtype, device=device)
        else:
            raise ValueError(f"{reprlib.repr(order)} is not an order of the axes of {name!r}")
        self._requests.append((name, None, _dtypes.held_tensor(tensor)))
        return tensor

    def _empty_ndarray(self, name: str, node: Node) -> Any:
        dtype = _dtypes.parse_numpy(node["dtype"])
        array = np.empty(self._shape(name, *_dtypes.ndarray_parts(dtype)), dtype)
        self._requests.append((name, None, _dtypes.held_ndarray(array)))
        if dtype.kind == "U":
            self._texts.append(array)
        return array

    def _shape(self, name: str, part: str, last_axes: tuple[int, ...]) -> Sequence[int]:
        """The shape of the original, given the stored type and the axes that storing added."""
        if (stored := self._file.get(name)) is None:
            raise ValueError(f"the file has no array {reprlib.repr(name)}")
        shape = tuple(stored.shape)
        n_axes = len(shape) - len(last_axes)
        if stored.dtype != part or shape[n_axes:] != last_axes:
            raise ValueError(f"the array {name!r} holds {shape} {stored.dtype}, unlike its node")
        if 0 in shape and math.prod(filter(None, shape)) >= 2**59:
            raise ValueError(f"the empty array {name!r} has axes that are too long: {shape}")
        return shape[:n_axes]

    def _saved_device(self, name: str) -> torch.device:
        if name not in self._devices:
            self._devices[name] = available_device(name)
        return self._devices[name]


def available_device(name: str | int | torch.device) -> torch.device:
    device = _parse_device(name)
    if device.type not in ("cpu", "cuda"):
        raise ValueError(f"tensors are loaded to the CPU or to a CUDA device, not to {device}")
    if device.type == "cuda" and not 0 <= (device.index or 0) < torch.cuda.device_count():
        raise RuntimeError(
            f"cannot load tensors to {device}, since PyTorch finds {torch.cuda.device_count()} "
            "GPUs: pass another device, such as device='cpu'"
        )
    return device


def _parse_device(name: str | int | torch.device) -> torch.device:
    try:
        return torch.device("cuda", name) if isinstance(name, int) else torch.device(name)
    except RuntimeError as error:
        raise ValueError(f"{reprlib.repr(name)} is not a device") from error


def _float(node: object) -> float:
    if type(node) is float:
        return node
    if len(bits := bytes.fromhex(expect(dict, node)["hex"])) != 8:
        raise ValueError(f"a float has 8 bytes, not {len(bits)}")
    return float(struct.unpack(">d", bits)[0])


def _scalar(node: Node) -> Any:
    dtype, data = _dtypes.parse_numpy(expect(str, node["dtype"])), _base64(node)
    if len(data) != dtype.itemsize:
        raise ValueError(f"a scalar of {dtype} has {dtype.itemsize} bytes, not {len(data)}")
    array = np.frombuffer(data, dtype)
    if dtype.kind == "U":
        _check_characters(array)
    return array[0]


def _check_characters(text: NDArray[Any]) -> None:
    """NumPy does not check that its strings hold characters, and fails when one is used."""
    codes = text.reshape(-1).view(f"{text.dtype.byteorder}u4")
    if (code := int(codes.max(initial=0))) > sys.maxunicode:
        raise ValueError(f"a string of NumPy holds {code:#x}, which is not a character")


def _base64(node: Node) -> bytes:
    return b64decode(expect(str, node["base64"]), validate=True)
