#!/usr/bin/env python3
"""Times what a user waits for, by the wall clock, from Python and from the shell.

It needs a GPU, PyTorch and safetensors. Each figure is a median, and GB/s counts uncompressed bytes.
The field is mirrored to each size, and has an absolute bound of 10⁻³ of its range.
"""

import argparse
import tempfile
from pathlib import Path

import calls
import shell
from inputs import field_and_bound, mirror, model, torch

PARTS = ["frames", "file", "model", "small", "names", *shell.SHAPES]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("field", type=Path, metavar="FIELD.npy", help="3-D, of f32")
    parser.add_argument("weights", type=Path, metavar="WEIGHTS.safetensors", help="of bf16")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--folder", type=Path, default=Path("/dev/shm"), help="for the files")
    parser.add_argument("--program", default="warpfuse", help="the command line")
    args = parser.parse_args()

    print(torch.cuda.get_device_name())
    field, bound = field_and_bound(args.field)
    with tempfile.TemporaryDirectory(dir=args.folder) as name:
        folder = Path(name)
        for part in args.only:
            match part:
                case "frames":
                    calls.frames(field, bound)
                case "file":
                    calls.large_file(field, bound, folder)
                case "model":
                    tensors = model(args.weights)
                    calls.batch(list(tensors.values()), 0)
                    calls.checkpoint(tensors, folder)
                case "small":
                    calls.batch([it.clone() for it in mirror(field, (1000, 128, 128))], bound)
                case "names":
                    calls.many_names(field, folder)
                case size:
                    shell.command_line(args.program, field, bound, size, folder)


if __name__ == "__main__":
    main()
