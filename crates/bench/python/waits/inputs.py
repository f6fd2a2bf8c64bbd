"""The arrays that are timed, all made on the GPU, and the clock."""

import importlib
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

torch: Any = importlib.import_module("torch")
safetensors: Any = importlib.import_module("safetensors.torch")

# One of the 24 layers of a transformer of half a billion parameters.
LAYER = {
    "q": (896, 896),
    "k": (128, 896),
    "v": (128, 896),
    "o": (896, 896),
    "gate": (4864, 896),
    "up": (4864, 896),
    "down": (896, 4864),
    "attention_norm": (896,),
    "mlp_norm": (896,),
}
N_LAYERS = 24


def mirror(field: Any, shape: tuple[int, ...]) -> Any:
    """The field grown or cut to `shape`, as `warpfuse bench --tile-to` does it."""
    field = field.reshape((1,) * (len(shape) - field.ndim) + field.shape)
    for axis, (old, new) in enumerate(zip(field.shape, shape, strict=True)):
        positions = np.pad(np.arange(old), (0, max(new - old, 0)), "symmetric")[:new]
        field = field.index_select(axis, torch.from_numpy(positions).cuda())
    return field


def field_and_bound(path: Path) -> tuple[Any, float]:
    """The field in a .npy file, and 10⁻³ of its range."""
    field = np.load(path)
    return torch.from_numpy(field).cuda(), 1e-3 * float(np.ptp(field))


def model(weights: Path) -> dict[str, Any]:
    """216 tensors of 716 MB in all, filled by repeating the values of a .safetensors file."""
    values = torch.cat([it.flatten() for it in safetensors.load_file(weights, "cuda").values()])
    tensors: dict[str, Any] = {}
    for layer in range(N_LAYERS):
        for name, shape in LAYER.items():
            positions = torch.arange(int(np.prod(shape)), device="cuda") + 4096 * len(tensors)
            tensors[f"layers.{layer}.{name}"] = values[positions % len(values)].reshape(shape)
    return tensors


def seconds(
    call: Callable[[], object], n_calls: int = 5, before: Callable[[], object] = lambda: None
) -> float:
    """The median by the wall clock, after two calls that are not counted. `before` is not timed."""
    times = []
    for _ in range(2 + n_calls):
        before()
        torch.cuda.synchronize()
        start = time.perf_counter()
        result = call()
        torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
        del result
    return statistics.median(times[2:])


def show(what: str, nbytes: int, elapsed: float) -> None:
    print(f"{what:52}{1e3 * elapsed:10.3f} ms {nbytes / elapsed / 1e9:9.2f} GB/s", flush=True)
