"""The command line, with its start-up, on each device."""

import os
import shutil
import statistics
import subprocess
import time
from functools import partial
from pathlib import Path
from typing import Any

from inputs import mirror, show

SHAPES = {
    "1MiB": (64, 64, 64),
    "16MiB": (64, 256, 256),
    "256MiB": (256, 512, 512),
    "2GiB": (512, 1024, 1024),
    "10GiB": (2560, 1024, 1024),
}
DEVICES = ["cpu", "cuda", "auto"]


def run(*command: object, cache: Path, output: Path | None = None) -> float:
    """The seconds that a program takes. Its old output is removed first."""
    if output:
        output.unlink(missing_ok=True)
    words, environment = list(map(str, command)), os.environ | {"WARPFUSE_CACHE_DIR": str(cache)}
    environment.pop("WARPFUSE_BUNDLE", None)
    start = time.perf_counter()
    subprocess.run(words, env=environment, check=True, capture_output=True)
    return time.perf_counter() - start


def command_line(program: str, field: Any, bound: float, size: str, folder: Path) -> None:
    x = mirror(field, SHAPES[size])
    raw, packed, out, cache = (folder / name for name in ["in.raw", "a.wf", "out.raw", "cache"])
    with raw.open("wb") as file:
        for part in x.split(64):
            file.write(part.cpu().numpy().data)
    shape = "x".join(map(str, x.shape))
    compress = ["compress", raw, "-o", packed, "--dtype", "f32", "--shape", shape, "--abs", bound]
    n_runs = 9 if x.nbytes < 1 << 28 else 3 if x.nbytes < 1 << 33 else 1
    print(size)
    for words, output in [(compress, packed), (["decompress", packed, "-o", out], out)]:
        on = partial(run, program, *words, "--device", cache=cache, output=output)
        shutil.rmtree(cache, ignore_errors=True)
        for device in ["auto", "cuda"]:
            show(f"{words[0]}, {device}, with no kernel compiled", x.nbytes, on(device))
        # Starting a GPU is slow and steady, so that is timed less often.
        rounds = [{it: on(it) for it in DEVICES if it != "cuda" or n < 3} for n in range(n_runs)]
        for device in DEVICES:
            times = (timed[device] for timed in rounds if device in timed)
            show(f"{words[0]}, {device}", x.nbytes, statistics.median(times))

    def dd(*operands: str) -> float:
        return statistics.median(
            run("dd", *operands, cache=cache, output=out) for _ in range(n_runs)
        )

    show("dd reads the input", x.nbytes, dd(f"if={raw}", "of=/dev/null", "bs=1M"))
    show(
        "dd writes as many zeros",
        x.nbytes,
        dd("if=/dev/zero", f"of={out}", "bs=1M", f"count={x.nbytes >> 20}"),
    )
    out.unlink()
