"""Frames, batches and files, from Python."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from inputs import mirror, safetensors, seconds, show, torch

import warpfuse


def check(decoded: Any, original: Any, bound: float) -> None:
    parts = zip(decoded.flatten().split(1 << 26), original.flatten().split(1 << 26), strict=True)
    if not all((a.double() - b.double()).abs().max() <= bound for a, b in parts):
        raise SystemExit("error: the bound is broken")


def seconds_to_write(path: Path, write: Callable[[], object]) -> float:
    return seconds(write, before=partial(path.unlink, missing_ok=True))


def frames(field: Any, bound: float) -> None:
    x = mirror(field, (256, 1024, 1024))
    frame = warpfuse.compress(x, abs=bound)
    check(warpfuse.decompress(frame), x, bound)
    print(f"1 GiB, ratio {x.nbytes / len(frame):.2f}")
    show("compress", x.nbytes, seconds(lambda: warpfuse.compress(x, abs=bound), 101))
    show("decompress", x.nbytes, seconds(lambda: warpfuse.decompress(frame), 101))


def large_file(field: Any, bound: float, folder: Path) -> None:
    x, path, copy = mirror(field, (512, 1024, 1024)), folder / "field.wf", folder / "copy"
    for coder in ["fast", "max"]:
        saving = seconds_to_write(path, partial(warpfuse.save, path, x, abs=bound, coder=coder))
        stored = path.read_bytes()
        check(warpfuse.load(path, device="cuda"), x, bound)
        print(f"2 GiB, {coder}, ratio {x.nbytes / len(stored):.2f}")
        show("save", x.nbytes, saving)
        writing = seconds_to_write(copy, partial(copy.write_bytes, stored))
        show("a plain write of the file's bytes", x.nbytes, writing)
        show("load", x.nbytes, seconds(lambda: warpfuse.load(path, device="cuda")))


def batch(arrays: list[Any], bound: float) -> None:
    nbytes = sum(array.nbytes for array in arrays)
    made = warpfuse.compress_many(arrays, abs=bound)
    outs = warpfuse.decompress_many(made)
    decoded, originals = (torch.cat([it.flatten() for it in side]) for side in (outs, arrays))
    check(decoded, originals, bound)
    print(f"{len(arrays):,} arrays of {nbytes:,} bytes, ratio {nbytes / sum(map(len, made)):.3f}")
    show("compress_many", nbytes, seconds(lambda: warpfuse.compress_many(arrays, abs=bound), 51))
    show(
        "decompress_many, out=",
        nbytes,
        seconds(lambda: warpfuse.decompress_many(made, out=outs), 51),
    )
    show("decompress_many", nbytes, seconds(lambda: warpfuse.decompress_many(made), 51))


def checkpoint(tensors: dict[str, Any], folder: Path) -> None:
    nbytes = sum(tensor.nbytes for tensor in tensors.values())
    ours, theirs = folder / "model.wf", folder / "model.safetensors"
    show("save", nbytes, seconds_to_write(ours, lambda: warpfuse.save(ours, tensors)))
    saving = seconds_to_write(theirs, lambda: safetensors.save_file(tensors, theirs))
    show("safetensors, save", nbytes, saving)
    for name, tensor in warpfuse.load(ours, device="cuda").items():
        check(tensor, tensors[name], 0)
    show("load", nbytes, seconds(lambda: warpfuse.load(ours, device="cuda")))
    show("safetensors, load", nbytes, seconds(lambda: safetensors.load_file(theirs, "cuda")))


def many_names(field: Any, folder: Path) -> None:
    """10,000 tensors of 4 KiB."""
    x, path = mirror(field, (100, 100, 1024)), folder / "names.wf"
    tensors = {f"t{idx}": row for idx, row in enumerate(x.flatten(0, 1))}
    print(f"{len(tensors):,} tensors")
    show("save", x.nbytes, seconds_to_write(path, lambda: warpfuse.save(path, tensors)))

    def by_name(device: str) -> list[Any]:
        with warpfuse.open(path) as file:
            return [file[name].read(device=device) for name in tensors]

    for device in ["cpu", "cuda"]:
        show(f"load to {device}", x.nbytes, seconds(partial(warpfuse.load, path, device=device), 3))
        show(f"each by name to {device}", x.nbytes, seconds(partial(by_name, device), 3))
