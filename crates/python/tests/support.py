"""What the tests share. It needs only NumPy and ml_dtypes, so that the GPU tests can use it."""

import subprocess
import sys
from pathlib import Path

import ml_dtypes
import numpy as np

HERE = Path(__file__).resolve().parent
# The checkout, or the folder for a GPU host, in which the tests lie one level less deep.
ROOT = HERE.parents[1] if (HERE.parents[1] / "docs").is_dir() else HERE.parents[2]
FROZEN = ROOT / "tests/frozen"
# The first version wrote this, with each array as uint8 and its type in an attribute.
OLD_FILE = FROZEN / "types-as-bytes.wf"


def old_arrays():
    """What `OLD_FILE` holds. Each array is named after its type."""
    bits = (np.arange(40 * 70) * 7 // 5).astype(np.uint8).reshape(40, 70)
    names = [f"float8_{kind}" for kind in ("e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz", "e8m0fnu")]
    return {"bool": bits % 3 == 0} | {name: bits.view(getattr(ml_dtypes, name)) for name in names}


def smooth(*shape, dtype=np.float32):
    """A field that varies gently along each axis, between -1 and 1."""
    phases = sum(
        np.indices(shape, sparse=True)[axis] / (7 + 4 * axis) for axis in range(len(shape))
    )
    return np.sin(phases + 0.5).astype(dtype)


def assert_same_bits(found, expected):
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    assert found.tobytes() == expected.tobytes()


def assert_within(decoded, original, bound):
    """Finite values are within the bound, and the others have their bits."""
    assert (decoded.shape, decoded.dtype) == (original.shape, original.dtype)
    finite = np.isfinite(original)
    assert_same_bits(decoded[~finite], original[~finite])
    errors = np.abs(decoded[finite].astype(np.longdouble) - original[finite].astype(np.longdouble))
    assert errors.max(initial=0) <= bound


def run(*command, **options):
    """Runs a program that must succeed, and gives what it printed."""
    done = subprocess.run(
        [str(word) for word in command],
        check=False,
        capture_output=True,
        text=True,
        timeout=300,
        **options,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def run_python(source, *arguments, **options):
    return run(sys.executable, "-c", source, *arguments, **options)
