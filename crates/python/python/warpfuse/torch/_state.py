"""Nested training state to one `.wf` file and back."""

import math
from typing import Any

import numpy as np
import torch

from .. import File, StoredArray, _arrays
from .. import open as open_file
from .._files import UNNAMED, Bounds
from .._paths import PathOrFile
from . import _dtypes, _json
from ._bounds import Patterns
from ._contents import Contents
from ._decode import Decoder, available_device
from ._encode import Encoder

_STATE_KEY = "warpfuse.torch.state"


def save(
    state: object, path: PathOrFile, *, bounds: Bounds | None = None, coder: str = "fast"
) -> None:
    """Writes tensors, NumPy arrays and plain Python values, nested in any way, without pickle.

    Each array is named by its dotted path, such as "model.0.weight". It is kept exactly unless the
    first pattern of `bounds` that matches gives it a bound, as in `warpfuse.save`. A tied tensor is
    stored once, under the strictest bound of its names. Anything else that would need pickle is a
    `TypeError`. Any old file is replaced only once the new one is complete.
    """
    contents, encoder = Contents(Patterns(bounds)), Encoder()
    root = encoder.encode(state)
    encoder.finish(contents)
    contents.write(path, coder, {_STATE_KEY: _json.dump(state=root)})


def load(
    path: PathOrFile,
    *,
    device: str | int | torch.device | None = None,
    max_nbytes: int | None = None,
) -> Any:
    """Reads what `save` wrote, and runs no code from the file.

    Tensors go to `device`, or else to the devices that they were saved from. Any other `.wf` file
    gives a dict of tensors, or one tensor if its array has no name, on the CPU by default. Arrays
    of more than `max_nbytes` bytes in all are refused before anything is allocated.
    """
    target = None if device is None else available_device(device)
    with open_file(path) as file:
        if max_nbytes is not None:
            _arrays.check_size(sum(_nbytes(file, name) for name in file), max_nbytes)
        if (document := file.attributes.get(_STATE_KEY)) is None:
            return _load_arrays(file, target or torch.device("cpu"))
        decoder = Decoder(file, target)
        with _json.reading("the structure of the state"):
            state = decoder.decode(_json.parse(document)["state"])
        decoder.finish()
        return state


def _load_arrays(file: File, device: torch.device) -> Any:
    tensors, requests = {}, []
    for name, stored in file.items():
        if (dtype := _dtype(file, name)).is_complex:
            # An older file holds these as bytes, which only reading into NumPy unpacks.
            tensors[name] = torch.tensor(stored[...], device=device)
        elif _is_packed_in_pairs(stored):
            shape = (*stored.shape[:-1], stored.shape[-1] // 2)
            pairs = file._reader.read_packed(name, 0, math.prod(shape))
            on_host = torch.from_numpy(np.frombuffer(bytearray(pairs), np.uint8))
            tensors[name] = on_host.reshape(shape).to(device).view(dtype)
        else:
            tensors[name] = torch.empty(stored.shape, dtype=dtype, device=device)
            requests.append((name, None, tensors[name]))
    file.read_into(requests)
    return tensors[UNNAMED] if list(tensors) == [UNNAMED] else tensors


def _nbytes(file: File, name: str) -> int:
    n_items = math.prod(file[name].shape) // (2 if _is_packed_in_pairs(file[name]) else 1)
    return n_items * int(_dtype(file, name).itemsize)


def _is_packed_in_pairs(stored: StoredArray) -> bool:
    """Whether it is a tensor of .safetensors with 4-bit floats, and no byte spans two rows."""
    if not (packed := stored._packed) or packed.bits != 4:
        return False
    return bool(packed.shape) and packed.shape[-1] % 2 == 0


def _dtype(file: File, name: str) -> torch.dtype:
    dtype = _arrays.FLOAT4_PAIRS if _is_packed_in_pairs(file[name]) else file[name].dtype
    if dtype not in _dtypes.TORCH_DTYPES or dtype.endswith("int4"):
        raise TypeError(
            f"{name!r} holds {dtype}, which PyTorch cannot: read the other arrays with warpfuse.open"
        )
    return _dtypes.TORCH_DTYPES[dtype]
