"""Training state, sharded checkpoints and custom operators for PyTorch.

`save` and `load` keep nested state in one `.wf` file, without pickle. `StorageWriter` and
`StorageReader` plug into `torch.distributed.checkpoint`. `compress_into` and `decompress_into` can
be traced by `torch.compile`.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from ._ops import compress_into, decompress_into
from ._state import load, save

__all__ = ["StorageReader", "StorageWriter", "compress_into", "decompress_into", "load", "save"]

if TYPE_CHECKING:
    from ._reader import StorageReader
    from ._writer import StorageWriter
else:
    # `torch.distributed.checkpoint` is slow to import, and some builds of PyTorch lack it.
    def __getattr__(name: str) -> type:
        module = {"StorageReader": "._reader", "StorageWriter": "._writer"}.get(name)
        if module is None:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(module, __name__), name)
